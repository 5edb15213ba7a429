; Whatever number `undef` stands for, its remainder by one is zero, its remainder by seven is below
; seven, and no minimum or maximum lies beyond the other operand. The same holds of an undefined lane.

define i1 @remainder(i32 %one) noinline {
  %signed = srem i32 undef, %one
  %unsigned = urem i32 undef, %one
  %either = or i32 %signed, %unsigned
  %holds = icmp eq i32 %either, 0
  ret i1 %holds
}

define void @remainders(ptr %to, i64 %first) noinline {
  %partial = insertelement <4 x i64> undef, i64 %first, i32 0
  %all = urem <4 x i64> %partial, splat (i64 7)
  store <4 x i64> %all, ptr %to
  ret void
}

define void @maxima(ptr %both, i64 %first) noinline {
  %others = load <4 x i64>, ptr %both
  %partial = insertelement <4 x i64> undef, i64 %first, i32 0
  %all = call <4 x i64> @llvm.smax.v4i64(<4 x i64> %others, <4 x i64> %partial)
  store <4 x i64> %all, ptr %both
  ret void
}

define i128 @minimum(i128 %other, i128 %junk) noinline {
  %least = call i128 @llvm.smin.i128(i128 undef, i128 %other)
  ret i128 %least
}

define i128 @maximum(i128 %other, i128 %junk) noinline {
  %most = call i128 @llvm.smax.i128(i128 %other, i128 undef)
  ret i128 %most
}

declare <4 x i64> @llvm.smax.v4i64(<4 x i64>, <4 x i64>)
declare i128 @llvm.smin.i128(i128, i128)
declare i128 @llvm.smax.i128(i128, i128)

define i32 @main() {
  %place = alloca <4 x i64>
  %third = getelementptr i64, ptr %place, i64 2
  %a = call i1 @remainder(i32 1)

  call void @remainders(ptr %place, i64 -81985529216486895)
  %remainder = load volatile i64, ptr %third
  %b = icmp ult i64 %remainder, 7

  store <4 x i64> splat (i64 7), ptr %place
  call void @maxima(ptr %place, i64 -81985529216486895)
  %lane = load volatile i64, ptr %third
  %c = icmp sge i64 %lane, 7

  %least = call i128 @minimum(i128 7, i128 1311768467463790320)
  %d = icmp sle i128 %least, 7
  %most = call i128 @maximum(i128 7, i128 -3)
  %e = icmp sge i128 %most, 7

  %ab = and i1 %a, %b
  %cd = and i1 %c, %d
  %abcd = and i1 %ab, %cd
  %all = and i1 %abcd, %e
  %status = select i1 %all, i32 0, i32 1
  ret i32 %status
}
