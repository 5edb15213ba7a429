//! Interned types with their layout.
//!
//! Types are compared by structure, so two ids are equal exactly when their types are; the names
//! of structures are dropped. A function written in text may mention a type for the first time
//! while other threads read theirs, so the table can grow behind `&self`. Ids made then depend on
//! timing: never let their order reach the output.

use std::fmt;
use std::ops::Index;
use std::sync::{Mutex, PoisonError};

use cranelift_entity::{EntityRef, entity_impl};
use hashbrown::HashMap;
use smallvec::SmallVec;

use super::{Align, Alignments, DataLayout};
use crate::error::{Fallible, bail};
use crate::limits;

/// A type of a module. Index [`Types`] with it to get the [`Type`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct TypeId(u32);
entity_impl!(TypeId, "type");

/// Defines the types that have the same id in every module.
macro_rules! common_types {
    ($($id:literal $name:ident = $ty:expr;)*) => {
        impl TypeId {
            $(#[doc = concat!("`", stringify!($ty), "`, in every module.")]
            pub const $name: Self = Self($id);)*
        }
        const COMMON_TYPES: &[Type] = &[$($ty),*];
    };
}

common_types! {
    0 VOID = Type::Void;
    1 LABEL = Type::Label;
    2 METADATA = Type::Metadata;
    3 TOKEN = Type::Token;
    4 I1 = Type::Int(1);
    5 I8 = Type::Int(8);
    6 I16 = Type::Int(16);
    7 I32 = Type::Int(32);
    8 I64 = Type::Int(64);
    9 I128 = Type::Int(128);
    10 PTR = Type::Ptr { address_space: 0 };
    11 FLOAT = Type::Float(FloatKind::Single);
    12 DOUBLE = Type::Float(FloatKind::Double);
}

/// A floating-point format.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum FloatKind {
    Half,
    BFloat,
    Single,
    Double,
    X87,
    Quad,
    /// PowerPC's pair of doubles.
    DoubleDouble,
}

impl FloatKind {
    /// The number of bits that carry the value.
    pub fn bits(self) -> u32 {
        match self {
            Self::Half | Self::BFloat => 16,
            Self::Single => 32,
            Self::Double => 64,
            Self::X87 => 80,
            Self::Quad | Self::DoubleDouble => 128,
        }
    }

    /// The name of the type in text.
    pub fn name(self) -> &'static str {
        match self {
            Self::Half => "half",
            Self::BFloat => "bfloat",
            Self::Single => "float",
            Self::Double => "double",
            Self::X87 => "x86_fp80",
            Self::Quad => "fp128",
            Self::DoubleDouble => "ppc_fp128",
        }
    }
}

/// The fields of a structure or the parameters of a function.
pub type TypeList = SmallVec<[TypeId; 6]>;

/// The type of a function or a call.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Signature {
    pub result: TypeId,
    pub params: TypeList,
    pub variadic: bool,
}

/// The structure of a type.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum Type {
    Void,
    Label,
    Metadata,
    Token,
    /// An integer of this many bits.
    Int(u32),
    Float(FloatKind),
    Ptr {
        address_space: u32,
    },
    /// A vector of a fixed length. Its lanes are integers, floats or pointers.
    Vector {
        element: TypeId,
        len: u32,
    },
    Array {
        element: TypeId,
        len: u64,
    },
    Struct {
        fields: TypeList,
        packed: bool,
    },
    Function(Signature),
    /// A structure whose fields are not known.
    Opaque,
    /// A type that Sedge cannot compile, described for the error that a value of it causes.
    /// Declarations may mention it freely.
    Unsupported(&'static str),
}

/// How a type lies in memory. All is zero for a type without a size.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    /// Whether the type has a size, so that it can be loaded, stored and allocated.
    pub sized: bool,
    /// The number of bits that carry the value. An aggregate counts its padding too.
    pub bits: u64,
    /// The distance in bytes between elements of an array of this type.
    pub size: u64,
    /// The alignment that the ABI demands.
    pub align: Align,
    /// The alignment for a variable or `alloca` that states none.
    pub preferred_align: Align,
    /// The offset in bytes of each field of a structure.
    pub offsets: Box<[u64]>,
}

impl Layout {
    /// The number of bytes that a store of this type may write.
    pub fn store_size(&self) -> u64 {
        self.bits.div_ceil(8)
    }

    fn new(bits: u64, alignments: Alignments) -> Self {
        Self {
            sized: true,
            bits,
            size: bits.div_ceil(8).next_multiple_of(alignments.abi.bytes()),
            align: alignments.abi,
            preferred_align: alignments.preferred,
            offsets: Box::default(),
        }
    }
}

#[derive(Debug)]
struct Entry {
    ty: Type,
    layout: Layout,
    depth: u32,
    /// The description of an unsupported type that this one is or contains.
    unsupported: Option<&'static str>,
}

/// The types of a module.
#[derive(Debug)]
pub struct Types {
    data_layout: DataLayout,
    /// The types that were known at the last [`Types::settle`]. Reading these takes no lock.
    settled: Vec<Entry>,
    settled_ids: HashMap<Type, TypeId>,
    recent: boxcar::Vec<Entry>,
    recent_ids: Mutex<HashMap<Type, TypeId>>,
}

impl Types {
    pub(crate) fn new(data_layout: DataLayout) -> Self {
        let mut types = Self {
            data_layout,
            settled: Vec::new(),
            settled_ids: HashMap::new(),
            recent: boxcar::Vec::new(),
            recent_ids: Mutex::default(),
        };
        for ty in COMMON_TYPES {
            types.intern(ty.clone()).expect("the common types are valid");
        }
        types.settle();
        types
    }

    /// Moves all types to the part of the table that is quickest to read.
    pub(crate) fn settle(&mut self) {
        self.settled.extend(std::mem::take(&mut self.recent));
        let recent_ids = self.recent_ids.get_mut().unwrap_or_else(PoisonError::into_inner);
        self.settled_ids.extend(recent_ids.drain());
    }

    /// The id of `ty`, or an error if it is not a valid type.
    pub(crate) fn intern(&self, ty: Type) -> Fallible<TypeId> {
        if let Some(&id) = self.settled_ids.get(&ty) {
            return Ok(id);
        }
        let mut recent_ids = self.recent_ids.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&id) = recent_ids.get(&ty) {
            return Ok(id);
        }
        let entry = self.describe(ty.clone())?;
        let id = TypeId::new(self.settled.len() + self.recent.push(entry));
        recent_ids.insert(ty, id);
        Ok(id)
    }

    #[inline]
    fn entry(&self, id: TypeId) -> &Entry {
        self.settled.get(id.index()).unwrap_or_else(|| self.recent_entry(id))
    }

    #[cold]
    fn recent_entry(&self, id: TypeId) -> &Entry {
        &self.recent[id.index() - self.settled.len()]
    }

    fn describe(&self, ty: Type) -> Fallible<Entry> {
        self.check(&ty)?;
        let (first, rest): (Option<TypeId>, &[TypeId]) = match &ty {
            Type::Vector { element, .. } | Type::Array { element, .. } => (Some(*element), &[]),
            Type::Struct { fields, .. } => (None, fields),
            Type::Function(signature) => (Some(signature.result), &signature.params),
            _ => (None, &[]),
        };
        let parts = || first.iter().chain(rest).map(|&part| self.entry(part));
        let depth = parts().map(|part| part.depth + 1).max().unwrap_or(0);
        if depth > limits::TYPE_DEPTH {
            bail!("types may be nested {} deep at most", limits::TYPE_DEPTH);
        }
        let unsupported = match ty {
            Type::Unsupported(description) => Some(description),
            _ => parts().find_map(|part| part.unsupported),
        };
        Ok(Entry { layout: self.lay_out(&ty)?, ty, depth, unsupported })
    }

    fn check(&self, ty: &Type) -> Fallible<()> {
        let is_storable = |id: TypeId| {
            !matches!(
                self[id],
                Type::Void | Type::Label | Type::Metadata | Type::Token | Type::Function(_)
            )
        };
        let (role, misfit) = match *ty {
            Type::Int(bits) if !(1..=limits::INTEGER_BITS).contains(&bits) => {
                bail!("an integer type must have from 1 to {} bits", limits::INTEGER_BITS)
            }
            Type::Vector { len, .. } if !(1..=limits::VECTOR_LANES).contains(&len) => {
                bail!("a vector must have from 1 to {} lanes", limits::VECTOR_LANES)
            }
            Type::Function(ref signature)
                if signature.params.len() > limits::PARAMETERS as usize =>
            {
                bail!("a function may have {} parameters at most", limits::PARAMETERS)
            }
            Type::Vector { element, .. } => {
                let fits =
                    matches!(self[element], Type::Int(_) | Type::Float(_) | Type::Ptr { .. });
                ("a vector's lane", (!fits).then_some(element))
            }
            Type::Array { element, .. } => {
                ("an array's element", (!is_storable(element)).then_some(element))
            }
            Type::Struct { ref fields, .. } => {
                ("a field", fields.iter().copied().find(|&id| !is_storable(id)))
            }
            Type::Function(Signature { result, .. })
                if matches!(self[result], Type::Label | Type::Metadata | Type::Function(_)) =>
            {
                ("a function's result", Some(result))
            }
            Type::Function(Signature { ref params, .. }) => {
                let is_misfit =
                    |id: &TypeId| matches!(self[*id], Type::Void | Type::Label | Type::Function(_));
                ("a parameter", params.iter().copied().find(is_misfit))
            }
            _ => return Ok(()),
        };
        match misfit {
            Some(misfit) => bail!("{role} cannot have the type `{}`", self.display(misfit)),
            None => Ok(()),
        }
    }

    fn lay_out(&self, ty: &Type) -> Fallible<Layout> {
        let rules = &self.data_layout;
        Ok(match *ty {
            Type::Int(bits) => Layout::new(bits.into(), rules.integer_alignments(bits)),
            Type::Float(kind) => {
                Layout::new(kind.bits().into(), rules.float_alignments(kind.bits()))
            }
            Type::Ptr { address_space } => Layout::new(
                rules.pointer_bits(address_space).into(),
                rules.pointer_alignments(address_space),
            ),
            Type::Vector { element, len } => {
                let bits = self.layout(element).bits * u64::from(len);
                Layout::new(bits, rules.vector_alignments(bits))
            }
            Type::Array { element, len } if self.layout(element).sized => {
                let element = self.layout(element);
                let alignments =
                    Alignments { abi: element.align, preferred: element.preferred_align };
                Layout::new(checked_size(element.size.checked_mul(len))? * 8, alignments)
            }
            Type::Struct { ref fields, packed }
                if fields.iter().all(|&id| self.layout(id).sized) =>
            {
                self.lay_out_struct(fields, packed)?
            }
            _ => Layout::default(),
        })
    }

    fn lay_out_struct(&self, fields: &[TypeId], packed: bool) -> Fallible<Layout> {
        let (mut size, mut align) = (0u64, Align::ONE);
        let mut offsets = Vec::with_capacity(fields.len());
        for field in fields.iter().map(|&field| self.layout(field)) {
            if !packed {
                size = size.next_multiple_of(field.align.bytes());
                align = align.max(field.align);
            }
            offsets.push(size);
            size = checked_size(size.checked_add(field.size))?;
        }
        let least = self.data_layout.aggregates;
        let abi = if packed { align } else { align.max(least.abi) };
        let alignments = Alignments { abi, preferred: align.max(least.preferred) };
        let bits = size.next_multiple_of(align.bytes()) * 8;
        Ok(Layout { offsets: offsets.into(), ..Layout::new(bits, alignments) })
    }

    /// The module's data layout.
    pub fn data_layout(&self) -> &DataLayout {
        &self.data_layout
    }

    /// How `ty` lies in memory.
    #[inline]
    pub fn layout(&self, ty: TypeId) -> &Layout {
        &self.entry(ty).layout
    }

    /// The description of the [`Type::Unsupported`] that `ty` is or contains.
    #[inline]
    pub fn unsupported(&self, ty: TypeId) -> Option<&'static str> {
        self.entry(ty).unsupported
    }

    /// The signature that `ty` is, if it is a function type.
    #[inline]
    pub fn signature(&self, ty: TypeId) -> Option<&Signature> {
        match &self[ty] {
            Type::Function(signature) => Some(signature),
            _ => None,
        }
    }

    /// The type of a lane and the number of lanes of a vector; `ty` and `None` for anything else.
    #[inline]
    pub fn lanes(&self, ty: TypeId) -> (TypeId, Option<u32>) {
        match self[ty] {
            Type::Vector { element, len } => (element, Some(len)),
            _ => (ty, None),
        }
    }

    /// A vector of `lane`, or `lane` itself for no `len`: the inverse of [`Types::lanes`].
    #[inline]
    pub(crate) fn with_lanes(&self, lane: TypeId, len: Option<u32>) -> Fallible<TypeId> {
        len.map_or(Ok(lane), |len| self.intern(Type::Vector { element: lane, len }))
    }

    /// The number of fields, elements or lanes of `ty`, if it is a type that has them.
    pub fn member_count(&self, ty: TypeId) -> Option<u64> {
        match self[ty] {
            Type::Struct { ref fields, .. } => Some(fields.len() as u64),
            Type::Array { len, .. } => Some(len),
            Type::Vector { len, .. } => Some(len.into()),
            _ => None,
        }
    }

    /// The type of the field, element or lane of `ty` at `index`, if there is one.
    pub fn member(&self, ty: TypeId, index: u64) -> Option<TypeId> {
        match self[ty] {
            Type::Struct { ref fields, .. } => fields.get(usize::try_from(index).ok()?).copied(),
            Type::Array { element, len } => (index < len).then_some(element),
            Type::Vector { element, len } => (index < len.into()).then_some(element),
            _ => None,
        }
    }

    /// Shows `ty` as text does, with `...` for what is nested too deeply to be of help.
    pub fn display(&self, ty: TypeId) -> impl fmt::Display {
        fmt::from_fn(move |formatter| self.write(formatter, ty, 4))
    }

    fn write(&self, out: &mut fmt::Formatter<'_>, ty: TypeId, depth: u32) -> fmt::Result {
        let Some(depth) = depth.checked_sub(1) else { return out.write_str("...") };
        let part = |ty: TypeId| fmt::from_fn(move |out| self.write(out, ty, depth));
        let list = |types: &[TypeId], more: bool| {
            const SHOWN: usize = 16;
            let shown = types.iter().take(SHOWN).map(|&ty| part(ty).to_string());
            let ellipsis = (more || types.len() > SHOWN).then(|| "...".to_owned());
            shown.chain(ellipsis).collect::<Vec<_>>().join(", ")
        };
        match &self[ty] {
            Type::Void => out.write_str("void"),
            Type::Label => out.write_str("label"),
            Type::Metadata => out.write_str("metadata"),
            Type::Token => out.write_str("token"),
            Type::Int(bits) => write!(out, "i{bits}"),
            Type::Float(kind) => out.write_str(kind.name()),
            Type::Ptr { address_space: 0 } => out.write_str("ptr"),
            Type::Ptr { address_space } => write!(out, "ptr addrspace({address_space})"),
            Type::Vector { element, len } => write!(out, "<{len} x {}>", part(*element)),
            Type::Array { element, len } => write!(out, "[{len} x {}]", part(*element)),
            Type::Struct { fields, packed: false } => write!(out, "{{ {} }}", list(fields, false)),
            Type::Struct { fields, packed: true } => write!(out, "<{{ {} }}>", list(fields, false)),
            Type::Function(Signature { result, params, variadic }) => {
                write!(out, "{} ({})", part(*result), list(params, *variadic))
            }
            Type::Opaque => out.write_str("opaque"),
            Type::Unsupported(description) => out.write_str(description),
        }
    }
}

impl Index<TypeId> for Types {
    type Output = Type;

    #[inline]
    fn index(&self, id: TypeId) -> &Type {
        &self.entry(id).ty
    }
}

fn checked_size(size: Option<u64>) -> Fallible<u64> {
    match size {
        Some(size) if size <= limits::TYPE_BYTES => Ok(size),
        _ => bail!("a type may take {} bytes at most", limits::TYPE_BYTES),
    }
}
