//! What happens to a node on its way into the graph: folding, canonical forms and rewrite rules.
//!
//! Canonical forms: a constant is the second operand of a commutative operation or a comparison; a
//! near symbol or a slot holds its own offset; and in the address of a load or store, the constant
//! offset is added last.

use super::Builder;
use crate::eval::{self, Failure, Lane};
use crate::{Facts, Flags, Node, Op, Type, Value};

/// How many rewrites may be under way at once, each making a node for the one before.
const MAX_DEPTH: u8 = 8;
/// Every code model leaves this much room after a symbol.
const MAX_SYMBOL_OFFSET: i64 = 1 << 24;
const MAX_SLOT_OFFSET: i64 = 1 << 30;
/// Longer vectors are not folded lane by lane, so that one node costs a bounded time.
pub(super) const MAX_FOLDED_LANES: u32 = 64;

impl Builder<'_> {
    /// Adds a pure node that has a place.
    #[inline(never)]
    pub(super) fn simplify(&mut self, mut node: Node) -> Value {
        match node.op {
            Op::Splat | Op::BuildVector | Op::Extract | Op::Insert | Op::Shuffle => {
                return self.simplify_lanes(node).unwrap_or_else(|| self.add_as_is(node));
            }
            Op::Target | Op::Intrinsic | Op::ThreadLocal | Op::ThreadPointer => {
                return self.add_as_is(node);
            }
            Op::Select if node.ty == Type::MANAGED => return self.select_managed(node),
            Op::Freeze if node.ty == Type::MANAGED => return node.operand(0),
            Op::Freeze if self.facts(node.operand(0)).is_well_defined() => return node.operand(0),
            _ => {}
        }
        let operands = self.graph.operands_of(&node);
        let is_plain = self.graph.home(operands[0]).is_some()
            && self.graph[operands[operands.len() - 1]].op != Op::Undef;
        if !is_plain && let Some(value) = self.simplify_placeless_operands(&mut node) {
            return value;
        }
        if self.depth < MAX_DEPTH {
            self.depth += 1;
            let rewritten = self.rewrite(&node);
            self.depth -= 1;
            if let Some(value) = rewritten.filter(|&value| self.may_replace(&node, value)) {
                return value;
            }
        }
        let facts = Facts::infer(self.graph, self.module, &node);
        match facts.constant() {
            Some(constant) => self.int(node.ty, constant),
            None => self.share(node, facts),
        }
    }

    #[inline]
    fn may_replace(&self, node: &Node, value: Value) -> bool {
        self.module.bisection.as_ref().is_none_or(|bisection| {
            let (from, to) = (node.op.name(), self.graph[value].op.name());
            bisection.allows(|| format!("a rewrite of `{from}` on {} to `{to}` ({value})", node.ty))
        })
    }

    /// Folds `node`, or else moves its constant to the right.
    #[inline(never)]
    fn simplify_placeless_operands(&mut self, node: &mut Node) -> Option<Value> {
        let operands = self.graph.operands_of(node);
        let last = operands[operands.len() - 1];
        if [operands[0], last].iter().any(|&operand| self.graph[operand].op == Op::Undef)
            && let Some(value) = self.simplify_undefined_operand(node)
        {
            return Some(value);
        }
        let operands = self.graph.operands_of(node);
        if operands.iter().all(|&operand| self.graph.is_literal(operand)) {
            return self.fold(node);
        }
        if operands.len() > 1 && self.graph.is_literal(operands[0]) {
            match node.op {
                Op::Icmp => node.detail = node.int_condition().swapped() as u32,
                Op::Fcmp => node.detail = node.float_condition().swapped() as u32,
                op if op.is_commutative() && !self.graph.is_literal(operands[1]) => {}
                _ => return None,
            }
            node.swap_operands();
        }
        if node.op == Op::Add { self.fold_offset(node.operand(0), node.operand(1)) } else { None }
    }

    /// The first or the last operand is undefined, and may be taken to be whatever helps.
    #[inline(never)]
    fn simplify_undefined_operand(&mut self, node: &Node) -> Option<Value> {
        let first_is_undefined = self.graph[node.operand(0)].op == Op::Undef;
        match node.op {
            Op::Add | Op::Sub | Op::Xor | Op::Trunc | Op::AnyExt | Op::Bitcast | Op::FNeg => {
                Some(self.undef(node.ty))
            }
            Op::And | Op::Mul | Op::Freeze => Some(self.zero(node.ty)),
            Op::Or => Some(node.operand(first_is_undefined.into())),
            Op::Select if first_is_undefined => Some(node.operand(2)),
            Op::Select => self.facts(node.operand(1)).is_never_poison().then(|| node.operand(1)),
            _ => None,
        }
    }

    /// The symbol or slot `base`, moved on by the constant `offset`.
    fn fold_offset(&mut self, base: Value, offset: Value) -> Option<Value> {
        let base = self.graph[base];
        let offset = base.bits().wrapping_add(self.graph.constant(offset)?) as i64;
        match base.op {
            Op::Slot if (-MAX_SLOT_OFFSET..MAX_SLOT_OFFSET).contains(&offset) => {
                Some(self.slot_address(base.slot(), offset))
            }
            Op::Symbol if (0..MAX_SYMBOL_OFFSET).contains(&offset) => {
                // The address of any other symbol is loaded, once for all offsets.
                let symbol = &self.module.symbols[base.symbol()];
                (symbol.is_local && !symbol.is_far).then(|| self.symbol(base.symbol(), offset))
            }
            _ => None,
        }
    }

    /// The value of `node`, all of whose operands are literals.
    #[inline(never)]
    fn fold(&mut self, node: &Node) -> Option<Value> {
        // A broken promise allows any result, and the one that a machine would give surprises least.
        let node = node.with_flags(Flags::empty());
        let operands = self.graph.operands_of(&node);
        let operand_type = self.ty(operands[0]);
        if node.op == Op::Select && !operand_type.is_vector() {
            return Some(operands[if self.graph.constant(operands[0])? != 0 { 1 } else { 2 }]);
        }
        if node.ty.is_word() && operand_type.is_word() && node.op != Op::Freeze {
            let word = |index| operands.get(index).and_then(|&value| self.graph.constant(value));
            let words = [0, 1, 2].map(|index| word(index).unwrap_or(0));
            return match eval::evaluate_word(&node, operand_type, words) {
                Ok(result) => Some(self.int(node.ty, result)),
                Err(Failure::Unknown) => None,
                Err(_) => Some(self.undef(node.ty)),
            };
        }
        if node.ty.lanes().max(operand_type.lanes()) > MAX_FOLDED_LANES {
            return None;
        }
        let lanes: Option<Vec<_>> = operands.iter().map(|&value| self.lanes_of(value)).collect();
        let lanes = lanes?;
        let operands: Vec<&[Lane]> = lanes.iter().map(Vec::as_slice).collect();
        match eval::evaluate(self.graph, &node, &operands) {
            Ok(result) => Some(self.literal(node.ty, &result)),
            Err(Failure::Unknown) => None,
            Err(_) => Some(self.undef(node.ty)),
        }
    }

    fn lanes_of(&self, literal: Value) -> Option<Vec<Lane>> {
        let scalars = self.graph.operands(literal).iter().map(|&scalar| self.lanes_of(scalar));
        let scalars: Vec<Vec<Lane>> = scalars.collect::<Option<_>>()?;
        let operands: Vec<&[Lane]> = scalars.iter().map(Vec::as_slice).collect();
        eval::evaluate(self.graph, &self.graph[literal], &operands).ok()
    }

    /// The constant of type `ty` with these lanes; those that are poison become undefined.
    pub fn literal(&mut self, ty: Type, lanes: &[Lane]) -> Value {
        let element = ty.element();
        let mut scalar = |lane: &Lane| match lane {
            None => self.undef(element),
            Some(bits) if element.is_float() => self.float(element, bits.try_into().unwrap_or(0)),
            Some(bits) => self.wide_int(element, &bits.to_u64_digits(), 0),
        };
        let scalars: Vec<Value> = lanes.iter().map(&mut scalar).collect();
        if ty.is_vector() { self.build_vector(&scalars) } else { scalars[0] }
    }

    /// `address`, with a constant that is added to one of its two terms added last instead.
    #[inline(always)]
    pub(super) fn offset_outermost(&mut self, address: Value) -> Value {
        let (sum, outer) = self.split_offset(address);
        if self.graph[sum].op == Op::Add {
            self.gather_offsets(address, sum, outer)
        } else {
            address
        }
    }

    /// As [`Builder::offset_outermost`], for an `address` that is `outer` past the `Add` node `sum`.
    #[inline(never)]
    fn gather_offsets(&mut self, address: Value, sum: Value, outer: i64) -> Value {
        let [(left, left_offset), (right, right_offset)] =
            [0, 1].map(|index| self.split_offset(self.graph[sum].operand(index)));
        if left_offset == 0 && right_offset == 0 {
            return address;
        }
        let Ok(offset) = i32::try_from(outer + left_offset + right_offset) else { return address };
        let sum = self.binary(Op::Add, left, right);
        self.binary_const(Op::Add, sum, offset.into())
    }

    /// `value` as the sum of another and a small constant, which may be zero.
    #[inline(always)]
    fn split_offset(&self, value: Value) -> (Value, i64) {
        let node = &self.graph[value];
        if node.op == Op::Add
            && node.ty == Type::ADDRESS
            && let Some(offset) = self.graph.constant(node.operand(1))
            && let Ok(offset) = i32::try_from(offset as i64)
        {
            return (node.operand(0), offset.into());
        }
        (value, 0)
    }
}
