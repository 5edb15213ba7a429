//! What objects, unwind tables and the loader need to know of a target, as plain data.

use crate::Unwind;

/// The facts about a target that do not depend on its processor's features.
#[derive(Debug)]
pub struct Architecture {
    /// ELF's `e_machine`.
    pub elf_machine: u16,
    /// The relocations that store an address in 1, 2, 4 and 8 bytes; see [`Relocation::missing`].
    pub absolute: [Relocation; 4],
    /// Those that store the distance to an address.
    pub relative: [Relocation; 4],
    /// Those that add an address to a field and subtract one from it, if a pair of them is to
    /// stand in for a missing relative one.
    pub differences: Option<[[Relocation; 2]; 4]>,
    /// Puts a value into the field that the bytes start with, and says whether it fits. It leaves
    /// those fields that are plain numbers to [`Relocation::store`].
    pub store: fn(Relocation, i64, &mut [u8]) -> bool,
    /// The one that stores the distance to a function or its stub in 4 bytes of data.
    pub relative_to_stub: Relocation,
    /// What follows a name in assembly to ask for its stub.
    pub stub_suffix: &'static str,
    /// The relocation that stores a thread-local variable's offset in its block in 8 bytes, and
    /// what follows a name in assembly to ask for that; unless linkers take none in debug information.
    pub thread_local_offset: Option<(Relocation, &'static str)>,
    /// Rewrites users' assembly so that the system's assembler reads it as Sedge's own does.
    pub adapt_assembly: fn(&[u8]) -> Vec<u8>,
    /// What a file of assembly starts with.
    pub preamble: &'static str,
    /// The name of the local symbol that marks where instructions start, if the ABI has one.
    pub code_mark: Option<&'static str>,
    /// The directive that enters the other syntax, if there is one.
    pub alternate_syntax: &'static str,
    /// Fills the bytes with instructions that do nothing.
    pub fill_with_nops: fn(&mut [u8]),
    /// The no-op in which room for a patch is counted.
    pub nop: &'static [u8],
    /// The alignment of a function that states none and is not to be small.
    pub function_align: u64,
    /// That of any code.
    pub least_function_align: u64,
    pub frames: FrameRules,
    /// The ELF flag of sections that may lie further than 2 GiB from the code.
    pub far_section_flag: u64,
    /// The type of the GNU property whose bit 0 promises marked branch targets, and whose bit 1
    /// promises protected return addresses. It is zero if the target's code has neither.
    pub protection_property: u32,
    pub attributes: Option<Attributes>,
    /// Code that jumps to the address held in the 8 bytes that follow it; a multiple of 8 long.
    pub stub: &'static [u8],
    /// A function that calls its fourth argument with the first three, in a frame of its own.
    pub caller: &'static [u8],
    /// The function in a descriptor of a thread-local variable, if the target has those. It hands
    /// the descriptor's second word to the `__tls_get_addr` whose address follows it, as a stub's does.
    pub descriptor_resolver: &'static [u8],
    /// The system's routine that makes the processor fetch code that was written as data, if one
    /// is needed. It takes the code's start and end, and a zero.
    pub cache_routine: Option<&'static str>,
}

/// The section in which an object names the extensions that its code may use.
#[derive(Debug)]
pub struct Attributes {
    pub section: &'static str,
    pub section_type: u32,
    /// Its contents, given [`Demands::features`].
    pub contents: fn(u32) -> Vec<u8>,
}

/// What code asks of a processor, as far as an object says so.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Demands {
    pub elf_flags: u32,
    /// In the target's own numbering.
    pub features: u32,
}

impl Demands {
    /// What code with these and code with `other` ask together.
    pub fn union(self, other: Self) -> Self {
        Self {
            elf_flags: self.elf_flags | other.elf_flags,
            features: self.features | other.features,
        }
    }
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

/// A way to fill a field with something that depends on an address. The field is a little-endian
/// number, or some bits of one or two instructions.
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
    /// The distance from the field's page of 4 KiB to that of the address, addend included.
    Page,
    /// The same, to the page of the table's entry for the address.
    PageOfEntry,
    /// The address of that entry.
    Entry,
    /// The distance from the field to the address, of which a `SecondHalf` holds the low bits.
    FirstHalf,
    /// What the relocation that lies at the address computes.
    SecondHalf,
    /// What the field holds, plus or less the address and its addend.
    Added,
    Subtracted,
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
    /// The distance from the field's page to that of a thread-local variable's descriptor: a
    /// function that gives its distance from the thread pointer, and a word for that function.
    PageOfDescriptor,
    /// The address of that descriptor.
    Descriptor,
    /// Anything else to do with a thread-local variable.
    ThreadLocal,
    /// Something that only a linker understands.
    Opaque,
}

impl Relocation {
    pub const fn new(elf_type: u16, size: u8, formula: Formula) -> Self {
        Self { elf_type, size, formula }
    }

    /// Stands for a relocation that the target lacks. Only a value that needs no linker can take it.
    pub const fn missing(size: u8, formula: Formula) -> Self {
        Self::new(0, size, formula)
    }

    pub const fn is_missing(self) -> bool {
        self.elf_type == 0
    }

    /// Whether a field that is a plain number can hold `value`.
    #[inline]
    pub fn fits(self, value: i64) -> bool {
        if self.size >= 8 || self.size == 0 {
            return true;
        }
        let half = 1 << (self.size * 8 - 1);
        let limit = if self.formula == Formula::Absolute { half * 2 } else { half };
        (-half..limit).contains(&value)
    }

    /// Stores `value` in the plain number that `bytes` start with, and says whether it fits.
    #[inline]
    pub fn store(self, value: i64, bytes: &mut [u8]) -> bool {
        let fits = self.fits(value);
        let value = value.to_le_bytes();
        // The usual sizes are spelled out, which spares them a call of `memcpy`.
        match usize::from(self.size) {
            1 => bytes[0] = value[0],
            4 => bytes[..4].copy_from_slice(&value[..4]),
            size => bytes[..size].copy_from_slice(&value[..size]),
        }
        fits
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
                | Self::PageOfDescriptor
                | Self::Descriptor
                | Self::ThreadLocal
        )
    }
}

/// A branch that takes the smallest of several forms that reaches its target.
#[derive(Clone, Copy, Debug)]
pub struct Branch {
    /// Each is larger than the one before. The last also serves for targets in other sections.
    pub forms: &'static [BranchForm],
    /// What the forms need to know of the branch, such as its condition and registers.
    pub code: u32,
}

/// One or more instructions that branch.
#[derive(Clone, Copy, Debug)]
pub struct BranchForm {
    pub size: u8,
    /// How many bytes into the form the distance is counted from.
    pub origin: u8,
    /// How many bits the signed distance may have.
    pub reach: u8,
    /// How many bytes into the form `relocation` applies, if a linker is to find the distance.
    pub field: u8,
    pub relocation: Relocation,
    /// Fills the form's bytes, given the branch's code and the distance.
    pub write: fn(u32, i32, &mut [u8]),
}

impl BranchForm {
    #[inline]
    pub(crate) fn reaches(&self, distance: i64) -> bool {
        matches!(distance >> (self.reach - 1), 0 | -1)
    }
}

impl Branch {
    #[inline]
    pub(crate) fn longest(self) -> &'static BranchForm {
        &self.forms[self.forms.len() - 1]
    }
}
