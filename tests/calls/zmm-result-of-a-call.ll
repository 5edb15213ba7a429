; ERROR: passing a vector in a `zmm` register

declare <8 x double> @elsewhere()

define void @keeps(ptr %out) "target-cpu"="x86-64-v4" {
  %r = call <8 x double> @elsewhere()
  store <8 x double> %r, ptr %out
  ret void
}
