; libgcc's `__clear_cache` does nothing on RISC-V, so the C library is asked.
; FLAGS: -march=riscv64

; CHECK: li a2, 0
; CHECK: __riscv_flush_icache
define void @flush(ptr %start, ptr %end) {
  call void @llvm.clear_cache(ptr %start, ptr %end)
  ret void
}
