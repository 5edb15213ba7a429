//! What each calling convention means on RISC-V. The first follows the psABI; the rest are LLVM's.

use sedge_codegen::abi::Platform;
use sedge_codegen::abi::convention::{ByReference, Pairs, Rules};
use sedge_codegen::mir::{Reg, RegSet};
use sedge_dag::module::Options;
use sedge_dag::{Convention, Role};

use crate::reg::*;
use crate::{Features, Riscv64};

pub(crate) const ARGUMENTS: &[Reg] = &[A0, A1, A2, A3, A4, A5, A6, A7];

/// What the linker's stubs overwrite, besides the scratch register.
const LOST_TO_STUBS: RegSet = RegSet::of(&[T0, T2, T3]);

pub(crate) const PLATFORM: Platform = Platform {
    ints: INTS,
    vectors: FLOATS,
    name,
    stack_pointer: SP,
    frame_pointer: S0,
    link: RA,
    frame_record: [-16, -8],
    // The floats that callees preserve depend on the ABI, and an unwinder brings back all of those.
    callee_saved: SAVED_INTS.union(SAVED_FLOATS),
    lost_to_stubs: LOST_TO_STUBS,
    base_pointers: &[S1, S2, S3, S4],
    prologue_scratch: &[T0, T3],
    // A jump through `t0` would be predicted as a return.
    tail_targets: INTS.without(T0),
    variadic_extra: Reg::NONE,
    exception: [A0, A1],
    patch_scratch: T1,
    patch_call_bytes: [8, 28],
    instruction_align: 2,
    untracked: 0,
    opcodes: crate::table::COMMON.of_platform(),
};

/// Which floats are passed in their own registers. The numbers are those in an ELF header's flags.
#[derive(Clone, Copy)]
pub(crate) enum FloatAbi {
    Soft,
    Single,
    Double,
}

impl Riscv64 {
    #[inline]
    pub(crate) fn float_abi(&self, options: &Options) -> FloatAbi {
        match options.abi.as_str() {
            "lp64" => FloatAbi::Soft,
            "lp64f" => FloatAbi::Single,
            "" if !self.has(Features::D) => FloatAbi::Soft,
            _ => FloatAbi::Double,
        }
    }
}

/// The rules of C, of `tailcc`, of `preserve_mostcc` and of GHC, given the widest float in a register.
const fn all_rules(float_bytes: u32) -> [Rules<'static>; 4] {
    let saved_floats = if float_bytes == 0 { RegSet::EMPTY } else { SAVED_FLOATS };
    let c = Rules {
        int_arguments: ARGUMENTS,
        vector_arguments: &[FA0, FA1, FA2, FA3, FA4, FA5, FA6, FA7],
        int_results: &[A0, A1],
        vector_results: &[FA0, FA1],
        max_results: 2,
        role_registers: &[(Role::Nest, T2)],
        callee_saved: SAVED_INTS.union(saved_floats),
        pairs: Pairs::EvenIfUnnamed,
        float_bytes: Some(float_bytes),
        by_reference: ByReference::Copies,
        ..Rules::BARE
    };
    let most = RegSet(INTS.0 & !LOST_TO_STUBS.0).with(T0);
    let ghc = &[S1, S2, S3, S4, S5, S6, S7, S8, S9, S10, S11];
    [
        c,
        Rules { callee_pops: true, ..c },
        Rules { callee_saved: most.union(saved_floats), ..c },
        Rules { int_arguments: ghc, callee_saved: RegSet::EMPTY, ..c },
    ]
}

static RULES: [[Rules; 4]; 3] = [all_rules(0), all_rules(4), all_rules(8)];

#[inline]
pub(crate) fn rules(abi: FloatAbi, convention: Convention) -> Option<&'static Rules<'static>> {
    let index = match convention {
        Convention::C | Convention::Fast | Convention::Cold | Convention::AnyRegister => 0,
        Convention::Tail => 1,
        Convention::PreserveMost => 2,
        Convention::Ghc => 3,
        _ => return None,
    };
    Some(&RULES[abi as usize][index])
}
