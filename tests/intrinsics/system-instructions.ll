; Flags that are written can be read back, and pushing them spares a leaf's stack slots.
; TARGETS: x86_64
; CHECK: monitor
; CHECK: mwait
; CHECK: xsavec (%r
; CHECK: rdpid %r

define i32 @only_compiled(ptr %at, i32 %a, i32 %b) {
  call void @llvm.x86.sse3.monitor(ptr %at, i32 %a, i32 %b)
  call void @llvm.x86.sse3.mwait(i32 %a, i32 %b)
  call void @llvm.x86.xsavec(ptr %at, i32 %a, i32 %b)
  %id = call i32 @llvm.x86.rdpid()
  ret i32 %id
}

; Bit 21 says only that it can be changed.
define i64 @toggle() {
  %slot = alloca i64
  store volatile i64 u0x200000, ptr %slot
  %before = call i64 @llvm.x86.flags.read.u64()
  %bit = load volatile i64, ptr %slot
  %changed = xor i64 %before, %bit
  call void @llvm.x86.flags.write.u64(i64 %changed)
  %after = call i64 @llvm.x86.flags.read.u64()
  %difference = xor i64 %before, %after
  %kept = load volatile i64, ptr %slot
  %result = and i64 %difference, %kept
  ret i64 %result
}

define i32 @main() {
  %bit = call i64 @toggle()
  %bad = icmp ne i64 %bit, u0x200000
  %status = zext i1 %bad to i32
  ret i32 %status
}

declare void @llvm.x86.sse3.monitor(ptr, i32, i32)
declare void @llvm.x86.sse3.mwait(i32, i32)
declare void @llvm.x86.xsavec(ptr, i32, i32)
declare i32 @llvm.x86.rdpid()
declare i64 @llvm.x86.flags.read.u64()
declare void @llvm.x86.flags.write.u64(i64)
