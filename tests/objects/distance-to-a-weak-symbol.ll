; A distance to a weak definition is left to the linker, even within one section.
; SKIP: assembly since GNU as always takes a distance within a section to be fixed

@number = weak constant i32 1
@distance = constant i32 trunc (i64 sub (i64 ptrtoint (ptr @number to i64), i64 ptrtoint (ptr @distance to i64)) to i32)
