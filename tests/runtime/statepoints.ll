; Relocations of bases, derived pointers and vectors, on both edges of an invoke; results; and the
; values that `deopt` bundles keep. Every call of the runtime moves every object.
; LINK: -l:libstdc++.so.6
; OUTPUT: 7 9 7
; OUTPUT: id 2a flags 1: 5 ffffffffffffffff 123456789abc 4004000000000000 *7 *b 1
; OUTPUT: 7 78 2
; OUTPUT: id abcdef0f flags 0: 6
; OUTPUT: id 4d flags 0:
; OUTPUT: id abcdef0f flags 0: 1 2
; STATUS: 3

module asm ".globl __LLVM_StackMaps"

@format = private constant [13 x i8] c"%ld %ld %ld\0A\00"

declare ptr addrspace(1) @allocate(i64, i64)
declare void @collect_and_throw()
declare void @poll_heap()
declare void @inspect()
declare i32 @printf(ptr, ...)
declare i32 @__gxx_personality_v0(...)
declare token @llvm.experimental.gc.statepoint.p0(i64, i32, ptr, i32, i32, ...)
declare ptr addrspace(1) @llvm.experimental.gc.result.p1(token)
declare { i64, i64 } @llvm.experimental.gc.result.sl_i64i64s(token)
declare ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token, i32, i32)
declare <2 x ptr addrspace(1)> @llvm.experimental.gc.relocate.v2p1(token, i32, i32)
declare i32 @llvm.experimental.deoptimize.i32(...)

; Its last arguments come on the stack, where no collector looks.
define { i64, i64 } @many(i64 %a, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f, i64 %g, ptr addrspace(1) %object) gc "statepoint-example" {
  %polled = call token (i64, i32, ptr, i32, i32, ...) @llvm.experimental.gc.statepoint.p0(i64 0, i32 0, ptr elementtype(void ()) @poll_heap, i32 0, i32 0, i32 0, i32 0) ["gc-live"(ptr addrspace(1) %object)]
  %moved = call ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token %polled, i32 0, i32 0)
  %first = load i64, ptr addrspace(1) %moved
  %sum = add i64 %first, %g
  %half = insertvalue { i64, i64 } poison, i64 %sum, 0
  %both = insertvalue { i64, i64 } %half, i64 %b, 1
  ret { i64, i64 } %both
}

define i32 @main(i32 %count) gc "statepoint-example" personality ptr @__gxx_personality_v0 {
  %local = alloca i64
  store i64 11, ptr %local
  %made = call token (i64, i32, ptr, i32, i32, ...) @llvm.experimental.gc.statepoint.p0(i64 0, i32 0, ptr elementtype(ptr addrspace(1) (i64, i64)) @allocate, i32 2, i32 0, i64 0, i64 2, i32 0, i32 0)
  %base = call ptr addrspace(1) @llvm.experimental.gc.result.p1(token %made)
  %inner = getelementptr i64, ptr addrspace(1) %base, i64 1
  store i64 7, ptr addrspace(1) %base
  store i64 9, ptr addrspace(1) %inner
  %one = insertelement <2 x ptr addrspace(1)> zeroinitializer, ptr addrspace(1) %base, i32 1
  %thrown = invoke token (i64, i32, ptr, i32, i32, ...) @llvm.experimental.gc.statepoint.p0(i64 0, i32 0, ptr elementtype(void ()) @collect_and_throw, i32 0, i32 0, i32 0, i32 0) ["gc-live"(ptr addrspace(1) %base, ptr addrspace(1) %inner, <2 x ptr addrspace(1)> %one)]
      to label %returned unwind label %landed

returned:
  %unused = call ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token %thrown, i32 0, i32 0)
  %status = load i32, ptr addrspace(1) %unused
  ret i32 %status

landed:
  %pad = landingpad token catch ptr null
  %base.1 = call ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token %pad, i32 0, i32 0)
  %inner.1 = call ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token %pad, i32 0, i32 1)
  %one.1 = call <2 x ptr addrspace(1)> @llvm.experimental.gc.relocate.v2p1(token %pad, i32 2, i32 2)
  %lane = extractelement <2 x ptr addrspace(1)> %one.1, i32 1
  %x = load i64, ptr addrspace(1) %base.1
  %y = load i64, ptr addrspace(1) %inner.1
  %z = load i64, ptr addrspace(1) %lane
  call i32 (ptr, ...) @printf(ptr @format, i64 %x, i64 %y, i64 %z)
  %five = add i32 %count, 4
  %is_one = icmp eq i32 %count, 1
  %seen = call token (i64, i32, ptr, i32, i32, ...) @llvm.experimental.gc.statepoint.p0(i64 42, i32 0, ptr elementtype(void ()) @inspect, i32 0, i32 1, i32 0, i32 0) ["deopt"(i32 %five, i64 -1, i64 u0x123456789abc, double 2.5, ptr addrspace(1) %lane, ptr %local, i1 %is_one), "gc-transition"(i32 %count), "gc-live"(ptr addrspace(1) %base.1)]
  %base.2 = call ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token %seen, i32 0, i32 0)
  %passed = invoke token (i64, i32, ptr, i32, i32, ...) @llvm.experimental.gc.statepoint.p0(i64 0, i32 0, ptr elementtype({ i64, i64 } (i64, i64, i64, i64, i64, i64, i64, ptr addrspace(1))) @many, i32 8, i32 0, i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 71, ptr addrspace(1) %base.2, i32 0, i32 0) ["gc-live"(ptr addrspace(1) %base.2)]
      to label %done unwind label %never

done:
  %both = call { i64, i64 } @llvm.experimental.gc.result.sl_i64i64s(token %passed)
  %base.3 = call ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token %passed, i32 0, i32 0)
  %kept = load i64, ptr addrspace(1) %base.3
  %sum = extractvalue { i64, i64 } %both, 0
  %second = extractvalue { i64, i64 } %both, 1
  call i32 (ptr, ...) @printf(ptr @format, i64 %kept, i64 %sum, i64 %second)
  ; No-ops stand in for this call.
  call token (i64, i32, ptr, i32, i32, ...) @llvm.experimental.gc.statepoint.p0(i64 1, i32 12, ptr elementtype(void ()) null, i32 0, i32 0, i32 0, i32 0)
  %six = add i32 %five, 1
  call void @inspect() ["deopt"(i32 %six)]
  call void @inspect() "statepoint-id"="77" ["deopt"()]
  %result = call i32 (...) @llvm.experimental.deoptimize.i32(i32 3) ["deopt"(i32 %count, i64 %second)]
  ret i32 %result

never:
  landingpad token cleanup
  unreachable
}
