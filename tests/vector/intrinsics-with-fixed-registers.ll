; Intrinsics that need particular registers, or that answer in the flags.
; TARGETS: x86_64
; FLAGS: -mcpu=x86-64-v3
; NEEDS: avx2 bmi2

@table = constant [4 x i32] [i32 10, i32 20, i32 30, i32 40]

define i32 @gather_by_itself(<4 x i32> %a) noinline {
  %end = getelementptr i32, ptr @table, i64 4
  %got = call <4 x i32> @llvm.x86.avx2.gather.d.d(<4 x i32> %a, ptr %end, <4 x i32> %a, <4 x i32> %a, i8 4)
  %r = call i32 @llvm.vector.reduce.add.v4i32(<4 x i32> %got)
  ret i32 %r
}

define i32 @find_any(<16 x i8> %set, <16 x i8> %text) noinline {
  %r = call i32 @llvm.x86.sse42.pcmpestri128(<16 x i8> %set, i32 2, <16 x i8> %text, i32 5, i8 0)
  ret i32 %r
}

define i32 @are_disjoint(<2 x i64> %a, <2 x i64> %b) noinline {
  %r = call i32 @llvm.x86.sse41.ptestz(<2 x i64> %a, <2 x i64> %b)
  ret i32 %r
}

define i32 @nan_is_unequal(<2 x double> %a) noinline {
  %r = call i32 @llvm.x86.sse2.ucomieq.sd(<2 x double> %a, <2 x double> %a)
  ret i32 %r
}

define i64 @carry_twice(i8 %carry, i64 %a) noinline {
  %low = call { i8, i64 } @llvm.x86.addcarry.64(i8 %carry, i64 %a, i64 0)
  %out = extractvalue { i8, i64 } %low, 0
  %high = call { i8, i64 } @llvm.x86.addcarry.64(i8 %out, i64 5, i64 6)
  %r = extractvalue { i8, i64 } %high, 1
  ret i64 %r
}

define i32 @checksum(i32 %state, i8 %byte) noinline {
  %r = call i32 @llvm.x86.sse42.crc32.32.8(i32 %state, i8 %byte)
  ret i32 %r
}

define i64 @survives_clearing(<4 x i64> %a) noinline {
  call void @llvm.x86.avx.vzeroall()
  %r = extractelement <4 x i64> %a, i32 3
  ret i64 %r
}

define i64 @saves_vectors(i32 %index) noinline {
  %state = call i64 @llvm.x86.xgetbv(i32 %index)
  %r = and i64 %state, 6
  ret i64 %r
}

; The status has a bit for each check that fails.
define i32 @main() {
  %gather_by_itself = call i32 @gather_by_itself(<4 x i32> <i32 -1, i32 -4, i32 2, i32 -3>)
  %gather_by_itself.ok = icmp eq i32 %gather_by_itself, 72
  %gather_by_itself.bit = select i1 %gather_by_itself.ok, i32 0, i32 1
  %status0 = or i32 0, %gather_by_itself.bit
  %find_any = call i32 @find_any(<16 x i8> <i8 120, i8 103, i8 0, i8 0, i8 0, i8 0, i8 0, i8 0, i8 0, i8 0, i8 0, i8 0, i8 0, i8 0, i8 0, i8 0>, <16 x i8> <i8 115, i8 101, i8 100, i8 103, i8 101, i8 0, i8 0, i8 0, i8 0, i8 0, i8 0, i8 0, i8 0, i8 0, i8 0, i8 0>)
  %find_any.ok = icmp eq i32 %find_any, 3
  %find_any.bit = select i1 %find_any.ok, i32 0, i32 2
  %status1 = or i32 %status0, %find_any.bit
  %are_disjoint = call i32 @are_disjoint(<2 x i64> <i64 1, i64 2>, <2 x i64> <i64 2, i64 1>)
  %are_disjoint.ok = icmp eq i32 %are_disjoint, 1
  %are_disjoint.bit = select i1 %are_disjoint.ok, i32 0, i32 4
  %status2 = or i32 %status1, %are_disjoint.bit
  %nan_is_unequal = call i32 @nan_is_unequal(<2 x double> <double 0x7FF8000000000000, double 0.0>)
  %nan_is_unequal.ok = icmp eq i32 %nan_is_unequal, 0
  %nan_is_unequal.bit = select i1 %nan_is_unequal.ok, i32 0, i32 8
  %status3 = or i32 %status2, %nan_is_unequal.bit
  %carry_twice = call i64 @carry_twice(i8 2, i64 -1)
  %carry_twice.ok = icmp eq i64 %carry_twice, 12
  %carry_twice.bit = select i1 %carry_twice.ok, i32 0, i32 16
  %status4 = or i32 %status3, %carry_twice.bit
  %checksum = call i32 @checksum(i32 0, i8 1)
  %checksum.ok = icmp eq i32 %checksum, u0xF26B8303
  %checksum.bit = select i1 %checksum.ok, i32 0, i32 32
  %status5 = or i32 %status4, %checksum.bit
  %survives_clearing = call i64 @survives_clearing(<4 x i64> <i64 1, i64 2, i64 3, i64 4>)
  %survives_clearing.ok = icmp eq i64 %survives_clearing, 4
  %survives_clearing.bit = select i1 %survives_clearing.ok, i32 0, i32 64
  %status6 = or i32 %status5, %survives_clearing.bit
  %saves_vectors = call i64 @saves_vectors(i32 0)
  %saves_vectors.ok = icmp eq i64 %saves_vectors, 6
  %saves_vectors.bit = select i1 %saves_vectors.ok, i32 0, i32 128
  %status7 = or i32 %status6, %saves_vectors.bit
  ret i32 %status7
}
