//! The entries of functions that have code: their scopes, variables, labels and calls.
//!
//! Where a function is inlined nowhere in the unit, the front end's entries get the addresses and
//! places themselves. Otherwise those are abstract, and each copy has entries that refer to them.

use std::ops::Range;

use gimli::constants::*;
use gimli::write::{
    self, AttributeValue, Expression, Location, LocationList, RangeList, UnitEntryId,
};
use hashbrown::HashMap;
use sedge_dag::Symbol;
use sedge_dag::debug::{EntryId, Position, Stay};
use sedge_dag::module::Linkage;

use super::expressions::in_register;
use super::{Address, Function, Lines, UnitWriter};

/// The entry that a scope's variables go under.
#[derive(Clone, Copy)]
struct Made {
    entry: UnitEntryId,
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

    fn offset(&self, address: Address) -> u64 {
        address.offset.wrapping_sub(self.start.offset)
    }
}

impl UnitWriter<'_> {
    pub(super) fn describe_functions(&mut self, functions: &[&Function]) {
        let root = Made { entry: self.unit.root(), is_copy: false };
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
            let mut frame = Expression::new();
            frame.op(DW_OP_call_frame_cfa);
            self.set(made.entry, DW_AT_frame_base, AttributeValue::Exprloc(frame));
            let scopes = self.describe_scopes(function, made);
            self.describe_variables(function, &scopes);
            self.describe_calls(function, made.entry);
            self.add_sequence(function);
        }
    }

    /// The entry that stands for `id` in the code under `parent`.
    fn instance(&mut self, id: EntryId, tag: DwTag, parent: Made) -> Made {
        let entry = match self.entry(id) {
            Some(own) if !parent.is_copy => own,
            origin => {
                let copy = self.unit.add(parent.entry, tag);
                if let Some(origin) = origin {
                    self.set(copy, DW_AT_abstract_origin, AttributeValue::UnitRef(origin));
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
            let ranges: Vec<[Address; 2]> = ranges.collect();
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
                    let file = self.file_attribute(call.file);
                    self.set(made.entry, DW_AT_call_file, file);
                    self.set(made.entry, DW_AT_call_line, AttributeValue::Udata(call.line.into()));
                    self.set(
                        made.entry,
                        DW_AT_call_column,
                        AttributeValue::Udata(call.column.into()),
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

    fn set_ends(&mut self, entry: UnitEntryId, [from, to]: [Address; 2]) {
        let end = match self.lines {
            Lines::Written => AttributeValue::Udata(to.offset.wrapping_sub(from.offset)),
            Lines::LeftToAssembler => AttributeValue::Address(to.into()),
        };
        self.set(entry, DW_AT_low_pc, AttributeValue::Address(from.into()));
        self.set(entry, DW_AT_high_pc, end);
    }

    fn set_ranges(&mut self, entry: UnitEntryId, function: &Function, ranges: &[[Address; 2]]) {
        if let &[only] = ranges {
            return self.set_ends(entry, only);
        }
        let is_written = self.lines == Lines::Written;
        let base = is_written.then(|| write::Range::BaseAddress { address: function.start.into() });
        let list = ranges.iter().map(|&[from, to]| match is_written {
            true => {
                write::Range::OffsetPair { begin: function.offset(from), end: function.offset(to) }
            }
            false => write::Range::StartEnd { begin: from.into(), end: to.into() },
        });
        let list = self.unit.ranges.add(RangeList(base.into_iter().chain(list).collect()));
        self.set(entry, DW_AT_ranges, AttributeValue::RangeListRef(list));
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
                let address = function.address(first.from).into();
                self.set(entry, DW_AT_low_pc, AttributeValue::Address(address));
            } else if let Some(location) = self.location(function, stays) {
                self.set(entry, DW_AT_location, location);
            }
        }
    }

    /// One expression, if that serves for the whole function, and otherwise a list.
    fn location(&mut self, function: &Function, stays: &[Stay]) -> Option<AttributeValue> {
        let (outline, mut parts) = (&*function.outline, Vec::new());
        let mut place = |this: &Self, stays: &[Stay]| {
            parts.clear();
            parts.extend(
                stays.iter().map(|it| (it.fragment, &*outline.locators[it.locator as usize])),
            );
            this.place_of_parts(&mut parts)
        };
        if stays.iter().all(|stay| (stay.from..stay.to) == outline.extents[0][0]) {
            return place(self, stays).map(AttributeValue::Exprloc);
        }
        let is_written = self.lines == Lines::Written;
        let mut list = Vec::with_capacity(stays.len() + 1);
        list.extend(is_written.then(|| Location::BaseAddress { address: function.start.into() }));
        // Between one border and the next, the same parts are in the same places.
        let (mut current, mut rest, mut from) = (Vec::<Stay>::new(), stays, 0);
        loop {
            current.retain(|stay| stay.to > from);
            while let Some(stay) = rest.first().filter(|stay| stay.from <= from) {
                current.push(*stay);
                rest = &rest[1..];
            }
            let borders = current.iter().map(|stay| stay.to).chain(rest.first().map(|it| it.from));
            let Some(to) = borders.min() else { break };
            if let Some([begin, end]) = function.ends(from..to)
                && let Some(data) = place(self, &current)
            {
                list.push(match is_written {
                    true => Location::OffsetPair {
                        begin: function.offset(begin),
                        end: function.offset(end),
                        data,
                    },
                    false => Location::StartEnd { begin: begin.into(), end: end.into(), data },
                });
            }
            from = to;
        }
        let list =
            Some(LocationList(list)).filter(|list| list.0.len() > usize::from(is_written))?;
        Some(AttributeValue::LocationListRef(self.unit.locations.add(list)))
    }

    /// Version 4 has these only as GNU extensions, under other names.
    fn describe_calls(&mut self, function: &Function, parent: UnitEntryId) {
        let (outline, choice) = (&*function.outline, usize::from(self.unit.version() >= 5));
        if self.is_limited || outline.calls.is_empty() {
            return;
        }
        let lists_tail_calls = [DW_AT_GNU_all_tail_call_sites, DW_AT_call_all_tail_calls][choice];
        self.set(parent, lists_tail_calls, AttributeValue::FlagPresent);
        for (call, &address) in outline.calls.iter().zip(&function.return_addresses) {
            let site = self.unit.add(parent, [DW_TAG_GNU_call_site, DW_TAG_call_site][choice]);
            let address = AttributeValue::Address(address.into());
            self.set(site, [DW_AT_low_pc, DW_AT_call_return_pc][choice], address);
            if let Some(callee) = call.callee.and_then(|callee| self.callee(callee)) {
                let name = [DW_AT_abstract_origin, DW_AT_call_origin][choice];
                self.set(site, name, AttributeValue::UnitRef(callee));
            }
            if call.is_tail {
                let name = [DW_AT_GNU_tail_call, DW_AT_call_tail_call][choice];
                self.set(site, name, AttributeValue::FlagPresent);
            }
            for &(register, locator) in &call.arguments {
                let (steps, mut value) = (&outline.locators[locator as usize], Expression::new());
                if !self.can_express(steps) {
                    continue;
                }
                self.push_value(steps, &mut value);
                let tag = [DW_TAG_GNU_call_site_parameter, DW_TAG_call_site_parameter][choice];
                let parameter = self.unit.add(site, tag);
                self.set(parameter, DW_AT_location, AttributeValue::Exprloc(in_register(register)));
                let name = [DW_AT_GNU_call_site_value, DW_AT_call_value][choice];
                self.set(parameter, name, AttributeValue::Exprloc(value));
            }
        }
    }

    /// The entry of a function of the unit, or one that only gives a debugger its name.
    fn callee(&mut self, symbol: Symbol) -> Option<UnitEntryId> {
        let data = &self.module.symbols[symbol];
        if let Some(&known) = self.callees.get(&symbol) {
            return Some(known);
        } else if data.linkage == Linkage::Private || data.name.is_empty() {
            return None;
        }
        let entry = self.unit.add(self.unit.root(), DW_TAG_subprogram);
        for name in [DW_AT_name, DW_AT_linkage_name] {
            let text = self.string(&data.name, "");
            self.set(entry, name, text);
        }
        self.set(entry, DW_AT_declaration, AttributeValue::FlagPresent);
        self.callees.insert(symbol, entry);
        Some(entry)
    }
}
