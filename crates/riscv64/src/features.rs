//! The extensions that change the code, by LLVM's names for them and for processors.

bitflags::bitflags! {
    /// Extensions of the base instruction set.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Features: u32 {
        const M = 1;
        const A = 1 << 1;
        const F = 1 << 2;
        const D = 1 << 3;
        const C = 1 << 4;
        const ZBA = 1 << 5;
        const ZBB = 1 << 6;
        const ZBS = 1 << 7;
        const ZICOND = 1 << 8;
        /// Misaligned loads and stores are fast.
        const UNALIGNED = 1 << 9;
        /// There are only 16 registers, which Sedge refuses.
        const E = 1 << 10;

        const GC = 0x1f;
        const B = Self::ZBA.bits() | Self::ZBB.bits() | Self::ZBS.bits();
    }
}

const NAMES: [(&str, Features); 13] = [
    ("m", Features::M),
    ("a", Features::A),
    ("f", Features::F),
    ("d", Features::D),
    ("c", Features::C),
    ("e", Features::E),
    ("unaligned-scalar-mem", Features::UNALIGNED),
    ("fast-unaligned-access", Features::UNALIGNED),
    ("b", Features::B),
    ("zba", Features::ZBA),
    ("zbb", Features::ZBB),
    ("zbs", Features::ZBS),
    ("zicond", Features::ZICOND),
];

/// The versions of the extensions, in the order that the ISA manual gives to their names.
const VERSIONS: [(&str, Features); 10] = [
    ("m2p0", Features::M),
    ("a2p1", Features::A),
    ("f2p2", Features::F),
    ("d2p2", Features::D),
    ("c2p0", Features::C),
    ("zicond1p0", Features::ZICOND),
    ("zicsr2p0", Features::F),
    ("zba1p0", Features::ZBA),
    ("zbb1p0", Features::ZBB),
    ("zbs1p0", Features::ZBS),
];

impl Features {
    /// The features of the processor with this name.
    pub fn of_processor(name: &str) -> Option<Self> {
        Some(
            Self::GC
                | match name {
                    "generic" | "generic-rv64" | "rocket-rv64" | "sifive-u54" | "sifive-u74" => {
                        Self::empty()
                    }
                    "sifive-x280" => Self::ZBA | Self::ZBB,
                    "sifive-p450" | "sifive-p470" | "sifive-p670" => Self::B | Self::UNALIGNED,
                    "spacemit-x60" | "veyron-v1" => Self::B | Self::ZICOND,
                    _ => return None,
                },
        )
    }

    /// Whether LLVM may have a feature of this name. Most change nothing here.
    pub fn is_known(name: &str) -> bool {
        let is_extension = name.len() == 1 || name.starts_with(['z', 's', 'x']);
        let is_choice = matches!(name, "64bit" | "relax") || name.starts_with("reserve-");
        is_extension || is_choice || NAMES.iter().any(|(known, _)| *known == name)
    }

    /// These, after a list such as `+zba,-c`.
    pub fn changed_by(mut self, list: &str) -> Self {
        for item in list.split(',').map(str::trim) {
            let name = item.trim_start_matches(['+', '-']);
            match NAMES.iter().find(|(known, _)| *known == name) {
                // Clang denies the whole of B after it has named the parts that there are.
                Some((_, Self::B)) if item.starts_with('-') => {}
                Some(&(_, features)) => self.set(features, !item.starts_with('-')),
                None => {}
            }
        }
        self
    }

    /// The name of the whole instruction set, such as `rv64i2p1_m2p0`.
    pub(crate) fn architecture_name(self) -> String {
        let extensions = VERSIONS.iter().filter(|it| self.contains(it.1));
        extensions.fold("rv64i2p1".into(), |name, (version, _)| name + "_" + version)
    }

    /// The names of the extensions that an assembler does not take for granted.
    pub(crate) fn names_beyond_baseline(self) -> impl Iterator<Item = &'static str> {
        NAMES.iter().filter(move |it| it.0.starts_with('z') && self.contains(it.1)).map(|it| it.0)
    }
}
