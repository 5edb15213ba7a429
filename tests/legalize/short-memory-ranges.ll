; Inline copies, fills and compares, and odd integers, touch exactly their own bytes.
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

@text = global [33 x i8] c"abcdefghijklmnopqrstuvwxyz012345\00"
@moved = constant [33 x i8] c"abcabcdefghijklmnopqrstuvw012345\00"
@filled = constant [33 x i8] c"a-------fghijklmnopqrstuvw012345\00"
@stored = constant [33 x i8] c"a--fghi-fghijklmnopqrst\01vw012345\00"

declare i32 @strcmp(ptr, ptr)
declare i32 @memcmp(ptr, ptr, i64)
declare void @llvm.memmove.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)

define void @expect_text(ptr %wanted) noinline {
  %order = call i32 @strcmp(ptr @text, ptr %wanted)
  %wide = sext i32 %order to i64
  call void @expect(i64 %wide, i64 0)
  ret void
}

define void @fill7(ptr %to, i8 %byte) noinline {
  call void @llvm.memset.p0.i64(ptr %to, i8 %byte, i64 7, i1 false)
  ret void
}

define i64 @is_below11(ptr %a, ptr %b) noinline {
  %order = call i32 @memcmp(ptr %a, ptr %b, i64 11)
  %below = icmp slt i32 %order, 0
  %r = zext i1 %below to i64
  ret i64 %r
}

define i32 @main() {
  %at1 = getelementptr i8, ptr @text, i64 1
  %at3 = getelementptr i8, ptr @text, i64 3
  %at4 = getelementptr i8, ptr @text, i64 4
  %at8 = getelementptr i8, ptr @text, i64 8
  %at9 = getelementptr i8, ptr @text, i64 9
  %at23 = getelementptr i8, ptr @text, i64 23
  call void @llvm.memmove.p0.p0.i64(ptr %at3, ptr @text, i64 23, i1 false)
  call void @expect_text(ptr @moved)
  call void @fill7(ptr %at1, i8 45)
  call void @expect_text(ptr @filled)
  %one = load i8, ptr %at8
  %three = load i24, ptr %at9, align 1
  store i8 %one, ptr %at3
  store i24 %three, ptr %at4, align 1
  %bit = trunc i24 %three to i1
  store i1 %bit, ptr %at23
  call void @expect_text(ptr @stored)
  %below = call i64 @is_below11(ptr @filled, ptr @stored)
  call void @expect(i64 %below, i64 1)
  %above = call i64 @is_below11(ptr @moved, ptr @stored)
  call void @expect(i64 %above, i64 0)
  ret i32 0
}
