; Fields beyond a displacement's reach, from an argument, a loaded pointer and a loop's parameter.
; OUTPUT: 7 14 3

@records = global [2 x [80000 x i8]] zeroinitializer, align 8
@first = global ptr @records
@format = private constant [12 x i8] c"%ld %ld %d\0A\00"

declare i32 @printf(ptr, ...)

define void @fill(ptr %start) noinline {
entry:
  br label %loop
loop:
  %record = phi ptr [ %start, %entry ], [ %next, %loop ]
  %value = phi i64 [ 7, %entry ], [ %more, %loop ]
  %word = getelementptr i8, ptr %record, i64 70008
  store i64 %value, ptr %word
  %byte = getelementptr i8, ptr %record, i64 40001
  store i8 3, ptr %byte
  %next = getelementptr i8, ptr %record, i64 80000
  %more = add i64 %value, 7
  %is_done = icmp eq i64 %more, 21
  br i1 %is_done, label %done, label %loop
done:
  ret void
}

define i32 @main() {
  %start = load volatile ptr, ptr @first
  call void @fill(ptr %start)
  %at.a = getelementptr i8, ptr %start, i64 70008
  %a = load i64, ptr %at.a
  %at.b = getelementptr i8, ptr %start, i64 150008
  %b = load i64, ptr %at.b
  %at.c = getelementptr i8, ptr %start, i64 120001
  %c = load i8, ptr %at.c
  %wide = zext i8 %c to i32
  call i32 (ptr, ...) @printf(ptr @format, i64 %a, i64 %b, i32 %wide)
  ret i32 0
}
