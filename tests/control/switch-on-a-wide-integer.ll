; Cases that differ only above the low 64 bits.
; STATUS: 2

define i32 @choose(i128 %value) {
entry:
  switch i128 %value, label %done [i128 1, label %one  i128 18446744073709551617, label %two  i128 5, label %done]
one:
  br label %done
two:
  br label %done
done:
  %result = phi i32 [0, %entry], [0, %entry], [1, %one], [2, %two]
  ret i32 %result
}

define i32 @main() {
  %status = call i32 @choose(i128 18446744073709551617)
  ret i32 %status
}
