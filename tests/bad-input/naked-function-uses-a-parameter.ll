; ERROR: a naked function cannot use its parameters

define void @f(ptr %p) naked {
  store i8 0, ptr %p
  unreachable
}
