; Sixteen bytes are updated at once, even where the frame would like `rbx` for its base pointer.
; FLAGS: -mattr=+cx16

@size = global i64 8

define i32 @main() {
  %cell = alloca i128, align 64
  %size = load volatile i64, ptr @size
  %grown = alloca i8, i64 %size
  store volatile i8 0, ptr %grown
  store atomic i128 18446744073709551615, ptr %cell seq_cst, align 16
  %old = atomicrmw add ptr %cell, i128 36893488147419103233 seq_cst
  %low = trunc i128 %old to i64
  call void @expect(i64 %low, i64 -1, i32 1)
  %new = load atomic i128, ptr %cell seq_cst, align 16
  %shifted = lshr i128 %new, 64
  %high = trunc i128 %shifted to i64
  call void @expect(i64 %high, i64 3, i32 2)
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
