//! What each calling convention means on AArch64. The first follows AAPCS64; the rest are LLVM's.

use sedge_codegen::abi::Platform;
use sedge_codegen::abi::convention::{Pairs, Rules};
use sedge_codegen::mir::{Reg, RegSet};
use sedge_dag::{Convention, Role};

use crate::reg::*;

pub(crate) const PLATFORM: Platform = Platform {
    ints: INTS,
    vectors: VECTORS,
    name,
    stack_pointer: SP,
    frame_pointer: FP,
    link: LR,
    frame_record: [0, 8],
    callee_saved: STANDARD.callee_saved,
    lost_to_stubs: RegSet::of(&[X17]),
    base_pointers: &[X19, X28, X27, X26],
    prologue_scratch: &[X9, X17],
    // A function's mark admits a jump only through this or the scratch register.
    tail_targets: RegSet::of(&[X17]),
    variadic_extra: X8,
    exception: [X0, X1],
    patch_scratch: X17,
    patch_call_bytes: [4, 16],
    instruction_align: 4,
    untracked: 0,
    opcodes: crate::table::COMMON.of_platform(),
};

pub(crate) const STANDARD: Rules = {
    const INTS: &[Reg] = &[X0, X1, X2, X3, X4, X5, X6, X7];
    const VECTORS: &[Reg] = &[V0, V1, V2, V3, V4, V5, V6, V7];
    Rules {
        int_arguments: INTS,
        vector_arguments: VECTORS,
        int_results: INTS,
        vector_results: VECTORS,
        role_registers: &[
            (Role::ResultAddress, X8),
            (Role::Nest, X15),
            (Role::SwiftSelf, X20),
            (Role::SwiftError, X21),
            (Role::SwiftAsync, X22),
        ],
        callee_saved: SAVED_INTS.union(SAVED_VECTORS),
        pairs: Pairs::Even,
        keeps_arrays: true,
        variadic_vector_bytes: 16,
        ..Rules::BARE
    }
};

const TAIL: Rules = Rules { callee_pops: true, ..STANDARD };

const SWIFT_TAIL: Rules =
    Rules { callee_saved: STANDARD.callee_saved.without(X20).without(X22), ..TAIL };

const PRESERVE_MOST: Rules = Rules {
    callee_saved: STANDARD.callee_saved.union(RegSet::of(&[X9, X10, X11, X12, X13, X14, X15])),
    ..STANDARD
};

/// All of `v8` to `v31` too.
const PRESERVE_ALL: Rules =
    Rules { callee_saved: PRESERVE_MOST.callee_saved.union(RegSet(0xff_ffff << 40)), ..STANDARD };

const PRESERVE_NONE: Rules = Rules {
    int_arguments: &[
        X20, X21, X22, X23, X24, X25, X26, X27, X28, X0, X1, X2, X3, X4, X5, X6, X7, X10, X11, X12,
        X13, X14, X9,
    ],
    role_registers: &[(Role::ResultAddress, X8)],
    callee_saved: RegSet::of(&[FP]),
    ..STANDARD
};

const GHC: Rules = Rules {
    int_arguments: &[X19, X20, X21, X22, X23, X24, X25, X26, X27, X28],
    role_registers: &[],
    callee_saved: RegSet::EMPTY,
    ..STANDARD
};

#[inline]
pub(crate) fn rules(convention: Convention) -> Option<&'static Rules<'static>> {
    use Convention::*;
    Some(match convention {
        C | Fast | Cold | Swift | AnyRegister => &STANDARD,
        Tail => &TAIL,
        SwiftTail => &SWIFT_TAIL,
        PreserveMost => &PRESERVE_MOST,
        PreserveAll => &PRESERVE_ALL,
        PreserveNone => &PRESERVE_NONE,
        Ghc => &GHC,
        Windows | SystemV | RegisterCall | Interrupt | Client(_) => return None,
    })
}
