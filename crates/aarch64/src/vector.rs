//! Legalizing vectors for NEON. Only whole registers are legal; a shorter vector lies in the low lanes.
//!
//! What has no node of its own becomes a `Target` node that names a row of the table.

use sedge_codegen::legalize::vector::{Summand, VectorLowering, splat_constant};
use sedge_codegen::legalize::{Operation, Rebuild, Term};
use sedge_codegen::mir::Opcode;
use sedge_dag::{FloatCondition, Graph, IntCondition, Op, Type, Value};

use crate::op::*;
use crate::{Aarch64, Features};

/// What is added to a width for the form on the low half of a register.
const HALF: u8 = 16;

/// What the `detail` of a `Target` node says.
#[derive(Clone, Copy)]
pub(crate) struct Row {
    pub opcode: Opcode,
    pub width: u8,
    pub immediate: u8,
}

impl Row {
    fn new(opcode: Opcode, width: u8) -> Self {
        Self { opcode, width, immediate: 0 }
    }

    /// That of `value`, if it is such a node.
    pub fn of(graph: &Graph, value: Value) -> Option<Self> {
        let [low, high, width, immediate] = graph[value].detail.to_le_bytes();
        (graph[value].op == Op::Target).then_some(Self {
            opcode: Opcode(u16::from_le_bytes([low, high])),
            width,
            immediate,
        })
    }

    /// Adds the node, whose result is a `ty`.
    fn on(self, rebuild: &mut Rebuild<'_>, ty: Type, operands: &[Term]) -> Term {
        let detail = u32::from(self.opcode.0)
            | u32::from(self.width) << 16
            | u32::from(self.immediate) << 24;
        rebuild.add_legal(&Operation::new(Op::Target, ty, operands).with_detail(detail))
    }
}

/// If `value` is half of a register with its lanes extended, whether by their signs, and the width
/// that names that half.
pub(crate) fn extension(graph: &Graph, value: Value) -> Option<(bool, u8)> {
    let row = Row::of(graph, value).filter(|row| matches!(row.opcode, VSSHLL | VUSHLL))?;
    Some((row.opcode == VSSHLL, row.width))
}

fn lane_bytes(ty: Type) -> u8 {
    ty.element().bytes() as u8
}

/// The register of integers of this many bytes.
fn of_ints(bytes: u8) -> Type {
    Type::int(8 * u32::from(bytes)).by(16 / u32::from(bytes))
}

/// Whether selection takes `op`, whose result or first operand is a legal vector.
pub(crate) fn is_legal(op: Op, result: Type, operand: Type) -> bool {
    use Op::*;
    let bits = result.element_bits();
    match op {
        Splat | BuildVector | Shuffle | Extract | Insert => true,
        And | Or | Xor | Add | Sub | Abs | Shl | LShr | AShr | UAddSat | SAddSat | USubSat
        | SSubSat => true,
        FAdd | FSub | FMul | FDiv | Sqrt | FNeg | FAbs | Fma | MinNum | MaxNum | Minimum
        | Maximum => true,
        Floor | Ceil | FTrunc | Round | RoundEven | Rint | NearbyInt => true,
        SMin | SMax | UMin | UMax | UAverage | Ctlz => bits < 64,
        Ctpop | BitReverse => bits == 8,
        SToF | UToF | FToS | FToU => bits == operand.element_bits(),
        Bitcast => result.is_vector() && operand.is_vector(),
        _ => false,
    }
}

impl VectorLowering for Aarch64 {
    fn vector_widths(&self) -> Option<(u32, u32)> {
        self.has(Features::NEON).then_some((128, 128))
    }

    fn passes_short_vectors_as_doubles(&self) -> bool {
        self.has(Features::NEON)
    }

    fn lanewise(&self, rebuild: &mut Rebuild<'_>, operation: &Operation<'_>) -> Option<Term> {
        let (ty, width) = (operation.ty, lane_bytes(operation.ty));
        let is_zero = |it: Term| ty.element().is_int() && splat_constant(rebuild, it) == Some(0);
        Some(match (operation.op, operation.operands) {
            (Op::Mul, &[a, b]) => multiply(rebuild, a, b)?,
            (Op::Icmp, &[a, b]) => compare_ints(rebuild, operation.int_condition(), a, b),
            (Op::Fcmp, &[a, b]) => compare_floats(rebuild, operation.float_condition(), a, b),
            (Op::Select, &[mask, a, b]) if is_zero(b) => rebuild.binary(Op::And, a, mask),
            (Op::Select, &[mask, a, b]) if is_zero(a) => {
                let others = rebuild.not(mask);
                rebuild.binary(Op::And, b, others)
            }
            (Op::Select, operands) => Row::new(VSELECT, 1).on(rebuild, ty, operands),
            (Op::Ctpop, &[a]) => {
                let bytes = rebuild.bitcast(of_ints(1), a);
                let counts = rebuild.unary(Op::Ctpop, bytes);
                (0..width.ilog2()).fold(counts, |sums, log2| {
                    Row::new(VUADDLP, 1 << log2).on(rebuild, of_ints(2 << log2), &[sums])
                })
            }
            _ => return None,
        })
    }

    fn widen_lanes(
        &self,
        rebuild: &mut Rebuild<'_>,
        conversion: &Operation<'_>,
        source: Term,
        first: u32,
        to: Type,
    ) -> Option<Term> {
        let (op, is_doubled) = (conversion.op, lane_bytes(to) == 2 * lane_bytes(source.ty));
        let opcode = match op {
            Op::SExt | Op::SToF => VSSHLL,
            Op::ZExt | Op::AnyExt | Op::UToF => VUSHLL,
            _ if is_doubled && conversion.operand_type().element() != Type::BF16 => VFCVTL,
            _ => return None,
        };
        let (mut lanes, mut first) = (source, first);
        while lane_bytes(lanes.ty) < lane_bytes(to) {
            let (bytes, half) = (lane_bytes(lanes.ty), lanes.ty.lanes() / 2);
            let ty = match opcode {
                VFCVTL if bytes == 2 => Type::F32.by(4),
                VFCVTL => Type::F64.by(2),
                _ => of_ints(2 * bytes),
            };
            let width = if first < half { bytes + HALF } else { bytes };
            lanes = Row::new(opcode, width).on(rebuild, ty, &[lanes]);
            first %= half;
        }
        Some(if lanes.ty == to { lanes } else { rebuild.convert(op, to, lanes) })
    }

    fn narrow_lanes(
        &self,
        rebuild: &mut Rebuild<'_>,
        conversion: &Operation<'_>,
        sources: &[Term],
        to: Type,
    ) -> Option<Term> {
        let mut sources = sources.to_vec();
        match conversion.op {
            Op::Trunc => {}
            op @ (Op::FToS | Op::FToU) => {
                sources.iter_mut().for_each(|it| *it = rebuild.convert(op, it.ty.as_int(), *it))
            }
            Op::FNarrow
                if 2 * lane_bytes(to) == lane_bytes(sources[0].ty)
                    && conversion.ty.element() != Type::BF16 =>
            {
                let low = Row::new(VFCVTN, lane_bytes(to) + HALF).on(rebuild, to, &sources[..1]);
                return Some(sources.get(1).map_or(low, |&high| {
                    Row::new(VFCVTN2, lane_bytes(to)).on(rebuild, to, &[low, high])
                }));
            }
            _ => return None,
        }
        while sources[0].ty != to {
            sources = sources.chunks(2).map(|pair| halve_lanes(rebuild, pair)).collect();
        }
        Some(sources[0])
    }

    fn partial_sums(
        &self,
        rebuild: &mut Rebuild<'_>,
        summand: Summand,
        sources: [Term; 2],
        count: u32,
    ) -> Option<Term> {
        let words = of_ints(4);
        let pairs = match (summand, count) {
            (Summand::Distance, 16) => {
                let distances = Row::new(VUABD, 1).on(rebuild, of_ints(1), &sources);
                Row::new(VUADDLP, 1).on(rebuild, of_ints(2), &[distances])
            }
            (Summand::Distance, 8) => Row::new(VUABDL, 1 + HALF).on(rebuild, of_ints(2), &sources),
            (Summand::Product, 4 | 8) => {
                let low = Row::new(VSMULL, 2 + HALF).on(rebuild, words, &sources);
                return Some(if count == 4 {
                    low
                } else {
                    Row::new(VSMLAL, 2).on(rebuild, words, &[low, sources[0], sources[1]])
                });
            }
            _ => return None,
        };
        Some(Row::new(VUADDLP, 2).on(rebuild, words, &[pairs]))
    }

    fn reduce(
        &self,
        rebuild: &mut Rebuild<'_>,
        op: Op,
        register: Term,
        count: u32,
    ) -> Option<Term> {
        let (ty, bytes) = (register.ty, lane_bytes(register.ty));
        let opcode = match op {
            Op::Add => VADDV,
            _ if bytes == 8 => return None,
            Op::SMax => VSMAXV,
            Op::SMin => VSMINV,
            Op::UMax => VUMAXV,
            Op::UMin => VUMINV,
            _ => return None,
        };
        let width = match count * u32::from(bytes) {
            16 => bytes,
            8 if bytes < 4 => bytes + HALF,
            _ => return None,
        };
        let total = Row::new(opcode, width).on(rebuild, ty, &[register]);
        Some(rebuild.extract(total, 0))
    }

    /// Each lane keeps a bit of its own, and they are added up.
    fn top_bits(&self, rebuild: &mut Rebuild<'_>, register: Term) -> Term {
        let ty = register.ty.as_int();
        let lanes = rebuild.bitcast(ty, register);
        let signs = rebuild.sign_mask(lanes);
        let weights: Vec<Term> =
            (0..ty.lanes()).map(|lane| rebuild.int(ty.element(), 1 << (lane % 8))).collect();
        let weights = rebuild.emit(Op::BuildVector, ty, &weights);
        let mut bits = rebuild.binary(Op::And, signs, weights);
        if ty.lanes() == 16 {
            let upper = Row { immediate: 8, ..Row::new(VEXT, 1) }.on(rebuild, ty, &[bits, bits]);
            bits = Row::new(VZIP1, 1).on(rebuild, of_ints(2), &[bits, upper]);
        }
        let total = Row::new(VADDV, lane_bytes(bits.ty)).on(rebuild, of_ints(4), &[bits]);
        rebuild.extract(total, 0)
    }
}

/// Lanes that were extended are multiplied as they came. There is no other product of doublewords.
fn multiply(rebuild: &mut Rebuild<'_>, a: Term, b: Term) -> Option<Term> {
    let (ty, bits) = (a.ty, a.ty.element_bits());
    for (a, b) in [(a, b), (b, a)] {
        let Some(kind @ (is_signed, width)) = extension(rebuild.builder.graph, a.value()) else {
            continue;
        };
        let source = |rebuild: &Rebuild<'_>, of: Term| {
            rebuild.term(rebuild.builder.graph[of.value()].operand(0))
        };
        let narrow = source(rebuild, a);
        let fits = |&factor: &u64| match is_signed {
            true => narrow.ty.sign_extend(factor) == ty.sign_extend(factor),
            false => factor >> (bits / 2) == 0,
        };
        let other = match splat_constant(rebuild, b).filter(fits) {
            Some(factor) => rebuild.int(narrow.ty, factor & narrow.ty.mask()),
            None if extension(rebuild.builder.graph, b.value()) == Some(kind) => source(rebuild, b),
            None => continue,
        };
        return Some(Row::new(if is_signed { VSMULL } else { VUMULL }, width).on(
            rebuild,
            ty,
            &[narrow, other],
        ));
    }
    (bits < 64).then(|| Row::new(VMUL, lane_bytes(ty)).on(rebuild, ty, &[a, b]))
}

/// Truncates the lanes of one or two registers to half their size.
fn halve_lanes(rebuild: &mut Rebuild<'_>, sources: &[Term]) -> Term {
    let bytes = lane_bytes(sources[0].ty) / 2;
    // The operand of a shift to the right, and its amount, if only bits of that operand are kept.
    let shifted = |source: &Term| {
        let (graph, node) = (&rebuild.builder.graph, &rebuild.builder.graph[source.value()]);
        let amount = matches!(node.op, Op::LShr | Op::AShr)
            .then(|| graph.splat_constant(node.operand(1)))??;
        (1..=8 * u64::from(bytes))
            .contains(&amount)
            .then(|| (rebuild.term(node.operand(0)), amount as u8))
    };
    let (row, operands) = match (sources, shifted(&sources[0]), sources.get(1).and_then(shifted)) {
        ([_], Some((whole, immediate)), _) => {
            (Row { immediate, ..Row::new(VSHRN, bytes + HALF) }, vec![whole])
        }
        ([_], ..) => (Row::new(VXTN, bytes + HALF), sources.to_vec()),
        (_, Some((low, a)), Some((high, b))) if [a, b] == [8 * bytes; 2] => {
            (Row::new(VUZP2, bytes), vec![low, high])
        }
        _ => (Row::new(VUZP1, bytes), sources.to_vec()),
    };
    row.on(rebuild, of_ints(bytes), &operands)
}

fn compare_ints(rebuild: &mut Rebuild<'_>, condition: IntCondition, a: Term, b: Term) -> Term {
    use IntCondition::*;
    let (is_zero, and) = (splat_constant(rebuild, b) == Some(0), rebuild.builder.graph[a.value()]);
    let (opcode, operands): (_, &[Term]) = match condition {
        Ne if is_zero && and.op == Op::And => {
            (VCMTST, &[0, 1].map(|at| rebuild.term(and.operand(at))))
        }
        Ne if is_zero => (VCMTST, &[a, a]),
        Ne => {
            let equal = compare_ints(rebuild, Eq, a, b);
            return rebuild.not(equal);
        }
        Eq if is_zero => (VCMEQ_ZERO, &[a]),
        Sgt if is_zero => (VCMGT_ZERO, &[a]),
        Sge if is_zero => (VCMGE_ZERO, &[a]),
        Slt if is_zero => (VCMLT_ZERO, &[a]),
        Sle if is_zero => (VCMLE_ZERO, &[a]),
        Eq => (VCMEQ, &[a, b]),
        Sgt => (VCMGT, &[a, b]),
        Sge => (VCMGE, &[a, b]),
        Ugt => (VCMHI, &[a, b]),
        Uge => (VCMHS, &[a, b]),
        Slt | Sle | Ult | Ule => return compare_ints(rebuild, condition.swapped(), b, a),
    };
    Row::new(opcode, lane_bytes(a.ty)).on(rebuild, a.ty, operands)
}

fn compare_floats(rebuild: &mut Rebuild<'_>, condition: FloatCondition, a: Term, b: Term) -> Term {
    use FloatCondition::*;
    let opcode = match condition {
        False => return rebuild.zero(a.ty.as_int()),
        Oeq => VFCMEQ,
        Ogt => VFCMGT,
        Oge => VFCMGE,
        Olt | Ole => return compare_floats(rebuild, condition.swapped(), b, a),
        One | Ord => {
            let [less, rest] = [Olt, if condition == One { Ogt } else { Oge }]
                .map(|it| compare_floats(rebuild, it, a, b));
            return rebuild.binary(Op::Or, less, rest);
        }
        _ => {
            let opposite = compare_floats(rebuild, condition.negated(), a, b);
            return rebuild.not(opposite);
        }
    };
    Row::new(opcode, lane_bytes(a.ty)).on(rebuild, a.ty.as_int(), &[a, b])
}
