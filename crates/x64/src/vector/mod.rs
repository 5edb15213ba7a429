//! Vector code, from SSE2 to AVX2, and the `llvm.x86` intrinsics.
//!
//! Arithmetic is settled while legalizing: what is one instruction stays for `rules/vector.rules`,
//! and [`lower`] makes the rest. Moving lanes about stays generic until selection, so that it can
//! be folded meanwhile, and is then done by [`lanes`] and [`shuffle`].

mod constants;
mod intrinsics;
mod lanes;
mod legality;
mod lower;
mod memory;
mod node;
mod shuffle;

pub(crate) use constants::{Constants, constant};
pub(crate) use intrinsics::{intrinsic, masked_access, restate};
pub(crate) use lanes::is_lowest_part;
pub(crate) use legality::{is_legal, is_legal_type};
use node::Instruction;
use sedge_codegen::mir::Opcode;
use sedge_dag::{Error, Op, Result, Value};
use smallvec::SmallVec;

use crate::op;
use crate::select::{Operand, Selector};
use crate::table::Row;

/// Selects an intrinsic, or a node with a vector result or operand that no rule matches.
pub(crate) fn select(selector: &mut Selector<'_>, value: Value) -> Result<()> {
    let node = &selector.graph[value];
    match (node.op, Instruction::of(node)) {
        (_, Some(Instruction { opcode: opcode @ (op::PMINSD | op::PMAXSD), .. })) => {
            selector.select_extreme_dwords(value, opcode == op::PMINSD);
        }
        (_, Some(instruction)) => selector.select_instruction(value, instruction),
        (Op::Intrinsic, _) => return selector.select_intrinsic(value),
        (Op::Shuffle, _) => selector.select_shuffle(value),
        (Op::Splat, _) => selector.select_splat(value),
        (Op::BuildVector, _) => selector.select_build(value),
        (Op::Insert, _) => selector.select_insert(value),
        (Op::Extract, _) => selector.select_extract(value),
        (op, _) => {
            return Err(Error::Internal(format!(
                "no instruction for `{}` of {}",
                op.name(),
                node.ty
            )));
        }
    }
    Ok(())
}

/// The row for lanes of `size` bytes, among those for bytes, words, dwords and qwords.
fn by_size(size: u8, rows: [Opcode; 4]) -> Opcode {
    rows[size.ilog2() as usize]
}

impl Selector<'_> {
    fn select_instruction(&mut self, value: Value, instruction: Instruction) {
        let Instruction { opcode, width, immediate } = instruction;
        let mut operands: SmallVec<[Operand; 4]> =
            self.graph.operands(value).iter().copied().map(Operand::Value).collect();
        // A widening reads only a part of its operand.
        if let [Operand::Value(source)] = operands[..]
            && let Some(size) = Row::of(opcode).memory_size(1, width).filter(|&size| size < width)
            && let Some(address) = self.part_in_memory(source, 0, size.into())
        {
            operands[0] = Operand::Memory(address);
        }
        if Row::of(opcode).immediate.is_some() {
            operands.push(Operand::Immediate(immediate.into()));
        }
        let result = self.result(value);
        self.emit_row(opcode, width, result, &operands);
    }

    /// Does `pminsd` or `pmaxsd` without SSE4.1.
    fn select_extreme_dwords(&mut self, value: Value, is_minimum: bool) {
        let (node, result) = (&self.graph[value], self.result(value));
        let [a, b] = [0, 1].map(|index| Operand::Reg(self.reg(node.operand(index))));
        let keeps_a = self.emit_nested(op::PCMPGTD, 16, &if is_minimum { [b, a] } else { [a, b] });
        let keeps_a = Operand::Reg(keeps_a);
        if self.graph.splat_constant(node.operand(1)) == Some(0) {
            return self.emit_row(op::PAND, 16, result, &[a, keeps_a]);
        }
        let chosen = [(op::PAND, [a, keeps_a]), (op::PANDN, [keeps_a, b])]
            .map(|(row, operands)| Operand::Reg(self.emit_nested(row, 16, &operands)));
        self.emit_row(op::POR, 16, result, &chosen);
    }
}
