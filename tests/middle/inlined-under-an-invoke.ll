; A cleanup that is inlined under an `invoke` runs, and then the caller's handler does.
; LINK: -l:libstdc++.so.6
; STATUS: 12

@_ZTIi = external constant ptr
@steps = internal global i32 0
declare i32 @__gxx_personality_v0(...)
declare ptr @__cxa_allocate_exception(i64)
declare void @__cxa_throw(ptr, ptr, ptr)
declare ptr @__cxa_begin_catch(ptr)
declare void @__cxa_end_catch()

define internal void @throw() {
  %exception = call ptr @__cxa_allocate_exception(i64 4)
  call void @__cxa_throw(ptr %exception, ptr @_ZTIi, ptr null)
  unreachable
}

define internal void @cleans_up() alwaysinline personality ptr @__gxx_personality_v0 {
  invoke void @throw() to label %done unwind label %cleanup
cleanup:
  %pair = landingpad {ptr, i32} cleanup
  store i32 10, ptr @steps
  resume {ptr, i32} %pair
done:
  ret void
}

define internal void @has_no_personality() alwaysinline {
  call void @cleans_up()
  ret void
}

define i32 @main() personality ptr @__gxx_personality_v0 {
  invoke void @has_no_personality() to label %wrong unwind label %pad
pad:
  %pair = landingpad {ptr, i32} catch ptr @_ZTIi
  %selector = extractvalue {ptr, i32} %pair, 1
  %wanted = call i32 @llvm.eh.typeid.for.p0(ptr @_ZTIi)
  %matches = icmp eq i32 %selector, %wanted
  br i1 %matches, label %catch, label %wrong
catch:
  %exception = extractvalue {ptr, i32} %pair, 0
  call ptr @__cxa_begin_catch(ptr %exception)
  call void @__cxa_end_catch()
  %steps = load i32, ptr @steps
  %status = add i32 %steps, 2
  ret i32 %status
wrong:
  ret i32 1
}
