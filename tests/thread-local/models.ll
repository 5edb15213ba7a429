; Each model finds the variable of the thread that asks, once the linker has relaxed its sequence.
; LINK: -pthread

@general = thread_local global i64 1
@local = internal thread_local(localdynamic) global i64 20
@initial = thread_local(initialexec) global i64 300
@exact = thread_local(localexec) global i64 4000

declare i32 @pthread_create(ptr, ptr, ptr, ptr)
declare i32 @pthread_join(i64, ptr)

define i64 @double(ptr %variable) noinline {
  %old = load i64, ptr %variable
  %new = shl i64 %old, 1
  store i64 %new, ptr %variable
  ret i64 %old
}

define i64 @sum_and_double() noinline {
  %general = call ptr @llvm.threadlocal.address(ptr @general)
  %local = call ptr @llvm.threadlocal.address(ptr @local)
  %initial = call ptr @llvm.threadlocal.address(ptr @initial)
  %exact = call ptr @llvm.threadlocal.address(ptr @exact)
  %a = call i64 @double(ptr %general)
  %b = call i64 @double(ptr %local)
  %c = call i64 @double(ptr %initial)
  %d = call i64 @double(ptr %exact)
  %ab = add i64 %a, %b
  %cd = add i64 %c, %d
  %sum = add i64 %ab, %cd
  ret i64 %sum
}

define i32 @main() {
  %thread = alloca i64
  %result = alloca i64
  %first = call i64 @sum_and_double()
  call void @expect(i64 %first, i64 4321, i32 1)
  call i32 @pthread_create(ptr %thread, ptr null, ptr @sum_and_double, ptr null)
  %id = load i64, ptr %thread
  call i32 @pthread_join(i64 %id, ptr %result)
  %other = load i64, ptr %result
  call void @expect(i64 %other, i64 4321, i32 2)
  %second = call i64 @sum_and_double()
  call void @expect(i64 %second, i64 8642, i32 3)
  %exact = call ptr @llvm.threadlocal.address(ptr @exact)
  %byte = getelementptr i8, ptr %exact, i64 1
  store volatile i8 0, ptr %byte
  %direct = load volatile i64, ptr %exact
  call void @expect(i64 %direct, i64 128, i32 4)
  ret i32 0
}

declare void @exit(i32)

define void @expect(i64 %found, i64 %wanted, i32 %check) noinline {
  %same = icmp eq i64 %found, %wanted
  br i1 %same, label %pass, label %fail
pass:
  ret void
fail:
  call void @exit(i32 %check)
  unreachable
}
