; A static chain, Swift's context and error, and a result's address each travel in their own register.
; TARGETS: x86_64

define i64 @nested(ptr nest %chain, i64 %x) noinline {
  %outer = load i64, ptr %chain
  %sum = add i64 %outer, %x
  ret i64 %sum
}

define swiftcc i64 @throwing(ptr swiftself %self, ptr swifterror %error) noinline {
  store ptr %self, ptr %error
  ret i64 5
}

define void @fill(ptr sret([4 x i64]) %result) noinline {
  store i64 9, ptr %result
  call void asm sideeffect "", "~{rax},~{rdi}"()
  ret void
}

define { double, double, double, float } @four() noinline {
  ret { double, double, double, float } { double 1.0, double 2.0, double 30.0, float 4.0 }
}

declare ptr @mmap(ptr, i64, i32, i32, i32, i64)

define i32 @main() {
  %chain = alloca i64
  store i64 40, ptr %chain
  %code = call ptr @mmap(ptr null, i64 4096, i32 7, i32 34, i32 -1, i64 0)
  call void @llvm.init.trampoline(ptr %code, ptr @nested, ptr %chain)
  %closure = call ptr @llvm.adjust.trampoline(ptr %code)
  %sum = call i64 %closure(i64 2)
  call void @expect(i64 %sum, i64 42, i32 1)

  %error = alloca swifterror ptr
  store ptr null, ptr %error
  %five = call swiftcc i64 @throwing(ptr swiftself inttoptr (i64 77 to ptr), ptr swifterror %error)
  %thrown = load ptr, ptr %error
  %code.of.error = ptrtoint ptr %thrown to i64
  call void @expect(i64 %five, i64 5, i32 2)
  call void @expect(i64 %code.of.error, i64 77, i32 3)

  %result = alloca [4 x i64]
  %returned = call i64 @fill(ptr %result)
  %address = ptrtoint ptr %result to i64
  call void @expect(i64 %returned, i64 %address, i32 4)

  %floats = call { double, double, double, float } @four()
  %third = extractvalue { double, double, double, float } %floats, 2
  %thirty = fptosi double %third to i64
  call void @expect(i64 %thirty, i64 30, i32 5)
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
