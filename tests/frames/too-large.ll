; ERROR: a stack frame of 2 GiB or more

declare void @use(ptr)

define void @huge() {
  %buffer = alloca [2147483648 x i8]
  call void @use(ptr %buffer)
  ret void
}
