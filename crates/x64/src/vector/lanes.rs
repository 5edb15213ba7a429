//! Moving scalars into and out of the lanes of vector registers.

use sedge_codegen::mir::{Inst, Opcode, Reg};
use sedge_codegen::select::Moves;
use sedge_dag::{Graph, Node, Op, Type, Value};
use smallvec::SmallVec;

use super::by_size;
use super::constants::bytes_of_lanes;
use super::shuffle::{ANY, SECOND};
use crate::select::{Operand, Selector, natural_width};
use crate::{Features, op};

/// The type of any small register.
const SMALL: Type = Type::I8.by(16);

/// Whether the `Shuffle` or `Extract` `node` is the start of its operand's register, as it stands.
pub(crate) fn is_lowest_part(graph: &Graph, node: &Node) -> bool {
    if node.op == Op::Extract {
        return node.ty.is_float() && graph.constant(node.operand(1)) == Some(0);
    }
    node.ty.bits() < graph.ty(node.operand(0)).bits()
        && graph.shuffle_mask(node).iter().zip(0..).all(|(&pick, lane)| pick < 0 || pick == lane)
}

impl Selector<'_> {
    /// An operand whose lowest lane is `scalar`.
    fn in_lowest_lane(&mut self, scalar: Value) -> Operand {
        let ty = self.graph.ty(scalar);
        if ty.is_float() {
            return Operand::Value(scalar);
        }
        let reg = self.temporary(SMALL);
        self.emit_row(op::MOVD_FROM_INT, natural_width(ty), reg, &[Operand::Value(scalar)]);
        Operand::Reg(reg)
    }

    /// The index of an `Extract` or `Insert`.
    fn lane_index(&self, value: Value) -> u8 {
        let index = self.graph.operands(value).last().and_then(|&index| self.graph.constant(index));
        index.expect("legalizing leaves only constant lane indices") as u8
    }

    pub(super) fn select_splat(&mut self, value: Value) {
        let (ty, scalar, result) =
            (self.graph.ty(value), self.graph[value].operand(0), self.result(value));
        let from_memory = match (ty.element_bits(), ty.bits()) {
            _ if !self.cx.can_fold_load(scalar) => None,
            (8, _) => Some(op::VPBROADCASTB),
            (16, _) => Some(op::VPBROADCASTW),
            (32, _) => Some(op::VBROADCASTSS_LOAD),
            (_, 128) => Some(op::MOVDDUP),
            _ => Some(op::VBROADCASTSD_LOAD),
        };
        let width = ty.bytes() as u8;
        if let Some(opcode) = from_memory.filter(|&opcode| self.target.supports(opcode, width)) {
            let address = self.address_of(&self.graph[scalar]);
            return self.emit_row(opcode, width, result, &[Operand::Memory(address)]);
        }
        let lowest = self.in_lowest_lane(scalar);
        self.move_lanes(result, ty, [lowest; 2], |_| 0);
    }

    pub(super) fn select_build(&mut self, value: Value) {
        let (ty, lanes, result) =
            (self.graph.ty(value), self.graph.operands(value), self.result(value));
        if ty.bits() == 128 {
            let built = self.build(lanes);
            return self.move_lanes(result, ty, [built; 2], |lane| {
                (lane as u32 * ty.element().bytes()) as i8
            });
        }
        let (low, high) = lanes.split_at(lanes.len() / 2);
        let halves = [low, high].map(|half| self.build(half));
        let graph = self.graph;
        self.move_lanes(result, ty, halves, |lane| match graph[lanes[lane]].op {
            Op::Undef => ANY,
            _ => (lane / low.len()) as i8 * SECOND + (lane % low.len() * 16 / low.len()) as i8,
        });
    }

    /// A small register with these lanes.
    fn build(&mut self, lanes: &[Value]) -> Operand {
        let (graph, ty) = (self.graph, self.graph.ty(lanes[0]));
        let is_undefined = |lane: &Value| graph[*lane].op == Op::Undef;
        let constant = |&lane: &Value| {
            matches!(graph[lane].op, Op::Const | Op::FloatConst).then(|| graph[lane].bits())
        };
        let is_variable = |lane: &Value| !is_undefined(lane) && constant(lane).is_none();
        if lanes[1..].iter().all(is_undefined) {
            return self.in_lowest_lane(lanes[0]);
        }
        // A move from an integer register, or from memory, clears the other lanes.
        let can_clear = ty.bits() >= 32 && (ty.is_int() || self.cx.can_fold_load(lanes[0]));
        let starts_with_move = is_variable(&lanes[0])
            && lanes.iter().filter_map(constant).all(|bits| bits == 0 && can_clear);
        let is_one_move = starts_with_move && !lanes[1..].iter().any(is_variable);
        if ty.bits() >= 32
            && !self.has(Features::SSE4_1)
            && !is_one_move
            && lanes.iter().any(is_variable)
        {
            return self.unpack_all(lanes);
        }
        let mut vector = if starts_with_move && can_clear {
            let reg = self.temporary(SMALL);
            self.emit_row(op::MOVD_FROM_INT, natural_width(ty), reg, &[Operand::Value(lanes[0])]);
            Operand::Reg(reg)
        } else if starts_with_move {
            self.in_lowest_lane(lanes[0])
        } else {
            let constants: SmallVec<[Option<u64>; 16]> = lanes.iter().map(constant).collect();
            Operand::Reg(self.constant_of(&bytes_of_lanes(ty, &constants)))
        };
        let step = if ty == Type::I8 && !self.has(Features::SSE4_1) { 2 } else { 1 };
        for (group, index) in lanes.chunks(step).zip(0..) {
            if group[usize::from(index == 0 && starts_with_move)..].iter().any(is_variable) {
                let next = self.temporary(SMALL);
                match *group {
                    [low, high] => self.insert_bytes(next, vector, low, high, index),
                    _ => self.insert(next, vector, group[0], index),
                }
                vector = Operand::Reg(next);
            }
        }
        vector
    }

    /// Builds two or four `lanes` by unpacking halves.
    fn unpack_all(&mut self, lanes: &[Value]) -> Operand {
        let is_zero = |lane: Value| self.graph.constant(lane) == Some(0);
        match *lanes {
            [only] if is_zero(only) => return Operand::Reg(self.constant_of(&[0; 16])),
            [only] => return self.in_lowest_lane(only),
            [low, high] if is_zero(high) => return self.unpack_all(&[low]),
            _ => {}
        }
        let (low, high) = lanes.split_at(lanes.len() / 2);
        let (ty, first) = (self.graph.ty(lanes[0]), self.unpack_all(low));
        if high.iter().all(|&lane| self.graph[lane].op == Op::Undef) {
            return first;
        }
        let result = self.temporary(SMALL);
        if ty.bits() == 64 {
            self.insert(result, first, high[0], 1);
        } else {
            let second = if low == high { first } else { self.unpack_all(high) };
            let rows = if ty.is_float() {
                [op::UNPCKLPS, op::UNPCKLPD]
            } else {
                [op::PUNPCKLDQ, op::PUNPCKLQDQ]
            };
            self.emit_row(rows[low.len() - 1], 16, result, &[first, second]);
        }
        Operand::Reg(result)
    }

    /// Inserts two bytes as word `index`.
    fn insert_bytes(&mut self, result: Reg, vector: Operand, low: Value, high: Value, index: u8) {
        let low = self.emit_nested(op::MOVZX8, 4, &[Operand::Value(low)]);
        let high = self.reg(high);
        let high = self.emit_nested(op::SHL_IMM, 4, &[Operand::Reg(high), Operand::Immediate(8)]);
        let word = self.emit_nested(op::OR, 4, &[high, low].map(Operand::Reg));
        self.emit_row(
            op::PINSRW,
            16,
            result,
            &[vector, Operand::Reg(word), Operand::Immediate(index.into())],
        );
    }

    pub(super) fn select_insert(&mut self, value: Value) {
        let (node, result) = (&self.graph[value], self.result(value));
        self.insert(
            result,
            Operand::Value(node.operand(0)),
            node.operand(1),
            self.lane_index(value),
        );
    }

    fn insert(&mut self, result: Reg, vector: Operand, scalar: Value, index: u8) {
        let (ty, is_load) = (self.graph.ty(scalar), self.cx.can_fold_load(scalar));
        if is_load && (ty.bits(), index) == (64, 1) {
            let address = self.address_of(&self.graph[scalar]);
            return self.emit_row(op::MOVHPS_LOAD, 16, result, &[vector, Operand::Memory(address)]);
        }
        let (opcode, immediate) = match ty {
            Type::I8 => (op::PINSRB, index),
            Type::I16 => (op::PINSRW, index),
            Type::I32 => (op::PINSRD, index),
            Type::I64 => (op::PINSRQ, index),
            _ => (if is_load { op::INSERTPS_LOAD } else { op::INSERTPS }, index << 4),
        };
        if ty != Type::F64 && self.target.supports(opcode, 16) {
            let operands = [vector, Operand::Value(scalar), Operand::Immediate(immediate.into())];
            return self.emit_row(opcode, 16, result, &operands);
        }
        let (lowest, size) = (self.in_lowest_lane(scalar), ty.bytes() as u8);
        let first_byte =
            |lane| if lane == index.into() { SECOND } else { (lane as u8 * size) as i8 };
        self.move_lanes(result, ty.by(16 / ty.bytes()), [vector, lowest], first_byte);
    }

    pub(super) fn select_extract(&mut self, value: Value) {
        let (ty, vector) = (self.graph.ty(value), self.graph[value].operand(0));
        let (index, result) = (self.lane_index(value), self.result(value));
        let size = ty.bytes() as u8;
        if let Some(address) = self.part_in_memory(vector, (index * size).into(), size.into()) {
            let opcode = if ty.is_float() {
                op::MOVS_LOAD
            } else {
                by_size(size, [op::MOVZX8, op::MOVZX16, op::LOAD, op::LOAD])
            };
            return self.emit_row(opcode, natural_width(ty), result, &[Operand::Memory(address)]);
        }
        let mut source = self.reg(vector);
        let at = |reg, index: u8| [Operand::Reg(reg), Operand::Immediate(index.into())];
        let opcode = by_size(size, [op::PEXTRB, op::PEXTRW, op::PEXTRD, op::PEXTRQ]);
        if index > 0 && ty.is_int() && self.target.supports(opcode, 16) {
            return self.emit_row(opcode, 16, result, &at(source, index));
        }
        if index > 0 && ty == Type::I8 {
            if index.is_multiple_of(2) {
                return self.emit_row(op::PEXTRW, 16, result, &at(source, index / 2));
            }
            let word = self.emit_nested(op::PEXTRW, 16, &at(source, index / 2));
            return self.emit_row(op::SHR_IMM, 4, result, &at(word, 8));
        }
        if index > 0 {
            let moved = self.temporary(SMALL);
            let first_byte = |lane| if lane == 0 { (index * size) as i8 } else { ANY };
            self.move_lanes(moved, self.graph.ty(vector), [Operand::Reg(source); 2], first_byte);
            source = moved;
        }
        if ty.is_float() {
            self.emit(Inst::copy(size, result, source));
        } else {
            self.emit_row(op::MOVD_TO_INT, natural_width(ty), result, &[Operand::Reg(source)]);
        }
    }

    /// The row that stores the lane that the `Extract` `lane` takes, its width, and whether it
    /// takes the index.
    fn lane_store(&self, lane: Value) -> Option<(Opcode, u8, bool)> {
        let size = self.graph.ty(lane).bytes() as u8;
        let row = match (size, self.lane_index(lane)) {
            (4 | 8, 0) => (op::MOVS_STORE, size, false),
            (8, _) => (op::MOVHPS_STORE, 16, false),
            _ => (by_size(size, [op::PEXTRB, op::PEXTRW_STORE, op::PEXTRD, op::PEXTRQ]), 16, true),
        };
        self.target.supports(row.0, row.1).then_some(row)
    }

    pub(crate) fn can_store_lane(&self, lane: Value) -> bool {
        self.lane_store(lane).is_some()
    }

    /// Selects a `Store` of a lane that [can be stored](Selector::can_store_lane) directly.
    pub(crate) fn select_lane_store(&mut self, store: Value) {
        let (node, lane) = (&self.graph[store], self.graph[store].operand(1));
        let Some((opcode, width, takes_index)) = self.lane_store(lane) else { return };
        let operands = [
            Operand::Memory(self.address_of(node)),
            Operand::Reg(self.reg(self.graph[lane].operand(0))),
            Operand::Immediate(self.lane_index(lane).into()),
        ];
        self.emit_row(opcode, width, Reg::NONE, &operands[..2 + usize::from(takes_index)]);
    }
}
