; A branch on logic takes the right edge, with the right arguments, whichever side decides.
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

; (a && !b) || c, for the three lowest bits.
define i64 @decide(i64 %x) noinline {
entry:
  %a = trunc i64 %x to i1
  %bit1 = and i64 %x, 2
  %b = icmp ne i64 %bit1, 0
  %c = icmp ugt i64 %x, 3
  %not.b = xor i1 %b, true
  %both = select i1 %a, i1 %not.b, i1 false
  %either = or i1 %both, %c
  br i1 %either, label %done, label %neither
neither:
  br label %done
done:
  %r = phi i64 [1, %entry], [0, %neither]
  %placed = shl i64 %r, %x
  ret i64 %placed
}

; The cycle's first block is reached only by way of its second.
define i64 @two_entries(i128 %x) noinline {
entry:
  %low = and i128 %x, 255
  %never = icmp ugt i128 %low, 1000
  br i1 %never, label %first, label %second
first:
  %n = phi i64 [100, %entry], [%m, %second]
  %more = add i64 %n, 1
  br label %second
second:
  %m = phi i64 [0, %entry], [%more, %first]
  %again = icmp ult i64 %m, 5
  br i1 %again, label %first, label %done
done:
  ret i64 %m
}

define i32 @main() {
entry:
  br label %loop
loop:
  %x = phi i64 [0, %entry], [%next, %loop]
  %table = phi i64 [0, %entry], [%more, %loop]
  %bit = call i64 @decide(i64 %x)
  %more = or i64 %table, %bit
  %next = add i64 %x, 1
  %again = icmp ult i64 %next, 8
  br i1 %again, label %loop, label %done
done:
  call void @expect(i64 %more, i64 u0xF2)
  %rounds = call i64 @two_entries(i128 -1)
  call void @expect(i64 %rounds, i64 5)
  ret i32 0
}
