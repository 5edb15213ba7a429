//! What both readers need in filling a body: result types, shuffle masks and attached metadata.
//!
//! These run before the verifier, so they trust no operand.

use cranelift_entity::EntityRef;

use super::{
    AliasHints, Align, Body, Constant, Flags, GlobalId, Hints, InstId, IntRange, List, Location,
    Metadata, MetadataId, MetadataRef, Module, Op, POISON_LANE, Stored, Type, TypeId, Types, Value,
};
use crate::error::{Fallible, bail};

/// A kind of attached metadata that Sedge reads.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Attachment {
    Debug,
    Profile,
    Range,
    Align,
    Associated,
    Flag(Flags),
    TypeTag,
    Scopes,
    ApartFrom,
}

impl Attachment {
    /// The kind that is written `!name`.
    pub fn from_name(name: &[u8]) -> Option<Self> {
        Some(match name {
            b"dbg" => Self::Debug,
            b"prof" => Self::Profile,
            b"range" => Self::Range,
            b"align" => Self::Align,
            b"associated" => Self::Associated,
            b"tbaa" => Self::TypeTag,
            b"alias.scope" => Self::Scopes,
            b"noalias" => Self::ApartFrom,
            b"unpredictable" => Self::Flag(Flags::UNPREDICTABLE),
            b"invariant.load" => Self::Flag(Flags::INVARIANT_LOAD),
            b"nontemporal" => Self::Flag(Flags::NON_TEMPORAL),
            b"nonnull" => Self::Flag(Flags::NON_NULL),
            b"noundef" => Self::Flag(Flags::NO_UNDEF),
            _ => return None,
        })
    }

    /// Whether `body` has a use for it.
    #[inline]
    pub fn is_wanted_by(self, body: &Body) -> bool {
        body.reads_alias_hints || !matches!(self, Self::TypeTag | Self::Scopes | Self::ApartFrom)
    }
}

impl Types {
    /// The result type of a comparison of two `operand`s.
    #[inline]
    pub(crate) fn comparison_type(&self, operand: TypeId) -> Fallible<TypeId> {
        self.with_lanes(TypeId::I1, self.lanes(operand).1)
    }

    /// The result type of a `getelementptr` so far, once it has an index of type `index`.
    #[inline]
    pub(crate) fn indexed_pointer_type(&self, pointer: TypeId, index: TypeId) -> Fallible<TypeId> {
        match self.lanes(index).1 {
            None => Ok(pointer),
            Some(_) if self.lanes(pointer).1.is_some() => Ok(pointer),
            lanes => self.with_lanes(pointer, lanes),
        }
    }

    /// The type of the member that the `indices` of an `extractvalue` or `insertvalue` lead to.
    pub(crate) fn member_at(&self, aggregate: TypeId, indices: &[u32]) -> Fallible<TypeId> {
        indices.iter().try_fold(aggregate, |ty, &index| match self.member(ty, index.into()) {
            Some(member) if self.lanes(ty).1.is_none() => Ok(member),
            _ => bail!("`{}` has no member {index}", self.display(ty)),
        })
    }

    /// The result type of a `cmpxchg` on a `value`.
    pub(crate) fn exchange_type(&self, value: TypeId) -> Fallible<TypeId> {
        self.intern(Type::Struct { fields: [value, TypeId::I1][..].into(), packed: false })
    }

    /// The constant of type `ty` that has all bits zero.
    pub(crate) fn zero(&self, ty: TypeId) -> Stored {
        match self[ty] {
            Type::Int(..=64) => Stored::Int(0),
            Type::Int(_) => Stored::WideInt(List::default()),
            Type::Float(_) => Stored::float(0),
            _ => Stored::Zero,
        }
    }
}

impl Body {
    /// Stores the lanes of the constant `mask` of a `shufflevector`.
    pub(crate) fn shuffle_mask(&mut self, module: &Module<'_>, mask: Value) -> Fallible<List<u32>> {
        let mut numbers = std::mem::take(&mut self.numbers);
        let start = numbers.len();
        let valid = self.push_mask(module, mask, &mut numbers);
        self.numbers = numbers;
        match valid {
            Some(()) => Ok(List::since(start, &self.numbers)),
            None => bail!("the mask of a `shufflevector` must be a constant vector of `i32`"),
        }
    }

    /// Adds the lanes of a shuffle's `mask` to `out`, or says that it is no such constant.
    pub(crate) fn push_mask(
        &self,
        module: &Module<'_>,
        mask: Value,
        out: &mut Vec<u32>,
    ) -> Option<()> {
        let constant = self.constant(module, mask)?;
        let (TypeId::I32, Some(len)) = module.types.lanes(self.type_of(module, mask)) else {
            return None;
        };
        let lane = |constant| match constant {
            Constant::Int(index) => Some(index as u32),
            Constant::Zero => Some(0),
            Constant::Undef | Constant::Poison => Some(POISON_LANE),
            _ => None,
        };
        let repeat = |index| std::iter::repeat_n(index, len as usize);
        match constant {
            Constant::Data(bytes) => {
                out.extend(bytes.as_chunks().0.iter().map(|&b| u32::from_le_bytes(b)))
            }
            Constant::Aggregate(members) => {
                for &member in members {
                    out.push(lane(self.constant(module, member)?)?);
                }
            }
            Constant::Splat(member) => out.extend(repeat(lane(self.constant(module, member)?)?)),
            whole => out.extend(repeat(lane(whole)?)),
        }
        Some(())
    }

    /// The location that `node` is, if it is one.
    pub(crate) fn location_at(&self, module: &Module<'_>, node: MetadataRef) -> Option<Location> {
        self.metadata(module, node).debug()?.location()
    }

    /// Gives `inst` a source location.
    #[inline]
    pub(crate) fn set_location(&mut self, inst: InstId, location: Location) {
        if self.locations.len() <= inst.index() {
            self.locations.resize(inst.index() + 1, None);
        }
        self.locations[inst.index()] = Some(location);
    }

    /// Attaches `node` to the function itself.
    pub(crate) fn attach_to_function(
        &mut self,
        module: &Module<'_>,
        kind: Attachment,
        node: MetadataId,
    ) {
        match kind {
            Attachment::Debug => self.subprogram = Some(node),
            Attachment::Associated => self.associated = self.associated_global(module, node),
            _ => {}
        }
    }

    /// The global that an `!associated` node names.
    pub(crate) fn associated_global(
        &self,
        module: &Module<'_>,
        node: MetadataId,
    ) -> Option<GlobalId> {
        match self.metadata(module, *self.metadata(module, Some(node)).operands().first()?) {
            Metadata::Value(value) => value.as_global(),
            _ => None,
        }
    }

    /// Attaches `node` to `inst`. A hint that does not have the expected shape is dropped.
    pub(crate) fn attach(
        &mut self,
        module: &Module<'_>,
        inst: InstId,
        kind: Attachment,
        node: MetadataId,
    ) {
        let operands = self.metadata(module, Some(node)).operands();
        let int = |operand: Option<&MetadataRef>| self.metadata_int(module, *operand?);
        match kind {
            Attachment::Flag(flag) => self.insts[inst].flags |= flag,
            Attachment::Debug => {
                if let Some(location) = self.location_at(module, Some(node)) {
                    self.set_location(inst, location);
                }
            }
            Attachment::Range => {
                // The ranges are in order and only the last may wrap, so this one covers them all.
                let bits = module.types.layout(module.types.lanes(self[inst].ty).0).bits;
                let bounds = int(operands.first()).zip(int(operands.last()));
                self.hints_mut(inst).range =
                    bounds.and_then(|(low, high)| IntRange::new(bits, low, high));
            }
            Attachment::Align => {
                self.hints_mut(inst).align =
                    int(operands.first()).and_then(|bytes| Align::from_bytes(bytes).ok());
            }
            Attachment::Profile => self.attach_weights(module, inst, node),
            Attachment::Associated => {}
            _ if !kind.is_wanted_by(self) => {}
            Attachment::TypeTag => self.alias_hints_mut(inst).tag = Some(node),
            Attachment::Scopes => self.alias_hints_mut(inst).scopes = Some(node),
            Attachment::ApartFrom => self.alias_hints_mut(inst).apart_from = Some(node),
        }
    }

    fn alias_hints_mut(&mut self, inst: InstId) -> &mut AliasHints {
        if self.alias_hints.len() <= inst.index() {
            self.alias_hints.resize(inst.index() + 1, AliasHints::default());
        }
        &mut self.alias_hints[inst.index()]
    }

    fn attach_weights(&mut self, module: &Module<'_>, inst: InstId, node: MetadataId) {
        let mut expected = if matches!(self[inst].op, Op::Select { .. }) { 2 } else { 0 };
        self.for_each_successor(&self[inst].op, |_| expected += 1);
        let mut numbers = std::mem::take(&mut self.numbers);
        let start = numbers.len();
        if let [name, weights @ ..] = self.metadata(module, Some(node)).operands()
            && self.metadata(module, *name).text() == b"branch_weights"
        {
            // A string may come first, to say where the weights are from.
            let weights = weights.iter().filter_map(|&weight| self.metadata_int(module, weight));
            numbers.extend(weights.map(|weight| u32::try_from(weight).unwrap_or(u32::MAX)));
        }
        if numbers.len() - start == expected {
            self.hints_mut(inst).weights = List::since(start, &numbers);
        }
        self.numbers = numbers;
    }

    pub(crate) fn metadata_int(&self, module: &Module<'_>, node: MetadataRef) -> Option<u64> {
        let Metadata::Value(value) = self.metadata(module, node) else { return None };
        self.int(module, value)
    }

    fn hints_mut(&mut self, inst: InstId) -> &mut Hints {
        if self.insts[inst].hints == 0 {
            self.hints.push(Hints::default());
            self.insts[inst].hints = self.hints.len() as u32;
        }
        &mut self.hints[self.insts[inst].hints as usize - 1]
    }
}
