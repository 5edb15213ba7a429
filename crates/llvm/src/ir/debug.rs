//! Debug information as both readers leave it: nodes with keyed fields, and records of variables.
//!
//! None of it is verified. What reads it takes a field of the wrong kind to be missing.

use super::{InstId, MetadataId, MetadataRef, Value};

/// A kind of debug node that is decoded.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum DebugKind {
    Location,
    Subrange,
    Enumerator,
    BasicType,
    File,
    DerivedType,
    CompositeType,
    SubroutineType,
    CompileUnit,
    Subprogram,
    LexicalBlock,
    /// A part of a block that is in another file.
    LexicalBlockFile,
    Namespace,
    TemplateTypeParameter,
    TemplateValueParameter,
    GlobalVariable,
    LocalVariable,
    ImportedEntity,
    Module,
    GlobalVariableExpression,
    Label,
}

/// What a field says. Those up to `Unused` are numbers in bitcode, and the others are nodes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Key {
    Tag,
    Line,
    Column,
    Size,
    Align,
    Offset,
    Flags,
    SubprogramFlags,
    Encoding,
    Language,
    Emission,
    VirtualIndex,
    /// The position of a parameter, from one.
    Position,
    IsLocal,
    IsDefinition,
    IsUnsigned,
    ExportsSymbols,
    Unused,
    Name,
    LinkageName,
    Directory,
    Producer,
    File,
    Scope,
    InlinedAt,
    /// The type of something, the type that another is made from, or what is imported.
    Type,
    Elements,
    Extra,
    TemplateParameters,
    Discriminator,
    /// The class that has the pointer to the virtual table.
    Holder,
    Count,
    LowerBound,
    UpperBound,
    Value,
    Unit,
    Declaration,
    Retained,
    Enums,
    Globals,
    Imports,
    Variable,
    Expression,
}

/// A field of a debug node. One that is null, or a zero in bitcode, is left out.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Field {
    pub key: Key,
    pub value: FieldValue,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum FieldValue {
    Number(u64),
    Node(MetadataId),
}

/// A debug node.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct DebugNode<'a> {
    pub kind: DebugKind,
    /// Its number among the debug nodes of its pool.
    pub index: u32,
    pub fields: &'a [Field],
}

/// How one kind of node is written.
pub(crate) struct Schema {
    pub kind: DebugKind,
    /// Its name in text.
    pub name: &'static str,
    /// The code of its record in bitcode, and the fields that follow the record's first.
    pub code: u64,
    pub keys: &'static [Key],
}

macro_rules! schemas {
    ($($code:literal $kind:ident [$($key:ident)*])*) => {
        pub(crate) const SCHEMAS: &[Schema] = &[$(Schema {
            kind: DebugKind::$kind,
            name: concat!("DI", stringify!($kind)),
            code: $code,
            keys: &[$(Key::$key),*],
        }),*];
    };
}

#[rustfmt::skip]
schemas! {
    7 Location [Line Column Scope InlinedAt]
    28 LocalVariable [Scope Name File Line Type Position Flags Align]
    22 LexicalBlock [Scope File]
    17 DerivedType [Tag Name File Line Scope Type Size Align Offset Flags Extra]
    21 Subprogram [Scope Name LinkageName File Line Type Unused Holder SubprogramFlags VirtualIndex
        Flags Unit TemplateParameters Declaration Retained]
    18 CompositeType [Tag Name File Line Scope Type Size Align Offset Flags Elements Unused Holder
        TemplateParameters Unused Discriminator]
    19 SubroutineType [Flags Elements]
    13 Subrange [Count LowerBound UpperBound]
    14 Enumerator [Unused Name]
    15 BasicType [Tag Name Size Align Encoding]
    16 File [Name Directory]
    20 CompileUnit [Language File Producer Unused Unused Unused Unused Emission Enums Retained Unused
        Globals Imports]
    23 LexicalBlockFile [Scope File]
    24 Namespace [Scope Name]
    25 TemplateTypeParameter [Name Type]
    26 TemplateValueParameter [Tag Name Type Unused Value]
    27 GlobalVariable [Scope Name LinkageName File Line Type IsLocal IsDefinition Declaration
        TemplateParameters Align]
    31 ImportedEntity [Tag Scope Type Line Name File]
    32 Module [File Scope Name]
    37 GlobalVariableExpression [Variable Expression]
    40 Label [Scope Name File Line]
}

bitflags::bitflags! {
    /// The bits of [`Key::Flags`] that Sedge reads, under their names in text.
    #[derive(Clone, Copy)]
    pub(crate) struct DebugFlags: u64 {
        const Private = 1;
        const Protected = 2;
        const Public = 3;
        const FwdDecl = 1 << 2;
        const Virtual = 1 << 5;
        const Artificial = 1 << 6;
        const Explicit = 1 << 7;
        const Prototyped = 1 << 8;
        const Vector = 1 << 11;
        const StaticMember = 1 << 12;
        const LValueReference = 1 << 13;
        const RValueReference = 1 << 14;
        const ExportSymbols = 1 << 15;
        const BitField = 1 << 19;
        const NoReturn = 1 << 20;
        const TypePassByValue = 1 << 22;
        const TypePassByReference = 1 << 23;
        const EnumClass = 1 << 24;
    }

    /// The same for [`Key::SubprogramFlags`].
    #[derive(Clone, Copy)]
    pub(crate) struct SubprogramFlags: u64 {
        const Virtual = 1;
        const PureVirtual = 2;
        const LocalToUnit = 1 << 2;
        const Definition = 1 << 3;
        const MainSubprogram = 1 << 8;
        const Deleted = 1 << 9;
    }
}

/// LLVM's own operations in expressions, by their names after `DW_OP_LLVM_`.
pub(crate) mod operation {
    pub const FRAGMENT: u64 = 0x1000;
    pub const CONVERT: u64 = 0x1001;
    pub const TAG_OFFSET: u64 = 0x1002;
    pub const ENTRY_VALUE: u64 = 0x1003;
    pub const ARGUMENT: u64 = 0x1005;
    pub const SIGNED_BITS: u64 = 0x1006;
    pub const UNSIGNED_BITS: u64 = 0x1007;

    /// In the order of their codes.
    pub const NAMES: [&str; 8] = [
        "fragment",
        "convert",
        "tag_offset",
        "entry_value",
        "implicit_pointer",
        "arg",
        "extract_bits_sext",
        "extract_bits_zext",
    ];
}

/// A `DILocation`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Location {
    pub line: u32,
    pub column: u32,
    /// A subprogram or a lexical block.
    pub scope: MetadataId,
    /// The location of the call into which the scope was inlined.
    pub inlined_at: MetadataRef,
}

/// The name of a source file, and the directory to which a relative name refers.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct SourceFile<'a> {
    pub name: &'a [u8],
    pub directory: &'a [u8],
}

/// What a debug record, or a call of its older intrinsic, says of a variable.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum RecordKind {
    Value,
    /// Its address.
    Declare,
    /// Its value and its address.
    Assign,
    /// That it is a label, and stands here.
    Label,
}

/// A debug record.
#[derive(Clone, Copy, Debug)]
pub struct DebugRecord {
    pub kind: RecordKind,
    /// The instruction that it comes before.
    pub before: InstId,
    pub location: MetadataRef,
    pub variable: MetadataRef,
    /// The value, which is most often metadata, and the expression that applies to it.
    pub value: (Option<Value>, MetadataRef),
    /// The same for the address of an assignment.
    pub address: (Option<Value>, MetadataRef),
}

impl DebugNode<'_> {
    #[inline]
    pub fn get(&self, key: Key) -> Option<FieldValue> {
        self.fields.iter().find(|field| field.key == key).map(|field| field.value)
    }

    pub fn node(&self, key: Key) -> MetadataRef {
        if let FieldValue::Node(node) = self.get(key)? { Some(node) } else { None }
    }

    /// A field that can only be a plain number; zero if it is missing.
    pub fn number(&self, key: Key) -> u64 {
        if let Some(FieldValue::Number(number)) = self.get(key) { number } else { 0 }
    }

    pub fn location(&self) -> Option<Location> {
        Some(Location {
            line: self.number(Key::Line) as u32,
            column: self.number(Key::Column) as u32,
            scope: self.node(Key::Scope).filter(|_| self.kind == DebugKind::Location)?,
            inlined_at: self.node(Key::InlinedAt),
        })
    }
}

impl RecordKind {
    /// The kind whose record is `#dbg_` and `name`, and whose intrinsic is `llvm.dbg.` and that.
    pub(crate) fn from_name(name: &[u8]) -> Option<Self> {
        Some(match name {
            b"value" | b"declare_value" => Self::Value,
            b"declare" | b"addr" => Self::Declare,
            b"assign" => Self::Assign,
            b"label" => Self::Label,
            _ => return None,
        })
    }
}

impl DebugRecord {
    /// The record with these operands, in the order that text and intrinsics have them.
    pub(crate) fn new(
        kind: RecordKind,
        before: InstId,
        location: MetadataRef,
        operands: &[MetadataRef],
    ) -> Self {
        let node = |index: usize| operands.get(index).copied().flatten();
        let value = |index| node(index).map(|node| Value::new(super::ValueKind::Metadata(node)));
        let variable = node(usize::from(kind != RecordKind::Label));
        Self {
            kind,
            before,
            location,
            variable,
            value: (value(0), node(2)),
            address: (value(4), node(5)),
        }
    }
}
