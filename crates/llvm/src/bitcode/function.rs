//! The block of a function: its nested blocks, the numbering of its values, and the records that
//! are not instructions.

use cranelift_entity::EntityRef;

use super::constants::ConstantReader;
use super::metadata::{node_id, node_ref};
use super::stream::{Entry, Extent, Fields, malformed};
use super::{Bitcode, Numbering, block};
use crate::error::{Fallible, bail};
use crate::ir::{
    Attachment, BlockId, Body, Bundle, DebugRecord, GlobalId, Inst, InstId, List, Location,
    MetadataPool, Module, Node, RecordKind, TypeId, Value, ValueKind,
};
use crate::limits;

const DECLARE_BLOCKS: u64 = 1;
const SAME_LOCATION: u64 = 33;
const LOCATION: u64 = 35;
const OPERAND_BUNDLE: u64 = 55;
const BLOCK_ADDRESS_USERS: u64 = 60;
const DEBUG_VALUE: u64 = 61;
const DEBUG_DECLARE: u64 = 62;
const DEBUG_ASSIGN: u64 = 63;
const DEBUG_PLAIN_VALUE: u64 = 64;
const DEBUG_LABEL: u64 = 65;
const DEBUG_DECLARE_VALUE: u64 = 66;

/// In an operand bundle, says that the next field is metadata.
const METADATA_MARKER: u64 = 1 << 31;

/// The memory that reading a function needs, kept for the next.
#[derive(Debug, Default)]
pub(crate) struct Scratch {
    record: Vec<u64>,
    locals: Vec<(Value, TypeId)>,
}

/// The state of reading one function.
pub(super) struct FunctionReader<'r> {
    pub bitcode: &'r Bitcode<'r>,
    pub module: &'r Module<'r>,
    pub body: &'r mut Body,
    function: GlobalId,
    pub numbering: Numbering,
    /// The arguments, constants and results so far, which are numbered after the module's values.
    locals: &'r mut Vec<(Value, TypeId)>,
    block_count: u64,
    /// Whether an instruction other than a phi uses a value that is defined after it.
    uses_forward: bool,
    /// Where the bundles of the next call start.
    pub first_bundle: usize,
    last_location: Option<Location>,
    /// The function's own metadata, until something needs it. Most of it is about aliasing, which
    /// only the middle end does.
    unread_metadata: Option<Extent>,
    /// Whether a location or an operand may need that.
    pub uses_metadata: bool,
}

impl Bitcode<'_> {
    /// Reads the body of `function`, which has one, into the empty `body`.
    pub(crate) fn read_body(
        &self,
        module: &Module<'_>,
        function: GlobalId,
        body: &mut Body,
        scratch: &mut Scratch,
    ) -> Fallible<()> {
        let Scratch { record, locals } = scratch;
        if let Some(signature) = module.types.signature(module[function].value_type) {
            body.params.extend_from_slice(&signature.params);
        }
        let arguments = self.numbering.module_constants + body.params.len() as u64;
        locals.clear();
        locals.extend(
            (0..)
                .map(|position| Value::new(ValueKind::Argument(position)))
                .zip(body.params.iter().copied()),
        );
        let mut reader = FunctionReader {
            bitcode: self,
            module,
            body,
            function,
            numbering: Numbering { arguments, local_constants: arguments, ..self.numbering },
            locals,
            block_count: 0,
            uses_forward: false,
            first_bundle: 0,
            last_location: None,
            unread_metadata: None,
            uses_metadata: false,
        };
        reader.read(record)?;
        reader.finish()
    }

    /// Reads only the files among the metadata of `function`.
    pub(crate) fn read_local_files(
        &self,
        function: GlobalId,
        pool: &mut MetadataPool,
    ) -> Fallible<()> {
        self.leading_block(function, block::METADATA)?
            .map_or(Ok(()), |it| self.read_files(it, pool))
    }

    /// The block of `function` with this `id`, if it comes before the instructions.
    pub(super) fn leading_block(&self, function: GlobalId, id: u64) -> Fallible<Option<Extent>> {
        let mut block = self.stream.enter(self.bodies[function]);
        loop {
            match block.next()? {
                Entry::Block(extent) if extent.id == id => return Ok(Some(extent)),
                Entry::Block(_) => {}
                Entry::Record(DECLARE_BLOCKS) => block.skip_fields()?,
                Entry::Record(_) | Entry::End => return Ok(None),
            }
        }
    }
}

impl FunctionReader<'_> {
    fn read(&mut self, record: &mut Vec<u64>) -> Fallible<()> {
        let mut block = self.bitcode.stream.enter(self.bitcode.bodies[self.function]);
        loop {
            let (code, mut fields) = match block.next_with_fields(record)? {
                (Entry::Record(code), fields) => (code, fields),
                (Entry::Block(extent), _) => {
                    self.read_block(extent, record)?;
                    continue;
                }
                (Entry::End, _) if self.uses_metadata => return self.read_metadata(),
                (Entry::End, _) => return Ok(()),
            };
            match code {
                DECLARE_BLOCKS if self.body.insts.is_empty() => {
                    self.block_count = fields.next()?.min(limits::VALUES.into())
                }
                LOCATION => {
                    self.uses_metadata = true;
                    let (line, column) = (fields.next()? as u32, fields.next()? as u32);
                    let (scope, inlined_at) = (node_ref(fields.next()?), node_ref(fields.next()?));
                    self.last_location =
                        scope.map(|scope| Location { line, column, scope, inlined_at });
                    self.locate_last();
                }
                SAME_LOCATION => self.locate_last(),
                OPERAND_BUNDLE => self.read_bundle(fields)?,
                BLOCK_ADDRESS_USERS => {}
                DEBUG_VALUE..=DEBUG_DECLARE_VALUE => self.read_debug_record(code, fields.0),
                _ => {
                    let inst = self.instruction(code, &mut fields)?;
                    self.push(inst);
                }
            }
        }
    }

    #[inline(always)]
    fn push(&mut self, inst: Inst) {
        let id = self.body.insts.push(inst);
        if inst.ty != TypeId::VOID {
            self.locals.push((id.into(), inst.ty));
        }
        if inst.op.is_terminator() {
            self.body.block_ends.push(id.as_u32() + 1);
        }
    }

    fn locate_last(&mut self) {
        if let (Some((inst, _)), Some(location)) = (self.body.insts.last(), self.last_location) {
            self.body.set_location(inst, location);
        }
    }

    /// Such a record follows the instruction that it is to come before.
    #[inline(never)]
    fn read_debug_record(&mut self, code: u64, fields: &[u64]) {
        let Some((before, _)) = self.body.insts.last() else { return };
        self.uses_metadata = true;
        let node = |index: usize| fields.get(index).map(|&field| node_id(field));
        let (kind, operands) = match code {
            DEBUG_LABEL => (RecordKind::Label, [node(1), None, None, None, None, None]),
            DEBUG_ASSIGN => (RecordKind::Assign, [3, 1, 2, 4, 6, 5].map(node)),
            DEBUG_DECLARE => (RecordKind::Declare, [node(3), node(1), node(2), None, None, None]),
            _ => (RecordKind::Value, [node(3), node(1), node(2), None, None, None]),
        };
        let mut record = DebugRecord::new(kind, before, node(0), &operands);
        if code == DEBUG_PLAIN_VALUE {
            let value = fields.get(3).map(|&distance| self.value_at(distance));
            record.value.0 = value.and_then(|(value, ty)| ty.map(|_| value));
        }
        self.body.debug_records.push(record);
    }

    #[inline(never)]
    fn read_block(&mut self, extent: Extent, record: &mut Vec<u64>) -> Fallible<()> {
        let Self { bitcode, module, body, numbering, .. } = self;
        match extent.id {
            block::CONSTANTS if body.insts.is_empty() => {
                ConstantReader::read(
                    bitcode,
                    &module.types,
                    extent,
                    &mut body.constants,
                    numbering,
                    record,
                )?;
                let numbered = body
                    .constants
                    .entries
                    .iter()
                    .take((numbering.local_constants - numbering.arguments) as usize);
                self.locals.extend(
                    numbered.enumerate().map(|(index, &(ty, _))| (body.constants.value(index), ty)),
                );
            }
            block::CONSTANTS => return Err(malformed("constants after instructions")),
            block::METADATA => {
                self.read_metadata()?;
                self.unread_metadata = Some(extent);
            }
            block::ATTACHMENTS => self.read_attachments(extent, record)?,
            _ => {}
        }
        Ok(())
    }

    fn read_metadata(&mut self) -> Fallible<()> {
        let Some(extent) = self.unread_metadata.take() else { return Ok(()) };
        let pool = &mut self.body.metadata;
        self.bitcode.read_metadata(extent, pool, &self.numbering, &mut Vec::new()).map(drop)
    }

    /// Each record has pairs of a kind and a node, after an instruction unless they are the function's.
    fn read_attachments(&mut self, extent: Extent, record: &mut Vec<u64>) -> Fallible<()> {
        let mut block = self.bitcode.stream.enter(extent);
        loop {
            let (owner, pairs) = match block.next_with_fields(record)? {
                (Entry::Record(_), fields) => fields.0.as_rchunks(),
                (Entry::Block(_), _) => continue,
                (Entry::End, _) => return Ok(()),
            };
            for &[kind, node] in pairs {
                let kind = self.bitcode.attachment_kind(kind);
                let Some(kind) = kind.filter(|kind| kind.is_wanted_by(self.body)) else { continue };
                if node >= self.module.metadata.end().into() && !matches!(kind, Attachment::Flag(_))
                {
                    self.read_metadata()?;
                }
                match owner.first() {
                    None => self.body.attach_to_function(self.module, kind, node_id(node)),
                    Some(&inst) if inst < self.body.insts.len() as u64 => {
                        self.body.attach(
                            self.module,
                            InstId::new(inst as usize),
                            kind,
                            node_id(node),
                        );
                    }
                    Some(_) => {
                        return Err(malformed("metadata on an instruction that does not exist"));
                    }
                }
            }
        }
    }

    #[inline(never)]
    fn read_bundle(&mut self, mut fields: Fields<'_>) -> Fallible<()> {
        let tag = self.bitcode.bundle_tags.get(fields.next()? as usize);
        let tag = tag.ok_or_else(|| malformed("an undefined operand bundle tag"))?;
        let tag = List::append(&mut self.body.bytes, tag.iter().copied());
        let start = self.body.values.len();
        while let Some(&first) = fields.0.first() {
            let operand = if first == METADATA_MARKER {
                fields.next()?;
                self.uses_metadata = true;
                self.metadata_operand(&mut fields)?
            } else {
                self.typed_operand(&mut fields)?.0
            };
            self.body.values.push(operand);
        }
        self.body.bundles.push(Bundle { tag, operands: List::since(start, &self.body.values) });
        Ok(())
    }

    fn finish(&mut self) -> Fallible<()> {
        let body = &mut *self.body;
        if body.insts.len().max(self.locals.len()) > limits::VALUES as usize {
            bail!("a function may have {} instructions at most", limits::VALUES);
        }
        let is_closed = body.block_ends.last().is_some_and(|&end| end as usize == body.insts.len());
        if !is_closed || body.block_ends.len() as u64 != self.block_count {
            return Err(malformed("the instructions do not fill the function's blocks"));
        }
        if let Some(function) = self.module[self.function].as_function() {
            body.address_taken.extend_from_slice(&function.address_taken);
        }
        if body.address_taken.last().is_some_and(|block| block.index() >= body.block_count()) {
            return Err(malformed("the address of a block that does not exist"));
        }
        for node in &mut body.metadata.nodes {
            if let Node::Local(value) = *node {
                let defined = value.as_forward().and_then(|local| self.locals.get(local as usize));
                *node = defined.map_or(Node::Other, |&(value, _)| Node::Local(value));
            }
        }
        self.resolve_forward_references()
    }

    fn resolve_forward_references(&mut self) -> Fallible<()> {
        let mut all_defined = true;
        let mut resolve = |value: &mut Value| {
            if let Some(local) = value.as_forward() {
                match self.locals.get(local as usize) {
                    Some(&(defined, _)) => *value = defined,
                    None => all_defined = false,
                }
            }
        };
        self.body.incoming.iter_mut().for_each(|entry| resolve(&mut entry.value));
        if self.uses_forward {
            self.body
                .insts
                .values_mut()
                .for_each(|inst| inst.op.for_each_inline_operand(&mut resolve));
            self.body.calls.values_mut().for_each(|call| resolve(&mut call.callee));
            self.body.values.iter_mut().for_each(resolve);
        }
        if all_defined { Ok(()) } else { Err(malformed("a use of a value that is never defined")) }
    }

    /// The number of the value that is `distance` before the next one. Distances wrap at 32 bits.
    #[inline(always)]
    fn number_at(&self, distance: u64) -> u64 {
        let next = self.numbering.module_constants + self.locals.len() as u64;
        next.wrapping_sub(distance) & u64::from(u32::MAX)
    }

    /// The value at `distance` with its type; or, if it is not defined yet, a stand-in alone.
    #[inline(always)]
    pub fn value_at(&self, distance: u64) -> (Value, Option<TypeId>) {
        let number = self.number_at(distance);
        let local = number.wrapping_sub(self.numbering.module_constants);
        if let Some(&(value, ty)) = self.locals.get(local as usize) {
            (value, Some(ty))
        } else if let Some(value) = self.numbering.constant(number) {
            (value, Some(self.module.type_of(value)))
        } else {
            (Value::forward(local.min(limits::VALUES.into()) as u32), None)
        }
    }

    /// Takes an operand whose type the instruction implies.
    #[inline(always)]
    pub fn operand(&mut self, fields: &mut Fields<'_>) -> Fallible<Value> {
        let (value, ty) = self.value_at(fields.next()?);
        self.uses_forward |= ty.is_none();
        Ok(value)
    }

    /// Takes an operand, and its type too if it is not defined yet.
    #[inline(always)]
    pub fn typed_operand(&mut self, fields: &mut Fields<'_>) -> Fallible<(Value, TypeId)> {
        match self.value_at(fields.next()?) {
            (value, Some(ty)) => Ok((value, ty)),
            (value, None) => {
                self.uses_forward = true;
                Ok((value, self.bitcode.ty(fields.next()?)?))
            }
        }
    }

    /// Takes an operand that is given by its number, not by its distance.
    pub fn absolute_operand(&mut self, fields: &mut Fields<'_>) -> Fallible<Value> {
        let distance = self.number_at(fields.next()?);
        self.operand(&mut Fields(&[distance]))
    }

    /// Takes a metadata node, whose number is written as if it were a value's.
    pub fn metadata_operand(&self, fields: &mut Fields<'_>) -> Fallible<Value> {
        Ok(Value::new(ValueKind::Metadata(node_id(self.number_at(fields.next()?)))))
    }

    #[inline(always)]
    pub fn block(&self, fields: &mut Fields<'_>) -> Fallible<BlockId> {
        match fields.next()? {
            number if number < self.block_count => Ok(BlockId::from_u32(number as u32)),
            _ => Err(malformed("a reference to a block that does not exist")),
        }
    }
}
