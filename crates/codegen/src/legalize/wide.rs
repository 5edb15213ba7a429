//! Integers of more than 64 bits, a word at a time.
//!
//! The code for an operation grows only in step with the width: long products and quotients are
//! loops, and long shifts go through memory.

use sedge_dag::{Access, Flags, IntCondition, Op, Type, Value};

use super::{Operation, Parts, Rebuild, Term, Terms};

/// The most words that are multiplied without a loop.
const MAX_UNROLLED_PRODUCT: usize = 8;

impl Rebuild<'_> {
    /// Does an integer `operation` whose operands have more than 64 bits.
    pub(super) fn expand_wide(&mut self, operation: &Operation<'_>) -> Option<Term> {
        let (op, ty) = (operation.op, operation.operand_type());
        let words = match (op, operation.operands) {
            (Op::And | Op::Or | Op::Xor, &[a, b]) => {
                let pairs = self.words(Op::AnyExt, a).into_iter().zip(self.words(Op::AnyExt, b));
                pairs.map(|(a, b)| self.binary(op, a, b)).collect()
            }
            (Op::Add | Op::Sub, &[a, b]) => {
                let (a, b) = (self.words(Op::AnyExt, a), self.words(Op::AnyExt, b));
                self.add_words(op, &a, &b)
            }
            (Op::UAddOverflow, &[a, b]) if ty.bits() % 64 == 0 => {
                let (a, b) = (self.words(Op::AnyExt, a), self.words(Op::AnyExt, b));
                return Some(self.final_carry(Op::Add, &a, &b));
            }
            (Op::Mul, &[a, b]) => return Some(self.multiply_wide(a, b)),
            (Op::UDiv | Op::SDiv | Op::URem | Op::SRem, &[a, b]) => {
                return Some(self.divide_wide(op, a, b));
            }
            (Op::Shl | Op::LShr | Op::AShr, &[a, amount]) => self.shift_wide(op, a, amount),
            (Op::Icmp, &[a, b]) => return Some(self.compare_wide(operation.int_condition(), a, b)),
            (Op::Ctpop | Op::Ctlz | Op::Cttz, &[a]) => {
                let count = self.count_wide(op, a);
                return Some(self.convert(Op::ZExt, ty, count));
            }
            (Op::Bswap | Op::BitReverse, &[a]) => {
                let words = self.words(Op::AnyExt, a).into_iter().rev();
                let reversed: Terms = words.map(|word| self.unary(op, word)).collect();
                let zero = self.zero(Type::I64);
                self.shift_words_right(&reversed, zero, ty.bits().wrapping_neg() % 64, Op::LShr)
            }
            _ => return self.expand_lanewise(operation),
        };
        Some(self.join_words(ty, &words))
    }

    fn words(&mut self, extension: Op, a: Term) -> Terms {
        let word = |part: Value| Term::legal(Type::I64, part);
        self.extended_parts(extension, a).into_iter().map(word).collect()
    }

    fn join_words(&mut self, ty: Type, words: &[Term]) -> Term {
        let parts: Parts = words.iter().map(|word| word.value()).collect();
        self.assemble(ty, &parts)
    }

    /// The carry or borrow out of one word of a sum or difference.
    fn next_carry(&mut self, op: Op, a: Term, b: Term, carry: Option<Term>) -> Option<Term> {
        let carry = match (op, carry) {
            (Op::Add, None) => self.predicate(Op::UAddOverflow, &[a, b]),
            (Op::Add, Some(carry)) => self.predicate(Op::CarryOut, &[a, b, carry]),
            (_, None) => self.predicate(Op::USubOverflow, &[a, b]),
            (_, Some(borrow)) => self.predicate(Op::BorrowOut, &[a, b, borrow]),
        };
        (self.constant(carry) != Some(0)).then_some(carry)
    }

    fn final_carry(&mut self, op: Op, a: &[Term], b: &[Term]) -> Term {
        let carry = a.iter().zip(b).fold(None, |carry, (&a, &b)| self.next_carry(op, a, b, carry));
        carry.unwrap_or_else(|| self.zero(Type::I1))
    }

    /// Adds or subtracts.
    fn add_words(&mut self, op: Op, a: &[Term], b: &[Term]) -> Terms {
        let chained = if op == Op::Add { Op::AddCarry } else { Op::SubBorrow };
        let (mut words, mut carry) = (Terms::new(), None);
        for (&x, &y) in a.iter().zip(b) {
            words.push(match carry {
                Some(carry) => self.ternary(chained, x, y, carry),
                None => self.binary(op, x, y),
            });
            if words.len() < a.len() {
                carry = self.next_carry(op, x, y, carry);
            }
        }
        words
    }

    /// `sum + a * factor`, in as many words as `sum` has.
    fn add_product(&mut self, sum: &[Term], a: &[Term], factor: Term) -> Terms {
        let (mut lows, mut highs) = (Terms::new(), Terms::new());
        for &word in &a[..sum.len()] {
            lows.push(self.binary(Op::Mul, word, factor));
            if lows.len() < sum.len() {
                highs.push(self.binary(Op::UMulHigh, word, factor));
            }
        }
        let mut sum = self.add_words(Op::Add, sum, &lows);
        let upper = self.add_words(Op::Add, &sum[1..], &highs);
        sum[1..].copy_from_slice(&upper);
        sum
    }

    fn multiply_wide(&mut self, a: Term, b: Term) -> Term {
        let (x, y) = (self.words(Op::AnyExt, a), self.words(Op::AnyExt, b));
        let zero = self.zero(a.ty);
        if x.len() > MAX_UNROLLED_PRODUCT {
            let count = self.int(Type::I64, x.len() as u64);
            return self.repeat(&[zero, a, b, count], x.len() as f32, |this, carried| {
                let [sum, a, b, count] = [carried[0], carried[1], carried[2], carried[3]];
                let (sum, words) = (this.words(Op::AnyExt, sum), this.words(Op::AnyExt, a));
                let sum = this.add_product(&sum, &words, this.term(this.part(b, 0)));
                carried[0] = this.join_words(a.ty, &sum);
                carried[1] = this.shift(Op::Shl, a, 64);
                carried[2] = this.shift(Op::LShr, b, 64);
                carried[3] = this.binary_const(Op::Add, count, -1);
                this.icmp_const(IntCondition::Ne, carried[3], 0)
            })[0];
        }
        if x.len() == 2 && self.is_sign_extended(&x) && self.is_sign_extended(&y) {
            let words = [Op::Mul, Op::SMulHigh].map(|op| self.binary(op, x[0], y[0]));
            return self.join_words(a.ty, &words);
        }
        let mut sum = self.words(Op::AnyExt, zero);
        for (index, &factor) in y.iter().enumerate() {
            if self.constant(factor) != Some(0) {
                let upper = self.add_product(&sum[index..], &x, factor);
                sum[index..].copy_from_slice(&upper);
            }
        }
        self.join_words(a.ty, &sum)
    }

    /// Whether the second of two words is plainly the sign of the first.
    fn is_sign_extended(&mut self, words: &[Term]) -> bool {
        self.sign_mask(words[0]) == words[1]
    }

    fn compare_wide(&mut self, condition: IntCondition, a: Term, b: Term) -> Term {
        use IntCondition::*;
        let extension = if condition.is_signed() { Op::SExt } else { Op::ZExt };
        let (mut a, mut b) = (self.words(extension, a), self.words(extension, b));
        let last = a.len() - 1;
        if condition.is_equality() {
            let mut difference = self.zero(Type::I64);
            for (&a, &b) in a.iter().zip(&b) {
                let bits = self.binary(Op::Xor, a, b);
                difference = self.binary(Op::Or, difference, bits);
            }
            return self.icmp_const(condition, difference, 0);
        }
        let is_strict_below = matches!(condition.unsigned(), Ult | Uge);
        let neutral = if is_strict_below { 0 } else { u64::MAX };
        if b[..last].iter().all(|&word| self.constant(word) == Some(neutral)) {
            return self.icmp(condition, a[last], b[last]);
        }
        if condition.is_signed() {
            a[last] = self.binary_const(Op::Xor, a[last], i64::MIN);
            b[last] = self.binary_const(Op::Xor, b[last], i64::MIN);
        }
        let (a, b) = if is_strict_below { (a, b) } else { (b, a) };
        let borrow = self.final_carry(Op::Sub, &a, &b);
        if matches!(condition.unsigned(), Ult | Ugt) { borrow } else { self.not(borrow) }
    }

    fn count_wide(&mut self, op: Op, a: Term) -> Term {
        let mut words = self.words(Op::ZExt, a);
        let (last, unused) = (words.len() - 1, a.ty.bits().wrapping_neg() % 64);
        if op == Op::Ctpop {
            let zero = self.zero(Type::I64);
            return words.into_iter().fold(zero, |sum, word| {
                let count = self.unary(op, word);
                self.binary(Op::Add, sum, count)
            });
        }
        // Words nearer to where counting starts come later, and override the others.
        if op == Op::Cttz {
            words.reverse();
        }
        let excess = if op == Op::Ctlz { i64::from(unused) } else { 0 };
        let mut total = self.int(Type::I64, a.ty.bits().into());
        for (index, &word) in words.iter().enumerate() {
            let count = self.unary(op, word);
            let count = self.binary_const(Op::Add, count, 64 * (last - index) as i64 - excess);
            let is_set = self.icmp_const(IntCondition::Ne, word, 0);
            total = self.select(is_set, count, total);
        }
        total
    }

    fn shift_wide(&mut self, op: Op, a: Term, amount: Term) -> Terms {
        let extension = match op {
            Op::Shl => Op::AnyExt,
            Op::LShr => Op::ZExt,
            _ => Op::SExt,
        };
        let words = self.words(extension, a);
        let amount = self.term(self.part(amount, 0));
        let fill = match op {
            Op::AShr => self.sign_mask(words[words.len() - 1]),
            _ => self.zero(Type::I64),
        };
        match self.constant(amount).map(|amount| amount.min(a.ty.bits().into()) as u32) {
            Some(amount) if op == Op::Shl => self.shift_words_left(&words, fill, amount),
            Some(amount) => self.shift_words_right(&words, fill, amount, op),
            None if words.len() == 2 => self.shift_pair(op, &words, fill, amount),
            None => self.shift_in_memory(op, &words, fill, amount),
        }
    }

    /// The word that starts `position` bits into the pair.
    fn word_across(&mut self, high: Term, low: Term, position: u32) -> Term {
        if position == 0 {
            return low;
        }
        if self.constant(high) == Some(0) || self.constant(low) == Some(0) {
            let high = self.shift(Op::Shl, high, 64 - position);
            let low = self.shift(Op::LShr, low, position);
            return self.flagged(Op::Or, Flags::DISJOINT, high, low);
        }
        let amount = self.int(Type::I64, position.into());
        self.ternary(Op::FunnelRight, high, low, amount)
    }

    fn shift_words_left(&mut self, words: &[Term], zero: Term, amount: u32) -> Terms {
        let skipped = amount.div_ceil(64) as usize;
        let word = |index: usize| index.checked_sub(skipped).map_or(zero, |index| words[index]);
        (0..words.len())
            .map(|index| match amount % 64 {
                0 => word(index),
                bits => self.word_across(word(index + 1), word(index), 64 - bits),
            })
            .collect()
    }

    fn shift_words_right(&mut self, words: &[Term], fill: Term, amount: u32, op: Op) -> Terms {
        (0..words.len())
            .map(|index| match words.get(index + amount as usize / 64..) {
                Some(&[low, high, ..]) => self.word_across(high, low, amount % 64),
                Some(&[last]) => self.shift(op, last, amount % 64),
                _ => fill,
            })
            .collect()
    }

    fn shift_pair(&mut self, op: Op, words: &[Term], fill: Term, amount: Term) -> Terms {
        let (funnel, first) =
            if op == Op::Shl { (Op::FunnelLeft, words[0]) } else { (Op::FunnelRight, words[1]) };
        let across = self.ternary(funnel, words[1], words[0], amount);
        let bits = self.binary_const(Op::And, amount, 63);
        let alone = self.binary(op, first, bits);
        let whole_word = self.binary_const(Op::And, amount, 64);
        let is_far = self.icmp_const(IntCondition::Ne, whole_word, 0);
        let (emptied, filled) =
            (self.select(is_far, fill, alone), self.select(is_far, alone, across));
        Terms::from_slice(&if op == Op::Shl { [emptied, filled] } else { [filled, emptied] })
    }

    /// Stores the words beside as many of `fill`, and reads them back from a moved address.
    fn shift_in_memory(&mut self, op: Op, words: &[Term], fill: Term, amount: Term) -> Terms {
        let (size, access) = (8 * words.len() as u64, Access::aligned(8));
        let slot = self.temporary(2 * size, 8);
        let (words_start, fill_start) = if op == Op::Shl { (size, 0) } else { (0, size) };
        for (&word, offset) in words.iter().zip((0..).step_by(8)) {
            self.store(slot, words_start + offset, word, access);
            self.store(slot, fill_start + offset, fill, access);
        }
        // Too long a shift is poison, but must not read outside the slot.
        let amount = self.unary(Op::Freeze, amount);
        let skipped = self.shift(Op::LShr, amount, 6);
        let skipped = self.binary_const(Op::UMin, skipped, words.len() as i64 - 1);
        let skipped = self.shift(Op::Shl, skipped, 3);
        let (start, funnel) = if op == Op::Shl {
            let below = self.offset(slot, size - 8);
            (self.binary(Op::Sub, below, skipped), Op::FunnelLeft)
        } else {
            (self.binary(Op::Add, slot, skipped), Op::FunnelRight)
        };
        let mut low = self.load(Type::I64, start, 0, access);
        (1..=words.len() as u64)
            .map(|index| {
                let high = self.load(Type::I64, start, 8 * index, access);
                self.ternary(funnel, high, std::mem::replace(&mut low, high), amount)
            })
            .collect()
    }

    fn divide_wide(&mut self, op: Op, a: Term, b: Term) -> Term {
        let (ty, is_signed) = (a.ty, matches!(op, Op::SDiv | Op::SRem));
        let extension = if is_signed { Op::SExt } else { Op::ZExt };
        let wants_quotient = matches!(op, Op::UDiv | Op::SDiv);
        if ty.bits() <= 128 {
            let name = match op {
                Op::UDiv => "__udivti3",
                Op::SDiv => "__divti3",
                Op::URem => "__umodti3",
                _ => "__modti3",
            };
            let operands = [a, b].map(|term| self.convert(extension, Type::I128, term));
            let result = self.call_pure(name, Type::I128, &operands);
            return self.convert(Op::Trunc, ty, result);
        }
        if !is_signed {
            return self.long_division(a, b)[usize::from(!wants_quotient)];
        }
        let (a_sign, b_sign) = (self.sign_mask(a), self.sign_mask(b));
        let (a, b) = (self.negate_if(a_sign, a), self.negate_if(b_sign, b));
        let magnitude = self.long_division(a, b)[usize::from(!wants_quotient)];
        let sign = if wants_quotient { self.binary(Op::Xor, a_sign, b_sign) } else { a_sign };
        self.negate_if(sign, magnitude)
    }

    /// The unsigned quotient and remainder, found a bit at a time. The quotient's bits enter as the
    /// dividend's leave. The remainder never exceeds the bits taken so far, so it cannot overflow.
    fn long_division(&mut self, dividend: Term, divisor: Term) -> Terms {
        let (ty, bits) = (dividend.ty, dividend.ty.bits());
        let initial = [dividend, self.zero(ty), self.int(Type::I64, bits.into())];
        self.repeat(&initial, bits as f32, |this, carried| {
            let one = this.int(ty, 1);
            let remainder = this.ternary(Op::FunnelLeft, carried[1], carried[0], one);
            let fits = this.icmp(IntCondition::Uge, remainder, divisor);
            let mask = this.convert(Op::SExt, ty, fits);
            let taken = this.binary(Op::And, divisor, mask);
            let (doubled, bit) =
                (this.shift(Op::Shl, carried[0], 1), this.binary(Op::And, mask, one));
            carried[0] = this.binary(Op::Or, doubled, bit);
            carried[1] = this.binary(Op::Sub, remainder, taken);
            carried[2] = this.binary_const(Op::Add, carried[2], -1);
            this.icmp_const(IntCondition::Ne, carried[2], 0)
        })
    }
}
