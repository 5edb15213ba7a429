//! The x86-64 family.

use sedge_x64::X64;

use super::Family;

pub(super) const FAMILY: Family = Family {
    names: &["x86_64", "amd64"],
    architecture: &sedge_x64::architecture::ARCHITECTURE,
    abis: &[],
    knows_processor: |name| sedge_x64::Features::of_processor(name).is_some(),
    knows_feature: sedge_x64::Features::is_known,
    is_alternate_keyword: sedge_x64::is_intel_keyword,
    host_features,
    unloadable_features: "",
    sign_extends_i32: false,
    exception_register: "rax",
    target: |cpu, features| Box::new(X64::new(cpu, features)),
};

fn host_features() -> String {
    macro_rules! detected {
        ($($rust:tt $llvm:literal)*) => {
            [$(
                #[cfg(target_arch = "x86_64")]
                (std::arch::is_x86_feature_detected!($rust), $llvm),
            )* (true, "+sse2")]
        };
    }
    let features = detected! {
        "sse3" "+sse3" "ssse3" "+ssse3" "sse4.1" "+sse4.1" "sse4.2" "+sse4.2" "popcnt" "+popcnt"
        "cmpxchg16b" "+cx16" "avx" "+avx" "avx2" "+avx2" "fma" "+fma" "f16c" "+f16c" "bmi1" "+bmi"
        "bmi2" "+bmi2" "lzcnt" "+lzcnt" "movbe" "+movbe" "aes" "+aes" "pclmulqdq" "+pclmul"
        "sha" "+sha" "adx" "+adx" "rdrand" "+rdrnd" "rdseed" "+rdseed" "xsave" "+xsave"
    };
    features.iter().filter(|each| each.0).map(|each| each.1).collect::<Vec<_>>().join(",")
}
