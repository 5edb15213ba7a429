; `_mcount` takes the return address of the function that calls it.

@told = internal global ptr null

define void @_mcount(ptr %caller) {
  store volatile ptr %caller, ptr @told
  ret void
}

define ptr @profiled(ptr %unrelated) noinline "instrument-function-entry-inlined"="\01_mcount" {
  %caller = call ptr @llvm.returnaddress(i32 0)
  ret ptr %caller
}

define i32 @main() {
  %caller = call ptr @profiled(ptr null)
  %told = load volatile ptr, ptr @told
  %bad = icmp ne ptr %told, %caller
  %status = zext i1 %bad to i32
  ret i32 %status
}
