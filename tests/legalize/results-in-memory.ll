; Results that do not fit registers come back through a hidden pointer, in tail calls too.
target triple = "x86_64-unknown-linux-gnu"

declare void @abort()

define internal void @expect(i64 %got, i64 %wanted) noinline {
  %same = icmp eq i64 %got, %wanted
  br i1 %same, label %right, label %wrong
wrong:
  call void @abort()
  unreachable
right:
  ret void
}

define {i8, i256, double, i64} @make(i64 %x) noinline {
  %wide = zext i64 %x to i256
  %high = shl i256 %wide, 192
  %a = insertvalue {i8, i256, double, i64} {i8 7, i256 0, double 2.0, i64 9}, i256 %high, 1
  ret {i8, i256, double, i64} %a
}

define {i8, i256, double, i64} @forward(i64 %x) noinline {
  %more = add i64 %x, 1
  %r = tail call {i8, i256, double, i64} @make(i64 %more)
  ret {i8, i256, double, i64} %r
}

define void @discard(i64 %x) noinline {
  %r = tail call {i8, i256, double, i64} @make(i64 %x)
  ret void
}

define i32 @main() {
  call void @discard(i64 1)
  %r = call {i8, i256, double, i64} @forward(i64 41)
  %wide = extractvalue {i8, i256, double, i64} %r, 1
  %high = lshr i256 %wide, 192
  %word = trunc i256 %high to i64
  call void @expect(i64 %word, i64 42)
  %last = extractvalue {i8, i256, double, i64} %r, 3
  call void @expect(i64 %last, i64 9)
  ret i32 0
}
