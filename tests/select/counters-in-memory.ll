; A counter is changed in place, and the flags of that instruction decide the branch.

@counter = dso_local global i32 0

; The test is of the old value, against a neighbour of the amount.
define i64 @was_last(i32 %start) noinline {
entry:
  store volatile i32 %start, ptr @counter
  %old = load i32, ptr @counter
  %new = add i32 %old, -1
  store i32 %new, ptr @counter
  %test = icmp slt i32 %old, 2
  br i1 %test, label %yes, label %no
yes:
  call void @expect(i64 0, i64 0)
  ret i64 1000
no:
  %now = load volatile i32, ptr @counter
  %extended = sext i32 %now to i64
  ret i64 %extended
}

; Only a borrow says that the old value was zero.
define i64 @was_empty(i32 %start) noinline {
entry:
  store volatile i32 %start, ptr @counter
  %old = load i32, ptr @counter
  %new = add i32 %old, -1
  store i32 %new, ptr @counter
  %test = icmp eq i32 %old, 0
  br i1 %test, label %yes, label %no
yes:
  call void @expect(i64 0, i64 0)
  ret i64 1000
no:
  %now = load volatile i32, ptr @counter
  %extended = sext i32 %now to i64
  ret i64 %extended
}

; The sign of the new value, not the order of the old one.
define i64 @is_negative(i32 %start) noinline {
entry:
  store volatile i32 %start, ptr @counter
  %old = load i32, ptr @counter
  %new = add i32 %old, -1
  store i32 %new, ptr @counter
  %test = icmp slt i32 %new, 0
  br i1 %test, label %yes, label %no
yes:
  call void @expect(i64 0, i64 0)
  ret i64 1000
no:
  %now = load volatile i32, ptr @counter
  %extended = sext i32 %now to i64
  ret i64 %extended
}

; An atomic update, as a shared pointer makes.
define i64 @was_last_owner(i32 %start) noinline {
entry:
  store volatile i32 %start, ptr @counter
  %old = atomicrmw sub ptr @counter, i32 1 release
  %test = icmp eq i32 %old, 1
  br i1 %test, label %yes, label %no
yes:
  call void @expect(i64 0, i64 0)
  ret i64 1000
no:
  %now = load volatile i32, ptr @counter
  %extended = sext i32 %now to i64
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
  %r0 = call i64 @was_last(i32 2)
  call void @expect(i64 %r0, i64 1)
  %r1 = call i64 @was_last(i32 1)
  call void @expect(i64 %r1, i64 1000)
  %r2 = call i64 @was_last(i32 -2147483648)
  call void @expect(i64 %r2, i64 1000)
  %r3 = call i64 @was_empty(i32 0)
  call void @expect(i64 %r3, i64 1000)
  %r4 = call i64 @was_empty(i32 1)
  call void @expect(i64 %r4, i64 0)
  %r5 = call i64 @was_empty(i32 -1)
  call void @expect(i64 %r5, i64 -2)
  %r6 = call i64 @is_negative(i32 0)
  call void @expect(i64 %r6, i64 1000)
  %r7 = call i64 @is_negative(i32 -2147483648)
  call void @expect(i64 %r7, i64 2147483647)
  %r8 = call i64 @was_last_owner(i32 1)
  call void @expect(i64 %r8, i64 1000)
  %r9 = call i64 @was_last_owner(i32 5)
  call void @expect(i64 %r9, i64 4)
  %failures = load i32, ptr @failures
  ret i32 %failures
}
