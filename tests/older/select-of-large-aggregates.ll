; ERROR: a constant expression that gives an aggregate

@weak = extern_weak global i8

define void @choose(ptr %out) {
  store [99 x i8] select (i1 icmp eq (ptr @weak, ptr null), [99 x i8] undef, [99 x i8] zeroinitializer), ptr %out
  ret void
}
