//! Instruction selection for AArch64. Most computations are selected by the rules in `rules/`.
//!
//! Flags are never kept: whoever needs a condition computes it anew, just before.

mod atomics;
mod carries;
mod conditions;
mod shuffles;
mod vectors;

use sedge_codegen::derefs_to_context;
use sedge_codegen::mir::{self, Anchor, Inst, Reg};
use sedge_codegen::risc::{Operand, Rows, Selects, Values};
use sedge_codegen::select::{Address, Context, Moves, Select, Selector as _};
use sedge_dag::module::TlsModel;
use sedge_dag::{Flags, Node, Op, Result, Type, Value};

use crate::architecture::{TPREL_HI, TPREL_LOW};
use crate::field::mode;
use crate::op::*;
use crate::table::TABLE;
use crate::{Aarch64, Features, number, peephole, reg, syntax};

include!(concat!(env!("OUT_DIR"), "/rules.rs"));

/// The selection of one function.
pub(crate) struct Selector<'a> {
    cx: Context<'a>,
    target: &'a Aarch64,
}
derefs_to_context!(Selector);

impl Select for Aarch64 {
    fn select<'a>(&'a self, cx: Context<'a>) -> Result<()> {
        Selector { cx, target: self }.run()
    }

    fn peephole(&self, function: &mut mir::Function) {
        peephole::run(function);
    }
}

impl<'a> Selects<'a> for Selector<'a> {
    type Isa = Aarch64;

    #[inline]
    fn target(&self) -> &'a Aarch64 {
        self.target
    }

    fn restrict_registers(&mut self) {
        self.mir.partly_preserved = reg::SAVED_VECTORS;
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
                self.emit_plain(THREAD_POINTER, &[result]);
            }
            Op::Prefetch => {
                // The levels of cache count the other way from locality, whose least means streaming.
                let hint = [1, 4, 2, 0][node.detail as usize % 4] | i64::from(node.detail & 4) << 2;
                let address = Address::at(self.reg(node.operand(0)));
                self.emit(address.apply(Inst::new(PREFETCH, 8, &[]).with_immediate(hint)));
            }
            _ if (node.ty.is_vector() || node.op == Op::Extract) && self.select_vector(value) => {}
            _ => return Ok(self.select_by_rules(value, node).is_some()),
        }
        Ok(true)
    }

    fn float_maker(&mut self, value: Value) -> Inst {
        let node = self.graph[value];
        if node.ty.is_vector() {
            return self.vector_maker(value);
        }
        let (bits, width) = (node.float_bits(), natural_width(node.ty));
        let double = if node.ty == Type::F32 {
            f64::from(f32::from_bits(bits as u32)).to_bits()
        } else {
            bits as u64
        };
        let by_way_of_int = Inst::new(FLOAT_BITS, width, &[]).with_immediate(bits as i64);
        match node.ty {
            _ if bits == 0 && self.target.has(Features::NEON) => Inst::new(VNUMBER, 0, &[]),
            _ if bits == 0 => Inst::new(TO_FLOAT, 8, &[]),
            Type::F32 | Type::F64 if number::float_byte(double).is_some() => {
                Inst::new(FLOAT_NUMBER, width, &[]).with_immediate(double as i64)
            }
            _ if width <= 8 && TABLE.fits(&Inst { opcode: NUMBER, ..by_way_of_int }) => {
                by_way_of_int
            }
            _ => self.literal_load(&bits.to_le_bytes()[..width.into()]),
        }
    }

    fn indexed(&mut self, sum: Value, size: u8) -> Option<Address> {
        let (graph, node) = (self.graph, self.graph[sum]);
        if !self.is_worth_folding(sum, &node) {
            return None;
        }
        let as_index = |mut index: Value| {
            let (shift, mut address) = (&graph[index], Address::default());
            if shift.op == Op::Shl
                && graph.constant(shift.operand(1)) == Some(size.ilog2().into())
                && self.is_worth_folding(index, shift)
            {
                (index, address.scale) = (shift.operand(0), size.ilog2() as u8);
            }
            let extension = &graph[index];
            if matches!(extension.op, Op::ZExt | Op::SExt)
                && graph.ty(extension.operand(0)) == Type::I32
                && !self.is_free_conversion(index)
                && self.can_repeat(index)
            {
                address.modifiers = if extension.op == Op::ZExt {
                    mode::UNSIGNED_INDEX
                } else {
                    mode::SIGNED_INDEX
                };
                index = extension.operand(0);
            }
            (index, address)
        };
        let [a, b] = [0, 1].map(|at| node.operand(at));
        let (base, (index, address)) = match as_index(b) {
            (index, _) if index == b && as_index(a).0 != a => (b, as_index(a)),
            found => (a, found),
        };
        Some(Address { base: self.reg(base), index: self.reg(index), ..address })
    }

    fn set_from_flags(&mut self, condition: u8, result: Reg) {
        self.emit(Inst { condition, ..Inst::new(CSET, 4, &[result]) });
    }

    fn strip_signature(&mut self, result: Reg, kept: Reg) {
        self.emit_plain(STRIP_SIGN, &[result, kept]);
    }

    fn guard_base(&mut self, name: &[u8]) -> Reg {
        match syntax::system_register(&String::from_utf8_lossy(name).to_ascii_lowercase()) {
            Some(code) => self.emit_nested(READ_SYSTEM, 8, &[Operand::Immediate(code)]),
            None => self.emit_nested(THREAD_POINTER, 8, &[]),
        }
    }

    fn make_register_save_area(&mut self) {
        self.make_areas();
    }

    fn fill_register_save_area(&mut self) {
        self.fill_areas();
    }

    fn start_list(&mut self, list: Address) {
        self.fill_list(list);
    }
}

impl Selector<'_> {
    fn is_logical(&self, number: i128, bits: i128) -> bool {
        number::logical_of_width(number as i64, bits as u32).is_some()
    }

    fn select_jump_table(&mut self, index: Value) {
        let (table, distance) =
            (self.anchor_reg(Anchor::JumpTable(self.block())), self.temporary(Type::I64));
        let entry = Address::at(table).indexed(self.reg(index), 4);
        self.emit(entry.apply(Inst::new(LOAD_SIGNED, 4, &[distance])));
        let destination = self.emit_nested(ADD, 8, &[table, distance].map(Operand::Reg));
        self.emit_plain(GOTO_INDIRECT, &[destination]);
    }

    /// These are the sequences that linkers recognize and relax.
    fn select_thread_local(&mut self, value: Value) {
        let (symbol, result) = (self.graph[value].symbol(), self.result(value));
        let [thread, first, offset] = [(); 3].map(|()| self.temporary(Type::I64));
        let of_symbol = |inst: Inst, relocation| Inst {
            relocation,
            ..inst.with_anchor(Anchor::Symbol(symbol))
        };
        match self.module.symbols[symbol].thread_local {
            Some(TlsModel::LocalExec) => {
                self.emit_plain(THREAD_POINTER, &[thread]);
                self.emit(of_symbol(Inst::new(ADD_IMM, 8, &[first, thread]), TPREL_HI.code));
                return self
                    .emit(of_symbol(Inst::new(ADD_IMM, 8, &[result, first]), TPREL_LOW.code));
            }
            Some(TlsModel::InitialExec) => {
                self.emit(of_symbol(Inst::new(THREAD_OFFSET, 8, &[offset]), 0))
            }
            _ => {
                self.emit(of_symbol(Inst::new(THREAD_DESCRIPTOR, 8, &[]), 0));
                self.copy(Type::I64, offset, reg::X0);
            }
        }
        self.emit_plain(THREAD_POINTER, &[thread]);
        self.emit_plain(ADD, &[result, thread, offset]);
    }
}

/// The width at which to compute a value of type `ty`: for a vector, the size of its lanes.
#[inline]
fn natural_width(ty: Type) -> u8 {
    if ty.is_vector() { ty.element().bytes() as u8 } else { ty.bytes().max(4) as u8 }
}
