; The outputs of `asm goto` reach the block that it falls to and those that it jumps to.
; TARGETS: x86_64

define i64 @route(i64 %x) noinline {
entry:
  %doubled = callbr i64 asm "add $0, $0; js ${2:l}; jz ${3:l}", "=r,0,!i,!i,~{flags}"(i64 %x)
          to label %positive [label %negative, label %join]
positive:
  %more = add i64 %doubled, %x
  br label %join
negative:
  %flipped = sub i64 100, %doubled
  br label %join
join:
  %result = phi i64 [ %more, %positive ], [ %flipped, %negative ], [ 7, %entry ]
  ret i64 %result
}

define i64 @bare(i64 %x) naked noinline {
  call void asm sideeffect "lea 1(%rdi), %rax; ret", ""()
  unreachable
}

define i32 @main() {
  %positive = call i64 @route(i64 4)
  call void @expect(i64 %positive, i64 12, i32 1)
  %negative = call i64 @route(i64 -4)
  call void @expect(i64 %negative, i64 108, i32 2)
  %zero = call i64 @route(i64 0)
  call void @expect(i64 %zero, i64 7, i32 3)
  %next = call i64 @bare(i64 8)
  call void @expect(i64 %next, i64 9, i32 4)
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
