; Frame directives, an escaped expression among them, let the unwinder walk through assembly that
; has moved the stack pointer. The callback looks for the frame of `main`.
; TARGETS: x86_64

module asm "relay: .cfi_startproc"
module asm "  push %rbx; .cfi_adjust_cfa_offset 8; .cfi_rel_offset %rbx, 0"
module asm "  mov %rsp, %rbx"
module asm "  .cfi_escape 0x0f, 2, 0x73, 16  # The frame address is rbx + 16."
module asm "  sub $256, %rsp; call *%rdi; mov %rbx, %rsp; .cfi_def_cfa rsp, 16"
module asm "  pop %rbx; .cfi_def_cfa_offset 8; .cfi_restore rbx"
module asm "  ret; .cfi_endproc"

@status = internal global i32 1

declare hidden void @relay(ptr)
declare i32 @_Unwind_Backtrace(ptr, ptr)
declare ptr @_Unwind_GetRegionStart(ptr)

define internal i32 @visit(ptr %frame, ptr %unused) uwtable {
  %start = call ptr @_Unwind_GetRegionStart(ptr %frame)
  %is_main = icmp eq ptr %start, @main
  %old = load i32, ptr @status
  %new = select i1 %is_main, i32 0, i32 %old
  store i32 %new, ptr @status
  ret i32 0
}

define internal void @trace() uwtable {
  call i32 @_Unwind_Backtrace(ptr @visit, ptr null)
  ret void
}

define i32 @main() uwtable {
  call void @relay(ptr @trace)
  %status = load i32, ptr @status
  ret i32 %status
}
