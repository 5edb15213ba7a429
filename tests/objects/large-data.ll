; Under the medium code model, large variables go into sections that may lie far from the code.
; FLAGS: -code-model=medium
; STATUS: 42
; CHECK: .section .lbss,"awl",@nobits
; CHECK: .section .lrodata,"al",@progbits

@huge = internal global [3000000000 x i8] zeroinitializer
@table = constant { i32, [100000 x i8] } { i32 40, [100000 x i8] zeroinitializer }

define i32 @main() {
  %last = getelementptr i8, ptr @huge, i64 2999999999
  store volatile i8 2, ptr %last
  %two = load volatile i8, ptr %last
  %wide = zext i8 %two to i32
  %forty = load volatile i32, ptr @table
  %sum = add i32 %forty, %wide
  ret i32 %sum
}
