//! Rules as syntax trees, with repetitions, named sets and named expressions expanded.

use std::fmt;

use crate::Operation;

/// A line of a rule file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub file: String,
    pub line: u32,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// `pattern if guard => result`.
#[derive(Clone, Debug)]
pub struct Rule {
    pub place: Place,
    /// Its first line.
    pub text: String,
    /// Always a node, and named `root`.
    pub pattern: Pattern,
    pub guard: Option<Expr>,
    pub result: Term,
}

/// What a value must be like, and the names that it goes by.
#[derive(Clone, Debug)]
pub struct Pattern {
    pub names: Vec<String>,
    pub types: Option<TypeSet>,
    pub shape: Shape,
}

#[derive(Clone, Debug)]
pub enum Shape {
    Any,
    /// Any integer constant of at most 64 bits, or a splat of one.
    Constant,
    /// The constant that equals this number, truncated.
    Equal(Expr),
    Float(f64),
    Node(NodePattern),
}

#[derive(Clone, Debug)]
pub struct NodePattern {
    pub operation: &'static Operation,
    pub detail: Option<DetailPattern>,
    /// The bits of the flags that the node must have.
    pub flags: u16,
    /// Whether selection may match the node although it has other uses.
    pub is_shared: bool,
    pub operands: Vec<Pattern>,
}

#[derive(Clone, Debug)]
pub enum DetailPattern {
    Equal(Expr),
    /// Any, under this name.
    Named(String),
}

/// What a rule makes.
#[derive(Clone, Debug)]
pub enum Term {
    /// Something that the pattern, or [`Term::Named`], named.
    Name(String),
    Number(Expr, Option<TypeSource>),
    Float(f64, Option<TypeSource>),
    Node {
        operation: &'static Operation,
        detail: Option<Expr>,
        flags: Option<Expr>,
        ty: Option<TypeSource>,
        operands: Vec<Term>,
    },
    /// A row of the instruction table.
    Instruction {
        row: String,
        ty: Option<TypeSource>,
        operands: Vec<Term>,
    },
    /// An instruction whose result later operands use again.
    Named(String, Box<Term>),
    /// The register of a named constant.
    Register(String),
    /// The memory at the address that a named value holds.
    Memory(String),
    /// `base + index * scale + displacement`.
    Address {
        base: Option<Box<Term>>,
        index: Option<(Box<Term>, Expr)>,
        displacement: Option<Expr>,
    },
    /// A call of a Rust method that selects the root.
    Extern(Expr),
}

/// Where a term's type comes from.
#[derive(Clone, Debug)]
pub enum TypeSource {
    Exact(Type),
    /// The type of a named value.
    Of(String),
}

/// An expression over 128-bit numbers, truth values, types and the values of the pattern.
#[derive(Clone, Debug)]
pub enum Expr {
    Number(i128),
    /// A value, a constant or a detail that the pattern named.
    Name(String),
    /// A Rust constant: a feature, or the detail of a target's node.
    Symbol(String),
    Type(Type),
    Unary(Unary, Box<Expr>),
    Binary(Binary, Box<Expr>, Box<Expr>),
    If(Box<Expr>, Box<Expr>, Box<Expr>),
    In(Box<Expr>, TypeSet),
    Builtin(Builtin, Vec<Expr>),
    Extern(Extern, Vec<Expr>),
}

/// What kind of thing an expression gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sort {
    Int,
    Bool,
    Value,
    Type,
    Symbol,
    Nothing,
}

/// A Rust method of the builder or the selector.
#[derive(Clone, Debug)]
pub struct Extern {
    pub name: String,
    pub params: Vec<Sort>,
    pub result: Sort,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unary {
    Negate,
    Complement,
    Not,
}

/// Arithmetic wraps, and is signed. Division by zero gives zero, and an amount outside 0 to 127
/// shifts out every bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    Mul,
    Div,
    Rem,
    Add,
    Sub,
    Shl,
    Shr,
    BitAnd,
    BitXor,
    BitOr,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    And,
    Or,
}

macro_rules! builtins {
    ($($(#[$doc:meta])* $builtin:ident $name:literal ($($param:ident),*) -> $result:ident;)*) => {
        /// A function whose meaning every consumer of rules must know.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Builtin { $($(#[$doc])* $builtin,)* }

        impl Builtin {
            pub fn named(name: &str) -> Option<Self> {
                match name { $($name => Some(Self::$builtin),)* _ => None }
            }

            pub fn name(self) -> &'static str {
                match self { $(Self::$builtin => $name,)* }
            }

            /// The sorts of the parameters and of the result.
            pub fn signature(self) -> (&'static [Sort], Sort) {
                match self { $(Self::$builtin => (&[$(Sort::$param),*], Sort::$result),)* }
            }
        }
    };
}

builtins! {
    Type "type" (Value) -> Type;
    Element "element" (Value) -> Type;
    /// The number of bits in a lane.
    Width "width" (Value) -> Int;
    Lanes "lanes" (Value) -> Int;
    /// Ones in all bits of a lane.
    Mask "mask" (Value) -> Int;
    Flags "flags" (Value) -> Int;
    Detail "detail" (Value) -> Int;
    /// Whether `#c` would match.
    IsConstant "is_constant" (Value) -> Bool;
    /// The alignment of an access.
    Align "align" (Value) -> Int;
    /// The address space of an access.
    Space "space" (Value) -> Int;
    /// Whether an access is neither volatile nor atomic.
    IsPlain "is_plain" (Value) -> Bool;
    KnownZeros "known_zeros" (Value) -> Int;
    KnownOnes "known_ones" (Value) -> Int;
    /// How many of the highest bits are known to be equal; at least one.
    SignBits "sign_bits" (Value) -> Int;
    NeverZero "never_zero" (Value) -> Bool;
    NeverNan "never_nan" (Value) -> Bool;
    NeverPoison "never_poison" (Value) -> Bool;
    Has "has" (Symbol) -> Bool;
    /// The position of the highest one, or -1.
    Log2 "log2" (Int) -> Int;
    TrailingZeros "trailing_zeros" (Int) -> Int;
    CountOnes "count_ones" (Int) -> Int;
}

impl Builtin {
    /// Whether the function covers only 64 bits, so that a rule must not apply it to wider lanes.
    pub fn needs_word(self) -> bool {
        matches!(self, Self::Mask | Self::KnownZeros | Self::KnownOnes)
    }
}

/// One type of the graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    pub element: Element,
    /// None for a scalar.
    pub lanes: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    Int(u32),
    Float(u32),
    Brain,
}

impl Type {
    /// The type with a name such as `i32` or `f64x2`.
    pub fn named(name: &str) -> Option<Self> {
        let (element, lanes) = match name.split_once('x') {
            Some((element, lanes)) => (element, Some(lanes.parse().ok()?)),
            None => (name, None),
        };
        let element = match element {
            "bf16" => Element::Brain,
            "f16" | "f32" | "f64" | "f80" | "f128" => Element::Float(element[1..].parse().ok()?),
            _ => Element::Int(element.strip_prefix('i')?.parse().ok()?),
        };
        Some(Self { element, lanes })
    }
}

/// A type, or a class of types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypeClass {
    Exact(Type),
    /// The scalar integers of at most 64 bits.
    Int,
    /// The scalar floats.
    Float,
    Scalar,
    Vector,
}

impl TypeClass {
    /// Any two classes are nested or disjoint.
    fn includes(self, other: Self) -> bool {
        match (self, other) {
            (Self::Vector, Self::Exact(ty)) => ty.lanes.is_some(),
            (Self::Scalar, Self::Int | Self::Float) => true,
            (_, Self::Exact(Type { element, lanes: None })) if self != other => match element {
                Element::Int(bits) => self == Self::Scalar || self == Self::Int && bits <= 64,
                _ => matches!(self, Self::Scalar | Self::Float),
            },
            _ => self == other,
        }
    }
}

/// The types of any of these classes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TypeSet(pub Vec<TypeClass>);

impl TypeSet {
    pub fn includes(&self, other: &Self) -> bool {
        other.0.iter().all(|&inner| self.0.iter().any(|outer| outer.includes(inner)))
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.0.iter().any(|&a| other.0.iter().any(|&b| a.includes(b) || b.includes(a)))
    }
}
