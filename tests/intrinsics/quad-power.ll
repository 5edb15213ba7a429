; The runtime's routine for `powi` is named for the format, even where `fp128` is `long double`.

@exponent = global i32 5

define i32 @main() {
  %exponent = load volatile i32, ptr @exponent
  %two = sitofp i32 2 to fp128
  %power = call fp128 @llvm.powi.f128.i32(fp128 %two, i32 %exponent)
  %number = fptosi fp128 %power to i32
  %wrong = sub i32 %number, 32
  ret i32 %wrong
}
