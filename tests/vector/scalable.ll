; TARGETS: x86_64 aarch64 riscv64
; ERROR: in function `double`
; ERROR: scalable

define void @double(ptr %p) {
  %a = load <vscale x 4 x i32>, ptr %p
  %b = add <vscale x 4 x i32> %a, %a
  store <vscale x 4 x i32> %b, ptr %p
  ret void
}
