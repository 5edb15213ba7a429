//! Folding and rewriting trees, and replacing extensions by what they stand for.

use std::borrow::Cow;
use std::vec::Drain;

use crate::error::Result;
use crate::{Builder, Error, Expr, Extension, Function, Node, Op};

/// How many extensions may lower to one another in a row.
const MAX_EXPANSIONS: usize = 32;

impl<'f> Node<'f> {
    /// Gives `combine` each node of this tree, children first and from left to right, together with
    /// what it gave for that node's children. It sees all sorts alike, and extensions too.
    pub fn fold<T>(self, mut combine: impl FnMut(Self, Drain<'_, T>) -> T) -> T {
        let (mut open, mut results) = (Vec::new(), Vec::new());
        let (mut node, mut children) = (self, self.children());
        loop {
            if let Some(child) = children.next() {
                open.push((node, children));
                (node, children) = (child, child.children());
                continue;
            }
            let result = combine(node, results.drain(results.len() - node.children().len()..));
            let Some(parent) = open.pop() else { return result };
            results.push(result);
            (node, children) = parent;
        }
    }
}

impl Function {
    /// A copy in which nodes are replaced, children first.
    ///
    /// `replace` gets each node and its children as they have been rewritten. It gives a new tree for
    /// the node, or `None` to keep it with those children. Variables and labels stay the same.
    pub fn rewrite(
        &self,
        mut replace: impl for<'b> FnMut(&'b Builder, Node<'_>, &[Expr<'b>]) -> Option<Expr<'b>>,
    ) -> std::result::Result<Self, Error> {
        let builder = Builder::with_names_of(self);
        let body = self.body().fold(|node, children| {
            let (children, origin) = (children.as_slice(), self.nodes[node.id].origin);
            replace(&builder, node, children)
                .unwrap_or_else(|| builder.add(node.op().clone(), children, origin))
        });
        builder.finish_from(self.origin, self.signature.clone(), body)
    }

    /// The function without extensions.
    pub(crate) fn expanded(&self) -> Result<Cow<'_, Self>> {
        let mut function = Cow::Borrowed(self);
        for _ in 0..=MAX_EXPANSIONS {
            if !function.contents.extensions {
                return Ok(function);
            }
            function = Cow::Owned(function.rewrite(|builder, node, operands| match node.op() {
                Op::Extension(extension) => Some(expand(builder, node, &**extension, operands)),
                _ => None,
            })?);
        }
        let message = format!("extensions lower to others more than {MAX_EXPANSIONS} times over");
        Err(Error::new(message, self.origin, self.source.as_deref()))
    }
}

/// Binds the operands, and then the results to variables of the types that were declared.
fn expand<'b>(
    builder: &'b Builder,
    node: Node<'_>,
    extension: &dyn Extension,
    operands: &[Expr<'b>],
) -> Expr<'b> {
    let origin = node.function.nodes[node.id].origin;
    let bind = |names: &[Expr<'b>], values, body| {
        builder.add(Op::Let(builder.variables(names)), &[values, body], origin)
    };
    let inputs: Vec<_> = operands.iter().map(|_| builder.variable("operand")).collect();
    let outputs = extension.results().into_iter().map(|ty| builder.typed_variable("result", ty));
    let outputs: Vec<_> = outputs.collect();
    let lowered = extension.lower(builder, &inputs);
    let lowered = bind(&outputs, lowered, builder.add(Op::Values, &outputs, origin));
    let declared = builder.add(Op::WithEffects(extension.effects()), &[lowered], origin);
    bind(&inputs, builder.add(Op::Values, operands, origin), declared)
}
