//! Instruction selection for x86-64. Most nodes are selected by the rules in `rules/`; addresses,
//! conditions and instructions with fixed registers are algorithms, and are written here.
//!
//! Above a narrow integer a register holds anything, and an `i1` is zero or one in its low byte.
//! Flags are never kept: whoever needs a condition computes it anew, just before.

mod address;
mod arithmetic;
mod compare;
mod constants;
mod consumers;
mod counters;
mod moves;
mod peephole;
mod rows;
mod rules;
mod values;

pub(crate) use address::segment;
pub(crate) use rows::Operand;
use sedge_codegen::abi::{Builtin, Calls, Entry, Exits, Surveying};
use sedge_codegen::mir::{self, Inst, Opcode, Reg};
use sedge_codegen::select::{self, Context, Select};
pub(crate) use sedge_codegen::select::{Address, Moves};
use sedge_dag::{Block, Error, Graph, Node, Op, Ordering, Result, Type, Value};

use crate::{Features, X64, op};

/// The selection of one function.
pub(crate) struct Selector<'a> {
    pub cx: Context<'a>,
    pub graph: &'a Graph,
    pub target: &'a X64,
    pub vectors: crate::vector::Constants,
    /// The address of the offset table, if the function needs it.
    offset_table: Option<Reg>,
}
sedge_codegen::derefs_to_context!(Selector);

impl Select for X64 {
    fn select<'a>(&'a self, context: Context<'a>) -> Result<()> {
        self.check_features(context.graph)?;
        let mut selector = Selector {
            graph: context.graph,
            cx: context,
            target: self,
            vectors: Default::default(),
            offset_table: None,
        };
        selector.begin_abi()?;
        select::walk(&mut selector)
    }

    fn peephole(&self, function: &mut mir::Function) {
        peephole::run(function);
    }
}

impl X64 {
    /// Fails if the features demand code that Sedge does not make, or take away the unit that some
    /// value of `graph` lives in.
    fn check_features(&self, graph: &Graph) -> Result<()> {
        if let Some(name) = self.refused_feature {
            return Err(Error::Unsupported(format!("the feature `{name}`")));
        }
        if self.has(Features::X87 | Features::SSE2) {
            return Ok(());
        }
        for ty in (0..graph.value_count() as u32).map(|index| graph.ty(Value::from_u32(index))) {
            let what = match ty {
                _ if !ty.is_float() && !ty.is_vector() => continue,
                _ if self.has(Features::SOFT_FLOAT) => "a float or a vector under `soft-float`",
                Type::F80 if self.has(Features::X87) => continue,
                Type::F80 => "an `x86_fp80` without the feature `x87`",
                _ if self.has(Features::SSE2) => continue,
                _ => "a float or a vector without the feature `sse2`",
            };
            return Err(Error::Unsupported(what.into()));
        }
        Ok(())
    }
}

impl<'a> select::Selector<'a> for Selector<'a> {
    #[inline]
    fn reg(&mut self, value: Value) -> Reg {
        Selector::reg(self, value)
    }

    #[inline]
    fn result(&mut self, value: Value) -> Reg {
        Selector::result(self, value)
    }

    fn select_node(&mut self, value: Value) -> Result<()> {
        let node = &self.graph[value];
        match node.op {
            Op::Jump => self.select_jump(),
            Op::Unreachable => self.emit(Inst::new(Opcode::UNREACHABLE, 0, &[])),
            Op::Branch => self.select_branch(node.operand(0)),
            Op::JumpTable => self.select_jump_table(node.operand(0)),
            Op::IndirectBranch => {
                self.emit_row(op::JMP_INDIRECT, 8, Reg::NONE, &[Operand::Value(node.operand(0))]);
            }
            Op::Call | Op::Invoke | Op::TailCall => return self.select_call(value),
            Op::Return => return self.select_return(value),
            Op::Store if node.access().ordering() == Ordering::SequentiallyConsistent => {
                return self.select_special(value);
            }
            Op::Landing
            | Op::InlineAsm
            | Op::AsmGoto
            | Op::AtomicRmw
            | Op::CompareExchange
            | Op::Fence
            | Op::Prefetch
            | Op::ThreadLocal
            | Op::ThreadPointer
            | Op::DynamicAlloca
            | Op::StackSave
            | Op::StackRestore
            | Op::LifetimeStart
            | Op::LifetimeEnd
            | Op::FrameAddress
            | Op::ReturnAddress
            | Op::ReturnAddressSlot
            | Op::VaStart
            | Op::Reveal
            | Op::Manage
            | Op::KeepAlive
            | Op::ReadPinned
            | Op::WritePinned
            | Op::HandlerRecord
            | Op::Trap
            | Op::DebugTrap => return self.select_special(value),
            Op::Intrinsic if let Some(builtin) = Builtin::of(node) => {
                return self.select_builtin(builtin, value);
            }
            _ => return self.select_computation(value, node),
        }
        Ok(())
    }

    fn open_block(&mut self, block: Block) -> Result<()> {
        self.begin_block(block)?;
        if block == Block::ENTRY {
            self.define_offset_table();
        }
        Ok(())
    }
}

impl Selector<'_> {
    #[inline]
    pub fn has(&self, features: Features) -> bool {
        self.target.has(features)
    }

    #[inline]
    fn select_computation(&mut self, value: Value, node: &Node) -> Result<()> {
        if self.select_by_rules(value, node).is_some() {
            return Ok(());
        }
        let data = self.graph.operands(value).get(usize::from(node.op == Op::Store));
        let types = [node.ty, data.map_or(Type::NONE, |&data| self.graph.ty(data))];
        if matches!(node.op, Op::Target | Op::Intrinsic) || types.iter().any(|ty| ty.is_vector()) {
            crate::vector::select(self, value)
        } else if types.contains(&Type::F80) {
            self.select_x87(value)
        } else {
            let ([result, operand], name) = (types, node.op.name());
            Err(Error::Internal(format!("no instruction for `{name}` from {operand} to {result}")))
        }
    }
}

/// The width at which to compute a value of type `ty`. Narrow integers are computed at 32 bits,
/// which needs no prefix and does not wait for the register's old contents.
#[inline]
pub(crate) fn natural_width(ty: Type) -> u8 {
    ty.bytes().max(4) as u8
}
