//! Instruction selection for RISC-V. Computations are selected by the rules in `rules/`.

mod atomics;
mod conditions;

use sedge_codegen::mir::{self, Anchor, Inst, Reg};
use sedge_codegen::risc::{self, Operand, Rows, Selects, Values, reach};
use sedge_codegen::select::{Address, Context, Moves, Select, Selector as _, incoming};
use sedge_codegen::{copies, derefs_to_context};
use sedge_dag::module::TlsModel;
use sedge_dag::{Error, Flags, Node, Op, Result, Type, Value};

use crate::architecture::{TPREL_HI, TPREL_LO};
use crate::conventions::{ARGUMENTS, FloatAbi};
use crate::op::*;
use crate::reg::{A0, SP, TP};
use crate::table::TABLE;
use crate::{Features, Riscv64, reg};

include!(concat!(env!("OUT_DIR"), "/rules.rs"));

/// The selection of one function.
pub(crate) struct Selector<'a> {
    cx: Context<'a>,
    target: &'a Riscv64,
}
derefs_to_context!(Selector);

impl Select for Riscv64 {
    fn select<'a>(&'a self, cx: Context<'a>) -> Result<()> {
        if self.has(Features::E) || !self.has(Features::M) {
            return Err(Error::Unsupported(
                "a processor with 16 registers, or without the extension M".into(),
            ));
        }
        Selector { cx, target: self }.run()
    }

    fn peephole(&self, function: &mut mir::Function) {
        copies::remove_needless(function, TABLE.infos, reg::INTS.with(SP), |_| {});
    }
}

impl<'a> Selects<'a> for Selector<'a> {
    type Isa = Riscv64;

    #[inline]
    fn target(&self) -> &'a Riscv64 {
        self.target
    }

    /// Under `lp64f`, a callee preserves only a single of each register.
    fn restrict_registers(&mut self) {
        if let FloatAbi::Single = self.target.float_abi(&self.module.options) {
            self.mir.reserved |= reg::SAVED_FLOATS;
        }
    }

    fn select_own(&mut self, value: Value, node: &Node) -> Result<bool> {
        match node.op {
            Op::Branch => self.select_branch(node.operand(0))?,
            Op::JumpTable => self.select_jump_table(node.operand(0)),
            Op::Load | Op::Store => self.select_ordered_access(value),
            Op::AtomicRmw => self.select_atomic_rmw(value),
            Op::CompareExchange => self.select_compare_exchange(value),
            Op::Fence => self.select_fence(node.access()),
            Op::ThreadLocal => self.select_thread_local(value),
            Op::ThreadPointer => {
                let result = self.result(value);
                self.emit_plain(MOV, &[result, TP]);
            }
            Op::Prefetch => {}
            _ => return Ok(self.select_by_rules(value, node).is_some()),
        }
        Ok(true)
    }

    /// A float of 16 bits has ones above it.
    fn float_maker(&mut self, value: Value) -> Inst {
        let (node, width) = (&self.graph[value], natural_width(self.graph.ty(value)).max(4));
        match (node.float_bits() as u64, node.ty.bits()) {
            (bits, 16) => self.literal_load(&(bits as u32 | 0xffff_0000).to_le_bytes()),
            (0, _) => Inst::new(TO_FLOAT, width, &[]),
            (bits, _) => self.literal_load(&bits.to_le_bytes()[..width.into()]),
        }
    }

    fn guard_base(&mut self, _: &[u8]) -> Reg {
        TP
    }

    /// The area lies just below the arguments on the stack, so that a list steps through both.
    fn make_register_save_area(&mut self) {
        let bytes = 8 * (ARGUMENTS.len() - self.named_registers()) as u32;
        let frame = &mut self.mir.frame;
        (frame.tail_growth, frame.spans_function) =
            (frame.tail_growth.max(bytes.next_multiple_of(16)), true);
    }

    fn fill_register_save_area(&mut self) {
        for (&reg, words) in ARGUMENTS[self.named_registers()..].iter().rev().zip(1..) {
            self.store_to(Type::I64, incoming(-8 * words), reg);
        }
    }

    fn start_list(&mut self, list: Address) {
        let unnamed = (ARGUMENTS.len() - self.named_registers()) as i64;
        let next =
            self.take_address(incoming(self.abi.own.arguments.stack_bytes as i64 - 8 * unnamed));
        self.store_to(Type::ADDRESS, list, next);
    }
}

impl Selector<'_> {
    #[inline]
    fn has(&self, features: Features) -> bool {
        self.target.has(features)
    }

    fn named_registers(&self) -> usize {
        self.abi.own.arguments.ints_used.min(ARGUMENTS.len())
    }

    fn number_in_register(&mut self, number: i128) -> Reg {
        self.number(number as i64)
    }

    fn select_jump_table(&mut self, index: Value) {
        let table = Operand::Reg(self.anchor_reg(Anchor::JumpTable(self.block())));
        let entry = if self.has(Features::ZBA) {
            self.emit_nested(SH2ADD, 8, &[Operand::Value(index), table])
        } else {
            let offset =
                self.emit_nested(SLL_IMM, 8, &[Operand::Value(index), Operand::Immediate(2)]);
            self.emit_nested(ADD, 8, &[Operand::Reg(offset), table])
        };
        let distance = self.temporary(Type::I64);
        self.emit(Address::at(entry).apply(Inst::new(LOAD_SIGNED, 4, &[distance])));
        let destination = self.emit_nested(ADD, 8, &[Operand::Reg(distance), table]);
        self.emit_plain(GOTO_INDIRECT, &[destination]);
    }

    fn select_thread_local(&mut self, value: Value) {
        let (symbol, result, offset) =
            (self.graph[value].symbol(), self.result(value), self.temporary(Type::I64));
        let of_symbol = |opcode, regs: &[Reg], relocation| Inst {
            relocation,
            ..Inst::new(opcode, 8, regs).with_anchor(Anchor::Symbol(symbol))
        };
        match self.module.symbols[symbol].thread_local {
            Some(TlsModel::LocalExec) => {
                self.emit(of_symbol(LUI, &[offset], TPREL_HI.code));
                let near = self.emit_nested(ADD, 8, &[offset, TP].map(Operand::Reg));
                self.emit(of_symbol(ADD_IMM, &[result, near], TPREL_LO.code));
            }
            Some(TlsModel::InitialExec) => {
                self.emit(of_symbol(THREAD_OFFSET, &[offset], reach::PLAIN));
                self.emit_plain(ADD, &[result, offset, TP]);
            }
            _ => {
                self.emit(of_symbol(THREAD_PAIR, &[A0], reach::PLAIN));
                risc::call_runtime(self, "__tls_get_addr", &[A0]);
                self.copy(Type::ADDRESS, result, A0);
            }
        }
    }
}

/// The width at which to compute a value of type `ty`.
#[inline]
fn natural_width(ty: Type) -> u8 {
    if ty.bits() == 32 { 4 } else { 8 }
}
