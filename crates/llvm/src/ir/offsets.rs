//! Where the members of aggregates lie, and how the indices of a `getelementptr` reach them.

use super::{Type, TypeId, Types};

/// What one index of a `getelementptr` adds to the address.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Step {
    /// The index chose the field of a structure at this offset.
    Field { offset: u64 },
    /// The index is to be multiplied by this many bytes.
    Element { stride: u64 },
}

/// Follows the indices of a `getelementptr` into a type.
pub struct Walk<'a> {
    types: &'a Types,
    ty: TypeId,
    /// Whether the first index, which steps over whole objects, is still to come.
    is_outside: bool,
}

impl Walk<'_> {
    /// Takes the next index, whose `value` is asked for only if it chooses a field. Gives nothing if
    /// the index leads nowhere.
    #[inline]
    pub fn step(&mut self, value: impl FnOnce() -> Option<u64>) -> Option<Step> {
        let (types, outer) = (self.types, self.ty);
        if std::mem::take(&mut self.is_outside) {
            return Some(Step::Element { stride: types.layout(outer).size });
        }
        match types[outer] {
            Type::Struct { ref fields, .. } => {
                let index = usize::try_from(value()?).ok()?;
                self.ty = *fields.get(index)?;
                Some(Step::Field { offset: *types.layout(outer).offsets.get(index)? })
            }
            Type::Array { element, .. } | Type::Vector { element, .. } => {
                self.ty = element;
                Some(Step::Element { stride: types.member_offset(outer, 1) })
            }
            _ => None,
        }
    }
}

impl Types {
    /// Starts on the indices of a `getelementptr` over `source`.
    #[inline]
    pub fn walk(&self, source: TypeId) -> Walk<'_> {
        Walk { types: self, ty: source, is_outside: true }
    }

    /// The offset in bytes of the field, element or lane `index` of `ty`, which has one.
    #[inline]
    pub fn member_offset(&self, ty: TypeId, index: u64) -> u64 {
        match self[ty] {
            Type::Array { element, .. } => self.layout(element).size * index,
            Type::Vector { element, .. } => self.layout(element).store_size() * index,
            _ => self.layout(ty).offsets.get(index as usize).copied().unwrap_or(0),
        }
    }

    /// Whether `ty` is a structure or an array.
    #[inline]
    pub fn is_aggregate(&self, ty: TypeId) -> bool {
        matches!(self[ty], Type::Struct { .. } | Type::Array { .. })
    }
}
