; Greets its first argument, or the world, and counts the primes below a million.
;
;   sedge run examples/hello.ll [NAME]

@greeting = private unnamed_addr constant [49 x i8] c"Hello, %s! There are %d primes below a million.\0A\00"
@world = private unnamed_addr constant [6 x i8] c"world\00"
@is_composite = internal global [1000000 x i8] zeroinitializer

declare i32 @printf(ptr, ...)

; The sieve of Eratosthenes.
define internal i32 @count_primes(i64 %limit) {
entry:
  br label %candidate

candidate:
  %number = phi i64 [ 2, %entry ], [ %next_number, %next ]
  %count = phi i32 [ 0, %entry ], [ %next_count, %next ]
  %mark = getelementptr i8, ptr @is_composite, i64 %number
  %marked = load i8, ptr %mark
  %is_prime = icmp eq i8 %marked, 0
  br i1 %is_prime, label %cross_out, label %next

cross_out:
  %multiple = phi i64 [ %number, %candidate ], [ %next_multiple, %cross_out ]
  %its_mark = getelementptr i8, ptr @is_composite, i64 %multiple
  store i8 1, ptr %its_mark
  %next_multiple = add i64 %multiple, %number
  %more_multiples = icmp ult i64 %next_multiple, %limit
  br i1 %more_multiples, label %cross_out, label %next

next:
  %found = zext i1 %is_prime to i32
  %next_count = add i32 %count, %found
  %next_number = add i64 %number, 1
  %more_numbers = icmp ult i64 %next_number, %limit
  br i1 %more_numbers, label %candidate, label %done

done:
  ret i32 %next_count
}

define i32 @main(i32 %argument_count, ptr %arguments) {
  %first = getelementptr ptr, ptr %arguments, i64 1
  %given = load ptr, ptr %first
  %has_name = icmp sgt i32 %argument_count, 1
  %name = select i1 %has_name, ptr %given, ptr @world
  %primes = call i32 @count_primes(i64 1000000)
  call i32 (ptr, ...) @printf(ptr @greeting, ptr %name, i32 %primes)
  ret i32 0
}
