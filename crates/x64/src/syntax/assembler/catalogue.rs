//! Finds the registers and instructions of `iced-x86` by name. Each index is built on first use.

use std::sync::LazyLock;

use hashbrown::HashMap;
use iced_x86::{Code, Mnemonic, Register};

static REGISTERS: LazyLock<HashMap<String, Register>> = LazyLock::new(|| {
    let name = |register: Register| {
        let name = format!("{register:?}").to_ascii_lowercase();
        match name.strip_suffix('l') {
            Some(stem) if register >= Register::R8L => format!("{stem}b"),
            _ => name,
        }
    };
    let real = Register::values().filter(|&register| register != Register::None);
    real.map(|register| (name(register), register)).collect()
});

static CODES: LazyLock<HashMap<String, Vec<Code>>> = LazyLock::new(|| {
    let mut by_mnemonic = vec![Vec::new(); Mnemonic::values().len()];
    for code in Code::values() {
        by_mnemonic[code.mnemonic() as usize].push(code);
    }
    let names = Mnemonic::values().map(|mnemonic| format!("{mnemonic:?}").to_ascii_lowercase());
    names.zip(by_mnemonic).collect()
});

/// The register with this name, in either case. Those of the x87 stack go by `st0` and so on.
pub(super) fn register(name: &str) -> Option<Register> {
    // Debug registers have two names.
    REGISTERS.get(&name.to_ascii_lowercase().replace("db", "dr")).copied()
}

/// The forms of the instruction that Intel's manuals know by this name, in lower case.
pub(super) fn forms(mnemonic: &str) -> &'static [Code] {
    CODES.get(mnemonic).map_or(&[], Vec::as_slice)
}
