//! What a language's runtime asks of the code: its own calling conventions, registers that it keeps
//! for itself, a collector that moves objects, and a stack of exception handlers.
//!
//! # Managed pointers
//!
//! A value of [`Type::MANAGED`] names an object wherever that is. At a [`Safepoint`] the collector
//! may move it, and then changes every such value that is live. Nothing computes on one: it is only
//! loaded, stored, passed and kept alive. `Reveal` gives its bits *at that moment* as an ordinary
//! integer, and `Manage` does the reverse. Hence all that a pass must keep:
//!
//! - It makes no other node of that type or on that type: no `Bitcast`, `Freeze` or comparison. So
//!   a store serves a load only if both or neither are managed.
//! - It moves no `Reveal`, `Manage`, load or store across a safepoint, and lets none of the first
//!   two stand in for another, or cancel another, if a safepoint may lie between them.
//!
//! Arithmetic on revealed bits is as free to move as any. A *derived* pointer, into an object, that
//! must outlive a safepoint is a managed base and an integer offset, added where it is used.
//!
//! # Handlers
//!
//! Handlers form a chain of records in stack frames, which plain loads and stores link and unlink.
//! A call that may raise to a handler of its own function is an `Invoke` whose landing pad names
//! the innermost record's depth. Raising pops the record, and enters the pad with the stack pointer
//! just past it and nothing else but the exception and the pinned registers.

use cranelift_entity::EntityRef;

use crate::{Facts, Graph, Node, Op, Symbol, Type, Value};

/// The thread-local word that heads the chain of handlers, unless a module says otherwise.
pub const DEFAULT_TRAP_STACK: &str = "sedge_trap_stack";

/// A machine register, by the number that [`TargetInfo::register`](crate::TargetInfo::register)
/// gives for its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Register(pub u8);

/// What all the functions of a module agree on with their runtime.
#[derive(Clone, Debug, Default)]
pub struct Runtime {
    /// Whether any function may hold values of [`Type::MANAGED`].
    pub has_managed_pointers: bool,
    /// What each [`Convention::Client`](crate::Convention::Client) means.
    pub conventions: Vec<ClientConvention>,
    /// The registers that only `ReadPinned` and `WritePinned` touch, and any callee may change.
    pub pinned: Vec<Register>,
    pub handlers: Option<HandlerChain>,
}

/// A calling convention of the client's. Each list may mix integer and vector registers; a value
/// takes the next of its kind. Further arguments go on the stack, and further results to memory.
#[derive(Clone, Debug, Default)]
pub struct ClientConvention {
    pub arguments: Vec<Register>,
    pub results: Vec<Register>,
    /// What a callee gives back as it found it, unless it returns something there.
    pub preserved: Vec<Register>,
    /// The alignment of the stack at calls, where it is not the target's own.
    pub stack_align: Option<u32>,
    /// Whether the callee removes its stack arguments, which lets a tail call pass more of them.
    pub callee_pops: bool,
    /// Whether the collector finds, and updates, the roots that are in preserved registers. Under
    /// any other convention, roots wait in the frame.
    pub keeps_roots: bool,
}

/// The chain of exception handlers.
#[derive(Clone, Copy, Debug)]
pub struct HandlerChain {
    pub head: ChainHead,
    /// The size of a record, a multiple of a word.
    pub record_size: u32,
    /// Where a record holds the address of the next outer one, and that of its handler's code.
    pub link_offset: u32,
    pub code_offset: u32,
    /// The register in which a handler receives its exception.
    pub exception: Register,
}

/// Where the address of the innermost record is kept.
#[derive(Clone, Copy, Debug)]
pub enum ChainHead {
    /// In this pinned register.
    In(Register),
    /// In the word at this offset from a pinned register.
    At(Register, i32),
    /// In the word at this offset from a symbol, which may be thread-local.
    Global(Symbol, i32),
}

/// What makes a call a place at which the runtime may look at, and change, the caller's values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Safepoint {
    /// The client's own number for it.
    pub tag: u64,
    pub kind: SafepointKind,
    /// How many bytes of code the runtime may overwrite, as each kind says.
    pub patch_bytes: u32,
}

/// How a safepoint is written and reported. All but the first go to LLVM's stack map section, with
/// the places of their [`Role::Recorded`](crate::Role::Recorded) operands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SafepointKind {
    /// A call that reports every live root.
    #[default]
    Roots,
    /// A call or, if it has bytes to patch, that many no-ops.
    Statepoint,
    /// The bytes to patch, which start with the call unless the callee is null.
    Patchpoint,
    /// No call at all: only the bytes to patch.
    Marker,
}

impl Graph {
    /// Turns managed values into plain addresses, and appends those that a collector must know of
    /// to `managed`. Calls keep their signatures' roles, so nothing else is lost.
    pub fn erase_managed(&mut self, managed: &mut Vec<Value>) {
        for (index, entry) in self.entries.iter_mut().enumerate() {
            if entry.node.ty != Type::MANAGED {
                continue;
            }
            (entry.node.ty, entry.facts) = (Type::ADDRESS, Facts::unknown(Type::ADDRESS));
            if entry.node.op == Op::Undef {
                // A collector would follow whatever a register happened to hold.
                entry.node = Node::with_bits(Op::Const, Type::ADDRESS, 0);
                entry.facts = Facts::from_bits(Type::ADDRESS, u64::MAX, 0);
            } else {
                managed.push(Value::new(index));
            }
        }
        let signatures = self.calls.iter_mut().map(|call| &mut call.signature);
        for signature in signatures.chain([&mut self.signature]) {
            let values = signature.params.iter_mut().chain(&mut signature.results);
            for value in values.filter(|value| value.ty == Type::MANAGED) {
                (value.ty, value.whole) = (Type::ADDRESS, Type::ADDRESS);
            }
        }
    }
}
