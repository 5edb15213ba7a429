; A target that has a steady counter reads it, where the others answer zero.
; TARGETS: aarch64 riscv64

define i32 @main() {
  %ticks = call i64 @llvm.readsteadycounter()
  %bad = icmp eq i64 %ticks, 0
  %status = zext i1 %bad to i32
  ret i32 %status
}
