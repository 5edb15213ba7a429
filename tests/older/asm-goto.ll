; In LLVM 14, the labels of a `callbr` were also its last arguments. The edge still sets the phis.
; TARGETS: x86_64
; STATUS: 7

define i32 @main() {
entry:
  callbr void asm sideeffect "testl $0, $0; jne ${1:l}", "r,i,~{dirflag},~{flags}"(i32 1, i8* blockaddress(@main, %join))
    to label %next [label %join]
next:
  br label %join
join:
  %status = phi i32 [7, %entry], [1, %next]
  ret i32 %status
}
