//! The features that change the code, by LLVM's names for them and for processors.

bitflags::bitflags! {
    /// What a processor has, and what the system asks for.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Features: u32 {
        const FP = 1;
        const NEON = 1 << 1;
        /// Atomic operations are single instructions.
        const LSE = 1 << 2;
        /// Otherwise they call the runtime, which looks at the processor.
        const OUTLINE_ATOMICS = 1 << 3;
        const STRICT_ALIGN = 1 << 4;
        /// Only inline assembly uses scalable vectors.
        const SVE = 1 << 5;

        const BASELINE = Self::FP.bits() | Self::NEON.bits();
    }
}

const NAMES: [(&str, Features); 6] = [
    ("fp-armv8", Features::FP),
    ("neon", Features::NEON),
    ("lse", Features::LSE),
    ("outline-atomics", Features::OUTLINE_ATOMICS),
    ("strict-align", Features::STRICT_ALIGN),
    ("sve", Features::SVE),
];

/// Those that only allow intrinsics and assembly, or nothing that Sedge makes.
const IDLE: [&str; 20] = [
    "aes", "bf16", "bti", "crc", "crypto", "dotprod", "fmv", "fp16fml", "fullfp16", "i8mm", "lse2",
    "mte", "pauth", "ras", "rcpc", "rdm", "sha2", "sha3", "sve2", "v8a",
];

/// Whether `name` is a version of the architecture from Armv8.1 on, all of which have LSE.
fn is_later_version(name: &str) -> bool {
    (name.starts_with("v8.") || name.starts_with("v9")) && name.ends_with('a')
}

impl Features {
    /// The features of the processor with this name.
    pub fn of_processor(name: &str) -> Option<Self> {
        let has_lse = ["cortex-a", "cortex-x", "neoverse-", "apple-m", "ampere1"]
            .iter()
            .any(|it| name.starts_with(it));
        match name {
            "generic" | "cortex-a35" | "cortex-a53" | "cortex-a57" | "cortex-a72"
            | "cortex-a73" => Some(Self::BASELINE),
            _ => has_lse.then_some(Self::BASELINE | Self::LSE),
        }
    }

    /// Whether Sedge knows the feature of this name.
    pub fn is_known(name: &str) -> bool {
        NAMES.iter().any(|(known, _)| *known == name)
            || IDLE.contains(&name)
            || is_later_version(name)
            || name.starts_with("reserve-x")
    }

    /// These, after a list such as `+lse,-neon`.
    pub fn changed_by(mut self, list: &str) -> Self {
        for item in list.split(',').map(str::trim) {
            let (name, is_added) = (item.trim_start_matches(['+', '-']), !item.starts_with('-'));
            match NAMES.iter().find(|(known, _)| *known == name) {
                Some((_, Self::FP)) if !is_added => self -= Self::BASELINE,
                Some((_, Self::NEON)) if is_added => self |= Self::BASELINE,
                Some(&(_, feature)) => self.set(feature, is_added),
                None if is_added && is_later_version(name) => self |= Self::LSE,
                None => {}
            }
        }
        self
    }
}
