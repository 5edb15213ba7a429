//! What differs between the targets that programs are made for.

/// A target, as the generator and the checks see it.
#[derive(Debug)]
pub struct Target {
    /// The first part of its triple.
    pub name: &'static str,
    /// The three processors to compile for.
    pub(crate) processors: [Processor; 3],
    /// The width of C's `long double`.
    pub(crate) long_double_bits: u32,
    /// A convention that places arguments in another way than C's, if there is one.
    pub(crate) other_convention: &'static str,
    /// One under which a callee preserves as little as may be.
    pub(crate) greedy_convention: &'static str,
}

#[derive(Debug)]
pub(crate) struct Processor {
    pub name: &'static str,
    pub features: &'static str,
    /// Whether code is compiled for a fixed address, if it goes to a linker.
    pub is_static: bool,
    /// Whether this machine, or else the emulator, has all that the code may use.
    pub is_present: fn() -> bool,
}

impl Processor {
    const fn new(name: &'static str, features: &'static str) -> Self {
        Self { name, features, is_static: false, is_present: || true }
    }
}

macro_rules! has_x86_features {
    ($($feature:tt)*) => {|| {
        #[cfg(target_arch = "x86_64")]
        return $(is_x86_feature_detected!($feature))&&*;
        #[cfg(not(target_arch = "x86_64"))]
        return true;
    }};
}

static TARGETS: [Target; 3] = [
    Target {
        name: "x86_64",
        processors: [
            Processor::new("x86-64", ""),
            Processor {
                is_present: has_x86_features!("sse4.2"),
                ..Processor::new("x86-64-v2", "")
            },
            Processor {
                is_present: has_x86_features!("avx2" "bmi2"),
                ..Processor::new("x86-64-v3", "")
            },
        ],
        long_double_bits: 80,
        other_convention: "win64cc",
        greedy_convention: "preserve_nonecc",
    },
    Target {
        name: "aarch64",
        processors: [
            Processor::new("generic", ""),
            Processor::new("generic", "+lse"),
            Processor {
                is_static: true,
                ..Processor::new("generic", "+outline-atomics,+strict-align")
            },
        ],
        long_double_bits: 128,
        other_convention: "preserve_allcc",
        greedy_convention: "preserve_nonecc",
    },
    Target {
        name: "riscv64",
        processors: [
            Processor::new("generic", ""),
            Processor::new("generic", "+zba,+zbb,+zbs,+zicond"),
            Processor {
                is_static: true,
                ..Processor::new("generic", "-c,+zbb,+unaligned-scalar-mem")
            },
        ],
        long_double_bits: 128,
        other_convention: "ccc",
        greedy_convention: "tailcc",
    },
];

impl Target {
    /// The target with this name, or with a triple that starts with it.
    pub fn named(name: &str) -> Result<&'static Self, String> {
        let first = name.split('-').next();
        TARGETS.iter().find(|target| Some(target.name) == first).ok_or_else(|| {
            let known: Vec<_> = TARGETS.iter().map(|target| target.name).collect();
            format!("the targets are {}", known.join(", "))
        })
    }

    /// Whether this process can run the target's code.
    pub fn is_host(&self) -> bool {
        self.name == std::env::consts::ARCH
    }

    pub(crate) fn triple(&self) -> String {
        format!("{}-unknown-linux-gnu", self.name)
    }
}
