//! Building a function's tree from the leaves up.
//!
//! No method fails or panics. The first mistake is kept, with the place in the Rust source that made
//! it, and [`Builder::finish`] reports it.

mod expr;
mod shorthands;
mod ssa;

use std::cell::RefCell;
use std::fmt::Display;
use std::sync::Arc;
use std::{iter, mem, ptr};

use sedge_dag::Span;

pub use self::expr::{Expr, IntoExpr, IntoExprs};
pub use self::ssa::{Block, SsaBuilder};
use crate::error::{Origin, Result, Source};
use crate::function::{Contents, NodeData, NodeId, VariableData};
use crate::{Error, Function, Label, List, Op, Signature, Type, Variable};

/// How many nodes a function has room for at first. Most never outgrow that.
const FIRST_NODES: usize = 512;

/// Builds one function.
///
/// Its methods take `&self`, so that calls can nest as the tree does. An [`Expr`] is a tree and not
/// a value: it is evaluated where it is put, and may be put in only one place, unless it is a
/// constant, an address or a variable. [`Builder::bind`] names a value.
#[derive(Debug)]
pub struct Builder(RefCell<State>);

#[derive(Debug)]
struct State {
    function: Function,
    mistake: Option<Error>,
    is_finished: bool,
}

impl Default for Builder {
    fn default() -> Self {
        Self::new()
    }
}

impl Builder {
    /// A builder of a function that has no parameters yet.
    pub fn new() -> Self {
        Self::continuing(Function::empty())
    }

    fn continuing(mut function: Function) -> Self {
        function.nodes.reserve(FIRST_NODES);
        function.children.reserve(FIRST_NODES);
        Self(RefCell::new(State { function, mistake: None, is_finished: false }))
    }

    pub(crate) fn for_text(source: &Arc<Source>) -> Self {
        Self::continuing(Function { source: Some(Arc::clone(source)), ..Function::empty() })
    }

    /// A builder with the parameters, variables and labels of `function`.
    pub(crate) fn with_names_of(function: &Function) -> Self {
        let unassigned = |&data| VariableData { is_assigned: false, ..data };
        Self::continuing(Function {
            params: function.params.clone(),
            variables: function.variables.iter().map(unassigned).collect(),
            labels: function.labels.clone(),
            names: function.names.clone(),
            source: function.source.clone(),
            ..Function::empty()
        })
    }

    /// Adds a parameter, and gives its variable.
    #[track_caller]
    pub fn param(&self, name: &str, ty: Type) -> Expr<'_> {
        self.node(Op::Get(self.new_param(name, ty)), ())
    }

    /// A new variable, for one `let` or `var` to bind. It takes the type of its first value.
    #[track_caller]
    pub fn variable(&self, name: &str) -> Expr<'_> {
        self.node(Op::Get(self.new_variable(name, None)), ())
    }

    /// A new variable of a stated type, which a handler's parameter must be.
    #[track_caller]
    pub fn typed_variable(&self, name: &str, ty: Type) -> Expr<'_> {
        self.node(Op::Get(self.new_variable(name, Some(ty))), ())
    }

    /// A new label, for one handler or one place in a sequence.
    pub fn label(&self, name: &str) -> Label {
        let function = &mut self.0.borrow_mut().function;
        let name = function.keep_name(name);
        function.labels.push(name);
        Label(function.labels.len() as u32 - 1)
    }

    /// Any node. The other methods are shorthands for this.
    #[track_caller]
    pub fn node<'b>(&'b self, op: Op, children: impl IntoExprs<'b>) -> Expr<'b> {
        let mut list = expr::Exprs::default();
        children.append_to(self, &mut list);
        self.add(op, &list.0, Origin::caller())
    }

    /// The variables that these trees are, for an [`Op`] that binds or assigns them.
    #[inline]
    #[track_caller]
    pub fn variables<'b>(&'b self, variables: &[Expr<'b>]) -> List<Variable> {
        if let [only] = variables
            && let Some(variable) = only.variable().filter(|_| self.owns(*only))
        {
            return [variable][..].into();
        }
        let list: List<_> = variables.iter().filter_map(|each| each.variable()).collect();
        if list.len() != variables.len() || !variables.iter().all(|each| self.owns(*each)) {
            self.0.borrow_mut().complain("a variable of this function is needed", Origin::caller());
        }
        list
    }

    /// The C function with these results and this body. Nothing can be built after this.
    ///
    /// It fails if a node has the wrong number of children or two parents. Types are checked later,
    /// with the module.
    #[track_caller]
    pub fn finish<'b>(
        &'b self,
        results: &[Type],
        body: impl IntoExpr<'b>,
    ) -> std::result::Result<Function, Error> {
        self.finish_as(Signature::new(&[], results), body)
    }

    /// As [`Builder::finish`], with the results, convention and promises of `signature`.
    #[track_caller]
    pub fn finish_as<'b>(
        &'b self,
        signature: Signature,
        body: impl IntoExpr<'b>,
    ) -> std::result::Result<Function, Error> {
        self.finish_from(Origin::caller(), signature, body.into_expr(self))
    }

    pub(crate) fn finish_from(
        &self,
        origin: Origin,
        mut signature: Signature,
        body: Expr<'_>,
    ) -> Result<Function> {
        let state = &mut *self.0.borrow_mut();
        let root = state.adopt(self.owns(body), body.id, origin);
        let mut function = mem::replace(&mut state.function, Function::empty());
        function.nodes.shrink_to_fit();
        function.children.shrink_to_fit();
        state.is_finished = true;
        if let Some(mistake) = state.mistake.take() {
            return Err(mistake);
        }
        signature.params =
            function.params.iter().flat_map(|&it| function.variable(it).ty).collect();
        let mut types = signature.types().chain(function.variables.iter().flat_map(|it| it.ty));
        let collector = function.contents.collector || types.any(Type::is_pointer);
        drop(types);
        let contents = Contents { collector, ..function.contents };
        Ok(Function { root, signature, origin, contents, ..function })
    }

    pub(crate) fn new_param(&self, name: &str, ty: Type) -> Variable {
        let variable = self.new_variable(name, Some(ty));
        self.0.borrow_mut().function.params.push(variable);
        variable
    }

    pub(crate) fn new_variable(&self, name: &str, ty: Option<Type>) -> Variable {
        let function = &mut self.0.borrow_mut().function;
        let name = function.keep_name(name);
        function.variables.push(VariableData { name, ty, is_assigned: false });
        Variable(function.variables.len() as u32 - 1)
    }

    pub(crate) fn add(&self, op: Op, children: &[Expr<'_>], origin: Origin) -> Expr<'_> {
        let state = &mut *self.0.borrow_mut();
        state.examine(&op, children.len(), origin);
        let start = state.function.children.len() as u32;
        for &child in children {
            let child = state.adopt(self.owns(child), child.id, origin);
            state.function.children.push(child);
        }
        let children = Span { start, end: state.function.children.len() as u32 };
        let id = state.push(|| NodeData { op, children, origin, has_parent: false });
        Expr { builder: self, id }
    }

    /// The first mistake so far.
    pub(crate) fn check(&self) -> Result<()> {
        self.0.borrow().mistake.clone().map_or(Ok(()), Err)
    }

    fn owns(&self, tree: Expr<'_>) -> bool {
        ptr::eq(self, tree.builder)
    }
}

impl State {
    #[cold]
    fn complain(&mut self, message: impl Display, origin: Origin) {
        let source = self.function.source.as_deref();
        self.mistake.get_or_insert_with(|| Error::new(message, origin, source));
    }

    /// Checks what `op` holds, and notes what it means for the function.
    fn examine(&mut self, op: &Op, child_count: usize, origin: Origin) {
        match *op {
            Op::Compute(operator) if operator.arity() == child_count => return,
            Op::Int(_, None) if child_count == 0 => return,
            _ => {}
        }
        let (least, most) = op.arity();
        if !(least..=most).contains(&child_count) {
            let wanted = match most {
                usize::MAX => format!("at least {least}"),
                _ if least == most => least.to_string(),
                _ => format!("{least} or {most}"),
            };
            let (word, plural) = (op.word(), if least == 1 { "" } else { "s" });
            self.complain(
                format!("`{word}` takes {wanted} operand{plural}, not {child_count}"),
                origin,
            );
        }
        let (function, (labels, actions)) = (&mut self.function, op.labels());
        let mut labels = labels.iter().copied().chain(actions.iter().map(|action| action.label()));
        let mut is_foreign = labels.any(|label| label.0 as usize >= function.labels.len());
        for variable in op.variables() {
            match function.variables.get_mut(variable.0 as usize) {
                Some(data) => data.is_assigned |= matches!(op, Op::Set(_) | Op::Kill(_)),
                None => is_foreign = true,
            }
        }
        let contents = &mut function.contents;
        contents.collector |= op.implies_collector();
        match op {
            Op::Extension(_) => contents.extensions = true,
            Op::Try | Op::Raise => contents.traps = true,
            Op::Handler(handler) => contents.traps |= handler.exception,
            Op::At(_) => contents.positions = true,
            Op::Label(_, Some(_)) => contents.named_labels = true,
            _ => {}
        }
        if is_foreign {
            self.complain("this names a variable or a label of another function", origin);
        }
    }

    /// Makes a node where it is to stay. Copying one that has just been written stalls processors.
    #[inline(always)]
    fn push(&mut self, make: impl FnOnce() -> NodeData) -> NodeId {
        let id = self.function.nodes.next_key();
        self.function.nodes.extend(iter::once_with(make));
        id
    }

    /// Gives `child` a parent. A leaf that has one already is copied.
    fn adopt(&mut self, is_own: bool, child: NodeId, origin: Origin) -> NodeId {
        if !is_own || self.is_finished {
            self.complain("this uses a tree of another function", origin);
            return child;
        }
        let nodes = &mut self.function.nodes;
        if !mem::replace(&mut nodes[child].has_parent, true) {
            // In Rust, the tree of a variable is made where that is declared, not where it is used.
            if self.function.source.is_none() && matches!(nodes[child].op, Op::Get(_)) {
                nodes[child].origin = origin;
            }
            return child;
        }
        match &nodes[child].op {
            &Op::Get(variable) => {
                let children = Span::default();
                self.push(|| NodeData { op: Op::Get(variable), children, origin, has_parent: true })
            }
            Op::Int(..) | Op::Float(..) | Op::Bool(_) | Op::Address(_) => {
                nodes.push(NodeData { origin, ..nodes[child].clone() })
            }
            op => {
                let word = op.word();
                self.complain(
                    format!("this `{word}` is used twice; bind it to a variable"),
                    origin,
                );
                child
            }
        }
    }
}

impl Function {
    fn keep_name(&mut self, name: &str) -> Span {
        let start = self.names.len() as u32;
        self.names.push_str(name);
        Span { start, end: self.names.len() as u32 }
    }
}
