; Its contents would be the allocator's, not the program's.
; TARGETS: aarch64 riscv64
; ERROR: `llvm.read_register` of `x20`

define i64 @read() {
  %value = call i64 @llvm.read_register.i64(metadata !{!"x20"})
  ret i64 %value
}
