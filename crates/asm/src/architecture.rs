//! What objects, unwind tables and the loader need to know of a target, as plain data.

use crate::Unwind;

/// The facts about a target that do not depend on its processor's features.
#[derive(Debug)]
pub struct Architecture {
    /// ELF's `e_machine`.
    pub elf_machine: u16,
    /// The relocations that store an address in 1, 2, 4 and 8 bytes.
    pub absolute: [Relocation; 4],
    /// Those that store the distance to an address.
    pub relative: [Relocation; 4],
    /// The one that stores the distance to a function or its stub in 4 bytes of data.
    pub relative_to_stub: Relocation,
    /// What follows a name in assembly to ask for its stub.
    pub stub_suffix: &'static str,
    /// The relocation that stores a thread-local variable's offset in its block in 8 bytes, and
    /// what follows a name in assembly to ask for that.
    pub thread_local_offset: (Relocation, &'static str),
    /// Rewrites users' assembly so that the system's assembler reads it as Sedge's own does.
    pub adapt_assembly: fn(&[u8]) -> Vec<u8>,
    /// The directive that enters the other syntax, if there is one.
    pub alternate_syntax: &'static str,
    /// Fills the bytes with instructions that do nothing.
    pub fill_with_nops: fn(&mut [u8]),
    /// The alignment of a function that states none and is not to be small.
    pub function_align: u64,
    pub frames: FrameRules,
    /// The ELF flag of sections that may lie further than 2 GiB from the code.
    pub far_section_flag: u64,
    /// The type of the GNU property whose bit 0 promises marked branch targets, and whose bit 1
    /// promises code fit for a shadow stack.
    pub protection_property: u32,
    /// Code that jumps to the address held in the 8 bytes that follow it; a multiple of 8 long.
    pub stub: &'static [u8],
    /// A function that calls its fourth argument with the first three, in a frame of its own.
    pub caller: &'static [u8],
}

/// What every frame description starts from.
#[derive(Debug)]
pub struct FrameRules {
    pub code_alignment: u8,
    pub data_alignment: i8,
    /// The DWARF number of the return address's column.
    pub return_address: u16,
    /// The state on entry to a function.
    pub initial: &'static [Unwind],
    /// The ELF type of `.eh_frame`.
    pub section_type: u32,
}

/// A way to fill a little-endian field with something that depends on an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    /// ELF's `r_type`.
    pub elf_type: u16,
    /// The field's size in bytes; zero for one that only marks an instruction.
    pub size: u8,
    pub formula: Formula,
}

/// What a relocation stores, before its addend is added. "The table" is the global offset table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Formula {
    /// The address.
    Absolute,
    /// The address, in a field that is sign-extended.
    SignedAbsolute,
    /// The distance from the field to the address.
    Relative,
    /// The distance from the field to the function, or to a stub that jumps to it.
    RelativeToStub,
    /// The distance from the field to the table's entry for the address.
    RelativeToEntry,
    /// The distance from the field to the table.
    RelativeToTable,
    /// The distance from the table to the address.
    OffsetFromTable,
    /// The distance from the table to the function, or to a stub that jumps to it.
    StubFromTable,
    /// The distance from the table to its entry for the address.
    EntryFromTable,
    /// The distance from the field to the pair of words that `__tls_get_addr` takes for a
    /// thread-local variable.
    RelativeToThreadLocalPair,
    /// The same, for the start of the module's thread-local block.
    RelativeToThreadLocalBlock,
    /// The offset of a variable in its module's thread-local block.
    OffsetInThreadLocalBlock,
    /// Anything else to do with a thread-local variable.
    ThreadLocal,
    /// Something that only a linker understands.
    Opaque,
}

impl Relocation {
    pub const fn new(elf_type: u16, size: u8, formula: Formula) -> Self {
        Self { elf_type, size, formula }
    }

    /// Whether the field can hold `value`.
    #[inline]
    pub fn fits(self, value: i64) -> bool {
        if self.size >= 8 || self.size == 0 {
            return true;
        }
        let half = 1 << (self.size * 8 - 1);
        let limit = if self.formula == Formula::Absolute { half * 2 } else { half };
        (-half..limit).contains(&value)
    }

    /// Stores `value` in the field that `bytes` start with.
    #[inline]
    pub fn store(self, bytes: &mut [u8], value: i64) {
        let value = value.to_le_bytes();
        // The usual sizes are spelled out, which spares them a call of `memcpy`.
        match usize::from(self.size) {
            1 => bytes[0] = value[0],
            4 => bytes[..4].copy_from_slice(&value[..4]),
            size => bytes[..size].copy_from_slice(&value[..size]),
        }
    }
}

impl Formula {
    /// Whether the target must be a thread-local variable.
    pub fn is_thread_local(self) -> bool {
        matches!(
            self,
            Self::RelativeToThreadLocalPair
                | Self::RelativeToThreadLocalBlock
                | Self::OffsetInThreadLocalBlock
                | Self::ThreadLocal
        )
    }
}

/// A branch that has a short form for targets within reach, and a long form for any other.
#[derive(Clone, Copy, Debug)]
pub struct Branch {
    pub short: BranchForm,
    pub long: BranchForm,
}

/// An opcode, followed by a field that holds the distance from its own end to the target.
#[derive(Clone, Copy, Debug)]
pub struct BranchForm {
    opcode: [u8; 3],
    opcode_size: u8,
    pub(crate) relocation: Relocation,
}

impl BranchForm {
    /// The form with an opcode of at most three bytes.
    #[inline]
    pub fn new(opcode: &[u8], relocation: Relocation) -> Self {
        let mut form = Self { opcode: [0; 3], opcode_size: opcode.len() as u8, relocation };
        form.opcode[..opcode.len()].copy_from_slice(opcode);
        form
    }

    #[inline]
    pub(crate) fn opcode(&self) -> &[u8] {
        &self.opcode[..usize::from(self.opcode_size)]
    }

    #[inline]
    pub(crate) fn size(&self) -> u32 {
        u32::from(self.opcode_size + self.relocation.size)
    }
}
