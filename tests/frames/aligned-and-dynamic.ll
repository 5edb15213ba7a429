; Over-aligned slots, dynamic allocations and stack arguments, incoming and outgoing, do not overlap.

declare ptr @memset(ptr, i32, i64)

define i64 @last(i64 %a, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f, i64 %g, i64 %h) noinline {
  ret i64 %h
}

define void @mixed(i64 %size, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f, i64 %stacked) noinline "probe-stack"="inline-asm" {
entry:
  %fixed = alloca [256 x i8], align 256
  call ptr @memset(ptr %fixed, i32 1, i64 256)
  br label %loop
loop:
  %round = phi i64 [ 0, %entry ], [ %next, %loop ]
  %saved = call ptr @llvm.stacksave()
  %grown = alloca i8, i64 %size, align 64
  call ptr @memset(ptr %grown, i32 2, i64 %size)
  %passed = call i64 @last(i64 0, i64 0, i64 0, i64 0, i64 0, i64 0, i64 -1, i64 %stacked)
  call void @expect(i64 %passed, i64 7, i32 1)
  %twos = load volatile i64, ptr %grown
  call void @expect(i64 %twos, i64 144680345676153346, i32 2)
  %ones = load volatile i64, ptr %fixed
  call void @expect(i64 %ones, i64 72340172838076673, i32 3)
  %misaligned = call i64 @low_bits(ptr %grown, i64 63)
  call void @expect(i64 %misaligned, i64 0, i32 4)
  call void @llvm.stackrestore(ptr %saved)
  %next = add i64 %round, 1
  %again = icmp ult i64 %next, 1000
  br i1 %again, label %loop, label %done
done:
  %offset = call i64 @low_bits(ptr %fixed, i64 255)
  call void @expect(i64 %offset, i64 0, i32 5)
  ret void
}

define i64 @low_bits(ptr %address, i64 %mask) noinline {
  %number = ptrtoint ptr %address to i64
  %bits = and i64 %number, %mask
  ret i64 %bits
}

define i32 @main() {
  call void @mixed(i64 20001, i64 0, i64 0, i64 0, i64 0, i64 0, i64 7)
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
