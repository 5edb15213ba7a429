; The constant expressions that LLVM had until versions 15 to 19, with typed pointers.

@pair = global { i32, i32 } { i32 3, i32 4 }, align 8
@missing = extern_weak global i8
@table = constant { [2 x i8*] } { [2 x i8*] [i8* null, i8* bitcast ({ i32, i32 }* @pair to i8*)] }
@entry = global i8** getelementptr inbounds ({ [2 x i8*] }, { [2 x i8*] }* @table, i32 0, inrange i32 0, i32 1)

define i32 @main() {
  %slot = load i8**, i8*** @entry
  %bytes = load i8*, i8** %slot
  %words = bitcast i8* %bytes to i32*
  %three = load i32, i32* %words
  %a = add i32 %three, select (i1 icmp eq (i8* @missing, i8* null), i32 10, i32 20)
  %b = add i32 %a, zext (i1 icmp ne (i8* @missing, i8* null) to i32)
  %c = add i32 %b, trunc (i64 and (i64 ptrtoint ({ i32, i32 }* @pair to i64), i64 7) to i32)
  %d = add i32 %c, zext (i1 fcmp olt (double fneg (double uitofp (i64 ptrtoint ({ i32, i32 }* @pair to i64) to double)), double 0.0) to i32)
  %status = sub i32 %d, 14
  ret i32 %status
}
