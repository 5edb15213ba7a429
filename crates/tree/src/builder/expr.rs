//! Trees under construction, Rust's operators on them, and what else may stand for one.

use std::{fmt, ops};

use smallvec::SmallVec;

use super::Builder;
use crate::function::NodeId;
use crate::{Access, Conversion, Op, Operator, Position, Symbol, Type, Variable};

/// A tree that is being built: a statement, or an expression of any sort.
///
/// Rust's arithmetic operators work on it, and take numbers too. They wrap; `/`, `%`, `>>` and the
/// comparisons are signed.
#[derive(Clone, Copy)]
#[must_use = "a tree does nothing until it is part of a function's body"]
pub struct Expr<'b> {
    pub(super) builder: &'b Builder,
    pub(super) id: NodeId,
}

/// What may stand for a tree: an [`Expr`], a number, a `bool`, a [`Symbol`] or a [`Variable`].
pub trait IntoExpr<'b> {
    /// The tree that it stands for.
    #[track_caller]
    fn into_expr(self, builder: &'b Builder) -> Expr<'b>;
}

/// What may stand for a list of trees: one tree, or a tuple, array, vector or slice of them.
pub trait IntoExprs<'b> {
    #[doc(hidden)]
    #[track_caller]
    fn append_to(self, builder: &'b Builder, list: &mut Exprs<'b>);
}

/// No other crate can name this, and so none can implement [`IntoExprs`].
#[derive(Default)]
pub struct Exprs<'b>(pub(super) SmallVec<[Expr<'b>; 8]>);

impl<'b> IntoExpr<'b> for Expr<'b> {
    fn into_expr(self, _: &'b Builder) -> Self {
        self
    }
}

macro_rules! leaves {
    ($($ty:ty => $op:expr,)*) => {$(
        impl<'b> IntoExpr<'b> for $ty {
            fn into_expr(self, builder: &'b Builder) -> Expr<'b> {
                builder.node($op(self), ())
            }
        }
    )*};
}

leaves! {
    i32 => |number: i32| Op::Int(number.into(), None),
    i64 => |number: i64| Op::Int(number.into(), None),
    u64 => |number: u64| Op::Int(number.into(), None),
    f64 => |number| Op::Float(number, None),
    bool => Op::Bool,
    Symbol => Op::Address,
    Variable => Op::Get,
}

impl<'b, T: IntoExpr<'b>> IntoExprs<'b> for T {
    fn append_to(self, builder: &'b Builder, list: &mut Exprs<'b>) {
        list.0.push(self.into_expr(builder));
    }
}

macro_rules! collections {
    ($([$($generics:tt)*] $ty:ty,)*) => {$(
        impl<'b, $($generics)*> IntoExprs<'b> for $ty {
            fn append_to(self, builder: &'b Builder, list: &mut Exprs<'b>) {
                for item in self {
                    list.0.push(item.into_expr(builder));
                }
            }
        }
    )*};
}

collections! {
    [T: IntoExpr<'b>] Vec<T>,
    [T: IntoExpr<'b>, const N: usize] [T; N],
    [] &[Expr<'b>],
}

/// A member of a tuple may be a list itself, whose trees take its place.
macro_rules! tuples {
    () => {
        impl<'b> IntoExprs<'b> for () {
            fn append_to(self, _: &'b Builder, _: &mut Exprs<'b>) {}
        }
    };
    ($first:ident $first_value:ident $($rest:ident $value:ident)*) => {
        impl<'b, $first: IntoExprs<'b>, $($rest: IntoExprs<'b>),*> IntoExprs<'b> for ($first, $($rest),*) {
            fn append_to(self, builder: &'b Builder, list: &mut Exprs<'b>) {
                let ($first_value, $($value),*) = self;
                $first_value.append_to(builder, list);
                $($value.append_to(builder, list);)*
            }
        }
        tuples!($($rest $value)*);
    };
}
tuples!(A a B b C c D d E e F f G g H h);

macro_rules! binary_operators {
    ($($trait:ident $method:ident $operator:ident,)*) => {$(
        impl<'b, T: IntoExpr<'b>> ops::$trait<T> for Expr<'b> {
            type Output = Self;

            #[track_caller]
            fn $method(self, other: T) -> Self {
                self.builder.compute(Operator::$operator, (self, other))
            }
        }
    )*};
}

binary_operators! {
    Add add Add,
    Sub sub Sub,
    Mul mul Mul,
    Div div Div,
    Rem rem Rem,
    BitAnd bitand And,
    BitOr bitor Or,
    BitXor bitxor Xor,
    Shl shl Shl,
    Shr shr Shr,
}

impl ops::Neg for Expr<'_> {
    type Output = Self;

    #[track_caller]
    fn neg(self) -> Self {
        self.builder.compute(Operator::Neg, self)
    }
}

impl ops::Not for Expr<'_> {
    type Output = Self;

    #[track_caller]
    fn not(self) -> Self {
        self.builder.compute(Operator::Not, self)
    }
}

macro_rules! comparisons {
    ($($method:ident $operator:ident $sign:literal,)*) => {$(
        #[doc = concat!("The condition `self ", $sign, " other`.")]
        #[track_caller]
        pub fn $method(self, other: impl IntoExpr<'b>) -> Self {
            self.builder.compute(Operator::$operator, (self, other))
        }
    )*};
}

impl<'b> Expr<'b> {
    comparisons! { eq Eq "==", ne Ne "!=", lt Lt "<", le Le "<=", gt Gt ">", ge Ge ">=", }

    /// The value as another type.
    #[track_caller]
    pub fn convert(self, conversion: Conversion, ty: Type) -> Self {
        self.builder.node(Op::Convert(conversion, ty), self)
    }

    /// What is at this address, in mutable memory of no region.
    #[track_caller]
    pub fn load(self, ty: Type) -> Self {
        self.builder.node(Op::Load(ty, Access::default()), self)
    }

    /// Stores at this address, in no region.
    #[track_caller]
    pub fn store(self, ty: Type, value: impl IntoExpr<'b>) -> Self {
        self.builder.node(Op::Store(ty, Access::default()), (self, value))
    }

    /// Assigns to this variable.
    #[track_caller]
    pub fn set(self, value: impl IntoExpr<'b>) -> Self {
        self.builder.node(Op::Set(self.builder.variables(&[self])), value)
    }

    /// The same tree, as coming from a place in the client's source.
    #[track_caller]
    pub fn at(self, position: Position) -> Self {
        self.builder.node(Op::At(position), self)
    }

    /// The variable that it is, if it is one.
    pub fn variable(self) -> Option<Variable> {
        self.look(|op| if let Op::Get(variable) = op { Some(*variable) } else { None }).flatten()
    }

    /// What its root does, unless the builder has finished.
    pub fn op(self) -> Option<Op> {
        self.look(Op::clone)
    }

    pub(crate) fn is_label(self) -> bool {
        self.look(|op| matches!(op, Op::Label(..))) == Some(true)
    }

    fn look<T>(self, look: impl FnOnce(&Op) -> T) -> Option<T> {
        let state = self.builder.0.borrow();
        state.function.nodes.get(self.id).map(|node| look(&node.op))
    }
}

impl fmt::Debug for Expr<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.op().fmt(f)
    }
}
