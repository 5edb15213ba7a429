; Remarks name the place in the source, and the reason.
; FLAGS: --opt --remarks
; CHECK: sum.c:4:11: remark: in `sum`: inlined `twice`, at a cost of
; CHECK: sum.c:4:17: remark: in `sum`: removed a load: its value is known from the store on line 3
; CHECK: sum.c:6:14: remark: in `sum`: kept a load: the store on line 5 may change it

define internal i32 @twice(i32 %x) {
  %v = add i32 %x, %x
  ret i32 %v
}

define i32 @sum(ptr %p, ptr %q) !dbg !3 {
  store i32 1, ptr %p, !dbg !DILocation(line: 3, column: 6, scope: !3)
  %first = load i32, ptr %p, !dbg !DILocation(line: 4, column: 17, scope: !3)
  %a = call i32 @twice(i32 %first), !dbg !DILocation(line: 4, column: 11, scope: !3)
  store i32 2, ptr %q, !dbg !DILocation(line: 5, column: 6, scope: !3)
  %b = load i32, ptr %p, !dbg !DILocation(line: 6, column: 14, scope: !3)
  %v = add i32 %a, %b
  ret i32 %v
}

!llvm.dbg.cu = !{!1}
!llvm.module.flags = !{!0}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_C11, file: !2, emissionKind: LineTablesOnly)
!2 = !DIFile(filename: "sum.c", directory: "")
!3 = distinct !DISubprogram(name: "sum", file: !2, line: 2, type: !4, unit: !1, spFlags: DISPFlagDefinition)
!4 = !DISubroutineType(types: !{})
