//! What the graph needs to know of a target.

use std::borrow::Cow;

use crate::runtime::{Register, Runtime};
use crate::{Builder, Error, Node, Op, Result, Type, Value};

/// One of a target's intrinsics.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Intrinsic {
    /// The `detail` of its nodes.
    pub id: u32,
    /// Whether it has no effect and reads only its operands.
    pub is_pure: bool,
}

impl Intrinsic {
    /// The bit of an `id` that says that any later call may come back to the node, and expect the
    /// function's variables to be as they were at that call.
    pub const RETURNS_TWICE: u32 = 1 << 31;

    /// Whether `node` is an intrinsic with that bit.
    #[inline]
    pub fn returns_twice(node: &Node) -> bool {
        node.op == Op::Intrinsic && node.detail & Self::RETURNS_TWICE != 0
    }
}

/// An intrinsic that stands for inline assembly with side effects.
#[derive(Clone, Debug)]
pub struct AssemblyIntrinsic {
    pub template: Cow<'static, str>,
    pub constraints: Cow<'static, str>,
    /// Whether it writes below the stack pointer, as a call does.
    pub uses_stack: bool,
}

impl AssemblyIntrinsic {
    /// One that leaves the stack alone.
    pub fn new(
        template: impl Into<Cow<'static, str>>,
        constraints: impl Into<Cow<'static, str>>,
    ) -> Self {
        Self { template: template.into(), constraints: constraints.into(), uses_stack: false }
    }
}

/// A register that a program may reach by its name, as the allocator never hands it out.
#[derive(Clone, Debug)]
pub enum NamedRegister {
    Stack,
    Frame,
    Other { read: AssemblyIntrinsic, write: AssemblyIntrinsic },
}

/// A target, with the features that one function may use.
pub trait TargetInfo {
    /// Whether values of the type fit one register.
    fn is_legal_type(&self, ty: Type) -> bool;

    /// Whether selection can take the operation, given the legal types of its result and of its
    /// first operand (`Type::NONE` if it has none).
    fn is_legal(&self, op: Op, result: Type, operand: Type) -> bool;

    /// The type of C's `long double`, which decides the names of the library's functions.
    fn long_double(&self) -> Type;

    /// The intrinsic with this LLVM name.
    fn intrinsic(&self, name: &[u8]) -> Option<Intrinsic>;

    /// Builds, from other operations, the result of an intrinsic that has no node of its own.
    fn restate_intrinsic(
        &self,
        _builder: &mut Builder<'_>,
        _name: &[u8],
        _result: Type,
        _operands: &[Value],
    ) -> Option<Value> {
        None
    }

    /// The assembly that the intrinsic with this LLVM name stands for, given its types.
    fn assembly_intrinsic(
        &self,
        _name: &[u8],
        _results: &[Type],
        _operands: &[Type],
    ) -> Option<AssemblyIntrinsic> {
        None
    }

    /// The intrinsic that does a `Load` or `Store` of only some lanes of the legal vector `ty`.
    /// It takes the address, integers of all ones in those lanes and of zeros in the others, and
    /// the value to store. Lanes that are not loaded are zero.
    fn masked_access(&self, _op: Op, _ty: Type) -> Option<Intrinsic> {
        None
    }

    /// The whole register that has this name in assembly.
    fn register(&self, _name: &str) -> Option<Register> {
        None
    }

    /// What `llvm.read_register` and `llvm.write_register` mean by this name, in lower case.
    fn named_register(&self, _name: &str) -> Option<NamedRegister> {
        None
    }

    /// Fails, with a message for the client, unless the target can do all that `runtime` says.
    fn check_runtime(&self, _runtime: &Runtime) -> Result<()> {
        Err(Error::Unsupported("runtime support on this target".into()))
    }

    /// The number, from 0 to 3, that accesses carry for an LLVM address space.
    fn address_space(&self, llvm_space: u32) -> u8;
}
