; Each kind of redundant load goes, and its twin stays.
; FLAGS: --opt -print-after=jumps

@first = global i32 0
@second = global i32 0
@table = constant [2 x i32] [i32 5, i32 6]
declare void @unknown()
declare void @looks() memory(read)
declare void @takes(ptr)
declare ptr @calloc(i64, i64)
declare ptr @malloc(i64)

; CHECK: ; forwarded after
; CHECK-NOT: load
; CHECK: return 1
define i32 @forwarded(ptr %p) {
  store i32 1, ptr %p
  %next = getelementptr i32, ptr %p, i64 1
  store i32 2, ptr %next
  call void @looks()
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK: ; may_alias after
; CHECK: load
define i32 @may_alias(ptr %p, ptr %q) {
  store i32 1, ptr %p
  store i32 2, ptr %q
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK: ; call_between after
; CHECK: load
define i32 @call_between(ptr %p) {
  store i32 1, ptr %p
  call void @unknown()
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK: ; is_volatile after
; CHECK: load
define i32 @is_volatile(ptr %p) {
  store i32 1, ptr %p
  %v = load volatile i32, ptr %p
  ret i32 %v
}

; CHECK: ; acquire_between after
; CHECK: load @first
; CHECK: load @second
; CHECK: load @first
define i32 @acquire_between() {
  %a = load i32, ptr @first
  %flag = load atomic i32, ptr @second acquire, align 4
  %b = load i32, ptr @first
  %v = sub i32 %a, %b
  ret i32 %v
}

; CHECK: ; distinct_objects after
; CHECK-NOT: load
; CHECK: return 1
define i32 @distinct_objects(ptr noalias %own, i64 %i) {
  %fresh = call ptr @malloc(i64 4)
  store i32 1, ptr @first
  store i32 2, ptr @second
  %element = getelementptr i32, ptr %own, i64 %i
  store i32 3, ptr %element
  store i32 4, ptr %fresh
  %v = load i32, ptr @first
  call void @takes(ptr %fresh)
  ret i32 %v
}

; CHECK: ; private_local after
; CHECK-NOT: load
; CHECK: return 1
define i32 @private_local(i64 %i) {
  %array = alloca [8 x i32]
  %element = getelementptr i32, ptr %array, i64 %i
  store i32 1, ptr %element
  call void @unknown()
  %v = load i32, ptr %element
  ret i32 %v
}

; CHECK: ; escaped_local after
; CHECK: load
define i32 @escaped_local() {
  %local = alloca i32
  call void @takes(ptr %local)
  store i32 1, ptr %local
  call void @unknown()
  %v = load i32, ptr %local
  ret i32 %v
}

; CHECK: ; other_type after
; CHECK-NOT: load
; CHECK: return 1
define i32 @other_type(ptr %p, ptr %q) {
  store i32 1, ptr %p, !tbaa !3
  store float 2.0, ptr %q, !tbaa !4
  %v = load i32, ptr %p, !tbaa !3
  ret i32 %v
}

; CHECK: ; characters after
; CHECK: load
define i32 @characters(ptr %p, ptr %q) {
  store i32 1, ptr %p, !tbaa !3
  store i8 2, ptr %q, !tbaa !6
  %v = load i32, ptr %p, !tbaa !3
  ret i32 %v
}

; CHECK: ; other_scope after
; CHECK-NOT: load
; CHECK: return 1
define i32 @other_scope(ptr %p, ptr %q) {
  store i32 1, ptr %p, !alias.scope !9
  store i32 2, ptr %q, !noalias !9
  %v = load i32, ptr %p, !alias.scope !9
  ret i32 %v
}

; CHECK: ; other_field after
; CHECK-NOT: load
; CHECK: return 1
define i32 @other_field(ptr %pairs, i64 %i, i64 %j) {
  %left = getelementptr {i32, i32}, ptr %pairs, i64 %i, i32 0
  %right = getelementptr {i32, i32}, ptr %pairs, i64 %j, i32 1
  store i32 1, ptr %left
  store i32 2, ptr %right
  %v = load i32, ptr %left
  ret i32 %v
}

; CHECK: ; other_element after
; CHECK: load
define i32 @other_element(ptr %array, i64 %i, i64 %j) {
  %a = getelementptr i32, ptr %array, i64 %i
  %b = getelementptr i32, ptr %array, i64 %j
  store i32 1, ptr %a
  store i32 2, ptr %b
  %v = load i32, ptr %a
  ret i32 %v
}

; CHECK: ; zeroed after
; CHECK-NOT: load
; CHECK: return 0
define i32 @zeroed(i64 %i) {
  %p = call ptr @calloc(i64 8, i64 4)
  %element = getelementptr i32, ptr %p, i64 %i
  %v = load i32, ptr %element
  call void @takes(ptr %p)
  ret i32 %v
}

; CHECK: ; constant after
; CHECK-NOT: load
; CHECK: return 6
define i32 @constant() {
  %v = load i32, ptr getelementptr (i32, ptr @table, i64 1)
  ret i32 %v
}

; CHECK: ; join after
; CHECK-NOT: load
define i32 @join(ptr %p, i1 %c) {
  br i1 %c, label %left, label %right
left:
  store i32 1, ptr %p
  br label %both
right:
  call void @unknown()
  store i32 2, ptr %p
  br label %both
both:
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK: ; half_a_join after
; CHECK: load
define i32 @half_a_join(ptr %p, i1 %c) {
  store i32 1, ptr %p
  br i1 %c, label %left, label %both
left:
  call void @unknown()
  br label %both
both:
  %v = load i32, ptr %p
  ret i32 %v
}

!0 = !{!"root"}
!5 = !{!"char", !0, i64 0}
!1 = !{!"int", !5, i64 0}
!2 = !{!"float", !5, i64 0}
!3 = !{!1, !1, i64 0}
!4 = !{!2, !2, i64 0}
!6 = !{!5, !5, i64 0}
!7 = distinct !{!7}
!8 = distinct !{!8, !7}
!9 = !{!8}
