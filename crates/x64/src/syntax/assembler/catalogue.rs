//! Finds the registers and instructions of `iced-x86` by name.

use std::sync::LazyLock;

use hashbrown::HashMap;
use iced_x86::{Code, EncodingKind, MemorySize, OpCodeOperandKind as Kind, Register};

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

/// One way to encode an instruction.
pub(super) struct Form {
    /// Where its name starts and ends in `MNEMONICS`. Pointers would cost every start-up time.
    mnemonic: [u16; 2],
    pub code: Code,
    /// Whether ordinary processors have it in 64-bit mode.
    pub is_usable: bool,
    pub encoding: EncodingKind,
    /// In bits, or zero if any will do.
    pub operand_size: u8,
    pub memory_size: MemorySize,
    pub broadcast_size: MemorySize,
    kinds: [Kind; 5],
    operand_count: u8,
}

include!(concat!(env!("OUT_DIR"), "/forms.rs"));

impl Form {
    fn mnemonic(&self) -> &'static str {
        &MNEMONICS[self.mnemonic[0].into()..self.mnemonic[1].into()]
    }

    /// What each operand may be.
    pub fn kinds(&self) -> &[Kind] {
        &self.kinds[..self.operand_count.into()]
    }
}

/// The register with this name, in either case. Those of the x87 stack go by `st0` and so on.
pub(super) fn register(name: &str) -> Option<Register> {
    // Debug registers have two names.
    REGISTERS.get(&name.to_ascii_lowercase().replace("db", "dr")).copied()
}

/// The forms of the instruction that Intel's manuals know by this name, in lower case.
pub(super) fn forms(mnemonic: &str) -> &'static [Form] {
    let rest = &FORMS[FORMS.partition_point(|form| form.mnemonic() < mnemonic)..];
    &rest[..rest.partition_point(|form| form.mnemonic() == mnemonic)]
}
