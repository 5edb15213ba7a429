//! What registers hold above narrow integers, so that extensions that are there already cost nothing.
//!
//! Every integer is copied and spilled as a whole word, so what its instruction leaves above it
//! stays. One pass works that out for all values. It supposes the best of the parameters of loops,
//! and is repeated if that was too much.

use cranelift_entity::EntityRef;
use sedge_dag::{Flags, Node, Op, Ordering, Type, Value};

use super::Isa;
use crate::select::Context;

/// How often the pass may be repeated before it gives up on all parameters.
const MAX_SWEEPS: usize = 4;

bitflags::bitflags! {
    /// What all the bits above a value are known to be.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Upper: u8 {
        const ZEROS = 1;
        /// Copies of its highest bit.
        const SIGNS = 2;
    }
}

/// The word in which a constant of type `ty` is held.
#[inline]
pub fn held_number<T: Isa>(ty: Type, bits: u64) -> i64 {
    if ty == Type::I32 && T::SIGN_EXTENDS_WORDS { ty.sign_extend(bits) } else { bits as i64 }
}

#[inline]
fn is_narrow(ty: Type) -> bool {
    matches!(ty, Type::I8 | Type::I16 | Type::I32)
}

impl Context<'_> {
    /// What the register of the integer `value` holds above it.
    #[inline]
    pub fn upper(&self, value: Value) -> Upper {
        self.uppers[value.index()]
    }

    pub(super) fn find_uppers<T: Isa>(&mut self) {
        let graph = self.graph;
        let values = || (0..graph.value_count()).map(Value::new);
        self.uppers.clear();
        self.uppers.resize(graph.value_count(), Upper::all());
        for value in values() {
            match graph[value] {
                // These may come after their uses.
                ref node @ Node { op: Op::Const | Op::Undef, ty, .. } if is_narrow(ty) => {
                    self.uppers[value.index()] = self.derive::<T>(value, node);
                }
                // Until the pass reaches a load, this says that some use wants zeros above it.
                ref node @ Node { op: Op::ZExt, flags, .. }
                    if graph[node.operand(0)].op == Op::Load
                        && !flags.contains(Flags::NON_NEGATIVE) =>
                {
                    self.uppers[node.operand(0).index()] = Upper::ZEROS;
                }
                _ => {}
            }
        }
        for sweep in 0..=MAX_SWEEPS {
            let mut is_settled = true;
            for value in values() {
                let node = &graph[value];
                self.uppers[value.index()] = match node.op {
                    _ if node.ty == Type::I1 => Upper::ZEROS,
                    op if op.is_terminator() => {
                        is_settled &= self.weaken_params(value);
                        continue;
                    }
                    _ if !is_narrow(node.ty) => continue,
                    Op::Param if sweep == MAX_SWEEPS => Upper::empty(),
                    Op::Param => continue,
                    _ => self.derive::<T>(value, node),
                };
            }
            if is_settled {
                return;
            }
        }
    }

    /// Makes each parameter that `terminator` leads to promise no more than its argument. Says
    /// whether those that the pass has been through stay as they were.
    fn weaken_params(&mut self, terminator: Value) -> bool {
        let (graph, mut is_settled) = (self.graph, true);
        for edge in graph.home(terminator).map_or(&[][..], |block| graph.edges_from(block)) {
            for (param, argument) in graph.params(edge.target).zip(graph.arguments(edge)) {
                let (given, known) =
                    (self.uppers[argument.index()], &mut self.uppers[param.index()]);
                is_settled &= param > terminator || given.contains(*known);
                *known &= given;
            }
        }
        is_settled
    }

    #[inline]
    fn derive<T: Isa>(&self, value: Value, node: &Node) -> Upper {
        let (graph, bits) = (self.graph, node.ty.bits());
        let only_if = |holds: bool, upper| if holds { upper } else { Upper::empty() };
        let upper = match node.op {
            Op::Const if held_number::<T>(node.ty, node.bits()) < 0 => Upper::SIGNS,
            Op::Const => Upper::ZEROS,
            Op::Load if node.access().ordering() != Ordering::NotAtomic => Upper::empty(),
            Op::Load if self.signed_width(value) != 0 => Upper::SIGNS,
            Op::Load
                if T::SIGN_EXTENDS_WORDS && bits == 32 && self.upper(value) != Upper::ZEROS =>
            {
                Upper::SIGNS
            }
            Op::Load | Op::ZExt => Upper::ZEROS,
            Op::SExt => Upper::SIGNS,
            Op::Trunc => {
                let facts = graph.facts(node.operand(0));
                let zeros = node.flags.contains(Flags::NUW) || facts.fits_unsigned(bits);
                let signs = node.flags.contains(Flags::NSW) || facts.fits_signed(bits);
                (only_if(zeros, Upper::ZEROS) | only_if(signs, Upper::SIGNS))
                    & self.upper(node.operand(0))
            }
            // The rest is reasoned from facts, which need not hold of what is frozen.
            Op::Freeze => {
                let source = node.operand(0);
                let is_loaded =
                    graph[source].op == Op::Load && !graph.facts(source).is_non_negative();
                return only_if(
                    is_loaded || graph.facts(source).is_never_poison(),
                    self.upper(source),
                );
            }
            op => {
                let operands = graph.operands_of(node);
                let upper =
                    |at: usize| operands.get(at).map_or(Upper::empty(), |&it| self.upper(it));
                let first = usize::from(op == Op::Select);
                T::upper(op, node.ty, [upper(first), upper(first + 1)])
            }
        };
        if !upper.is_empty() && graph.facts(value).is_non_negative() { Upper::all() } else { upper }
    }
}
