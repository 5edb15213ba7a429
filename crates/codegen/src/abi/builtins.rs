//! The intrinsics that have no target in their names, but whose meaning lies in the target's
//! frames, machine code or control registers.

use sedge_dag::{Error, Graph, Intrinsic, Node, Op, Result, Type, Value};

/// The number of the first of these among the target's intrinsics.
const FIRST_ID: u32 = 1 << 30;

/// One of these intrinsics. A target selects those that it can.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Builtin {
    SetJump,
    LongJump,
    /// Makes the frame save every callee-saved register, where an unwinder can find it.
    UnwindInit,
    UnwindReturn,
    CallerStack,
    InitTrampoline,
    AdjustTrampoline,
    GetRounding,
    SetRounding,
    CycleCounter,
    StackGuard,
}

const WORD: Type = Type::I64;

/// Each one's name after `llvm.`, its result and its operands.
const BUILTINS: [(Builtin, &str, Type, &[Type]); 11] = [
    (Builtin::SetJump, "eh.sjlj.setjmp", Type::I32, &[WORD]),
    (Builtin::LongJump, "eh.sjlj.longjmp", Type::NONE, &[WORD]),
    (Builtin::UnwindInit, "eh.unwind.init", Type::NONE, &[]),
    (Builtin::UnwindReturn, "eh.return.i64", Type::NONE, &[WORD, WORD]),
    (Builtin::CallerStack, "eh.dwarf.cfa", WORD, &[Type::I32]),
    (Builtin::InitTrampoline, "init.trampoline", Type::NONE, &[WORD, WORD, WORD]),
    (Builtin::AdjustTrampoline, "adjust.trampoline", WORD, &[WORD]),
    (Builtin::GetRounding, "get.rounding", Type::I32, &[]),
    (Builtin::SetRounding, "set.rounding", Type::NONE, &[Type::I32]),
    (Builtin::CycleCounter, "readcyclecounter", WORD, &[]),
    (Builtin::StackGuard, "stackguard", WORD, &[]),
];

impl Builtin {
    /// The intrinsic with this LLVM name, if it is one of these.
    pub fn named(name: &[u8]) -> Option<Intrinsic> {
        let name = name.strip_prefix(b"llvm.")?;
        let index = BUILTINS.iter().position(|(_, known, ..)| known.as_bytes() == name)?;
        let mark = if BUILTINS[index].0 == Self::SetJump { Intrinsic::RETURNS_TWICE } else { 0 };
        Some(Intrinsic { id: (FIRST_ID + index as u32) | mark, is_pure: false })
    }

    /// Which of these `node` is, if any.
    #[inline]
    pub fn of(node: &Node) -> Option<Self> {
        let id = node.detail & !Intrinsic::RETURNS_TWICE;
        let index = id.checked_sub(FIRST_ID).filter(|_| node.op == Op::Intrinsic)?;
        BUILTINS.get(index as usize).map(|row| row.0)
    }

    /// The name after `llvm.`.
    pub fn name(self) -> &'static str {
        BUILTINS[self as usize].1
    }

    /// Fails unless the node `value` has the types that this intrinsic should.
    pub fn check_types(self, graph: &Graph, value: Value) -> Result<()> {
        let (_, name, result, operands) = BUILTINS[self as usize];
        let types = graph.operands(value).iter().map(|&operand| graph.ty(operand));
        if graph.ty(value) == result && types.eq(operands.iter().copied()) {
            Ok(())
        } else {
            Err(Error::Invalid(format!("`llvm.{name}` is declared with the wrong type")))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_are_in_the_order_of_the_variants() {
        assert!(BUILTINS.iter().enumerate().all(|(index, row)| row.0 as usize == index));
    }
}
