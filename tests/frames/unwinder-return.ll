; `llvm.eh.return` goes to a handler on an adjusted stack, and an ordinary return keeps its result.
; TARGETS: x86_64

define void @handler() naked noinline {
  call void asm sideeffect "mov $$42, %eax; add $$16, %rsp; jmp *%r11", ""()
  unreachable
}

define i64 @either(i1 zeroext %unwinds) noinline {
  call void @llvm.eh.unwind.init()
  br i1 %unwinds, label %unwind, label %return
unwind:
  %back = call ptr @llvm.returnaddress(i32 0)
  call void asm sideeffect "", "{r11}"(ptr %back)
  call void @llvm.eh.return.i64(i64 -16, ptr @handler)
  unreachable
return:
  ret i64 7
}

define i32 @main() {
  %returned = call i64 @either(i1 zeroext false)
  call void @expect(i64 %returned, i64 7, i32 1)
  %handled = call i64 @either(i1 zeroext true)
  call void @expect(i64 %handled, i64 42, i32 2)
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
