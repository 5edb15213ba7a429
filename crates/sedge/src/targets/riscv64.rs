//! The RISC-V family.

use sedge_riscv64::{Features, Riscv64};

use super::Family;

pub(super) const FAMILY: Family = Family {
    names: &["riscv64", "riscv64gc"],
    architecture: &sedge_riscv64::architecture::ARCHITECTURE,
    abis: &["lp64", "lp64f", "lp64d"],
    knows_processor: |name| Features::of_processor(name).is_some(),
    knows_feature: Features::is_known,
    is_alternate_keyword: |_| false,
    host_features: String::new,
    unloadable_features: "",
    sign_extends_i32: true,
    exception_register: "a0",
    target: |cpu, features| Box::new(Riscv64::new(cpu, features)),
};
