//! The AArch64 family.

use sedge_aarch64::{Aarch64, Features};

use super::Family;

pub(super) const FAMILY: Family = Family {
    names: &["aarch64", "arm64"],
    architecture: &sedge_aarch64::architecture::ARCHITECTURE,
    abis: &["aapcs"],
    knows_processor: |name| Features::of_processor(name).is_some(),
    knows_feature: Features::is_known,
    is_alternate_keyword: |_| false,
    host_features: String::new,
    unloadable_features: "-outline-atomics",
    sign_extends_i32: false,
    exception_register: "x0",
    target: |cpu, features| Box::new(Aarch64::new(cpu, features)),
};
