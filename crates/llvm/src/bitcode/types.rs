//! The table of types.

use super::Bitcode;
use super::stream::{Extent, Fields, malformed};
use crate::error::Fallible;
use crate::ir::{FloatKind, Signature, Type, TypeId, TypeList, Types};

const COUNT: u64 = 1;
const VOID: u64 = 2;
const FLOAT: u64 = 3;
const DOUBLE: u64 = 4;
const LABEL: u64 = 5;
const OPAQUE: u64 = 6;
const INTEGER: u64 = 7;
const TYPED_POINTER: u64 = 8;
const HALF: u64 = 10;
const ARRAY: u64 = 11;
const VECTOR: u64 = 12;
const X86_FP80: u64 = 13;
const FP128: u64 = 14;
const PPC_FP128: u64 = 15;
const METADATA: u64 = 16;
const X86_MMX: u64 = 17;
const LITERAL_STRUCT: u64 = 18;
const STRUCT_NAME: u64 = 19;
const NAMED_STRUCT: u64 = 20;
const FUNCTION: u64 = 21;
const TOKEN: u64 = 22;
const BFLOAT: u64 = 23;
const X86_AMX: u64 = 24;
const POINTER: u64 = 25;
const TARGET_EXTENSION: u64 = 26;

impl Bitcode<'_> {
    pub(super) fn read_types(&mut self, extent: Extent, types: &mut Types) -> Fallible<()> {
        let (mut block, mut record) = (self.stream.enter(extent), Vec::new());
        while let Some(code) = block.next_record(&mut record)? {
            if !matches!(code, COUNT | STRUCT_NAME) {
                let ty = self.decode_type(code, Fields(&record))?;
                self.types.push(types.intern(ty)?);
            }
        }
        types.settle();
        Ok(())
    }

    fn decode_type(&self, code: u64, mut fields: Fields<'_>) -> Fallible<Type> {
        let list = |fields: Fields<'_>| {
            fields.0.iter().map(|&id| self.ty(id)).collect::<Fallible<TypeList>>()
        };
        // What does not fit is past every limit, and is refused when the type is interned.
        let narrow = |field: u64| u32::try_from(field).unwrap_or(u32::MAX);
        Ok(match code {
            VOID => Type::Void,
            LABEL => Type::Label,
            METADATA => Type::Metadata,
            TOKEN => Type::Token,
            OPAQUE => Type::Opaque,
            HALF => Type::Float(FloatKind::Half),
            BFLOAT => Type::Float(FloatKind::BFloat),
            FLOAT => Type::Float(FloatKind::Single),
            DOUBLE => Type::Float(FloatKind::Double),
            X86_FP80 => Type::Float(FloatKind::X87),
            FP128 => Type::Float(FloatKind::Quad),
            PPC_FP128 => Type::Float(FloatKind::DoubleDouble),
            INTEGER => Type::Int(narrow(fields.next()?)),
            POINTER => Type::Ptr { address_space: narrow(fields.next()?) },
            TYPED_POINTER => {
                let _pointee = fields.next()?;
                Type::Ptr { address_space: narrow(fields.optional()) }
            }
            ARRAY => Type::Array { len: fields.next()?, element: self.ty(fields.next()?)? },
            VECTOR => {
                let vector =
                    Type::Vector { len: narrow(fields.next()?), element: self.ty(fields.next()?)? };
                if fields.optional() == 0 { vector } else { Type::Unsupported("a scalable vector") }
            }
            LITERAL_STRUCT | NAMED_STRUCT => {
                Type::Struct { packed: fields.next()? != 0, fields: list(fields)? }
            }
            FUNCTION => Type::Function(Signature {
                variadic: fields.next()? != 0,
                result: self.ty(fields.next()?)?,
                params: list(fields)?,
            }),
            X86_MMX => Type::Vector { element: TypeId::I64, len: 1 },
            X86_AMX => Type::Unsupported("`x86_amx`"),
            TARGET_EXTENSION => Type::Unsupported("a target extension type"),
            _ => return Err(malformed("an unknown kind of type")),
        })
    }
}
