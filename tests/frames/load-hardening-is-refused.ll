; An attribute that demands hardened code must not be dropped in silence.
; ERROR: the attribute `speculative_load_hardening`

define i8 @read(ptr %from) speculative_load_hardening {
  %byte = load i8, ptr %from
  ret i8 %byte
}
