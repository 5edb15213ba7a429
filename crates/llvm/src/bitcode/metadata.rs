//! A block of metadata, of the module or of a function, and the names of the kinds of attachment.

use super::stream::{Bits, Entry, Extent, Fields, choose, malformed, text};
use super::{Bitcode, Numbering};
use crate::error::Fallible;
use crate::ir::{
    Attachment, Bytes, CompileUnit, DebugNode, EmissionKind, GlobalId, List, Location, MetadataId,
    MetadataPool, MetadataRef, Node, Subprogram,
};
use crate::limits;

const VALUE: u64 = 2;
const TUPLE: u64 = 3;
const NAME: u64 = 4;
const DISTINCT_TUPLE: u64 = 5;
const KIND: u64 = 6;
const LOCATION: u64 = 7;
const NAMED: u64 = 10;
const FILE: u64 = 16;
const COMPILE_UNIT: u64 = 20;
const SUBPROGRAM: u64 = 21;
const LEXICAL_BLOCK: u64 = 22;
const LEXICAL_BLOCK_FILE: u64 = 23;
const STRINGS: u64 = 35;
const GLOBAL_ATTACHMENTS: u64 = 36;
const INDEX_OFFSET: u64 = 38;
const INDEX: u64 = 39;

/// The kinds of attachment that Sedge reads are built into LLVM, which numbers those first.
const BUILT_IN_KINDS: usize = 256;

/// What a block says besides its nodes. Only the module's says anything.
#[derive(Default)]
pub(super) struct Roots {
    pub named: Vec<(Bytes<'static>, Vec<MetadataId>)>,
    /// The `!associated` nodes of globals.
    pub associated: Vec<(GlobalId, MetadataId)>,
}

/// The node with this number. A number that no node has names one that is not decoded.
#[inline]
pub(super) fn node_id(field: u64) -> MetadataId {
    MetadataId::from_u32(field.min(limits::VALUES.into()) as u32)
}

/// The node whose number is one less than `field`, or `null` for zero.
#[inline]
pub(super) fn node_ref(field: u64) -> MetadataRef {
    field.checked_sub(1).map(node_id)
}

impl Bitcode<'_> {
    pub(super) fn read_attachment_kinds(&mut self, extent: Extent) -> Fallible<()> {
        let (mut block, mut record) = (self.stream.enter(extent), Vec::new());
        self.attachment_kinds.resize(BUILT_IN_KINDS, None);
        while block.next_record(&mut record)?.is_some() {
            if let [number, name @ ..] = &record[..]
                && let Some(kind) = self.attachment_kinds.get_mut(*number as usize)
            {
                *kind = Attachment::from_name(&text(name).collect::<Vec<_>>());
            }
        }
        Ok(())
    }

    pub(super) fn read_metadata(
        &self,
        extent: Extent,
        pool: &mut MetadataPool,
        numbering: &Numbering,
        buffer: &mut Vec<u64>,
    ) -> Fallible<Roots> {
        let mut block = self.stream.enter(extent);
        let (mut roots, mut name) = (Roots::default(), Vec::new());
        loop {
            let (code, mut fields) = match block.next_with_fields(buffer)? {
                (Entry::Record(code), fields) => (code, fields),
                (Entry::Block(_), _) => continue,
                (Entry::End, _) => return Ok(roots),
            };
            let record = fields.0;
            match code {
                STRINGS => read_strings(fields, block.blob, pool)?,
                NAME => name = text(record).collect(),
                NAMED => {
                    let nodes = record.iter().map(|&field| node_id(field)).collect();
                    roots.named.push((std::mem::take(&mut name).into(), nodes));
                }
                GLOBAL_ATTACHMENTS => {
                    let global = numbering.expect_global(fields.next()?)?;
                    for &[kind, node] in fields.0.as_chunks().0 {
                        if self.attachment_kind(kind) == Some(Attachment::Associated) {
                            roots.associated.push((global, node_id(node)));
                        }
                    }
                }
                KIND | INDEX_OFFSET | INDEX => {}
                _ => {
                    let node = decode_node(code, record, pool, numbering)?;
                    pool.push(node);
                }
            }
        }
    }
}

/// Reads all the strings of a block. The blob holds their lengths and then their bytes.
fn read_strings(mut fields: Fields<'_>, blob: &[u8], pool: &mut MetadataPool) -> Fallible<()> {
    let overrun = || malformed("metadata strings do not fit their record");
    let (count, offset) = (fields.next()?, fields.next()?);
    let (lengths, mut bytes) = blob.split_at_checked(offset as usize).ok_or_else(overrun)?;
    let mut lengths = Bits::new(lengths);
    for _ in 0..count {
        let string = bytes.split_off(..lengths.variable(6) as usize).ok_or_else(overrun)?;
        lengths.check()?;
        let start = pool.bytes.len();
        pool.bytes.extend_from_slice(string);
        pool.push(Node::String(List::since(start, &pool.bytes)));
    }
    Ok(())
}

fn decode_node(
    code: u64,
    record: &[u64],
    pool: &mut MetadataPool,
    numbering: &Numbering,
) -> Fallible<Node> {
    // The first field of a debug node says whether it is distinct.
    let node = match (code, record) {
        (VALUE, &[_, number]) => {
            return Ok(numbering.constant(number).map_or(Node::Other, Node::Value));
        }
        (TUPLE | DISTINCT_TUPLE, _) => {
            let operands = record.iter().map(|&field| node_ref(field));
            return Ok(Node::Tuple(List::append(&mut pool.operands, operands)));
        }
        (LOCATION, &[_, line, column, scope, inlined_at, ..]) => DebugNode::Location(Location {
            line: line as u32,
            column: column as u32,
            scope: node_id(scope),
            inlined_at: node_ref(inlined_at),
        }),
        (FILE, &[_, name, directory, ..]) => {
            DebugNode::File { name: node_ref(name), directory: node_ref(directory) }
        }
        (COMPILE_UNIT, &[_, language, file, producer, _, _, _, _, emission, ..]) => {
            use EmissionKind::*;
            DebugNode::CompileUnit(CompileUnit {
                file: node_ref(file),
                producer: node_ref(producer),
                // The top bit marks a name from DWARF 6, which is not a `DW_LANG_` code.
                language: u16::try_from(language).unwrap_or(0),
                emission: choose(
                    &[NoDebug, FullDebug, LineTablesOnly, DebugDirectivesOnly],
                    emission,
                )?,
            })
        }
        (
            SUBPROGRAM,
            &[_, _, name, linkage_name, file, line, _, scope_line, _, _, _, _, unit, ..],
        ) => DebugNode::Subprogram(Subprogram {
            name: node_ref(name),
            linkage_name: node_ref(linkage_name),
            file: node_ref(file),
            unit: node_ref(unit),
            line: line as u32,
            scope_line: scope_line as u32,
        }),
        (LEXICAL_BLOCK | LEXICAL_BLOCK_FILE, &[_, parent, file, ..]) => {
            DebugNode::LexicalBlock { parent: node_ref(parent), file: node_ref(file) }
        }
        _ => return Ok(Node::Other),
    };
    Ok(pool.debug_node(node))
}
