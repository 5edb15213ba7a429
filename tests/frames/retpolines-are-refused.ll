; A feature that demands hardened code must not be dropped in silence.
; ERROR: the feature `retpoline-indirect-calls`

define void @jump(ptr %to) "target-features"="+sse2,+retpoline-indirect-calls" {
  call void %to()
  ret void
}
