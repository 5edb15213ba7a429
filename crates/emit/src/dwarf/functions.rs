//! The entries of functions that have code: their scopes, variables, labels and calls.
//!
//! Where a function is inlined nowhere in the unit, the front end's entries get the addresses and
//! places themselves. Otherwise those are abstract, and each copy has entries that refer to them.

use std::ops::Range;

use gimli::constants::*;
use hashbrown::HashMap;
use sedge_dag::Symbol;
use sedge_dag::debug::{EntryId, Position, Stay};
use sedge_dag::module::Linkage;
use smallvec::SmallVec;

use super::expressions::in_register;
use super::tree::{Node, Tree, Value};
use super::{Address, Function, Lines, UnitWriter};

/// The entry that a scope's variables go under.
#[derive(Clone, Copy)]
struct Made {
    entry: Node,
    is_copy: bool,
}

impl Function {
    fn address(&self, position: Position) -> Address {
        let address = self.addresses[position as usize / 2];
        Address { offset: address.offset + u64::from(position % 2), ..address }
    }

    /// The ends of `range`, unless they are known to be the same.
    fn ends(&self, range: Range<Position>) -> Option<[Address; 2]> {
        let [from, to] = [range.start, range.end].map(|position| self.address(position));
        (from.symbol != to.symbol || from.offset < to.offset).then_some([from, to])
    }
}

impl<'a> UnitWriter<'a, '_> {
    pub(super) fn describe_functions(&mut self, functions: &[&Function]) {
        let root = Made { entry: Tree::ROOT, is_copy: false };
        let made: Vec<Made> = (functions.iter())
            .map(|function| {
                let entry = function.outline.scopes[0].entry;
                let parent = Made { is_copy: self.inlined.contains(&entry), ..root };
                let made = self.instance(entry, DW_TAG_subprogram, parent);
                self.callees.insert(function.symbol, made.entry);
                made
            })
            .collect();
        for (function, made) in functions.iter().zip(made) {
            // Parameters must come in their order, which the function's own list has.
            self.fill_all();
            self.set_ends(made.entry, [function.start, function.end]);
            let frame = self.tree.expression(|out| out.byte(DW_OP_call_frame_cfa.0));
            self.tree.set(made.entry, DW_AT_frame_base, Value::Expression(frame));
            let scopes = self.describe_scopes(function, made);
            self.describe_variables(function, &scopes);
            self.describe_calls(function, made.entry);
            if self.lines == Lines::Written {
                self.line_table.add_sequence(function);
            }
        }
    }

    /// The entry that stands for `id` in the code under `parent`.
    fn instance(&mut self, id: EntryId, tag: DwTag, parent: Made) -> Made {
        let entry = match self.entry(id) {
            Some(own) if !parent.is_copy => own,
            origin => {
                let copy = self.tree.add(parent.entry, tag);
                if let Some(origin) = origin {
                    self.tree.set(copy, DW_AT_abstract_origin, Value::Reference(origin));
                }
                copy
            }
        };
        Made { entry, ..parent }
    }

    /// Makes the entries of the inlined calls that have code, and of the blocks that have variables
    /// too. Gives for each scope that has code its own entry, or else the nearest around it.
    fn describe_scopes(&mut self, function: &Function, root: Made) -> Vec<Option<Made>> {
        let outline = &*function.outline;
        let mut is_needed = vec![false; outline.scopes.len()];
        outline.variables.iter().for_each(|variable| is_needed[variable.scope as usize] = true);
        // The variables that optimization has left no trace of are only in the function's list.
        let mut unseen = HashMap::<EntryId, Vec<EntryId>>::new();
        for &child in self.children(outline.scopes[0].entry).iter().filter(|_| !root.is_copy) {
            if let Some(parent) = self.source_entry(child).parent {
                unseen.entry(parent).or_default().push(child);
            }
        }
        for (index, scope) in outline.scopes.iter().enumerate().rev() {
            is_needed[index] |= unseen.contains_key(&scope.entry);
            is_needed[scope.parent as usize] |= is_needed[index] && scope.call.is_none();
        }
        let mut scopes = vec![Some(root)];
        for (index, scope) in outline.scopes.iter().enumerate().skip(1) {
            let ranges =
                outline.extents[index].iter().filter_map(|range| function.ends(range.clone()));
            let ranges: SmallVec<[[Address; 2]; 4]> = ranges.collect();
            let parent = scopes[scope.parent as usize].filter(|_| !ranges.is_empty());
            let Some(parent) = parent.filter(|_| is_needed[index] || scope.call.is_some()) else {
                scopes.push(parent);
                continue;
            };
            let made = match scope.call {
                None => self.instance(scope.entry, DW_TAG_lexical_block, parent),
                Some(call) => {
                    let parent = Made { is_copy: true, ..parent };
                    let made = self.instance(scope.entry, DW_TAG_inlined_subroutine, parent);
                    let file = self.file(call.file);
                    self.tree.set(made.entry, DW_AT_call_file, file);
                    self.tree.set(made.entry, DW_AT_call_line, Value::Unsigned(call.line.into()));
                    self.tree.set(
                        made.entry,
                        DW_AT_call_column,
                        Value::Unsigned(call.column.into()),
                    );
                    made
                }
            };
            self.set_ranges(made.entry, function, &ranges);
            unseen.remove(&scope.entry).into_iter().flatten().for_each(|it| _ = self.entry(it));
            scopes.push(Some(made));
        }
        self.fill_all();
        scopes
    }

    fn set_ends(&mut self, entry: Node, [from, to]: [Address; 2]) {
        let end = match self.lines {
            Lines::Written => Value::Unsigned(to.offset.wrapping_sub(from.offset)),
            Lines::LeftToAssembler => Value::Address(to),
        };
        self.tree.set(entry, DW_AT_low_pc, Value::Address(from));
        self.tree.set(entry, DW_AT_high_pc, end);
    }

    fn set_ranges(&mut self, entry: Node, function: &Function, ranges: &[[Address; 2]]) {
        if let &[only] = ranges {
            return self.set_ends(entry, only);
        }
        let list = self.sections.ranges.add_ranges(self.base(function), ranges);
        self.tree.set(entry, DW_AT_ranges, list);
    }

    /// What the lists of `function` count from, if the distances are known.
    fn base(&self, function: &Function) -> Option<Address> {
        (self.lines == Lines::Written).then_some(function.start)
    }

    fn describe_variables(&mut self, function: &Function, scopes: &[Option<Made>]) {
        let outline = &*function.outline;
        let mut order: Vec<u32> = (0..outline.variables.len() as u32).collect();
        order.sort_by_cached_key(|&index| {
            self.source_entry(outline.variables[index as usize].entry).position.wrapping_sub(1)
        });
        for index in order {
            let variable = outline.variables[index as usize];
            let Some(scope) = scopes[variable.scope as usize] else { continue };
            let [first, end] = [index, index + 1]
                .map(|it| outline.stays.partition_point(|stay| stay.variable < it));
            let stays = &outline.stays[first..end];
            let tag = self.source_entry(variable.entry).tag;
            // A debugger finds what a copy lacks in the abstract entry, but not in its order.
            if tag == DW_TAG_null
                || stays.is_empty() && scope.is_copy && tag != DW_TAG_formal_parameter
            {
                self.entry(variable.entry);
                continue;
            }
            let entry = self.instance(variable.entry, tag, scope).entry;
            if let [first, ..] = stays
                && variable.is_label
            {
                let address = function.address(first.from);
                self.tree.set(entry, DW_AT_low_pc, Value::Address(address));
            } else if let Some(location) = self.location(function, stays) {
                self.tree.set(entry, DW_AT_location, location);
            }
        }
    }

    /// One expression, if that serves for the whole function, and otherwise a list.
    fn location(&mut self, function: &Function, stays: &[Stay]) -> Option<Value<'a>> {
        let (outline, mut parts) = (&*function.outline, SmallVec::<[_; 4]>::new());
        let mut place = |this: &mut Self, stays: &[Stay]| {
            parts.clear();
            parts.extend(
                stays.iter().map(|it| (it.fragment, &*outline.locators[it.locator as usize])),
            );
            this.place_of_parts(&mut parts)
        };
        if stays.iter().all(|stay| (stay.from..stay.to) == outline.extents[0][0]) {
            return place(self, stays).map(Value::Expression);
        }
        let mut list = SmallVec::<[_; 8]>::new();
        // Between one border and the next, the same parts are in the same places.
        let (mut current, mut rest, mut from) = (SmallVec::<[Stay; 4]>::new(), stays, 0);
        loop {
            current.retain(|stay| stay.to > from);
            while let Some(stay) = rest.first().filter(|stay| stay.from <= from) {
                current.push(*stay);
                rest = &rest[1..];
            }
            let borders = current.iter().map(|stay| stay.to).chain(rest.first().map(|it| it.from));
            let Some(to) = borders.min() else { break };
            if let Some(ends) = function.ends(from..to) {
                list.extend(place(self, &current).map(|place| (ends, place)));
            }
            from = to;
        }
        let (base, expressions) = (self.base(function), &self.tree.expressions);
        (!list.is_empty()).then(|| self.sections.places.add_places(base, &list, expressions))
    }

    /// Version 4 has these only as GNU extensions, under other names.
    fn describe_calls(&mut self, function: &Function, parent: Node) {
        let (outline, choice) = (&*function.outline, usize::from(self.sections.version >= 5));
        if self.keeps_to_version_4 || outline.calls.is_empty() {
            return;
        }
        let lists_tail_calls = [DW_AT_GNU_all_tail_call_sites, DW_AT_call_all_tail_calls][choice];
        self.tree.set(parent, lists_tail_calls, Value::Flag);
        for (call, &address) in outline.calls.iter().zip(&function.return_addresses) {
            let site = self.tree.add(parent, [DW_TAG_GNU_call_site, DW_TAG_call_site][choice]);
            let address = Value::Address(address);
            self.tree.set(site, [DW_AT_low_pc, DW_AT_call_return_pc][choice], address);
            if let Some(callee) = call.callee.and_then(|callee| self.callee(callee)) {
                let name = [DW_AT_abstract_origin, DW_AT_call_origin][choice];
                self.tree.set(site, name, Value::Reference(callee));
            }
            if call.is_tail {
                let name = [DW_AT_GNU_tail_call, DW_AT_call_tail_call][choice];
                self.tree.set(site, name, Value::Flag);
            }
            for &(register, locator) in &call.arguments {
                let steps = &outline.locators[locator as usize];
                if !self.can_express(steps) {
                    continue;
                }
                let place = self.tree.expression(|out| in_register(register, out));
                let value = self.push_value(steps);
                let tag = [DW_TAG_GNU_call_site_parameter, DW_TAG_call_site_parameter][choice];
                let parameter = self.tree.add(site, tag);
                self.tree.set(parameter, DW_AT_location, Value::Expression(place));
                let name = [DW_AT_GNU_call_site_value, DW_AT_call_value][choice];
                self.tree.set(parameter, name, Value::Expression(value));
            }
        }
    }

    /// The entry of a function of the unit, or one that only gives a debugger its name.
    fn callee(&mut self, symbol: Symbol) -> Option<Node> {
        let data = &self.module.symbols[symbol];
        if let Some(&known) = self.callees.get(&symbol) {
            return Some(known);
        } else if data.linkage == Linkage::Private || data.name.is_empty() {
            return None;
        }
        let entry = self.tree.add(Tree::ROOT, DW_TAG_subprogram);
        for name in [DW_AT_name, DW_AT_linkage_name] {
            let text = self.string(&data.name, "");
            self.tree.set(entry, name, text);
        }
        self.tree.set(entry, DW_AT_declaration, Value::Flag);
        self.callees.insert(symbol, entry);
        Some(entry)
    }
}
