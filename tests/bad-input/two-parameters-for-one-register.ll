; ERROR: only one may have

define void @f(ptr swifterror %a, ptr swifterror %b) {
  ret void
}
