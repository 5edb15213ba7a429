; Where only a vector's total is used, narrow lanes are added up without being widened.

@a = constant [192 x i8] c"\00\80\00\80\FD\E6\F1\C2\6B\30\F9\0E\C7\DD\01\E4\88\75\34\A2\0F\0B\0D\04\C3\6E\D8\0E\71\E0\FD\77\B0\76\70\EB\94\0B\D5\33\5F\97\3D\AA\D8\61\9B\91\FF\C9\11\F5\7C\CE\D4\58\BB\BF\2C\E0\37\53\C9\BD\FA\0F\F0\16\9D\C9\57\56\74\06\66\76\CF\B0\B4\EB\89\02\C4\42\69\DA\1C\F6\BA\66\D3\F8\B6\D4\B1\00\A9\EA\0E\75\5A\5C\2E\82\10\24\2A\08\E7\07\8F\7F\89\38\5E\B0\94\23\55\51\82\56\8B\96\E8\A4\FE\F2\3A\0C\9F\C5\AF\D7\60\84\37\81\6B\DD\0A\73\09\CB\4A\12\52\E4\DA\70\E6\72\0F\CA\A4\DA\1E\98\40\6C\18\9C\24\27\9E\98\51\D5\81\42\04\13\6F\EB\57\13\C1\66\B1\32\69\DD\63\FC\35\C7\97\FF\08\A6\CD\90"
@b = constant [192 x i8] c"\00\80\00\80\45\AD\DB\6D\88\31\C2\B0\F8\78\21\14\2B\44\56\55\6D\89\AA\82\BC\AD\AE\3A\95\78\FA\45\35\A4\14\D0\25\C2\4B\40\AE\3A\C1\27\72\29\88\BA\97\3A\EA\8D\37\17\97\06\07\2E\D3\3A\14\60\7A\D7\52\3B\E6\55\7B\51\34\DE\C1\96\81\F4\A1\33\6A\A2\14\0D\05\97\A3\E6\C8\A0\CC\20\20\A2\E9\39\80\6E\F0\B6\84\5D\6A\9D\65\7E\B8\29\8F\2D\E5\2E\AD\74\C7\9D\15\A7\5F\A2\9B\7D\AB\33\2F\7D\70\0A\7C\CD\25\89\24\26\0B\05\94\B7\FC\F0\4E\33\A7\27\58\5B\4C\48\A3\9C\36\96\40\69\48\10\A1\69\5B\99\DD\50\18\7E\81\20\E4\DC\80\E0\E8\05\CA\AD\57\84\F8\0C\D5\09\1F\B5\46\40\46\84\8D\CB\CD\58\2D\77\F8\03"

; CHECK: distance_4:
; CHECK: psadbw
define i32 @distance_4() {
entry:
  br label %loop
loop:
  %at = phi i64 [ 0, %entry ], [ %next, %loop ]
  %sum.before = phi <4 x i32> [ zeroinitializer, %entry ], [ %sum, %loop ]
  %p = getelementptr i8, ptr @a, i64 %at
  %q = getelementptr i8, ptr @b, i64 %at
  %u = load <4 x i8>, ptr %p, align 1
  %v = load <4 x i8>, ptr %q, align 1
  %x = zext <4 x i8> %u to <4 x i32>
  %y = zext <4 x i8> %v to <4 x i32>
  %difference = sub nsw <4 x i32> %x, %y
  %term = call <4 x i32> @llvm.abs.v4i32(<4 x i32> %difference, i1 true)
  %sum = add <4 x i32> %term, %sum.before
  %next = add i64 %at, 4
  %done = icmp eq i64 %next, 192
  br i1 %done, label %exit, label %loop
exit:
  %total = call i32 @llvm.vector.reduce.add.v4i32(<4 x i32> %sum)
  ret i32 %total
}

; CHECK: distance_6:
; CHECK: psadbw
define i32 @distance_6() {
entry:
  br label %loop
loop:
  %at = phi i64 [ 0, %entry ], [ %next, %loop ]
  %sum.before = phi <6 x i32> [ zeroinitializer, %entry ], [ %sum, %loop ]
  %p = getelementptr i8, ptr @a, i64 %at
  %q = getelementptr i8, ptr @b, i64 %at
  %u = load <6 x i8>, ptr %p, align 1
  %v = load <6 x i8>, ptr %q, align 1
  %x = zext <6 x i8> %u to <6 x i32>
  %y = zext <6 x i8> %v to <6 x i32>
  %difference = sub nsw <6 x i32> %x, %y
  %term = call <6 x i32> @llvm.abs.v6i32(<6 x i32> %difference, i1 true)
  %sum = add <6 x i32> %term, %sum.before
  %next = add i64 %at, 6
  %done = icmp eq i64 %next, 192
  br i1 %done, label %exit, label %loop
exit:
  %total = call i32 @llvm.vector.reduce.add.v6i32(<6 x i32> %sum)
  ret i32 %total
}

; CHECK: distance_32:
; CHECK: psadbw
define i32 @distance_32() {
entry:
  br label %loop
loop:
  %at = phi i64 [ 0, %entry ], [ %next, %loop ]
  %sum.before = phi <32 x i32> [ zeroinitializer, %entry ], [ %sum, %loop ]
  %p = getelementptr i8, ptr @a, i64 %at
  %q = getelementptr i8, ptr @b, i64 %at
  %u = load <32 x i8>, ptr %p, align 1
  %v = load <32 x i8>, ptr %q, align 1
  %x = zext <32 x i8> %u to <32 x i32>
  %y = zext <32 x i8> %v to <32 x i32>
  %difference = sub nsw <32 x i32> %x, %y
  %term = call <32 x i32> @llvm.abs.v32i32(<32 x i32> %difference, i1 true)
  %sum = add <32 x i32> %term, %sum.before
  %next = add i64 %at, 32
  %done = icmp eq i64 %next, 192
  br i1 %done, label %exit, label %loop
exit:
  %total = call i32 @llvm.vector.reduce.add.v32i32(<32 x i32> %sum)
  ret i32 %total
}

; CHECK: product_4:
; CHECK: pmaddwd
define i32 @product_4() {
entry:
  br label %loop
loop:
  %at = phi i64 [ 0, %entry ], [ %next, %loop ]
  %sum.before = phi <4 x i32> [ zeroinitializer, %entry ], [ %sum, %loop ]
  %p = getelementptr i8, ptr @a, i64 %at
  %q = getelementptr i8, ptr @b, i64 %at
  %u = load <4 x i16>, ptr %p, align 1
  %v = load <4 x i16>, ptr %q, align 1
  %x = sext <4 x i16> %u to <4 x i32>
  %y = sext <4 x i16> %v to <4 x i32>
  %term = mul nsw <4 x i32> %x, %y
  %sum = add <4 x i32> %term, %sum.before
  %next = add i64 %at, 8
  %done = icmp eq i64 %next, 192
  br i1 %done, label %exit, label %loop
exit:
  %total = call i32 @llvm.vector.reduce.add.v4i32(<4 x i32> %sum)
  ret i32 %total
}

; CHECK: product_24:
; CHECK: pmaddwd
define i32 @product_24() {
entry:
  br label %loop
loop:
  %at = phi i64 [ 0, %entry ], [ %next, %loop ]
  %sum.before = phi <24 x i32> [ zeroinitializer, %entry ], [ %sum, %loop ]
  %p = getelementptr i8, ptr @a, i64 %at
  %q = getelementptr i8, ptr @b, i64 %at
  %u = load <24 x i16>, ptr %p, align 1
  %v = load <24 x i16>, ptr %q, align 1
  %x = sext <24 x i16> %u to <24 x i32>
  %y = sext <24 x i16> %v to <24 x i32>
  %term = mul nsw <24 x i32> %x, %y
  %sum = add <24 x i32> %term, %sum.before
  %next = add i64 %at, 48
  %done = icmp eq i64 %next, 192
  br i1 %done, label %exit, label %loop
exit:
  %total = call i32 @llvm.vector.reduce.add.v24i32(<24 x i32> %sum)
  ret i32 %total
}

; CHECK: product_of_bytes:
; CHECK: pmaddwd
define i32 @product_of_bytes() {
entry:
  br label %loop
loop:
  %at = phi i64 [ 0, %entry ], [ %next, %loop ]
  %sum.before = phi <8 x i32> [ zeroinitializer, %entry ], [ %sum, %loop ]
  %p = getelementptr i8, ptr @a, i64 %at
  %q = getelementptr i8, ptr @b, i64 %at
  %u = load <8 x i8>, ptr %p, align 1
  %v = load <8 x i8>, ptr %q, align 1
  %x = zext <8 x i8> %u to <8 x i32>
  %y = sext <8 x i8> %v to <8 x i32>
  %term = mul nsw <8 x i32> %x, %y
  %sum = add <8 x i32> %term, %sum.before
  %next = add i64 %at, 8
  %done = icmp eq i64 %next, 192
  br i1 %done, label %exit, label %loop
exit:
  %total = call i32 @llvm.vector.reduce.add.v8i32(<8 x i32> %sum)
  ret i32 %total
}

define i32 @one_lane_is_read() {
entry:
  br label %loop
loop:
  %at = phi i64 [ 0, %entry ], [ %next, %loop ]
  %sum.before = phi <8 x i32> [ zeroinitializer, %entry ], [ %sum, %loop ]
  %p = getelementptr i8, ptr @a, i64 %at
  %q = getelementptr i8, ptr @b, i64 %at
  %u = load <8 x i16>, ptr %p, align 1
  %v = load <8 x i16>, ptr %q, align 1
  %x = sext <8 x i16> %u to <8 x i32>
  %y = sext <8 x i16> %v to <8 x i32>
  %term = mul nsw <8 x i32> %x, %y
  %sum = add <8 x i32> %term, %sum.before
  %next = add i64 %at, 16
  %done = icmp eq i64 %next, 192
  br i1 %done, label %exit, label %loop
exit:
  %total = call i32 @llvm.vector.reduce.add.v8i32(<8 x i32> %sum)
  %lane = extractelement <8 x i32> %sum, i32 1
  %both = add i32 %total, %lane
  ret i32 %both
}

@format = constant [4 x i8] c"%d\0A\00"
declare i32 @printf(ptr, ...)

define i32 @main() {
  ; OUTPUT: 15450
  %distance_4 = call i32 @distance_4()
  call i32 (ptr, ...) @printf(ptr @format, i32 %distance_4)
  ; OUTPUT: 15450
  %distance_6 = call i32 @distance_6()
  call i32 (ptr, ...) @printf(ptr @format, i32 %distance_6)
  ; OUTPUT: 15450
  %distance_32 = call i32 @distance_32()
  call i32 (ptr, ...) @printf(ptr @format, i32 %distance_32)
  ; OUTPUT: 1018670073
  %product_4 = call i32 @product_4()
  call i32 (ptr, ...) @printf(ptr @format, i32 %product_4)
  ; OUTPUT: 1018670073
  %product_24 = call i32 @product_24()
  call i32 (ptr, ...) @printf(ptr @format, i32 %product_24)
  ; OUTPUT: 13374
  %product_of_bytes = call i32 @product_of_bytes()
  call i32 (ptr, ...) @printf(ptr @format, i32 %product_of_bytes)
  ; OUTPUT: -1860640958
  %one_lane_is_read = call i32 @one_lane_is_read()
  call i32 (ptr, ...) @printf(ptr @format, i32 %one_lane_is_read)
  ret i32 0
}
