//! The targets that Sedge has, and which triples name them.

#[cfg(feature = "aarch64")]
mod aarch64;
#[cfg(feature = "riscv64")]
mod riscv64;
#[cfg(feature = "x86-64")]
mod x86_64;

use sedge_asm::Architecture;
use sedge_codegen::target::Target;
use sedge_dag::{Error, Result};

/// An architecture, with the ABI that Linux has on it, and ELF objects.
pub(crate) struct Family {
    /// What the first part of a triple may be.
    names: &'static [&'static str],
    pub architecture: &'static Architecture,
    /// The names that `-target-abi` may give.
    pub abis: &'static [&'static str],
    pub knows_processor: fn(&str) -> bool,
    pub knows_feature: fn(&str) -> bool,
    /// Whether a symbol with this name would be misread in the target's other syntax of assembly.
    pub is_alternate_keyword: fn(&[u8]) -> bool,
    /// The features of this machine, as in `+avx2,+fma`.
    pub host_features: fn() -> String,
    /// The features that code loses when it is loaded, as they call for what only a linker finds.
    pub unloadable_features: &'static str,
    /// Whether C passes and returns a 32-bit integer sign-extended, as trees then must.
    pub sign_extends_i32: bool,
    /// The register that brings a tree's exception, unless its module names one.
    pub exception_register: &'static str,
    /// Makes the target for a processor and a list of features.
    pub target: fn(&str, &str) -> Box<dyn Target>,
}

/// A module that names none is for this machine, or failing that for the first.
static FAMILIES: &[Family] = &[
    #[cfg(feature = "x86-64")]
    x86_64::FAMILY,
    #[cfg(feature = "aarch64")]
    aarch64::FAMILY,
    #[cfg(feature = "riscv64")]
    riscv64::FAMILY,
];

/// How the parts of triples start that imply another ABI or another kind of object.
#[rustfmt::skip]
const OTHER_SYSTEMS: &[&str] = &[
    "apple", "coff", "cygwin", "darwin", "gnu_ilp32", "gnux32", "ios", "macho", "macos", "mingw",
    "msvc", "muslx32", "uefi", "win32", "windows",
];

impl Family {
    /// Whether this process can run the family's code.
    pub fn is_host(&self) -> bool {
        self.names.contains(&std::env::consts::ARCH)
    }

    /// The family that `triple` names.
    pub fn of(triple: &str) -> Result<&'static Self> {
        let (first, rest) = triple.split_once('-').unwrap_or((triple, ""));
        let is_other = |part: &str| OTHER_SYSTEMS.iter().any(|system| part.starts_with(system));
        let is_unnamed = triple.split('-').all(|part| part.is_empty() || part == "unknown");
        let family = match is_unnamed {
            true => FAMILIES.iter().find(|family| family.is_host()).or(FAMILIES.first()),
            false => FAMILIES.iter().find(|family| family.names.contains(&first)),
        };
        family.filter(|_| !rest.split('-').any(is_other)).ok_or_else(|| {
            let known: Vec<_> = FAMILIES.iter().map(|family| family.names[0]).collect();
            Error::Unsupported(format!(
                "the target `{triple}`; Sedge compiles for 64-bit systems with ELF objects, on {}",
                known.join(", ")
            ))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_triples_with_the_usual_abi_and_elf_objects_are_taken() {
        for triple in [
            "",
            "unknown-unknown-unknown",
            "x86_64",
            "x86_64--",
            "x86_64-pc-linux-gnu",
            "amd64-unknown-freebsd14",
        ] {
            assert!(Family::of(triple).is_ok(), "{triple}");
        }
        for triple in [
            "i686-linux",
            "x86_64-apple-macosx14",
            "x86_64-linux-gnux32",
            "aarch64-linux-gnu_ilp32",
            "x86_64-w64-mingw32",
        ] {
            assert!(Family::of(triple).is_err(), "{triple}");
        }
    }
}
