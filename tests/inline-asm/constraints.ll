; Each kind of constraint puts its operand where the template expects it.
; TARGETS: x86_64

@five = global i64 5
@table = internal global [2 x i64] [i64 11, i64 22]

define i32 @main() {
  %x = load volatile i64, ptr @five
  %slot = alloca i64

  %early = call i64 asm "mov $$1, $0; add $1, $0; add $1, $0", "=&r,r,~{flags}"(i64 %x)
  call void @expect(i64 %early, i64 11, i32 1)
  %tied = call i64 asm "shl $$1, $0; add $2, $0", "=&r,0,r,~{flags}"(i64 %x, i64 %x)
  call void @expect(i64 %tied, i64 15, i32 2)
  %fixed = call { i64, i64 } asm "mulq $3", "={ax},={dx},0,{bx},~{flags}"(i64 -1, i64 %x)
  %high = extractvalue { i64, i64 } %fixed, 1
  call void @expect(i64 %high, i64 4, i32 3)
  %pair = call i128 asm "mulq $2", "=A,{ax},rm,~{flags}"(i64 -1, i64 %x)
  %shifted = lshr i128 %pair, 64
  %upper = trunc i128 %shifted to i64
  call void @expect(i64 %upper, i64 4, i32 4)
  %lettered = call i64 asm "movzbl ${1:h}, ${0:k}", "=Q,Q"(i64 4660)
  call void @expect(i64 %lettered, i64 18, i32 5)

  store i64 30, ptr %slot
  call void asm "addq $2, $0", "=*m,*m,ir,~{flags}"(ptr elementtype(i64) %slot, ptr elementtype(i64) %slot, i64 7)
  %updated = load i64, ptr %slot
  call void @expect(i64 %updated, i64 37, i32 6)
  call void asm "incb $0", "=*rm,0,~{flags}"(ptr elementtype(i8) %slot, i8 -1)
  %byte = load i64, ptr %slot
  call void @expect(i64 %byte, i64 0, i32 7)
  %spilled = call i64 asm "movq $1, $0", "=r,m"(i64 %x)
  call void @expect(i64 %spilled, i64 5, i32 8)
  %alternative = call i64 asm "movq $1, $0", "=r|r,I|r"(i64 %x)
  call void @expect(i64 %alternative, i64 5, i32 9)
  %named = call i64 asm "movq ${1:c}+8(%rip), $0", "=r,i"(ptr @table)
  call void @expect(i64 %named, i64 22, i32 10)

  %below = call i8 asm "cmpq $2, $1", "={@ccb},r,e,~{flags}"(i64 %x, i64 6)
  %flag = zext i8 %below to i64
  call void @expect(i64 %flag, i64 1, i32 11)
  %bits = call i64 asm "mov $1, $0", "=r,r"(double 2.0)
  call void @expect(i64 %bits, i64 4611686018427387904, i32 12)
  %moved = call i64 asm "paddq $0, $0", "=x,0"(i64 %x)
  call void @expect(i64 %moved, i64 10, i32 13)

  %scaled = call double asm "fscale", "={st},0,{st(1)}"(double 3.0, x86_fp80 0xK40018000000000000000)
  %logarithm = call x86_fp80 asm "fyl2x", "={st},0,{st(1)},~{st(1)}"(x86_fp80 0xK40028000000000000000, double %scaled)
  %product = fptosi x86_fp80 %logarithm to i64
  call void @expect(i64 %product, i64 144, i32 14)
  %status = call i16 asm sideeffect "fnstsw $0", "={ax}"()
  %top = and i16 %status, 14336
  %depth = zext i16 %top to i64
  call void @expect(i64 %depth, i64 0, i32 15)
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
