; A landing pad gets its stack pointer back from a callee that was to pop its own arguments.
; LINK: -l:libstdc++.so.6

@_ZTIi = external constant ptr

declare i32 @__gxx_personality_v0(...)
declare ptr @__cxa_allocate_exception(i64)
declare void @__cxa_throw(ptr, ptr, ptr)
declare ptr @__cxa_begin_catch(ptr)

define tailcc void @throw(i64, i64, i64, i64, i64, i64, i64, i64, i64, i64, i64, i32 %last) noinline {
  %exception = call ptr @__cxa_allocate_exception(i64 4)
  store i32 %last, ptr %exception
  call void @__cxa_throw(ptr %exception, ptr @_ZTIi, ptr null)
  unreachable
}

define i32 @main() personality ptr @__gxx_personality_v0 {
  %before = call ptr @llvm.stacksave()
  invoke tailcc void @throw(i64 0, i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 8, i64 9, i64 10, i32 42)
      to label %returned unwind label %caught

returned:
  ret i32 1

caught:
  %pad = landingpad { ptr, i32 } catch ptr @_ZTIi
  %after = call ptr @llvm.stacksave()
  %exception = extractvalue { ptr, i32 } %pad, 0
  %object = call ptr @__cxa_begin_catch(ptr %exception)
  %thrown = load i32, ptr %object
  %moved = icmp ne ptr %before, %after
  %changed = icmp ne i32 %thrown, 42
  %wrong = or i1 %moved, %changed
  %status = zext i1 %wrong to i32
  ret i32 %status
}
