//! The facts of a node, from those of its operands.

use super::{Facts, NEVER_NAN, NEVER_POISON, NEVER_ZERO, WELL_DEFINED};
use crate::module::Linkage;
use crate::{Flags, FloatFormat, Graph, Module, Node, Op, Type, Value};

/// The flags that make a result poison when they are broken.
const PROMISES: Flags = Flags::NO_WRAP
    .union(Flags::EXACT)
    .union(Flags::DISJOINT)
    .union(Flags::NON_NEGATIVE)
    .union(Flags::NON_ZERO)
    .union(Flags::NO_NANS)
    .union(Flags::NO_INFINITIES);

impl Facts {
    /// What is known of `node`, whose operands are in `graph`.
    #[inline(always)]
    pub fn infer(graph: &Graph, module: &Module, node: &Node) -> Self {
        if node.op.is_pinned() {
            return Self::unknown(node.ty);
        }
        if node.op.is_placeless() {
            return Self::of_leaf(graph, module, node);
        }
        Self::of_operation(graph, module, node)
    }

    #[inline(always)]
    fn of_leaf(graph: &Graph, module: &Module, node: &Node) -> Self {
        let unknown = Self::unknown(node.ty);
        let facts = match node.op {
            Op::Const => unknown.with_bits(!node.bits(), node.bits()),
            Op::FloatConst => {
                let is_number =
                    node.ty.float_format().is_some_and(|f| !is_nan(f, node.float_bits()));
                unknown.with(NEVER_NAN, is_number)
            }
            Op::Undef => return unknown.with(NEVER_POISON, true),
            Op::Slot => {
                let align = graph.slots.get(node.slot()).map_or(1, |slot| slot.align);
                unknown.at_offset(align, node.bits()).with(NEVER_ZERO, node.bits() == 0)
            }
            Op::Symbol => module.symbols.get(node.symbol()).map_or(unknown, |symbol| {
                // The linker may choose another definition of a weak symbol, or none.
                let is_firm = symbol.linkage != Linkage::Weak;
                let align = if symbol.is_function { 1 } else { symbol.align };
                unknown.at_offset(align, node.bits()).with(NEVER_ZERO, is_firm && node.bits() == 0)
            }),
            _ => unknown,
        };
        facts.completed().well_defined()
    }

    /// Adds that the value lies `offset` past a multiple of `align`.
    fn at_offset(self, align: u64, offset: u64) -> Self {
        let known = align.saturating_sub(1);
        self.with_bits(!offset & known, offset & known)
    }

    #[inline(never)]
    fn of_operation(graph: &Graph, module: &Module, node: &Node) -> Self {
        let operands = graph.operands_of(node);
        let operand = |index: usize| graph.facts(operands[index]);
        let unknown = Self::unknown(node.ty);
        let mut definedness = if node.flags.intersects(PROMISES) { 0 } else { WELL_DEFINED };
        for &operand in operands {
            definedness &= graph.facts(operand).properties;
        }
        let facts = match node.op {
            Op::Freeze if operand(0).is_never_poison() => return operand(0).well_defined(),
            Op::Freeze => return unknown.well_defined(),
            Op::Target | Op::Intrinsic | Op::FToS | Op::FToU => return unknown,
            Op::ThreadLocal => {
                unknown.at_offset(module.symbols.get(node.symbol()).map_or(1, |s| s.align), 0)
            }
            Op::Add if unknown.is_tracked() => operand(0).sum(operand(1), node.flags),
            Op::Icmp => unknown.decided(operand(0).compare(node.int_condition(), operand(1))),
            Op::UAddOverflow
            | Op::SAddOverflow
            | Op::USubOverflow
            | Op::SSubOverflow
            | Op::UMulOverflow
            | Op::SMulOverflow => unknown.decided(operand(0).overflows(node.op, operand(1))),
            Op::Fcmp => unknown.decided(None),
            Op::Bitcast if node.ty.is_vector() => {
                Self::of_joined_lanes(graph, operands[0], node.ty)
            }
            Op::Bitcast => unknown,
            Op::ZExt | Op::SExt | Op::Trunc => {
                let is_natural = node.flags.contains(Flags::NON_NEGATIVE);
                operand(0).with_sign(is_natural, false).resized(node.op, node.ty)
            }
            Op::AnyExt => {
                definedness &= NEVER_POISON;
                operand(0).resized(node.op, node.ty)
            }
            Op::Shl | Op::LShr | Op::AShr if unknown.is_tracked() => {
                if operand(1).maybe_ones() >= unknown.width.into() {
                    definedness = 0;
                }
                operand(0).binary(node.op, node.flags, operand(1))
            }
            Op::Shl | Op::LShr | Op::AShr => return unknown,
            Op::Select => operand(1).either(operand(2)),
            Op::Splat => operand(0),
            Op::BuildVector => Self::of_any(graph, operands),
            Op::Shuffle => {
                let (lanes, mask) = (graph.ty(operands[0]).lanes(), graph.shuffle_mask(node));
                if mask.iter().any(|&lane| lane < 0) {
                    return unknown.with(definedness & NEVER_POISON, true);
                }
                let uses_second = mask.iter().any(|&lane| lane as u32 >= lanes);
                Self::of_any(graph, &operands[..1 + usize::from(uses_second)])
            }
            Op::Extract | Op::Insert => {
                let (index, sources) = (operands.len() - 1, &operands[..operands.len() - 1]);
                if operand(index).maybe_ones() >= graph.ty(operands[0]).lanes().into() {
                    definedness = 0;
                }
                Self::of_any(graph, sources)
            }
            Op::SToF | Op::UToF => unknown.never_nan(),
            Op::FNeg | Op::FAbs | Op::CopySign | Op::FExt | Op::FNarrow => {
                unknown.with(NEVER_NAN, operand(0).is_never_nan())
            }
            _ if !unknown.is_tracked() => unknown,
            _ => match operands.len() {
                1 if graph.ty(operands[0]) == node.ty => operand(0).unary(node.op, node.flags),
                2 if graph.ty(operands[0]) == node.ty => {
                    operand(0).binary(node.op, node.flags, operand(1))
                }
                _ => unknown,
            },
        };
        let properties = facts.properties & !WELL_DEFINED | definedness;
        Self { properties, ..facts }
            .with(NEVER_NAN, node.flags.contains(Flags::NO_NANS))
            .completed()
    }

    /// Adds that the value is the outcome of a test, all ones or all zeros, which may be known.
    fn decided(self, outcome: Option<bool>) -> Self {
        let all = |expected| if outcome == Some(expected) { u64::MAX } else { 0 };
        self.with_bits(all(false), all(true)).with_sign_bits(self.width())
    }

    /// What holds of `source` as a vector `ty`, where each lane of that is several of its own.
    #[inline(never)]
    fn of_joined_lanes(graph: &Graph, source: Value, ty: Type) -> Self {
        let (unknown, width) = (Self::unknown(ty), graph.ty(source).element_bits());
        if !unknown.is_tracked() || width < 8 || !ty.element_bits().is_multiple_of(width) {
            return unknown;
        }
        let count = (ty.element_bits() / width) as usize;
        let joined = (0..count).fold(unknown, |joined, place| {
            let lanes = graph.operands(source).iter().skip(place).step_by(count);
            let piece = match graph[source].op {
                Op::BuildVector => lanes.map(|&lane| graph.facts(lane)).reduce(Self::either),
                _ => None,
            };
            let (piece, shift) = (piece.unwrap_or(graph.facts(source)), place as u32 * width);
            joined.with_bits(piece.zeros << shift, piece.ones << shift)
        });
        joined.completed()
    }

    /// What holds of all of `values`.
    #[inline(never)]
    fn of_any(graph: &Graph, values: &[Value]) -> Self {
        values.iter().fold(graph.facts(values[0]), |all, &value| all.either(graph.facts(value)))
    }
}

/// Whether `bits` encodes a NaN, or something else that arithmetic treats as one.
fn is_nan(format: FloatFormat, bits: u128) -> bool {
    let magnitude = bits & ((1 << (format.bits() - 1)) - 1);
    let leading_one = 1 << (format.precision() - 1);
    let infinity = (1 << (format.bits() - 1)) - leading_one;
    let is_unnormal =
        format == FloatFormat::Extended && magnitude >> 64 != 0 && magnitude & leading_one == 0;
    magnitude > infinity || is_unnormal
}
