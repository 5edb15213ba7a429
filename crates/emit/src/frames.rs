//! The `.eh_frame` section, which tells unwinders how to leave each function.

use gimli::write::{
    CallFrameInstruction, CieId, CommonInformationEntry, EhFrame, FrameDescriptionEntry, FrameTable,
};
use gimli::{DwEhPe, Encoding, Format, Register};
use sedge_asm::{FrameRules, Unwind};
use sedge_dag::{Error, Result};

use crate::dwarf::{Address, Recorder, Table};

/// What the size of each entry, and so the address of the table, is a multiple of.
pub(crate) const ENTRY_ALIGN: u8 = 4;

/// What handles a function's exceptions.
#[derive(Clone, Copy)]
pub(crate) struct Handler {
    /// A word that holds the personality's address.
    pub personality: Address,
    pub table: Address,
    pub is_far: bool,
}

/// Turns the unwind changes of one function after another into a table.
pub(crate) struct Frames {
    rules: &'static FrameRules,
    table: FrameTable,
    /// The common entry of the functions that have no handler.
    plain: Option<CieId>,
    /// Where the function being described starts.
    start: Option<Address>,
    handler: Option<Handler>,
    is_signal_frame: bool,
    instructions: Vec<(u32, CallFrameInstruction)>,
    offsets: CfaOffsets,
    /// The bytes so far of an instruction that assembly spells out.
    escape: Vec<u8>,
}

/// Follows the CFA's offset, which assembly may state relatively.
#[derive(Default)]
struct CfaOffsets {
    current: i32,
    remembered: Vec<i32>,
}

impl Frames {
    pub fn new(rules: &'static FrameRules) -> Self {
        Self {
            rules,
            table: FrameTable::default(),
            plain: None,
            start: None,
            handler: None,
            is_signal_frame: false,
            instructions: Vec::new(),
            offsets: CfaOffsets::default(),
            escape: Vec::new(),
        }
    }

    pub fn set_handler(&mut self, handler: Handler) {
        self.handler = Some(handler);
    }

    /// Notes a change that holds from `address` on.
    pub fn add(&mut self, address: Address, change: Unwind) -> Result<()> {
        let latest = self.instructions.last().map_or(0, |last| u64::from(last.0));
        let offset = match (self.start, change) {
            (None, Unwind::Start) => {
                (self.start, self.handler, self.is_signal_frame) = (Some(address), None, false);
                for &initial in self.rules.initial {
                    self.offsets.translate(initial);
                }
                return Ok(());
            }
            (Some(_), Unwind::Start) => return Err(unbalanced()),
            (Some(start), _)
                if start.symbol == address.symbol && start.offset + latest <= address.offset =>
            {
                (address.offset - start.offset) as u32
            }
            // Inline assembly may describe its effect on a function that has no description.
            (None, _) => return Ok(()),
            _ => return Err(Error::Invalid("a .cfi directive is outside its section".into())),
        };
        match change {
            Unwind::Escape(byte) => {
                self.escape.push(byte);
                if let Some(instruction) = escaped_instruction(&self.escape) {
                    self.instructions.push((offset, instruction));
                    self.escape.clear();
                }
            }
            _ if !self.escape.is_empty() => {
                let what = "a .cfi_escape that is no whole DWARF expression rule or argument size";
                return Err(Error::Unsupported(what.into()));
            }
            Unwind::End => self.end(offset),
            Unwind::SignalFrame => self.is_signal_frame = true,
            _ => {
                self.instructions.extend(self.offsets.translate(change).map(|each| (offset, each)))
            }
        }
        Ok(())
    }

    /// The section's contents, unless it describes nothing.
    pub fn write(&self) -> Result<Option<Table>> {
        if self.start.is_some() {
            return Err(unbalanced());
        }
        let mut section = EhFrame(Recorder::default());
        match self.table.write_eh_frame(&mut section) {
            Ok(()) => Ok((self.table.fde_count() != 0).then(|| section.0.into())),
            Err(error) => Err(Error::Invalid(format!("cannot write the unwind table: {error}"))),
        }
    }

    fn end(&mut self, length: u32) {
        let Some(start) = self.start.take() else { return };
        let is_plain = self.handler.is_none() && !self.is_signal_frame;
        let common = match self.plain {
            Some(plain) if is_plain => plain,
            _ => self.table.add_cie(self.common_entry()),
        };
        if is_plain {
            self.plain = Some(common);
        }
        let mut entry = FrameDescriptionEntry::new(start.into(), length);
        entry.lsda = self.handler.map(|handler| handler.table.into());
        for (offset, instruction) in self.instructions.drain(..) {
            entry.add_instruction(offset, instruction);
        }
        self.table.add_fde(common, entry);
    }

    fn common_entry(&self) -> CommonInformationEntry {
        let FrameRules { code_alignment, data_alignment, return_address, initial, .. } =
            *self.rules;
        // Every address has an encoding of its own, so this size only says how entries are padded.
        let encoding = Encoding { format: Format::Dwarf32, version: 1, address_size: ENTRY_ALIGN };
        let column = Register(return_address);
        let mut entry =
            CommonInformationEntry::new(encoding, code_alignment, data_alignment, column);
        let distance = |is_far| {
            gimli::DW_EH_PE_pcrel
                | if is_far { gimli::DW_EH_PE_sdata8 } else { gimli::DW_EH_PE_sdata4 }
        };
        entry.fde_address_encoding = distance(false);
        entry.signal_trampoline = self.is_signal_frame;
        if let Some(Handler { personality, is_far, .. }) = self.handler {
            let indirect: DwEhPe = distance(is_far) | gimli::DW_EH_PE_indirect;
            entry.personality = Some((indirect, personality.into()));
            entry.lsda_encoding = Some(distance(is_far));
        }
        let mut offsets = CfaOffsets::default();
        for instruction in initial.iter().filter_map(|&change| offsets.translate(change)) {
            entry.add_instruction(instruction);
        }
        entry
    }
}

impl CfaOffsets {
    /// The instruction that makes `change`, if it is one to a rule.
    fn translate(&mut self, change: Unwind) -> Option<CallFrameInstruction> {
        use CallFrameInstruction as Instruction;
        match change {
            Unwind::Cfa(_, offset) | Unwind::CfaOffset(offset) => self.current = offset,
            Unwind::AdjustCfaOffset(growth) => self.current = self.current.wrapping_add(growth),
            Unwind::RememberState => self.remembered.push(self.current),
            Unwind::RestoreState => self.current = self.remembered.pop().unwrap_or(self.current),
            _ => {}
        }
        Some(match change {
            Unwind::Start
            | Unwind::End
            | Unwind::Handler { .. }
            | Unwind::SignalFrame
            | Unwind::Escape(_) => return None,
            Unwind::Cfa(register, offset) => Instruction::Cfa(Register(register), offset),
            Unwind::CfaRegister(register) => Instruction::CfaRegister(Register(register)),
            Unwind::CfaOffset(_) | Unwind::AdjustCfaOffset(_) => {
                Instruction::CfaOffset(self.current)
            }
            Unwind::Saved(register, offset) => Instruction::Offset(Register(register), offset),
            Unwind::SavedFromRegister(register, offset) => {
                Instruction::Offset(Register(register), offset.wrapping_sub(self.current))
            }
            Unwind::InRegister(register, home) => {
                Instruction::Register(Register(register), Register(home))
            }
            Unwind::Restored(register) => Instruction::Restore(Register(register)),
            Unwind::SameValue(register) => Instruction::SameValue(Register(register)),
            Unwind::Undefined(register) => Instruction::Undefined(Register(register)),
            Unwind::ToggleSigned => Instruction::NegateRaState,
            Unwind::RememberState => Instruction::RememberState,
            Unwind::RestoreState => Instruction::RestoreState,
        })
    }
}

/// The instruction that `bytes` spell, if it is complete and one that has no directive of its own.
fn escaped_instruction(bytes: &[u8]) -> Option<CallFrameInstruction> {
    let (&opcode, mut rest) = bytes.split_first()?;
    let mut number = || {
        let length = rest.iter().take(4).position(|byte| byte & 0x80 == 0)? + 1;
        let digits = rest.split_off(..length)?.iter().rev();
        Some(digits.fold(0, |number, byte| number << 7 | u32::from(byte & 0x7f)))
    };
    let opcode = gimli::DwCfa(opcode);
    let register = match opcode {
        gimli::DW_CFA_GNU_args_size => return number().map(CallFrameInstruction::ArgsSize),
        gimli::DW_CFA_def_cfa_expression => None,
        gimli::DW_CFA_expression | gimli::DW_CFA_val_expression => {
            Some(Register(number()?.try_into().ok()?))
        }
        _ => return None,
    };
    let length = number()? as usize;
    let expression = (rest.len() == length).then(|| gimli::write::Expression::raw(rest.into()))?;
    Some(match register {
        None => CallFrameInstruction::CfaExpression(expression),
        Some(register) if opcode == gimli::DW_CFA_expression => {
            CallFrameInstruction::Expression(register, expression)
        }
        Some(register) => CallFrameInstruction::ValExpression(register, expression),
    })
}

fn unbalanced() -> Error {
    Error::Invalid("a .cfi_startproc has no .cfi_endproc".into())
}
