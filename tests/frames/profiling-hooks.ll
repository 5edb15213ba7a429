; Hooks run once on each way in and out, tail calls included, and leave arguments and results alone.

@trace = internal global i64 0

define internal void @note(i64 %digit) {
  %old = load volatile i64, ptr @trace
  %shifted = mul i64 %old, 10
  %new = add i64 %shifted, %digit
  store volatile i64 %new, ptr @trace
  ret void
}

define void @__cyg_profile_func_enter(ptr %function, ptr %caller) {
  %is_outer = icmp eq ptr %function, @outer
  %digit = select i1 %is_outer, i64 1, i64 2
  call void @note(i64 %digit)
  ret void
}

define void @__cyg_profile_func_exit(ptr %function, ptr %caller) {
  %is_outer = icmp eq ptr %function, @outer
  %digit = select i1 %is_outer, i64 3, i64 4
  call void @note(i64 %digit)
  ret void
}

define void @__cyg_profile_func_enter_bare() {
  call void @note(i64 5)
  ret void
}

define i64 @leaf(i64 %x) "instrument-function-entry-inlined"="__cyg_profile_func_enter_bare" {
  %y = add i64 %x, 1
  ret i64 %y
}

define i64 @inner(i64 %x) #0 {
  %y = musttail call i64 @leaf(i64 %x)
  ret i64 %y
}

define i64 @outer(i64 %x) #0 {
  %y = tail call i64 @inner(i64 %x)
  ret i64 %y
}

define i32 @main() {
  %result = call i64 @outer(i64 41)
  %trace = load volatile i64, ptr @trace
  %bad_result = icmp ne i64 %result, 42
  %bad_trace = icmp ne i64 %trace, 12453
  %bad = or i1 %bad_result, %bad_trace
  %status = zext i1 %bad to i32
  ret i32 %status
}

attributes #0 = { "instrument-function-entry-inlined"="__cyg_profile_func_enter" "instrument-function-exit-inlined"="__cyg_profile_func_exit" }
