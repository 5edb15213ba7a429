; ERROR: llvm.x86.ssse3.pshuf.b.128 in a function whose target features lack its instruction

define <16 x i8> @look_up(<16 x i8> %table, <16 x i8> %indices) {
  %found = call <16 x i8> @llvm.x86.ssse3.pshuf.b.128(<16 x i8> %table, <16 x i8> %indices)
  ret <16 x i8> %found
}
