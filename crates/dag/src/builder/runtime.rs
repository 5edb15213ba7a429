//! Managed pointers, pinned registers and the chain of handlers; see [`crate::runtime`].

use super::Builder;
use crate::runtime::{ChainHead, HandlerChain, Register};
use crate::{AbiValue, Access, Call, Node, Op, Signature, Type, Value};

const WORD: Access = Access::aligned(8);

impl Builder<'_> {
    /// The bits that the managed `pointer` has now.
    pub fn reveal(&mut self, pointer: Value) -> Value {
        self.add_conversion(Node::new(Op::Reveal, Type::ADDRESS, &[pointer]))
    }

    /// The managed pointer that has these `bits` now.
    pub fn manage(&mut self, bits: Value) -> Value {
        self.add_conversion(Node::new(Op::Manage, Type::MANAGED, &[bits]))
    }

    /// Adds a `Reveal` or a `Manage`, unless it repeats or undoes one since the last call.
    pub(super) fn add_conversion(&mut self, node: Node) -> Value {
        let source = self.graph[node.operand(0)];
        if source.op == Op::Undef && node.op == Op::Manage {
            // A collector would follow whatever a register happened to hold.
            let null = self.int(Type::ADDRESS, 0);
            return self.add_conversion(Node::new(node.op, node.ty, &[null]));
        }
        let is_inverse = matches!(source.op, Op::Reveal | Op::Manage) && source.op != node.op;
        // What lies at a constant address does not move.
        let is_fixed = is_inverse && self.graph.home(source.operand(0)).is_none();
        if is_fixed && node.op == Op::Reveal || is_inverse && self.is_recent(node.operand(0)) {
            return source.operand(0);
        }
        self.share_if(node, Self::is_recent)
    }

    /// Whether `value` stands in the current block, with no call since.
    fn is_recent(&self, value: Value) -> bool {
        self.graph.home(value) == Some(self.home) && value >= self.first_after_call
    }

    /// A `Select` of managed pointers, as one of their bits.
    #[cold]
    pub(super) fn select_managed(&mut self, mut select: Node) -> Value {
        for index in [1, 2] {
            select.set_operand(index, self.reveal(select.operand(index)));
        }
        select.ty = Type::ADDRESS;
        let bits = self.add(select);
        self.manage(bits)
    }

    /// Keeps the scalar `value`, and so the object that it may name, alive until here.
    pub fn keep_alive(&mut self, value: Value) {
        self.add(Node::new(Op::KeepAlive, Type::NONE, &[value]));
    }

    pub fn read_pinned(&mut self, register: Register) -> Value {
        self.add(Node::new(Op::ReadPinned, Type::ADDRESS, &[]).with_detail(register.0.into()))
    }

    pub fn write_pinned(&mut self, register: Register, value: Value) {
        self.add(Node::new(Op::WritePinned, Type::NONE, &[value]).with_detail(register.0.into()));
    }

    /// Makes the record of `depth` the innermost. A function's outermost handler has depth zero.
    pub fn push_handler(&mut self, chain: &HandlerChain, depth: u32) {
        let (outer, record) = (self.read_head(chain), self.handler_record(depth));
        let link = self.binary_const(Op::Add, record, chain.link_offset.into());
        self.store(link, outer, WORD);
        self.write_head(chain, record);
    }

    /// Unlinks the record of `depth`, and with it all those inside it.
    pub fn pop_handler(&mut self, chain: &HandlerChain, depth: u32) {
        let record = self.handler_record(depth);
        self.unlink(chain, record);
    }

    /// Unlinks the innermost record, and gives the `Call` or `Invoke` that enters its handler with
    /// `exception`, a word. The node is to be added or to end the block with, and never returns.
    pub fn raise_node(&mut self, op: Op, chain: &HandlerChain, exception: Value) -> Node {
        let record = self.read_head(chain);
        self.unlink(chain, record);
        let params = [AbiValue::new(self.ty(exception))].into_iter().collect();
        let signature = Signature { params, ..Signature::default() };
        let call = Call { signature, no_return: true, is_raise: true, ..Call::default() };
        self.call_node(op, call, &[record, exception])
    }

    fn handler_record(&mut self, depth: u32) -> Value {
        self.add(Node::new(Op::HandlerRecord, Type::ADDRESS, &[]).with_detail(depth))
    }

    fn unlink(&mut self, chain: &HandlerChain, record: Value) {
        let link = self.binary_const(Op::Add, record, chain.link_offset.into());
        let outer = self.load(Type::ADDRESS, link, WORD);
        self.write_head(chain, outer);
    }

    fn read_head(&mut self, chain: &HandlerChain) -> Value {
        match self.head_address(chain.head) {
            Ok(address) => self.load(Type::ADDRESS, address, WORD),
            Err(register) => self.read_pinned(register),
        }
    }

    fn write_head(&mut self, chain: &HandlerChain, record: Value) {
        match self.head_address(chain.head) {
            Ok(address) => self.store(address, record, WORD),
            Err(register) => self.write_pinned(register, record),
        }
    }

    /// The address of the chain's head, or else the register that it is.
    fn head_address(&mut self, head: ChainHead) -> Result<Value, Register> {
        let (base, offset) = match head {
            ChainHead::In(register) => return Err(register),
            ChainHead::At(register, offset) => (self.read_pinned(register), offset),
            ChainHead::Global(symbol, offset) => match self.module.symbols[symbol].thread_local {
                Some(_) => {
                    let node = Node::new(Op::ThreadLocal, Type::ADDRESS, &[]);
                    (self.add(node.with_detail(symbol.as_u32())), offset)
                }
                None => (self.symbol(symbol, 0), offset),
            },
        };
        Ok(self.binary_const(Op::Add, base, offset.into()))
    }
}
