//! Atomic accesses that are too wide or too little aligned for one instruction.
//!
//! If the target can compare and exchange that much, everything is made of that. Otherwise the
//! runtime library does it, on copies of the values in memory.

use sedge_dag::{Access, IntCondition, Op, Ordering, RmwOp, Type};

use super::{Operation, Rebuild, Term, Terms};

/// The type of the value that an atomic `operation` reads or writes.
fn accessed_type(operation: &Operation<'_>) -> Type {
    operation.operands.get(1).map_or(operation.ty, |value| value.ty)
}

/// C's number for an ordering.
fn memory_order(ordering: Ordering) -> u64 {
    match ordering {
        Ordering::NotAtomic | Ordering::Relaxed => 0,
        Ordering::Acquire => 2,
        Ordering::Release => 3,
        Ordering::AcquireRelease => 4,
        Ordering::SequentiallyConsistent => 5,
    }
}

impl Rebuild<'_> {
    /// Does a load, store, read-modify-write or compare-and-exchange that is atomic.
    pub(super) fn atomic(&mut self, operation: &Operation<'_>) -> Term {
        let (ty, access) = (accessed_type(operation), operation.access());
        let is_native =
            ty.bits() <= self.target.max_atomic_bits() && access.align() >= u64::from(ty.bytes());
        if is_native && let Some(result) = self.target.atomic(self, operation) {
            return result;
        }
        if is_native && self.is_legal(operation) && ty.bits() <= 64 {
            return self.add_legal(operation);
        }
        match (operation.op, operation.operands) {
            (Op::AtomicRmw, &[address, operand]) => self.exchange_loop(address, operand, access),
            _ if !is_native => self.atomic_by_library(operation),
            (Op::Load, &[address]) => {
                let zero = self.zero(ty);
                self.compare_exchange(address, zero, zero, access)
            }
            (Op::Store, &[address, value]) => {
                self.exchange_loop(address, value, access.with_rmw_op(RmwOp::Exchange));
                Term::NONE
            }
            (Op::CompareExchange, &[address, expected, new]) if ty == Type::I128 => {
                let (expected, new) = (self.parts(expected), self.parts(new));
                let operands = [address.value(), expected[0], expected[1], new[0], new[1]];
                let node = self.builder.node(Op::CompareExchange, Type::NONE, &operands);
                let node = self.builder.add(node.with_detail(access.detail()));
                let old = [0, 1].map(|index| self.builder.project(node, index, Type::I64));
                self.assemble(ty, &old)
            }
            _ => self.unsupported(operation),
        }
    }

    fn compare_exchange(
        &mut self,
        address: Term,
        expected: Term,
        new: Term,
        access: Access,
    ) -> Term {
        let operands = [address, expected, new];
        self.atomic(
            &Operation::new(Op::CompareExchange, new.ty, &operands).with_detail(access.detail()),
        )
    }

    /// Applies the access's [`RmwOp`] until no other thread has got in between; gives the old value.
    pub fn exchange_loop(&mut self, address: Term, operand: Term, access: Access) -> Term {
        // A torn guess only costs one more round.
        let guess = self.load(operand.ty, address, 0, access.with_ordering(Ordering::NotAtomic));
        self.repeat(&[guess], 1.25, |this, carried| {
            let old = carried[0];
            let new = this.apply(access.rmw_op(), old, operand);
            carried[0] = this.compare_exchange(address, old, new, access);
            this.icmp(IntCondition::Ne, carried[0], old)
        })[0]
    }

    /// Does a read-modify-write or a compare-and-exchange of one or two bytes on the aligned 32
    /// bits around them.
    pub fn atomic_within_word(&mut self, operation: &Operation<'_>) -> Term {
        let (address, access) = (operation.operands[0], operation.access().with_align(4));
        let word = self.binary_const(Op::And, address, -4);
        let low = self.convert(Op::Trunc, Type::I32, address);
        let offset = self.binary_const(Op::And, low, 3);
        let shift = self.shift(Op::Shl, offset, 3);
        let place = |this: &mut Self, narrow: Term| {
            let wide = this.convert(Op::ZExt, Type::I32, narrow);
            this.binary(Op::Shl, wide, shift)
        };
        let field = |this: &mut Self, wide: Term| {
            let lowered = this.binary(Op::LShr, wide, shift);
            this.convert(Op::Trunc, operation.ty, lowered)
        };
        let ones = self.signed_int(operation.ty, -1);
        let mask = place(self, ones);
        let others = self.not(mask);
        let old = match (&operation.operands[1..], access.rmw_op()) {
            (&[operand], rmw_op @ (RmwOp::And | RmwOp::Or | RmwOp::Xor)) => {
                let mut bits = place(self, operand);
                if rmw_op == RmwOp::And {
                    bits = self.binary(Op::Or, bits, others);
                }
                self.perform(&operation.on(Type::I32, &[word, bits]).with_detail(access.detail()))
            }
            (operands, rmw_op) => {
                let guess =
                    self.load(Type::I32, word, 0, access.with_ordering(Ordering::NotAtomic));
                self.repeat(&[guess], 1.25, |this, carried| {
                    let kept = this.binary(Op::And, carried[0], others);
                    let (old, new) = match *operands {
                        [expected, new] => (expected, new),
                        _ => {
                            let old = field(this, carried[0]);
                            (old, this.apply(rmw_op, old, operands[0]))
                        }
                    };
                    let [expected, new] = [old, new].map(|narrow| {
                        let bits = place(this, narrow);
                        this.binary(Op::Or, kept, bits)
                    });
                    carried[0] = this.compare_exchange(word, expected, new, access);
                    // A comparison has truly failed if only the bytes that it is about differ.
                    let differences = this.binary(Op::Xor, carried[0], expected);
                    let compared = if operands.len() == 2 {
                        this.binary(Op::And, differences, others)
                    } else {
                        differences
                    };
                    this.icmp_const(IntCondition::Ne, compared, 0)
                })[0]
            }
        };
        field(self, old)
    }

    fn apply(&mut self, rmw_op: RmwOp, old: Term, operand: Term) -> Term {
        let op = match rmw_op {
            RmwOp::Exchange => return operand,
            RmwOp::Add => Op::Add,
            RmwOp::Sub => Op::Sub,
            RmwOp::And | RmwOp::Nand => Op::And,
            RmwOp::Or => Op::Or,
            RmwOp::Xor => Op::Xor,
            RmwOp::SMax => Op::SMax,
            RmwOp::SMin => Op::SMin,
            RmwOp::UMax => Op::UMax,
            RmwOp::UMin => Op::UMin,
        };
        let result = self.binary(op, old, operand);
        if rmw_op == RmwOp::Nand { self.not(result) } else { result }
    }

    fn atomic_by_library(&mut self, operation: &Operation<'_>) -> Term {
        let (ty, ordering) = (accessed_type(operation), operation.access().ordering());
        let (size, plain) = (u64::from(ty.bytes()), Access::aligned(16));
        let mut arguments = Terms::from_slice(&[self.int(Type::I64, size), operation.operands[0]]);
        for &value in &operation.operands[1..] {
            let copy = self.temporary(size, 16);
            self.store(copy, 0, value, plain);
            arguments.push(copy);
        }
        if operation.op == Op::Load {
            arguments.push(self.temporary(size, 16));
        }
        arguments.push(self.int(Type::I32, memory_order(ordering)));
        let name = match operation.op {
            Op::Load => "__atomic_load",
            Op::Store => "__atomic_store",
            _ => {
                let on_failure = match ordering {
                    Ordering::Release => Ordering::Relaxed,
                    Ordering::AcquireRelease => Ordering::Acquire,
                    other => other,
                };
                arguments.push(self.int(Type::I32, memory_order(on_failure)));
                "__atomic_compare_exchange"
            }
        };
        self.call_runtime(name, Type::NONE, &arguments);
        // Both a load and a failed exchange leave what they saw in the first copy.
        if operation.op == Op::Store { Term::NONE } else { self.load(ty, arguments[2], 0, plain) }
    }
}
