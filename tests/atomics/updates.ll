; Every atomic update gives the old value and stores the right one, and leaves its neighbours alone.

@cell = global i64 0, align 8

define void @update_i8(i8 %operand) noinline {
  store i64 -867515808287622154, ptr @cell
  %xchg = atomicrmw xchg ptr @cell, i8 %operand seq_cst
  call void @check_i8(i8 %xchg, i64 -867515808287622347)
  store i64 -867515808287622154, ptr @cell
  %add = atomicrmw add ptr @cell, i8 %operand seq_cst
  call void @check_i8(i8 %add, i64 -867515808287622357)
  store i64 -867515808287622154, ptr @cell
  %sub = atomicrmw sub ptr @cell, i8 %operand seq_cst
  call void @check_i8(i8 %sub, i64 -867515808287622207)
  store i64 -867515808287622154, ptr @cell
  %and = atomicrmw and ptr @cell, i8 %operand seq_cst
  call void @check_i8(i8 %and, i64 -867515808287622348)
  store i64 -867515808287622154, ptr @cell
  %nand = atomicrmw nand ptr @cell, i8 %operand seq_cst
  call void @check_i8(i8 %nand, i64 -867515808287622197)
  store i64 -867515808287622154, ptr @cell
  %or = atomicrmw or ptr @cell, i8 %operand seq_cst
  call void @check_i8(i8 %or, i64 -867515808287622153)
  store i64 -867515808287622154, ptr @cell
  %xor = atomicrmw xor ptr @cell, i8 %operand seq_cst
  call void @check_i8(i8 %xor, i64 -867515808287622205)
  store i64 -867515808287622154, ptr @cell
  %max = atomicrmw max ptr @cell, i8 %operand seq_cst
  call void @check_i8(i8 %max, i64 -867515808287622347)
  store i64 -867515808287622154, ptr @cell
  %min = atomicrmw min ptr @cell, i8 %operand seq_cst
  call void @check_i8(i8 %min, i64 -867515808287622154)
  store i64 -867515808287622154, ptr @cell
  %umax = atomicrmw umax ptr @cell, i8 %operand seq_cst
  call void @check_i8(i8 %umax, i64 -867515808287622154)
  store i64 -867515808287622154, ptr @cell
  %umin = atomicrmw umin ptr @cell, i8 %operand seq_cst
  call void @check_i8(i8 %umin, i64 -867515808287622347)
  ret void
}

define void @check_i8(i8 %old, i64 %wanted) noinline {
  %is_old = icmp eq i8 %old, -10
  %truth = zext i1 %is_old to i64
  call void @expect(i64 %truth, i64 1, i32 1)
  %new = load atomic i64, ptr @cell seq_cst, align 8
  call void @expect(i64 %new, i64 %wanted, i32 2)
  ret void
}

define void @update_i16(i16 %operand) noinline {
  store i64 -867515808287622154, ptr @cell
  %sub = atomicrmw sub ptr @cell, i16 %operand seq_cst
  call void @check_i16(i16 %sub, i64 -867515808287622207)
  store i64 -867515808287622154, ptr @cell
  %nand = atomicrmw nand ptr @cell, i16 %operand seq_cst
  call void @check_i16(i16 %nand, i64 -867515808287621173)
  store i64 -867515808287622154, ptr @cell
  %max = atomicrmw max ptr @cell, i16 %operand seq_cst
  call void @check_i16(i16 %max, i64 -867515808287686603)
  store i64 -867515808287622154, ptr @cell
  %umin = atomicrmw umin ptr @cell, i16 %operand seq_cst
  call void @check_i16(i16 %umin, i64 -867515808287686603)
  ret void
}

define void @check_i16(i16 %old, i64 %wanted) noinline {
  %is_old = icmp eq i16 %old, -1034
  %truth = zext i1 %is_old to i64
  call void @expect(i64 %truth, i64 1, i32 3)
  %new = load atomic i64, ptr @cell seq_cst, align 8
  call void @expect(i64 %new, i64 %wanted, i32 4)
  ret void
}

define void @update_i32(i32 %operand) noinline {
  store i64 -867515808287622154, ptr @cell
  %sub = atomicrmw sub ptr @cell, i32 %operand seq_cst
  call void @check_i32(i32 %sub, i64 -867515808287622207)
  store i64 -867515808287622154, ptr @cell
  %nand = atomicrmw nand ptr @cell, i32 %operand seq_cst
  call void @check_i32(i32 %nand, i64 -867515808186630197)
  store i64 -867515808287622154, ptr @cell
  %max = atomicrmw max ptr @cell, i32 %operand seq_cst
  call void @check_i32(i32 %max, i64 -867515812481597387)
  store i64 -867515808287622154, ptr @cell
  %umin = atomicrmw umin ptr @cell, i32 %operand seq_cst
  call void @check_i32(i32 %umin, i64 -867515812481597387)
  ret void
}

define void @check_i32(i32 %old, i64 %wanted) noinline {
  %is_old = icmp eq i32 %old, -100992010
  %truth = zext i1 %is_old to i64
  call void @expect(i64 %truth, i64 1, i32 5)
  %new = load atomic i64, ptr @cell seq_cst, align 8
  call void @expect(i64 %new, i64 %wanted, i32 6)
  ret void
}

define void @update_i64(i64 %operand) noinline {
  store i64 -867515808287622154, ptr @cell
  %xchg = atomicrmw xchg ptr @cell, i64 %operand seq_cst
  call void @check_i64(i64 %xchg, i64 53)
  store i64 -867515808287622154, ptr @cell
  %add = atomicrmw add ptr @cell, i64 %operand seq_cst
  call void @check_i64(i64 %add, i64 -867515808287622101)
  store i64 -867515808287622154, ptr @cell
  %sub = atomicrmw sub ptr @cell, i64 %operand seq_cst
  call void @check_i64(i64 %sub, i64 -867515808287622207)
  store i64 -867515808287622154, ptr @cell
  %and = atomicrmw and ptr @cell, i64 %operand seq_cst
  call void @check_i64(i64 %and, i64 52)
  store i64 -867515808287622154, ptr @cell
  %nand = atomicrmw nand ptr @cell, i64 %operand seq_cst
  call void @check_i64(i64 %nand, i64 -53)
  store i64 -867515808287622154, ptr @cell
  %or = atomicrmw or ptr @cell, i64 %operand seq_cst
  call void @check_i64(i64 %or, i64 -867515808287622153)
  store i64 -867515808287622154, ptr @cell
  %xor = atomicrmw xor ptr @cell, i64 %operand seq_cst
  call void @check_i64(i64 %xor, i64 -867515808287622205)
  store i64 -867515808287622154, ptr @cell
  %max = atomicrmw max ptr @cell, i64 %operand seq_cst
  call void @check_i64(i64 %max, i64 53)
  store i64 -867515808287622154, ptr @cell
  %min = atomicrmw min ptr @cell, i64 %operand seq_cst
  call void @check_i64(i64 %min, i64 -867515808287622154)
  store i64 -867515808287622154, ptr @cell
  %umax = atomicrmw umax ptr @cell, i64 %operand seq_cst
  call void @check_i64(i64 %umax, i64 -867515808287622154)
  store i64 -867515808287622154, ptr @cell
  %umin = atomicrmw umin ptr @cell, i64 %operand seq_cst
  call void @check_i64(i64 %umin, i64 53)
  ret void
}

define void @check_i64(i64 %old, i64 %wanted) noinline {
  %is_old = icmp eq i64 %old, -867515808287622154
  %truth = zext i1 %is_old to i64
  call void @expect(i64 %truth, i64 1, i32 7)
  %new = load atomic i64, ptr @cell seq_cst, align 8
  call void @expect(i64 %new, i64 %wanted, i32 8)
  ret void
}

define i32 @main() {
  call void @update_i8(i8 53)
  call void @update_i16(i16 53)
  call void @update_i32(i32 53)
  call void @update_i64(i64 53)
  store atomic i64 5, ptr @cell seq_cst, align 8
  atomicrmw or ptr @cell, i64 8 monotonic
  fence seq_cst
  %missed = cmpxchg ptr @cell, i64 5, i64 0 seq_cst seq_cst
  %seen = extractvalue { i64, i1 } %missed, 0
  call void @expect(i64 %seen, i64 13, i32 9)
  cmpxchg ptr @cell, i64 13, i64 99 seq_cst seq_cst
  %swapped = load i64, ptr @cell
  call void @expect(i64 %swapped, i64 99, i32 10)
  ret i32 0
}

declare void @exit(i32)

define void @expect(i64 %found, i64 %wanted, i32 %check) noinline {
  %same = icmp eq i64 %found, %wanted
  br i1 %same, label %pass, label %fail
pass:
  ret void
fail:
  call void @exit(i32 %check)
  unreachable
}
