//! Parsing a function: the nesting of its trees, and the scopes of its names.

use std::sync::Arc;

use hashbrown::HashMap;

use super::Parser;
use super::lexer::{Lexer, Name, Token};
use crate::error::{Origin, Result};
use crate::{Builder, Expr, Function, Label, List, Op, Signature, Variable};

/// What the names in one function stand for.
pub(super) struct Names<'t, 'b> {
    builder: &'b Builder,
    variables: HashMap<Name<'t>, Variable>,
    /// Each variable that is bound or about to be, and the one that it hides or will be.
    binders: Vec<(Name<'t>, Option<Variable>)>,
    labels: HashMap<Name<'t>, Label>,
    /// The file of the last position.
    pub file: Arc<str>,
}

/// A tree whose closing parenthesis is yet to come.
struct Open {
    op: Op,
    origin: Origin,
    /// Where its children start among the finished trees, and its variables among the binders.
    first_child: usize,
    first_binder: usize,
}

impl<'t> Parser<'t> {
    /// Reads from the parameters up to the closing parenthesis.
    pub(super) fn function(
        &mut self,
        mut signature: Signature,
        origin: Origin,
    ) -> Result<Function> {
        let builder = &Builder::for_text(self.source);
        let (variables, labels) = (HashMap::new(), HashMap::new());
        let mut names = Names { builder, variables, binders: Vec::new(), labels, file: "".into() };
        let () = self.lexer.list(|lexer| {
            let (name, ty) =
                lexer.take("a parameter and its type, as in `%x:i64`", |token| match token {
                    Token::Variable(name, ty) => Some((name.clone(), (*ty)?)),
                    _ => None,
                })?;
            let variable = builder.new_param(&name.text, ty);
            names.binders.push((name, Some(variable)));
            Ok(())
        })?;
        names.swap_binders(0);
        signature.results = self.lexer.list(Lexer::ty)?;
        let (mut open, mut trees) = (Vec::<Open>::new(), Vec::new());
        loop {
            let origin = self.lexer.origin;
            let tree = match (&self.lexer.token, open.last_mut()) {
                (Token::Mark('('), _) => {
                    let (first_child, first_binder) = (trees.len(), names.binders.len());
                    let op = self.head(&mut names)?;
                    if matches!(op, Op::Handler(_)) {
                        names.swap_binders(first_binder);
                    }
                    open.push(Open { op, origin, first_child, first_binder });
                    continue;
                }
                (Token::Label(_), Some(Open { op: Op::Jump(targets), .. }))
                    if targets.is_empty() =>
                {
                    *targets = names.labels_to_come(&mut self.lexer)?;
                    continue;
                }
                (Token::Mark(')'), _) => {
                    let Some(innermost) = open.pop() else { break };
                    self.lexer.advance()?;
                    names.close(innermost, &mut trees)?
                }
                (Token::End, Some(innermost)) => {
                    return self.module.fail(innermost.origin, "this parenthesis is never closed");
                }
                _ => builder.add(self.leaf(&names)?, &[], origin),
            };
            trees.push(tree);
            if let Some(Open { op: Op::Let(_) | Op::Var(_), first_child, first_binder, .. }) =
                open.last()
                && trees.len() == first_child + 1
            {
                names.swap_binders(*first_binder);
            }
        }
        builder.finish_from(origin, signature, names.body(&trees, origin))
    }

    fn leaf(&mut self, names: &Names<'t, '_>) -> Result<Op> {
        match self.lexer.token {
            Token::Variable(..) => names.variable(&mut self.lexer).map(Op::Get),
            Token::Symbol(_) => self.symbol().map(Op::Address),
            Token::Word(word @ ("true" | "false")) => {
                self.lexer.advance().map(|_| Op::Bool(word == "true"))
            }
            Token::Word(_) => self.lexer.number(),
            _ => self.lexer.expected("a tree or `)`"),
        }
    }
}

impl<'t, 'b> Names<'t, 'b> {
    /// Brings the binders from `first` on into scope; or, the second time, takes them out.
    fn swap_binders(&mut self, first: usize) {
        for (name, other) in &mut self.binders[first..] {
            *other = match *other {
                Some(variable) => self.variables.insert(name.clone(), variable),
                None => self.variables.remove(name),
            };
        }
        // Namesakes among them must leave in the opposite order.
        self.binders[first..].reverse();
    }

    fn close(&mut self, open: Open, trees: &mut Vec<Expr<'b>>) -> Result<Expr<'b>> {
        let start = open.op.body_position().map(|position| open.first_child + position);
        if let Some(start) = start.filter(|&start| start <= trees.len()) {
            let body = self.body(&trees[start..], open.origin);
            trees.truncate(start);
            trees.push(body);
            self.swap_binders(open.first_binder);
        }
        self.binders.truncate(open.first_binder);
        let tree = self.builder.add(open.op, &trees[open.first_child..], open.origin);
        trees.truncate(open.first_child);
        self.builder.check().map(|()| tree)
    }

    fn body(&self, trees: &[Expr<'b>], origin: Origin) -> Expr<'b> {
        match trees {
            [only] if !only.is_label() => *only,
            _ => self.builder.add(Op::Seq, trees, origin),
        }
    }

    pub fn variable(&self, lexer: &mut Lexer<'t>) -> Result<Variable> {
        let Token::Variable(name, None) = &lexer.token else {
            return lexer.expected("a variable, without a type");
        };
        let Some(&variable) = self.variables.get(name) else {
            return lexer.fail(format_args!("there is no variable `{}` here", name.text));
        };
        lexer.advance().map(|_| variable)
    }

    /// Reads a new variable, which is not yet in scope.
    pub fn binder(&mut self, lexer: &mut Lexer<'t>) -> Result<Variable> {
        let Token::Variable(name, ty) = &lexer.token else { return lexer.expected("a variable") };
        let variable = self.builder.new_variable(&name.text, *ty);
        self.binders.push((name.clone(), Some(variable)));
        lexer.advance().map(|_| variable)
    }

    pub fn label_of(&mut self, token: &Token<'t>) -> Option<Label> {
        let Token::Label(name) = token else { return None };
        Some(*self.labels.entry(name.clone()).or_insert_with(|| self.builder.label(&name.text)))
    }

    pub fn label(&mut self, lexer: &mut Lexer<'t>) -> Result<Label> {
        lexer.take("a label", |token| self.label_of(token))
    }

    fn labels_to_come(&mut self, lexer: &mut Lexer<'t>) -> Result<List<Label>> {
        std::iter::from_fn(|| matches!(lexer.token, Token::Label(_)).then(|| self.label(lexer)))
            .collect()
    }
}
