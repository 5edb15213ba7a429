//! What each calling convention means on x86-64.
//!
//! The first follows the System V ABI, the Windows one Microsoft's and `regcall` Intel's; the rest
//! are LLVM's own, and agree with the code that it generates.

use sedge_codegen::abi::convention::{Arguments, ByReference, Pairs, Passing, Place, Rules};
use sedge_codegen::abi::{Contract, Opcodes, Platform};
use sedge_codegen::mir::{Reg, RegSet};
use sedge_dag::runtime::Runtime;
use sedge_dag::{Convention, Error, Result, Role, Signature, Type};

use crate::reg::*;
use crate::{modifier, op};

pub const PLATFORM: Platform = Platform {
    ints: ALL_INTS,
    vectors: VECTORS,
    name: |reg| name(reg, 8),
    stack_pointer: RSP,
    frame_pointer: RBP,
    link: Reg::NONE,
    frame_record: [0, 8],
    callee_saved: SYSTEM_V.callee_saved,
    lost_to_stubs: RegSet::EMPTY,
    base_pointers: &[RBX, R15, R14, R13, R12],
    // A variadic convention uses neither.
    prologue_scratch: &[R11, RBX],
    tail_targets: ALL_INTS,
    variadic_extra: RAX,
    exception: [RAX, RDX],
    patch_scratch: R11,
    patch_call_bytes: [5, 13],
    instruction_align: 1,
    untracked: modifier::NO_TRACK,
    opcodes: Opcodes {
        copy: op::MOV,
        call: op::CALL,
        call_indirect: op::CALL_INDIRECT,
        tail: op::TAIL_JUMP,
        tail_indirect: op::TAIL_INDIRECT,
        patch: op::PATCH,
        raise: op::RAISE,
        stack_allocate: op::STACK_ALLOCATE,
        inline_asm: op::INLINE_ASM,
    },
};

pub const SYSTEM_V: Rules = Rules {
    int_arguments: &[RDI, RSI, RDX, RCX, R8, R9],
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
    variadic_vector_bytes: 16,
    ..Rules::BARE
};

const FAST: Rules = Rules { scalar_results: 3, ..SYSTEM_V };

const TAIL: Rules = Rules { callee_pops: true, ..FAST };

/// Every integer register that a value can live in.
const ALL_INTS: RegSet = INTS.without(RSP);

const ALL_REGISTERS: RegSet = ALL_INTS.union(VECTORS);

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
    pairs: Pairs::Apart,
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
        pairs: Pairs::Apart,
        ..SYSTEM_V
    }
};

const INTERRUPT: Rules = Rules { callee_saved: ALL_REGISTERS, ..SYSTEM_V };

/// The size of a return address.
pub const RETURN_ADDRESS_BYTES: i32 = PLATFORM.pushed_bytes();

#[inline]
pub fn rules(convention: Convention) -> &'static Rules<'static> {
    match convention {
        Convention::C | Convention::SystemV | Convention::AnyRegister => &SYSTEM_V,
        Convention::Client(_) => &Rules::BARE,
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

/// The contract of a legalized signature.
#[inline]
pub fn contract(runtime: &Runtime, signature: &Signature) -> Result<Contract> {
    match signature.convention {
        Convention::RegisterCall => of_register_call(signature)?.without_pinned(&PLATFORM, runtime),
        Convention::Interrupt => of_interrupt(signature)?.without_pinned(&PLATFORM, runtime),
        convention => Contract::of(&PLATFORM, rules(convention), runtime, signature),
    }
}

/// A register that holds an argument is not preserved.
#[inline(never)]
fn of_register_call(signature: &Signature) -> Result<Contract> {
    if signature.params.iter().any(|param| param.ty == Type::F80) {
        return Err(Error::Unsupported("passing an `x86_fp80` under `regcall`".into()));
    }
    let contract = Contract::under(&PLATFORM, &REGISTER_CALL, signature)?;
    Ok(Contract { preserved: contract.preserved - contract.arguments.registers, ..contract })
}

/// The processor pushes a frame that starts with the return address, and then any error code.
#[inline(never)]
fn of_interrupt(signature: &Signature) -> Result<Contract> {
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
    let contract = Contract::under(&PLATFORM, &INTERRUPT, signature)?;
    Ok(Contract {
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

#[cfg(test)]
mod tests {
    use sedge_dag::{AbiValue, Type};

    use super::*;

    fn contract(convention: Convention, params: usize, results: usize) -> Contract {
        let words = |count| std::iter::repeat_n(AbiValue::new(Type::I64), count);
        let (params, results) = (words(params).collect(), words(results).collect());
        super::contract(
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
