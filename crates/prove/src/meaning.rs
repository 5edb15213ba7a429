//! Runs the meaning column of an instruction table, whose language `docs/proofs.md` describes.

use std::collections::BTreeMap;

use crate::term::{Binary, Term};

/// The names that stand for one bit.
const FLAGS: [&str; 4] = ["cf", "zf", "sf", "of"];

/// Operators, from the loosest to the tightest.
const LEVELS: [&[&str]; 7] =
    [&["|"], &["^"], &["&"], &["==", "!="], &["<<", ">>"], &["+", "-"], &["*"]];

type Outcome<T> = Result<T, String>;

/// What an instruction reads, or what it has written, by the names that meanings use.
#[derive(Clone, Default)]
pub struct State(pub BTreeMap<String, Term>);

/// What a meaning assigns. Bits that it leaves undefined are variables.
pub(crate) struct Effect {
    pub written: State,
    /// When the result is undefined. Its register may then be left as it was, upper half and all.
    pub is_unwritten: Term,
}

impl State {
    pub fn set(&mut self, name: &str, value: Term) {
        self.0.insert(name.into(), value);
    }

    /// Runs `meaning` at `width` bits. Each name that it reads has here the size at which it is read.
    pub(crate) fn evaluate(self, meaning: &str, width: u32) -> Outcome<Effect> {
        let effect = Effect { written: Self::default(), is_unwritten: Term::truth(false) };
        let mut reader = Reader { text: meaning, width, known: self, effect };
        reader.statements().map(|()| reader.effect)
    }
}

/// A value, perhaps one that takes its width from its context.
enum Operand {
    Sized(Term),
    Unsigned(Term),
    Signed(Term),
    Undefined,
}

impl Operand {
    fn width(&self) -> Option<u32> {
        if let Self::Sized(term) = self { Some(term.width()) } else { None }
    }

    fn at(&self, width: u32) -> Outcome<Term> {
        match self {
            Self::Sized(term) if term.width() != width => Err("the widths disagree".into()),
            Self::Sized(term) | Self::Unsigned(term) => Ok(term.resize(width)),
            Self::Signed(term) => Ok(term.resize_signed(width)),
            Self::Undefined => Ok(Term::variable(width)),
        }
    }
}

/// Reads a meaning and computes it in one go.
struct Reader<'a> {
    text: &'a str,
    width: u32,
    known: State,
    effect: Effect,
}

impl<'a> Reader<'a> {
    fn eat(&mut self, mark: &str) -> bool {
        let rest = self.text.trim_start().strip_prefix(mark);
        rest.inspect(|rest| self.text = rest).is_some()
    }

    fn expect(&mut self, mark: &str) -> Outcome<()> {
        if self.eat(mark) { Ok(()) } else { Err(format!("expected `{mark}` at `{}`", self.text)) }
    }

    fn word(&mut self) -> &'a str {
        let text = self.text.trim_start();
        let end = text.find(|c: char| !c.is_ascii_alphanumeric()).unwrap_or(text.len());
        self.text = &text[end..];
        &text[..end]
    }

    fn write(&mut self, name: &str, value: Term) {
        self.known.set(name, value.clone());
        self.effect.written.set(name, value);
    }

    fn statements(&mut self) -> Outcome<()> {
        loop {
            let name = self.word();
            self.expect("=")?;
            if name == "flags" {
                self.set_flags()?;
            } else {
                let value = self.expression()?;
                let is_flag = FLAGS.contains(&name);
                self.write(
                    name,
                    value.at(if is_flag { 1 } else { value.width().unwrap_or(self.width) })?,
                );
            }
            if self.text.trim().is_empty() {
                return Ok(());
            }
            self.expect(";")?;
        }
    }

    fn set_flags(&mut self) -> Outcome<()> {
        let (function, arguments) = (self.word(), self.arguments()?);
        let argument = |index: usize, width| {
            arguments.get(index).map_or(Ok(Term::constant(width, 0)), |value| value.at(width))
        };
        let (a, b, carry) = (argument(0, self.width)?, argument(1, self.width)?, argument(2, 1)?);
        let exact = |extend: fn(&Term, u32) -> Term| {
            let [a, b] = [&a, &b].map(|term| extend(term, self.width + 1));
            let carry = carry.resize(self.width + 1);
            if function == "sub" { a - b - carry } else { a + b + carry }
        };
        let (unsigned, signed) = (exact(Term::resize), exact(Term::resize_signed));
        let result = unsigned.resize(self.width);
        self.write("cf", unsigned.sign());
        self.write("of", signed.sign() ^ result.sign());
        self.write("zf", result.is(0));
        self.write("sf", result.sign());
        Ok(())
    }

    fn arguments(&mut self) -> Outcome<Vec<Operand>> {
        self.expect("(")?;
        let mut arguments = vec![self.expression()?];
        while self.eat(",") {
            arguments.push(self.expression()?);
        }
        self.expect(")").map(|()| arguments)
    }

    /// Both operands at one width.
    fn pair(&self, a: &Operand, b: &Operand) -> Outcome<(Term, Term)> {
        let width = a.width().or(b.width()).unwrap_or(self.width);
        Ok((a.at(width)?, b.at(width)?))
    }

    fn expression(&mut self) -> Outcome<Operand> {
        let condition = self.operation(0)?;
        if !self.eat("?") {
            return Ok(condition);
        }
        let if_true = self.expression()?;
        if matches!(if_true, Operand::Undefined) {
            self.effect.is_unwritten = condition.at(1)?;
        }
        self.expect(":")?;
        let if_false = self.expression()?;
        let (if_true, if_false) = self.pair(&if_true, &if_false)?;
        Ok(Operand::Sized(condition.at(1)?.choose(&if_true, &if_false)))
    }

    fn operation(&mut self, level: usize) -> Outcome<Operand> {
        let Some(marks) = LEVELS.get(level) else { return self.primary() };
        let mut left = self.operation(level + 1)?;
        while let Some(&mark) = marks.iter().find(|mark| self.eat(mark)) {
            let right = self.operation(level + 1)?;
            let (a, b) = self.pair(&left, &right)?;
            left = Operand::Sized(match mark {
                "|" => a | b,
                "^" => a ^ b,
                "&" => a & b,
                "==" => a.equals(&b),
                "!=" => !a.equals(&b),
                "<<" => a << b,
                ">>" => a >> b,
                "+" => a + b,
                "-" => a - b,
                _ => a * b,
            });
        }
        Ok(left)
    }

    fn primary(&mut self) -> Outcome<Operand> {
        if self.eat("~") {
            return Ok(Operand::Sized(!self.primary()?.at(self.width)?));
        }
        if self.eat("(") {
            let inner = self.expression()?;
            return self.expect(")").map(|()| inner);
        }
        let number = |value| Operand::Unsigned(Term::constant(64, value));
        match self.word() {
            "w" => Ok(number(self.width.into())),
            "undefined" => Ok(Operand::Undefined),
            word if let Ok(value) = word.parse() => Ok(number(value)),
            word if self.text.starts_with('(') => self.call(word),
            word => match self.known.0.get(word) {
                Some(value) => Ok(Operand::Sized(value.clone())),
                None => Err(format!("`{word}` has no value")),
            },
        }
    }

    fn call(&mut self, function: &str) -> Outcome<Operand> {
        let arguments = self.arguments()?;
        let (a, b) = self.pair(&arguments[0], &arguments[arguments.len() - 1])?;
        Ok(Operand::Sized(match function {
            "zext" => return Ok(Operand::Unsigned(a)),
            "sext" => return Ok(Operand::Signed(a)),
            "low" => a.resize(self.width),
            "concat" => a.binary(Binary::Concat, &b),
            "less" => a.less(&b),
            "below" => a.below(&b),
            "shl" => a << b,
            "shr" => a >> b,
            "sar" => a.ashr(&b),
            "rotl" => a.funnel_left(&a, &b),
            "rotr" => a.funnel_right(&a, &b),
            "sdiv" => a.binary(Binary::SDiv, &b),
            "srem" => a.binary(Binary::SRem, &b),
            "udiv" => a.binary(Binary::UDiv, &b),
            "urem" => a.binary(Binary::URem, &b),
            "umulh" => a.binary(Binary::UMulHigh, &b),
            "smulh" => a.binary(Binary::SMulHigh, &b),
            "smin" => a.less(&b).choose(&a, &b),
            "smax" => a.less(&b).choose(&b, &a),
            "umin" => a.below(&b).choose(&a, &b),
            "umax" => a.below(&b).choose(&b, &a),
            "popcount" => a.count_ones(),
            "clz" => a.leading_zeros(),
            "ctz" => a.trailing_zeros(),
            "bswap" => a.reverse(8),
            "reverse" => a.reverse(1),
            "pdep" | "pext" => gather(function == "pdep", &a, &b),
            _ => return Err(format!("`{function}` is no function")),
        }))
    }
}

/// Moves the bits of `source` between the lowest positions and those that `mask` has set.
fn gather(deposits: bool, source: &Term, mask: &Term) -> Term {
    let (mut result, mut count) = (source.like(0), source.like(0));
    for index in 0..source.width() {
        let (position, is_set) = (source.like(index.into()), mask.bit(index).resize(mask.width()));
        let (from, to) = if deposits { (&count, &position) } else { (&position, &count) };
        result = result | (source >> from & &is_set) << to;
        count = count + is_set;
    }
    result
}
