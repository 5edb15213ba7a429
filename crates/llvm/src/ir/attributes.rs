//! Attributes of functions, calls, results and parameters, decoded into flags and fields.
//!
//! Some hints have a flag only so that text may spell them; the others are dropped.

use super::{Align, List, TypeId};

bitflags::bitflags! {
    /// The attributes of a parameter or result that take no argument.
    #[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
    pub struct ParamFlags: u32 {
        const SIGN_EXT = 1;
        const ZERO_EXT = 1 << 1;
        const IN_REG = 1 << 2;
        const NEST = 1 << 3;
        const SWIFT_SELF = 1 << 4;
        const SWIFT_ERROR = 1 << 5;
        const SWIFT_ASYNC = 1 << 6;
        const RETURNED = 1 << 7;
        const NON_NULL = 1 << 8;
        const NO_UNDEF = 1 << 9;
        const NO_ALIAS = 1 << 10;
        const READ_NONE = 1 << 11;
        const READ_ONLY = 1 << 12;
        const WRITE_ONLY = 1 << 13;
        const IMM_ARG = 1 << 14;
        // These come with `ParamAttributes::pointee`.
        const BY_VAL = 1 << 15;
        const STRUCT_RET = 1 << 16;
        const BY_REF = 1 << 17;
        const IN_ALLOCA = 1 << 18;
        const PREALLOCATED = 1 << 19;
        const ELEMENT_TYPE = 1 << 20;
        /// `captures` of no more than the address as a number.
        const NO_CAPTURE = 1 << 21;
    }
}

bitflags::bitflags! {
    /// The attributes of a function or call that take no argument.
    #[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
    pub struct FunctionFlags: u64 {
        const NO_RETURN = 1;
        const NO_UNWIND = 1 << 1;
        const RETURNS_TWICE = 1 << 2;
        const COLD = 1 << 3;
        const HOT = 1 << 4;
        const OPT_SIZE = 1 << 5;
        const MIN_SIZE = 1 << 6;
        const OPT_NONE = 1 << 7;
        const NAKED = 1 << 8;
        const NO_BUILTIN = 1 << 9;
        const BUILTIN = 1 << 10;
        const STRICT_FP = 1 << 11;
        const SSP = 1 << 12;
        const SSP_STRONG = 1 << 13;
        const SSP_REQ = 1 << 14;
        /// `uwtable` of either kind.
        const UNWIND_TABLE = 1 << 15;
        const NO_RED_ZONE = 1 << 16;
        const NON_LAZY_BIND = 1 << 17;
        const NO_CF_CHECK = 1 << 18;
        const NO_IMPLICIT_FLOAT = 1 << 19;
        const NO_INLINE = 1 << 20;
        const ALWAYS_INLINE = 1 << 21;
        const INLINE_HINT = 1 << 22;
        const NO_MERGE = 1 << 23;
        const NO_DUPLICATE = 1 << 24;
        const CONVERGENT = 1 << 25;
        const WILL_RETURN = 1 << 26;
        const SPECULATABLE = 1 << 27;
        const NULL_POINTER_IS_VALID = 1 << 28;
        const SAFE_STACK = 1 << 29;
        const SHADOW_CALL_STACK = 1 << 30;
        const RETURN_THUNK_EXTERN = 1 << 31;
        const LOAD_HARDENING = 1 << 32;
        /// `allockind` with `zeroed`.
        const ALLOCATES_ZEROS = 1 << 33;
    }
}

bitflags::bitflags! {
    /// What a function may do to memory: the `memory` attribute.
    #[derive(Clone, Copy, PartialEq, Eq, Debug)]
    pub struct MemoryEffects: u8 {
        const READ_ARGUMENTS = 1;
        const WRITE_ARGUMENTS = 1 << 1;
        const READ_INACCESSIBLE = 1 << 2;
        const WRITE_INACCESSIBLE = 1 << 3;
        const READ_ERRNO = 1 << 4;
        const WRITE_ERRNO = 1 << 5;
        const READ_OTHER = 1 << 6;
        const WRITE_OTHER = 1 << 7;
        const ARGUMENTS = 0b11;
        const INACCESSIBLE = 0b1100;
        const READ = 0b0101_0101;
        const WRITE = 0b1010_1010;
    }
}

impl MemoryEffects {
    /// The attributes that `memory` replaced in LLVM 16: keyword, code in bitcode, and what each allows.
    pub(crate) const OLDER: [(&[u8], u64, Self); 6] = [
        (b"readnone", 20, Self::empty()),
        (b"readonly", 21, Self::READ),
        (b"argmemonly", 45, Self::ARGUMENTS),
        (b"inaccessiblememonly", 49, Self::INACCESSIBLE),
        (b"inaccessiblemem_or_argmemonly", 50, Self::ARGUMENTS.union(Self::INACCESSIBLE)),
        (b"writeonly", 52, Self::WRITE),
    ];
}

impl Default for MemoryEffects {
    fn default() -> Self {
        Self::all()
    }
}

/// The integers from `low` up to but without `high`, wrapping around at the width of their type.
/// The bounds are zero-extended and differ. Ranges of types wider than 64 bits are dropped.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct IntRange {
    pub low: u64,
    pub high: u64,
}

impl IntRange {
    pub(crate) fn new(bits: u64, low: u64, high: u64) -> Option<Self> {
        let mask = (1..=64).contains(&bits).then(|| u64::MAX >> (64 - bits))?;
        let (low, high) = (low & mask, high & mask);
        (low != high).then_some(Self { low, high })
    }
}

/// The attributes of one parameter, argument or result.
#[derive(Clone, Copy, PartialEq, Debug, Default)]
pub struct ParamAttributes {
    pub flags: ParamFlags,
    /// The type given to `byval`, `sret`, `byref`, `inalloca`, `preallocated` or `elementtype`.
    pub pointee: Option<TypeId>,
    /// The alignment of what a pointer points to.
    pub align: Option<Align>,
    /// `alignstack`: the alignment of the argument's stack slot.
    pub stack_align: Option<Align>,
    /// The float classes that the value is not in, as the mask of `llvm.is.fpclass`.
    pub no_fp_class: u16,
    /// How many bytes can be read through a pointer without a trap.
    pub dereferenceable: u64,
    pub range: Option<IntRange>,
}

const NO_PARAM_ATTRIBUTES: ParamAttributes = ParamAttributes {
    flags: ParamFlags::empty(),
    pointee: None,
    align: None,
    stack_align: None,
    no_fp_class: 0,
    dereferenceable: 0,
    range: None,
};

/// An attribute of the form `"key"="value"`. The value is empty if there is none.
#[derive(Clone, PartialEq, Debug)]
pub struct StringAttribute {
    pub key: Box<[u8]>,
    pub value: Box<[u8]>,
}

/// The attributes of a function or call as a whole.
#[derive(Clone, PartialEq, Debug, Default)]
pub struct FunctionAttributes {
    pub flags: FunctionFlags,
    pub memory: MemoryEffects,
    /// `alignstack`.
    pub stack_align: Option<Align>,
    pub strings: Vec<StringAttribute>,
}

impl FunctionAttributes {
    /// The value of the string attribute `key`.
    pub fn string(&self, key: &str) -> Option<&[u8]> {
        let found = self.strings.iter().rfind(|attribute| *attribute.key == *key.as_bytes());
        found.map(|attribute| &*attribute.value)
    }

    /// Adds all that `other` says.
    pub(crate) fn merge(&mut self, other: &Self) {
        self.flags |= other.flags;
        self.memory &= other.memory;
        self.stack_align = other.stack_align.or(self.stack_align);
        self.strings.extend_from_slice(&other.strings);
    }
}

/// The attributes of a function or call. A call has only its own, not those of its callee.
#[derive(Clone, Copy, Debug)]
pub struct Attributes<'a> {
    pub function: &'a FunctionAttributes,
    /// The result's, then the parameters'. Those past the end have none.
    slots: &'a [ParamAttributes],
}

impl<'a> Attributes<'a> {
    /// The attributes of the result.
    #[inline]
    pub fn result(self) -> &'a ParamAttributes {
        self.slots.first().unwrap_or(&NO_PARAM_ATTRIBUTES)
    }

    /// The attributes of the parameter or argument at `position`.
    #[inline]
    pub fn param(self, position: usize) -> &'a ParamAttributes {
        self.params().get(position).unwrap_or(&NO_PARAM_ATTRIBUTES)
    }

    /// The attributes of the first parameters. The others have none.
    #[inline]
    pub fn params(self) -> &'a [ParamAttributes] {
        self.slots.get(1..).unwrap_or_default()
    }
}

/// Where the [`Attributes`] of a function or call are stored. The default has none.
#[derive(Clone, Copy, Debug, Default)]
pub struct AttributeList {
    pub(crate) function: u32,
    pub(crate) slots: List<ParamAttributes>,
    /// Whether `function` and `slots` point into the body's pool rather than the module's.
    pub(crate) local_function: bool,
    pub(crate) local_slots: bool,
}

impl AttributeList {
    #[inline]
    pub(crate) fn view<'a>(
        self,
        shared: &'a AttributePool,
        local: &'a AttributePool,
    ) -> Attributes<'a> {
        let pool = |is_local| if is_local { local } else { shared };
        Attributes {
            function: &pool(self.local_function).functions[self.function as usize],
            slots: &pool(self.local_slots).slots[self.slots.range()],
        }
    }
}

/// The attributes of a module or of a body. A module's first function attributes are empty.
#[derive(Debug, Default)]
pub(crate) struct AttributePool {
    pub functions: Vec<FunctionAttributes>,
    pub slots: Vec<ParamAttributes>,
}

/// Defines the lookups of flags by their keyword in text and by their code in bitcode.
macro_rules! spellings {
    ($flags:ident { $($name:ident $keyword:literal $code:literal),* $(,)? }) => {
        impl $flags {
            pub(crate) fn from_keyword(keyword: &[u8]) -> Option<Self> {
                match keyword {
                    $($keyword => Some(Self::$name),)*
                    _ => None,
                }
            }

            pub(crate) fn from_code(code: u64) -> Option<Self> {
                match code {
                    $($code => Some(Self::$name),)*
                    _ => None,
                }
            }
        }
    };
}

spellings!(ParamFlags {
    SIGN_EXT b"signext" 24,
    ZERO_EXT b"zeroext" 34,
    IN_REG b"inreg" 5,
    NEST b"nest" 8,
    SWIFT_SELF b"swiftself" 46,
    SWIFT_ERROR b"swifterror" 47,
    SWIFT_ASYNC b"swiftasync" 75,
    RETURNED b"returned" 22,
    NON_NULL b"nonnull" 39,
    NO_UNDEF b"noundef" 68,
    NO_ALIAS b"noalias" 9,
    READ_NONE b"readnone" 20,
    READ_ONLY b"readonly" 21,
    WRITE_ONLY b"writeonly" 52,
    IMM_ARG b"immarg" 60,
    NO_CAPTURE b"nocapture" 11,
    BY_VAL b"byval" 3,
    STRUCT_RET b"sret" 29,
    BY_REF b"byref" 69,
    IN_ALLOCA b"inalloca" 38,
    PREALLOCATED b"preallocated" 65,
    ELEMENT_TYPE b"elementtype" 77,
});

spellings!(FunctionFlags {
    NO_RETURN b"noreturn" 17,
    NO_UNWIND b"nounwind" 18,
    RETURNS_TWICE b"returns_twice" 23,
    COLD b"cold" 36,
    HOT b"hot" 72,
    OPT_SIZE b"optsize" 19,
    MIN_SIZE b"minsize" 6,
    OPT_NONE b"optnone" 37,
    NAKED b"naked" 7,
    NO_BUILTIN b"nobuiltin" 10,
    BUILTIN b"builtin" 35,
    STRICT_FP b"strictfp" 54,
    SSP b"ssp" 26,
    SSP_STRONG b"sspstrong" 28,
    SSP_REQ b"sspreq" 27,
    UNWIND_TABLE b"uwtable" 33,
    NO_RED_ZONE b"noredzone" 16,
    NON_LAZY_BIND b"nonlazybind" 15,
    NO_CF_CHECK b"nocf_check" 56,
    NO_IMPLICIT_FLOAT b"noimplicitfloat" 13,
    NO_INLINE b"noinline" 14,
    ALWAYS_INLINE b"alwaysinline" 2,
    INLINE_HINT b"inlinehint" 4,
    NO_MERGE b"nomerge" 66,
    NO_DUPLICATE b"noduplicate" 12,
    CONVERGENT b"convergent" 43,
    WILL_RETURN b"willreturn" 61,
    SPECULATABLE b"speculatable" 53,
    NULL_POINTER_IS_VALID b"null_pointer_is_valid" 67,
    SAFE_STACK b"safestack" 44,
    SHADOW_CALL_STACK b"shadowcallstack" 58,
    LOAD_HARDENING b"speculative_load_hardening" 59,
    RETURN_THUNK_EXTERN b"fn_ret_thunk_extern" 84,
});
