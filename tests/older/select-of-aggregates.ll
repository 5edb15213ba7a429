; ERROR: a constant expression that gives an aggregate

@weak = extern_weak global i8

define { i32, i32 } @choose() {
  ret { i32, i32 } select (i1 icmp eq (ptr @weak, ptr null), { i32, i32 } { i32 1, i32 2 }, { i32, i32 } zeroinitializer)
}
