; ERROR: a float or a vector under `soft-float`

define double @passes(double %x) "target-features"="+soft-float" {
  ret double %x
}
