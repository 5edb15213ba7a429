//! The extensions that code may use, from a processor's name and a list such as `+avx2,-fma`.
//!
//! Only the features that change what Sedge selects have a bit. Others matter for what they imply.

bitflags::bitflags! {
    /// A set of extensions, closed under implication. Each has LLVM's name, in upper case.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Features: u64 {
        const X87 = 1;
        const SSE = 1 << 1;
        const SSE2 = 1 << 2;
        const SSE3 = 1 << 3;
        const SSSE3 = 1 << 4;
        const SSE4_1 = 1 << 5;
        const SSE4_2 = 1 << 6;
        const AVX = 1 << 7;
        const AVX2 = 1 << 8;
        const FMA = 1 << 9;
        const F16C = 1 << 10;
        const AVX512F = 1 << 11;
        const POPCNT = 1 << 12;
        const LZCNT = 1 << 13;
        const BMI = 1 << 14;
        const BMI2 = 1 << 15;
        const MOVBE = 1 << 16;
        const CX16 = 1 << 17;
        const CRC32 = 1 << 18;
        const AES = 1 << 19;
        const PCLMUL = 1 << 20;
        const SHA = 1 << 21;
        const VAES = 1 << 22;
        const VPCLMULQDQ = 1 << 23;
        const GFNI = 1 << 24;
        const RDRND = 1 << 25;
        const RDSEED = 1 << 26;
        const PRFCHW = 1 << 27;
        /// No float or vector register may be used, not even to pass a value.
        const SOFT_FLOAT = 1 << 28;
    }
}

/// What each feature directly implies. A name also stands for those that start with it.
const IMPLICATIONS: &[(&str, Features)] = &[
    ("sse2", Features::SSE),
    ("sse3", Features::SSE2),
    ("ssse3", Features::SSE3),
    ("sse4.1", Features::SSSE3),
    ("sse4.2", Features::SSE4_1),
    ("sse4a", Features::SSE3),
    ("avx", Features::SSE4_2),
    ("avx2", Features::AVX),
    ("fma", Features::AVX),
    ("f16c", Features::AVX),
    ("xop", Features::AVX),
    ("avx512", Features::AVX512F),
    ("avx10", Features::AVX512F),
    ("avx512f", Features::AVX2.union(Features::FMA).union(Features::F16C)),
    ("avxvnni", Features::AVX2),
    ("avxifma", Features::AVX2),
    ("avxneconvert", Features::AVX2),
    ("aes", Features::SSE2),
    ("pclmul", Features::SSE2),
    ("sha", Features::SSE2),
    ("sha512", Features::AVX2),
    ("sm3", Features::AVX),
    ("sm4", Features::AVX2),
    ("gfni", Features::SSE2),
    ("vaes", Features::AES.union(Features::AVX2)),
    ("vpclmulqdq", Features::PCLMUL.union(Features::AVX)),
];

/// Processors' names, an earlier processor whose features they have, and those that they add.
const PROCESSORS: &[(&str, &str, &str)] = &[
    ("x86-64 generic k8 opteron athlon64 athlon-fx", "", "x87 sse2"),
    ("nocona k8-sse3 opteron-sse3 athlon64-sse3", "x86-64", "sse3 cx16"),
    ("core2", "nocona", "ssse3"),
    ("penryn", "core2", "sse4.1"),
    ("x86-64-v2 nehalem corei7", "penryn", "sse4.2 popcnt crc32"),
    ("x86-64-v3", "x86-64-v2", "avx2 fma f16c bmi bmi2 lzcnt movbe"),
    ("x86-64-v4", "x86-64-v3", "avx512f"),
    ("westmere", "nehalem", "pclmul"),
    ("sandybridge corei7-avx", "westmere", "avx"),
    ("ivybridge core-avx-i", "sandybridge", "f16c rdrnd"),
    ("haswell core-avx2", "x86-64-v3", "pclmul rdrnd"),
    ("broadwell", "haswell", "rdseed prfchw"),
    ("skylake", "broadwell", "aes"),
    ("skylake-avx512 skx cascadelake cooperlake knl knm", "skylake", "avx512f"),
    ("cannonlake", "skx", "sha"),
    ("icelake-client icelake-server rocketlake tigerlake", "cannonlake", "vaes vpclmulqdq gfni"),
    ("sapphirerapids emeraldrapids graniterapids graniterapids-d", "tigerlake", ""),
    ("diamondrapids novalake", "tigerlake", ""),
    ("alderlake raptorlake meteorlake gracemont", "skylake", "sha vaes vpclmulqdq gfni"),
    ("arrowlake arrowlake-s lunarlake pantherlake wildcatlake", "alderlake", ""),
    ("sierraforest grandridge clearwaterforest", "alderlake", ""),
    ("bonnell atom", "core2", "movbe"),
    ("silvermont slm", "westmere", "movbe rdrnd prfchw"),
    ("goldmont goldmont-plus", "silvermont", "aes sha rdseed"),
    ("tremont", "goldmont", "gfni"),
    ("amdfam10 barcelona", "nocona", "popcnt lzcnt prfchw"),
    ("btver1", "amdfam10", "ssse3"),
    ("bdver1", "btver1", "avx crc32 aes pclmul"),
    ("btver2", "bdver1", "bmi f16c movbe"),
    ("bdver2 bdver3", "bdver1", "bmi f16c fma"),
    ("bdver4", "bdver2", "avx2 bmi2 movbe rdrnd"),
    ("znver1 znver2", "bdver4", "rdseed sha"),
    ("znver3", "znver2", "vaes vpclmulqdq"),
    ("znver4 znver5 znver6", "znver3", "avx512f gfni"),
];

/// Every feature that LLVM 22 has a name for.
const KNOWN: &str = "\
    16bit-mode 32bit-mode 64bit 64bit-mode adx aes allow-light-256-bit amx-avx512 amx-bf16 \
    amx-complex amx-fp16 amx-fp8 amx-int8 amx-movrs amx-tf32 amx-tile avx avx10.1 avx10.1-512 \
    avx10.2 avx10.2-512 avx2 avx512bf16 avx512bitalg avx512bw avx512cd avx512dq avx512f \
    avx512fp16 avx512ifma avx512vbmi avx512vbmi2 avx512vl avx512vnni avx512vp2intersect \
    avx512vpopcntdq avxifma avxneconvert avxvnni avxvnniint16 avxvnniint8 bmi bmi2 branch-hint \
    branchfusion ccmp cf cldemote clflushopt clwb clzero cmov cmpccxadd crc32 cx16 cx8 egpr \
    enqcmd ermsb evex512 f16c false-deps-getmant false-deps-lzcnt-tzcnt false-deps-mulc \
    false-deps-mullq false-deps-perm false-deps-popcnt false-deps-range fast-11bytenop \
    fast-15bytenop fast-7bytenop fast-bextr fast-dpwssd fast-gather fast-hops fast-imm16 \
    fast-lzcnt fast-movbe fast-scalar-fsqrt fast-scalar-shift-masks fast-shld-rotate \
    fast-variable-crosslane-shuffle fast-variable-perlane-shuffle fast-vector-fsqrt \
    fast-vector-shift-masks faster-shift-than-shuffle fma fma4 fsgsbase fsrm fxsr gfni \
    harden-sls-ijmp harden-sls-ret hreset idivl-to-divb idivq-to-divl inline-asm-use-gpr32 \
    invpcid kl lea-sp lea-uses-ag lvi-cfi lvi-load-hardening lwp lzcnt macrofusion mmx movbe \
    movdir64b movdiri movrs mwaitx ndd nf no-bypass-delay no-bypass-delay-blend \
    no-bypass-delay-mov no-bypass-delay-shuffle nopl pad-short-functions pclmul pconfig pku \
    popcnt ppx prefer-128-bit prefer-256-bit prefer-legacy-setcc prefer-mask-registers \
    prefer-movmsk-over-vtest prefer-no-gather prefer-no-scatter prefetchi prfchw ptwrite \
    push2pop2 raoint rdpid rdpru rdrnd rdseed retpoline retpoline-external-thunk \
    retpoline-indirect-branches retpoline-indirect-calls rtm sahf sbb-dep-breaking serialize \
    seses sgx sha sha512 shstk slow-3ops-lea slow-incdec slow-lea slow-pmaddwd slow-pmulld \
    slow-pmullq slow-shld slow-two-mem-ops slow-unaligned-mem-16 slow-unaligned-mem-32 sm3 sm4 \
    soft-float sse sse-unaligned-mem sse2 sse3 sse4.1 sse4.2 sse4a ssse3 tagged-globals tbm \
    tsxldtrk tuning-fast-imm-vector-shift uintr use-glm-div-sqrt-costs use-slm-arith-costs \
    usermsr vaes vpclmulqdq vzeroupper waitpkg wbnoinvd widekl x32 x87 xop xsave xsavec xsaveopt \
    xsaves zu";

/// Features that do not offer instructions but demand different code, and so cannot be ignored.
const REFUSED: &str = "retpoline retpoline-indirect-calls retpoline-indirect-branches \
    retpoline-external-thunk harden-sls-ret harden-sls-ijmp lvi-cfi lvi-load-hardening seses";

/// The first such feature that a list such as `+avx2,-fma` leaves on.
pub(crate) fn refused(list: &str) -> Option<&'static str> {
    REFUSED.split(' ').take_while(|_| !list.is_empty()).find(|&name| {
        let mut items = list.rsplit(',').map(str::trim);
        let last = items.find(|item| item.trim_start_matches(['+', '-']) == name);
        last.is_some_and(|item| !item.starts_with('-'))
    })
}

impl Features {
    /// Whether `name` is that of a feature, even if of one that Sedge makes no use of.
    pub fn is_known(name: &str) -> bool {
        KNOWN.split(' ').any(|known| known == name)
    }

    /// The features of the processor that LLVM knows by this name.
    pub fn of_processor(name: &str) -> Option<Self> {
        if name.is_empty() {
            return None;
        }
        let (_, earlier, added) =
            PROCESSORS.iter().find(|(names, ..)| names.split(' ').any(|known| known == name))?;
        let earlier = Self::of_processor(earlier).unwrap_or_default();
        Some(added.split_whitespace().fold(earlier, |all, name| all | Self::implied_by(name)))
    }

    /// These features, changed from left to right by a list such as `+avx2,-fma`.
    pub fn changed_by(self, list: &str) -> Self {
        let change = |features: Self, item: &str| match item.strip_prefix('-') {
            Some(name) => features.without(Self::named(name)),
            None => features | Self::implied_by(item.trim_start_matches('+')),
        };
        let changed =
            list.split(',').map(str::trim).filter(|item| !item.is_empty()).fold(self, change);
        if changed.contains(Self::SOFT_FLOAT) {
            changed.without(Self::SSE | Self::X87)
        } else {
            changed
        }
    }

    /// The feature with this LLVM name, or the empty set if it has no bit.
    fn named(name: &str) -> Self {
        let spelling = |byte: u8| if matches!(byte, b'.' | b'-') { b'_' } else { byte };
        let constant = || name.bytes().map(|byte| spelling(byte.to_ascii_uppercase()));
        let is_meant = |known: &str| known.len() == name.len() && known.bytes().eq(constant());
        let mut all = <Self as bitflags::Flags>::FLAGS.iter();
        all.find(|flag| is_meant(flag.name())).map_or(Self::empty(), |flag| *flag.value())
    }

    /// The feature with this name, and all that it implies.
    fn implied_by(name: &str) -> Self {
        let direct = IMPLICATIONS.iter().filter(|(stem, _)| name.starts_with(stem));
        direct.fold(Self::named(name), |all, &(_, implied)| all | implied).closed()
    }

    fn closed(self) -> Self {
        // A feature stands in the table after all that it implies.
        IMPLICATIONS.iter().rev().fold(self, |all, &(name, implied)| {
            let applies = !all.contains(implied) && all.intersects(Self::named(name));
            if applies { all | implied } else { all }
        })
    }

    /// These features, less `removed` and all that imply it.
    fn without(self, removed: Self) -> Self {
        if !self.intersects(removed) {
            return self;
        }
        self.iter().filter(|feature| !feature.closed().intersects(removed)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn features_bring_what_they_imply() {
        let features = Features::empty().changed_by("+avx512vl");
        assert!(features.contains(Features::AVX2 | Features::FMA | Features::SSSE3));
        assert!(!features.contains(Features::BMI));
        assert_eq!(Features::empty().changed_by("+cmov,,+sse2"), Features::SSE | Features::SSE2);
    }

    #[test]
    fn taking_a_feature_away_takes_those_that_imply_it() {
        let features = Features::of_processor("znver4").unwrap().changed_by("-sse4.1,-avx512vl");
        assert!(features.contains(Features::SSSE3 | Features::BMI2 | Features::AES));
        assert!(!features.intersects(Features::AVX | Features::FMA | Features::VAES));
    }

    #[test]
    fn every_processor_has_the_baseline() {
        for name in PROCESSORS.iter().flat_map(|(names, ..)| names.split(' ')) {
            assert!(Features::of_processor(name).unwrap().contains(Features::SSE2), "{name}");
        }
        assert_eq!(Features::of_processor("z80"), None);
    }
}
