; An exception that nothing catches reaches the handler given to std::set_terminate.
; LINK: -l:libstdc++.so.6
; STATUS: 7

@_ZTIi = external constant ptr

declare ptr @__cxa_allocate_exception(i64)
declare void @__cxa_throw(ptr, ptr, ptr)
declare ptr @_ZSt13set_terminatePFvvE(ptr)
declare void @exit(i32)

define internal void @handler() {
  call void @exit(i32 7)
  unreachable
}

define i32 @main() {
  call ptr @_ZSt13set_terminatePFvvE(ptr @handler)
  %exception = call ptr @__cxa_allocate_exception(i64 4)
  call void @__cxa_throw(ptr %exception, ptr @_ZTIi, ptr null)
  unreachable
}
