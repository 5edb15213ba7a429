; Tables, bit tests, ranges and lone cases send each value, and its neighbours, the right way.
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

define i64 @classify(i32 %x) noinline {
entry:
  switch i32 %x, label %done [
    i32 -2147483648, label %one
    i32 -2, label %one    i32 -1, label %two    i32 0, label %three
    i32 2, label %four    i32 3, label %two
    i32 500, label %three i32 509, label %three i32 520, label %three i32 563, label %three
    i32 9000, label %four i32 9001, label %four i32 9002, label %four
    i32 2147483647, label %two
  ]
one:
  br label %done
two:
  br label %done
three:
  br label %done
four:
  br label %done
done:
  %r = phi i64 [0, %entry], [1, %one], [2, %two], [3, %three], [4, %four]
  ret i64 %r
}

; One case outweighs the rest, and no other value can come.
define i64 @peeled(i3 %x) noinline {
  switch i3 %x, label %never [
    i3 0, label %a  i3 1, label %b  i3 2, label %c  i3 -4, label %b  i3 -1, label %a
  ], !prof !0
a:
  ret i64 10
b:
  ret i64 20
c:
  ret i64 30
never:
  unreachable
}

define i32 @main() {
entry:
  br label %loop
loop:
  %x = phi i32 [-100, %entry], [%next, %loop]
  %sum = phi i64 [0, %entry], [%total, %loop]
  %class = call i64 @classify(i32 %x)
  %wide = sext i32 %x to i64
  %place = add i64 %wide, 1000
  %term = mul i64 %class, %place
  %total = add i64 %sum, %term
  %next = add i32 %x, 1
  %more = icmp slt i32 %next, 10000
  br i1 %more, label %loop, label %ends
ends:
  ; 998 + 2*999 + 3*1000 + 4*1002 + 2*1003 + 3*6092 + 4*30003
  call void @expect(i64 %total, i64 150298)
  %least = call i64 @classify(i32 -2147483648)
  call void @expect(i64 %least, i64 1)
  %greatest = call i64 @classify(i32 2147483647)
  call void @expect(i64 %greatest, i64 2)
  %hot = call i64 @peeled(i3 2)
  call void @expect(i64 %hot, i64 30)
  %high = call i64 @peeled(i3 -4)
  call void @expect(i64 %high, i64 20)
  %last = call i64 @peeled(i3 -1)
  call void @expect(i64 %last, i64 10)
  ret i32 0
}

!0 = !{!"branch_weights", i32 0, i32 1, i32 1, i32 1000, i32 1, i32 1}
