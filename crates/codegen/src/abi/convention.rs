//! Calling conventions as data, and the one routine that places arguments and results by them.
//!
//! A target keeps a [`Rules`] for each convention. Signatures arrive split into legal parts, and
//! both sides of a call place them with the same code, so the two cannot disagree.

use sedge_dag::{AbiValue, Role, Signature, Type};
use smallvec::SmallVec;

use crate::mir::{Reg, RegSet};

/// The size and least alignment of each place in the argument area.
const WORD: u64 = 8;

/// What one calling convention means on one target.
#[derive(Clone, Copy, Debug)]
pub struct Rules<'a> {
    pub int_arguments: &'a [Reg],
    /// The registers for integers of at most 16 bits, if those have an order of their own.
    pub narrow_arguments: Option<&'a [Reg]>,
    pub vector_arguments: &'a [Reg],
    pub int_results: &'a [Reg],
    pub vector_results: &'a [Reg],
    /// How many of `vector_results` may hold a single or a double, a 16-bit float, and a quad.
    pub scalar_results: usize,
    pub half_results: usize,
    pub quad_results: usize,
    /// How many results the floating-point stack takes: extended floats, and singles and doubles
    /// that find no register.
    pub stacked_results: u8,
    /// The registers that are set aside for values with these roles.
    pub role_registers: &'a [(Role, Reg)],
    /// Where a function hands back the address at which it stored its result.
    pub returned_address: Option<Reg>,
    /// What a callee preserves, unless it returns something there.
    pub callee_saved: RegSet,
    /// Whether an argument uses up a register of each kind, so that its position alone chooses
    /// one. The caller then leaves a word on the stack for each of those registers, and repeats the
    /// floats of a variadic call in the integer ones.
    pub is_positional: bool,
    pub pairs: Pairs,
    /// Whether the members of an array go all in registers or all, packed, on the stack. After
    /// that, no later argument takes a register of their kind.
    pub keeps_arrays: bool,
    /// If set, floats wider than this many bytes, unnamed ones, and those that find no register of
    /// their own are passed as integers are.
    pub float_bytes: Option<u32>,
    /// The most parts that results may have, of all kinds together.
    pub max_results: usize,
    pub by_reference: ByReference,
    /// The widest vector, in bytes, that a variadic function takes in a register.
    pub variadic_vector_bytes: u32,
    /// Whether the callee removes its stack arguments, which lets a tail call pass more of them.
    pub callee_pops: bool,
}

/// How the halves of a double word are passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pairs {
    /// As any two words.
    Apart,
    /// In two registers, or else aligned on the stack.
    Together,
    /// From an even register on, or aligned on the stack.
    Even,
    /// As `Even` if unnamed. Otherwise from any register on, or aligned on the stack.
    EvenIfUnnamed,
}

/// What a convention passes as the address of a copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ByReference {
    Nothing,
    /// Memory that is passed by value, while there is a register for its address.
    CopiesInRegisters,
    /// Memory that is passed by value.
    Copies,
    /// Memory that is passed by value, and every value larger than a word.
    AllLarge,
}

/// Where a value crosses from one function to the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Register(Reg),
    /// This many bytes into the argument area.
    Stack(u64),
    /// On the floating-point stack, below the results that come before it.
    Stacked,
    /// Nowhere: a safepoint only says where it is.
    Recorded,
}

/// How one argument is passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Passing {
    pub place: Place,
    /// Whether the place holds the address of a copy.
    pub by_reference: bool,
    /// An integer register that holds the same bits.
    pub twin: Option<Reg>,
}

/// Where the arguments of one signature go.
#[derive(Clone, Debug, Default)]
pub struct Arguments {
    /// One for each parameter.
    pub passings: SmallVec<[Passing; 8]>,
    /// The registers that hold arguments.
    pub registers: RegSet,
    /// How many of the convention's first registers of each kind are used up.
    pub ints_used: usize,
    pub vectors_used: usize,
    /// The size and alignment of the argument area.
    pub stack_bytes: u64,
    pub stack_align: u64,
    /// Whether anything is on the stack or passed by reference, or stack is left for the callee.
    pub uses_memory: bool,
}

/// Where the results of one signature go.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Results {
    /// One for each result.
    pub places: SmallVec<[Place; 2]>,
    /// The registers that hold results.
    pub registers: RegSet,
}

impl Rules<'_> {
    /// A convention that has no registers and no peculiarities, for others to start from.
    pub const BARE: Self = Self {
        int_arguments: &[],
        narrow_arguments: None,
        vector_arguments: &[],
        int_results: &[],
        vector_results: &[],
        scalar_results: usize::MAX,
        half_results: usize::MAX,
        quad_results: usize::MAX,
        stacked_results: 0,
        role_registers: &[],
        returned_address: None,
        callee_saved: RegSet::EMPTY,
        is_positional: false,
        pairs: Pairs::Together,
        keeps_arrays: false,
        float_bytes: None,
        max_results: usize::MAX,
        by_reference: ByReference::Nothing,
        variadic_vector_bytes: 0,
        callee_pops: false,
    };

    /// Places the parameters of `signature`.
    #[inline]
    pub fn arguments(&self, signature: &Signature) -> Arguments {
        let mut arguments = Arguments { stack_align: WORD, ..Arguments::default() };
        let is_simple = !self.is_positional && self.narrow_arguments.is_none();
        if self.is_positional {
            arguments.stack_bytes = self.int_arguments.len() as u64 * WORD;
        }
        for param in &signature.params {
            // Nearly every argument is a word for the next integer register.
            if let Some(&reg) = self.int_arguments.get(arguments.ints_used)
                && is_simple
                && param.role == Role::Plain
                && param.whole.is_word()
                && param.following == 0
            {
                arguments.ints_used += 1;
                arguments.registers = arguments.registers.with(reg);
                let place = Place::Register(reg);
                arguments.passings.push(Passing { place, by_reference: false, twin: None });
                continue;
            }
            let passing = self.pass(signature, &mut arguments);
            if let Place::Register(reg) = passing.place {
                arguments.registers = arguments.registers.with(reg);
            }
            if let Some(twin) = passing.twin {
                arguments.registers = arguments.registers.with(twin);
            }
            arguments.passings.push(passing);
        }
        arguments.uses_memory |= arguments.stack_bytes != 0;
        arguments
    }

    /// Places the next parameter of `signature`.
    fn pass(&self, signature: &Signature, arguments: &mut Arguments) -> Passing {
        let (index, is_variadic) = (arguments.passings.len(), signature.named_params.is_some());
        let param = &signature.params[index];
        let mut passing = Passing { place: Place::Recorded, by_reference: false, twin: None };
        if matches!(param.role, Role::Recorded | Role::Relocated) {
            return passing;
        }
        if let Some(reg) = self.register_for(param.role) {
            return Passing { place: Place::Register(reg), ..passing };
        }
        let mut ty = param.ty;
        let is_by_value = matches!(param.role, Role::ByValue { .. });
        passing.by_reference = match self.by_reference {
            ByReference::Nothing => false,
            ByReference::CopiesInRegisters => {
                is_by_value && self.free_ints(param, arguments).next().is_some()
            }
            ByReference::Copies => is_by_value,
            ByReference::AllLarge => is_by_value || u64::from(ty.bytes()) > WORD,
        };
        if passing.by_reference {
            (ty, arguments.uses_memory) = (Type::ADDRESS, true);
        } else if let Role::ByValue { size } = param.role {
            passing.place = arguments.take_stack(size.into(), param.align.into());
            return passing;
        }

        if self.keeps_arrays
            && let Some(place) = self.place_in_array(signature, arguments)
        {
            return Passing { place, ..passing };
        }

        let is_unnamed = signature.named_params.is_some_and(|named| index >= named as usize);
        let is_paired = ty.is_int()
            && matches!(param.whole, Type::I128 | Type::F128)
            && self.pairs != Pairs::Apart;
        let wants_even =
            self.pairs == Pairs::Even || self.pairs == Pairs::EvenIfUnnamed && is_unnamed;
        if is_paired && param.part == 0 && wants_even {
            arguments.ints_used =
                arguments.ints_used.next_multiple_of(2).min(self.int_arguments.len());
        }
        let is_as_int = self.float_bytes.is_some_and(|widest| {
            is_unnamed
                || ty.bytes() > widest
                || arguments.vectors_used == self.vector_arguments.len()
        });
        let register = if ty.is_int() || is_as_int {
            let follows_on_stack = || {
                arguments.passings.last().is_some_and(|last| matches!(last.place, Place::Stack(_)))
            };
            let is_barred = is_paired
                && self.pairs == Pairs::Together
                && match param.part {
                    0 => self.free_ints(param, arguments).nth(1).is_none(),
                    _ => follows_on_stack(),
                };
            let reg = self.free_ints(param, arguments).next().filter(|_| !is_barred);
            let is_next =
                reg.is_some() && reg.as_ref() == self.int_arguments.get(arguments.ints_used);
            arguments.ints_used += usize::from(is_next);
            reg
        } else {
            let is_too_wide = ty.is_vector() && ty.bytes() > self.variadic_vector_bytes;
            let is_barred = ty == Type::F80 || is_variadic && is_too_wide;
            take(self.vector_arguments, &mut arguments.vectors_used, !is_barred)
        };
        if self.is_positional && register.is_some() {
            let used = arguments.ints_used.max(arguments.vectors_used);
            (arguments.ints_used, arguments.vectors_used) = (used, used);
            passing.twin = (is_variadic && !ty.is_int()).then(|| self.int_arguments[used - 1]);
        }
        let size = u64::from(ty.bytes()).next_power_of_two();
        let align = if is_paired && param.part == 0 { 2 * WORD } else { size };
        passing.place = register.map_or_else(|| arguments.take_stack(size, align), Place::Register);
        passing
    }

    /// The place of the next parameter, if it belongs to an array that goes on the stack.
    fn place_in_array(&self, signature: &Signature, arguments: &mut Arguments) -> Option<Place> {
        let index = arguments.passings.len();
        let param = &signature.params[index];
        let size = u64::from(param.ty.bytes()).next_power_of_two();
        if index > 0 && signature.params[index - 1].following != 0 {
            let Place::Stack(before) = arguments.passings[index - 1].place else { return None };
            return Some(Place::Stack(before + size));
        }
        let (used, all) = match param.ty.is_int() {
            true => (&mut arguments.ints_used, self.int_arguments.len()),
            false => (&mut arguments.vectors_used, self.vector_arguments.len()),
        };
        if param.following == 0 || *used + usize::from(param.following) < all {
            return None;
        }
        *used = all;
        let align = size.max(param.align.into()).min(2 * WORD);
        Some(arguments.take_stack(size * (u64::from(param.following) + 1), align))
    }

    /// The integer registers that could still take `param`, in order.
    #[inline]
    fn free_ints(&self, param: &AbiValue, arguments: &Arguments) -> impl Iterator<Item = Reg> {
        let candidates = match self.narrow_arguments {
            Some(narrow) if param.whole.bits() <= 16 => narrow,
            _ => &self.int_arguments[arguments.ints_used..],
        };
        candidates.iter().copied().filter(|&reg| !arguments.registers.contains(reg))
    }

    /// Places the results of `signature`, unless there are too many to return in registers.
    #[inline]
    pub fn results(&self, signature: &Signature) -> Option<Results> {
        let mut results = Results::default();
        let (mut ints, mut vectors, mut stacked) = (0, 0, 0);
        for &AbiValue { ty, role, .. } in signature.results.iter().take(self.max_results) {
            let register = self.register_for(role).or_else(|| {
                if ty.is_int() || self.float_bytes.is_some_and(|widest| ty.bytes() > widest) {
                    return take(self.int_results, &mut ints, true);
                }
                let fits = match ty {
                    Type::F80 => false,
                    Type::F16 | Type::BF16 => vectors < self.half_results,
                    Type::F128 => vectors < self.quad_results,
                    _ => ty.is_vector() || vectors < self.scalar_results,
                };
                take(self.vector_results, &mut vectors, fits)
            });
            results.places.push(match register {
                Some(reg) => {
                    results.registers = results.registers.with(reg);
                    Place::Register(reg)
                }
                None if matches!(ty, Type::F32 | Type::F64 | Type::F80)
                    && stacked < self.stacked_results =>
                {
                    stacked += 1;
                    Place::Stacked
                }
                None => return None,
            });
        }
        (signature.results.len() <= self.max_results).then_some(results)
    }

    fn register_for(&self, role: Role) -> Option<Reg> {
        if role == Role::Plain {
            return None;
        }
        self.role_registers.iter().find(|(known, _)| *known == role).map(|&(_, reg)| reg)
    }
}

/// The next of `registers`, if there is one and it `may_be_used`.
#[inline]
fn take(registers: &[Reg], used: &mut usize, may_be_used: bool) -> Option<Reg> {
    let reg = *registers.get(*used).filter(|_| may_be_used)?;
    *used += 1;
    Some(reg)
}

impl Arguments {
    fn take_stack(&mut self, size: u64, align: u64) -> Place {
        let align = align.max(WORD);
        let offset = self.stack_bytes.next_multiple_of(align);
        self.stack_bytes = offset + size.max(WORD).next_multiple_of(WORD);
        self.stack_align = self.stack_align.max(align);
        Place::Stack(offset)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const INTS: [Reg; 3] = [Reg::physical(0), Reg::physical(1), Reg::physical(2)];
    const VECTORS: [Reg; 3] = [Reg::physical(8), Reg::physical(9), Reg::physical(10)];
    const CHAIN: Reg = Reg::physical(5);
    const RULES: Rules = Rules {
        int_arguments: &INTS,
        vector_arguments: &VECTORS,
        int_results: &INTS,
        vector_results: &VECTORS,
        scalar_results: 1,
        half_results: 1,
        quad_results: 1,
        stacked_results: 1,
        role_registers: &[(Role::Nest, CHAIN)],
        ..Rules::BARE
    };

    fn half(part: u16) -> AbiValue {
        AbiValue { whole: Type::I128, part, ..AbiValue::new(Type::I64) }
    }

    fn places(rules: &Rules, params: &[AbiValue]) -> Vec<Place> {
        let signature = Signature { params: params.into(), ..Signature::default() };
        rules.arguments(&signature).passings.iter().map(|passing| passing.place).collect()
    }

    #[test]
    fn a_pair_is_not_split_and_leaves_the_last_register_free() {
        let word = AbiValue::new(Type::I64);
        let found = places(&RULES, &[word, word, half(0), half(1), word, word, half(0), half(1)]);
        assert_eq!(found[2..5], [Place::Stack(0), Place::Stack(8), Place::Register(INTS[2])]);
        assert_eq!(found[5..], [Place::Stack(16), Place::Stack(32), Place::Stack(40)]);
    }

    #[test]
    fn copies_and_extended_floats_are_aligned_on_the_stack() {
        let copy = AbiValue { role: Role::ByValue { size: 3 }, ..AbiValue::new(Type::ADDRESS) };
        let chain = AbiValue { role: Role::Nest, ..AbiValue::new(Type::ADDRESS) };
        assert_eq!(
            places(
                &RULES,
                &[copy, AbiValue::new(Type::F80), chain, AbiValue { align: 64, ..copy }]
            ),
            [Place::Stack(0), Place::Stack(16), Place::Register(CHAIN), Place::Stack(64)]
        );
    }

    #[test]
    fn positions_choose_registers_and_large_values_go_by_reference() {
        let rules = Rules { is_positional: true, by_reference: ByReference::AllLarge, ..RULES };
        let params = [Type::I32, Type::F64, Type::F32.by(4), Type::F32].map(AbiValue::new);
        let registers = [INTS[0], VECTORS[1], INTS[2]].map(Place::Register);
        assert_eq!(places(&rules, &params), [&registers[..], &[Place::Stack(24)]].concat());
    }

    #[test]
    fn an_array_that_does_not_fit_is_packed_on_the_stack_and_ends_the_registers() {
        let member = |following| AbiValue { following, ..AbiValue::new(Type::F32) };
        let params = [member(0), member(2), member(1), member(0), member(0)];
        let found = places(&Rules { keeps_arrays: true, ..RULES }, &params);
        assert_eq!(found[1..], [0, 4, 8, 16].map(Place::Stack));
    }

    #[test]
    fn floats_overflow_to_integer_registers_and_a_named_pair_may_be_split() {
        let rules = Rules { pairs: Pairs::EvenIfUnnamed, float_bytes: Some(4), ..RULES };
        let [single, double] = [Type::F32, Type::F64].map(AbiValue::new);
        let found = places(&rules, &[double, single, single, single, single, half(0), half(1)]);
        assert_eq!(found[..2], [INTS[0], VECTORS[0]].map(Place::Register));
        assert_eq!(
            found[4..],
            [Place::Register(INTS[1]), Place::Register(INTS[2]), Place::Stack(0)]
        );
    }

    #[test]
    fn results_overflow_to_the_float_stack_and_then_do_not_fit() {
        let doubles = |count| Signature {
            results: vec![AbiValue::new(Type::F64); count].into(),
            ..Signature::default()
        };
        let two = RULES.results(&doubles(2)).unwrap();
        assert_eq!(two.places[..], [Place::Register(VECTORS[0]), Place::Stacked]);
        assert_eq!(RULES.results(&doubles(3)), None);
    }
}
