//! Settling what can be settled without a linker: aliases, distances within a section, and calls
//! to functions that nothing can replace.

use std::mem;

use cranelift_entity::EntitySet;
use object::elf;
use sedge_asm::{Binding, Formula, Relocation};
use sedge_dag::{Error, Result};

use super::{Field, Home, Object, Section, SectionId, SymbolId, Value};
use crate::show;

impl Section {
    /// Whether a relocation may name this section and an offset, in place of a symbol in it.
    pub(super) fn can_stand_for_symbols(&self, formula: Formula) -> bool {
        use Formula::*;
        // In a merged section, the linker would take the addend to choose the entry.
        !self.key.has(elf::SHF_MERGE)
            && matches!(
                formula,
                Absolute
                    | SignedAbsolute
                    | Relative
                    | RelativeToStub
                    | OffsetFromTable
                    | Page
                    | FirstHalf
            )
    }
}

impl Object {
    /// Gives every symbol its final home and size, and fills in or relocates every field.
    pub(super) fn resolve(&mut self, sizes: &[(SymbolId, Value)]) -> Result<()> {
        self.resolve_aliases()?;
        self.resolve_versions();
        for &(symbol, size) in sizes {
            match self.simplify(size) {
                Value { target: None, base: None, addend } => {
                    self.symbols[symbol].size = addend as u64
                }
                _ => return Err(self.refuse("the size of", symbol, "is no constant")),
            }
        }
        let mut weak_references = Vec::new();
        for id in self.sections.keys() {
            let mut fields = mem::take(&mut self.sections[id].relocations);
            let mut kept = 0;
            for index in 0..fields.len() {
                if let Some(field) = self.resolve_field(id, fields[index], &mut weak_references)? {
                    fields[kept] = field;
                    kept += 1;
                }
            }
            fields.truncate(kept);
            for index in 0..kept {
                if fields[index].relocation.is_missing() {
                    let subtraction = self.split_missing(id, &mut fields[index])?;
                    fields.push(subtraction);
                }
            }
            // Linkers expect the two halves of a pair to follow each other.
            if fields.len() > kept {
                fields.sort_by_key(|field| field.offset);
            }
            self.sections[id].relocations = fields;
        }
        for symbol in weak_references {
            let entry = &mut self.symbols[symbol];
            if !mem::replace(&mut entry.is_referenced, true) && entry.home == Home::Undefined {
                entry.binding = Some(Binding::Weak);
            }
        }
        Ok(())
    }

    /// Places each symbol that is defined by others, after those others.
    fn resolve_aliases(&mut self) -> Result<()> {
        let (mut started, mut finished) = (EntitySet::new(), EntitySet::new());
        let mut stack = Vec::new();
        for root in self.symbols.entries.keys() {
            stack.push(root);
            while let Some(&symbol) = stack.last() {
                if let Home::Equal(value) = self.symbols[symbol].home
                    && !finished.contains(symbol)
                {
                    started.insert(symbol);
                    let mut parts = [value.target, value.base].into_iter().flatten();
                    if let Some(part) = parts.find(|&part| {
                        matches!(self.symbols[part].home, Home::Equal(_))
                            && !finished.contains(part)
                    }) {
                        if started.contains(part) {
                            return Err(self.refuse("the symbol", part, "is defined by itself"));
                        }
                        stack.push(part);
                        continue;
                    }
                    self.resolve_alias(symbol, value)?;
                    finished.insert(symbol);
                }
                stack.pop();
            }
        }
        Ok(())
    }

    fn resolve_alias(&mut self, symbol: SymbolId, value: Value) -> Result<()> {
        let value = self.simplify(value);
        if value.base.is_some() {
            return Err(self.refuse("the value of", symbol, "is a distance between sections"));
        }
        let Some(target) = value.target else {
            self.symbols[symbol].home = Home::Absolute(value.addend);
            return Ok(());
        };
        let target = self.symbols[target];
        let entry = &mut self.symbols[symbol];
        entry.home = match target.home {
            Home::Section(id, offset) => {
                Home::Section(id, offset.wrapping_add_signed(value.addend))
            }
            _ => Home::Equal(value),
        };
        let is_plain = entry.kind == elf::STT_NOTYPE && target.kind != elf::STT_SECTION;
        if is_plain || target.kind == elf::STT_GNU_IFUNC {
            entry.kind = target.kind;
        }
        if entry.size == 0 && value.addend == 0 {
            entry.size = target.size;
        }
        Ok(())
    }

    /// A version of a defined symbol is an alias; that of an undefined one takes over its uses.
    fn resolve_versions(&mut self) {
        for version in self.symbols.entries.keys() {
            let Home::VersionOf(original) = self.symbols[version].home else { continue };
            let model = self.symbols[original];
            // `name@@@version` means the default version if it is defined here.
            let mut name = self.symbols.name(version).to_vec();
            if let Some(at) = name.windows(3).position(|window| window == b"@@@") {
                name.drain(at..at + if model.home == Home::Undefined { 2 } else { 1 });
            }
            self.symbols[version].home = Home::Undefined;
            let version = self.symbols.named(&name);
            let entry = &mut self.symbols[version];
            (entry.home, entry.size, entry.kind) = (model.home, model.size, model.kind);
            (entry.binding, entry.visibility) = (model.binding, model.visibility);
            if model.home == Home::Undefined {
                self.symbols[original].home = Home::Equal(Value::new(version, 0));
            }
        }
    }

    /// `value`, without the symbols that are numbers or other names, and as a number if it is a
    /// distance within a section.
    #[inline]
    fn simplify(&self, mut value: Value) -> Value {
        match value.target.map(|target| self.symbols[target].home) {
            Some(Home::Absolute(number)) => {
                (value.target, value.addend) = (None, value.addend.wrapping_add(number));
            }
            Some(Home::Equal(other)) => {
                (value.target, value.addend) =
                    (other.target, value.addend.wrapping_add(other.addend));
            }
            _ => {}
        }
        let Some(base) = value.base else { return value };
        match (value.target.map(|target| self.symbols[target].home), self.symbols[base].home) {
            (_, Home::Absolute(number)) => {
                Value { base: None, addend: value.addend.wrapping_sub(number), ..value }
            }
            (Some(Home::Section(section, to)), Home::Section(other, from)) if section == other => {
                let addend = value.addend.wrapping_add(to.wrapping_sub(from) as i64);
                Value { addend, ..Value::default() }
            }
            _ => value,
        }
    }

    /// Fills `field` in, or gives the relocation that is to.
    fn resolve_field(
        &mut self,
        section: SectionId,
        mut field: Field,
        weak_references: &mut Vec<SymbolId>,
    ) -> Result<Option<Field>> {
        if self.sections[section].key.kind == elf::SHT_NOBITS {
            return Err(self.sections[section].key.refuse("can hold only zeros"));
        }
        let had_base = field.value.base.is_some();
        if !self.is_distance_to_weak(section, field.value) {
            field.value = self.simplify(field.value);
        }
        if let Some(base) = field.value.base {
            self.count_from_field(section, &mut field, base)?;
        }
        let formula = field.relocation.formula;
        let Some(mut target) = field.value.target else {
            let is_number =
                had_base || matches!(formula, Formula::Absolute | Formula::SignedAbsolute);
            return if is_number { self.fill(section, field, 0) } else { Ok(Some(field)) };
        };
        let entry = self.symbols[target];
        let is_relative = matches!(formula, Formula::Relative | Formula::RelativeToStub);
        match entry.home {
            Home::Section(home, offset) if entry.kind != elf::STT_GNU_IFUNC => {
                let is_fixed = entry.binding() == Binding::Local;
                let by_place = entry.is_reached_by_place && is_relative;
                if is_relative && home == section && (is_fixed || by_place) {
                    return self.fill(section, field, offset.wrapping_sub(field.offset) as i64);
                }
                if (is_fixed && entry.is_temporary || by_place)
                    && self.sections[home].can_stand_for_symbols(formula)
                {
                    target = self.sections[home].symbol;
                    field.value =
                        Value::new(target, field.value.addend.wrapping_add(offset as i64));
                }
            }
            Home::Undefined if entry.is_temporary => {
                return Err(self.refuse("the label", target, "is never defined"));
            }
            Home::Undefined if formula.is_thread_local() => {
                self.symbols[target].kind = elf::STT_TLS
            }
            Home::WeakReferenceTo(other) => {
                weak_references.push(other);
                return Ok(Some(Field { value: Value::new(other, field.value.addend), ..field }));
            }
            _ => {}
        }
        self.symbols[target].is_referenced = true;
        Ok(Some(field))
    }

    /// Whether `value` is a distance from somewhere in `section` to a definition that the linker may
    /// replace, so that it is not known yet even if that definition is in the same section.
    #[inline]
    fn is_distance_to_weak(&self, section: SectionId, value: Value) -> bool {
        let (Some(target), Some(base)) = (value.target, value.base) else { return false };
        let is_here =
            |symbol| matches!(self.symbols[symbol].home, Home::Section(home, _) if home == section);
        self.symbols[target].binding == Some(Binding::Weak) && is_here(target) && is_here(base)
    }

    /// Restates a distance from `base` as one from the field itself, which relocations can express.
    fn count_from_field(
        &self,
        section: SectionId,
        field: &mut Field,
        base: SymbolId,
    ) -> Result<()> {
        let origin = match self.symbols[base].home {
            Home::Section(home, offset) if home == section && field.value.target.is_some() => {
                offset
            }
            _ => return Err(self.refuse("a distance from", base, "is stored in another section")),
        };
        match field.relocation.formula {
            Formula::Absolute | Formula::SignedAbsolute => {
                field.relocation =
                    self.architecture.relative[field.relocation.size.ilog2() as usize];
            }
            Formula::RelativeToStub => {}
            _ => return Err(self.refuse("a distance from", base, "cannot be relocated")),
        }
        field.value.base = None;
        field.value.addend =
            field.value.addend.wrapping_add(field.offset.wrapping_sub(origin) as i64);
        Ok(())
    }

    /// Stores `number` plus the addend, so that no relocation is left.
    fn fill(&mut self, section: SectionId, field: Field, number: i64) -> Result<Option<Field>> {
        let (number, section) =
            (number.wrapping_add(field.value.addend), &mut self.sections[section]);
        let bytes = section.window(field.offset, field.relocation.size.into())?;
        if !(self.architecture.store)(field.relocation, number, bytes) {
            let (size, name) = (field.relocation.size, show(&section.key.name));
            return Err(Error::Invalid(format!(
                "{number} does not fit a {size}-byte field in {name}"
            )));
        }
        Ok(None)
    }

    /// Turns `field`, if the target has no relocation for it, into one that adds its target; and
    /// gives another that subtracts its own place.
    fn split_missing(&mut self, section: SectionId, field: &mut Field) -> Result<Field> {
        let Relocation { size, formula, .. } = field.relocation;
        let pairs = self.architecture.differences.filter(|_| formula == Formula::Relative);
        let Some([add, subtract]) = pairs.map(|pairs| pairs[size.ilog2() as usize]) else {
            let why = format!("has a field of {size} bytes that no relocation can fill");
            return Err(self.sections[section].key.refuse(&why));
        };
        // GNU ld 2.40 adds the addend of a subtraction, so the place gets a symbol of its own.
        let place = self.symbols.add_temporary(section, field.offset);
        self.symbols[place].is_referenced = true;
        field.relocation = add;
        Ok(Field { relocation: subtract, value: Value::new(place, 0), ..*field })
    }

    fn refuse(&self, what: &str, symbol: SymbolId, why: &str) -> Error {
        let name = match self.symbols[symbol].home {
            Home::Section(section, _) if self.symbols.name(symbol).is_empty() => {
                &self.sections[section].key.name
            }
            _ => self.symbols.name(symbol),
        };
        Error::Invalid(format!("{what} {} {why}", show(name)))
    }
}
