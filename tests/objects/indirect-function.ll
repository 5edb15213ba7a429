; An indirect function is whatever its resolver returns, called directly or by its address.
; STATUS: 84

@answer = ifunc i32 (), ptr @choose
@other_name = internal alias i32 (), ptr @choose
@pointer = global ptr @answer

define internal i32 @chosen() {
  ret i32 42
}

define internal ptr @choose() {
  ret ptr @chosen
}

define i32 @main() {
  %direct = call i32 @answer()
  %pointer = load volatile ptr, ptr @pointer
  %indirect = call i32 %pointer()
  %sum = add i32 %direct, %indirect
  %chosen = call ptr @other_name()
  %is_chosen = icmp eq ptr %chosen, @chosen
  %status = select i1 %is_chosen, i32 %sum, i32 0
  ret i32 %status
}
