; Each instruction's source line reaches the line table, in its own file.
; STATUS: 42
; CHECK: .file ... "/source/answer.c"
; CHECK: twice:
; CHECK: .loc ... 3 0
; CHECK: .loc ... 4 12 prologue_end
; CHECK: main:
; CHECK: .loc ... 8 10
; CHECK: call

define internal i32 @twice(i32 %number) !dbg !3 {
  %twice = mul i32 %number, 2, !dbg !DILocation(line: 4, column: 12, scope: !3)
  ret i32 %twice, !dbg !DILocation(line: 4, column: 3, scope: !3)
}

define i32 @main() !dbg !4 {
  %answer = call i32 @twice(i32 21), !dbg !DILocation(line: 8, column: 10, scope: !4)
  ret i32 %answer, !dbg !DILocation(line: 9, column: 3, scope: !4)
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!5, !6}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, producer: "by hand", emissionKind: FullDebug)
!1 = !DIFile(filename: "answer.c", directory: "/source")
!2 = !DIFile(filename: "twice.h", directory: "/source/include")
!3 = distinct !DISubprogram(name: "twice", file: !2, line: 3, type: !7, spFlags: DISPFlagDefinition, unit: !0)
!4 = distinct !DISubprogram(name: "main", file: !1, line: 7, type: !7, spFlags: DISPFlagDefinition, unit: !0)
!5 = !{i32 2, !"Debug Info Version", i32 3}
!6 = !{i32 7, !"Dwarf Version", i32 5}
!7 = !DISubroutineType(types: !{})
