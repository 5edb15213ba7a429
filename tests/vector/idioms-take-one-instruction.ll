; What vectorizers spell out at a wider width comes back to SSE2's own instructions.

; CHECK: average:
; CHECK-NOT: punpck
; CHECK: pavgb
define <16 x i8> @average(<16 x i8> %a, <16 x i8> %b) {
  %x = zext <16 x i8> %a to <16 x i16>
  %y = zext <16 x i8> %b to <16 x i16>
  %more = add <16 x i16> %x, splat (i16 1)
  %sum = add <16 x i16> %more, %y
  %half = lshr <16 x i16> %sum, splat (i16 1)
  %mean = trunc <16 x i16> %half to <16 x i8>
  ret <16 x i8> %mean
}

; CHECK: high_product:
; CHECK-NOT: punpck
; CHECK: pmulhw
define <8 x i16> @high_product(<8 x i16> %a, <8 x i16> %b) {
  %x = sext <8 x i16> %a to <8 x i32>
  %y = sext <8 x i16> %b to <8 x i32>
  %product = mul <8 x i32> %x, %y
  %high = lshr <8 x i32> %product, splat (i32 16)
  %narrow = trunc <8 x i32> %high to <8 x i16>
  ret <8 x i16> %narrow
}

; CHECK: clamp_to_bytes:
; CHECK-NOT: pcmpgt
; CHECK: packssdw
; CHECK-NEXT: packuswb
define <8 x i8> @clamp_to_bytes(<8 x i32> %a) {
  %raised = call <8 x i32> @llvm.smax.v8i32(<8 x i32> %a, <8 x i32> zeroinitializer)
  %clamped = call <8 x i32> @llvm.umin.v8i32(<8 x i32> %raised, <8 x i32> splat (i32 255))
  %bytes = trunc <8 x i32> %clamped to <8 x i8>
  ret <8 x i8> %bytes
}

; CHECK: signs:
; CHECK-NOT: pcmpgt
; CHECK: pmovmskb
define i16 @signs(<16 x i8> %a) {
  %negative = icmp slt <16 x i8> %a, zeroinitializer
  %bits = bitcast <16 x i1> %negative to i16
  ret i16 %bits
}
