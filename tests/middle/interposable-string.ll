; Another definition may take the place of @open when the program is loaded, so its length is not
; known. That of @own is.
; FLAGS: --opt
; CHECK: length_of_open:
; CHECK: strlen
; CHECK: length_of_own:
; CHECK-NOT: strlen

@open = constant [4 x i8] c"abc\00"
@own = dso_local constant [4 x i8] c"abc\00"

declare i64 @strlen(ptr)

define i64 @length_of_open() {
  %length = call i64 @strlen(ptr @open)
  ret i64 %length
}

define i64 @length_of_own() {
  %length = call i64 @strlen(ptr @own)
  ret i64 %length
}

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"SemanticInterposition", i32 1}
