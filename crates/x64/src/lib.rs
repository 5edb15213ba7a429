//! Sedge's x86-64 target.
//!
//! Each instruction is described once, in `table/`. Selection, the allocator's constraints, the
//! encoder and the printer all work from those rows.

mod abi;
pub mod architecture;
mod codes;
mod encode;
mod features;
mod frame;
mod legality;
mod machine;
pub mod reg;
mod select;
mod special;
mod syntax;
pub mod table;
#[cfg(test)]
mod testing;
mod vector;

pub use codes::{Condition, Relocation, modifier};
pub use features::Features;
use sedge_codegen::mir::Opcode;
pub use syntax::intel::is_intel_keyword;
pub use table::op;
use table::{Form, Row};

/// The target, with the features that a function may use.
#[derive(Clone, Debug)]
pub struct X64 {
    pub features: Features,
    /// A feature that was asked for, and demands code that Sedge does not make.
    pub refused_feature: Option<&'static str>,
}

impl X64 {
    /// The target for a processor's name and a list such as `+avx2,-fma`. As in LLVM, a name that
    /// is empty or unknown stands for the baseline.
    pub fn new(cpu: &str, features: &str) -> Self {
        let baseline = Features::X87 | Features::SSE | Features::SSE2;
        Self {
            features: Features::of_processor(cpu).unwrap_or(baseline).changed_by(features),
            refused_feature: features::refused(features),
        }
    }

    /// Whether all of `features` may be used.
    #[inline]
    pub fn has(&self, features: Features) -> bool {
        self.features.contains(features)
    }

    /// The VEX form of an `SSE` row if there is AVX, and otherwise `opcode` itself.
    #[inline]
    pub fn pick(&self, opcode: Opcode) -> Opcode {
        let use_twin = self.has(Features::AVX) && Row::of(opcode).form.contains(Form::HAS_TWIN);
        Opcode(opcode.0 + u16::from(use_twin))
    }

    /// Whether the features allow an opcode at this width.
    #[inline]
    pub fn supports(&self, opcode: Opcode, width: u8) -> bool {
        let row = Row::of(opcode);
        self.has(row.needs) && (width != 32 || self.has(row.wide_needs | Features::AVX))
    }
}
