; Merging, joining, narrowing and sinking never move an access past one that overlaps it.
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

define i64 @merge(ptr %p, ptr %alias, i32 %x) noinline {
  %p1 = getelementptr i8, ptr %p, i64 1
  %p2 = getelementptr i8, ptr %p, i64 2
  %p3 = getelementptr i8, ptr %p, i64 3
  %p4 = getelementptr i8, ptr %p, i64 4
  %p6 = getelementptr i8, ptr %p, i64 6
  store i16 4369, ptr %p4
  store i16 8738, ptr %p6
  store i8 51, ptr %p4
  %x8 = lshr i32 %x, 8
  %x16 = lshr i32 %x, 16
  %x24 = lshr i32 %x, 24
  %b0 = trunc i32 %x to i8
  %b1 = trunc i32 %x8 to i8
  %b2 = trunc i32 %x16 to i8
  %b3 = trunc i32 %x24 to i8
  store i8 %b0, ptr %p3
  store i8 %b1, ptr %p2
  store i8 %b2, ptr %p1
  store i8 %b3, ptr %p
  %seen = load i64, ptr %alias
  store i32 0, ptr %p
  ret i64 %seen
}

define i64 @join(ptr %p) noinline {
  %p1 = getelementptr i8, ptr %p, i64 1
  %high = load i8, ptr %p
  %low = load i8, ptr %p1
  %wide.high = zext i8 %high to i64
  %wide.low = zext i8 %low to i64
  %raised = shl i64 %wide.high, 8
  %r = or i64 %raised, %wide.low
  ret i64 %r
}

define i64 @narrow_after_store(ptr %p, ptr %alias) noinline {
  %whole = load i64, ptr %p
  store i64 -1, ptr %alias
  %r = lshr i64 %whole, 48
  ret i64 %r
}

define i64 @sink_past_store(ptr %p, ptr %alias, i1 %first, i1 %second) noinline {
  %old = load i64, ptr %p
  br i1 %first, label %write, label %skip
write:
  store i64 7, ptr %alias
  br i1 %second, label %use, label %skip
use:
  ret i64 %old
skip:
  ret i64 0
}

define i32 @main() {
  %cell = alloca i64
  %merged = call i64 @merge(ptr %cell, ptr %cell, i32 u0x01020304)
  call void @expect(i64 %merged, i64 u0x2222113304030201)
  %upper = getelementptr i8, ptr %cell, i64 4
  %joined = call i64 @join(ptr %upper)
  call void @expect(i64 %joined, i64 u0x3311)
  %narrow = call i64 @narrow_after_store(ptr %cell, ptr %cell)
  call void @expect(i64 %narrow, i64 u0x2222)
  %sunk = call i64 @sink_past_store(ptr %cell, ptr %cell, i1 true, i1 true)
  call void @expect(i64 %sunk, i64 -1)
  ret i32 0
}
