; The room for patches is listed in a section: from the prefix if there is one, or else after `endbr64`.
; TARGETS: x86_64
; SKIP: run the linker makes the section's bounds

@__start___patchable_function_entries = external hidden global [2 x ptr]

define i32 @prefixed() "patchable-function-entry"="3" "patchable-function-prefix"="2" {
  ret i32 0
}

define i32 @main() "patchable-function-entry"="1" {
  %sites = load <2 x i64>, ptr @__start___patchable_function_entries, align 8
  %first = extractelement <2 x i64> %sites, i32 0
  %second = extractelement <2 x i64> %sites, i32 1
  %before = sub i64 ptrtoint (ptr @prefixed to i64), %first
  %after = sub i64 %second, ptrtoint (ptr @main to i64)
  %prefix_address = inttoptr i64 %first to ptr
  %prefix = load volatile i16, ptr %prefix_address, align 1
  %entry_address = inttoptr i64 %second to ptr
  %entry = load volatile i8, ptr %entry_address
  %a = icmp ne i64 %before, 2
  %b = icmp ne i64 %after, 4
  %c = icmp ne i16 %prefix, u0x9090
  %d = icmp ne i8 %entry, u0x90
  %ab = or i1 %a, %b
  %cd = or i1 %c, %d
  %bad = or i1 %ab, %cd
  %zero = call i32 @prefixed()
  %status = select i1 %bad, i32 1, i32 %zero
  ret i32 %status
}

!llvm.module.flags = !{!0}
!0 = !{i32 8, !"cf-protection-branch", i32 1}
