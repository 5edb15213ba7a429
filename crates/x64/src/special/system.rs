//! Intrinsics for system programs, each of which is a piece of inline assembly: they have their
//! operands in fixed registers, and nothing is gained by selecting them.

use sedge_dag::AssemblyIntrinsic;

const SAVES_STATE: &str = "r,{edx},{eax},~{memory}";

/// Each name without `llvm.x86.`, with its template and constraints.
const INTRINSICS: [(&str, &str, &str); 17] = [
    ("sse3.monitor", "monitor", "{rax},{ecx},{edx},~{memory}"),
    ("sse3.mwait", "mwait", "{ecx},{eax},~{memory}"),
    ("flags.read.u64", "pushfq; popq $0", "=r"),
    ("flags.write.u64", "pushq $0; popfq", "r,~{flags},~{dirflag}"),
    ("xsaveopt", "xsaveopt ($0)", SAVES_STATE),
    ("xsaveopt64", "xsaveopt64 ($0)", SAVES_STATE),
    ("xsavec", "xsavec ($0)", SAVES_STATE),
    ("xsavec64", "xsavec64 ($0)", SAVES_STATE),
    ("rdfsbase.32", "rdfsbase $0", "=r"),
    ("rdfsbase.64", "rdfsbase $0", "=r"),
    ("rdgsbase.32", "rdgsbase $0", "=r"),
    ("rdgsbase.64", "rdgsbase $0", "=r"),
    ("wrfsbase.32", "wrfsbase $0", "r,~{memory}"),
    ("wrfsbase.64", "wrfsbase $0", "r,~{memory}"),
    ("wrgsbase.32", "wrgsbase $0", "r,~{memory}"),
    ("wrgsbase.64", "wrgsbase $0", "r,~{memory}"),
    ("rdpid", "rdpid ${0:q}", "=r"),
];

/// The assembly that the intrinsic with this LLVM name stands for.
pub(crate) fn assembly_intrinsic(name: &[u8]) -> Option<AssemblyIntrinsic> {
    let name = name.strip_prefix(b"llvm.x86.")?;
    let &(_, template, constraints) = INTRINSICS.iter().find(|row| row.0.as_bytes() == name)?;
    let uses_stack = template.starts_with("push");
    Some(AssemblyIntrinsic { uses_stack, ..AssemblyIntrinsic::new(template, constraints) })
}
