; The C file enters these as the processor would, with a number of its own in every register.
; TARGETS: x86_64

@seen = external global [2 x i64]
declare void @disturb()

define x86_intrcc void @without_code(ptr byval([5 x i64]) %frame) {
  call void @disturb()
  %address = load i64, ptr %frame
  store i64 %address, ptr @seen
  ret void
}

define x86_intrcc void @with_code(ptr byval([5 x i64]) %frame, i64 %code) {
  %address = load i64, ptr %frame
  store i64 %address, ptr @seen
  store i64 %code, ptr getelementptr (i64, ptr @seen, i64 1)
  tail call void @disturb()
  ret void
}

define void @leaves_no_trace() "no_caller_saved_registers" {
  tail call void @disturb()
  ret void
}
