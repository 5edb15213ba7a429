//! What the target's own fields of an `Inst` hold: conditions, relocations and modifiers.

use sedge_dag::IntCondition;

/// A test of the flags, for `Inst::condition`. The first sixteen have the processor's numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Condition {
    Overflow,
    NoOverflow,
    Below,
    AboveOrEqual,
    Equal,
    NotEqual,
    BelowOrEqual,
    Above,
    Sign,
    NoSign,
    Parity,
    NoParity,
    Less,
    GreaterOrEqual,
    LessOrEqual,
    Greater,
    /// After a float comparison. This and its negation take two jumps, so only branches have them.
    EqualAndOrdered,
    UnequalOrUnordered,
}

impl Condition {
    /// The condition whose discriminant is `code`.
    #[inline]
    pub const fn from_code(code: u8) -> Self {
        use Condition::*;
        #[rustfmt::skip]
        const ALL: [Condition; 18] = [
            Overflow, NoOverflow, Below, AboveOrEqual, Equal, NotEqual, BelowOrEqual, Above, Sign,
            NoSign, Parity, NoParity, Less, GreaterOrEqual, LessOrEqual, Greater, EqualAndOrdered,
            UnequalOrUnordered,
        ];
        ALL[code as usize]
    }

    /// The condition that holds exactly when this one does not.
    #[inline]
    pub const fn negated(self) -> Self {
        Self::from_code(self as u8 ^ 1)
    }

    /// What holds after `cmp a, b` if `a` and `b` meet `condition`.
    #[inline]
    pub const fn after_compare(condition: IntCondition) -> Self {
        match condition {
            IntCondition::Eq => Self::Equal,
            IntCondition::Ne => Self::NotEqual,
            IntCondition::Ugt => Self::Above,
            IntCondition::Uge => Self::AboveOrEqual,
            IntCondition::Ult => Self::Below,
            IntCondition::Ule => Self::BelowOrEqual,
            IntCondition::Sgt => Self::Greater,
            IntCondition::Sge => Self::GreaterOrEqual,
            IntCondition::Slt => Self::Less,
            IntCondition::Sle => Self::LessOrEqual,
        }
    }

    /// The ending of mnemonics, for one of the processor's conditions.
    pub const fn suffix(self) -> &'static str {
        ["o", "no", "b", "ae", "e", "ne", "be", "a", "s", "ns", "p", "np", "l", "ge", "le", "g"]
            [self as usize]
    }

    /// The condition that a mnemonic ends in, under any of its names.
    pub fn from_suffix(suffix: &str) -> Option<Self> {
        let plain = |suffix: &str| match suffix {
            "c" => Some(Self::Below),
            "z" => Some(Self::Equal),
            "pe" => Some(Self::Parity),
            "po" => Some(Self::NoParity),
            _ => (0..16).map(Self::from_code).find(|known| known.suffix() == suffix),
        };
        match suffix.strip_prefix('n') {
            Some(rest) if !rest.starts_with('n') => plain(rest).map(Self::negated),
            _ => plain(suffix),
        }
    }
}

/// How an address reaches its anchor, for `Inst::relocation`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u8)]
pub enum Relocation {
    /// The anchor itself: relative to `rip` in an address with no registers, and otherwise
    /// absolute, which only position-dependent code may use.
    #[default]
    Direct,
    /// A call or jump through the linkage table.
    Plt,
    /// The anchor's entry in the offset table, relative to `rip`.
    GotPcRel,
    /// The variable's offset from the thread pointer.
    TpOff,
    /// The offset table's entry that holds that offset, relative to `rip`.
    GotTpOff,
    /// The variable's offset in its module's thread-local block.
    DtpOff,
    /// The argument of `__tls_get_addr` that finds the variable, relative to `rip`.
    TlsGd,
    /// The argument of `__tls_get_addr` that finds the module's block, relative to `rip`.
    TlsLd,
    /// The anchor's distance from the offset table. This and the rest are for `mov_address`.
    GotOff,
    /// The distance of the anchor's entry from the start of the offset table.
    Got,
    /// The distance of the anchor's linkage stub from the offset table.
    PltOff,
}

impl Relocation {
    /// The relocation whose discriminant is `code`.
    #[inline]
    pub const fn from_code(code: u8) -> Self {
        use Relocation::*;
        [Direct, Plt, GotPcRel, TpOff, GotTpOff, DtpOff, TlsGd, TlsLd, GotOff, Got, PltOff]
            [code as usize]
    }

    /// The word that follows the name and an `@` in assembly.
    #[inline]
    pub const fn suffix(self) -> Option<&'static str> {
        Some(match self {
            Self::Direct => return None,
            Self::Plt => "PLT",
            Self::GotPcRel => "GOTPCREL",
            Self::TpOff => "TPOFF",
            Self::GotTpOff => "GOTTPOFF",
            Self::DtpOff => "DTPOFF",
            Self::TlsGd => "TLSGD",
            Self::TlsLd => "TLSLD",
            Self::GotOff => "GOTOFF",
            Self::Got => "GOT",
            Self::PltOff => "PLTOFF",
        })
    }
}

/// The bits of `Inst::modifiers`.
pub mod modifier {
    pub const LOCK: u16 = 1;
    /// The address is in the segment `fs`.
    pub const FS: u16 = 1 << 1;
    pub const GS: u16 = 1 << 2;
    /// An indirect branch that control-flow protection does not check.
    pub const NO_TRACK: u16 = 1 << 3;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn conditions_have_all_their_names() {
        assert_eq!(Condition::from_suffix("nae"), Some(Condition::Below));
        assert_eq!(Condition::from_suffix("nz"), Some(Condition::NotEqual));
        assert_eq!(Condition::from_suffix("po"), Some(Condition::NoParity));
        assert_eq!(Condition::from_suffix("nne"), None);
        assert_eq!(Condition::EqualAndOrdered.negated(), Condition::UnequalOrUnordered);
    }
}
