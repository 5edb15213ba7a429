//! Parsing what opens a tree: its word, its attributes, and all else that comes before its children.

use super::Parser;
use super::lexer::{Attributes, Lexer, Token};
use super::trees::Names;
use crate::error::Result;
use crate::{
    Access, Atomic, BitField, Call, Coeffect, Conversion, Effect, Effects, Handler, List, Op,
    Operator, Overflow, Position, Rounding, TrapAction, Variable,
};

impl<'t> Parser<'t> {
    /// Reads on from an opening parenthesis.
    pub(super) fn head(&mut self, names: &mut Names<'t, '_>) -> Result<Op> {
        let origin = self.lexer.origin;
        self.lexer.expect('(')?;
        let word = self.lexer.word("an operator")?;
        let mut attributes = self.lexer.attributes()?;
        let op = if let Some(op) = self.control_head(word, &mut attributes, names)? {
            op
        } else if let Some(op) = self.value_head(word, &mut attributes)? {
            op
        } else if let Some(operator) = Operator::from_word(word) {
            Op::Compute(operator)
        } else if let Some(op) = Op::PLAIN.iter().find(|op| op.word() == word) {
            op.clone()
        } else {
            return self.module.fail(origin, format_args!("there is no operator `{word}`"));
        };
        attributes.finish(word).map(|()| op)
    }

    fn control_head(
        &mut self,
        word: &str,
        attributes: &mut Attributes<'t>,
        names: &mut Names<'t, '_>,
    ) -> Result<Option<Op>> {
        let lexer = &mut self.lexer;
        Ok(Some(match word {
            "let" => Op::Let(one_or_more(lexer, |lexer| names.binder(lexer))?),
            "var" => Op::Var(one_or_more(lexer, |lexer| names.binder(lexer))?),
            "set" => Op::Set(one_or_more(lexer, |lexer| names.variable(lexer))?),
            "kill" => Op::Kill(names.variable(lexer)?),
            "case" => Op::Case(lexer.list(Lexer::integer)?),
            "catch" if attributes.flag("recursive") => Op::RecursiveCatch,
            "handler" => Op::Handler(Handler {
                label: names.label(lexer)?,
                params: lexer.list(|lexer| names.binder(lexer))?,
                cold: attributes.flag("cold"),
                exception: attributes.flag("exception"),
            }),
            "exit" => Op::Exit(names.label(lexer)?, trap_actions(attributes, names)?),
            "return" => Op::Return(trap_actions(attributes, names)?),
            "jump" => Op::Jump(List::default()),
            "label" => {
                let (label, is_named) =
                    (names.label(lexer)?, matches!(lexer.token, Token::Symbol(_)));
                Op::Label(label, is_named.then(|| self.symbol()).transpose()?)
            }
            "at" => {
                let file = lexer.text("the name of a file")?;
                if *names.file != file {
                    names.file = file.into();
                }
                Op::At(Position::new(names.file.clone(), lexer.integer()?, lexer.integer()?))
            }
            "note" => Op::Note(lexer.text("a key")?.into(), lexer.text("a text")?.into()),
            _ => return Ok(None),
        }))
    }

    fn value_head(&mut self, word: &str, attributes: &mut Attributes<'t>) -> Result<Option<Op>> {
        let lexer = &mut self.lexer;
        Ok(Some(match word {
            "load" => Op::Load(lexer.ty()?, access(attributes)?),
            "store" => Op::Store(lexer.ty()?, access(attributes)?),
            "slot" => Op::Slot(lexer.integer()?, lexer.integer()?),
            "int" | "uint" => {
                let rounding = attributes.choice("round", Rounding::from_word)?;
                let overflow = attributes.choice("overflow", Overflow::from_word)?;
                let make = if word == "int" { Op::ToInt } else { Op::ToUInt };
                make(
                    lexer.ty()?,
                    rounding.unwrap_or(Rounding::Zero),
                    overflow.unwrap_or(Overflow::Saturate),
                )
            }
            "slice" => Op::Slice(bit_field(lexer)?),
            "signed_slice" => Op::SignedSlice(bit_field(lexer)?),
            "deposit" => Op::Deposit(bit_field(lexer)?),
            "vector" => Op::Vector(lexer.ty()?),
            "lane" => Op::Lane(lexer.integer()?),
            "with_lane" => Op::WithLane(lexer.integer()?),
            "shuffle" => Op::Shuffle(lexer.list(Lexer::integer)?),
            "register" => Op::Register(self.register()?),
            "set_register" => Op::SetRegister(self.register()?),
            "check" => Op::Check(self.failure()?),
            "with_effects" => Op::WithEffects(Effects::new(
                attributes.choice("effect", Effect::from_word)?.unwrap_or(Effect::None),
                attributes.choice("coeffect", Coeffect::from_word)?.unwrap_or(Coeffect::None),
            )),
            "call" => Op::Call(self.symbol()?, call(attributes)?),
            "apply" => {
                let mut signature = self.signature(attributes)?;
                signature.results = self.lexer.list(Lexer::ty)?;
                Op::Apply(signature.into(), call(attributes)?)
            }
            _ if let Some(conversion) = Conversion::from_word(word) => {
                Op::Convert(conversion, lexer.ty()?)
            }
            _ => return Ok(Atomic::from_word(word).map(Op::Atomic)),
        }))
    }
}

/// One variable, or any number within parentheses.
fn one_or_more<'t>(
    lexer: &mut Lexer<'t>,
    mut read: impl FnMut(&mut Lexer<'t>) -> Result<Variable>,
) -> Result<List<Variable>> {
    match lexer.token {
        Token::Mark('(') => lexer.list(read),
        _ => Ok([read(lexer)?][..].into()),
    }
}

fn trap_actions<'t>(
    attributes: &mut Attributes<'t>,
    names: &mut Names<'t, '_>,
) -> Result<List<TrapAction>> {
    let actions = attributes.all(&["push", "pop"], |key, value| {
        names.label_of(value).map(if key == "push" { TrapAction::Push } else { TrapAction::Pop })
    });
    Ok(actions?[..].into())
}

fn bit_field(lexer: &mut Lexer<'_>) -> Result<BitField> {
    Ok(BitField { low: lexer.integer()?, width: lexer.integer()? })
}

fn access(attributes: &mut Attributes<'_>) -> Result<Access> {
    Ok(Access {
        region: attributes.value("region", Token::integer)?.unwrap_or(0),
        align: attributes.value("align", Token::integer)?.unwrap_or(0),
        immutable: attributes.flag("immutable"),
        volatile: attributes.flag("volatile"),
        atomic: attributes.flag("atomic"),
    })
}

fn call(attributes: &mut Attributes<'_>) -> Result<Call> {
    Ok(Call {
        tail: attributes.flag("tail"),
        variadic: attributes.value("variadic", Token::integer)?,
        tag: attributes.value("tag", Token::integer)?.unwrap_or(0),
    })
}
