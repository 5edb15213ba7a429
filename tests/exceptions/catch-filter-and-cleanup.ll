; The C++ runtime finds the right clause: by type, in order, through filters, after cleanups, and past
; calls that have no landing pad.
; LINK: -l:libstdc++.so.6
; OUTPUT: cleanup
; OUTPUT: int
; OUTPUT: cleanup
; OUTPUT: long
; OUTPUT: filtered
; OUTPUT: other

@_ZTIi = external constant ptr
@_ZTIl = external constant ptr
@_ZTIc = external constant ptr
@cleanup = private constant [8 x i8] c"cleanup\00"
@filtered = private constant [9 x i8] c"filtered\00"
@int = private constant [4 x i8] c"int\00"
@long = private constant [5 x i8] c"long\00"
@other = private constant [6 x i8] c"other\00"

declare i32 @puts(ptr)
declare i32 @__gxx_personality_v0(...)
declare ptr @__cxa_allocate_exception(i64)
declare void @__cxa_throw(ptr, ptr, ptr)
declare ptr @__cxa_begin_catch(ptr)
declare void @__cxa_end_catch()

define internal void @throw(ptr %type) {
  %exception = call ptr @__cxa_allocate_exception(i64 8)
  call void @__cxa_throw(ptr %exception, ptr %type, ptr null)
  unreachable
}

; The call that throws lies between two that have a landing pad.
define internal void @pass_through(ptr %type) personality ptr @__gxx_personality_v0 {
  invoke void @nothing() to label %middle unwind label %wrong
middle:
  call void @throw(ptr %type)
  invoke void @nothing() to label %done unwind label %wrong
done:
  ret void
wrong:
  landingpad { ptr, i32 } catch ptr null
  ret void
}

define internal void @nothing() {
  ret void
}

define internal void @allow_integers(ptr %type) personality ptr @__gxx_personality_v0 {
  invoke void @pass_through(ptr %type) to label %done unwind label %landing
done:
  ret void
landing:
  %caught = landingpad { ptr, i32 } cleanup filter [2 x ptr] [ptr @_ZTIi, ptr @_ZTIl]
  %selector = extractvalue { ptr, i32 } %caught, 1
  %is_filtered = icmp slt i32 %selector, 0
  br i1 %is_filtered, label %refuse, label %go_on
refuse:
  call i32 @puts(ptr @filtered)
  call void @throw(ptr @_ZTIc)
  unreachable
go_on:
  call i32 @puts(ptr @cleanup)
  resume { ptr, i32 } %caught
}

define internal void @catch(ptr %type) personality ptr @__gxx_personality_v0 {
  invoke void @allow_integers(ptr %type) to label %done unwind label %landing
done:
  ret void
landing:
  %caught = landingpad { ptr, i32 } catch ptr @_ZTIl catch ptr @_ZTIi catch ptr null
  %exception = extractvalue { ptr, i32 } %caught, 0
  %selector = extractvalue { ptr, i32 } %caught, 1
  %int = call i32 @llvm.eh.typeid.for.p0(ptr @_ZTIi)
  %long = call i32 @llvm.eh.typeid.for.p0(ptr @_ZTIl)
  %is_int = icmp eq i32 %selector, %int
  %is_long = icmp eq i32 %selector, %long
  %long_or_other = select i1 %is_long, ptr @long, ptr @other
  %text = select i1 %is_int, ptr @int, ptr %long_or_other
  call ptr @__cxa_begin_catch(ptr %exception)
  call i32 @puts(ptr %text)
  call void @__cxa_end_catch()
  ret void
}

define i32 @main() {
  call void @catch(ptr @_ZTIi)
  call void @catch(ptr @_ZTIl)
  call void @catch(ptr @_ZTIc)
  ret i32 0
}
