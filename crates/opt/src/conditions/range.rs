//! The bounds of an integer of at most 64 bits, as an unsigned and as a signed number.

use std::cmp::Ordering::{Equal, Greater, Less};

use sedge_dag::{Facts, IntCondition, Type};

/// The least and the greatest number. If the least is the greater, the code at hand never runs.
pub type Bounds = (i128, i128);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    ty: Type,
    /// Unsigned, and then signed.
    bounds: [Bounds; 2],
}

/// All the numbers of a type.
fn limits(ty: Type, is_signed: bool) -> Bounds {
    let count = 1i128 << ty.bits();
    if is_signed { (-count / 2, count / 2 - 1) } else { (0, count - 1) }
}

impl Range {
    pub fn any(ty: Type) -> Self {
        Self { ty, bounds: [limits(ty, false), limits(ty, true)] }
    }

    pub fn exactly(ty: Type, bits: u64) -> Self {
        Self { ty, bounds: [bits.into(), ty.sign_extend(bits).into()].map(|it: i128| (it, it)) }
    }

    pub fn of_facts(ty: Type, facts: Facts) -> Self {
        let (unsigned, signed) = (facts.unsigned_bounds(), facts.signed_bounds());
        let bounds = [(unsigned.0.into(), unsigned.1.into()), (signed.0.into(), signed.1.into())];
        Self { ty, bounds }
    }

    #[inline]
    pub fn bounds(self, is_signed: bool) -> Bounds {
        self.bounds[usize::from(is_signed)]
    }

    pub fn is_non_negative(self) -> bool {
        self.bounds(true).0 >= 0
    }

    pub fn constant(self) -> Option<u64> {
        let (low, high) = self.bounds(false);
        (low == high).then_some(low as u64)
    }

    /// Whether all of `bounds` are numbers of the type.
    pub fn fits(self, is_signed: bool, (low, high): Bounds) -> bool {
        let (least, greatest) = limits(self.ty, is_signed);
        least <= low && high <= greatest
    }

    /// The part that lies within `bounds`.
    pub fn within(mut self, is_signed: bool, (low, high): Bounds) -> Self {
        let (own, other) = (usize::from(is_signed), usize::from(!is_signed));
        let (low, high) = (self.bounds[own].0.max(low), self.bounds[own].1.min(high));
        self.bounds[own] = (low, high);
        // Numbers with one sign bit are in the same order either way.
        let count = 1i128 << self.ty.bits();
        let shift = match (low, high) {
            _ if 0 <= low && high < count / 2 => 0,
            (_, ..0) => count,
            _ if low >= count / 2 => -count,
            _ => return self,
        };
        let known = self.bounds[other];
        self.bounds[other] = (known.0.max(low + shift), known.1.min(high + shift));
        self
    }

    pub fn either(mut self, other: Self) -> Self {
        for (own, other) in self.bounds.iter_mut().zip(other.bounds) {
            *own = (own.0.min(other.0), own.1.max(other.1));
        }
        self
    }

    /// The part of which `condition` holds against some number of `other`.
    pub fn such_that(self, condition: IntCondition, other: Self) -> Self {
        let narrow = |range: Self, is_signed: bool| {
            let (own, (low, high)) = (range.bounds(is_signed), other.bounds(is_signed));
            let gap = i128::from(!condition.holds_for(Equal));
            let bounds = match (condition.holds_for(Less), condition.holds_for(Greater)) {
                (true, true) if low != high => own,
                (true, true) => {
                    (own.0 + i128::from(own.0 == low), own.1 - i128::from(own.1 == low))
                }
                (true, false) => (own.0, high - gap),
                (false, true) => (low + gap, own.1),
                (false, false) => (low, high),
            };
            range.within(is_signed, bounds)
        };
        match condition.is_equality() {
            true => narrow(narrow(self, false), true),
            false => narrow(self, condition.is_signed()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_narrowed_range_keeps_every_number_that_passes() {
        let ty = Type::int(3);
        let holds = |condition: IntCondition, a: u64, b: u64| match condition.is_signed() {
            true => condition.holds_for(ty.sign_extend(a).cmp(&ty.sign_extend(b))),
            false => condition.holds_for(a.cmp(&b)),
        };
        let tests = [1, 2, 3, 4, 5, 6, 10, 11, 12, 13].map(IntCondition::from_code);
        let tests: Vec<_> =
            tests.iter().flat_map(|&it| (0..8).map(move |bound| (it, bound))).collect();
        for (first, second) in tests.iter().flat_map(|a| tests.iter().map(move |b| (a, b))) {
            let narrow =
                |range: Range, &(it, bound)| range.such_that(it, Range::exactly(ty, bound));
            let range = [first, second].into_iter().fold(Range::any(ty), narrow);
            for number in
                (0..8).filter(|&it| holds(first.0, it, first.1) && holds(second.0, it, second.1))
            {
                for (is_signed, number) in
                    [(false, number.into()), (true, ty.sign_extend(number).into())]
                {
                    let (low, high) = range.bounds(is_signed);
                    assert!((low..=high).contains(&number), "{first:?} {second:?} {number}");
                }
            }
        }
    }
}
