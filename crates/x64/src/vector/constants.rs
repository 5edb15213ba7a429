//! Constant vectors: all zeros and all ones are idioms, and the rest are read from memory.

use sedge_codegen::legalize::vector::constant_lanes;
use sedge_codegen::mir::{Inst, Reg, RegClass};
use sedge_dag::{Graph, Op, Type, Value};
use smallvec::SmallVec;

use crate::op;
use crate::select::{Address, Operand, Selector};

type Bytes = SmallVec<[u8; 32]>;

/// The registers of the latest constants, by a hash of their bytes. Equal bytes come from vectors
/// of different types, and from shuffles that the graph never sees.
#[derive(Default)]
pub(crate) struct Constants([(Bytes, Reg); 16]);

/// The register of the constant vector `value`.
pub(crate) fn constant(selector: &mut Selector<'_>, value: Value) -> Reg {
    selector.constant_of(&bytes_of(selector.graph, value))
}

/// The bytes of these lanes of `ty`. Those that are left out repeat another.
pub(super) fn bytes_of_lanes(ty: Type, lanes: &[Option<u64>]) -> Bytes {
    let filler = lanes.iter().find_map(|&lane| lane).unwrap_or(0);
    let size = ty.element().bytes() as usize;
    lanes
        .iter()
        .flat_map(|lane| lane.unwrap_or(filler).to_le_bytes().into_iter().take(size))
        .collect()
}

fn bytes_of(graph: &Graph, constant: Value) -> Bytes {
    bytes_of_lanes(graph.ty(constant), &constant_lanes(graph, constant).unwrap_or_default())
}

fn is_all(bytes: &[u8], byte: u8) -> bool {
    bytes.iter().all(|&each| each == byte)
}

/// Whether no idiom makes `constant`.
pub(super) fn needs_literal(graph: &Graph, constant: Value) -> bool {
    let bytes = bytes_of(graph, constant);
    graph[constant].op != Op::Undef && !is_all(&bytes, 0) && !is_all(&bytes, 0xff)
}

impl Selector<'_> {
    /// A constant register that holds `bytes`.
    pub(super) fn constant_of(&mut self, bytes: &[u8]) -> Reg {
        let hash = bytes.iter().fold(0, |hash: usize, &byte| (31 * hash + usize::from(byte)) % 251);
        let entry = hash % self.vectors.0.len();
        if *self.vectors.0[entry].0 != *bytes {
            self.vectors.0[entry] = (bytes.into(), self.new_constant_of(bytes));
        }
        self.vectors.0[entry].1
    }

    fn new_constant_of(&mut self, bytes: &[u8]) -> Reg {
        let width = bytes.len() as u8;
        let maker = if is_all(bytes, 0) {
            Inst::new(op::ZERO_VECTOR, 16, &[Reg::NONE])
        } else if is_all(bytes, 0xff) {
            Inst::new(op::ONES_VECTOR, width, &[Reg::NONE])
        } else {
            let load = Inst::new(self.target.pick(op::MOVAPS), width, &[Reg::NONE, Reg::MEMORY]);
            self.literal(bytes).apply(load)
        };
        self.cx.mir.new_constant(RegClass::Vector, width, maker)
    }

    /// `bytes` as an operand that may be memory, unless a loop could keep them in a register.
    pub(super) fn constant_operand(&mut self, bytes: &[u8]) -> Operand {
        match self.cx.flow.loop_of(self.cx.block()) {
            Some(_) => Operand::Reg(self.constant_of(bytes)),
            None => Operand::Memory(self.literal(bytes)),
        }
    }

    /// The address of a literal that holds the constant vector `value`.
    pub(crate) fn vector_literal(&mut self, value: Value) -> Address {
        self.literal(&bytes_of(self.graph, value))
    }

    /// A constant register of the type of `like`, with `bits` in each lane.
    pub(crate) fn lanes_with_bits(&mut self, like: Value, bits: i128) -> Reg {
        let ty = self.graph.ty(like);
        self.constant_of(&bytes_of_lanes(ty, &[Some(bits as u64); 32][..ty.lanes() as usize]))
    }
}
