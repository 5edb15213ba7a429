; Names come through objects and assembly unchanged, whatever they hold; the C file uses some.

$"a \22group\22" = comdat any

@"größe" = global i32 1
@"with space, \22quotes\22 and \5C" = global i32 2, section "odd \22section\22\0Aname"
@"$dollar" = global i32 4
@"%r.x" = global i32 8
@"1st" = global i32 16
@"semi;colon#hash" = linkonce_odr global i32 32, comdat($"a \22group\22")
@"private\0Aline" = private global i32 64
@"at@sign" = internal global i32 128
@"a-b+c" = dso_local global i32 256
@0 = internal global i32 512
@BB13_0 = private global i32 0
@$end13 = private global i32 0
@all = global [2 x ptr] [ptr @"with space, \22quotes\22 and \5C", ptr @"%r.x"]

define internal i32 @"add (both)"(i32 %a, ptr %b) {
  %value = load volatile i32, ptr %b
  %sum = add i32 %a, %value
  ret i32 %sum
}

declare i32 @"comma,inside"()

define i32 @"合計"() {
  %zero = call i32 @"comma,inside"()
  %dollar = load volatile i32, ptr @"$dollar"
  %1 = add i32 %zero, %dollar
  %2 = call i32 @"add (both)"(i32 %1, ptr @"größe")
  %3 = call i32 @"add (both)"(i32 %2, ptr @"with space, \22quotes\22 and \5C")
  %4 = call i32 @"add (both)"(i32 %3, ptr @"%r.x")
  %5 = call i32 @"add (both)"(i32 %4, ptr @"1st")
  %6 = call i32 @"add (both)"(i32 %5, ptr @"semi;colon#hash")
  %7 = call i32 @"add (both)"(i32 %6, ptr @"private\0Aline")
  %8 = call i32 @"add (both)"(i32 %7, ptr @"at@sign")
  %9 = call i32 @"add (both)"(i32 %8, ptr @"a-b+c")
  %10 = call i32 @"add (both)"(i32 %9, ptr @0)
  ret i32 %10
}
