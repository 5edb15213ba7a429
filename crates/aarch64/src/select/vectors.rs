//! Vector constants, single lanes, and the sums that take in a product or an extension.

use sedge_codegen::legalize::vector::constant_lanes;
use sedge_codegen::mir::{Inst, Opcode, Reg, RegClass};
use sedge_codegen::risc::{Operand, Rows, Values};
use sedge_codegen::select::{Address, Moves, Selector as _};
use sedge_dag::{Op, Type, Value};
use smallvec::SmallVec;

use super::Selector;
use crate::op::*;
use crate::reg::V0;
use crate::table::TABLE;
use crate::vector::{Row, extension};

/// The rows for a sum and for a difference that take in each kind of product.
const ACCUMULATING: [(Opcode, [Opcode; 2]); 3] =
    [(VMUL, [VMLA, VMLS]), (VUMULL, [VUMLAL, VUMLSL]), (VSMULL, [VSMLAL, VSMLSL])];

/// Those whose operands are both extended, and those whose second is: unsigned, and then signed.
const LONG: [[Opcode; 2]; 2] = [[VUADDL, VUSUBL], [VSADDL, VSSUBL]];
const WIDE: [[Opcode; 2]; 2] = [[VUADDW, VUSUBW], [VSADDW, VSSUBW]];

impl Selector<'_> {
    /// Selects a node on vectors that no rule describes, and says whether it is one.
    pub(super) fn select_vector(&mut self, value: Value) -> bool {
        let (graph, node) = (self.graph, self.graph[value]);
        match node.op {
            Op::Add | Op::Sub => return self.select_wide_sum(value).is_some(),
            Op::Target if let Some(row) = Row::of(graph, value) => {
                let operands = graph.operands(value).iter().map(|&it| Operand::Value(it));
                let operands: SmallVec<[Operand; 4]> =
                    operands.chain([Operand::Immediate(row.immediate.into())]).collect();
                let result = self.result(value);
                self.emit_row(row.opcode, row.width, result, &operands);
            }
            Op::Splat => {
                let result = self.result(value);
                self.splat(result, node.operand(0));
            }
            Op::Extract => {
                let (opcode, result) =
                    (if node.ty.is_int() { VGET_INT } else { VGET_FLOAT }, self.result(value));
                let operands =
                    [Operand::Value(node.operand(0)), Operand::Immediate(self.lane_of(value, 1))];
                self.emit_row(opcode, node.ty.bytes() as u8, result, &operands);
            }
            Op::Insert => {
                let into = Some(node.operand(0))
                    .filter(|&it| graph[it].op != Op::Undef)
                    .map(|it| self.reg(it));
                let result = self.result(value);
                self.insert(result, into, node.operand(1), self.lane_of(value, 2));
            }
            Op::BuildVector => self.select_build(value),
            Op::Shuffle => self.select_shuffle(value),
            _ => return false,
        }
        true
    }

    /// The constant index that is operand `position` of `value`, within its vector.
    fn lane_of(&self, value: Value, position: usize) -> i64 {
        let node = &self.graph[value];
        (self.graph[node.operand(position)].bits()
            % u64::from(self.graph.ty(node.operand(0)).lanes())) as i64
    }

    /// The vector register and the lane that hold the scalar `value`, unless an integer register does.
    fn as_lane(&mut self, value: Value) -> Option<(Reg, i64)> {
        match self.graph[value] {
            node if node.op == Op::Extract && self.can_repeat(value) => {
                Some((self.reg(node.operand(0)), self.lane_of(value, 1)))
            }
            node => node.ty.is_float().then(|| (self.reg(value), 0)),
        }
    }

    /// The address of `value`, if it is a load that can be done here by an instruction that adds no offset.
    fn as_bare_load(&mut self, value: Value) -> Option<Address> {
        let address = self.can_fold_load(value).then(|| self.graph[value].operand(0))?;
        let has_offset = matches!(self.graph[address].op, Op::Add | Op::Or | Op::Slot | Op::Symbol);
        (!has_offset).then(|| Address::at(self.reg(address)))
    }

    fn splat(&mut self, result: Reg, scalar: Value) {
        let width = self.graph.ty(scalar).bytes() as u8;
        if let Some(address) = self.as_bare_load(scalar) {
            self.emit(address.apply(Inst::new(VLOAD_SPLAT, width, &[result])));
        } else if let Some((source, lane)) = self.as_lane(scalar) {
            self.emit(Inst::new(VDUP_LANE, width, &[result, source]).with_immediate(lane));
        } else {
            self.emit_row(VDUP_INT, width, result, &[Operand::Value(scalar)]);
        }
    }

    /// Makes `result` the vector `into` with `scalar` in one lane. Without it, the rest hold anything.
    fn insert(&mut self, result: Reg, into: Option<Reg>, scalar: Value, lane: i64) {
        let ty = self.graph.ty(scalar);
        let width = ty.bytes() as u8;
        match into {
            None if lane == 0 && self.can_fold_load(scalar) => {
                let address = self.address_of(scalar);
                self.emit(address.apply(Inst::new(LOAD_FLOAT, width, &[result])));
            }
            None if lane == 0 && ty.is_float() => self.move_to(result, scalar),
            None if lane == 0 && self.graph[scalar].op != Op::Extract => {
                self.emit_row(TO_FLOAT, width.max(4), result, &[Operand::Value(scalar)])
            }
            None => self.splat(result, scalar),
            Some(into) => {
                let insertion = if let Some(address) = self.as_bare_load(scalar) {
                    address.apply(Inst::new(VLOAD_LANE, width, &[result, into]))
                } else if let Some((source, from)) = self.as_lane(scalar) {
                    Inst {
                        modifiers: from as u16,
                        ..Inst::new(VSET_LANE, width, &[result, into, source])
                    }
                } else {
                    Inst::new(VSET_INT, width, &[result, into, self.reg_or_zero(scalar)])
                };
                self.emit(insertion.with_immediate(lane));
            }
        }
    }

    /// Starts from the constant lanes, or else from the commonest, and inserts the others.
    fn select_build(&mut self, value: Value) {
        let (graph, ty, lanes) = (self.graph, self.graph.ty(value), self.graph.operands(value));
        let is_constant = |lane: Value| matches!(graph[lane].op, Op::Const | Op::FloatConst);
        let count = |wanted: Value| {
            lanes.iter().filter(|&&lane| lane == wanted && graph[lane].op != Op::Undef).count()
        };
        let commonest =
            lanes.iter().copied().max_by_key(|&lane| count(lane)).filter(|&lane| count(lane) > 1);
        let has_constants = lanes.iter().filter(|&&lane| is_constant(lane)).count() > 1;
        let mut vector = if has_constants {
            let maker = self.maker_of_lanes(
                ty,
                lanes.iter().map(|&lane| is_constant(lane).then(|| graph[lane].bits())),
            );
            Some(self.mir.new_constant(RegClass::Vector, 16, maker))
        } else {
            commonest.map(|scalar| {
                let filled = self.temporary(ty);
                self.splat(filled, scalar);
                filled
            })
        };
        for (&scalar, lane) in lanes.iter().zip(0..) {
            let is_there =
                if has_constants { is_constant(scalar) } else { Some(scalar) == commonest };
            if !is_there && graph[scalar].op != Op::Undef {
                let next = self.temporary(ty);
                self.insert(next, vector.replace(next), scalar, lane);
            }
        }
        let result = self.result(value);
        self.emit(vector.map_or(Inst::new(Opcode::UNDEF, 16, &[result]), |vector| {
            Inst::copy(16, result, vector)
        }));
    }

    /// The one instruction that makes the constant vector `value`.
    pub(super) fn vector_maker(&mut self, value: Value) -> Inst {
        let lanes =
            constant_lanes(self.graph, value).expect("a placeless vector has constant lanes");
        self.maker_of_lanes(self.graph.ty(value), lanes.into_iter())
    }

    /// The one instruction that makes a `ty` of these lanes, of which those that are missing may be anything.
    pub(super) fn maker_of_lanes(
        &mut self,
        ty: Type,
        lanes: impl Iterator<Item = Option<u64>> + Clone,
    ) -> Inst {
        let (size, usual) =
            (ty.element().bytes() as usize, lanes.clone().flatten().next().unwrap_or(0));
        let mut bytes = [0; 16];
        for (place, lane) in bytes.chunks_mut(size).zip(lanes.clone()) {
            place.copy_from_slice(&lane.unwrap_or(usual).to_le_bytes()[..size]);
        }
        let [low, high] =
            [0, 8].map(|at| i64::from_le_bytes(std::array::from_fn(|byte| bytes[at + byte])));
        let is_short = lanes.skip(8 / size).all(|lane| lane.is_none());
        let single = (low >> 32 == i64::from(low as i32))
            .then(|| f64::from(f32::from_bits(low as u32)).to_bits() as i64);
        let candidates =
            [(VNUMBER, 0, Some(low)), (VFLOAT_NUMBER, 8, Some(low)), (VFLOAT_NUMBER, 4, single)];
        let mut makers = candidates.into_iter().filter_map(|(opcode, width, number)| {
            Some(Inst::new(opcode, width, &[V0]).with_immediate(number?))
        });
        let immediate = makers.find(|maker| (is_short || low == high) && TABLE.fits(maker));
        immediate.unwrap_or_else(|| self.literal_load(&bytes[..if is_short { 8 } else { 16 }]))
    }

    /// Selects a sum or a difference together with a product or an extension, if it has one.
    fn select_wide_sum(&mut self, value: Value) -> Option<()> {
        let (graph, node) = (self.graph, self.graph[value]);
        let (a, b, which) = (node.operand(0), node.operand(1), usize::from(node.op == Op::Sub));
        let orders = &[(a, b), (b, a)][..2 - which];
        let source = |of: Value, at: usize| Operand::Value(graph[of].operand(at));
        let accumulating = orders.iter().find_map(|&(total, product)| {
            let row = Row::of(graph, product).filter(|_| self.can_fold(product))?;
            let (_, opcodes) = ACCUMULATING.iter().find(|known| known.0 == row.opcode)?;
            Some((
                opcodes[which],
                row.width,
                vec![Operand::Value(total), source(product, 0), source(product, 1)],
            ))
        });
        let (opcode, width, operands) = accumulating.or_else(|| {
            orders.iter().find_map(|&(a, b)| {
                let kind @ (is_signed, width) =
                    extension(graph, b).filter(|_| self.can_repeat(b))?;
                let (opcodes, first) = if extension(graph, a) == Some(kind) {
                    (LONG, source(a, 0))
                } else {
                    (WIDE, Operand::Value(a))
                };
                Some((opcodes[usize::from(is_signed)][which], width, vec![first, source(b, 0)]))
            })
        })?;
        let result = self.result(value);
        self.emit_row(opcode, width, result, &operands);
        Some(())
    }
}
