//! What bytes and text have in common, so that all but instructions is written once for both.

use crate::{Expression, Label, Section, Target};

/// A place to write one function. Labels, literals and names are numbered in order of creation.
pub trait Output {
    fn new_label(&mut self) -> Label;

    /// Puts `label` here. Each label is bound once at most.
    fn bind(&mut self, label: Label);

    /// Defines the module's symbol with this number to be here.
    fn bind_symbol(&mut self, symbol: u32);

    /// Whatever the module, or else the linker, knows by this name.
    fn named(&mut self, name: &[u8]) -> Target;

    /// Read-only data whose size, a power of two, is also its alignment.
    fn literal(&mut self, bytes: &[u8]) -> Target;

    /// Goes on at the end of another section.
    fn switch_to(&mut self, section: Section);

    /// Pads to a multiple of two to the power `log2`: code with no-ops, and data with zeros.
    fn align(&mut self, log2: u8);

    fn bytes(&mut self, bytes: &[u8]);

    /// Stores a value in 1, 2, 4 or 8 bytes.
    fn value(&mut self, size: u8, value: Expression);

    /// Stores the distance between two labels of one section as an unsigned LEB128 number.
    fn leb128_distance(&mut self, from: Label, to: Label);

    /// Notes a change that holds from here on.
    fn unwind(&mut self, change: Unwind);

    /// Notes where the code from here on comes from.
    fn line(&mut self, line: Line);

    /// A new label, bound here.
    fn label_here(&mut self) -> Label {
        let label = self.new_label();
        self.bind(label);
        label
    }
}

/// A change in how to find the caller's frame. Registers go by their DWARF numbers. The canonical
/// frame address (CFA) is the value that the stack pointer had before the call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unwind {
    /// A function starts, in the target's initial state.
    Start,
    End,
    /// The function's exceptions are handled by the module's symbol `personality`, which reads
    /// `table`. If `is_far`, either may be over 2 GiB away.
    Handler {
        personality: u32,
        table: Label,
        is_far: bool,
    },
    /// The function is entered by a signal and not by a call.
    SignalFrame,
    /// The CFA is the register plus the offset.
    Cfa(u16, i32),
    /// The CFA is counted from another register, with the same offset.
    CfaRegister(u16),
    /// The CFA is counted from the same register, with another offset.
    CfaOffset(i32),
    /// The CFA's offset grows by this much.
    AdjustCfaOffset(i32),
    /// The caller's value of the register is kept at this offset from the CFA.
    Saved(u16, i32),
    /// The caller's value of the register is kept at this offset from the CFA's register.
    SavedFromRegister(u16, i32),
    /// The caller's value of the first register is kept in the second.
    InRegister(u16, u16),
    /// The register is as it was on entry.
    Restored(u16),
    SameValue(u16),
    Undefined(u16),
    /// The return address is signed if it was not, and plain if it was.
    ToggleSigned,
    RememberState,
    RestoreState,
    /// The next byte of a DWARF instruction that assembly spells out.
    Escape(u8),
}

/// A place in the source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Line {
    /// An index of the module's source files.
    pub file: u32,
    pub line: u32,
    pub column: u32,
    /// Whether a breakpoint on the function belongs here.
    pub ends_prologue: bool,
}
