//! What a front end promises of accesses that never overlap.
//!
//! An access names its *class* in [`Access::alias_class`]; zero is the class that overlaps all. A
//! class is a path in a tree of types or of a client's regions, and a set of scopes. Paths hold for
//! the whole program. Scopes, and all that is promised of arguments, hold for one run of one
//! function, so they are dropped when its body is inlined or made into a loop.

use std::sync::Arc;

use hashbrown::HashMap;
use smallvec::SmallVec;

use crate::Access;

/// A type or a region, by a number that is the same in all functions, and a position within it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AliasStep {
    pub name: u64,
    pub offset: u64,
}

/// What is promised of some accesses.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct AliasClass {
    /// The outermost structure that is accessed, its member that holds the access and so on down to
    /// a scalar, and then that scalar's ancestors up to a root. Empty if nothing is known.
    pub path: SmallVec<[AliasStep; 4]>,
    /// The scopes that the accesses are in, one bit each.
    pub scopes: u64,
    /// The scopes whose accesses they do not overlap.
    pub apart_from: u64,
}

/// What is promised of an argument that is an address.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pointee {
    /// Whether the front end may not count it as an address. To calls, what it leads to is then
    /// not memory that is reached through arguments, but other memory.
    pub is_number: bool,
    /// While the function runs, what is written and is reached through this is reached only so.
    pub is_unaliased: bool,
    /// Nothing is written through it.
    pub is_read_only: bool,
    /// How many bytes can be read there when the function begins.
    pub readable: u32,
}

/// The alias information of one function.
#[derive(Clone, Debug, Default)]
pub struct Aliases {
    /// Shared, since most rebuilds add none.
    classes: Option<Arc<Classes>>,
    /// The scopes of each domain. Accesses are apart if one is apart from all of the other's scopes
    /// in some domain.
    pub domains: Vec<u64>,
    /// By the number of the argument; those past the end promise nothing.
    pub arguments: Vec<Pointee>,
    /// Whether adding to an address never leads from one object into another.
    pub sums_stay_in_objects: bool,
}

#[derive(Clone, Debug, Default)]
struct Classes {
    list: Vec<AliasClass>,
    numbers: HashMap<AliasClass, u32>,
}

impl Aliases {
    const CLIENT_ROOT: AliasStep = AliasStep { name: u64::MAX, offset: 0 };

    #[inline]
    pub fn clear(&mut self) {
        self.classes = None;
        self.domains.clear();
        self.arguments.clear();
        self.sums_stay_in_objects = false;
    }

    /// The number of `class`; or zero, if there are too many.
    pub fn number(&mut self, class: &AliasClass) -> u32 {
        let classes = self.classes.get_or_insert_default();
        if let Some(&known) = classes.numbers.get(class) {
            return known;
        }
        if classes.list.len() as u32 == Access::MAX_ALIAS_CLASS || *class == AliasClass::default() {
            return 0;
        }
        let Classes { list, numbers } = Arc::make_mut(classes);
        list.push(class.clone());
        numbers.insert(class.clone(), list.len() as u32);
        list.len() as u32
    }

    /// The class of a client's region, given its number and then those of the regions around it.
    /// Two regions overlap only if one is within the other.
    pub fn region(&mut self, regions: impl IntoIterator<Item = u32>) -> u32 {
        let steps = regions.into_iter().map(|region| AliasStep { name: region.into(), offset: 0 });
        let path = steps.chain([Self::CLIENT_ROOT]).collect();
        self.number(&AliasClass { path, ..AliasClass::default() })
    }

    /// The class here for the class `number` of `callee`, whose body is being inlined.
    pub fn import(&mut self, callee: &Self, number: u32) -> u32 {
        let Some(class) = callee.class(number) else { return 0 };
        self.number(&AliasClass { path: class.path.clone(), ..AliasClass::default() })
    }

    /// Forgets what holds only for one run of the function, once that stands for several.
    pub fn forget_scopes(&mut self) {
        self.domains.clear();
        self.arguments.clear();
    }

    #[inline]
    pub fn class(&self, number: u32) -> Option<&AliasClass> {
        self.classes.as_ref()?.list.get((number as usize).wrapping_sub(1))
    }

    /// Whether the types or regions of two classes allow their accesses to overlap.
    pub fn paths_may_overlap(&self, a: u32, b: u32) -> bool {
        let (Some(a), Some(b)) = (self.class(a), self.class(b)) else { return true };
        let (Some(root), Some(other_root)) = (a.path.last(), b.path.last()) else { return true };
        let holds = |outer: &AliasClass, inner: &AliasClass| outer.path.contains(&inner.path[0]);
        root.name != other_root.name || holds(a, b) || holds(b, a)
    }

    /// Whether the scopes of two classes allow their accesses to overlap.
    pub fn scopes_may_overlap(&self, a: u32, b: u32) -> bool {
        let (Some(a), Some(b)) = (self.class(a), self.class(b)) else { return true };
        let excludes = |a: &AliasClass, b: &AliasClass, domain: u64| {
            b.scopes & domain != 0 && b.scopes & domain & !a.apart_from == 0
        };
        !self.domains.iter().any(|&domain| excludes(a, b, domain) || excludes(b, a, domain))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_region_overlaps_only_those_around_and_within_it() {
        let mut aliases = Aliases::default();
        let [heap, fields, arrays] =
            [&[1][..], &[2, 1], &[3, 1]].map(|path| aliases.region(path.iter().copied()));
        assert!(aliases.paths_may_overlap(heap, fields) && aliases.paths_may_overlap(0, arrays));
        assert!(aliases.paths_may_overlap(fields, fields));
        assert!(!aliases.paths_may_overlap(fields, arrays));
    }

    #[test]
    fn scopes_do_not_survive_inlining() {
        let mut callee = Aliases { domains: vec![1], ..Aliases::default() };
        let inside = callee.number(&AliasClass { scopes: 1, ..AliasClass::default() });
        let outside = callee.number(&AliasClass { apart_from: 1, ..AliasClass::default() });
        assert!(!callee.scopes_may_overlap(inside, outside));
        let mut caller = Aliases { domains: vec![1], ..Aliases::default() };
        let [inside, outside] = [inside, outside].map(|class| caller.import(&callee, class));
        assert!(caller.scopes_may_overlap(inside, outside));
    }
}
