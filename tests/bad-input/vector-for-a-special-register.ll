; ERROR: meant for a pointer

define swiftcc void @f(<4 x ptr> swiftself %a) {
  ret void
}
