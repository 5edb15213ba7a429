; Each way to multiply by a constant without `imul`, and the limits of its immediate.

define i64 @products(i64 %x) noinline {
  %h0 = add i64 %x, 0
  %p0 = mul i64 %h0, 3
  %h1 = xor i64 %p0, %x
  %p1 = mul i64 %h1, 5
  %h2 = xor i64 %p1, %x
  %p2 = mul i64 %h2, 6
  %h3 = xor i64 %p2, %x
  %p3 = mul i64 %h3, 9
  %h4 = xor i64 %p3, %x
  %p4 = mul i64 %h4, 10
  %h5 = xor i64 %p4, %x
  %p5 = mul i64 %h5, 11
  %h6 = xor i64 %p5, %x
  %p6 = mul i64 %h6, 13
  %h7 = xor i64 %p6, %x
  %p7 = mul i64 %h7, 15
  %h8 = xor i64 %p7, %x
  %p8 = mul i64 %h8, 17
  %h9 = xor i64 %p8, %x
  %p9 = mul i64 %h9, 19
  %h10 = xor i64 %p9, %x
  %p10 = mul i64 %h10, 21
  %h11 = xor i64 %p10, %x
  %p11 = mul i64 %h11, 25
  %h12 = xor i64 %p11, %x
  %p12 = mul i64 %h12, 27
  %h13 = xor i64 %p12, %x
  %p13 = mul i64 %h13, 37
  %h14 = xor i64 %p13, %x
  %p14 = mul i64 %h14, 40
  %h15 = xor i64 %p14, %x
  %p15 = mul i64 %h15, 41
  %h16 = xor i64 %p15, %x
  %p16 = mul i64 %h16, 45
  %h17 = xor i64 %p16, %x
  %p17 = mul i64 %h17, 73
  %h18 = xor i64 %p17, %x
  %p18 = mul i64 %h18, 81
  %h19 = xor i64 %p18, %x
  %p19 = mul i64 %h19, 129
  %h20 = xor i64 %p19, %x
  %p20 = mul i64 %h20, -3
  %h21 = xor i64 %p20, %x
  %p21 = mul i64 %h21, 2147483648
  %h22 = xor i64 %p21, %x
  %p22 = mul i64 %h22, 4294967297
  %h23 = xor i64 %p22, %x
  ret i64 %h23
}

@failures = internal global i32 0

define internal void @expect(i64 %found, i64 %wanted) noinline {
  %differs = icmp ne i64 %found, %wanted
  %one = zext i1 %differs to i32
  %old = load i32, ptr @failures
  %new = add i32 %old, %one
  store i32 %new, ptr @failures
  ret void
}

define i32 @main() {
  %r0 = call i64 @products(i64 -81985529216486896)
  call void @expect(i64 %r0, i64 4214074267039432704)
  %failures = load i32, ptr @failures
  ret i32 %failures
}
