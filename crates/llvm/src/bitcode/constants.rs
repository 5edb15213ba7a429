//! A block of constants, of the module or of a function.

use super::stream::{Block, Entry, Extent, Fields, choose, decode_signed, malformed, text};
use super::{Bitcode, Numbering, attributes, operators};
use crate::error::{Error, Fallible, bail};
use crate::ir::{
    AsmFlags, BlockId, ConstantPool, FloatKind, GlobalId, List, Retired, Stored, Type, TypeId,
    Types, Value,
};
use crate::limits;

const SET_TYPE: u64 = 1;
const NULL: u64 = 2;
const UNDEF: u64 = 3;
const INTEGER: u64 = 4;
const WIDE_INTEGER: u64 = 5;
const FLOAT: u64 = 6;
const AGGREGATE: u64 = 7;
const STRING: u64 = 8;
const C_STRING: u64 = 9;
const BINARY: u64 = 10;
const CAST: u64 = 11;
const PLAIN_ADDRESS: u64 = 12;
const SELECT: u64 = 13;
const EXTRACT_ELEMENT: u64 = 14;
const INSERT_ELEMENT: u64 = 15;
const SHUFFLE: u64 = 16;
const COMPARE: u64 = 17;
const RESIZING_SHUFFLE: u64 = 19;
const IN_BOUNDS_ADDRESS: u64 = 20;
const BLOCK_ADDRESS: u64 = 21;
const DATA: u64 = 22;
const MARKED_INDEX_ADDRESS: u64 = 24;
const NEGATE: u64 = 25;
const POISON: u64 = 26;
const DSO_LOCAL_EQUIVALENT: u64 = 27;
const NO_CFI: u64 = 29;
const INLINE_ASM: u64 = 30;
const IN_RANGE_ADDRESS: u64 = 31;
const ADDRESS: u64 = 32;
const POINTER_AUTHENTICATION: u64 = 33;
const POINTER_AUTHENTICATION_2: u64 = 34;

fn block_id(field: u64) -> BlockId {
    BlockId::from_u32(field.min(limits::VALUES.into()) as u32)
}

impl Bitcode<'_> {
    /// Adds the block addresses in a block of constants to `found`, and decodes nothing else.
    pub(super) fn find_block_addresses(
        &self,
        extent: Extent,
        record: &mut Vec<u64>,
        found: &mut Vec<(GlobalId, BlockId)>,
    ) -> Fallible<()> {
        let mut block = self.stream.enter(extent);
        loop {
            match block.next()? {
                Entry::Record(BLOCK_ADDRESS) => {
                    block.read_fields(record)?;
                    if let [_, function, number, ..] = record[..] {
                        found.push((self.numbering.expect_global(function)?, block_id(number)));
                    }
                }
                Entry::Record(_) => block.skip_fields()?,
                Entry::Block(_) => {}
                Entry::End => return Ok(()),
            }
        }
    }
}

/// The state of reading one block of constants.
pub(super) struct ConstantReader<'r> {
    bitcode: &'r Bitcode<'r>,
    types: &'r Types,
    pool: &'r mut ConstantPool,
    /// Lets the block's constants run on without end, since they may refer forward.
    numbering: Numbering,
    /// One more than the highest number referred to.
    referred: u64,
    /// The vectors that were written as one number, with that number's type and value.
    splats: Vec<(usize, TypeId, Stored)>,
}

impl<'r> ConstantReader<'r> {
    /// Reads a block into the empty `pool`, and extends `numbering` by its constants.
    pub fn read(
        bitcode: &'r Bitcode<'r>,
        types: &'r Types,
        extent: Extent,
        pool: &'r mut ConstantPool,
        numbering: &mut Numbering,
        record: &mut Vec<u64>,
    ) -> Fallible<()> {
        if !pool.entries.is_empty() {
            return Err(malformed("a second block of constants"));
        }
        let shared = pool.shared;
        let first = if shared { numbering.globals } else { numbering.arguments };
        let ending_at = |end| match shared {
            true => Numbering { module_constants: end, ..*numbering },
            false => Numbering { local_constants: end, ..*numbering },
        };
        let open = ending_at(u64::MAX);
        let mut reader =
            Self { bitcode, types, pool, numbering: open, referred: 0, splats: Vec::new() };
        reader.read_records(bitcode.stream.enter(extent), record)?;

        let Self { pool, referred, splats, .. } = reader;
        let end = first + pool.entries.len() as u64;
        if referred > end {
            return Err(malformed("a reference to a constant that does not exist"));
        }
        *numbering = ending_at(end);
        // Lanes have no numbers in the file, so they come after all that do.
        for (vector, ty, lane) in splats {
            pool.entries[vector].1 = Stored::Splat(pool.push(ty, lane));
        }
        if pool.entries.len() > limits::VALUES as usize || u32::try_from(pool.bytes.len()).is_err()
        {
            bail!("the module has too many constants");
        }
        Ok(())
    }

    fn read_records(&mut self, mut block: Block<'_, '_>, record: &mut Vec<u64>) -> Fallible<()> {
        let mut ty = TypeId::I32;
        loop {
            let constant = match block.next()? {
                Entry::End => return Ok(()),
                Entry::Block(_) => continue,
                Entry::Record(code @ (STRING | C_STRING | DATA)) => {
                    self.data(&mut block, code, ty)?
                }
                Entry::Record(code) => {
                    block.read_fields(record)?;
                    if code == SET_TYPE {
                        ty = self.bitcode.ty(Fields(record).next()?)?;
                        continue;
                    }
                    self.constant(code, Fields(record), ty)?
                }
            };
            self.pool.push(ty, constant);
        }
    }

    /// Decodes an array of numbers straight into bytes, as it may be huge.
    fn data(&mut self, block: &mut Block<'_, '_>, code: u64, ty: TypeId) -> Fallible<Stored> {
        let bytes = &mut self.pool.bytes;
        let start = bytes.len();
        match self.types.member(ty, 0).map(|element| self.types.layout(element).bits) {
            Some(8) => block.for_each_field(|field| bytes.push(field as u8))?,
            Some(bits @ (16 | 32 | 64)) => block.for_each_field(|field| {
                bytes.extend_from_slice(&field.to_le_bytes()[..bits as usize / 8]);
            })?,
            _ => return Err(malformed("data of a type that is not an array of numbers")),
        }
        if code == C_STRING {
            bytes.push(0);
        }
        Ok(Stored::Data(List::since(start, bytes)))
    }

    fn constant(&mut self, code: u64, mut fields: Fields<'_>, ty: TypeId) -> Fallible<Stored> {
        Ok(match code {
            NULL => self.types.zero(ty),
            UNDEF => Stored::Undef,
            POISON => Stored::Poison,
            INTEGER | WIDE_INTEGER | FLOAT => {
                let (lane, len) = self.types.lanes(ty);
                let number = self.number(code, fields, lane)?;
                if len.is_some() {
                    self.splats.push((self.pool.entries.len(), lane, number));
                }
                number
            }
            AGGREGATE => Stored::Aggregate(self.operands(fields.0.iter())?),
            BLOCK_ADDRESS | DSO_LOCAL_EQUIVALENT | NO_CFI => {
                let _function_type = fields.next()?;
                let function = self.numbering.expect_global(fields.next()?)?;
                match code {
                    DSO_LOCAL_EQUIVALENT => Stored::DsoLocalEquivalent(function),
                    NO_CFI => Stored::NoCfi(function),
                    _ => Stored::BlockAddress { function, block: block_id(fields.next()?) },
                }
            }
            INLINE_ASM => {
                let _signature = fields.next()?;
                let flags = AsmFlags::from_bits_truncate(fields.next()? as u8);
                let mut string = || {
                    let len = fields.next()?;
                    Fallible::Ok(List::append(&mut self.pool.bytes, text(fields.take(len)?)))
                };
                Stored::InlineAsm { template: string()?, constraints: string()?, flags }
            }
            POINTER_AUTHENTICATION | POINTER_AUTHENTICATION_2 => {
                return Err(Error::unsupported("a `ptrauth` constant"));
            }
            _ => self.expression(code, fields, ty)?,
        })
    }

    fn number(&mut self, code: u64, mut fields: Fields<'_>, ty: TypeId) -> Fallible<Stored> {
        Ok(match (code, &self.types[ty]) {
            (INTEGER, &Type::Int(bits @ ..=64)) => {
                Stored::Int(fields.signed()? & u64::MAX >> (64 - bits))
            }
            // Zig's writer gives a wide integer one word if that is enough.
            (INTEGER | WIDE_INTEGER, &Type::Int(bits @ 65..)) => {
                let words = fields.0.iter().zip((0..bits).step_by(64));
                let words = words.map(|(&word, low)| {
                    decode_signed(word) & u64::MAX >> 64u32.saturating_sub(bits - low)
                });
                Stored::WideInt(List::append(&mut self.pool.words, words))
            }
            (FLOAT, &Type::Float(kind)) => {
                let (first, second) = (u128::from(fields.next()?), u128::from(fields.optional()));
                let bits = if kind == FloatKind::X87 {
                    first << 16 | second & 0xffff
                } else {
                    second << 64 | first
                };
                Stored::float(bits & u128::MAX >> (128 - kind.bits()))
            }
            _ => return Err(malformed("a number does not fit its type")),
        })
    }

    fn expression(&mut self, code: u64, mut fields: Fields<'_>, ty: TypeId) -> Fallible<Stored> {
        let fields = &mut fields;
        Ok(match code {
            BINARY => {
                let is_float = matches!(self.types[self.types.lanes(ty).0], Type::Float(_));
                let op = operators::binary(fields.next()?, is_float)?;
                Stored::Binary { op, lhs: self.operand(fields)?, rhs: self.operand(fields)? }
            }
            CAST => Stored::Cast {
                op: fields.choose(&operators::CASTS)?,
                value: self.typed_operand(fields)?,
            },
            PLAIN_ADDRESS | IN_BOUNDS_ADDRESS | MARKED_INDEX_ADDRESS | IN_RANGE_ADDRESS
            | ADDRESS => {
                let source = self.bitcode.ty(fields.next()?)?;
                let flags = operators::address_flags(match code {
                    PLAIN_ADDRESS | IN_BOUNDS_ADDRESS => (code == IN_BOUNDS_ADDRESS).into(),
                    // The other bits say which index is `inrange`.
                    MARKED_INDEX_ADDRESS => fields.next()? & 1,
                    _ => fields.next()?,
                });
                if code == IN_RANGE_ADDRESS {
                    let bits = fields.next()?;
                    attributes::range(fields, bits)?;
                }
                let base = self.typed_operand(fields)?;
                let indices = self.operands(fields.0.iter().skip(1).step_by(2))?;
                Stored::GetElementPtr { source, base, indices, flags }
            }
            EXTRACT_ELEMENT => Stored::ExtractElement {
                vector: self.typed_operand(fields)?,
                index: self.typed_operand(fields)?,
            },
            INSERT_ELEMENT => Stored::InsertElement {
                vector: self.operand(fields)?,
                element: self.operand(fields)?,
                index: self.typed_operand(fields)?,
            },
            SHUFFLE | RESIZING_SHUFFLE => Stored::ShuffleVector {
                first: if code == SHUFFLE {
                    self.operand(fields)?
                } else {
                    self.typed_operand(fields)?
                },
                second: self.operand(fields)?,
                mask: self.operand(fields)?,
            },
            _ => Stored::Retired(self.retired_expression(code, fields)?),
        })
    }

    fn retired_expression(&mut self, code: u64, fields: &mut Fields<'_>) -> Fallible<Retired> {
        Ok(match code {
            SELECT => Retired::Select {
                condition: self.operand(fields)?,
                if_true: self.operand(fields)?,
                if_false: self.operand(fields)?,
            },
            COMPARE => {
                let (lhs, rhs, code) =
                    (self.typed_operand(fields)?, self.operand(fields)?, fields.next()?);
                match code.checked_sub(operators::FIRST_INT_PREDICATE) {
                    Some(code) => Retired::ICmp {
                        predicate: choose(&operators::INT_PREDICATES, code)?,
                        lhs,
                        rhs,
                    },
                    None => Retired::FCmp {
                        predicate: choose(&operators::FLOAT_PREDICATES, code)?,
                        lhs,
                        rhs,
                    },
                }
            }
            NEGATE => {
                let _operator = fields.next()?;
                Retired::FNeg(self.operand(fields)?)
            }
            _ => {
                return Err(Error::unsupported(format_args!(
                    "a constant of kind {code}, which LLVM 14 to 22 do not write"
                )));
            }
        })
    }

    fn refer(&mut self, number: u64) -> Fallible<Value> {
        self.referred = self.referred.max(number.saturating_add(1));
        self.numbering.expect_constant(number)
    }

    fn operand(&mut self, fields: &mut Fields<'_>) -> Fallible<Value> {
        self.refer(fields.next()?)
    }

    /// Takes an operand that follows its type.
    fn typed_operand(&mut self, fields: &mut Fields<'_>) -> Fallible<Value> {
        fields.next()?;
        self.operand(fields)
    }

    fn operands<'f>(&mut self, numbers: impl Iterator<Item = &'f u64>) -> Fallible<List<Value>> {
        let start = self.pool.operands.len();
        for &number in numbers {
            let operand = self.refer(number)?;
            self.pool.operands.push(operand);
        }
        Ok(List::since(start, &self.pool.operands))
    }
}
