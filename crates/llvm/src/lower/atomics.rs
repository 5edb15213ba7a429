//! Atomic operations. In the graph they work on integers alone.

use sedge_dag::{Access, Flags, IntCondition, Node, Op, Ordering, Result, RmwOp, Type, Value};

use super::function::Lowering;
use super::values::with_width;
use crate::ir::{self, Align, InstId};

pub(super) fn ordering(ordering: ir::Ordering) -> Ordering {
    match ordering {
        ir::Ordering::NotAtomic => Ordering::NotAtomic,
        ir::Ordering::Unordered | ir::Ordering::Monotonic => Ordering::Relaxed,
        ir::Ordering::Acquire => Ordering::Acquire,
        ir::Ordering::Release => Ordering::Release,
        ir::Ordering::AcquireRelease => Ordering::AcquireRelease,
        ir::Ordering::SequentiallyConsistent => Ordering::SequentiallyConsistent,
    }
}

/// The integer type as which a `ty` is accessed atomically.
pub(super) fn carrier(ty: Type) -> Result<Type> {
    with_width(Type::I1, ty.bits())
}

/// How an `atomicrmw` is done.
enum Update {
    Native(RmwOp),
    /// In a loop, with this operation on the old value and the operand.
    Binary(Op),
    /// In a loop, with a formula.
    Increment,
    Decrement,
    SubtractIfFits,
}

fn update(op: ir::RmwOp) -> Update {
    use ir::RmwOp::*;
    match op {
        Xchg => Update::Native(RmwOp::Exchange),
        Add => Update::Native(RmwOp::Add),
        Sub => Update::Native(RmwOp::Sub),
        And => Update::Native(RmwOp::And),
        Nand => Update::Native(RmwOp::Nand),
        Or => Update::Native(RmwOp::Or),
        Xor => Update::Native(RmwOp::Xor),
        Max => Update::Native(RmwOp::SMax),
        Min => Update::Native(RmwOp::SMin),
        UMax => Update::Native(RmwOp::UMax),
        UMin => Update::Native(RmwOp::UMin),
        FAdd => Update::Binary(Op::FAdd),
        FSub => Update::Binary(Op::FSub),
        FMax => Update::Binary(Op::MaxNum),
        FMin => Update::Binary(Op::MinNum),
        FMaximum => Update::Binary(Op::Maximum),
        FMinimum => Update::Binary(Op::Minimum),
        USubSat => Update::Binary(Op::USubSat),
        UIncWrap => Update::Increment,
        UDecWrap => Update::Decrement,
        USubCond => Update::SubtractIfFits,
    }
}

impl Lowering<'_> {
    /// The bits of `value` as one integer.
    pub fn carried(&mut self, value: Value) -> Result<Value> {
        Ok(self.builder.convert(Op::Bitcast, carrier(self.builder.ty(value))?, value))
    }

    pub fn fence(&mut self, inst: InstId, order: ir::Ordering) {
        let single_thread = self.body[inst].flags.contains(ir::Flags::SINGLE_THREAD);
        let access =
            Access::default().with_ordering(ordering(order)).with_single_thread(single_thread);
        self.builder.add(Node::new(Op::Fence, Type::NONE, &[]).with_detail(access.detail()));
    }

    pub fn compare_exchange(
        &mut self,
        inst: InstId,
        pointer: ir::Value,
        [expected, new]: [ir::Value; 2],
        align: Align,
        orderings: [ir::Ordering; 2],
    ) -> Result<()> {
        let strongest = match orderings {
            [ir::Ordering::Release, ir::Ordering::Acquire] => ir::Ordering::AcquireRelease,
            [success, failure] => success.max(failure),
        };
        let (address, access) = self.access(inst, pointer, align, strongest)?;
        let (expected, new) = (self.value(expected)?, self.value(new)?);
        let results = self.exchange(address, expected, new, access);
        self.define(inst.into(), &results);
        Ok(())
    }

    /// Gives the old value, and whether it was the expected one.
    fn exchange(
        &mut self,
        address: Value,
        expected: Value,
        new: Value,
        access: Access,
    ) -> [Value; 2] {
        let node = Node::new(Op::CompareExchange, self.builder.ty(new), &[address, expected, new]);
        let old = self.builder.add(node.with_detail(access.detail()));
        [old, self.builder.icmp(IntCondition::Eq, old, expected)]
    }

    pub fn read_modify_write(
        &mut self,
        inst: InstId,
        op: ir::RmwOp,
        pointer: ir::Value,
        operand: ir::Value,
        align: Align,
        order: ir::Ordering,
    ) -> Result<Value> {
        let (address, access) = self.access(inst, pointer, align, order)?;
        let operand = self.value(operand)?;
        let ty = self.builder.ty(operand);
        let bits = carrier(ty)?;
        let update = update(op);
        if let Update::Native(op) = update {
            let node = Node::new(Op::AtomicRmw, bits, &[address, self.carried(operand)?]);
            let old = self.builder.add(node.with_detail(access.with_rmw_op(op).detail()));
            return Ok(self.builder.convert(Op::Bitcast, ty, old));
        }
        // The first load is only a guess, which the exchange checks.
        let guess = self.builder.load(
            bits,
            address,
            access.with_ordering(Ordering::NotAtomic).with_volatile(true),
        );
        let retry = self.builder.new_block();
        self.builder.jump(retry, &[guess]);
        self.builder.begin_block(retry);
        let expected = self.builder.param(bits);
        let old = self.builder.convert(Op::Bitcast, ty, expected);
        let new = self.updated(update, old, operand);
        let new = self.carried(new)?;
        let [found, success] = self.exchange(address, expected, new, access);
        let done = self.builder.new_block();
        let edges = [self.builder.edge(done, &[], 15.0), self.builder.edge(retry, &[found], 1.0)];
        self.builder.branch(success, edges[0], edges[1], Flags::empty());
        self.builder.begin_block(done);
        Ok(old)
    }

    fn updated(&mut self, update: Update, old: Value, operand: Value) -> Value {
        let builder = &mut self.builder;
        match update {
            Update::Native(_) => operand,
            Update::Binary(op) => builder.binary(op, old, operand),
            Update::Increment => {
                let (next, zero) =
                    (builder.binary_const(Op::Add, old, 1), builder.zero(builder.ty(old)));
                let wraps = builder.icmp(IntCondition::Uge, old, operand);
                builder.select(wraps, zero, next)
            }
            Update::Decrement => {
                // Both zero and what is above the operand leave it at least the operand.
                let previous = builder.binary_const(Op::Add, old, -1);
                builder.binary(Op::UMin, previous, operand)
            }
            Update::SubtractIfFits => {
                let (difference, fits) = (
                    builder.binary(Op::Sub, old, operand),
                    builder.icmp(IntCondition::Uge, old, operand),
                );
                builder.select(fits, difference, old)
            }
        }
    }
}
