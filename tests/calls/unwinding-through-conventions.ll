; A landing pad finds its values and its stack, although the callee was to preserve more registers
; than an unwinder restores, or had traded its stack arguments for fewer.
; TARGETS: x86_64
; LINK: -pthread

declare i32 @__gcc_personality_v0(...)
declare void @pthread_exit(ptr)
declare i32 @pthread_create(ptr, ptr, ptr, ptr)
declare i32 @pthread_join(i64, ptr)

@int = global i64 40
@float = global double 2.0
@landings = global i64 0

define tailcc void @leave() noinline uwtable {
  call void @pthread_exit(ptr null)
  unreachable
}

define tailcc void @shrinks(i64 %a, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f, i64 %g, i64 %h, i64 %i, i64 %j) noinline uwtable {
  musttail call tailcc void @leave()
  ret void
}

define win64cc void @inner() noinline personality ptr @__gcc_personality_v0 {
  %before = call ptr @llvm.stacksave()
  invoke tailcc void @shrinks(i64 0, i64 0, i64 0, i64 0, i64 0, i64 0, i64 0, i64 0, i64 0, i64 0)
          to label %done unwind label %pad
done:
  ret void
pad:
  %exception = landingpad { ptr, i32 } cleanup
  %after = call ptr @llvm.stacksave()
  %a = ptrtoint ptr %before to i64
  %b = ptrtoint ptr %after to i64
  call void @expect(i64 %a, i64 %b, i32 1)
  call void asm sideeffect "xorps %xmm6, %xmm6", "~{xmm6}"()
  atomicrmw add ptr @landings, i64 1 seq_cst
  resume { ptr, i32 } %exception
}

define ptr @outer(ptr %unused) personality ptr @__gcc_personality_v0 {
  %int = load volatile i64, ptr @int
  %float = load volatile double, ptr @float
  invoke win64cc void @inner() to label %done unwind label %pad
done:
  ret ptr null
pad:
  %exception = landingpad { ptr, i32 } cleanup
  store volatile double %float, ptr @float
  %stored = load volatile double, ptr @float
  %two = fptosi double %stored to i64
  %sum = add i64 %int, %two
  call void @expect(i64 %sum, i64 42, i32 2)
  atomicrmw add ptr @landings, i64 1 seq_cst
  resume { ptr, i32 } %exception
}

define i32 @main() {
  %thread = alloca i64
  call i32 @pthread_create(ptr %thread, ptr null, ptr @outer, ptr null)
  %id = load i64, ptr %thread
  call i32 @pthread_join(i64 %id, ptr null)
  %landings = load volatile i64, ptr @landings
  call void @expect(i64 %landings, i64 2, i32 3)
  ret i32 0
}

declare void @exit(i32)

define void @expect(i64 %found, i64 %wanted, i32 %check) noinline {
  %same = icmp eq i64 %found, %wanted
  br i1 %same, label %pass, label %fail
pass:
  ret void
fail:
  call void @exit(i32 %check)
  unreachable
}
