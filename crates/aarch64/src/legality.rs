//! Which scalar types and operations reach selection, and how legalizing treats the others.
//!
//! The 16-bit floats are only carried and converted, and `f128` is only carried.

use sedge_codegen::legalize::{Lowering, Operation, Rebuild, Term};
use sedge_codegen::risc;
use sedge_dag::runtime::{Register, Runtime};
use sedge_dag::{
    AbiValue, Access, AssemblyIntrinsic, Builder, Convention, Graph, Intrinsic, Module,
    NamedRegister, Op, RmwOp, TargetInfo, Type, Value,
};

use crate::conventions::{self, PLATFORM, STANDARD};
use crate::{Aarch64, Features, intrinsics, reg, variadic, vector};

impl TargetInfo for Aarch64 {
    #[inline]
    fn is_legal_type(&self, ty: Type) -> bool {
        match ty.element() {
            Type::I8 | Type::I16 | Type::I32 | Type::I64 | Type::F32 | Type::F64 => {
                !ty.is_vector() || ty.bits() == 128 && self.has(Features::NEON)
            }
            _ => matches!(ty, Type::I1 | Type::F16 | Type::BF16 | Type::F128),
        }
    }

    fn is_legal(&self, op: Op, result: Type, operand: Type) -> bool {
        use Op::*;
        if result.is_vector() || operand.is_vector() {
            return vector::is_legal(op, result, operand) || risc::is_always_legal(op);
        }
        let is_integer = matches!(operand, Type::I8 | Type::I16 | Type::I32 | Type::I64);
        let is_full = |ty| matches!(ty, Type::I32 | Type::I64);
        let is_real = |ty| matches!(ty, Type::F32 | Type::F64);
        match op {
            And | Or | Xor | ZExt | SExt | AnyExt => is_integer || operand == Type::I1,
            Add | Sub | Mul | Shl => is_integer,
            LShr | AShr | Rotl | Rotr | UDiv | SDiv | Icmp | Ctlz | Cttz | Bswap | BitReverse => {
                is_full(operand)
            }
            UAddOverflow | SAddOverflow | USubOverflow | SSubOverflow => is_full(operand),
            Ctpop => is_full(operand) && self.has(Features::NEON),
            UMulHigh | SMulHigh | AddCarry | CarryOut | SubBorrow | BorrowOut => {
                operand == Type::I64
            }
            Trunc | Load => result != Type::I1,
            Select => !matches!(result, Type::I1 | Type::F128),

            FAdd | FSub | FMul | FDiv | FNeg | FAbs | Sqrt | Fma | Fcmp => is_real(operand),
            MinNum | MaxNum | Minimum | Maximum => is_real(operand),
            Floor | Ceil | FTrunc | Round | RoundEven | Rint | NearbyInt => is_real(operand),
            FExt | FNarrow => [operand, result].iter().all(|&ty| is_real(ty) || ty == Type::F16),
            SToF | UToF => is_full(operand) && is_real(result),
            FToS | FToU | FToSSat | FToUSat => is_real(operand) && is_full(result),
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
        result: Type,
        operands: &[Value],
    ) -> Option<Value> {
        intrinsics::restate(builder, str::from_utf8(name).ok()?, result, operands)
    }

    fn assembly_intrinsic(
        &self,
        name: &[u8],
        results: &[Type],
        operands: &[Type],
    ) -> Option<AssemblyIntrinsic> {
        intrinsics::assembly(str::from_utf8(name).ok()?, results, operands)
    }

    fn register(&self, name: &str) -> Option<Register> {
        let (reg, letter) = reg::part_by_name(name)?;
        (reg.is_physical() && b"xvdq".contains(&letter)).then(|| Register(reg.number()))
    }

    fn named_register(&self, name: &str) -> Option<NamedRegister> {
        match reg::part_by_name(name) {
            Some((reg::SP, _)) => Some(NamedRegister::Stack),
            Some((reg::FP, _)) => Some(NamedRegister::Frame),
            Some((own, letter @ (b'w' | b'x')))
                if own.is_physical() && self.reserved.contains(own) =>
            {
                let letter = char::from(letter);
                Some(NamedRegister::Other {
                    read: AssemblyIntrinsic::new(format!("mov ${{0:{letter}}}, {name}"), "=r"),
                    write: AssemblyIntrinsic::new(format!("mov {name}, ${{0:{letter}}}"), "r"),
                })
            }
            _ => intrinsics::system_register(name),
        }
    }

    fn check_runtime(&self, runtime: &Runtime) -> sedge_dag::Result<()> {
        PLATFORM.check_runtime(runtime)
    }

    fn address_space(&self, _: u32) -> u8 {
        0
    }
}

impl Lowering for Aarch64 {
    fn expand(&self, rebuild: &mut Rebuild<'_>, operation: &Operation<'_>) -> Option<Term> {
        Some(match (operation.op, operation.operands) {
            (op @ (Op::URem | Op::SRem), &[a, b]) if a.ty.is_word() => {
                let quotient =
                    rebuild.binary(if op == Op::URem { Op::UDiv } else { Op::SDiv }, a, b);
                let product = rebuild.binary(Op::Mul, quotient, b);
                rebuild.binary(Op::Sub, a, product)
            }
            (Op::VaArg, &[list]) => variadic::next_argument(rebuild, list, operation.ty),
            (Op::VaCopy, &[to, from]) => {
                let operands = [to, from, rebuild.int(Type::I64, variadic::LIST_BYTES)];
                let copy = Operation::new(Op::MemCopy, Type::NONE, &operands);
                rebuild.perform(&copy.with_detail(Access::aligned(8).detail()))
            }
            _ => return None,
        })
    }

    fn atomic(&self, rebuild: &mut Rebuild<'_>, operation: &Operation<'_>) -> Option<Term> {
        use RmwOp::*;
        let (access, has_lse) = (operation.access(), self.has(Features::LSE));
        let is_outlined = self.has(Features::OUTLINE_ATOMICS) && !has_lse;
        match (operation.op, operation.operands, access.rmw_op()) {
            (Op::CompareExchange, &[address, expected, new], _) if is_outlined => {
                Some(call_helper(rebuild, operation, COMPARE_EXCHANGE, &[expected, new, address]))
            }
            (Op::AtomicRmw, ..) if !operation.ty.is_word() => None,
            (Op::AtomicRmw, &[address, operand], rmw_op @ (Nand | SMax | SMin | UMax | UMin))
                if rmw_op == Nand || !has_lse =>
            {
                Some(rebuild.exchange_loop(address, operand, access))
            }
            (Op::AtomicRmw, &[address, operand], rmw_op) if is_outlined => {
                let (names, operand) = match rmw_op {
                    Exchange => (EXCHANGE, operand),
                    Sub => (ADD, rebuild.negate(operand)),
                    And => (CLEAR, rebuild.not(operand)),
                    Or => (SET, operand),
                    Xor => (FLIP, operand),
                    _ => (ADD, operand),
                };
                Some(call_helper(rebuild, operation, names, &[operand, address]))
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
        PLATFORM.results_fit(
            conventions::rules(convention).unwrap_or(&STANDARD),
            &module.runtime,
            convention,
            results,
        )
    }

    fn extended_type(&self, _: bool) -> Type {
        Type::I32
    }

    fn needs_alignment(&self) -> bool {
        self.has(Features::STRICT_ALIGN)
    }

    fn max_atomic_bits(&self) -> u32 {
        128
    }

    fn asm_type(&self, ty: Type) -> Option<Type> {
        (ty.is_int() && ty.bits() <= 128).then_some(Type::I64.by(2))
    }

    fn copy_vector(&self) -> Option<Type> {
        self.has(Features::NEON).then_some(Type::I8.by(16))
    }

    fn is_cheap_select(&self, _: &Graph, _: Value, _: Type) -> bool {
        true
    }
}

/// The runtime's helpers for one atomic operation, by the logarithm of the size and by the ordering.
type Helpers = &'static [[&'static str; 4]];

macro_rules! helpers {
    ($name:literal: $($size:literal)*) => {
        &[$([
            concat!("__aarch64_", $name, $size, "_relax"),
            concat!("__aarch64_", $name, $size, "_rel"),
            concat!("__aarch64_", $name, $size, "_acq"),
            concat!("__aarch64_", $name, $size, "_acq_rel"),
        ]),*]
    };
}

const COMPARE_EXCHANGE: Helpers = helpers!("cas": 1 2 4 8 16);
const EXCHANGE: Helpers = helpers!("swp": 1 2 4 8);
const ADD: Helpers = helpers!("ldadd": 1 2 4 8);
const CLEAR: Helpers = helpers!("ldclr": 1 2 4 8);
const SET: Helpers = helpers!("ldset": 1 2 4 8);
const FLIP: Helpers = helpers!("ldeor": 1 2 4 8);

fn call_helper(
    rebuild: &mut Rebuild<'_>,
    operation: &Operation<'_>,
    names: Helpers,
    arguments: &[Term],
) -> Term {
    let order = usize::from(risc::ordering_bits(operation.access().ordering()));
    rebuild.call_runtime(
        names[operation.ty.bytes().ilog2() as usize][order],
        operation.ty,
        arguments,
    )
}
