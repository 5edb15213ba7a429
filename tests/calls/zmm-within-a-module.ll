; Both sides of a direct call to an internal function agree on halves.
; CHECK: doubled:
; CHECK: vpaddd ...%ymm1
; CHECK: callq doubled

define internal <16 x i32> @doubled(<16 x i32> %x) noinline "target-cpu"="x86-64-v4" {
  %r = add <16 x i32> %x, %x
  ret <16 x i32> %r
}

define void @in_place(ptr %p) "target-cpu"="x86-64-v4" {
  %x = load <16 x i32>, ptr %p
  %r = call <16 x i32> @doubled(<16 x i32> %x)
  store <16 x i32> %r, ptr %p
  ret void
}
