//! What the two sides of a call agree on, given a convention and a signature.

use sedge_dag::runtime::{ClientConvention, Runtime};
use sedge_dag::{AbiValue, Convention, Error, Result, Signature};

use super::convention::{Arguments, Results, Rules};
use super::{Platform, STACK_ALIGN, client};
use crate::frame::MAX_FRAME_BYTES;
use crate::mir::RegSet;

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

impl Platform {
    /// Whether these legal `results` all come back in registers. `rules` are those of `convention`.
    pub fn results_fit(
        &self,
        rules: &Rules,
        runtime: &Runtime,
        convention: Convention,
        results: &[AbiValue],
    ) -> bool {
        let signature = Signature { results: results.into(), ..Signature::default() };
        let fit = |rules: &Rules| rules.results(&signature).is_some();
        match convention {
            Convention::Client(index) => {
                client::with_rules(self, &runtime.conventions[usize::from(index)], fit)
            }
            _ => fit(rules),
        }
    }
}

impl Contract {
    /// The contract of a legalized signature, whose convention is a client's or has these `rules`.
    #[inline]
    pub fn of(
        platform: &Platform,
        rules: &Rules,
        runtime: &Runtime,
        signature: &Signature,
    ) -> Result<Self> {
        let contract = match signature.convention {
            Convention::Client(index) => {
                Self::of_client(platform, &runtime.conventions[usize::from(index)], signature)
            }
            _ => Self::under(platform, rules, signature),
        };
        if runtime.pinned.is_empty() {
            contract
        } else {
            contract?.without_pinned(platform, runtime)
        }
    }

    /// Leaves out the pinned registers, which no function restores, and nothing is passed in.
    pub fn without_pinned(self, platform: &Platform, runtime: &Runtime) -> Result<Self> {
        let pinned = client::set_of(&runtime.pinned);
        match ((self.arguments.registers | self.results.registers) & pinned).first() {
            Some(reg) => {
                let name = (platform.name)(reg);
                Err(Error::Unsupported(format!("passing a value in the pinned `{name}`")))
            }
            None => Ok(Self { preserved: self.preserved - pinned, ..self }),
        }
    }

    #[inline(never)]
    fn of_client(
        platform: &Platform,
        convention: &ClientConvention,
        signature: &Signature,
    ) -> Result<Self> {
        if signature.named_params.is_some() {
            return Err(Error::Unsupported(
                "a variadic function under a client's convention".into(),
            ));
        }
        let mut contract = client::with_rules(platform, convention, |rules| {
            if rules.results(signature).is_none() {
                return Err(Error::Invalid("its convention has no register for a result".into()));
            }
            Self::under(platform, &Rules { callee_pops: false, ..*rules }, signature)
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

    /// The contract that `rules` make of `signature`.
    #[inline]
    pub fn under(platform: &Platform, rules: &Rules, signature: &Signature) -> Result<Self> {
        let mut arguments = rules.arguments(signature);
        let Some(results) = rules.results(signature) else {
            return Err(Error::Internal("results that do not fit their registers".to_owned()));
        };
        if arguments.stack_bytes + arguments.stack_align > MAX_FRAME_BYTES {
            return Err(Error::Unsupported("2 GiB or more of arguments".to_owned()));
        }
        let mut popped_bytes = 0;
        if rules.callee_pops && signature.named_params.is_none() {
            // With any return address, the area is a multiple of the stack's alignment, so a tail
            // call that trades it for another leaves the stack aligned.
            let with_address = arguments.stack_bytes as u32 + platform.pushed_bytes() as u32;
            popped_bytes =
                with_address.next_multiple_of(STACK_ALIGN) as i32 - platform.pushed_bytes();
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
