//! Checking a function: its types, the scopes of its names, and the effects of each tree.
//!
//! Each value has a *place*, which holds its type and later its node in the graph. A tree that only
//! passes on the values of a child, or of an immutable variable, shares their places.

mod control;
mod declarations;
mod places;
mod values;

use std::fmt::Display;

use sedge_dag::Span;

pub(crate) use self::declarations::Functions;
use self::places::Place;
use crate::error::Result;
use crate::function::{NodeId, Table};
use crate::{Effects, Error, Function, Module, Node, Op, Symbol, Type};

/// The types and effects of the trees of one function, which [`Module::analyze`] finds.
#[derive(Debug, Default)]
pub struct Analysis {
    pub(crate) nodes: Table<Facts>,
    pub(crate) places: Vec<Place>,
    pub(crate) variables: Table<VariableFacts>,
    pub(crate) labels: Table<LabelFacts>,
    /// Whether the function makes a tail call of itself.
    pub(crate) repeats: bool,
    open: Vec<Open>,
    /// The constants that have no stated type.
    literals: Vec<NodeId>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Facts {
    /// The places of its values, unless it never returns.
    pub places: Option<Span>,
    pub effects: Effects,
    /// Whether it leads to a cold handler.
    pub is_cold: bool,
    /// Whether it is within a `pin`.
    pub is_pinned: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct VariableFacts {
    /// Nothing if what it is bound to never returns.
    pub place: Option<u32>,
    scope: Scope,
    is_mutable: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct LabelFacts {
    /// The `Handler` or `Label` node.
    pub binder: NodeId,
    /// The places of its parameters.
    pub places: Span,
    /// Whether it receives exceptions.
    pub catches: bool,
    /// Whether exits may push and pop it, as they may not that of a `try`.
    is_explicit: bool,
    scope: Scope,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Scope {
    #[default]
    ToCome,
    Open,
    Over,
}

/// A node whose children are being checked.
#[derive(Clone, Copy, Debug)]
struct Open {
    node: NodeId,
    checked: u32,
    /// Whether nothing uses its values, so that its branches need not agree.
    is_dropped: bool,
    is_pinned: bool,
}

struct Checker<'a> {
    module: &'a Module,
    function: &'a Function,
    symbol: Option<Symbol>,
    facts: &'a mut Analysis,
}

impl Module {
    /// Checks the types and names of all that it holds.
    ///
    /// Compiling does that too, and also checks trap stacks, and all that depends on the target.
    pub fn check(&self) -> std::result::Result<(), Error> {
        let functions = self.expand_functions()?;
        self.check_declarations(&functions)?;
        let mut analysis = Analysis::default();
        functions
            .iter()
            .try_for_each(|(symbol, function)| analysis.run(self, Some(*symbol), function))
    }

    /// Checks a function as one of this module, with its extensions as they declare themselves.
    pub fn analyze(&self, function: &Function) -> std::result::Result<Analysis, Error> {
        let mut analysis = Analysis::default();
        analysis.run(self, None, function).map(|()| analysis)
    }
}

impl Analysis {
    /// The types of the values of a tree of the function; or nothing, if it never returns.
    pub fn types(&self, tree: Node<'_>) -> Option<Vec<Type>> {
        Some(
            self.places[self.nodes[tree.id].places?.range()].iter().map(|place| place.ty).collect(),
        )
    }

    /// The effects of a tree of the function, with those of all its parts.
    pub fn effects(&self, tree: Node<'_>) -> Effects {
        self.nodes[tree.id].effects
    }

    /// Checks `function`, in the memory that the one before it left.
    pub(crate) fn run(
        &mut self,
        module: &Module,
        symbol: Option<Symbol>,
        function: &Function,
    ) -> Result<()> {
        let unseen =
            Facts { places: None, effects: Effects::NONE, is_cold: false, is_pinned: false };
        self.nodes.reset(function.nodes.len(), unseen);
        self.variables.reset(function.variables.len(), VariableFacts::default());
        self.labels.reset(function.labels.len(), LabelFacts::default());
        self.places.clear();
        self.open.clear();
        self.literals.clear();
        self.repeats = false;
        Checker { module, function, symbol, facts: self }.run().map_err(|error| match symbol {
            Some(symbol) => error.in_function(module.symbol_name(symbol)),
            None => error,
        })
    }
}

impl Checker<'_> {
    fn run(mut self) -> Result<()> {
        let (function, root) = (self.function, self.function.root);
        if let Some(fault) = self.module.signature_fault(&function.signature) {
            return Err(Error::new(fault, function.origin, function.source.as_deref()));
        }
        self.bind_params(root, &function.params)?;
        self.open_variables(&function.params, Scope::Open);
        let is_dropped = function.signature.results.is_empty();
        let mut top = Open { node: root, checked: 0, is_dropped, is_pinned: false };
        self.enter(root, None)?;
        loop {
            if let Some(&child) = function.children(top.node).get(top.checked as usize) {
                // Most nodes are operands, which have no scopes to open and no place to be held to.
                let is_operand = matches!(function.op(top.node), Op::Compute(_) | Op::Set(_));
                let is_dropped = !is_operand && self.prepare_child(top)?;
                let is_pinned = top.is_pinned || matches!(function.op(top.node), Op::Pin);
                let is_plain =
                    matches!(function.op(child), Op::Get(_) | Op::Compute(_) | Op::Int(..));
                if !(is_operand && is_plain) {
                    self.enter(child, Some(top))?;
                }
                top.checked += 1;
                let child = Open { node: child, checked: 0, is_dropped, is_pinned };
                // About half of all nodes only read a variable.
                if let Op::Get(variable) = *function.op(child.node) {
                    let (places, effects) = self.read(child.node, is_pinned, variable)?;
                    self.facts.nodes[child.node] =
                        Facts { places, effects, is_cold: false, is_pinned };
                } else {
                    self.facts.open.push(std::mem::replace(&mut top, child));
                }
                continue;
            }
            self.leave(top)?;
            let Some(parent) = self.facts.open.pop() else { break };
            top = parent;
        }
        if !is_dropped {
            self.expect_values(root, function.signature.results.iter().copied())?;
        }
        self.settle_literals()
    }

    fn leave(&mut self, open: Open) -> Result<()> {
        let (op, children) = (self.function.op(open.node), self.function.children(open.node));
        let (mut parts, mut all_return) = (Effects::NONE, true);
        for &child in children {
            parts = parts.join(self.facts.nodes[child].effects);
            all_return &= self.facts.nodes[child].places.is_some();
        }
        // Each of the common cases keeps its own outcome, which then never leaves the registers.
        let keep = |this: &mut Self, (places, own), is_cold| {
            let (effects, is_pinned) = (parts.join(own), open.is_pinned);
            this.facts.nodes[open.node] = Facts { places, effects, is_cold, is_pinned };
        };
        match *op {
            Op::Set(_) | Op::Kill(_) => self.assign(open.node).map(|it| keep(self, it, false)),
            Op::Compute(operator) if all_return => {
                self.compute(open.node, operator).map(|it| keep(self, it, false))
            }
            Op::Int(_, None) => {
                let outcome = self.literal(open.node, Type::I64);
                keep(self, outcome, false);
                Ok(())
            }
            _ => {
                let outcome = match self.leave_control(open)? {
                    Some(outcome) => outcome,
                    None if all_return => self.leave_value(open.node)?,
                    None => (None, Effects::NONE),
                };
                keep(self, outcome, self.is_cold(op, children));
                if let Op::WithEffects(stated) = *op {
                    self.facts.nodes[open.node].effects = stated;
                }
                Ok(())
            }
        }
    }

    fn fail<T>(&self, node: NodeId, message: impl Display) -> Result<T> {
        Err(self.function.error(node, message))
    }

    fn require(&self, node: NodeId, holds: bool, message: impl Display) -> Result<()> {
        if holds { Ok(()) } else { self.fail(node, message) }
    }
}
