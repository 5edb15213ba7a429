//> tbreak @inside
//> run
//> print *shape
//= values::Shape::Oblong{width: 3, height: 4}
//> print name
//= "tile"
//> print limit
//= (9, 1)
//> backtrace 2
//= #0 ...values::area (shape=...name=...limit=...) at
//= #1 ...values::main () at
//> tbreak @after
//> continue
//> print size
//= 12
//> print values::CALLS
//= [5, 6]

use std::hint::black_box;

enum Shape {
    Dot,
    Oblong { width: u32, height: u32 },
}

static mut CALLS: [u8; 2] = [5, 6];

#[inline(never)]
fn keep(value: usize) {
    black_box(value);
}

#[inline(never)]
fn area(shape: &Shape, name: &str, limit: (u32, u64)) -> u32 {
    keep(1); // @inside
    black_box((name, limit, shape));
    match *shape {
        Shape::Dot => 0,
        Shape::Oblong { width, height } => width * height,
    }
}

fn main() {
    black_box((Shape::Dot, &raw mut CALLS));
    let shape = black_box(Shape::Oblong { width: 3, height: 4 });
    let size = area(black_box(&shape), black_box("tile"), black_box((9, 1)));
    keep(2); // @after
    keep(size as usize);
}
