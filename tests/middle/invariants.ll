; What is the same in every round leaves a loop, unless that loop or one inside it may change it.
; FLAGS: --opt -print-after=jumps

declare void @unknown()

; CHECK: ; invariant after
; CHECK: load
; CHECK: b1(
; CHECK: store
define i32 @invariant(ptr %p, ptr noalias %q, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %latch]
  %sum = phi i32 [0, %entry], [%more, %latch]
  %v = load i32, ptr %p
  %element = getelementptr i32, ptr %q, i64 %i
  store i32 0, ptr %element
  br label %latch
latch:
  %more = add i32 %sum, %v
  %next = add i64 %i, 1
  %again = icmp ult i64 %next, %n
  br i1 %again, label %loop, label %done
done:
  ret i32 %more
}

; CHECK: ; store_in_the_loop after
; CHECK: b1(
; CHECK: load
define i32 @store_in_the_loop(ptr %p, ptr %q, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %latch]
  %sum = phi i32 [0, %entry], [%more, %latch]
  %v = load i32, ptr %p
  %element = getelementptr i32, ptr %q, i64 %i
  store i32 0, ptr %element
  br label %latch
latch:
  %more = add i32 %sum, %v
  %next = add i64 %i, 1
  %again = icmp ult i64 %next, %n
  br i1 %again, label %loop, label %done
done:
  ret i32 %more
}

; CHECK: ; store_in_a_nested_loop after
; CHECK: b1(
; CHECK: load
define i32 @store_in_a_nested_loop(ptr %p, ptr %q, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %latch]
  %sum = phi i32 [0, %entry], [%more, %latch]
  %v = load i32, ptr %p
  br label %inner
inner:
  %j = phi i64 [0, %loop], [%k, %inner]
  %element = getelementptr i32, ptr %q, i64 %j
  store i32 %sum, ptr %element
  %k = add i64 %j, 1
  %repeats = icmp ult i64 %k, %n
  br i1 %repeats, label %inner, label %latch
latch:
  %more = add i32 %sum, %v
  %next = add i64 %i, 1
  %again = icmp ult i64 %next, %n
  br i1 %again, label %loop, label %done
done:
  ret i32 %more
}

; CHECK: ; store_in_a_sibling_loop after
; CHECK: b1(
; CHECK: load
; CHECK: b2(
; CHECK: mul
define i32 @store_in_a_sibling_loop(ptr %p, ptr %q, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %latch]
  %sum = phi i32 [0, %entry], [%more, %latch]
  br label %reader
reader:
  %a = phi i32 [1, %loop], [%v, %reader]
  %step = load i32, ptr %p
  %v = mul i32 %a, %step
  %is_small = icmp ult i32 %v, 1000
  br i1 %is_small, label %reader, label %writer
writer:
  %j = phi i64 [0, %reader], [%k, %writer]
  %element = getelementptr i32, ptr %q, i64 %j
  store i32 %sum, ptr %element
  %k = add i64 %j, 1
  %repeats = icmp ult i64 %k, %n
  br i1 %repeats, label %writer, label %latch
latch:
  %more = add i32 %sum, %v
  %next = add i64 %i, 1
  %again = icmp ult i64 %next, %n
  br i1 %again, label %loop, label %done
done:
  ret i32 %more
}

; CHECK: ; guarded after
; CHECK: b1(
; CHECK: load
define i32 @guarded(ptr %p, i64 %from, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %latch]
  %sum = phi i32 [0, %entry], [%more, %latch]
  %is_wanted = icmp ugt i64 %i, %from
  br i1 %is_wanted, label %read, label %join
read:
  %loaded = load i32, ptr %p
  br label %join
join:
  %v = phi i32 [%loaded, %read], [1, %loop]
  br label %latch
latch:
  %more = add i32 %sum, %v
  %next = add i64 %i, 1
  %again = icmp ult i64 %next, %n
  br i1 %again, label %loop, label %done
done:
  ret i32 %more
}

; CHECK: ; cell after
; CHECK: load
; CHECK: b1(
; CHECK: branch
; CHECK: store
define i32 @cell(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %latch]
  %sum = phi i32 [0, %entry], [%more, %latch]
  %old = load i32, ptr %p
  %v = mul i32 %old, 7
  store i32 %v, ptr %p
  br label %latch
latch:
  %more = add i32 %sum, %v
  %next = add i64 %i, 1
  %again = icmp ult i64 %next, %n
  br i1 %again, label %loop, label %done
done:
  ret i32 %more
}

; CHECK: ; cell_that_a_call_sees after
; CHECK: b1(
; CHECK: load
; CHECK: store
; CHECK: call
; CHECK: branch
define i32 @cell_that_a_call_sees(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %latch]
  %sum = phi i32 [0, %entry], [%more, %latch]
  %old = load i32, ptr %p
  %v = mul i32 %old, 7
  store i32 %v, ptr %p
  call void @unknown()
  br label %latch
latch:
  %more = add i32 %sum, %v
  %next = add i64 %i, 1
  %again = icmp ult i64 %next, %n
  br i1 %again, label %loop, label %done
done:
  ret i32 %more
}
