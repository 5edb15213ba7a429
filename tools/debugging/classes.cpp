//> tbreak @method
//> run
//> print *this
//= {<zoo::Animal> = {...legs = 4, static count = 1...}, ...tricks = {item = 3}...}
//> print tricks.item + times
//= 5
//> ptype zoo::Dog
//= type = class zoo::Dog : public virtual zoo::Animal {
//= zoo::Box<short> tricks;
//= virtual int speak(int);
//> print mood
//= zoo::Mood::Glad
//> backtrace
//= #0 ...zoo::Dog::speak (this=...times=2) at
//= #1 ...greet (animal=...) at
//= #2 ...main () at
//> up
//> set print object on
//> whatis animal
//= real type = zoo::Dog
//> tbreak @caught
//> continue
//> print code
//= 5

static volatile int sink;

__attribute__((noinline)) void keep(int value) {
    sink = value;
}

namespace zoo {
enum class Mood : char { Sad, Glad };

template <typename T> struct Box {
    T item;
};

struct Animal {
    virtual int speak(int times) = 0;
    int legs = 4;
    static int count;
};
int Animal::count = 1;

class Dog : public virtual Animal {
  public:
    Box<short> tricks{3};

    __attribute__((noinline)) int speak(int times) override {
        Mood mood = Mood::Glad;
        keep(legs); // @method
        keep(static_cast<int>(mood));
        return times + tricks.item;
    }
};
} // namespace zoo

__attribute__((noinline)) void greet(zoo::Animal &animal) {
    int said = animal.speak(2);
    keep(animal.legs);
    throw said;
}

int main() {
    zoo::Dog dog;
    try {
        greet(dog);
    } catch (int code) {
        keep(code); // @caught
        keep(code + 1);
    }
}
