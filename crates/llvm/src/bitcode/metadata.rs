//! A block of metadata, of the module or of a function, and the names of the kinds of attachment.

use super::stream::{Bits, Entry, Extent, Fields, decode_signed, malformed, text};
use super::{Bitcode, Numbering};
use crate::error::Fallible;
use crate::ir::{
    Attachment, Bytes, DebugKind, Field, FieldValue, GlobalId, Key, List, MetadataId, MetadataPool,
    MetadataRef, Node, SCHEMAS, Schema, Value,
};
use crate::limits;

const VALUE: u64 = 2;
const TUPLE: u64 = 3;
const NAME: u64 = 4;
const DISTINCT_TUPLE: u64 = 5;
const KIND: u64 = 6;
const NAMED: u64 = 10;
const FILE: u64 = 16;
const EXPRESSION: u64 = 29;
const STRINGS: u64 = 35;
const GLOBAL_ATTACHMENTS: u64 = 36;
const INDEX_OFFSET: u64 = 38;
const INDEX: u64 = 39;
const ARGUMENTS: u64 = 46;

/// The kinds of attachment that Sedge reads are built into LLVM, which numbers those first.
const BUILT_IN_KINDS: usize = 256;

/// What a block says besides its nodes. Only the module's says anything.
#[derive(Default)]
pub(super) struct Roots {
    pub named: Vec<(Bytes<'static>, Vec<MetadataId>)>,
    pub attachments: Vec<(GlobalId, Attachment, MetadataId)>,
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

    /// Reads the strings and files of a block, and leaves its other nodes undecoded.
    pub(super) fn read_files(&self, extent: Extent, pool: &mut MetadataPool) -> Fallible<()> {
        let (mut block, mut record) = (self.stream.enter(extent), Vec::new());
        loop {
            match block.next()? {
                Entry::Record(STRINGS) => {
                    block.read_fields(&mut record)?;
                    read_strings(Fields(&record), block.blob, pool)?;
                }
                Entry::Record(FILE) => {
                    block.read_fields(&mut record)?;
                    let node = decode_node(FILE, &record, pool, &self.numbering);
                    pool.push(node);
                }
                Entry::Record(_) => block.skip_fields()?,
                Entry::Block(_) => {}
                Entry::End => return Ok(()),
            }
        }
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
                        let attachment =
                            self.attachment_kind(kind).map(|it| (global, it, node_id(node)));
                        roots.attachments.extend(attachment);
                    }
                }
                KIND | INDEX_OFFSET | INDEX => {}
                _ => {
                    let node = decode_node(code, record, pool, numbering);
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

fn decode_node(code: u64, record: &[u64], pool: &mut MetadataPool, numbering: &Numbering) -> Node {
    match (code, record) {
        (VALUE, &[_, number]) => numbering.constant(number).map(Node::Value).unwrap_or_else(|| {
            let local = number.checked_sub(numbering.module_constants).filter(|_| pool.base != 0);
            let local = local.filter(|&local| local < limits::VALUES.into());
            local.map_or(Node::Other, |local| Node::Local(Value::forward(local as u32)))
        }),
        (TUPLE | DISTINCT_TUPLE, _) => {
            Node::Tuple(List::append(&mut pool.operands, record.iter().map(|&it| node_ref(it))))
        }
        (ARGUMENTS, _) => Node::Tuple(List::append(
            &mut pool.operands,
            record.iter().map(|&it| Some(node_id(it))),
        )),
        (EXPRESSION, [_, words @ ..]) => {
            Node::Expression(List::append(&mut pool.words, words.iter().copied()))
        }
        (_, [header, fields @ ..])
            if let Some(schema) = SCHEMAS.iter().find(|it| it.code == code) =>
        {
            let first_field = pool.fields.len();
            decode_fields(schema, *header, fields, &mut pool.fields);
            pool.debug_node(schema.kind, first_field)
        }
        _ => Node::Other,
    }
}

/// The lowest bit of a record's `header` says whether the node is distinct, and the others how
/// some kinds of node are written.
fn decode_fields(schema: &Schema, header: u64, fields: &[u64], out: &mut Vec<Field>) {
    let has_sizes_as_nodes = match schema.kind {
        DebugKind::BasicType | DebugKind::DerivedType => header & 2 != 0,
        DebugKind::CompositeType => header & 4 != 0,
        _ => false,
    };
    for (&key, &field) in schema.keys.iter().zip(fields) {
        let value = match key {
            Key::Scope if schema.kind == DebugKind::Location => FieldValue::Node(node_id(field)),
            _ if field == 0 || key == Key::Unused => continue,
            Key::Size | Key::Offset if has_sizes_as_nodes => FieldValue::Node(node_id(field - 1)),
            _ if key < Key::Unused => FieldValue::Number(field),
            _ => FieldValue::Node(node_id(field - 1)),
        };
        out.push(Field { key, value });
    }
    let mut add = |key, number| out.push(Field { key, value: FieldValue::Number(number) });
    match (schema.kind, fields) {
        (DebugKind::Namespace, _) => add(Key::ExportsSymbols, header >> 1 & 1),
        // The older form has the value first, and no width.
        (DebugKind::Enumerator, &[value, _] | &[_, _, value, ..]) => {
            let (is_unsigned, value) = (header >> 1 & 1, decode_signed(value));
            let spare = if fields.len() > 2 { 64u64.saturating_sub(fields[0]) % 64 } else { 0 };
            add(Key::IsUnsigned, is_unsigned);
            add(
                Key::Value,
                if is_unsigned == 0 { ((value << spare) as i64 >> spare) as u64 } else { value },
            );
        }
        _ => {}
    }
}
