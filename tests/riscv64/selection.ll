; Extensions are used where a function has them, and orderings follow the standard mapping.
; FLAGS: -march=riscv64

; CHECK: plain:
; CHECK-NOT: sh3add
; CHECK: slli
define ptr @plain(ptr %table, i64 %index) {
  %address = getelementptr i64, ptr %table, i64 %index
  ret ptr %address
}

; CHECK: extended:
; CHECK: sh3add
; CHECK: cpop
; CHECK: bset
; CHECK: czero
define i64 @extended(ptr %table, i64 %index, i64 %bit, i1 zeroext %keep) "target-features"="+zba,+zbb,+zbs,+zicond" {
  %address = getelementptr i64, ptr %table, i64 %index
  %word = load i64, ptr %address
  %count = call i64 @llvm.ctpop.i64(i64 %word)
  %mask = shl i64 1, %bit
  %marked = or i64 %count, %mask
  %kept = select i1 %keep, i64 %marked, i64 0
  ret i64 %kept
}

; CHECK: words:
; CHECK: addw a0, a0, a1
; CHECK-NEXT: ret
define signext i32 @words(i32 signext %a, i32 signext %b) {
  %sum = add i32 %a, %b
  ret i32 %sum
}

; CHECK: ordered:
; CHECK: fence rw, rw
; CHECK-NEXT: lw
; CHECK-NEXT: fence r, rw
; CHECK: fence rw, w
; CHECK-NEXT: sw
define void @ordered(ptr %to, ptr %from) {
  %word = load atomic i32, ptr %from seq_cst, align 4
  store atomic i32 %word, ptr %to release, align 4
  ret void
}

; CHECK: far_fields:
; CHECK: lui
; CHECK-NOT: lui
; CHECK: ret
define void @far_fields(ptr %record) {
  %a = getelementptr i8, ptr %record, i64 8000
  %b = getelementptr i8, ptr %record, i64 8016
  %c = getelementptr i8, ptr %record, i64 8032
  store i64 0, ptr %a
  store i64 0, ptr %b
  store i64 0, ptr %c
  ret void
}

declare i64 @llvm.ctpop.i64(i64)
