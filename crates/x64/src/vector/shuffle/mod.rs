//! Shuffles. The planner turns a mask of bytes into a few moves, knowing nothing of the graph;
//! this file gives it its masks and turns its moves into instructions.

mod narrow;
mod plan;
#[cfg(test)]
mod tests;
mod wide;
mod words;

pub(super) use plan::{ANY, SECOND};
use plan::{Level, Mask, Move, Planner, Source, Step, ZERO};
use sedge_codegen::legalize::vector::constant_lanes;
use sedge_codegen::mir::{Inst, Opcode, Reg, RegClass};
use sedge_dag::{Type, Value};
use smallvec::SmallVec;

use super::by_size;
use super::lower::extension_row;
use crate::select::{Operand, Selector};
use crate::{Features, op};

/// What follows the inputs of a move's instruction.
enum Rest<'a> {
    Nothing,
    Immediate(u8),
    Constant(&'a [u8; 32]),
}

impl Selector<'_> {
    pub(super) fn select_shuffle(&mut self, value: Value) {
        let (graph, node) = (self.graph, &self.graph[value]);
        let inputs = [node.operand(0), node.operand(1)];
        let (count, picks) = (graph.ty(inputs[0]).lanes() as i32, graph.shuffle_mask(node));
        let constants = inputs.map(|input| constant_lanes(graph, input));
        let size = node.ty.element().bytes() as i8;
        let first_byte = |lane: usize| {
            let pick = usize::try_from(picks[lane]).ok()?;
            let (input, lane) = (pick / count as usize, pick % count as usize);
            match constants[input].as_ref().map(|lanes| lanes[lane]) {
                Some(None) => None,
                Some(Some(0)) => Some(ZERO),
                _ => Some(input as i8 * SECOND + lane as i8 * size),
            }
        };
        let result = self.result(value);
        let has_wide_inputs = graph.ty(inputs[0]).bits() == 256;
        if let Some(address) = self.part_in_memory(value, 0, node.ty.bytes()) {
            return self.emit_row(
                op::MOVUPS,
                node.ty.bytes() as u8,
                result,
                &[Operand::Memory(address)],
            );
        }
        let mask = mask_of(node.ty, |lane| first_byte(lane).unwrap_or(ANY));
        self.shuffle(result, node.ty, inputs.map(Operand::Value), &mask, has_wide_inputs);
    }

    /// Gives each lane of `result`, a `ty`, the lane of `inputs` that starts at the byte that
    /// `first_byte` names. The inputs are small.
    pub(super) fn move_lanes(
        &mut self,
        result: Reg,
        ty: Type,
        inputs: [Operand; 2],
        first_byte: impl Fn(usize) -> i8,
    ) {
        self.shuffle(result, ty, inputs, &mask_of(ty, first_byte), false);
    }

    fn shuffle(
        &mut self,
        result: Reg,
        ty: Type,
        inputs: [Operand; 2],
        mask: &Mask<32>,
        has_wide_inputs: bool,
    ) {
        let mut planner = Planner::new(self.shuffle_level());
        let last = if ty.bits() == 256 || has_wide_inputs {
            planner.wide(Source::FIRST, Source::SECOND, mask)
        } else {
            planner.narrow(Source::FIRST, Source::SECOND, &std::array::from_fn(|byte| mask[byte]))
        };
        let steps = planner.needed_for(last);
        let mut operands = SmallVec::<[Operand; 12]>::from_slice(&inputs);
        // A load is folded only where it is read once.
        for (source, operand) in [Source::FIRST, Source::SECOND].into_iter().zip(&mut operands) {
            let reads =
                steps.iter().flatten().flat_map(Step::reads).filter(|&&read| read == source);
            if let (Operand::Value(value), 2..) = (*operand, reads.count()) {
                *operand = Operand::Reg(self.reg(value));
            }
        }
        for step in &steps {
            let Some(step) = step else {
                operands.push(Operand::Reg(Reg::NONE));
                continue;
            };
            let is_last = operands.len() == last.index();
            let size = if step.is_wide { 32 } else { 16 };
            let reg = if step.action == Move::Zero {
                self.constant_of(&[0; 32][..size.into()])
            } else {
                let fits = is_last && u32::from(size) <= ty.bytes();
                let reg = if fits { result } else { self.cx.mir.new_reg(RegClass::Vector, size) };
                self.emit_move(reg, step, step.inputs.map(|input| operands[input.index()]), ty);
                reg
            };
            operands.push(Operand::Reg(reg));
        }
        let (from, size) = match operands[last.index()] {
            Operand::Value(value) => (self.reg(value), self.graph.ty(value).bytes().max(4)),
            Operand::Reg(reg) => (reg, self.cx.mir.virtual_regs[reg.virtual_index()].size.into()),
            Operand::Memory(_) | Operand::Immediate(_) => {
                unreachable!("inputs are values or registers")
            }
        };
        if from != result {
            self.emit(Inst::copy(size.min(ty.bytes()) as u8, result, from));
        }
    }

    fn shuffle_level(&self) -> Level {
        let levels = [
            (Features::AVX2, Level::Avx2),
            (Features::AVX, Level::Avx),
            (Features::SSE4_1, Level::Sse41),
            (Features::SSSE3, Level::Ssse3),
        ];
        levels
            .into_iter()
            .find(|&(features, _)| self.has(features))
            .map_or(Level::Sse2, |(_, level)| level)
    }

    fn emit_move(&mut self, result: Reg, step: &Step, [a, b]: [Operand; 2], ty: Type) {
        let width = if step.is_wide || step.action == Move::UpperHalf { 32 } else { 16 };
        let has_avx2 = self.has(Features::AVX2);
        let (opcode, rest) =
            row_for(step, ty.element().is_float() || width == 32 && !has_avx2, has_avx2);
        let mut operands = SmallVec::<[Operand; 4]>::from_slice(&[a, b][..step.reads().len()]);
        match (rest, step.action) {
            (Rest::Nothing, _) => {}
            (Rest::Immediate(immediate), _) => operands.push(Operand::Immediate(immediate.into())),
            (Rest::Constant(bytes), Move::CrossDwords(_)) => {
                operands.insert(0, Operand::Reg(self.constant_of(bytes)))
            }
            (Rest::Constant(bytes), Move::BlendBytes(_)) => {
                operands.push(Operand::Reg(self.constant_of(&bytes[..width])))
            }
            (Rest::Constant(bytes), _) => operands.push(self.constant_operand(&bytes[..width])),
        }
        self.emit_row(opcode, width as u8, result, &operands);
    }
}

/// The mask of bytes for a `ty`, given where each of its lanes starts.
fn mask_of(ty: Type, first_byte: impl Fn(usize) -> i8) -> Mask<32> {
    let (mut mask, size) = ([ANY; 32], ty.element().bytes() as usize);
    for (lane, bytes) in mask[..ty.bytes() as usize].chunks_mut(size).enumerate() {
        let first = first_byte(lane);
        for (byte, offset) in bytes.iter_mut().zip(0..) {
            *byte = if first < 0 { first } else { first + offset };
        }
    }
    mask
}

/// The instruction for a step, from among those for floats if `is_float` and there is a choice.
fn row_for(step: &Step, is_float: bool, has_avx2: bool) -> (Opcode, Rest<'_>) {
    use Rest::*;
    use op::*;
    let either = |of_ints, of_floats| if is_float { of_floats } else { of_ints };
    match &step.action {
        Move::Zero => (ZERO_VECTOR, Nothing),
        &Move::UnpackLow(size) => (
            by_size(
                size,
                [PUNPCKLBW, PUNPCKLWD, either(PUNPCKLDQ, UNPCKLPS), either(PUNPCKLQDQ, UNPCKLPD)],
            ),
            Nothing,
        ),
        &Move::UnpackHigh(size) => (
            by_size(
                size,
                [PUNPCKHBW, PUNPCKHWD, either(PUNPCKHDQ, UNPCKHPS), either(PUNPCKHQDQ, UNPCKHPD)],
            ),
            Nothing,
        ),
        &Move::Dwords(order) => {
            (if step.is_wide { either(PSHUFD, VPERMILPS_IMM) } else { PSHUFD }, Immediate(order))
        }
        &Move::LowWords(order) => (PSHUFLW, Immediate(order)),
        &Move::HighWords(order) => (PSHUFHW, Immediate(order)),
        &Move::DwordsOfBoth(order) => (SHUFPS, Immediate(order)),
        &Move::ShiftLeft(16, bytes) => (PSLLDQ, Immediate(bytes)),
        &Move::ShiftRight(16, bytes) => (PSRLDQ, Immediate(bytes)),
        &Move::ShiftLeft(size, bytes) => {
            ([PSLLW_IMM, PSLLD_IMM, PSLLQ_IMM][usize::from(size / 4)], Immediate(8 * bytes))
        }
        &Move::ShiftRight(size, bytes) => {
            ([PSRLW_IMM, PSRLD_IMM, PSRLQ_IMM][usize::from(size / 4)], Immediate(8 * bytes))
        }
        Move::SignedUpperWords => (PSRAD_IMM, Immediate(16)),
        &Move::Align(bytes) => (PALIGNR, Immediate(bytes)),
        &Move::BlendWords(bits) => (PBLENDW, Immediate(bits)),
        &Move::BlendDwords(bits) => {
            (if has_avx2 { either(VPBLENDD, BLENDPS) } else { BLENDPS }, Immediate(bits))
        }
        Move::BlendBytes(control) => (VPBLENDVB, Constant(control)),
        Move::Bytes(control) => (PSHUFB, Constant(control)),
        Move::PackWords => (PACKUSWB, Nothing),
        Move::PackDwords => (PACKSSDW, Nothing),
        Move::And(control) => (either(PAND, ANDPS), Constant(control)),
        Move::Or => (either(POR, ORPS), Nothing),
        &Move::ReplaceLowest(size) => (if size == 4 { MOVSS_LANE } else { MOVSD_LANE }, Nothing),
        Move::KeepLowQword => (MOVQ_LANE, Nothing),
        &Move::Broadcast(size) => {
            (by_size(size, [VPBROADCASTB, VPBROADCASTW, VPBROADCASTD, VPBROADCASTQ]), Nothing)
        }
        &Move::ZeroExtend(from, to) => (extension_row(false, from.into(), to.into()), Nothing),
        &Move::CrossQwords(order) => (VPERMQ, Immediate(order)),
        Move::CrossDwords(control) => (either(VPERMD, VPERMPS), Constant(control)),
        &Move::Halves(order) => (VPERM2F128, Immediate(order)),
        Move::UpperHalf => (either(VEXTRACTI128, VEXTRACTF128), Immediate(1)),
        Move::Concatenate => (either(VINSERTI128, VINSERTF128), Immediate(1)),
    }
}
