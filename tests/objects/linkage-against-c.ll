; Weak and common definitions yield to another object's, internal ones stay apart, and the linker
; gathers an explicit section and keeps it when it drops unused ones.
; FLAGS: -function-sections -data-sections
; LINK: -Wl,--gc-sections

$inline = comdat any

@shared = common global i32 0, align 4
@entry.1 = internal constant i32 11, section "registry", align 4
@entry.2 = internal constant i32 31, section "registry", align 4
@note = internal constant i32 5, section "notes", align 4, !associated !{ptr @own_value}
@unused_note = internal constant i32 6, section "notes", align 4, !associated !{ptr @unused}
@llvm.used = appending global [2 x ptr] [ptr @entry.1, ptr @entry.2], section "llvm.metadata"
@llvm.compiler.used = appending global [2 x ptr] [ptr @note, ptr @unused_note], section "llvm.metadata"

declare i32 @never_defined()

define weak i32 @replaced() {
  ret i32 1
}

define internal i32 @namesake() {
  ret i32 2
}

define linkonce_odr hidden i32 @inline(i32 %case) comdat {
  switch i32 %case, label %other [ i32 0, label %a  i32 1, label %b  i32 2, label %c  i32 3, label %d  i32 4, label %e ]
a:
  %replaced = call i32 @replaced()
  ret i32 %replaced
b:
  %namesake = call i32 @namesake()
  ret i32 %namesake
c:
  %shared = load i32, ptr @shared
  ret i32 %shared
d:
  ret i32 40
e:
  ret i32 50
other:
  ret i32 -1
}

define protected i32 @own_value(i32 %case) {
  %value = call i32 @inline(i32 %case)
  ret i32 %value
}

define i32 @unused() {
  %value = call i32 @never_defined()
  ret i32 %value
}
