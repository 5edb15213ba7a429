//! Evaluates expressions, with the GNU assembler's operators and their precedence.

use super::cursor::is_name_byte;
use super::{Cursor, DEEPEST_NESTING, fail, symbols};
use crate::{Buffer, Expression, Label, NameValue, Output, Result, Target};

/// What an expression comes to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Value<'a> {
    pub expression: Expression,
    /// The word after the target's `@`, which says how it is to be reached.
    pub suffix: Option<&'a str>,
}

/// The binary operators, each before those that it starts with, and how tightly they bind.
#[rustfmt::skip]
const OPERATORS: &[(&str, u8)] = &[
    ("||", 1), ("&&", 2), ("<<", 6), (">>", 6),
    ("==", 3), ("!=", 3), ("<>", 3), ("<=", 3), (">=", 3), ("<", 3), (">", 3),
    ("+", 4), ("-", 4), ("|", 5), ("&", 5), ("^", 5), ("!", 5), ("*", 6), ("/", 6), ("%", 6),
];
/// Binds more tightly than any of those.
const UNARY: u8 = 7;

impl<'a> Value<'a> {
    pub fn number(number: i64) -> Self {
        Self { expression: Expression::new(Target::None, number), suffix: None }
    }

    fn address(target: Target) -> Self {
        Self { expression: Expression::new(target, 0), suffix: None }
    }

    /// The value, if it is a known number.
    pub fn as_constant(&self) -> Option<i64> {
        let Expression { target, base, addend } = self.expression;
        (target == Target::None && base == Target::None).then_some(addend)
    }

    #[must_use]
    pub fn negated(self) -> Self {
        let Expression { target, base, addend } = self.expression;
        let expression = Expression { target: base, base: target, addend: addend.wrapping_neg() };
        Self { expression, ..self }
    }

    /// The sum, in which labels whose distance is known have cancelled.
    pub fn plus(self, other: Self, out: &mut Buffer) -> Result<Self> {
        let (left, right) = (self.expression, other.expression);
        let mut addend = left.addend.wrapping_add(right.addend);
        let (mut added, mut taken) = ([left.target, right.target], [left.base, right.base]);
        let suffix = self.suffix.or(other.suffix);
        for (i, j) in [(0, 1), (1, 0)].into_iter().filter(|_| suffix.is_none()) {
            if let Some(distance) = out.distance_between(taken[j], added[i]) {
                (added[i], taken[j]) = (Target::None, Target::None);
                addend = addend.wrapping_add(distance);
            }
        }
        let only = |pair: [Target; 2]| match pair {
            [Target::None, target] | [target, Target::None] => Ok(target),
            _ => fail!("no relocation can add, or subtract, two addresses"),
        };
        let expression = Expression { target: only(added)?, base: only(taken)?, addend };
        Ok(Self { expression, suffix })
    }
}

impl Buffer {
    /// The distance from one address to another, if that is known already.
    pub fn distance_between(&mut self, from: Target, to: Target) -> Option<i64> {
        if from == to {
            return Some(0);
        }
        let ((from, before), (to, after)) = (self.place_of(from)?, self.place_of(to)?);
        Some(self.distance(from, to)?.wrapping_add(after).wrapping_sub(before))
    }

    /// A label and an offset from it, if `target` is one or has been defined as one.
    fn place_of(&mut self, mut target: Target) -> Option<(Label, i64)> {
        let mut offset = 0i64;
        for _ in 0..DEEPEST_NESTING {
            match target {
                Target::Label(label) => return Some((label, offset)),
                Target::Name(name) => match self.name_data(name).value? {
                    NameValue::Equal(value) if value.base == Target::None => {
                        (target, offset) = (value.target, offset.wrapping_add(value.addend));
                    }
                    _ => break,
                },
                _ => break,
            }
        }
        None
    }
}

impl<'a> Cursor<'a> {
    /// Reads an expression.
    pub fn expression(&mut self, out: &mut Buffer) -> Result<Value<'a>> {
        self.binary(0, 0, out)
    }

    /// Reads an expression whose value is a known number.
    pub fn constant(&mut self, out: &mut Buffer) -> Result<i64> {
        known(self.expression(out)?)
    }

    /// Reads operands, joined by operators that bind more tightly than `floor`.
    fn binary(&mut self, floor: u8, depth: usize, out: &mut Buffer) -> Result<Value<'a>> {
        if depth > DEEPEST_NESTING {
            fail!("an expression nests more than {DEEPEST_NESTING} deep");
        }
        let mut left = self.operand(depth + 1, out)?;
        while let Some(&(operator, binding)) =
            OPERATORS.iter().find(|(operator, _)| self.rest().starts_with(operator.as_bytes()))
            && binding > floor
        {
            self.take(operator.len());
            let right = self.binary(binding, depth + 1, out)?;
            left = match operator {
                "+" => left.plus(right, out)?,
                "-" => left.plus(right.negated(), out)?,
                _ => Value::number(apply(operator, known(left)?, known(right)?)?),
            };
        }
        Ok(left)
    }

    fn operand(&mut self, depth: usize, out: &mut Buffer) -> Result<Value<'a>> {
        let mut value = match self.peek() {
            Some(operator @ (b'+' | b'-' | b'~' | b'!')) => {
                self.take(1);
                let operand = self.binary(UNARY, depth, out)?;
                match operator {
                    b'+' => operand,
                    b'-' => operand.negated(),
                    b'~' => Value::number(!known(operand)?),
                    _ => Value::number((known(operand)? == 0).into()),
                }
            }
            Some(b'(') => {
                self.take(1);
                let inside = self.binary(0, depth, out)?;
                self.expect(b')')?;
                inside
            }
            Some(b'\'') => Value::number(self.character()?.into()),
            Some(b'0'..=b'9') => self.number_or_label(out)?,
            _ => self.symbol(out)?,
        };
        if self.eat(b'@') {
            value.suffix = Some(self.word().ok_or_else(|| self.expected("a relocation"))?);
        }
        Ok(value)
    }

    fn number_or_label(&mut self, out: &mut Buffer) -> Result<Value<'a>> {
        let label = self.attempt(|ahead| {
            let (direction, digits) = ahead.take_while(is_name_byte).split_last()?;
            let number = symbols::label_number(digits)?;
            matches!(direction, b'b' | b'f').then_some((number, *direction == b'f'))
        });
        if let Some((number, is_forward)) = label {
            let label = symbols::numbered_label(number, is_forward, out)?;
            return Ok(Value::address(Target::Label(label)));
        }
        match u64::try_from(self.integer()?) {
            Ok(number) => Ok(Value::number(number as i64)),
            Err(_) => fail!("a number has more than 64 bits"),
        }
    }

    fn symbol(&mut self, out: &mut Buffer) -> Result<Value<'a>> {
        let text = self.name().ok_or_else(|| self.expected("an expression"))?;
        if matches!(&*text, b"." | b"$") {
            return Ok(Value::address(Target::Label(out.label_here())));
        }
        let name = out.name(&text);
        // A variable may be set again, so it stands for the value that it has now.
        Ok(match out.name_data(name).value {
            Some(NameValue::Equal(expression))
                if expression.target == Target::None || expression.base != Target::None =>
            {
                Value { expression, suffix: None }
            }
            _ => Value::address(Target::Name(name)),
        })
    }
}

fn known(value: Value) -> Result<i64> {
    match value.as_constant() {
        Some(number) => Ok(number),
        None => fail!("a number is needed, but this depends on an address that is not yet known"),
    }
}

fn apply(operator: &str, a: i64, b: i64) -> Result<i64> {
    let shift = u32::try_from(b).unwrap_or(u32::MAX);
    // Comparisons give all ones for truth, but the logical operators give one.
    let all_ones = |truth: bool| -i64::from(truth);
    Ok(match operator {
        "/" | "%" if b == 0 => fail!("division by zero"),
        "*" => a.wrapping_mul(b),
        "/" => a.wrapping_div(b),
        "%" => a.wrapping_rem(b),
        "<<" => a.unbounded_shl(shift),
        ">>" => (a as u64).unbounded_shr(shift) as i64,
        "|" => a | b,
        "&" => a & b,
        "^" => a ^ b,
        "!" => a | !b,
        "==" => all_ones(a == b),
        "!=" | "<>" => all_ones(a != b),
        "<" => all_ones(a < b),
        "<=" => all_ones(a <= b),
        ">" => all_ones(a > b),
        ">=" => all_ones(a >= b),
        "&&" => (a != 0 && b != 0).into(),
        _ => (a != 0 || b != 0).into(),
    })
}
