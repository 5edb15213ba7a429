//! Checking what binds names, passes values on, or decides what runs next.

use hashbrown::HashSet;
use sedge_dag::Span;
use smallvec::SmallVec;

use super::{Checker, LabelFacts, Open, Scope, VariableFacts};
use crate::error::Result;
use crate::function::NodeId;
use crate::{Coeffect, Effect, Effects, Label, Op, TrapAction, Type, Variable};

/// The effects of an assignment, a store or a loop.
pub(super) const ACTS: Effects = Effects::new(Effect::Arbitrary, Coeffect::None);
pub(super) const NO_VALUES: Option<Span> = Some(Span { start: 0, end: 0 });

/// The places of a tree's values, and the effects of its root.
pub(super) type Outcome = (Option<Span>, Effects);

impl Checker<'_> {
    /// Checks that `node` may stand where it does, and opens the scopes of its labels.
    pub(super) fn enter(&mut self, node: NodeId, parent: Option<Open>) -> Result<()> {
        let (function, op) = (self.function, self.function.op(node));
        let needed = parent.and_then(|Open { node, checked, .. }| match function.op(node) {
            Op::Catch | Op::RecursiveCatch | Op::Try if checked > 0 => Some("handler"),
            Op::Switch if checked > 0 && checked as usize + 1 < function.children(node).len() => {
                Some("case")
            }
            _ => None,
        });
        if let Some(needed) = needed {
            self.require(node, op.word() == needed, format_args!("expected a `{needed}`"))?;
        }
        match op {
            Op::Handler(_) if needed.is_none() => {
                self.fail(node, "a `handler` follows the tree of a `catch` or a `try`")
            }
            Op::Case(_) if needed.is_none() => {
                self.fail(node, "a `case` comes between the value and the default of a `switch`")
            }
            Op::Label(_, symbol) => {
                let is_in_sequence =
                    parent.is_some_and(|parent| matches!(function.op(parent.node), Op::Seq));
                self.require(
                    node,
                    is_in_sequence,
                    "a `label` must stand directly in a `seq` or a body",
                )?;
                symbol.map_or(Ok(()), |symbol| self.check_symbol(node, symbol))
            }
            Op::Handler(handler) => {
                self.open_variables(&handler.params, Scope::Open);
                Ok(())
            }
            Op::Seq | Op::Catch | Op::RecursiveCatch | Op::Try => {
                function.children(node).iter().try_for_each(|&child| self.define_label(child, op))
            }
            _ => Ok(()),
        }
    }

    /// Opens the scope of the label of `binder`, if it has one.
    fn define_label(&mut self, binder: NodeId, parent: &Op) -> Result<()> {
        let (label, params, is_explicit) = match self.function.op(binder) {
            Op::Label(label, _) => (*label, &[][..], false),
            Op::Handler(handler) => (handler.label, &*handler.params, handler.exception),
            _ => return Ok(()),
        };
        let (name, is_new) =
            (self.function.label_name(label), self.facts.labels[label].scope == Scope::ToCome);
        self.require(binder, is_new, format_args!("the label `{name}` is defined twice"))?;
        let is_of_try = matches!(parent, Op::Try);
        let (places, catches) = (self.bind_params(binder, params)?, is_explicit || is_of_try);
        let first = params.first().and_then(|&param| self.function.variable(param).ty);
        let message = "an exception handler's first parameter must be an `i64` or a `managed`";
        self.require(binder, !catches || first.is_some_and(|ty| ty.suits(Type::MANAGED)), message)?;
        let is_explicit = is_explicit && !is_of_try;
        self.facts.labels[label] =
            LabelFacts { binder, places, catches, is_explicit, scope: Scope::Open };
        Ok(())
    }

    fn close_labels(&mut self, children: &[NodeId]) {
        for &child in children {
            if let op @ (Op::Label(..) | Op::Handler(_)) = self.function.op(child) {
                self.facts.labels[op.labels().0[0]].scope = Scope::Over;
            }
        }
    }

    /// Gives parameters their places, one after another.
    pub(super) fn bind_params(&mut self, node: NodeId, params: &[Variable]) -> Result<Span> {
        let start = self.facts.places.len() as u32;
        for &param in params {
            let name = self.function.variable_name(param);
            let Some(ty) = self.function.variable(param).ty else {
                return self.fail(node, format_args!("the parameter `{name}` needs a type"));
            };
            self.bind(node, param, Some(ty), true)?;
        }
        Ok(Span { start, end: start + params.len() as u32 })
    }

    fn bind(
        &mut self,
        node: NodeId,
        variable: Variable,
        ty: Option<Type>,
        is_mutable: bool,
    ) -> Result<()> {
        let name = self.function.variable_name(variable);
        let is_new = self.facts.variables[variable].scope == Scope::ToCome;
        self.require(node, is_new, format_args!("the variable `{name}` is bound twice"))?;
        let place = ty.map(|ty| self.new_places([ty]).start);
        self.facts.variables[variable] = VariableFacts { place, scope: Scope::Over, is_mutable };
        Ok(())
    }

    pub(super) fn open_variables(&mut self, variables: &[Variable], scope: Scope) {
        variables.iter().for_each(|&variable| self.facts.variables[variable].scope = scope);
    }

    /// Sets the scopes for the next child of `parent`, and says whether its values are dropped.
    pub(super) fn prepare_child(&mut self, parent: Open) -> Result<bool> {
        let (op, children) = (self.function.op(parent.node), self.function.children(parent.node));
        let index = parent.checked as usize;
        Ok(match op {
            Op::Seq => parent.is_dropped || index + 1 < children.len(),
            Op::Let(variables) | Op::Var(variables) if index == 1 => {
                self.bind_values(parent.node, variables, matches!(op, Op::Var(_)))?;
                parent.is_dropped
            }
            Op::Loop => true,
            Op::If | Op::Switch => {
                index > 0 && (parent.is_dropped || matches!(op, Op::If) && children.len() == 2)
            }
            Op::Catch | Op::Try if index == 1 => {
                self.close_labels(children);
                parent.is_dropped
            }
            Op::Catch
            | Op::RecursiveCatch
            | Op::Try
            | Op::Handler(_)
            | Op::Case(_)
            | Op::Pin
            | Op::At(_)
            | Op::Note(..)
            | Op::WithEffects(_) => parent.is_dropped,
            _ => false,
        })
    }

    fn bind_values(
        &mut self,
        node: NodeId,
        variables: &[Variable],
        is_mutable: bool,
    ) -> Result<()> {
        let values = self.function.children(node)[0];
        let places = self.facts.nodes[values].places;
        if let Some(places) = places {
            self.expect_count(values, places, variables.len())?;
        }
        for (index, &variable) in (0..).zip(variables) {
            let stated = self.function.variable(variable).ty;
            let ty = match (places.map(|places| places.start + index), stated) {
                (Some(place), Some(ty)) => self.suit(values, place, ty).map(|()| stated)?,
                (Some(place), None) => Some(self.close(place)),
                (None, _) => stated,
            };
            self.bind(node, variable, ty, is_mutable)?;
        }
        self.open_variables(variables, Scope::Open);
        Ok(())
    }

    /// The outcome of the node, unless it is one that just takes the values of its operands.
    #[inline(never)]
    pub(super) fn leave_control(&mut self, open: Open) -> Result<Option<Outcome>> {
        let Open { node, is_dropped, .. } = open;
        let (op, children) = (self.function.op(node), self.function.children(node));
        let places_of = |this: &Self, index: usize| this.facts.nodes[children[index]].places;
        let places = match op {
            Op::Get(variable) => return self.read(node, open.is_pinned, *variable).map(Some),
            Op::Seq => self.sequence(children, is_dropped)?,
            Op::Let(variables) | Op::Var(variables) => {
                self.open_variables(variables, Scope::Over);
                places_of(self, 0).and(places_of(self, 1))
            }
            Op::Handler(handler) => {
                self.open_variables(&handler.params, Scope::Over);
                places_of(self, 0)
            }
            Op::Case(_) | Op::Pin | Op::At(_) | Op::Note(..) | Op::WithEffects(_) => {
                places_of(self, 0)
            }
            Op::Likely | Op::Unlikely => {
                self.expect(children[0], Type::COND).map(|()| places_of(self, 0))?
            }
            Op::All | Op::Any => {
                children.iter().try_for_each(|&child| self.expect(child, Type::COND))?;
                Some(self.new_places([Type::COND]))
            }
            Op::If => {
                self.expect(children[0], Type::COND)?;
                if children.len() == 2 { NO_VALUES } else { self.join(&children[1..], is_dropped)? }
            }
            Op::Switch => {
                self.check_cases(children)?;
                self.join(&children[1..], is_dropped)?
            }
            Op::Catch | Op::RecursiveCatch | Op::Try => {
                self.close_labels(children);
                self.join(children, is_dropped)?
            }
            Op::Label(..) => NO_VALUES,
            Op::Loop => None,
            _ => return Ok(None),
        };
        let may_repeat = matches!(op, Op::Loop | Op::RecursiveCatch | Op::Label(..));
        Ok(Some((places, if may_repeat { ACTS } else { Effects::NONE })))
    }

    #[inline(always)]
    fn variable_in_scope(&self, node: NodeId, variable: Variable) -> Result<VariableFacts> {
        let facts = self.facts.variables[variable];
        if facts.scope == Scope::Open {
            return Ok(facts);
        }
        let name = self.function.variable_name(variable);
        self.fail(node, format_args!("the variable `{name}` is out of scope here"))
    }

    #[inline(always)]
    pub(super) fn read(
        &mut self,
        node: NodeId,
        is_pinned: bool,
        variable: Variable,
    ) -> Result<Outcome> {
        let Some(place) = self.variable_in_scope(node, variable)?.place else {
            return Ok((None, Effects::NONE));
        };
        let (ty, is_assigned) = (self.close(place), self.function.variable(variable).is_assigned);
        let places = match is_assigned || is_pinned {
            true => self.new_places([ty]),
            false => Span { start: place, end: place + 1 },
        };
        Ok((Some(places), if is_assigned { Effects::READS } else { Effects::NONE }))
    }

    #[inline(always)]
    pub(super) fn assign(&mut self, node: NodeId) -> Result<Outcome> {
        let (variables, mut types) =
            (self.function.op(node).variables(), SmallVec::<[Type; 8]>::new());
        for &variable in variables {
            let facts = self.variable_in_scope(node, variable)?;
            if !facts.is_mutable {
                let name = self.function.variable_name(variable);
                let message = format_args!("`{name}` is bound by `let`, so it cannot be changed");
                return self.fail(node, message);
            }
            if let Some(place) = facts.place {
                types.push(self.close(place));
            }
        }
        let values =
            self.function.children(node).first().filter(|_| types.len() == variables.len());
        let Some(&values) = values else { return Ok((NO_VALUES, ACTS)) };
        self.expect_values(values, types.into_iter())?;
        Ok((self.facts.nodes[values].places.and(NO_VALUES), ACTS))
    }

    fn sequence(&mut self, trees: &[NodeId], is_dropped: bool) -> Result<Option<Span>> {
        self.close_labels(trees);
        let last_label =
            trees.iter().rposition(|&tree| matches!(self.function.op(tree), Op::Label(..)));
        let ending = &trees[last_label.unwrap_or(0)..];
        match ending.last() {
            None => Ok(NO_VALUES),
            _ if ending.iter().any(|&tree| self.facts.nodes[tree].places.is_none()) => Ok(None),
            Some(&last) if last_label.is_some() => self.join(&[last], is_dropped),
            Some(&last) => Ok(self.facts.nodes[last].places),
        }
    }

    fn check_cases(&mut self, children: &[NodeId]) -> Result<()> {
        if self.facts.nodes[children[0]].places.is_none() {
            return Ok(());
        }
        let (ty, mut seen) = (self.type_of(children[0])?, HashSet::new());
        self.require(children[0], ty.is_word(), format_args!("a `switch` cannot take `{ty}`"))?;
        for &case in &children[1..] {
            let Op::Case(values) = self.function.op(case) else { continue };
            for &value in values.iter() {
                self.require(case, ty.holds(value), format_args!("{value} does not fit `{ty}`"))?;
                let is_new = seen.insert(value as u64 & ty.lowered().mask());
                self.require(case, is_new, format_args!("there is a case for {value} already"))?;
            }
        }
        Ok(())
    }

    /// Checks an `Exit`, a `Jump` or a `Return`, whose operands all return.
    pub(super) fn check_departure(&mut self, node: NodeId) -> Result<()> {
        let (function, op, operands) =
            (self.function, self.function.op(node), self.function.children(node));
        op.labels().1.iter().try_for_each(|&action| self.check_action(node, action))?;
        match op {
            Op::Exit(label, _) => {
                let places = self.label_in_scope(node, *label)?.places;
                let types: SmallVec<[Type; 8]> =
                    self.facts.places[places.range()].iter().map(|place| place.ty).collect();
                self.expect_each(node, operands, &types)
            }
            Op::Jump(labels) => {
                let mut seen = HashSet::new();
                for &label in labels.iter() {
                    let (binder, name) =
                        (self.label_in_scope(node, label)?.binder, function.label_name(label));
                    let has_address = matches!(function.op(binder), Op::Label(_, Some(_)));
                    self.require(
                        node,
                        has_address,
                        format_args!("`{name}` is no label with a symbol"),
                    )?;
                    self.require(
                        node,
                        seen.insert(label),
                        format_args!("`{name}` is listed twice"),
                    )?;
                }
                self.expect(operands[0], Type::I64)
            }
            _ => self.expect_each(node, operands, &function.signature.results),
        }
    }

    fn check_action(&self, node: NodeId, action: TrapAction) -> Result<()> {
        let (facts, name) =
            (self.facts.labels[action.label()], self.function.label_name(action.label()));
        if let TrapAction::Push(label) = action {
            self.label_in_scope(node, label)?;
        }
        self.require(
            node,
            facts.is_explicit,
            format_args!("`{name}` is no `exception` handler of a `catch`"),
        )
    }

    fn label_in_scope(&self, node: NodeId, label: Label) -> Result<LabelFacts> {
        let (facts, name) = (self.facts.labels[label], self.function.label_name(label));
        self.require(
            node,
            facts.scope == Scope::Open,
            format_args!("there is no handler or label `{name}` here"),
        )?;
        Ok(facts)
    }

    /// Whether a tree is bound to reach a cold handler.
    pub(super) fn is_cold(&self, op: &Op, children: &[NodeId]) -> bool {
        match op {
            Op::Exit(label, _) => {
                matches!(self.function.op(self.facts.labels[*label].binder), Op::Handler(handler) if handler.cold)
            }
            Op::Seq
            | Op::Let(_)
            | Op::Var(_)
            | Op::Case(_)
            | Op::Pin
            | Op::At(_)
            | Op::Note(..) => children.last().is_some_and(|&last| self.facts.nodes[last].is_cold),
            _ => false,
        }
    }
}
