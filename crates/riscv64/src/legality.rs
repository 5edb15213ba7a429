//! Which types and operations reach selection, and how legalizing treats the others.
//!
//! There are no vectors, so all are unrolled. The 16-bit floats are only carried in registers, and
//! `f128` is held in two words.

use sedge_codegen::legalize::vector::VectorLowering;
use sedge_codegen::legalize::{Lowering, Operation, Rebuild, Term};
use sedge_codegen::risc::{self, Isa};
use sedge_dag::runtime::{Register, Runtime};
use sedge_dag::{
    AbiValue, Access, AssemblyIntrinsic, Builder, Convention, Flags, Graph, Intrinsic, Module,
    NamedRegister, Op, RmwOp, TargetInfo, Type, Value,
};

use crate::conventions::PLATFORM;
use crate::{Features, Riscv64, reg};

impl TargetInfo for Riscv64 {
    #[inline]
    fn is_legal_type(&self, ty: Type) -> bool {
        matches!(ty, Type::I1 | Type::I8 | Type::I16 | Type::I32 | Type::I64)
            || matches!(ty, Type::F16 | Type::BF16 | Type::F32 | Type::F64)
    }

    fn is_legal(&self, op: Op, result: Type, operand: Type) -> bool {
        use Op::*;
        let is_integer = matches!(operand, Type::I8 | Type::I16 | Type::I32 | Type::I64);
        let is_full = |ty| matches!(ty, Type::I32 | Type::I64);
        let is_real = |ty| matches!(ty, Type::F32 | Type::F64);
        match op {
            And | Or | Xor | ZExt | SExt | AnyExt => is_integer || operand == Type::I1,
            Add | Sub | Mul | Shl => is_integer,
            LShr | AShr | UDiv | SDiv | URem | SRem => is_full(operand),
            Icmp | UMulHigh | SMulHigh => operand == Type::I64,
            Rotl | Rotr | Ctlz | Cttz | Ctpop => is_full(operand) && self.has(Features::ZBB),
            SMin | SMax | UMin | UMax | Bswap => operand == Type::I64 && self.has(Features::ZBB),
            Trunc | Select => result != Type::I1,
            Load => !matches!(result, Type::I1 | Type::F16 | Type::BF16),

            FAdd | FSub | FMul | FDiv | FNeg | FAbs | CopySign | Sqrt | Fma | Fcmp => {
                is_real(operand)
            }
            MinNum | MaxNum | MinimumNum | MaximumNum => is_real(operand),
            FExt | FNarrow => is_real(operand) && is_real(result),
            SToF | UToF => is_full(operand) && is_real(result),
            FToS | FToU => is_real(operand) && is_full(result),
            Bitcast => is_integer || result.is_word(),
            _ => risc::is_always_legal(op),
        }
    }

    fn long_double(&self) -> Type {
        Type::F128
    }

    fn intrinsic(&self, name: &[u8]) -> Option<Intrinsic> {
        risc::builtin_named(name)
    }

    fn restate_intrinsic(
        &self,
        builder: &mut Builder<'_>,
        name: &[u8],
        _: Type,
        operands: &[Value],
    ) -> Option<Value> {
        // libgcc's `__clear_cache` does nothing here. The zero asks for all threads to be reached.
        let (b"llvm.clear_cache", &[start, end]) = (name, operands) else { return None };
        let flags = builder.zero(Type::I64);
        Some(builder.call_runtime("__riscv_flush_icache", Type::NONE, &[start, end, flags]))
    }

    fn assembly_intrinsic(&self, name: &[u8], _: &[Type], _: &[Type]) -> Option<AssemblyIntrinsic> {
        // The processor's and C's numbers for rounding modes are each other's with 0 and 1
        // exchanged, and 2 and 3.
        let (template, constraints) = match name {
            b"llvm.get.rounding" => ("frrm $0\n\tsltiu t1, $0, 4\n\txor $0, $0, t1", "=r"),
            b"llvm.set.rounding" => {
                ("andi t1, $0, 7\n\tsltiu t1, t1, 4\n\txor t1, $0, t1\n\tfsrm t1", "r")
            }
            b"llvm.readcyclecounter" => ("rdcycle $0", "=r"),
            b"llvm.readsteadycounter" => ("rdtime $0", "=r"),
            b"llvm.riscv.pause" => (".word 0x0100000f", ""),
            b"llvm.riscv.orc.b.i64" if self.has(Features::ZBB) => ("orc.b $0, $1", "=r,r"),
            _ => return None,
        };
        Some(AssemblyIntrinsic::new(template, constraints))
    }

    fn register(&self, name: &str) -> Option<Register> {
        reg::by_name(name).map(|reg| Register(reg.number()))
    }

    fn named_register(&self, name: &str) -> Option<NamedRegister> {
        match reg::by_name(name)? {
            reg::SP => Some(NamedRegister::Stack),
            own if self.reserved.contains(own) || matches!(own, reg::GP | reg::TP) => {
                Some(NamedRegister::Other {
                    read: AssemblyIntrinsic::new(format!("mv $0, {name}"), "=r"),
                    write: AssemblyIntrinsic::new(format!("mv {name}, $0"), "r"),
                })
            }
            reg::S0 => Some(NamedRegister::Frame),
            _ => None,
        }
    }

    fn check_runtime(&self, runtime: &Runtime) -> sedge_dag::Result<()> {
        PLATFORM.check_runtime(runtime)
    }

    fn address_space(&self, _: u32) -> u8 {
        0
    }
}

impl VectorLowering for Riscv64 {}

impl Lowering for Riscv64 {
    fn expand(&self, rebuild: &mut Rebuild<'_>, operation: &Operation<'_>) -> Option<Term> {
        let word = Access::aligned(8);
        Some(match (operation.op, operation.operands) {
            // Extending the sign keeps unsigned numbers in order too, and is mostly done already.
            (Op::Icmp | Op::UMin | Op::UMax, &[a, b])
                if a.ty == Type::I32 && rebuild.has(operation.op, Type::I64) =>
            {
                let operands = [a, b].map(|it| rebuild.convert(Op::SExt, Type::I64, it));
                let ty = if operation.op == Op::Icmp { Type::I1 } else { Type::I64 };
                let result = rebuild.perform(&operation.on(ty, &operands));
                rebuild.convert(Op::Trunc, operation.ty, result)
            }
            (op @ (Op::Floor | Op::Ceil | Op::FTrunc), &[a])
                if rebuild.has(Op::FAdd, a.ty) && !operation.flags.contains(Flags::STRICT) =>
            {
                rebuild.round_by_integer(op, a)?
            }
            // A list is the address of the next argument.
            (Op::VaCopy, &[to, from]) => {
                let next = rebuild.load(Type::ADDRESS, from, 0, word);
                rebuild.store(to, 0, next, word);
                Term::NONE
            }
            (Op::VaArg, &[list]) => {
                let mut address = rebuild.load(Type::ADDRESS, list, 0, word);
                if matches!(operation.ty, Type::I128 | Type::F128) {
                    let above = rebuild.offset(address, 15);
                    address = rebuild.binary_const(Op::And, above, -16);
                }
                let next = rebuild.offset(address, operation.ty.bytes().next_multiple_of(8).into());
                rebuild.store(list, 0, next, word);
                rebuild.load(operation.ty, address, 0, word)
            }
            _ => return None,
        })
    }

    fn atomic(&self, rebuild: &mut Rebuild<'_>, operation: &Operation<'_>) -> Option<Term> {
        let access = operation.access();
        match (operation.op, operation.operands) {
            (Op::AtomicRmw | Op::CompareExchange, _) if operation.ty.bits() < 32 => {
                Some(rebuild.atomic_within_word(operation))
            }
            (Op::AtomicRmw, &[address, operand]) if access.rmw_op() == RmwOp::Nand => {
                Some(rebuild.exchange_loop(address, operand, access))
            }
            _ => None,
        }
    }

    fn returns_in_registers(
        &self,
        module: &Module,
        convention: Convention,
        results: &[AbiValue],
    ) -> bool {
        let rules =
            self.rules(&module.options, convention).or(self.rules(&module.options, Convention::C));
        rules.is_some_and(|rules| PLATFORM.results_fit(rules, &module.runtime, convention, results))
    }

    fn extended_type(&self, _: bool) -> Type {
        Type::I64
    }

    fn needs_alignment(&self) -> bool {
        !self.has(Features::UNALIGNED)
    }

    fn max_atomic_bits(&self) -> u32 {
        if self.has(Features::A) { 64 } else { 0 }
    }

    fn asm_type(&self, _: Type) -> Option<Type> {
        None
    }

    fn copy_vector(&self) -> Option<Type> {
        None
    }

    /// A select is a short branch within its block.
    fn is_cheap_select(&self, _: &Graph, _: Value, _: Type) -> bool {
        true
    }
}
