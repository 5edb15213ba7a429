//! What each calling convention means on x86-64.
//!
//! The first follows the System V ABI, the Windows one Microsoft's and `regcall` Intel's; the rest
//! are LLVM's own, and agree with the code that it generates.

use sedge_codegen::convention::{Arguments, ByReference, Passing, Place, Results, Rules};
use sedge_codegen::mir::{Reg, RegSet};
use sedge_dag::runtime::{ClientConvention, Runtime};
use sedge_dag::{Convention, Error, Result, Role, Signature, Type};

use super::client;
use crate::reg::*;

pub const SYSTEM_V: Rules = Rules {
    int_arguments: &[RDI, RSI, RDX, RCX, R8, R9],
    narrow_arguments: None,
    vector_arguments: &[XMM0, XMM1, XMM2, XMM3, XMM4, XMM5, XMM6, XMM7],
    int_results: &[RAX, RDX, RCX],
    vector_results: &[XMM0, XMM1, XMM2, XMM3],
    scalar_results: 2,
    half_results: 3,
    quad_results: 2,
    stacked_results: 2,
    role_registers: &[
        (Role::Nest, R10),
        (Role::SwiftError, R12),
        (Role::SwiftSelf, R13),
        (Role::SwiftAsync, R14),
    ],
    returned_address: Some(RAX),
    callee_saved: RegSet::of(&[RBX, RBP, R12, R13, R14, R15]),
    is_positional: false,
    keeps_pairs: true,
    by_reference: ByReference::Nothing,
    variadic_vector_bytes: 16,
    callee_pops: false,
};

const FAST: Rules = Rules { scalar_results: 3, ..SYSTEM_V };

const TAIL: Rules = Rules { callee_pops: true, ..FAST };

/// Every integer register that a value can live in.
const ALL_INTS: RegSet = INTS.without(RSP);

pub(super) const ALL_REGISTERS: RegSet = ALL_INTS.union(VECTORS);

const COLD: Rules = Rules { callee_saved: ALL_INTS.without(RAX).union(VECTORS), ..SYSTEM_V };

const PRESERVE_MOST: Rules =
    Rules { callee_saved: ALL_INTS.without(R11), returned_address: None, ..SYSTEM_V };

const PRESERVE_ALL: Rules =
    Rules { callee_saved: PRESERVE_MOST.callee_saved.union(VECTORS), ..PRESERVE_MOST };

const PRESERVE_NONE: Rules = Rules {
    int_arguments: &[R12, R13, R14, R15, RDI, RSI, RDX, RCX, R8, R9, R11, RAX],
    narrow_arguments: Some(SYSTEM_V.int_arguments),
    role_registers: &[(Role::Nest, R10)],
    callee_saved: RegSet::of(&[RBP]),
    by_reference: ByReference::CopiesInRegisters,
    ..SYSTEM_V
};

const GHC: Rules = Rules {
    int_arguments: &[R13, RBP, R12, RBX, R14, RSI, RDI, R8, R9, R15],
    vector_arguments: &[XMM1, XMM2, XMM3, XMM4, XMM5, XMM6],
    role_registers: &[],
    callee_saved: RegSet::EMPTY,
    ..SYSTEM_V
};

const SWIFT: Rules = Rules {
    int_results: &[RAX, RDX, RCX, R8],
    scalar_results: 4,
    quad_results: 4,
    role_registers: &[
        (Role::ResultAddress, RAX),
        (Role::Nest, R10),
        (Role::SwiftError, R12),
        (Role::SwiftSelf, R13),
        (Role::SwiftAsync, R14),
    ],
    returned_address: None,
    ..SYSTEM_V
};

const SWIFT_TAIL: Rules =
    Rules { callee_saved: RegSet::of(&[RBX, RBP, R12, R15]), callee_pops: true, ..SWIFT };

const WINDOWS: Rules = Rules {
    int_arguments: &[RCX, RDX, R8, R9],
    vector_arguments: &[XMM0, XMM1, XMM2, XMM3],
    callee_saved: SYSTEM_V.callee_saved.union(RegSet::of(&[
        RSI, RDI, XMM6, XMM7, XMM8, XMM9, XMM10, XMM11, XMM12, XMM13, XMM14, XMM15,
    ])),
    is_positional: true,
    keeps_pairs: false,
    by_reference: ByReference::AllLarge,
    ..SYSTEM_V
};

const REGISTER_CALL: Rules = {
    const INTS: &[Reg] = &[RAX, RCX, RDX, RDI, RSI, R8, R9, R12, R13, R14, R15];
    const VECTORS: &[Reg] = &[
        XMM0, XMM1, XMM2, XMM3, XMM4, XMM5, XMM6, XMM7, XMM8, XMM9, XMM10, XMM11, XMM12, XMM13,
        XMM14, XMM15,
    ];
    Rules {
        int_arguments: INTS,
        vector_arguments: VECTORS,
        int_results: INTS,
        vector_results: VECTORS,
        scalar_results: VECTORS.len(),
        half_results: VECTORS.len(),
        quad_results: VECTORS.len(),
        role_registers: &[],
        callee_saved: SYSTEM_V.callee_saved.union(RegSet::of(VECTORS.split_at(8).1)),
        keeps_pairs: false,
        ..SYSTEM_V
    }
};

const INTERRUPT: Rules = Rules { callee_saved: ALL_REGISTERS, ..SYSTEM_V };

/// What all of a client's conventions have in common; its registers are its own.
pub(super) const CLIENT: Rules = Rules {
    scalar_results: usize::MAX,
    half_results: usize::MAX,
    quad_results: usize::MAX,
    stacked_results: 0,
    role_registers: &[],
    returned_address: None,
    callee_saved: RegSet::EMPTY,
    ..SYSTEM_V
};

/// The size of a return address.
pub const RETURN_ADDRESS_BYTES: i32 = 8;
/// The alignment of the stack at calls.
pub const STACK_ALIGN: u32 = 16;

#[inline]
pub fn rules(convention: Convention) -> &'static Rules<'static> {
    match convention {
        Convention::C | Convention::SystemV | Convention::AnyRegister => &SYSTEM_V,
        Convention::Client(_) => &CLIENT,
        Convention::Fast => &FAST,
        Convention::Tail => &TAIL,
        Convention::Cold => &COLD,
        Convention::PreserveMost => &PRESERVE_MOST,
        Convention::PreserveAll => &PRESERVE_ALL,
        Convention::PreserveNone => &PRESERVE_NONE,
        Convention::Ghc => &GHC,
        Convention::Swift => &SWIFT,
        Convention::SwiftTail => &SWIFT_TAIL,
        Convention::Windows => &WINDOWS,
        Convention::RegisterCall => &REGISTER_CALL,
        Convention::Interrupt => &INTERRUPT,
    }
}

/// Whether the results of `signature`, split into legal parts, can be returned in registers.
pub fn results_fit_registers(runtime: &Runtime, signature: &Signature) -> bool {
    let fit = |rules: &Rules| rules.results(signature).is_some();
    match signature.convention {
        Convention::Client(index) => {
            client::with_rules(&runtime.conventions[usize::from(index)], fit)
        }
        convention => fit(rules(convention)),
    }
}

/// All that the two sides of a call agree on.
#[derive(Clone, Debug, Default)]
pub struct Contract {
    pub arguments: Arguments,
    pub results: Results,
    /// The registers that the callee gives back as it found them.
    pub preserved: RegSet,
    /// How many bytes of arguments the callee removes from the stack.
    pub popped_bytes: i32,
    /// The alignment of the stack at the call, if the convention has one of its own.
    pub stack_align: Option<u32>,
    /// Whether a collector finds the roots that are in preserved registers.
    pub keeps_roots: bool,
}

impl Contract {
    /// The contract of a legalized signature.
    #[inline]
    pub fn of(runtime: &Runtime, signature: &Signature) -> Result<Self> {
        let mut contract = match signature.convention {
            Convention::Client(index) => {
                Self::of_client(&runtime.conventions[usize::from(index)], signature)
            }
            Convention::RegisterCall => Self::of_register_call(signature),
            Convention::Interrupt => Self::of_interrupt(signature),
            convention => Self::under(rules(convention), signature),
        };
        if let (Ok(contract), [_, ..]) = (&mut contract, &runtime.pinned[..]) {
            let pinned = client::set_of(&runtime.pinned);
            contract.preserved = contract.preserved - pinned;
            let passed = contract.arguments.registers | contract.results.registers;
            if let Some(reg) = (passed & pinned).first() {
                return Err(Error::Unsupported(format!(
                    "passing a value in the pinned `{}`",
                    name(reg, 8)
                )));
            }
        }
        contract
    }

    /// A register that holds an argument is not preserved.
    #[inline(never)]
    fn of_register_call(signature: &Signature) -> Result<Self> {
        if signature.params.iter().any(|param| param.ty == Type::F80) {
            return Err(Error::Unsupported("passing an `x86_fp80` under `regcall`".into()));
        }
        let contract = Self::under(&REGISTER_CALL, signature)?;
        Ok(Self { preserved: contract.preserved - contract.arguments.registers, ..contract })
    }

    /// The processor pushes a frame that starts with the return address, and then any error code.
    #[inline(never)]
    fn of_interrupt(signature: &Signature) -> Result<Self> {
        let is_frame = |role| matches!(role, Role::ByValue { .. });
        let offsets: &[i32] = match (&signature.params[..], &signature.results[..]) {
            ([frame], []) if is_frame(frame.role) => &[-RETURN_ADDRESS_BYTES],
            ([frame, code], []) if is_frame(frame.role) && code.ty == Type::I64 => {
                &[0, -RETURN_ADDRESS_BYTES]
            }
            _ => {
                return Err(Error::Invalid(
                    "an interrupt handler takes a `byval` frame and perhaps an `i64`".into(),
                ));
            }
        };
        let passings = offsets.iter().map(|&offset| Passing {
            place: Place::Stack(i64::from(offset) as u64),
            by_reference: false,
            twin: None,
        });
        let contract = Self::under(&INTERRUPT, signature)?;
        Ok(Self {
            arguments: Arguments {
                passings: passings.collect(),
                registers: RegSet::EMPTY,
                ..contract.arguments
            },
            popped_bytes: offsets[0] + RETURN_ADDRESS_BYTES,
            stack_align: Some(RETURN_ADDRESS_BYTES as u32),
            ..contract
        })
    }

    #[inline(never)]
    fn of_client(convention: &ClientConvention, signature: &Signature) -> Result<Self> {
        if signature.named_params.is_some() {
            return Err(Error::Unsupported(
                "a variadic function under a client's convention".into(),
            ));
        }
        let mut contract = client::with_rules(convention, |rules| {
            if rules.results(signature).is_none() {
                return Err(Error::Invalid("its convention has no register for a result".into()));
            }
            Self::under(&Rules { callee_pops: false, ..*rules }, signature)
        })?;
        let arguments = &mut contract.arguments;
        let align = convention.stack_align.unwrap_or(STACK_ALIGN).max(STACK_ALIGN);
        if convention.callee_pops {
            arguments.stack_bytes = arguments.stack_bytes.next_multiple_of(align.into());
            contract.popped_bytes = arguments.stack_bytes as i32;
        }
        if align > STACK_ALIGN {
            arguments.stack_align = arguments.stack_align.max(align.into());
            arguments.uses_memory = true;
        }
        Ok(Self {
            stack_align: convention.stack_align,
            keeps_roots: convention.keeps_roots,
            ..contract
        })
    }

    #[inline]
    fn under(rules: &Rules, signature: &Signature) -> Result<Self> {
        let mut arguments = rules.arguments(signature);
        let Some(results) = rules.results(signature) else {
            return Err(Error::Internal("results that do not fit their registers".to_owned()));
        };
        if arguments.stack_bytes + arguments.stack_align > sedge_codegen::frame::MAX_FRAME_BYTES {
            return Err(Error::Unsupported("2 GiB or more of arguments".to_owned()));
        }
        let mut popped_bytes = 0;
        if rules.callee_pops && signature.named_params.is_none() {
            // With the return address, the area is a multiple of the stack's alignment, so a tail
            // call that trades it for another leaves the stack aligned.
            let with_address = arguments.stack_bytes as u32 + RETURN_ADDRESS_BYTES as u32;
            popped_bytes = with_address.next_multiple_of(STACK_ALIGN) as i32 - RETURN_ADDRESS_BYTES;
            (arguments.stack_bytes, arguments.uses_memory) = (popped_bytes as u64, true);
        }
        let preserved = rules.callee_saved - results.registers;
        Ok(Self {
            arguments,
            results,
            preserved,
            popped_bytes,
            stack_align: None,
            keeps_roots: false,
        })
    }
}

#[cfg(test)]
mod tests {
    use sedge_dag::{AbiValue, Type};

    use super::*;

    fn contract(convention: Convention, params: usize, results: usize) -> Contract {
        let words = |count| std::iter::repeat_n(AbiValue::new(Type::I64), count);
        let (params, results) = (words(params).collect(), words(results).collect());
        Contract::of(
            &Runtime::default(),
            &Signature { convention, params, results, named_params: None },
        )
        .unwrap()
    }

    #[test]
    fn a_popped_area_keeps_the_stack_aligned() {
        let popped = [0, 7, 8, 9].map(|count| contract(Convention::Tail, count, 0).popped_bytes);
        assert_eq!(popped, [8, 8, 24, 24]);
        assert_eq!(contract(Convention::C, 9, 0).popped_bytes, 0);
    }

    #[test]
    fn a_result_register_is_not_preserved() {
        assert!(contract(Convention::PreserveMost, 0, 0).preserved.contains(RAX));
        assert!(!contract(Convention::PreserveMost, 0, 1).preserved.contains(RAX));
    }
}
