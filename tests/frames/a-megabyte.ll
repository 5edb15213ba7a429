; In a frame of more than a megabyte, no one instruction reaches the far slots, the arguments on the
; stack or the saved registers. An exception unwinds it, and a tail call leaves it.
; LINK: -l:libstdc++.so.6
; OUTPUT: 11 2.5 33 10 9
; OUTPUT: 12 2.5 34 10 9
; OUTPUT: 13 2.5 35 10 9
; OUTPUT: 21 2.5 43 10 9
; OUTPUT: 70 18

@format = private constant [22 x i8] c"%ld %.1f %ld %ld %ld\0A\00"
@last = private constant [9 x i8] c"%ld %ld\0A\00"
@_ZTIi = external constant ptr

declare i32 @printf(ptr, ...)
declare i32 @__gxx_personality_v0(...)
declare ptr @__cxa_allocate_exception(i64)
declare void @__cxa_throw(ptr, ptr, ptr)

define void @spoil(ptr %buffer) noinline {
  call void @llvm.memset.p0.i64(ptr %buffer, i8 -1, i64 1048576, i1 true)
  ret void
}

; Keeps values on both sides of `%buffer` and at its end, while another function fills it.
define i64 @use(ptr %buffer, i64 %n, i64 %ninth, i64 %tenth) alwaysinline {
  %word = alloca i64
  %float = alloca double
  %end = getelementptr i8, ptr %buffer, i64 1048576
  %more = add i64 %n, 22
  store volatile i64 %n, ptr %word
  store volatile double 2.5, ptr %float
  store volatile i64 %more, ptr %end
  call void @spoil(ptr %buffer)
  %a = load volatile i64, ptr %word
  %b = load volatile double, ptr %float
  %c = load volatile i64, ptr %end
  call i32 (ptr, ...) @printf(ptr @format, i64 %a, double %b, i64 %c, i64 %tenth, i64 %ninth)
  ret i64 %c
}

define i64 @plain(i64 %n, i64, i64, i64, i64, i64, i64, i64, i64 %ninth, i64 %tenth) noinline {
  %buffer = alloca [1048584 x i8], align 8
  %result = call i64 @use(ptr %buffer, i64 %n, i64 %ninth, i64 %tenth)
  %whole = musttail call i64 @sum(i64 %result, i64 0, i64 0, i64 0, i64 0, i64 0, i64 0, i64 0, i64 %tenth, i64 %ninth)
  ret i64 %whole
}

define i64 @sum(i64 %n, i64, i64, i64, i64, i64, i64, i64, i64 %ninth, i64 %tenth) noinline {
  %difference = sub i64 %ninth, %tenth
  %sum = add i64 %n, %difference
  ret i64 %sum
}

define i64 @aligned(i64 %n, i64, i64, i64, i64, i64, i64, i64, i64 %ninth, i64 %tenth) noinline "probe-stack"="inline-asm" {
  %buffer = alloca [1048584 x i8], align 8192
  %result = call i64 @use(ptr %buffer, i64 %n, i64 %ninth, i64 %tenth)
  %address = ptrtoint ptr %buffer to i64
  %low = and i64 %address, 8191
  %whole = add i64 %result, %low
  ret i64 %whole
}

define i64 @growing(i64 %n, i64, i64, i64, i64, i64, i64, i64, i64 %ninth, i64 %tenth) noinline sspreq {
  %buffer = alloca [1048584 x i8], align 64
  %extra = alloca i64, i64 %n
  store volatile i64 2, ptr %extra
  call i64 @use(ptr %buffer, i64 %n, i64 %ninth, i64 %tenth)
  %kept = load volatile i64, ptr %extra
  ret i64 %kept
}

define void @throwing(i64 %n) noinline {
  %buffer = alloca [1048584 x i8], align 8
  call i64 @use(ptr %buffer, i64 %n, i64 9, i64 10)
  %exception = call ptr @__cxa_allocate_exception(i64 4)
  call void @__cxa_throw(ptr %exception, ptr @_ZTIi, ptr null)
  unreachable
}

define i32 @main() personality ptr @__gxx_personality_v0 {
  %a = call i64 @plain(i64 11, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 8, i64 9, i64 10)
  %b = call i64 @aligned(i64 12, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 8, i64 9, i64 10)
  %c = call i64 @growing(i64 13, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 8, i64 9, i64 10)
  invoke void @throwing(i64 21) to label %returned unwind label %caught

returned:
  ret i32 1

caught:
  landingpad { ptr, i32 } catch ptr null
  %ab = add i64 %a, %b
  %total = add i64 %ab, %c
  %product = mul i64 %c, 9
  call i32 (ptr, ...) @printf(ptr @last, i64 %total, i64 %product)
  ret i32 0
}
