//! Attribute groups, each for a function, a result or a parameter, and the lists made of them.

use hashbrown::HashMap;

use super::Bitcode;
use super::stream::{Extent, Fields, malformed, text};
use crate::error::{Fallible, bail};
use crate::ir::{
    Align, AttributeList, AttributePool, FunctionAttributes, FunctionFlags, IntRange, List,
    MemoryEffects, ParamAttributes, ParamFlags, StringAttribute, TypeId,
};
use crate::limits;

/// The slot that stands for the function itself. The result's is 0, and the parameters' follow.
const FUNCTION_SLOT: u64 = u32::MAX as u64;

// The codes of the attributes that have a value. The others are with their flags.
const ALIGN: u64 = 1;
const ALIGN_STACK: u64 = 25;
const DEREFERENCEABLE: u64 = 41;
const ALLOCATION_KIND: u64 = 82;
const MEMORY: u64 = 86;
const NO_FP_CLASS: u64 = 87;
const RANGE: u64 = 92;
const CAPTURES: u64 = 102;

/// The bit of `allockind` for `zeroed`.
const ZEROED: u64 = 1 << 4;
/// The bits of `captures` for provenance, by the result and otherwise.
const PROVENANCE: u64 = 0xcc;

/// A decoded group.
pub(super) enum Group {
    /// An index of the pool's function attributes.
    Function(u32),
    Slot(usize, ParamAttributes),
}

/// The groups of a module, by the numbers that the file gives them.
pub(super) type Groups = HashMap<u64, Group>;

/// One attribute of a group, with its code.
enum Attribute {
    Plain(u64),
    Int(u64, u64),
    Type(u64, TypeId),
    Range(u64, Option<IntRange>),
    String(StringAttribute),
}

impl Bitcode<'_> {
    pub(super) fn read_attribute_groups(
        &self,
        extent: Extent,
        pool: &mut AttributePool,
    ) -> Fallible<Groups> {
        let (mut block, mut record) = (self.stream.enter(extent), Vec::new());
        let mut groups = Groups::new();
        while block.next_record(&mut record)?.is_some() {
            let mut fields = Fields(&record);
            let (number, slot) = (fields.next()?, fields.next()?);
            let group = if slot == FUNCTION_SLOT {
                pool.functions.push(self.function_attributes(fields)?);
                Group::Function(pool.functions.len() as u32 - 1)
            } else if slot <= limits::PARAMETERS.into() {
                Group::Slot(slot as usize, self.param_attributes(fields)?)
            } else {
                bail!("a function may have {} parameters at most", limits::PARAMETERS);
            };
            groups.insert(number, group);
        }
        Ok(groups)
    }

    pub(super) fn read_attribute_lists(
        &mut self,
        extent: Extent,
        groups: &Groups,
        pool: &mut AttributePool,
    ) -> Fallible<()> {
        let (mut block, mut record) = (self.stream.enter(extent), Vec::new());
        while block.next_record(&mut record)?.is_some() {
            let (mut function, start) = (0, pool.slots.len());
            for number in &record {
                match *groups
                    .get(number)
                    .ok_or_else(|| malformed("an undefined attribute group"))?
                {
                    Group::Function(index) => function = index,
                    Group::Slot(slot, attributes) => {
                        let len = pool.slots.len().max(start + slot + 1);
                        pool.slots.resize(len, ParamAttributes::default());
                        pool.slots[start + slot] = attributes;
                    }
                }
            }
            // Each slot stands for a parameter or an argument, which takes room in the file.
            if pool.slots.len() > self.stream.len() * 4 + limits::PARAMETERS as usize {
                return Err(malformed("attributes for more parameters than there are"));
            }
            let slots = List::since(start, &pool.slots);
            self.attribute_lists.push(AttributeList {
                function,
                slots,
                ..AttributeList::default()
            });
        }
        Ok(())
    }

    fn function_attributes(&self, mut fields: Fields<'_>) -> Fallible<FunctionAttributes> {
        let mut attributes = FunctionAttributes::default();
        while !fields.is_empty() {
            match self.attribute(&mut fields)? {
                Attribute::Int(MEMORY, effects) => attributes.memory = memory_effects(effects),
                Attribute::Int(ALIGN_STACK, bytes) => {
                    attributes.stack_align = Some(Align::from_bytes(bytes)?)
                }
                Attribute::Int(ALLOCATION_KIND, kind) => {
                    attributes.flags.set(FunctionFlags::ALLOCATES_ZEROS, kind & ZEROED != 0)
                }
                Attribute::Plain(code) | Attribute::Int(code, _) => {
                    attributes.flags |= FunctionFlags::from_code(code).unwrap_or_default();
                    if let Some(older) = MemoryEffects::OLDER.iter().find(|older| older.1 == code) {
                        attributes.memory &= older.2;
                    }
                }
                Attribute::String(string) => attributes.strings.push(string),
                Attribute::Type(..) | Attribute::Range(..) => {}
            }
        }
        Ok(attributes)
    }

    fn param_attributes(&self, mut fields: Fields<'_>) -> Fallible<ParamAttributes> {
        let mut attributes = ParamAttributes::default();
        while !fields.is_empty() {
            match self.attribute(&mut fields)? {
                Attribute::Plain(code) => {
                    attributes.flags |= ParamFlags::from_code(code).unwrap_or_default()
                }
                Attribute::Type(code, ty) => {
                    attributes.flags |= ParamFlags::from_code(code).unwrap_or_default();
                    attributes.pointee = Some(ty);
                }
                Attribute::Int(ALIGN, bytes) => attributes.align = Some(Align::from_bytes(bytes)?),
                Attribute::Int(ALIGN_STACK, bytes) => {
                    attributes.stack_align = Some(Align::from_bytes(bytes)?)
                }
                Attribute::Int(DEREFERENCEABLE, bytes) => attributes.dereferenceable = bytes,
                Attribute::Int(CAPTURES, parts) => {
                    attributes.flags.set(ParamFlags::NO_CAPTURE, parts & PROVENANCE == 0)
                }
                Attribute::Int(NO_FP_CLASS, classes) => attributes.no_fp_class = classes as u16,
                Attribute::Range(RANGE, range) => attributes.range = range,
                Attribute::Int(..) | Attribute::Range(..) | Attribute::String(_) => {}
            }
        }
        Ok(attributes)
    }

    fn attribute(&self, fields: &mut Fields<'_>) -> Fallible<Attribute> {
        Ok(match fields.next()? {
            0 | 5 => Attribute::Plain(fields.next()?),
            1 => Attribute::Int(fields.next()?, fields.next()?),
            3 => Attribute::String(StringAttribute {
                key: terminated(fields)?,
                value: Box::default(),
            }),
            4 => Attribute::String(StringAttribute {
                key: terminated(fields)?,
                value: terminated(fields)?,
            }),
            6 => Attribute::Type(fields.next()?, self.ty(fields.next()?)?),
            7 => {
                let (code, bits) = (fields.next()?, fields.next()?);
                Attribute::Range(code, range(fields, bits)?)
            }
            8 => {
                let (code, count, bits) = (fields.next()?, fields.next()?, fields.next()?);
                for _ in 0..count {
                    range(fields, bits)?;
                }
                Attribute::Range(code, None)
            }
            _ => return Err(malformed("an unknown kind of attribute")),
        })
    }
}

/// Takes a string that ends in a zero.
fn terminated(fields: &mut Fields<'_>) -> Fallible<Box<[u8]>> {
    let len = fields.0.iter().take_while(|&&field| field != 0).count();
    let string = text(fields.take(len as u64)?).collect();
    fields.next()?;
    Ok(string)
}

/// Takes the bounds of a range of integers that are `bits` wide.
pub(super) fn range(fields: &mut Fields<'_>, bits: u64) -> Fallible<Option<IntRange>> {
    if bits <= 64 {
        return Ok(IntRange::new(bits, fields.signed()?, fields.signed()?));
    }
    let word_counts = fields.next()?;
    fields.take((word_counts & 0xffff_ffff) + (word_counts >> 32))?;
    Ok(None)
}

/// Decodes two bits for each kind of memory. The top byte is the version of the encoding.
fn memory_effects(field: u64) -> MemoryEffects {
    let bits = if field >> 56 == 0 {
        // `errno` was part of the other memory.
        field & 0x3f | (field & 0x30) << 2
    } else {
        // A target's own state counts as inaccessible memory.
        field & 0xff | ((field >> 8 | field >> 10) & 3) << 2
    };
    MemoryEffects::from_bits_retain(bits as u8)
}
