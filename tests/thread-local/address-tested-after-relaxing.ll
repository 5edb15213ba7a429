; The linker makes a `lea` of the `add` that gives an initial-exec address, so no test may rely on its flags.
; TARGETS: x86_64

@variable = thread_local(initialexec) global i64 0

define internal ptr @address_or_null() noinline {
  call void asm sideeffect "cmp %eax, %eax", "~{flags}"()
  %address = call ptr @llvm.threadlocal.address(ptr @variable)
  %is_null = icmp eq ptr %address, null
  br i1 %is_null, label %absent, label %present
absent:
  call void asm sideeffect "", ""()
  ret ptr null
present:
  ret ptr %address
}

define i32 @main() {
  %address = call ptr @address_or_null()
  %is_null = icmp eq ptr %address, null
  %status = zext i1 %is_null to i32
  ret i32 %status
}
