; A zero extension is left out only where the upper half of the register is known to be clear.

; One argument of the phi is a truncation, whose register keeps its upper half.
define i64 @dirty_argument(i64 %wide, i32 %choice) noinline {
entry:
  %low = trunc i64 %wide to i32
  %skip = icmp eq i32 %choice, 0
  br i1 %skip, label %join, label %add
add:
  %sum = udiv i32 %low, %choice
  br label %join
join:
  %value = phi i32 [ %low, %entry ], [ %sum, %add ]
  %extended = zext i32 %value to i64
  ret i64 %extended
}

; The truncation reaches the first phi only after two trips round the loop.
define i64 @dirty_by_rotation(i64 %wide, i32 %trips) noinline {
entry:
  %low = trunc i64 %wide to i32
  br label %loop
loop:
  %first = phi i32 [ 1, %entry ], [ %second, %loop ]
  %second = phi i32 [ 2, %entry ], [ %low, %loop ]
  %left = phi i32 [ %trips, %entry ], [ %next, %loop ]
  %next = add i32 %left, -1
  %again = icmp ne i32 %next, 0
  br i1 %again, label %loop, label %exit
exit:
  %extended = zext i32 %first to i64
  ret i64 %extended
}

; The sum is clean, and must stay so in whatever home it has across the call.
define i64 @clean_across_call(i32 %a, i32 %b) noinline {
  %sum = add i32 %a, %b
  call void @expect(i64 -1, i64 -1)
  %extended = zext i32 %sum to i64
  ret i64 %extended
}

; Narrow sums are done at 32 bits, and carry into the bits above them.
define i64 @narrow_sum(i8 %a, i8 %b) noinline {
  %sum = add i8 %a, %b
  %extended = zext i8 %sum to i64
  ret i64 %extended
}

@failures = internal global i32 0

define internal void @expect(i64 %found, i64 %wanted) noinline {
  %differs = icmp ne i64 %found, %wanted
  %one = zext i1 %differs to i32
  %old = load i32, ptr @failures
  %new = add i32 %old, %one
  store i32 %new, ptr @failures
  ret void
}

define i32 @main() {
  %r0 = call i64 @dirty_argument(i64 -2, i32 0)
  call void @expect(i64 %r0, i64 4294967294)
  %r1 = call i64 @dirty_argument(i64 -2, i32 2)
  call void @expect(i64 %r1, i64 2147483647)
  %r2 = call i64 @dirty_by_rotation(i64 -2, i32 2)
  call void @expect(i64 %r2, i64 2)
  %r3 = call i64 @dirty_by_rotation(i64 -2, i32 3)
  call void @expect(i64 %r3, i64 4294967294)
  %r4 = call i64 @clean_across_call(i32 -1, i32 -1)
  call void @expect(i64 %r4, i64 4294967294)
  %r5 = call i64 @narrow_sum(i8 -1, i8 3)
  call void @expect(i64 %r5, i64 2)
  %failures = load i32, ptr @failures
  ret i32 %failures
}
