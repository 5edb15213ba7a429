; Each kind of variable lands in a section that suits it, with its value and alignment.
; CHECK: .data
; CHECK: counter:
; CHECK: .bss
; CHECK: zeroed:
; CHECK: .comm tentative, 4, 4
; CHECK: .section .rodata,"a",@progbits
; CHECK: numbers:
; CHECK: .section .data.rel.ro,"aw",@progbits
; CHECK: .quad numbers+8
; CHECK: .section .rodata.str1.1,"aMS",@progbits,1
; CHECK: .asciz "tail"
; CHECK: .section .rodata.cst8,"aM",@progbits,8
; CHECK: .section .tdata,"awT",@progbits
; CHECK: .section .tbss,"awT",@nobits

@counter = global i32 7
@zeroed = internal global [100 x i64] zeroinitializer, align 8192
@tentative = common global i32 0, align 4
@numbers = constant [3 x i32] [i32 10, i32 20, i32 30]
@third = constant ptr getelementptr (i32, ptr @numbers, i64 2)
@text = private unnamed_addr constant [10 x i8] c"head tail\00"
@suffix = private unnamed_addr constant [5 x i8] c"tail\00"
@pair = private unnamed_addr constant [2 x i32] [i32 -1, i32 5]
@own = thread_local global ptr @counter
@own_zero = internal thread_local global i32 0
@distance = internal constant i32 trunc (i64 sub (i64 ptrtoint (ptr @suffix to i64), i64 ptrtoint (ptr @distance to i64)) to i32)
@second = alias i32, getelementptr (i32, ptr @numbers, i64 1)
@missing = extern_weak global i32
@format = private constant [34 x i8] c"%d %d %d %d %s %d %d %d %s %d %p\0A\00"

declare i32 @printf(ptr, ...)

; OUTPUT: 7 0 0 30 tail 5 7 0 tail 20 (nil)
define i32 @main() {
  %counter = load volatile i32, ptr @counter
  %hidden = call ptr asm "", "=r,0"(ptr @zeroed)
  %address = ptrtoint ptr %hidden to i32
  %misalignment = and i32 %address, 8191
  %tentative = load volatile i32, ptr @tentative
  %pointer = load volatile ptr, ptr @third
  %third = load i32, ptr %pointer
  %half = load volatile i32, ptr getelementptr (i32, ptr @pair, i64 1)
  %own = call ptr @llvm.threadlocal.address.p0(ptr @own)
  %own_pointer = load volatile ptr, ptr %own
  %own_value = load i32, ptr %own_pointer
  %own_zero = call ptr @llvm.threadlocal.address.p0(ptr @own_zero)
  %zero = load volatile i32, ptr %own_zero
  %distance = load volatile i32, ptr @distance
  %suffix = getelementptr i8, ptr @distance, i32 %distance
  %second = load volatile i32, ptr @second
  call i32 (ptr, ...) @printf(ptr @format, i32 %counter, i32 %misalignment, i32 %tentative, i32 %third, ptr getelementptr (i8, ptr @text, i64 5), i32 %half, i32 %own_value, i32 %zero, ptr %suffix, i32 %second, ptr @missing)
  ret i32 0
}
