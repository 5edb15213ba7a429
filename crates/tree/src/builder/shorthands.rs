//! A method for each of the usual nodes, and for a few patterns that have no node.

use super::{Builder, Expr, IntoExpr, IntoExprs};
use crate::{Call, Handler, Label, List, Op, Operator, Register, Signature, Symbol, Type};

impl Builder {
    /// A number, a condition, a symbol or a variable as a tree.
    #[track_caller]
    pub fn expr<'b>(&'b self, leaf: impl IntoExpr<'b>) -> Expr<'b> {
        leaf.into_expr(self)
    }

    /// An integer of a stated type.
    #[track_caller]
    pub fn int(&self, ty: Type, value: impl Into<i128>) -> Expr<'_> {
        self.node(Op::Int(value.into(), Some(ty)), ())
    }

    /// A float of a stated type.
    #[track_caller]
    pub fn float(&self, ty: Type, value: f64) -> Expr<'_> {
        self.node(Op::Float(value, Some(ty)), ())
    }

    /// Applies an operator.
    #[track_caller]
    pub fn compute<'b>(&'b self, operator: Operator, operands: impl IntoExprs<'b>) -> Expr<'b> {
        self.node(Op::Compute(operator), operands)
    }

    /// Each tree in turn; it gives the values of the last.
    #[track_caller]
    pub fn seq<'b>(&'b self, trees: impl IntoExprs<'b>) -> Expr<'b> {
        self.node(Op::Seq, trees)
    }

    /// Several values at once.
    #[track_caller]
    pub fn values<'b>(&'b self, values: impl IntoExprs<'b>) -> Expr<'b> {
        self.node(Op::Values, values)
    }

    /// Gives `body` a new immutable variable that holds `value`.
    #[track_caller]
    pub fn bind<'b, T: IntoExpr<'b>>(
        &'b self,
        name: &str,
        value: impl IntoExpr<'b>,
        body: impl FnOnce(Expr<'b>) -> T,
    ) -> Expr<'b> {
        let variable = self.variable(name);
        self.let_in(&[variable], value, body(variable))
    }

    /// Gives `body` a new mutable variable that starts with `value`.
    #[track_caller]
    pub fn bind_mut<'b, T: IntoExpr<'b>>(
        &'b self,
        name: &str,
        value: impl IntoExpr<'b>,
        body: impl FnOnce(Expr<'b>) -> T,
    ) -> Expr<'b> {
        let variable = self.variable(name);
        self.var_in(&[variable], value, body(variable))
    }

    /// Binds immutable variables to the values of a tree.
    #[track_caller]
    pub fn let_in<'b>(
        &'b self,
        variables: &[Expr<'b>],
        values: impl IntoExpr<'b>,
        body: impl IntoExpr<'b>,
    ) -> Expr<'b> {
        self.node(Op::Let(self.variables(variables)), (values, body))
    }

    /// Binds mutable variables to the values of a tree.
    #[track_caller]
    pub fn var_in<'b>(
        &'b self,
        variables: &[Expr<'b>],
        values: impl IntoExpr<'b>,
        body: impl IntoExpr<'b>,
    ) -> Expr<'b> {
        self.node(Op::Var(self.variables(variables)), (values, body))
    }

    /// A parallel copy: evaluates all the values, and then assigns them.
    #[track_caller]
    pub fn set_all<'b>(&'b self, variables: &[Expr<'b>], values: impl IntoExprs<'b>) -> Expr<'b> {
        self.node(Op::Set(self.variables(variables)), self.values(values))
    }

    /// Evaluates one of two trees, and gives its values.
    #[track_caller]
    pub fn if_else<'b>(
        &'b self,
        condition: impl IntoExpr<'b>,
        if_true: impl IntoExpr<'b>,
        if_false: impl IntoExpr<'b>,
    ) -> Expr<'b> {
        self.node(Op::If, (condition, if_true, if_false))
    }

    /// Evaluates the body only if the condition holds.
    #[track_caller]
    pub fn when<'b>(&'b self, condition: impl IntoExpr<'b>, body: impl IntoExpr<'b>) -> Expr<'b> {
        self.node(Op::If, (condition, body))
    }

    /// Evaluates the body for as long as the condition holds.
    #[track_caller]
    pub fn while_loop<'b>(
        &'b self,
        condition: impl IntoExpr<'b>,
        body: impl IntoExpr<'b>,
    ) -> Expr<'b> {
        let done = self.label("done");
        let step = self.seq((self.when(!self.expr(condition), self.exit(done, ())), body));
        self.catch(self.node(Op::Loop, step), self.handler(done, &[], self.seq(())))
    }

    /// Evaluates the one of the [`cases`](Builder::case) that lists the value, or else the default.
    #[track_caller]
    pub fn switch<'b>(
        &'b self,
        value: impl IntoExpr<'b>,
        cases: impl IntoExprs<'b>,
        default: impl IntoExpr<'b>,
    ) -> Expr<'b> {
        self.node(Op::Switch, (value, cases, default))
    }

    /// A case of a [`switch`](Builder::switch).
    #[track_caller]
    pub fn case<'b>(&'b self, values: &[i128], body: impl IntoExpr<'b>) -> Expr<'b> {
        self.node(Op::Case(values.into()), body)
    }

    /// Evaluates a tree that may [`exit`](Builder::exit) to one of the [`handlers`](Builder::handler).
    #[track_caller]
    pub fn catch<'b>(&'b self, tree: impl IntoExpr<'b>, handlers: impl IntoExprs<'b>) -> Expr<'b> {
        self.node(Op::Catch, (tree, handlers))
    }

    /// A handler, whose parameters are [typed variables](Builder::typed_variable).
    #[track_caller]
    pub fn handler<'b>(
        &'b self,
        label: Label,
        params: &[Expr<'b>],
        body: impl IntoExpr<'b>,
    ) -> Expr<'b> {
        self.node(Op::Handler(Handler::new(label, &self.variables(params))), body)
    }

    /// Goes to a handler or a label.
    #[track_caller]
    pub fn exit<'b>(&'b self, label: Label, arguments: impl IntoExprs<'b>) -> Expr<'b> {
        self.node(Op::Exit(label, List::default()), arguments)
    }

    /// Returns from the function.
    #[track_caller]
    pub fn ret<'b>(&'b self, results: impl IntoExprs<'b>) -> Expr<'b> {
        self.node(Op::Return(List::default()), results)
    }

    /// Calls a function that the module defines or imports.
    #[track_caller]
    pub fn call<'b>(&'b self, function: Symbol, arguments: impl IntoExprs<'b>) -> Expr<'b> {
        self.node(Op::Call(function, Call::default()), arguments)
    }

    /// Returns the results of a call, which is always a jump.
    #[track_caller]
    pub fn tail_call<'b>(&'b self, function: Symbol, arguments: impl IntoExprs<'b>) -> Expr<'b> {
        self.node(Op::Call(function, Call::TAIL), arguments)
    }

    /// Calls the C function at an address.
    #[track_caller]
    pub fn apply<'b>(
        &'b self,
        results: &[Type],
        callee: impl IntoExpr<'b>,
        arguments: impl IntoExprs<'b>,
    ) -> Expr<'b> {
        let signature = Signature::new(&[], results).into();
        self.node(Op::Apply(signature, Call::default()), (callee, arguments))
    }

    /// Takes `size` bytes from a heap that grows down from the register `pointer`, and gives their
    /// address, as an `i64`. If that is below `limit`, `slow_path` must collect and leave such an
    /// address in the register.
    #[track_caller]
    pub fn allocate<'b>(
        &'b self,
        pointer: Register,
        size: impl IntoExpr<'b>,
        limit: impl IntoExpr<'b>,
        slow_path: impl IntoExpr<'b>,
    ) -> Expr<'b> {
        let [old, new] = [(); 2].map(|()| self.node(Op::Register(pointer), ()));
        let take = self.node(Op::SetRegister(pointer), old - size);
        self.seq((take, self.poll(pointer, limit, slow_path), new))
    }

    /// Takes `slow_path` if the register `pointer` is below `limit`, which a runtime raises to have
    /// the thread stop at a safepoint.
    #[track_caller]
    pub fn poll<'b>(
        &'b self,
        pointer: Register,
        limit: impl IntoExpr<'b>,
        slow_path: impl IntoExpr<'b>,
    ) -> Expr<'b> {
        let is_below = self.compute(Operator::ULt, (self.node(Op::Register(pointer), ()), limit));
        self.when(self.node(Op::Unlikely, is_below), slow_path)
    }
}
