; Operand modifiers, escapes and alternatives in templates.
; TARGETS: x86_64

@table = internal global [4 x i32] [i32 10, i32 20, i32 30, i32 40]
@format = private constant [5 x i8] c"%ld\0A\00"

declare i32 @printf(ptr, ...)

define internal void @show(i64 %value) noinline {
  call i32 (ptr, ...) @printf(ptr @format, i64 %value)
  ret void
}

define i32 @main() {
  ; OUTPUT: 13330
  %swapped = call i64 asm "xchgb ${0:b}, ${0:h}; movzwl ${0:w}, ${0:k}", "=Q,0"(i64 u0x77771234)
  call void @show(i64 %swapped)

  ; OUTPUT: -2
  %constants = call i64 asm "movq $1, $0; addq $$${2:n}, $0; leaq ${1:c}($0), $0", "=r,i,i,~{flags}"(i64 3, i64 8)
  call void @show(i64 %constants)

  ; OUTPUT: 30
  %upper = call i64 asm "movl ${1:H}, ${0:k}", "=r,*m"(ptr elementtype([4 x i32]) @table)
  call void @show(i64 %upper)

  ; OUTPUT: 20
  %second = getelementptr i32, ptr @table, i64 1
  %named = call i64 asm "movl ${1:c}(%rip), ${0:k}", "=r,s"(ptr %second)
  call void @show(i64 %named)

  ; OUTPUT: 10
  %pointed = call i64 asm "movl ${1:a}, ${0:k}", "=r,r,~{memory}"(ptr @table)
  call void @show(i64 %pointed)

  ; OUTPUT: 7
  ; OUTPUT: 7
  %att = call i64 asm "mov$(q $1, $0$| $0, $1$) ${:comment} either", "=r,i"(i64 7)
  call void @show(i64 %att)
  %intel = call i64 asm inteldialect "mov$(q $1, $0$| $0, $1$) ${:comment} either", "=r,i"(i64 7)
  call void @show(i64 %intel)

  ; OUTPUT: 50
  %sum = call i64 asm inteldialect "mov ${0:k}, dword ptr $1\0Aadd ${0:k}, [rip + ${2:c} + 4*3]", "=&r,*m,s,~{flags}"(ptr elementtype(i32) @table, ptr @table)
  call void @show(i64 %sum)

  ; OUTPUT: 4
  %once = call i64 asm "jmp ${:private}over${:uid}; ud2; ${:private}over${:uid}: incq $0", "=r,0,~{flags}"(i64 2)
  %twice = call i64 asm "jmp ${:private}over${:uid}; ud2; ${:private}over${:uid}: incq $0", "=r,0,~{flags}"(i64 %once)
  call void @show(i64 %twice)
  ret i32 0
}
