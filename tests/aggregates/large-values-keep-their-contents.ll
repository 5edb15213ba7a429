; Large aggregates live in temporaries. Phis that swap them, and insertions into values that are
; still in use, must not disturb one another.
; OUTPUT: 102 1 2 7

%big = type [100 x i32]
@format = constant [13 x i8] c"%d %d %d %d\0A\00"
declare i32 @printf(ptr, ...)

define %big @with_last(%big %array, i32 %value) {
  %changed = insertvalue %big %array, i32 %value, 99
  ret %big %changed
}

define i32 @main() {
entry:
  %one = call %big @with_last(%big zeroinitializer, i32 1)
  %two = insertvalue %big %one, i32 2, 99
  br label %loop
loop:
  %round = phi i32 [0, %entry], [%next, %loop]
  %a = phi %big [%one, %entry], [%b, %loop]
  %b = phi %big [%two, %entry], [%raised, %loop]
  %last = extractvalue %big %a, 99
  %more = add i32 %last, 100
  %raised = insertvalue %big %a, i32 %more, 99
  %next = add i32 %round, 1
  %again = icmp ult i32 %next, 4
  br i1 %again, label %loop, label %done
done:
  %nested = insertvalue { i8, %big } { i8 7, %big undef }, %big %two, 1
  %w = extractvalue %big %a, 99
  %x = extractvalue %big %one, 99
  %y = extractvalue { i8, %big } %nested, 1, 99
  %byte = extractvalue { i8, %big } %nested, 0
  %z = zext i8 %byte to i32
  call i32 (ptr, ...) @printf(ptr @format, i32 %w, i32 %x, i32 %y, i32 %z)
  ret i32 0
}
