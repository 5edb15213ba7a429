; Lanes that are switched off, and lanes past the end, are neither read nor written.
; TARGETS: x86_64
; FLAGS: -mcpu=x86-64-v3
; NEEDS: avx2
; CHECK: vmaskmovps
; CHECK: vmaskmovpd

@numbers = global [12 x i32] [i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, i32 9, i32 10, i32 11, i32 12]
@doubles = global [4 x double] [double 1.0, double 2.0, double 3.0, double 4.0]

define <12 x i32> @load_twelve(ptr %from, i12 %bits) noinline {
  %mask = bitcast i12 %bits to <12 x i1>
  %lanes = call <12 x i32> @llvm.masked.load.v12i32.p0(ptr align 4 %from, <12 x i1> %mask, <12 x i32> splat (i32 100))
  ret <12 x i32> %lanes
}

define void @store_three(ptr %to, <3 x double> %lanes) noinline {
  %mask = fcmp ogt <3 x double> %lanes, zeroinitializer
  call void @llvm.masked.store.v3f64.p0(<3 x double> %lanes, ptr align 8 %to, <3 x i1> %mask)
  ret void
}

define i32 @main() {
  %some = call <12 x i32> @load_twelve(ptr @numbers, i12 u0x905)
  %some.same = icmp eq <12 x i32> %some, <i32 1, i32 100, i32 3, i32 100, i32 100, i32 100, i32 100, i32 100, i32 9, i32 100, i32 100, i32 12>
  %none = call <12 x i32> @load_twelve(ptr null, i12 0)
  %none.same = icmp eq <12 x i32> %none, splat (i32 100)
  %loads = and <12 x i1> %some.same, %none.same
  %loads.ok = call i1 @llvm.vector.reduce.and.v12i1(<12 x i1> %loads)
  call void @store_three(ptr @doubles, <3 x double> <double 7.0, double -8.0, double 9.0>)
  %after = load <4 x double>, ptr @doubles, align 8
  %stores = fcmp oeq <4 x double> %after, <double 7.0, double 2.0, double 9.0, double 4.0>
  %stores.ok = call i1 @llvm.vector.reduce.and.v4i1(<4 x i1> %stores)
  %ok = and i1 %loads.ok, %stores.ok
  %status = select i1 %ok, i32 0, i32 1
  ret i32 %status
}
