//! Adding to an object all that is not code: variables, aliases, constructors and pointers.

use object::elf;
use sedge_asm::Binding;
use sedge_dag::module::{Data, Definition};
use sedge_dag::{Error, Result, Symbol};

use super::{Field, Home, ObjectBuilder, SectionId, SymbolId, Value};
use crate::placement::{SectionKey, has_local_linkage, is_common};

impl ObjectBuilder<'_> {
    /// Defines `symbol`, unless it is undefined or its function does that.
    pub(super) fn add_definition(&mut self, symbol: Symbol) -> Result<()> {
        let data = &self.module.symbols[symbol];
        let (home, size) = match &data.definition {
            Definition::Variable { contents, .. } if is_common(data) => {
                (Home::Common { align: data.align.max(1) }, contents.size.max(1))
            }
            Definition::Variable { contents, .. } => {
                let key = self.placement.section_of(symbol);
                let (align, section) = (self.placement.alignment(symbol, &key), self.section(key));
                (Home::Section(section, self.append_data(section, align, contents)?), contents.size)
            }
            &Definition::Alias { target, offset, size } => {
                (Home::Equal(Value::new(target.into(), offset)), size)
            }
            &Definition::Indirect { resolver } => (Home::Equal(Value::new(resolver.into(), 0)), 0),
            Definition::Elsewhere | Definition::Function(_) | Definition::Label { .. } => {
                return Ok(());
            }
        };
        self.object.symbols[symbol.into()].size = size;
        self.object.symbols.define(symbol.into(), home)
    }

    pub(super) fn add_structors(&mut self) -> Result<()> {
        for (key, function) in self.placement.structors() {
            let section = self.section(key);
            self.append_pointer(section, function)?;
        }
        Ok(())
    }

    /// Appends `data` at the next multiple of `align`, and gives its offset.
    pub(super) fn append_data(
        &mut self,
        section: SectionId,
        align: u64,
        data: &Data,
    ) -> Result<u64> {
        let start = self.reserve(section, align, data.size)?;
        self.object.sections[section].store(start, data)?;
        let architecture = self.object.architecture;
        for reference in &data.references {
            let relocation = match reference.size {
                4 if reference.accepts_stub && reference.base.is_some() => {
                    // The field's own address is a base that the relocation supplies.
                    architecture.relative_to_stub
                }
                1 | 2 | 4 | 8 => architecture.absolute[reference.size.ilog2() as usize],
                size => return Err(Error::Unsupported(format!("an address in {size} bytes"))),
            };
            let (target, base) =
                (Some(reference.target.into()), reference.base.map(SymbolId::from));
            let value = Value { target, base, addend: reference.addend };
            let field = Field { offset: start + reference.offset, relocation, value };
            self.object.sections[section].relocations.push(field);
        }
        Ok(start)
    }

    /// The symbol of a constant whose size is its alignment.
    pub(super) fn literal(&mut self, bytes: &[u8]) -> Result<SymbolId> {
        if let Some(&known) = self.literals.get(bytes) {
            return Ok(known);
        }
        let section = self.section(SectionKey::constants(bytes.len() as u64));
        let offset = self.append(section, bytes.len() as u64, bytes)?;
        let symbol = self.object.symbols.add_temporary(section, offset);
        self.literals.insert(bytes.into(), symbol);
        Ok(symbol)
    }

    /// The symbol of a word that holds the address of an exception's type.
    pub(super) fn type_pointer(&mut self, descriptor: Symbol) -> Result<SymbolId> {
        if let Some(&known) = self.type_pointers.get(&descriptor) {
            return Ok(known);
        }
        let section = self.section(SectionKey::named(b".data.rel.ro"));
        let offset = self.append_pointer(section, descriptor)?;
        let pointer = self.object.symbols.add_temporary(section, offset);
        self.type_pointers.insert(descriptor, pointer);
        Ok(pointer)
    }

    /// The symbol of a word that holds the address of `personality`. All objects share one, so that
    /// the linker can merge the parts of their unwind tables that refer to it.
    pub(super) fn personality_pointer(&mut self, personality: Symbol) -> Result<SymbolId> {
        if has_local_linkage(&self.module.symbols[personality]) {
            return self.type_pointer(personality);
        }
        if let Some(&known) = self.personality_pointers.get(&personality) {
            return Ok(known);
        }
        let name = [b"DW.ref.", self.object.symbols.name(personality.into())].concat();
        let section = self.section(SectionKey::personality_pointer(&name));
        let offset = self.append_pointer(section, personality)?;
        let pointer = self.object.symbols.named(&name);
        self.object.symbols.define(pointer, Home::Section(section, offset))?;
        let entry = &mut self.object.symbols[pointer];
        (entry.kind, entry.size) = (elf::STT_OBJECT, 8);
        (entry.binding, entry.visibility) = (Some(Binding::Weak), elf::STV_HIDDEN);
        self.personality_pointers.insert(personality, pointer);
        Ok(pointer)
    }

    /// Appends a word that holds the address of `target`, and gives its offset.
    pub(super) fn append_pointer(&mut self, section: SectionId, target: Symbol) -> Result<u64> {
        let offset = self.append(section, 8, &[0; 8])?;
        let (relocation, value) =
            (self.object.architecture.absolute[3], Value::new(target.into(), 0));
        self.object.sections[section].relocations.push(Field { offset, relocation, value });
        Ok(offset)
    }
}
