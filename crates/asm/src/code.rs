//! Assembled code: every size is final, and only addresses are missing.

use cranelift_entity::PrimaryMap;

use crate::{Expression, Label, Line, Name, Relocation, Unwind};

/// One function, or the assembly outside functions, ready to be placed in an object.
#[derive(Debug, Default)]
pub struct Code {
    /// What goes into each section. The first is [`Section::Main`].
    pub chunks: Vec<Chunk>,
    /// Where each label is, if it was bound.
    pub labels: PrimaryMap<Label, Option<Place>>,
    /// The module's symbols that are defined here, by number.
    pub symbols: Vec<(u32, Label)>,
    pub names: PrimaryMap<Name, NameData>,
    pub literals: Literals,
    pub unwind: Vec<(Place, Unwind)>,
    /// By offset in the first chunk.
    pub lines: Vec<(u32, Line)>,
    /// How much of [`LARGEST_EXPANSION`](crate::parse::LARGEST_EXPANSION) its assembly used.
    pub expansion: usize,
    pub stack_map: Option<StackMapSummary>,
}

/// What a module's stack map says of a function that has records in [`Section::StackMaps`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StackMapSummary {
    pub frame_size: u64,
    pub records: u64,
}

/// An offset in one of [`Code::chunks`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub chunk: u32,
    pub offset: u32,
}

/// Bytes that stay together in one section.
#[derive(Debug)]
pub struct Chunk {
    pub section: Section,
    pub align: u64,
    pub bytes: Vec<u8>,
    pub fixups: Vec<Fixup>,
}

/// A field that is to be filled with `value`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fixup {
    pub offset: u32,
    pub relocation: Relocation,
    pub value: Expression,
}

/// Where a chunk belongs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Section {
    /// The function's own section; outside a function, `.text`.
    #[default]
    Main,
    /// Read-only data that is kept or dropped with the function.
    JumpTables,
    /// The function's part of `.gcc_except_table`.
    Exceptions,
    /// The function's part of `__patchable_function_entries`.
    PatchSites,
    /// The function's part of `sedge_safepoints`.
    Safepoints,
    /// The function's records in `.llvm_stackmaps`, among which no label may be bound.
    StackMaps,
    Named(Box<NamedSection>),
}

/// A section as a `.section` directive describes it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct NamedSection {
    pub name: Box<[u8]>,
    /// ELF's `sh_type`, unless the name is to imply it.
    pub elf_type: Option<u32>,
    /// ELF's `sh_flags`, unless the name is to imply them.
    pub elf_flags: Option<u64>,
    pub entry_size: u64,
    /// The signature of its group, and whether that is a comdat.
    pub group: Option<(Box<[u8]>, bool)>,
    /// The symbol without whose section this one is to be dropped.
    pub associated: Option<Name>,
}

impl Section {
    /// Whether the section holds instructions.
    pub fn is_code(&self) -> bool {
        const EXECUTABLE: u64 = 4;
        match self {
            Self::Main => true,
            Self::JumpTables | Self::Exceptions | Self::PatchSites => false,
            Self::Safepoints | Self::StackMaps => false,
            Self::Named(section) => match section.elf_flags {
                Some(flags) => flags & EXECUTABLE != 0,
                None => [&b".text"[..], b".init", b".fini"].iter().any(|prefix| {
                    matches!(section.name.strip_prefix(*prefix), Some([] | [b'.', ..]))
                }),
            },
        }
    }
}

/// A name, and what directives have said of it.
#[derive(Clone, Debug, Default)]
pub struct NameData {
    pub text: Box<[u8]>,
    pub value: Option<NameValue>,
    pub binding: Option<Binding>,
    pub visibility: Option<Visibility>,
    pub kind: Option<NameKind>,
    pub size: Option<Expression>,
}

/// The definition of a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NameValue {
    /// A label, a number or another symbol.
    Equal(Expression),
    /// Zeroed storage; the linker's to allocate, unless the name is bound locally.
    Common { size: u64, align: u64 },
    /// The name, which has an `@` in it, is a version of this other one.
    VersionOf(Name),
    /// The name stands for this other one, which is weak if nothing else refers to it.
    WeakReferenceTo(Name),
}

/// Which objects see a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binding {
    Local,
    Global,
    Weak,
}

/// How a global name is kept from other executables and shared libraries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visibility {
    Internal,
    Hidden,
    Protected,
}

/// What a name stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NameKind {
    Function,
    IndirectFunction,
    Object,
    ThreadLocal,
}

/// The constants that [`Target::Literal`](crate::Target::Literal) counts.
#[derive(Debug, Default)]
pub struct Literals {
    bytes: Vec<u8>,
    ends: Vec<u32>,
}

impl Literals {
    pub(crate) fn push(&mut self, bytes: &[u8]) -> u32 {
        self.bytes.extend_from_slice(bytes);
        self.ends.push(self.bytes.len() as u32);
        self.ends.len() as u32 - 1
    }

    /// The bytes of the literal with this number.
    pub fn get(&self, number: u32) -> &[u8] {
        let start = number.checked_sub(1).map_or(0, |previous| self.ends[previous as usize]);
        &self.bytes[start as usize..self.ends[number as usize] as usize]
    }

    /// The literals, in order of number.
    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.ends.len() as u32).map(|number| self.get(number))
    }
}
