//! What a debugger learns of a function that has positions: its lines, and its variables by name.

use gimli::constants::*;
use sedge_dag::debug::{self, Datum, Entries, Entry, EntryId, Fragment, Scope};
use sedge_dag::{Location, SourceLocation};

use super::control::Task;
use super::{Lowering, Parts};
use crate::function::Table;
use crate::{Position, Type, Variable};

/// The entries of the function being lowered. The first is its own.
#[derive(Default)]
pub(super) struct Description {
    entries: Entries,
    /// The number of each variable that a debugger can show, once it is bound.
    variables: Table<Option<u32>>,
    types: Vec<(Type, EntryId)>,
}

impl Lowering<'_> {
    pub(super) fn is_described(&self) -> bool {
        !self.builder.graph.source.scopes.is_empty()
    }

    pub(super) fn begin_description(&mut self) {
        let (module, symbol) = (self.builder.module, self.symbol.lowered());
        let source = module.function(symbol).and_then(|info| info.source.get());
        let Some(source) = source.filter(|_| module.debug.is_some()) else { return };
        self.state.description.entries = Entries::default();
        self.state.description.types.clear();
        self.state.description.variables.reset(self.function.variables.len(), None);
        let entry =
            EntryId { owner: Some(symbol), index: self.state.description.entries.reserve(1) };
        let mut attributes = vec![
            self.name(self.unit.module.symbol_name(self.symbol)),
            (DW_AT_decl_file, Datum::File(source.file)),
            (DW_AT_decl_line, Datum::Number(source.line.into())),
            (DW_AT_prototyped, Datum::Flag),
        ];
        attributes.extend(
            (!module.symbols[symbol].is_internal()).then_some((DW_AT_external, Datum::Flag)),
        );
        if let [result] = self.function.signature.results[..] {
            attributes.extend(self.type_entry(result).map(|ty| (DW_AT_type, Datum::Entry(ty))));
        }
        self.state.description.entries.set(
            0,
            Entry::new(DW_TAG_subprogram, None),
            &attributes,
            &[],
        );
        self.builder.graph.source.scopes.push(Scope { entry, parent: 0, call: None });
    }

    pub(super) fn end_description(&mut self) {
        if let Some(debug) = self.builder.module.debug.as_ref().filter(|_| self.is_described()) {
            let entries = &debug.local_entries[self.symbol.0 as usize];
            entries.get_or_init(|| std::mem::take(&mut self.state.description.entries));
        }
    }

    /// Gives the nodes to come this position, until the tasks that are scheduled next are done.
    pub(super) fn locate(&mut self, position: &Position) {
        self.state.tasks.push(Task::Locate(self.builder.location));
        let (file, line, column) =
            (self.unit.files[&position.file], position.line, position.column);
        self.move_to(SourceLocation { file, line, column, ..self.place_now() });
    }

    /// Begins a block of the source, which lasts until the location is put back.
    pub(super) fn open_scope(&mut self) {
        let place = self.place_now();
        let outer = self.builder.graph.source.scopes[place.scope as usize].entry;
        let entry = self.add_entry(Entry::new(DW_TAG_lexical_block, Some(outer)), &[]);
        let scopes = &mut self.builder.graph.source.scopes;
        scopes.push(Scope { entry, parent: place.scope, call: None });
        let scope = scopes.len() as u32 - 1;
        self.move_to(SourceLocation { scope, ..place });
    }

    /// Puts a variable that has just been bound in the current scope, and gives its number.
    pub(super) fn declare(&mut self, variable: Variable, ty: Type) -> Option<u32> {
        let name = Some(self.function.variable_name(variable)).filter(|name| !name.is_empty())?;
        let attributes = [self.name(name), (DW_AT_type, Datum::Entry(self.type_entry(ty)?))];
        let scope = self.place_now().scope;
        let params = if scope == 0 { &self.function.params[..] } else { &[] };
        let position = params.iter().take(u16::MAX.into()).position(|&param| param == variable);
        let tag = if position.is_some() { DW_TAG_formal_parameter } else { DW_TAG_variable };
        let mut entry =
            Entry::new(tag, Some(self.builder.graph.source.scopes[scope as usize].entry));
        entry.position = position.map_or(0, |position| position as u16 + 1);
        let entry = self.add_entry(entry, &attributes);
        let variables = &mut self.builder.graph.source.variables;
        variables.push(debug::Variable { entry, scope, is_label: false });
        Some(*self.state.description.variables[variable].insert(variables.len() as u32 - 1))
    }

    /// Notes what `variable` holds from here on.
    pub(super) fn note(&mut self, variable: Variable, parts: Parts) {
        if let Some(number) = self.state.description.variables[variable] {
            self.builder.note_value(number, Fragment::WHOLE, parts.0);
        }
    }

    fn place_now(&self) -> SourceLocation {
        self.builder.graph.place(self.builder.location)
    }

    fn move_to(&mut self, place: SourceLocation) {
        let places = &mut self.builder.graph.source_locations;
        places.push(place);
        self.builder.location = Location(places.len() as u32);
    }

    fn name(&mut self, name: &str) -> (DwAt, Datum) {
        (DW_AT_name, Datum::Text(self.state.description.entries.keep(name.as_bytes())))
    }

    fn add_entry(&mut self, entry: Entry, attributes: &[(DwAt, Datum)]) -> EntryId {
        let index = self.state.description.entries.add(entry, attributes, &[]);
        EntryId { owner: Some(self.symbol.lowered()), index }
    }

    /// Vectors and derived pointers have none.
    fn type_entry(&mut self, ty: Type) -> Option<EntryId> {
        if let Some(known) = self.state.description.types.iter().find(|known| known.0 == ty) {
            return Some(known.1);
        }
        let encoding = match ty {
            Type::COND => DW_ATE_boolean,
            Type::MANAGED => DW_ATE_unsigned,
            _ if ty.is_int() => DW_ATE_signed,
            _ => ty.is_float().then_some(DW_ATE_float)?,
        };
        let attributes = [
            self.name(&ty.to_string()),
            (DW_AT_encoding, Datum::Number(encoding.0.into())),
            (DW_AT_byte_size, Datum::Number(ty.bits().div_ceil(8).into())),
        ];
        let entry = self.add_entry(Entry::new(DW_TAG_base_type, None), &attributes);
        self.state.description.types.push((ty, entry));
        Some(entry)
    }
}
