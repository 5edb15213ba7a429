//! What attributes and metadata promise to the middle end: how calls behave, and which accesses
//! never overlap. None of it is looked at unless the middle end runs.

use cranelift_entity::EntityRef;
use hashbrown::{HashMap, HashSet};
use sedge_dag::{
    AliasClass, AliasStep, Behavior, Exceptions, Pointee, Promises, Signature, library,
};
use smallvec::SmallVec;

use super::calls::Site;
use super::function::Lowering;
use crate::ir::{
    self, AliasHints, CallingConvention, FunctionFlags, InstId, MemoryEffects, Metadata,
    MetadataId, MetadataRef, ParamFlags, TypeId, ValueKind,
};

/// The longest way from a structure, through its members and their ancestors, to a root.
const MAX_PATH: usize = 24;
/// The most scopes of one list that are read.
const MAX_SCOPES: usize = 64;

const MEMORY_PROMISES: [(MemoryEffects, Promises); 7] = [
    (MemoryEffects::READ_ARGUMENTS, Promises::NO_READ_ARGUMENTS),
    (MemoryEffects::WRITE_ARGUMENTS, Promises::NO_WRITE_ARGUMENTS),
    (MemoryEffects::READ_INACCESSIBLE, Promises::NO_READ_HIDDEN),
    (MemoryEffects::WRITE_INACCESSIBLE, Promises::NO_WRITE_HIDDEN),
    (MemoryEffects::READ_OTHER.union(MemoryEffects::READ_ERRNO), Promises::NO_READ_OTHER),
    (MemoryEffects::WRITE_OTHER, Promises::NO_WRITE_OTHER),
    (MemoryEffects::WRITE_ERRNO, Promises::NO_WRITE_ERRNO),
];

/// The alias metadata of one function that has been seen.
#[derive(Default)]
pub(super) struct SeenAliases {
    classes: HashMap<AliasHints, u32>,
    scopes: Vec<MetadataId>,
    domains: Vec<u64>,
    /// The scopes that begin anew in each round of a loop; nothing until someone asks.
    renewed: Option<HashSet<MetadataId>>,
}

impl SeenAliases {
    pub fn clear(&mut self) {
        if !self.classes.is_empty() {
            self.classes.clear();
            self.scopes.clear();
            self.domains.clear();
            self.renewed = None;
        }
    }
}

/// A number for a name. Types whose numbers collide are only taken to overlap more than they do.
fn name_number(name: &[u8]) -> u64 {
    name.iter().fold(1, |hash: u64, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

impl Lowering<'_> {
    /// Records what is promised of the function's arguments.
    pub fn describe_arguments(&mut self) {
        let (types, graph) = (&self.source.types, &mut *self.builder.graph);
        graph.aliases.sums_stay_in_objects = true;
        if self.body.params.iter().any(|&ty| types.is_aggregate(ty)) {
            let number = Pointee { is_number: true, ..Pointee::default() };
            return graph.aliases.arguments.resize(graph.signature.params.len(), number);
        }
        let hidden = graph.signature.params.len() - self.body.params.len();
        graph.aliases.arguments.resize(hidden, Pointee::default());
        graph.aliases.arguments.extend(self.body.params.iter().enumerate().map(|(index, &ty)| {
            let param = self.attributes.param(index);
            let copied = param.pointee.filter(|_| param.flags.contains(ParamFlags::BY_VAL));
            let readable = copied.map_or(param.dereferenceable, |ty| types.layout(ty).size);
            Pointee {
                is_number: !matches!(self.source[ty], ir::Type::Ptr { .. }),
                is_unaliased: param.flags.intersects(ParamFlags::NO_ALIAS | ParamFlags::BY_VAL),
                is_read_only: param.flags.contains(ParamFlags::READ_ONLY),
                readable: readable.try_into().unwrap_or(u32::MAX),
            }
        }));
    }

    /// What is known of the call at `site`, which has become one with this `signature`.
    #[inline(never)]
    pub fn behavior(&self, site: &Site<'_>, signature: &Signature) -> Behavior {
        let nounwind = site.has(FunctionFlags::NO_UNWIND);
        let raises = if nounwind { Exceptions::NONE } else { Exceptions::ANY };
        let mut behavior = Behavior::new(Promises::empty(), raises);
        let types = &self.source.types;
        let is_one_for_one = signature.params.len() == site.arguments.len()
            && !site.arguments.iter().any(|&argument| types.is_aggregate(self.type_of(argument)));
        let has_hidden_result = !is_one_for_one && types.is_aggregate(self.body[site.inst].ty);
        if has_hidden_result || !site.call.bundles.is_empty() {
            return behavior;
        }
        for (effects, promise) in MEMORY_PROMISES {
            behavior.promises.set(promise, !site.memory().intersects(effects));
        }
        // Floating point that is constrained has effects which no attribute lists.
        let is_strict = site.has(FunctionFlags::STRICT_FP);
        let ends = site.has(FunctionFlags::WILL_RETURN)
            && !site.has(FunctionFlags::NO_RETURN | FunctionFlags::RETURNS_TWICE);
        behavior.promises.set(Promises::ENDS, ends && !is_strict);
        if site.result_flags().contains(ParamFlags::NO_ALIAS) {
            behavior.promises |= Promises::ALLOCATES;
            behavior.promises.set(Promises::ZEROED, site.has(FunctionFlags::ALLOCATES_ZEROS));
        }
        for (position, &argument) in site.arguments.iter().enumerate().take(16) {
            if !is_one_for_one {
                break;
            }
            let (flags, ty) = (site.param(position).flags, self.type_of(argument));
            let is_number = !matches!(self.source[types.lanes(ty).0], ir::Type::Ptr { .. });
            if is_number || flags.intersects(ParamFlags::READ_NONE | ParamFlags::WRITE_ONLY) {
                behavior.unread.insert(position);
            }
            if is_number || flags.intersects(ParamFlags::READ_NONE | ParamFlags::READ_ONLY) {
                behavior.unwritten.insert(position);
            }
            if ty == TypeId::PTR && flags.contains(ParamFlags::NO_CAPTURE) {
                behavior.uncaptured.insert(position);
            }
        }
        let routine = self.library_behavior(site, signature).filter(|_| !is_strict);
        routine.map_or(behavior, |routine| behavior.both(routine))
    }

    fn library_behavior(&self, site: &Site<'_>, signature: &Signature) -> Option<Behavior> {
        let callee = &self.source[site.call.callee.as_global()?];
        let is_candidate = (callee.is_declaration() && callee.linkage == ir::Linkage::External
            || callee.linkage == ir::Linkage::AvailableExternally)
            && site.call.convention == CallingConvention::C
            && (!site.has(FunctionFlags::NO_BUILTIN) || site.has(FunctionFlags::BUILTIN));
        if !is_candidate {
            return None;
        }
        let behavior = library::describe(&callee.name, signature)?;
        let forbids = |key: &[u8]| {
            key == b"no-builtins" || key.strip_prefix(b"no-builtin-") == Some(&callee.name)
        };
        let strings = &self.attributes.function.strings;
        (!strings.iter().any(|attribute| forbids(&attribute.key))).then_some(behavior)
    }

    /// The alias class for the metadata of a load or store.
    #[inline(never)]
    pub fn alias_class(&mut self, inst: InstId, hints: AliasHints) -> u32 {
        let accessed = match self.body[inst].op {
            ir::Op::Store { value, .. } => self.type_of(value),
            _ => self.body[inst].ty,
        };
        if hints == AliasHints::default() || self.source.types.is_aggregate(accessed) {
            return 0;
        }
        if let Some(&known) = self.state.aliases.classes.get(&hints) {
            return known;
        }
        let (body, source) = (self.body, self.source);
        let listed = |list| body.metadata(source, list).operands();
        let mut class =
            AliasClass { path: self.path(hints.tag).unwrap_or_default(), ..Default::default() };
        // To leave out a scope that an access is in would promise more, not less.
        if listed(hints.scopes).len() <= MAX_SCOPES {
            let bits = listed(hints.scopes)
                .iter()
                .try_fold(0, |bits, &it| Some(bits | self.scope_bit(it)?));
            class.scopes = bits.unwrap_or(0);
        }
        for &scope in listed(hints.apart_from).iter().take(MAX_SCOPES) {
            class.apart_from |= self.scope_bit(scope).unwrap_or(0);
        }
        let number = self.builder.graph.aliases.number(&class);
        self.state.aliases.classes.insert(hints, number);
        number
    }

    /// The path of a `!tbaa` tag, if it is well formed.
    fn path(&self, tag: MetadataRef) -> Option<SmallVec<[AliasStep; 4]>> {
        let node = |node| self.body.metadata(self.source, node);
        let int = |node| self.body.metadata_int(self.source, node);
        let (mut ty, accessed, mut offset) = match *node(tag).operands() {
            [name, ..] if matches!(node(name), Metadata::String(_)) => (tag, tag, 0),
            [base, accessed, offset, ..] => (base, accessed, int(offset)?),
            _ => return None,
        };
        let (mut path, mut is_met) = (SmallVec::new(), false);
        while path.len() < MAX_PATH {
            let (&name, members) = node(ty).operands().split_first()?;
            let Metadata::String(name) = node(name) else { return None };
            path.push(AliasStep { name: name_number(name), offset });
            is_met |= ty == accessed && offset == 0;
            (ty, offset) = match *members {
                [] => return is_met.then_some(path),
                [parent] => (parent, offset),
                _ => {
                    let members = members.as_chunks().0;
                    let is_before =
                        |&[_, start]: &[_; 2]| int(start).is_some_and(|it| it <= offset);
                    let &[member, start] = members[..members.partition_point(is_before)].last()?;
                    (member, offset.checked_sub(int(start)?)?)
                }
            };
        }
        None
    }

    /// The bit of a scope, unless there are too many, or it does not hold for the whole function.
    fn scope_bit(&mut self, scope: MetadataRef) -> Option<u64> {
        if self.state.aliases.renewed.is_none() {
            self.state.aliases.renewed = Some(self.renewed_scopes());
        }
        let (seen, id) = (&mut self.state.aliases, scope?);
        if let Some(known) = seen.scopes.iter().position(|&known| known == id) {
            return Some(1 << known);
        }
        if seen.scopes.len() == MAX_SCOPES || seen.renewed.as_ref()?.contains(&id) {
            return None;
        }
        let node = |node| self.body.metadata(self.source, node);
        let domain = (*node(scope).operands().get(1)?)?;
        let domain = match node(*node(Some(domain)).operands().first()?) {
            Metadata::String(name) => name_number(name),
            _ => domain.as_u32().into(),
        };
        let domains = &mut self.builder.graph.aliases.domains;
        let index = seen.domains.iter().position(|&known| known == domain).unwrap_or_else(|| {
            seen.domains.push(domain);
            domains.push(0);
            domains.len() - 1
        });
        let bit = 1 << seen.scopes.len();
        seen.scopes.push(id);
        domains[index] |= bit;
        Some(bit)
    }

    /// The scopes that are declared in a block that may run more than once.
    fn renewed_scopes(&self) -> HashSet<MetadataId> {
        let (body, order) = (self.body, self.body.cfg.reverse_postorder());
        let mut positions = vec![0; body.block_count()];
        order.iter().enumerate().for_each(|(position, block)| positions[block.index()] = position);
        let (mut renewed, mut cycle_start) = (HashSet::new(), usize::MAX);
        for (position, &block) in order.iter().enumerate().rev() {
            let targets = body.cfg.successors(block).iter().map(|it| positions[it.index()]);
            cycle_start = targets.fold(cycle_start, usize::min);
            for inst in body.block_insts(block).filter(|_| cycle_start <= position) {
                if let ir::Op::Call(call) = body[inst].op
                    && let [list] = body[body[call].arguments]
                    && let ValueKind::Metadata(list) = list.kind()
                {
                    let scopes = body.metadata(self.source, Some(list)).operands();
                    renewed.extend(scopes.iter().take(MAX_SCOPES).flatten());
                }
            }
        }
        renewed
    }
}
