; Matrices are loaded, transposed, multiplied and stored by columns, and the gaps between columns stay.
@cells = global [8 x i32] [i32 1, i32 2, i32 -1, i32 3, i32 4, i32 -1, i32 5, i32 6]

define i32 @main() {
  %a = call <6 x i32> @llvm.matrix.column.major.load(ptr @cells, i64 3, i1 false, i32 2, i32 3)
  %t = call <6 x i32> @llvm.matrix.transpose(<6 x i32> %a, i32 2, i32 3)
  %p = call <4 x i32> @llvm.matrix.multiply(<6 x i32> %a, <6 x i32> %t, i32 2, i32 3, i32 2)
  call void @llvm.matrix.column.major.store(<4 x i32> %p, ptr @cells, i64 3, i1 false, i32 2, i32 2)
  %all = load <8 x i32>, ptr @cells, align 4
  %wrong = icmp ne <8 x i32> %all, <i32 35, i32 44, i32 -1, i32 44, i32 56, i32 -1, i32 5, i32 6>
  %any = call i1 @llvm.vector.reduce.or(<8 x i1> %wrong)

  %row = call <2 x i32> @llvm.matrix.column.major.load(ptr @cells, i32 6, i1 false, i32 1, i32 2)
  %x = sitofp <2 x i32> %row to <2 x float>
  %y = call <1 x float> @llvm.matrix.multiply(<2 x float> %x, <2 x float> <float 2.0, float 3.0>, i32 1, i32 2, i32 1)
  %dot = extractelement <1 x float> %y, i32 0
  %off = fcmp une float %dot, 85.0
  %bad = or i1 %any, %off
  %status = zext i1 %bad to i32
  ret i32 %status
}
