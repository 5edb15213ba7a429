//! Which scalar types and operations reach selection, and how legalizing treats the others.
//!
//! An `i1` is a condition: it is made by compares and logic, and never loaded, stored or passed.
//! The 16-bit floats and `f128` are only carried in vector registers.

use sedge_codegen::abi::Builtin;
use sedge_codegen::legalize::{Lowering, Operation, Rebuild, Term};
use sedge_dag::runtime::{Register, Runtime};
use sedge_dag::{
    AbiValue, Access, AssemblyIntrinsic, Builder, Convention, Graph, Intrinsic, Module,
    NamedRegister, Op, TargetInfo, Type, Value,
};

use crate::{Features, X64, abi, reg, vector};

/// LLVM's numbers for memory relative to `gs` and `fs`.
const GS_SPACE: u32 = 256;
const FS_SPACE: u32 = 257;

impl TargetInfo for X64 {
    #[inline]
    fn is_legal_type(&self, ty: Type) -> bool {
        if ty.is_vector() {
            return vector::is_legal_type(self, ty);
        }
        matches!(ty, Type::I1 | Type::I8 | Type::I16 | Type::I32 | Type::I64) || ty.is_float()
    }

    fn is_legal(&self, op: Op, result: Type, operand: Type) -> bool {
        use Op::*;
        if (result.is_vector() || operand.is_vector()) && !is_structural(op) {
            return vector::is_legal(self, op, result, operand);
        }
        let is_integer = matches!(operand, Type::I8 | Type::I16 | Type::I32 | Type::I64);
        let is_full = matches!(operand, Type::I32 | Type::I64);
        let is_sse = matches!(operand, Type::F32 | Type::F64);
        let is_computable = is_sse || operand == Type::F80;
        match op {
            And | Or | Xor | ZExt | SExt | AnyExt => is_integer || operand == Type::I1,
            Add | Sub | Mul | Shl | LShr | AShr | Rotl | Rotr | Icmp => is_integer,
            UAddOverflow | SAddOverflow | USubOverflow | SSubOverflow => is_integer,
            UDiv | SDiv | URem | SRem | UMulOverflow | SMulOverflow => is_full,
            FunnelLeft | FunnelRight | Abs | Bswap | Ctlz | Cttz => is_full,
            Ctpop => is_full && self.has(Features::POPCNT),
            UMulHigh | SMulHigh | AddCarry | CarryOut | SubBorrow | BorrowOut => {
                operand == Type::I64
            }
            Trunc | Load => result != Type::I1,
            Select => !matches!(result, Type::I1 | Type::F16 | Type::BF16 | Type::F128),

            FAdd | FSub | FMul | FDiv | FNeg | FAbs | Sqrt | Fcmp => is_computable,
            CopySign => is_sse,
            Fma => is_sse && self.has(Features::FMA),
            Floor | Ceil | FTrunc | RoundEven | Rint | NearbyInt => {
                is_sse && self.has(Features::SSE4_1)
            }
            FExt | FNarrow => match (operand, result) {
                (Type::F16, Type::F32) | (Type::F32, Type::F16) => self.has(Features::F16C),
                _ => is_computable && matches!(result, Type::F32 | Type::F64 | Type::F80),
            },
            SToF => is_full && matches!(result, Type::F32 | Type::F64 | Type::F80),
            UToF => (operand, result) == (Type::I64, Type::F80),
            FToS => is_computable && matches!(result, Type::I32 | Type::I64),
            Bitcast => is_integer || result.is_word(),

            SMin | SMax | UMin | UMax | UAddSat | SAddSat | USubSat | SSubSat | BitReverse => false,
            FToU | FToSSat | FToUSat | FRem | MulAdd | Round => false,
            MinNum | MaxNum | Minimum | Maximum | MinimumNum | MaximumNum => false,
            MemCopy | MemMove | MemSet | MemCompare | MemEqual => false,
            UAverage | WideConst | VaArg | VaCopy | Switch => false,
            _ => true,
        }
    }

    fn long_double(&self) -> Type {
        Type::F80
    }

    fn intrinsic(&self, name: &[u8]) -> Option<Intrinsic> {
        Builtin::named(name).or_else(|| vector::intrinsic(self, name))
    }

    fn restate_intrinsic(
        &self,
        builder: &mut Builder<'_>,
        name: &[u8],
        result: Type,
        operands: &[Value],
    ) -> Option<Value> {
        let name = str::from_utf8(name).ok()?.strip_prefix("llvm.x86.")?;
        vector::restate(builder, name, result, operands)
    }

    fn assembly_intrinsic(&self, name: &[u8], _: &[Type], _: &[Type]) -> Option<AssemblyIntrinsic> {
        crate::special::assembly_intrinsic(name)
    }

    fn masked_access(&self, op: Op, ty: Type) -> Option<Intrinsic> {
        vector::masked_access(self, op, ty)
    }

    fn register(&self, name: &str) -> Option<Register> {
        let (reg, size) = reg::by_name(name)?;
        (size >= 8).then(|| Register(reg.number()))
    }

    fn named_register(&self, name: &str) -> Option<NamedRegister> {
        match name {
            "rsp" | "esp" | "sp" => Some(NamedRegister::Stack),
            "rbp" | "ebp" | "fp" => Some(NamedRegister::Frame),
            _ => None,
        }
    }

    fn check_runtime(&self, runtime: &Runtime) -> sedge_dag::Result<()> {
        abi::PLATFORM.check_runtime(runtime)
    }

    fn address_space(&self, llvm_space: u32) -> u8 {
        match llvm_space {
            GS_SPACE => 1,
            FS_SPACE => 2,
            _ => 0,
        }
    }
}

/// Whether `op` only passes values around, and so takes any legal types.
fn is_structural(op: Op) -> bool {
    use Op::*;
    matches!(op, Undef | Argument | Param | Project | InlineAsm | AsmGoto | Return | Target)
}

impl Lowering for X64 {
    fn expand(&self, rebuild: &mut Rebuild<'_>, operation: &Operation<'_>) -> Option<Term> {
        let convention = rebuild.builder.graph.signature.convention;
        match (operation.op, operation.operands) {
            (Op::VaArg, &[list]) => {
                let address = abi::expand_va_arg(
                    &mut rebuild.builder,
                    convention,
                    list.value(),
                    operation.ty,
                );
                Some(rebuild.load(operation.ty, rebuild.term(address), 0, Access::aligned(8)))
            }
            (Op::VaCopy, &[to, from]) => {
                let operands = [to, from, rebuild.int(Type::I64, abi::va_list_size(convention))];
                let copy = Operation::new(Op::MemCopy, Type::NONE, &operands);
                Some(rebuild.perform(&copy.with_detail(Access::aligned(8).detail())))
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
        let rules = abi::conventions::rules(convention);
        abi::PLATFORM.results_fit(rules, &module.runtime, convention, results)
    }

    fn extended_type(&self, is_result: bool) -> Type {
        if is_result { Type::I8 } else { Type::I32 }
    }

    fn max_atomic_bits(&self) -> u32 {
        if self.has(Features::CX16) { 128 } else { 64 }
    }

    fn asm_type(&self, ty: Type) -> Option<Type> {
        (ty.bits() <= 128).then_some(Type::I64.by(2))
    }

    fn copy_vector(&self) -> Option<Type> {
        let bytes = if self.has(Features::AVX) { 32 } else { 16 };
        [bytes, 16].map(|bytes| Type::I8.by(bytes)).into_iter().find(|&ty| self.is_legal_type(ty))
    }

    fn is_cheap_select(&self, graph: &Graph, condition: Value, ty: Type) -> bool {
        // Only a compare of the same floats leaves its outcome where a blend can use it.
        let node = &graph[condition];
        !matches!(ty, Type::F32 | Type::F64)
            || node.op == Op::Fcmp && graph.ty(node.operand(0)) == ty
    }
}
