//! What calls, inline assembly and landing pads need beyond their operands.

use smallvec::SmallVec;

use crate::runtime::Safepoint;
use crate::{Behavior, Symbol, Type};

/// A calling convention. Each target holds the table that says what it means there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Convention {
    #[default]
    C,
    Fast,
    Cold,
    Tail,
    Ghc,
    PreserveMost,
    PreserveAll,
    PreserveNone,
    Swift,
    SwiftTail,
    Windows,
    SystemV,
    /// `regcall`, which passes as much as it can in registers.
    RegisterCall,
    /// That of a function which the processor enters, and nothing calls.
    Interrupt,
    /// Arguments and the result in any registers, and all others preserved; for patch points.
    AnyRegister,
    /// An index of [`Runtime::conventions`](crate::runtime::Runtime::conventions).
    Client(u8),
}

/// How a narrow integer is widened in its register or stack slot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Extension {
    #[default]
    None,
    Zero,
    Sign,
}

/// What a parameter or result is for, where that changes how it is passed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    #[default]
    Plain,
    /// The address of `size` bytes, which are copied into the argument area.
    ByValue {
        size: u32,
    },
    /// The address at which the result is to be stored.
    ResultAddress,
    /// A nested function's static chain.
    Nest,
    SwiftSelf,
    SwiftAsync,
    /// The error register: its value on entry as a parameter, and on exit as an extra result.
    SwiftError,
    /// Not passed at all: a [`Safepoint`] reports where it is during the call. These come last.
    Recorded,
    /// As `Recorded`, in pairs: a managed pointer, and one derived from it, which may be the same.
    Relocated,
}

/// A parameter or a result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct AbiValue {
    pub ty: Type,
    pub role: Role,
    pub extension: Extension,
    /// The alignment in the argument area, where it is not the convention's own; or else zero.
    pub align: u32,
    /// The type before legalizing split or widened it, so that a convention places it as a whole.
    pub whole: Type,
    /// Which part of that whole this is, lowest first.
    pub part: u16,
    /// How many of the next parameters are the rest of the array that this one is a member of.
    pub following: u8,
}

impl AbiValue {
    /// An ordinary value of the type.
    pub fn new(ty: Type) -> Self {
        Self { ty, whole: ty, ..Self::default() }
    }

    /// A parameter of one of the runtime's routines. Some ABIs have every `int` sign-extended.
    pub fn of_routine(ty: Type) -> Self {
        let extension = if ty == Type::I32 { Extension::Sign } else { Extension::None };
        Self { extension, ..Self::new(ty) }
    }
}

/// How a function is called. For a variadic call, `params` also lists the extra arguments.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Signature {
    pub convention: Convention,
    pub params: SmallVec<[AbiValue; 6]>,
    pub results: SmallVec<[AbiValue; 1]>,
    /// For a variadic function, how many of `params` are named.
    pub named_params: Option<u32>,
}

/// One call site.
#[derive(Clone, Debug, Default)]
pub struct Call {
    pub signature: Signature,
    /// The call must be a jump. If the caller is variadic, its extra arguments are passed on.
    pub must_tail: bool,
    /// The middle end is not to make it a jump.
    pub no_tail: bool,
    /// The middle end is not to copy it.
    pub no_duplicate: bool,
    pub no_return: bool,
    pub no_unwind: bool,
    pub returns_twice: bool,
    pub cold: bool,
    /// What this site asks of the inliner, besides what the callee does.
    pub inlining: crate::module::Inlining,
    /// The inliner has seen this call, and knew its callee.
    pub is_judged: bool,
    /// The callee writes no memory that the caller can see.
    pub no_write: bool,
    /// An indirect call that control-flow protection is not to check.
    pub untracked: bool,
    /// Present if the runtime may look at this frame during the call.
    pub safepoint: Option<Safepoint>,
    /// Not a call, but the jump that [`Builder::raise_node`](crate::Builder::raise_node) makes.
    pub is_raise: bool,
    /// What the middle end may assume; [`Graph::behavior`](crate::Graph::behavior) adds the callee's.
    pub behavior: Behavior,
}

/// The syntax of inline assembly.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum AsmDialect {
    #[default]
    Default,
    Alternate,
}

/// One piece of inline assembly, with its template and constraints in LLVM's notation.
///
/// The node has an operand for each input and each indirect output, in the order of the
/// constraints, and a result for each direct output.
#[derive(Clone, Debug, Default)]
pub struct InlineAsm {
    pub template: Vec<u8>,
    pub constraints: Vec<u8>,
    pub dialect: AsmDialect,
    pub results: Vec<Type>,
    /// For each operand, the type in memory if it is indirect and that is no aggregate.
    pub pointees: Vec<Type>,
    /// For each operand, its [`Access::space`](crate::Access::space) if it is an address.
    pub spaces: Vec<u8>,
    pub side_effects: bool,
    pub align_stack: bool,
}

/// What a landing pad accepts. Types are one-based indices of `Graph::exception_types`, which are
/// also the selector's values.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Clause {
    Catch(u32),
    /// Any exception that is none of these types.
    Filter(Vec<u32>),
}

impl Clause {
    pub fn types_mut(&mut self) -> &mut [u32] {
        match self {
            Self::Catch(ty) => std::slice::from_mut(ty),
            Self::Filter(types) => types,
        }
    }
}

/// When unwinding enters a block.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LandingPad {
    pub clauses: Vec<Clause>,
    pub cleanup: bool,
    /// If the pad is entered through the chain of handlers and not by an unwinder, the depth of the
    /// record that is innermost at each `Invoke` that leads here. It has no clauses then.
    pub handler: Option<u32>,
}

/// The type that a clause names: its descriptor, or nothing for "every exception".
pub type ExceptionType = Option<Symbol>;
