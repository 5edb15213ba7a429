; Slots share memory if they are never in use together, and not if a loop carries one into the other.
; SKIP: O0 shares nothing

define i64 @number(ptr %address) noinline {
  %number = ptrtoint ptr %address to i64
  ret i64 %number
}

define i32 @main() {
entry:
  %first = alloca [4096 x i8]
  %second = alloca [4096 x i8]
  %carried = alloca [4096 x i8]
  call void @llvm.lifetime.start(ptr %first)
  %a = call i64 @number(ptr %first)
  call void @llvm.lifetime.end(ptr %first)
  br label %loop
loop:
  %again = phi i1 [ true, %entry ], [ false, %start ]
  call void @llvm.lifetime.start(ptr %second)
  %b = call i64 @number(ptr %second)
  call void @llvm.lifetime.end(ptr %second)
  br i1 %again, label %start, label %done
start:
  call void @llvm.lifetime.start(ptr %carried)
  br label %loop
done:
  %c = call i64 @number(ptr %carried)
  call void @expect(i64 %a, i64 %b, i32 1)
  %overlaps = icmp eq i64 %b, %c
  %overlap = zext i1 %overlaps to i64
  call void @expect(i64 %overlap, i64 0, i32 2)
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
