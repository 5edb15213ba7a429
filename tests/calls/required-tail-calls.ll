; Required tail calls use no stack, however they permute, grow or shrink their stack arguments.

define i64 @rotate(i64 %n, i64 %a, i64 %b, i64 %c, i64 %d, i64 %e, i64 %x, i64 %y, i64 %z) noinline {
  %done = icmp eq i64 %n, 0
  br i1 %done, label %stop, label %go
go:
  %m = sub i64 %n, 1
  %r = musttail call i64 @rotate(i64 %m, i64 %a, i64 %b, i64 %c, i64 %d, i64 %e, i64 %y, i64 %z, i64 %x)
  ret i64 %r
stop:
  %hundreds = mul i64 %x, 100
  %tens = mul i64 %y, 10
  %both = add i64 %hundreds, %tens
  %all = add i64 %both, %z
  ret i64 %all
}

define i64 @swap(i64 %n, ptr byval([3 x i64]) %p, ptr byval([3 x i64]) %q) noinline {
  %done = icmp eq i64 %n, 0
  br i1 %done, label %stop, label %go
go:
  %m = sub i64 %n, 1
  %r = musttail call i64 @swap(i64 %m, ptr byval([3 x i64]) %q, ptr byval([3 x i64]) %p)
  ret i64 %r
stop:
  %last = getelementptr i64, ptr %p, i64 2
  %a = load i64, ptr %last
  %b = load i64, ptr %q
  %difference = sub i64 %a, %b
  ret i64 %difference
}

define tailcc i64 @narrow(i64 %n, i64 %sum) noinline {
  %done = icmp eq i64 %n, 0
  br i1 %done, label %stop, label %go
go:
  call void asm sideeffect "", "~{rbx},~{r12}"()
  %r = musttail call tailcc i64 @wide(i64 %n, i64 0, i64 0, i64 0, i64 0, i64 0, i64 1, i64 2, i64 %sum, i64 3)
  ret i64 %r
stop:
  ret i64 %sum
}

define tailcc i64 @wide(i64 %n, i64 %a, i64 %b, i64 %c, i64 %d, i64 %e, i64 %one, i64 %two, i64 %sum, i64 %three) noinline {
  %m = sub i64 %n, %one
  %six = mul i64 %two, %three
  %more = add i64 %sum, %six
  %r = musttail call tailcc i64 @narrow(i64 %m, i64 %more)
  ret i64 %r
}

@left = constant [3 x i64] [i64 1, i64 2, i64 3]
@right = constant [3 x i64] [i64 40, i64 50, i64 60]

define i32 @main() {
  %rotated = call i64 @rotate(i64 3000001, i64 0, i64 0, i64 0, i64 0, i64 0, i64 1, i64 2, i64 3)
  call void @expect(i64 %rotated, i64 231, i32 1)
  %swapped = call i64 @swap(i64 3000001, ptr byval([3 x i64]) @left, ptr byval([3 x i64]) @right)
  call void @expect(i64 %swapped, i64 59, i32 2)
  %before = call ptr @llvm.stacksave()
  %sum = call tailcc i64 @narrow(i64 3000000, i64 0)
  %after = call ptr @llvm.stacksave()
  call void @expect(i64 %sum, i64 18000000, i32 3)
  %a = ptrtoint ptr %before to i64
  %b = ptrtoint ptr %after to i64
  call void @expect(i64 %a, i64 %b, i32 4)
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
