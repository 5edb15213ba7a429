//! The scopes and variables of a function, the locations of its nodes, and the notes of its records.

use cranelift_entity::EntityRef;
use hashbrown::HashMap;
use sedge_dag::debug::{Fragment, FunctionSource, Home, Operand, Scope, Step, Variable};
use sedge_dag::{Location, SourceLocation, Symbol};
use smallvec::SmallVec;

use super::{Nodes, entries, expressions};
use crate::ir::{
    self, BlockId, Constant, DebugKind, DebugRecord, InstId, Key, Metadata, MetadataId,
    MetadataRef, RecordKind, ValueKind,
};
use crate::lower::function::Lowering;

/// Once more parts of a variable than this have homes, nothing further is noted of it.
const MAX_HOMES: usize = 64;
/// The most values of one expression that are read.
const MAX_INPUTS: usize = 64;

/// A scope or a variable, with the call that it was inlined at.
type Instance = (MetadataId, MetadataRef);

/// The numbers that one function has given out.
#[derive(Default)]
pub(in crate::lower) struct DebugState {
    scopes: HashMap<Instance, u32>,
    /// The file of each scope.
    files: HashMap<MetadataId, u32>,
    variables: HashMap<Instance, u32>,
    /// The parts of each variable that have homes.
    homes: HashMap<u32, SmallVec<[Fragment; 2]>>,
    /// The index of the next record of the block being lowered.
    next_record: usize,
    last: Option<(ir::Location, Location)>,
}

impl<'a> Lowering<'a> {
    fn nodes(&self) -> Nodes<'a> {
        let owner = Some(Symbol::new(self.id.index()));
        Nodes { source: self.source, body: self.body, owner, map: &self.map.debug }
    }

    /// Gives the function its place in the source, and says whether it has one.
    pub(in crate::lower) fn describe_function(&mut self) -> bool {
        self.body.subprogram.is_some()
            && self.builder.module.debug.is_some()
            && self.try_to_describe().is_some()
    }

    #[inline(never)]
    fn try_to_describe(&mut self) -> Option<()> {
        let (nodes, module) = (self.nodes(), self.builder.module);
        let subprogram =
            nodes.debug(self.body.subprogram).filter(|it| it.kind == DebugKind::Subprogram)?;
        let (symbol, entry) = (nodes.owner?, nodes.entry(self.body.subprogram)?);
        let unit = *nodes.map.units.get(&subprogram.node(Key::Unit)?)?;
        let (file, line) =
            (nodes.file(subprogram).unwrap_or(0), subprogram.number(Key::Line) as u32);
        let (info, debug) = (module.function(symbol)?, module.debug.as_ref()?);
        info.source.get_or_init(|| FunctionSource { unit, file, line });
        debug.local_entries[symbol.index()]
            .get_or_init(|| entries::convert(nodes, &self.body.metadata));
        self.builder.graph.source.scopes.push(Scope { entry, parent: 0, call: None });
        let state = &mut self.state.debug;
        state.scopes.clear();
        state.files.clear();
        state.variables.clear();
        state.homes.clear();
        state.last = None;
        Some(())
    }

    /// Comes before the first instruction of `block` is located.
    pub(in crate::lower) fn begin_records(&mut self, block: BlockId) {
        let first = self.body.block_insts(block).next();
        let is_earlier = |record: &DebugRecord| Some(record.before) < first;
        self.state.debug.next_record = self.body.debug_records.partition_point(is_earlier);
    }

    /// Notes what is said of variables before `inst`, and gives the nodes to come its location.
    pub(in crate::lower) fn locate(&mut self, inst: InstId) {
        let body = self.body;
        while let Some(record) = body.debug_records.get(self.state.debug.next_record)
            && record.before <= inst
        {
            self.state.debug.next_record += 1;
            self.note(record, body.location_at(self.source, record.location));
        }
        if let Some(record) = self.record_in_call(inst) {
            self.note(&record, body.location(inst));
            return;
        }
        self.builder.location = match (body.location(inst), self.state.debug.last) {
            (None, _) => Location::default(),
            (Some(location), Some((last, known))) if location == last => known,
            (Some(location), _) => {
                let place = self.place(location, None);
                let places = &mut self.builder.graph.source_locations;
                places.push(place);
                self.state.debug.last.insert((location, Location(places.len() as u32))).1
            }
        };
    }

    /// What `inst` says, if it calls one of the intrinsics that records have replaced.
    fn record_in_call(&self, inst: InstId) -> Option<DebugRecord> {
        let ir::Op::Call(call) = self.body[inst].op else { return None };
        let call = &self.body[call];
        let name = self.source[call.callee.as_global()?].name.strip_prefix(b"llvm.dbg.")?;
        let node = |argument: &ir::Value| match argument.kind() {
            ValueKind::Metadata(node) => Some(node),
            _ => None,
        };
        let operands: SmallVec<[_; 6]> = self.body[call.arguments].iter().map(node).collect();
        Some(DebugRecord::new(RecordKind::from_name(name)?, inst, None, &operands))
    }

    /// `scope` is the number of the location's, if that is known.
    fn place(&mut self, location: ir::Location, scope: Option<u32>) -> SourceLocation {
        let (nodes, ir::Location { line, column, .. }) = (self.nodes(), location);
        let file = *self.state.debug.files.entry(location.scope).or_insert_with(|| {
            nodes.debug(Some(location.scope)).and_then(|scope| nodes.file(scope)).unwrap_or(0)
        });
        let scope = scope.unwrap_or_else(|| self.scope((location.scope, location.inlined_at)));
        SourceLocation { file, line, column, scope }
    }

    /// The number of a scope, which is made, after those around it, if it is new.
    fn scope(&mut self, mut instance: Instance) -> u32 {
        let (nodes, mut missing) = (self.nodes(), SmallVec::<[_; 8]>::new());
        let mut number = loop {
            // Until it is made, a scope counts as the function's own, which ends any cycle.
            if let Err(known) = self.state.debug.scopes.try_insert(instance, 0) {
                break *known.entry.get();
            }
            let Some(node) = nodes.debug(Some(instance.0)) else { break 0 };
            let call = self.body.location_at(self.source, instance.1);
            let (outer, call) = match (node.kind, node.node(Key::Scope), call) {
                (DebugKind::LexicalBlock | DebugKind::LexicalBlockFile, Some(parent), _) => {
                    ((parent, instance.1), None)
                }
                (DebugKind::Subprogram, _, Some(at)) => ((at.scope, at.inlined_at), call),
                _ => break 0,
            };
            missing.push((instance, node.kind, call));
            instance = outer;
        };
        for (instance, kind, call) in missing.into_iter().rev() {
            if let Some(entry) =
                nodes.entry(Some(instance.0)).filter(|_| kind != DebugKind::LexicalBlockFile)
            {
                let call = call.map(|call| self.place(call, Some(number)));
                let scopes = &mut self.builder.graph.source.scopes;
                scopes.push(Scope { entry, parent: number, call });
                number = scopes.len() as u32 - 1;
            }
            self.state.debug.scopes.insert(instance, number);
        }
        number
    }

    fn variable(&mut self, instance: Instance, is_label: bool) -> Option<u32> {
        let (nodes, id) = (self.nodes(), Some(instance.0));
        let kind = if is_label { DebugKind::Label } else { DebugKind::LocalVariable };
        let node = nodes.debug(id).filter(|node| node.kind == kind)?;
        if let Some(&known) = self.state.debug.variables.get(&instance) {
            return Some(known);
        }
        let (entry, scope) = (nodes.entry(id)?, self.scope((node.node(Key::Scope)?, instance.1)));
        let variables = &mut self.builder.graph.source.variables;
        variables.push(Variable { entry, scope, is_label });
        self.state.debug.variables.insert(instance, variables.len() as u32 - 1);
        Some(variables.len() as u32 - 1)
    }

    /// A variable that is declared in a slot, or assigned in one, is taken to be there all the time.
    fn note(&mut self, record: &DebugRecord, location: Option<ir::Location>) -> Option<()> {
        let is_label = record.kind == RecordKind::Label;
        let variable = self.variable((record.variable?, location?.inlined_at), is_label)?;
        let (value, is_address) = (record.value, record.kind == RecordKind::Declare);
        let (fragment, steps) =
            self.translate(if is_label { (None, None) } else { value }, is_address);
        let address = match record.kind {
            RecordKind::Assign => self.translate(record.address, true).1,
            _ => steps,
        };
        let homes = self.state.debug.homes.get(&variable);
        if homes.is_some_and(|homes| {
            homes.len() > MAX_HOMES || homes.iter().any(|it| it.overlaps(fragment))
        }) {
            return None;
        }
        let map = &mut self.builder.graph.source;
        let (slot, offset) = match map.steps[address.range()] {
            _ if record.kind == RecordKind::Value => (None, 0),
            [Step::Input(Operand::Slot(slot, offset)), Step::Apply(gimli::DW_OP_deref)] => {
                (Some(slot), offset)
            }
            _ => (None, 0),
        };
        match slot {
            Some(slot) => {
                map.homes.push(Home { variable, fragment, slot, offset });
                self.state.debug.homes.entry(variable).or_default().push(fragment);
            }
            None => self.builder.note(variable, fragment, steps),
        }
        Some(())
    }

    fn translate(
        &mut self,
        (value, expression): (Option<ir::Value>, MetadataRef),
        is_address: bool,
    ) -> (Fragment, sedge_dag::Span) {
        let nodes = self.nodes();
        let wrapped = |node| match nodes.get(node) {
            Metadata::Value(value) | Metadata::Local(value) => self.step(value),
            _ => None,
        };
        let inputs: SmallVec<[_; 2]> = match value.map(ir::Value::kind) {
            Some(ValueKind::Metadata(node)) => match nodes.get(Some(node)) {
                Metadata::Tuple(values @ [_, ..]) => {
                    values.iter().take(MAX_INPUTS).map(|&it| wrapped(it)).collect()
                }
                _ => [wrapped(Some(node))].into_iter().collect(),
            },
            _ => [value.and_then(|value| self.step(value))].into_iter().collect(),
        };
        let out = &mut self.builder.graph.source.steps;
        expressions::translate(nodes.get(expression), &inputs, is_address, out)
    }

    /// The step that gives `value`. It makes no node, which would change the code.
    fn step(&self, value: ir::Value) -> Option<Step<Operand>> {
        let position = match value.kind() {
            ValueKind::Argument(position) => position as usize,
            ValueKind::Inst(inst) => self.body.params.len() + inst.index(),
            ValueKind::Global(global) => return Some(Step::Address(self.map.symbol(global), 0)),
            _ => {
                let fits = self.source.types.layout(self.type_of(value)).bits <= 64;
                return match self.body.constant(self.source, value).filter(|_| fits)? {
                    Constant::Zero => Some(Step::Constant(0)),
                    Constant::Int(bits) => Some(Step::Constant(bits as i64)),
                    Constant::Float(bits) => Some(Step::Constant(bits as i64)),
                    _ => None,
                };
            }
        };
        self.builder.graph.step_for(self.state.values[position])
    }
}
