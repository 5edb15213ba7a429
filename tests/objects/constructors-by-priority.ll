; Constructors run by rising priority and destructors by falling priority, around main and its exit handlers.
; OUTPUT: first
; OUTPUT: second
; OUTPUT: unranked
; OUTPUT: main
; OUTPUT: at exit
; OUTPUT: unranked
; OUTPUT: first
; STATUS: 3

@llvm.global_ctors = appending global [3 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 65535, ptr @unranked, ptr null }, { i32, ptr, ptr } { i32 1000, ptr @second, ptr null }, { i32, ptr, ptr } { i32 200, ptr @first, ptr null }]
@llvm.global_dtors = appending global [2 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 65535, ptr @unranked, ptr null }, { i32, ptr, ptr } { i32 200, ptr @first, ptr null }]
@first.text = private constant [6 x i8] c"first\00"
@second.text = private constant [7 x i8] c"second\00"
@unranked.text = private constant [9 x i8] c"unranked\00"
@main.text = private constant [5 x i8] c"main\00"
@handler.text = private constant [8 x i8] c"at exit\00"

declare i32 @puts(ptr)
declare i32 @atexit(ptr)

define internal void @first() {
  call i32 @puts(ptr @first.text)
  ret void
}

define internal void @second() {
  call i32 @puts(ptr @second.text)
  ret void
}

define internal void @unranked() {
  call i32 @puts(ptr @unranked.text)
  ret void
}

define internal void @handler() {
  call i32 @puts(ptr @handler.text)
  ret void
}

define i32 @main() {
  call i32 @atexit(ptr @handler)
  call i32 @puts(ptr @main.text)
  ret i32 3
}
