; Every atomic access of 128 bits is made of compare-and-exchange.
target triple = "x86_64-unknown-linux-gnu"

declare void @abort()

define internal void @expect(i64 %got, i64 %wanted) noinline {
  %same = icmp eq i64 %got, %wanted
  br i1 %same, label %right, label %wrong
wrong:
  call void @abort()
  unreachable
right:
  ret void
}

@cell = global i128 0, align 16

define i32 @main() "target-features"="+cx16" {
  store atomic i128 18446744073709551615, ptr @cell release, align 16
  %before = atomicrmw add ptr @cell, i128 2 seq_cst, align 16
  %low = trunc i128 %before to i64
  call void @expect(i64 %low, i64 -1)
  %failed = cmpxchg ptr @cell, i128 1, i128 5 seq_cst seq_cst, align 16
  %did = extractvalue {i128, i1} %failed, 1
  %flag = zext i1 %did to i64
  call void @expect(i64 %flag, i64 0)
  %unused = atomicrmw max ptr @cell, i128 -3 monotonic, align 16
  %after = load atomic i128, ptr @cell acquire, align 16
  %halved = lshr i128 %after, 32
  %middle = trunc i128 %halved to i64
  call void @expect(i64 %middle, i64 4294967296)
  ret i32 0
}
