//! Constants: numbers, aggregates, addresses and expressions.

use std::borrow::Cow;

use num_bigint::{BigInt, Sign};
use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert};
use smallvec::{SmallVec, smallvec};

use super::Parser;
use super::lexer::{Kind, decimal};
use crate::error::{Error, Fallible, bail};
use crate::ir::{
    AsmFlags, BinaryOp, CastOp, FloatKind, FloatPredicate, IntPredicate, List, Retired, Stored,
    Type, TypeId, Value,
};
use crate::limits;

/// No number is written with more digits, which keeps reading them quick.
const MAX_DIGITS: usize = 1 << 16;

impl Parser<'_, '_> {
    pub fn typed_constant(&mut self) -> Fallible<(Value, TypeId)> {
        let ty = self.ty()?;
        Ok((self.constant(ty)?, ty))
    }

    /// A constant whose type has been read already.
    #[inline]
    pub fn constant(&mut self, ty: TypeId) -> Fallible<Value> {
        if self.lexer.token.kind == Kind::Named(b'@') {
            if !matches!(self.types[ty], Type::Ptr { .. }) {
                return Err(self.misfit(ty));
            }
            return self.global().map(Value::from);
        }
        let stored = match self.lexer.eat_known(|word| number(word, &self.types[ty])) {
            Some(number) => number,
            None => {
                self.nested(limits::CONSTANT_DEPTH, "constants", |parser| parser.compound(ty))?
            }
        };
        Ok(self.body.constants.push(ty, stored))
    }

    #[cold]
    fn misfit(&self, ty: TypeId) -> Error {
        self.lexer.expected(&format!("a value of type `{}`", self.types.display(ty)))
    }

    fn compound(&mut self, ty: TypeId) -> Fallible<Stored> {
        if let Some(wide) = self.wide_integer(ty) {
            return Ok(wide);
        }
        match (self.lexer.token.kind, &self.types[ty]) {
            (Kind::Punctuation(b'['), Type::Array { .. }) => self.members(ty, b']'),
            (Kind::Punctuation(b'<'), Type::Vector { .. }) => self.members(ty, b'>'),
            (Kind::Punctuation(b'{'), Type::Struct { packed: false, .. }) => self.members(ty, b'}'),
            (Kind::Punctuation(b'<'), Type::Struct { packed: true, .. })
                if self.lexer.following().kind == Kind::Punctuation(b'{') =>
            {
                self.lexer.advance();
                let members = self.members(ty, b'}')?;
                self.lexer.expect(b'>').map(|()| members)
            }
            (_, Type::Void | Type::Label | Type::Metadata | Type::Function(_)) => {
                Err(self.misfit(ty))
            }
            _ => self.keyword_constant(ty),
        }
    }

    fn keyword_constant(&mut self, ty: TypeId) -> Fallible<Stored> {
        let before = self.lexer.clone();
        let word = self.lexer.word();
        self.lexer.advance();
        Ok(match (word, &self.types[ty]) {
            (b"null", Type::Ptr { .. }) | (b"none", Type::Token) | (b"zeroinitializer", _) => {
                self.types.zero(ty)
            }
            (b"undef", _) => Stored::Undef,
            (b"poison", _) => Stored::Poison,
            (b"c", &Type::Array { element: TypeId::I8, len }) => {
                let bytes = self.lexer.string()?;
                if bytes.len() as u64 != len {
                    bail!("the string has {} bytes, but its type has {len}", bytes.len());
                }
                self.data(bytes)?
            }
            (b"dso_local_equivalent", Type::Ptr { .. }) => {
                Stored::DsoLocalEquivalent(self.global()?)
            }
            (b"no_cfi", Type::Ptr { .. }) => Stored::NoCfi(self.global()?),
            (b"blockaddress", Type::Ptr { .. }) => self.block_address()?,
            (b"asm", Type::Ptr { .. }) => self.inline_asm()?,
            (b"ptrauth", _) => return Err(Error::unsupported("a `ptrauth` constant")),
            _ => match self.expression(word, ty)? {
                Some(expression) => expression,
                None => {
                    self.lexer = before;
                    return Err(self.misfit(ty));
                }
            },
        })
    }

    fn data(&mut self, bytes: Cow<'_, [u8]>) -> Fallible<Stored> {
        let pool = &mut self.body.constants.bytes;
        let start = pool.len();
        if u32::try_from(start + bytes.len()).is_err() {
            bail!("the module has too many constants");
        }
        if bytes.len() > pool.capacity() {
            // The larger of the two stays where it is, as it may be huge.
            let earlier = std::mem::replace(pool, bytes.into_owned());
            pool.reserve_exact(start);
            pool.splice(..0, earlier);
        } else {
            pool.extend_from_slice(&bytes);
        }
        Ok(Stored::Data(List::since(start, pool)))
    }

    /// The members of an aggregate or a vector, from the opening bracket on.
    fn members(&mut self, ty: TypeId, close: u8) -> Fallible<Stored> {
        self.lexer.advance();
        let before = self.lexer.clone();
        if let Some(bytes) = self.plain_numbers(ty, close) {
            return self.data(bytes.into());
        }
        self.lexer = before;
        let (mut members, mut is_first) = (SmallVec::<[Value; 16]>::new(), true);
        while self.lexer.has_item(&mut is_first, close)? {
            let (start, written) = (self.lexer.token.start, self.ty()?);
            if self.types.member(ty, members.len() as u64) != Some(written) {
                let whole = self.types.display(ty);
                return Err(Error::invalid(format!("this member does not fit `{whole}`")).at(start));
            }
            members.push(self.constant(written)?);
        }
        if self.types.member_count(ty) != Some(members.len() as u64) {
            bail!("too few members for `{}`", self.types.display(ty));
        }
        Ok(Stored::Aggregate(List::append(&mut self.body.constants.operands, members)))
    }

    /// The members of an array or a vector as bytes, if all are numbers of a common size.
    fn plain_numbers(&mut self, ty: TypeId, close: u8) -> Option<Vec<u8>> {
        let element = self.types.member(ty, 0).filter(|_| close != b'}')?;
        let bits = self.types.layout(element).bits;
        let size = [8, 16, 32, 64].contains(&bits).then_some(bits as usize / 8)?;
        let (mut bytes, mut is_first) = (Vec::new(), true);
        while self.lexer.has_item(&mut is_first, close).ok()? {
            self.ty().ok().filter(|&written| written == element)?;
            match self.lexer.eat_known(|word| number(word, &self.types[element]))? {
                Stored::Int(bits) | Stored::Float { low: bits, .. } => {
                    bytes.extend_from_slice(&bits.to_le_bytes()[..size]);
                }
                _ => return None,
            }
        }
        (self.types.member_count(ty) == Some((bytes.len() / size) as u64)).then_some(bytes)
    }

    fn block_address(&mut self) -> Fallible<Stored> {
        self.lexer.expect(b'(')?;
        let function = self.global()?;
        self.lexer.expect(b',')?;
        let label = self.lexer.expect_kind(Kind::Named(b'%'), "a block")?.name();
        self.lexer.expect(b')')?;
        match self.text.labels.get(&(function, label.clone())) {
            Some(&block) => Ok(Stored::BlockAddress { function, block }),
            None => bail!("there is no block `%{label}`"),
        }
    }

    fn inline_asm(&mut self) -> Fallible<Stored> {
        // In the order of their bits.
        let keywords = ["sideeffect", "alignstack", "inteldialect", "unwind"];
        let bits =
            (0..).zip(keywords).map(|(bit, word)| u8::from(self.lexer.eat_word(word)) << bit);
        let flags = AsmFlags::from_bits_truncate(bits.sum());
        let template = self.lexer.string()?;
        self.lexer.expect(b',')?;
        let [template, constraints] = [template, self.lexer.string()?]
            .map(|text| List::append(&mut self.body.constants.bytes, text.iter().copied()));
        Ok(Stored::InlineAsm { template, constraints, flags })
    }

    /// The rest of the expression that starts with `word`, if one does.
    fn expression(&mut self, word: &[u8], ty: TypeId) -> Fallible<Option<Stored>> {
        if let Some(op) = CastOp::from_keyword(word) {
            self.lexer.expect(b'(')?;
            let value = self.typed_constant()?.0;
            self.lexer.expect_word("to")?;
            if self.ty()? != ty {
                bail!("the conversion does not give `{}`", self.types.display(ty));
            }
            return self.lexer.expect(b')').map(|()| Some(Stored::Cast { op, value }));
        }
        let binary = BinaryOp::from_keyword(word);
        let others =
            "getelementptr splat extractelement insertelement shufflevector icmp fcmp select fneg";
        if binary.is_none() && !others.split(' ').any(|other| other.as_bytes() == word) {
            return Ok(None);
        }
        let flags = self.flags();
        let condition = self.lexer.word();
        if word.ends_with(b"cmp") {
            self.lexer.advance();
        }
        let unknown = || Error::invalid("the comparison has no known condition");
        if self.lexer.eat_word("inrange") {
            self.lexer.skip_group()?;
        }
        self.lexer.expect(b'(')?;
        let source = (word == b"getelementptr").then(|| self.ty()).transpose()?;
        let (mut operands, mut is_first) = (SmallVec::<[Value; 4]>::new(), source.is_none());
        while self.lexer.has_item(&mut is_first, b')')? {
            // Before LLVM 19, this marked an index.
            self.lexer.eat_word("inrange");
            operands.push(self.typed_constant()?.0);
        }
        Ok(Some(match (word, &operands[..], binary, source) {
            (_, &[lhs, rhs], Some(op), _) => Stored::Binary { op, lhs, rhs },
            (_, &[base, ref indices @ ..], _, Some(source)) => {
                let indices =
                    List::append(&mut self.body.constants.operands, indices.iter().copied());
                Stored::GetElementPtr { source, base, indices, flags }
            }
            (b"splat", &[lane], ..) => Stored::Splat(lane),
            (b"extractelement", &[vector, index], ..) => Stored::ExtractElement { vector, index },
            (b"insertelement", &[vector, element, index], ..) => {
                Stored::InsertElement { vector, element, index }
            }
            (b"shufflevector", &[first, second, mask], ..) => {
                Stored::ShuffleVector { first, second, mask }
            }
            (b"icmp", &[lhs, rhs], ..) => {
                let predicate = IntPredicate::from_keyword(condition).ok_or_else(unknown)?;
                Stored::Retired(Retired::ICmp { predicate, lhs, rhs })
            }
            (b"fcmp", &[lhs, rhs], ..) => {
                let predicate = FloatPredicate::from_keyword(condition).ok_or_else(unknown)?;
                Stored::Retired(Retired::FCmp { predicate, lhs, rhs })
            }
            (b"select", &[condition, if_true, if_false], ..) => {
                Stored::Retired(Retired::Select { condition, if_true, if_false })
            }
            (b"fneg", &[value], ..) => Stored::Retired(Retired::FNeg(value)),
            _ => bail!("the expression has the wrong number of operands"),
        }))
    }

    /// An integer of more than 64 bits, if one comes next and `ty` is such.
    fn wide_integer(&mut self, ty: TypeId) -> Option<Stored> {
        let Type::Int(bits @ 65..) = self.types[ty] else { return None };
        let words = self.lexer.eat_known(|word| integer_words(word, bits))?;
        Some(Stored::WideInt(List::append(&mut self.body.constants.words, words)))
    }
}

/// The float, or the integer of at most 64 bits, that `word` is as a `ty`.
#[inline]
fn number(word: &[u8], ty: &Type) -> Option<Stored> {
    match (word, ty) {
        (b"true", Type::Int(1)) => Some(Stored::Int(1)),
        (b"false", Type::Int(1)) => Some(Stored::Int(0)),
        (_, &Type::Int(bits @ ..=64)) => Some(Stored::Int(integer_words(word, bits)?[0])),
        (_, &Type::Float(kind)) => float_bits(word, kind).map(Stored::float),
        _ => None,
    }
}

/// The words of an integer, lowest first, wrapped to `bits`. There is at least one.
#[inline]
pub(super) fn integer_words(word: &[u8], bits: u32) -> Option<SmallVec<[u64; 2]>> {
    let digits = word.strip_prefix(b"-").unwrap_or(word);
    if let Some(magnitude) = decimal(digits).filter(|_| bits <= 64) {
        let value = if digits.len() < word.len() { magnitude.wrapping_neg() } else { magnitude };
        return Some(smallvec![value & u64::MAX >> (64 - bits)]);
    }
    let value = match word {
        _ if word.len() > MAX_DIGITS => return None,
        [b'u', b'0', b'x', digits @ ..] => BigInt::parse_bytes(digits, 16)?,
        // The highest bit that is set is the sign.
        [b's', b'0', b'x', digits @ ..] => {
            let value = BigInt::parse_bytes(digits, 16)?;
            let modulus = BigInt::from(u8::from(value.sign() != Sign::NoSign)) << value.bits();
            value - modulus
        }
        _ => BigInt::parse_bytes(word, 10)?,
    };
    let is_narrow = value.sign() != Sign::Minus && value.bits() <= bits.into();
    // Wrapping fills every word, and so must not make much more than could be written out.
    if !is_narrow && bits as usize > MAX_DIGITS {
        return None;
    }
    let wrapped = if is_narrow { value } else { value & ((BigInt::from(1) << bits) - 1) };
    let words: SmallVec<_> = wrapped.iter_u64_digits().collect();
    Some(if words.is_empty() { smallvec![0] } else { words })
}

/// The encoding of a float, if `word` is one that `kind` holds exactly.
fn float_bits(word: &[u8], kind: FloatKind) -> Option<u128> {
    let text = str::from_utf8(word).ok()?;
    let hexadecimal = |digits: &str| u128::from_str_radix(digits, 16).ok();
    let double = match (text.strip_prefix("0x").and_then(|rest| rest.split_at_checked(1)), kind) {
        (Some(("H", digits)), FloatKind::Half)
        | (Some(("R", digits)), FloatKind::BFloat)
        | (Some(("K", digits)), FloatKind::X87) => {
            return hexadecimal(digits).filter(|bits| bits >> kind.bits() == 0);
        }
        // These are written with their lower half first.
        (Some(("L", digits)), FloatKind::Quad) | (Some(("M", digits)), FloatKind::DoubleDouble) => {
            return Some(hexadecimal(digits)?.rotate_left(64));
        }
        (Some(_), _) => u64::try_from(hexadecimal(&text[2..])?).ok()?,
        (None, _) if text.contains('.') => text.parse::<f64>().ok()?.to_bits(),
        (None, _) => return None,
    };
    match kind {
        FloatKind::Double | FloatKind::DoubleDouble => Some(double.into()),
        FloatKind::Half => convert_exactly::<Half>(double),
        FloatKind::BFloat => convert_exactly::<BFloat>(double),
        FloatKind::Single => convert_exactly::<Single>(double),
        FloatKind::X87 => convert_exactly::<X87DoubleExtended>(double),
        FloatKind::Quad => convert_exactly::<Quad>(double),
    }
}

fn convert_exactly<F: Float>(double: u64) -> Option<u128>
where
    Double: FloatConvert<F>,
{
    let (source, mut is_lossy) = (Double::from_bits(double.into()), false);
    let bits = source.convert(&mut is_lossy).value.to_bits();
    // Converting makes a NaN quiet, but here it only spells the narrower one.
    let quiet_bit = u128::from(source.is_signaling()) << (F::PRECISION - 2);
    (!is_lossy).then_some(bits & !quiet_bit)
}
