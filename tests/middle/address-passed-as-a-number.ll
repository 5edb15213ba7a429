; What a callee does through an integer is done to no argument's memory, as its attributes count.

define internal i64 @reads(i64 %tagged) noinline memory(read, argmem: none) {
  %odd = inttoptr i64 %tagged to ptr
  %address = getelementptr i8, ptr %odd, i64 -1
  %value = load i64, ptr %address
  ret i64 %value
}

define internal void @writes({ i64, i64 } %pair) noinline memory(write, argmem: none) {
  %number = extractvalue { i64, i64 } %pair, 1
  %address = inttoptr i64 %number to ptr
  store i64 40, ptr %address
  ret void
}

define i32 @main() {
  %first = alloca i64
  %second = alloca i64
  store i64 2, ptr %first
  store i64 0, ptr %second
  %odd = getelementptr i8, ptr %first, i64 1
  %tagged = ptrtoint ptr %odd to i64
  %read = call i64 @reads(i64 %tagged)
  %number = ptrtoint ptr %second to i64
  %pair = insertvalue { i64, i64 } zeroinitializer, i64 %number, 1
  call void @writes({ i64, i64 } %pair)
  %written = load i64, ptr %second
  %sum = add i64 %read, %written
  %is_wrong = icmp ne i64 %sum, 42
  %status = zext i1 %is_wrong to i32
  ret i32 %status
}
