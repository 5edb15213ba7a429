; Vectors that no register fits: odd lengths, odd elements, and masks across blocks.

define i16 @sum_of_seven(<7 x i16> %a) noinline {
  %r = call i16 @llvm.vector.reduce.add.v7i16(<7 x i16> %a)
  ret i16 %r
}

define i32 @least_of_twelve(<12 x i32> %a) noinline {
  %r = call i32 @llvm.vector.reduce.umin.v12i32(<12 x i32> %a)
  ret i32 %r
}

define i16 @add_nibbles(i16 %bits) noinline {
  %a = bitcast i16 %bits to <4 x i4>
  %sum = add <4 x i4> %a, splat (i4 1)
  %r = bitcast <4 x i4> %sum to i16
  ret i16 %r
}

define i128 @lane_of_wide(<2 x i128> %a, i32 %index) noinline {
  %r = extractelement <2 x i128> %a, i32 %index
  ret i128 %r
}

define i24 @replace_lane(<3 x i8> %a, i32 %index) noinline {
  %b = insertelement <3 x i8> %a, i8 9, i32 %index
  %r = bitcast <3 x i8> %b to i24
  ret i24 %r
}

define i96 @reverse_bits(i96 %bits) noinline {
  %a = bitcast i96 %bits to <96 x i1>
  %b = call <96 x i1> @llvm.vector.reverse.v96i1(<96 x i1> %a)
  %r = bitcast <96 x i1> %b to i96
  ret i96 %r
}

define i4 @join_masks(<4 x i8> %a, <4 x double> %b, i1 %which) noinline {
entry:
  %narrow = icmp eq <4 x i8> %a, zeroinitializer
  br i1 %which, label %other, label %join
other:
  %wide = fcmp olt <4 x double> %b, zeroinitializer
  %mixed = xor <4 x i1> %wide, %narrow
  br label %join
join:
  %mask = phi <4 x i1> [%narrow, %entry], [%mixed, %other]
  %r = bitcast <4 x i1> %mask to i4
  ret i4 %r
}

define i32 @double_halves(<2 x half> %a) noinline {
  %sum = fadd <2 x half> %a, %a
  %r = bitcast <2 x half> %sum to i32
  ret i32 %r
}

; The status has a bit for each check that fails.
define i32 @main() {
  %sum_of_seven = call i16 @sum_of_seven(<7 x i16> <i16 1, i16 2, i16 3, i16 4, i16 5, i16 6, i16 7>)
  %sum_of_seven.ok = icmp eq i16 %sum_of_seven, 28
  %sum_of_seven.bit = select i1 %sum_of_seven.ok, i32 0, i32 1
  %status0 = or i32 0, %sum_of_seven.bit
  %least_of_twelve = call i32 @least_of_twelve(<12 x i32> <i32 5, i32 9, i32 4, i32 8, i32 7, i32 6, i32 11, i32 12, i32 13, i32 3, i32 14, i32 15>)
  %least_of_twelve.ok = icmp eq i32 %least_of_twelve, 3
  %least_of_twelve.bit = select i1 %least_of_twelve.ok, i32 0, i32 2
  %status1 = or i32 %status0, %least_of_twelve.bit
  %add_nibbles = call i16 @add_nibbles(i16 u0xF721)
  %add_nibbles.ok = icmp eq i16 %add_nibbles, u0x0832
  %add_nibbles.bit = select i1 %add_nibbles.ok, i32 0, i32 4
  %status2 = or i32 %status1, %add_nibbles.bit
  %lane_of_wide = call i128 @lane_of_wide(<2 x i128> <i128 1, i128 1267650600228229401496703205376>, i32 1)
  %lane_of_wide.ok = icmp eq i128 %lane_of_wide, 1267650600228229401496703205376
  %lane_of_wide.bit = select i1 %lane_of_wide.ok, i32 0, i32 8
  %status3 = or i32 %status2, %lane_of_wide.bit
  %replace_lane = call i24 @replace_lane(<3 x i8> <i8 1, i8 2, i8 3>, i32 2)
  %replace_lane.ok = icmp eq i24 %replace_lane, u0x090201
  %replace_lane.bit = select i1 %replace_lane.ok, i32 0, i32 16
  %status4 = or i32 %status3, %replace_lane.bit
  %reverse_bits = call i96 @reverse_bits(i96 5)
  %reverse_bits.ok = icmp eq i96 %reverse_bits, 49517601571415210995964968960
  %reverse_bits.bit = select i1 %reverse_bits.ok, i32 0, i32 32
  %status5 = or i32 %status4, %reverse_bits.bit
  %join_masks = call i4 @join_masks(<4 x i8> <i8 0, i8 1, i8 0, i8 1>, <4 x double> <double 1.0, double -1.0, double -1.0, double 1.0>, i1 true)
  %join_masks.ok = icmp eq i4 %join_masks, 3
  %join_masks.bit = select i1 %join_masks.ok, i32 0, i32 64
  %status6 = or i32 %status5, %join_masks.bit
  %double_halves = call i32 @double_halves(<2 x half> <half 1.0, half -3.0>)
  %double_halves.ok = icmp eq i32 %double_halves, u0xC6004000
  %double_halves.bit = select i1 %double_halves.ok, i32 0, i32 128
  %status7 = or i32 %status6, %double_halves.bit
  ret i32 %status7
}
