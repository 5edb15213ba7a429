//! What a node of a tree does, with all that it holds besides its children.

use std::any::Any;
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::{
    Atomic, Builder, Conversion, Effects, Expr, Failure, Label, Operator, Overflow, Register,
    Rounding, Signature, Symbol, Type, Variable,
};

/// What a node does. Its children are shown in parentheses; `docs/trees.md` defines each in full.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Op {
    /// An integer, which takes the type that its place calls for unless it states one.
    Int(i128, Option<Type>),
    /// A float, likewise.
    Float(f64, Option<Type>),
    /// A constant condition.
    Bool(bool),
    /// The address of a symbol.
    Address(Symbol),
    /// The value of a variable.
    Get(Variable),

    /// `(operands…)`.
    Compute(Operator),
    /// `(value)`.
    Convert(Conversion, Type),
    /// `(float)`, as a signed integer.
    ToInt(Type, Rounding, Overflow),
    /// `(float)`, as an unsigned integer.
    ToUInt(Type, Rounding, Overflow),
    /// `(condition, if_true, if_false)`, which are all evaluated.
    Select,
    /// `(value)`: those bits, moved down and extended with zeros.
    Slice(BitField),
    /// `(value)`: those bits, moved down and extended with their sign.
    SignedSlice(BitField),
    /// `(value, bits)`: the value, with those bits replaced.
    Deposit(BitField),
    /// `(lanes…)`.
    Vector(Type),
    /// `(vector)`.
    Lane(u32),
    /// `(vector, element)`.
    WithLane(u32),
    /// `(a, b)`: those lanes, counted through both.
    Shuffle(List<u32>),
    /// `(vector)`: the wrapping sum of its lanes.
    Sum,

    /// `(address)`.
    Load(Type, Access),
    /// `(address, value)`.
    Store(Type, Access),
    /// The address of stack memory with this size and alignment.
    Slot(u32, u32),
    /// `(to, from, length)`.
    Copy,
    /// `(to, byte, length)`.
    Fill,
    /// `(address, operands…)`.
    Atomic(Atomic),
    /// `(address, bytes)`.
    Offset,
    /// `(pointer)`: what it is at this moment, as an `i64`.
    Bits,
    /// What a pinned register holds.
    Register(Register),
    /// `(value)`.
    SetRegister(Register),

    /// `(trees…)`: gives the values of the last.
    Seq,
    /// `(values…)`.
    Values,
    /// `(values, body)`: binds immutable variables.
    Let(List<Variable>),
    /// `(values, body)`: binds mutable variables.
    Var(List<Variable>),
    /// `(values)`: assigns all at once.
    Set(List<Variable>),
    /// The variable's value is no longer needed.
    Kill(Variable),
    /// `(values…)`.
    KeepAlive,
    /// `(value)`, of which the optimizer knows nothing.
    Opaque,
    /// `(tree)`, of which no part is computed before the branches that lead here.
    Pin,
    /// `(tree)`, which comes from this place.
    At(Position),
    /// `(tree)`, with a key and a text for the client's own use.
    Note(Arc<str>, Arc<str>),
    /// `(tree)`, which is promised to have at most these effects.
    WithEffects(Effects),

    /// `(condition, if_true)` or `(condition, if_true, if_false)`.
    If,
    /// `(conditions…)`, evaluated until one fails.
    All,
    /// `(conditions…)`, evaluated until one holds.
    Any,
    /// `(condition)`, which usually holds.
    Likely,
    /// `(condition)`, which rarely holds.
    Unlikely,
    /// `(value, cases…, default)`.
    Switch,
    /// `(body)`: a case of a switch, for these values.
    Case(List<i128>),
    /// `(body)`.
    Loop,
    /// `(tree, handlers…)`.
    Catch,
    /// `(tree, handlers…)`, which may exit to each other.
    RecursiveCatch,
    /// `(tree, handler)`: evaluates the tree with the handler's trap pushed.
    Try,
    /// `(body)`: a handler of a catch or a try.
    Handler(Handler),
    /// `(arguments…)`: changes the trap stack, and goes to a handler or a label.
    Exit(Label, List<TrapAction>),
    /// Marks a place in a sequence; the symbol is its address.
    Label(Label, Option<Symbol>),
    /// `(address)`: goes to the one of these labels that has it.
    Jump(List<Label>),
    /// `(results…)`: changes the trap stack, and returns.
    Return(List<TrapAction>),
    /// `(exception, extra…)`.
    Raise,
    /// Stops the program.
    Trap,
    /// Control never gets here.
    Unreachable,

    /// `(arguments…)`: calls a function whose signature the module knows.
    Call(Symbol, Call),
    /// `(callee, arguments…)`. The arguments' types stand for the signature's parameters.
    Apply(Box<Signature>, Call),
    /// `(condition, arguments…)`: fails unless the condition holds.
    Check(Failure),
    /// `(address)`.
    CheckNull,
    /// `(index, length)`.
    CheckBounds,
    /// `(operands…)`: a client's own node.
    Extension(Arc<dyn Extension>),
}

/// A node of the client's own, of any sort.
///
/// Its operands are evaluated first, as those of any operator are, and give one value each. It takes
/// part in folds and rewrites as it is, and stands for what it lowers to when it is printed or
/// compiled.
pub trait Extension: Any + fmt::Debug + Send + Sync {
    /// The types of its values: none for a statement.
    fn results(&self) -> Vec<Type>;

    /// What it may do and depend on. These decide what may be delayed, whatever it lowers to.
    fn effects(&self) -> Effects;

    /// Builds what it stands for, which may hold other extensions. The operands are variables, and
    /// so may be used any number of times.
    fn lower<'b>(&self, builder: &'b Builder, operands: &[Expr<'b>]) -> Expr<'b>;
}

/// A short list, which reads as a slice.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct List<T>(SmallVec<[T; 1]>);

impl<T> Default for List<T> {
    fn default() -> Self {
        Self(SmallVec::new())
    }
}

impl<T> Deref for List<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T> FromIterator<T> for List<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self(items.into_iter().collect())
    }
}

impl<T: Clone> From<&[T]> for List<T> {
    fn from(items: &[T]) -> Self {
        match items {
            [only] => Self(SmallVec::from_buf([only.clone()])),
            _ => Self(items.into()),
        }
    }
}

/// Adjacent bits of an integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BitField {
    /// The position of the lowest.
    pub low: u32,
    /// How many there are.
    pub width: u32,
}

/// What is promised or demanded of a load or a store. The default is nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Access {
    /// Accesses in different regions never overlap, except that region zero overlaps all.
    pub region: u32,
    /// A power of two that divides the address, or zero.
    pub align: u32,
    /// Whether the memory keeps its value, and stays readable, for the rest of the function.
    pub immutable: bool,
    /// Whether the access is made exactly as written.
    pub volatile: bool,
    /// Whether it is sequentially consistent.
    pub atomic: bool,
}

impl Access {
    /// An access to mutable memory in this region.
    pub fn in_region(region: u32) -> Self {
        Self { region, ..Self::default() }
    }

    /// The same, to memory that never changes.
    pub fn immutable(self) -> Self {
        Self { immutable: true, ..self }
    }
}

/// How one call is made. The default is an ordinary call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Call {
    /// Whether it is a jump, whose results the function returns.
    pub tail: bool,
    /// For a C function with `...`, the number of named parameters.
    pub variadic: Option<u32>,
    /// The client's own number for its safepoint.
    pub tag: u64,
}

impl Call {
    /// A guaranteed tail call.
    pub const TAIL: Self = Self { tail: true, variadic: None, tag: 0 };
}

/// The head of a handler.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Handler {
    /// What exits call it.
    pub label: Label,
    /// Its parameters, which must have types.
    pub params: List<Variable>,
    /// Whether it rarely runs.
    pub cold: bool,
    /// Whether its trap may be pushed, so that it receives exceptions.
    pub exception: bool,
}

impl Handler {
    /// An ordinary handler.
    pub fn new(label: Label, params: &[Variable]) -> Self {
        Self { label, params: params.into(), cold: false, exception: false }
    }
}

/// A change to the trap stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TrapAction {
    /// Pushes the trap of this exception handler.
    Push(Label),
    /// Pops it.
    Pop(Label),
}

/// A place in the client's source.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Position {
    /// The file's path.
    pub file: Arc<str>,
    /// Counted from one.
    pub line: u32,
    /// Counted from one, or zero if it is not known.
    pub column: u32,
}

impl Position {
    /// That place.
    pub fn new(file: impl Into<Arc<str>>, line: u32, column: u32) -> Self {
        Self { file: file.into(), line, column }
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

impl TrapAction {
    pub(crate) fn label(self) -> Label {
        let (Self::Push(label) | Self::Pop(label)) = self;
        label
    }
}

impl Op {
    /// Those that hold nothing, apart from `RecursiveCatch`.
    pub(crate) const PLAIN: [Self; 25] = {
        use Op::*;
        [
            Select,
            Sum,
            Copy,
            Fill,
            Offset,
            Bits,
            Seq,
            Values,
            KeepAlive,
            Opaque,
            Pin,
            If,
            All,
            Any,
            Likely,
            Unlikely,
            Switch,
            Loop,
            Catch,
            Try,
            Raise,
            Trap,
            Unreachable,
            CheckNull,
            CheckBounds,
        ]
    };

    /// The word that opens it in text; for a leaf or an extension, one that describes it.
    pub fn word(&self) -> &'static str {
        match self {
            Self::Int(..) | Self::Float(..) | Self::Bool(_) => "constant",
            Self::Address(_) => "address",
            Self::Get(_) => "variable",
            Self::Compute(operator) => operator.word(),
            Self::Convert(conversion, _) => conversion.word(),
            Self::ToInt(..) => "int",
            Self::ToUInt(..) => "uint",
            Self::Select => "select",
            Self::Slice(_) => "slice",
            Self::SignedSlice(_) => "signed_slice",
            Self::Deposit(_) => "deposit",
            Self::Vector(_) => "vector",
            Self::Lane(_) => "lane",
            Self::WithLane(_) => "with_lane",
            Self::Shuffle(_) => "shuffle",
            Self::Sum => "sum",
            Self::Load(..) => "load",
            Self::Store(..) => "store",
            Self::Slot(..) => "slot",
            Self::Copy => "copy",
            Self::Fill => "fill",
            Self::Atomic(atomic) => atomic.word(),
            Self::Offset => "offset",
            Self::Bits => "bits",
            Self::Register(_) => "register",
            Self::SetRegister(_) => "set_register",
            Self::Seq => "seq",
            Self::Values => "values",
            Self::Let(_) => "let",
            Self::Var(_) => "var",
            Self::Set(_) => "set",
            Self::Kill(_) => "kill",
            Self::KeepAlive => "keep_alive",
            Self::Opaque => "opaque",
            Self::Pin => "pin",
            Self::At(_) => "at",
            Self::Note(..) => "note",
            Self::WithEffects(_) => "with_effects",
            Self::If => "if",
            Self::All => "all",
            Self::Any => "any",
            Self::Likely => "likely",
            Self::Unlikely => "unlikely",
            Self::Switch => "switch",
            Self::Case(_) => "case",
            Self::Loop => "loop",
            Self::Catch | Self::RecursiveCatch => "catch",
            Self::Try => "try",
            Self::Handler(_) => "handler",
            Self::Exit(..) => "exit",
            Self::Label(..) => "label",
            Self::Jump(_) => "jump",
            Self::Return(_) => "return",
            Self::Raise => "raise",
            Self::Trap => "trap",
            Self::Unreachable => "unreachable",
            Self::Call(..) => "call",
            Self::Apply(..) => "apply",
            Self::Check(_) => "check",
            Self::CheckNull => "check_null",
            Self::CheckBounds => "check_bounds",
            Self::Extension(_) => "extension",
        }
    }

    /// The least and the most children that it may have.
    pub(crate) fn arity(&self) -> (usize, usize) {
        use Op::*;
        let exactly = match self {
            Int(..) | Float(..) | Bool(_) | Address(_) | Get(_) | Slot(..) | Register(_)
            | Kill(_) | Label(..) | Trap | Unreachable => 0,
            Convert(..) | ToInt(..) | ToUInt(..) | Slice(_) | SignedSlice(_) | Lane(_) | Sum
            | Load(..) | Bits | SetRegister(_) | Set(_) | Opaque | Pin | At(_) | Note(..)
            | WithEffects(_) | Likely | Unlikely | Case(_) | Loop | Handler(_) | Jump(_)
            | CheckNull => 1,
            Atomic(crate::Atomic::CompareExchange) | Select | Copy | Fill => 3,
            Deposit(_) | WithLane(_) | Shuffle(_) | Store(..) | Atomic(_) | Offset | Let(_)
            | Var(_) | Try | CheckBounds => 2,
            Compute(operator) => operator.arity(),
            Vector(ty) => ty.lanes() as usize,
            If => return (2, 3),
            Switch => return (2, usize::MAX),
            Catch | RecursiveCatch | Raise | Apply(..) | Check(_) => return (1, usize::MAX),
            Seq | Values | KeepAlive | All | Any | Exit(..) | Return(_) | Call(..)
            | Extension(_) => {
                return (0, usize::MAX);
            }
        };
        (exactly, exactly)
    }

    /// Which of its children is a body: in text, that and all after it stand for their `seq`.
    pub(crate) fn body_position(&self) -> Option<usize> {
        match self {
            Self::Let(_) | Self::Var(_) => Some(1),
            Self::Case(_) | Self::Loop | Self::Handler(_) => Some(0),
            _ => None,
        }
    }

    /// The variables that it binds, reads or assigns.
    pub(crate) fn variables(&self) -> &[Variable] {
        match self {
            Self::Get(variable) | Self::Kill(variable) => std::slice::from_ref(variable),
            Self::Let(variables) | Self::Var(variables) | Self::Set(variables) => variables,
            Self::Handler(handler) => &handler.params,
            _ => &[],
        }
    }

    /// The labels that it defines or goes to, and what it does to the trap stack.
    pub(crate) fn labels(&self) -> (&[Label], &[TrapAction]) {
        match self {
            Self::Label(label, _) => (std::slice::from_ref(label), &[]),
            Self::Handler(handler) => (std::slice::from_ref(&handler.label), &[]),
            Self::Exit(label, actions) => (std::slice::from_ref(label), actions),
            Self::Jump(labels) => (labels, &[]),
            Self::Return(actions) => (&[], actions),
            _ => (&[], &[]),
        }
    }

    /// Whether it shows that the function's module has a collector.
    pub(crate) fn implies_collector(&self) -> bool {
        match self {
            Self::Int(_, Some(ty))
            | Self::Convert(_, ty)
            | Self::Load(ty, _)
            | Self::Store(ty, _) => ty.is_pointer(),
            Self::Call(_, call) => call.tag != 0,
            Self::Apply(signature, call) => {
                call.tag != 0 || signature.types().any(Type::is_pointer)
            }
            _ => false,
        }
    }
}
