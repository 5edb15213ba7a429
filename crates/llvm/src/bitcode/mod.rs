//! The reader of LLVM bitcode.
//!
//! Opening a module decodes its tables and notes where each function's block is; a body is decoded
//! from the input when it is asked for. The reader makes sure that every id is in range and that
//! every block ends in a terminator, and leaves the rules of the IR to the verifier.

mod attributes;
mod constants;
mod function;
mod instructions;
mod metadata;
mod module;
mod operators;
mod stream;
mod types;

use cranelift_entity::{EntityRef, SecondaryMap};

pub(crate) use self::function::Scratch;
pub(crate) use self::module::open;
use self::stream::{Extent, Stream, choose, malformed};
use crate::error::Fallible;
use crate::ir::{Attachment, AttributeList, GlobalId, TypeId, Value, ValueKind};

const MAGIC: &[u8] = b"BC\xc0\xde";
const WRAPPER_MAGIC: &[u8] = b"\xde\xc0\x17\x0b";

/// The ids of blocks.
mod block {
    pub const INFO: u64 = 0;
    pub const MODULE: u64 = 8;
    pub const ATTRIBUTE_LISTS: u64 = 9;
    pub const ATTRIBUTE_GROUPS: u64 = 10;
    pub const CONSTANTS: u64 = 11;
    pub const FUNCTION: u64 = 12;
    pub const IDENTIFICATION: u64 = 13;
    pub const METADATA: u64 = 15;
    pub const ATTACHMENTS: u64 = 16;
    pub const TYPES: u64 = 17;
    pub const BUNDLE_TAGS: u64 = 21;
    pub const METADATA_KINDS: u64 = 22;
    pub const STRINGS: u64 = 23;
}

/// Whether `bytes` start as bitcode does.
pub(crate) fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC) || bytes.starts_with(WRAPPER_MAGIC)
}

/// A bitcode file, with the tables that its records refer to by number.
#[derive(Debug)]
pub(crate) struct Bitcode<'a> {
    stream: Stream<'a>,
    types: Vec<TypeId>,
    /// The first is the empty list.
    attribute_lists: Vec<AttributeList>,
    attachment_kinds: Vec<Option<Attachment>>,
    bundle_tags: Vec<Vec<u8>>,
    bodies: SecondaryMap<GlobalId, Extent>,
    /// The numbers of the module's values.
    numbering: Numbering,
}

impl Bitcode<'_> {
    #[inline(always)]
    fn ty(&self, field: u64) -> Fallible<TypeId> {
        choose(&self.types, field)
    }

    fn attachment_kind(&self, field: u64) -> Option<Attachment> {
        *self.attachment_kinds.get(usize::try_from(field).ok()?)?
    }
}

/// How bitcode numbers the values that constants and metadata can refer to: globals, module
/// constants, and then in a function its arguments and its own constants. Each field is the number
/// at which those values end.
#[derive(Clone, Copy, Debug, Default)]
struct Numbering {
    globals: u64,
    module_constants: u64,
    arguments: u64,
    local_constants: u64,
}

impl Numbering {
    /// The global or constant with this number.
    #[inline(always)]
    fn constant(&self, number: u64) -> Option<Value> {
        Some(Value::new(if number < self.globals {
            ValueKind::Global(GlobalId::new(number as usize))
        } else if number < self.module_constants {
            ValueKind::ModuleConstant((number - self.globals) as u32)
        } else if (self.arguments..self.local_constants).contains(&number) {
            ValueKind::LocalConstant((number - self.arguments) as u32)
        } else {
            return None;
        }))
    }

    fn expect_constant(&self, number: u64) -> Fallible<Value> {
        self.constant(number)
            .ok_or_else(|| malformed("a reference to a constant that does not exist"))
    }

    fn expect_global(&self, number: u64) -> Fallible<GlobalId> {
        let global = self.constant(number).and_then(Value::as_global);
        global.ok_or_else(|| malformed("a reference to a global that does not exist"))
    }
}
