//! An object's symbols: the module's under their own numbers, and then those that assembly, the
//! runtime and sections bring.

use std::hash::BuildHasher;
use std::ops::{Index, IndexMut};

use cranelift_entity::{PrimaryMap, entity_impl};
use hashbrown::{DefaultHashBuilder, HashTable};
use object::elf::{self, SymbolType, SymbolVisibility};
use sedge_asm::Binding;
use sedge_dag::module::{Definition, Linkage, Visibility};
use sedge_dag::{Error, Result, Symbol};

use super::{SectionId, Value};
use crate::placement::Placement;
use crate::show;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct SymbolId(u32);
entity_impl!(SymbolId, "symbol");

impl From<Symbol> for SymbolId {
    fn from(symbol: Symbol) -> Self {
        Self(symbol.as_u32())
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct SymbolEntry {
    /// Where the name starts and ends in [`Symbols::spellings`].
    name: [usize; 2],
    pub home: Home,
    pub size: u64,
    pub kind: SymbolType,
    /// Unless stated, a defined symbol is local and an undefined one global.
    pub binding: Option<Binding>,
    pub visibility: SymbolVisibility,
    /// Whether the symbol table leaves it out unless a relocation needs it.
    pub is_temporary: bool,
    /// See [`Placement::is_reached_by_place`].
    pub is_reached_by_place: bool,
    pub is_referenced: bool,
}

/// Where a symbol is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Home {
    Undefined,
    Section(SectionId, u64),
    Absolute(i64),
    Common {
        align: u64,
    },
    /// Wherever the value is. In a finished object, that is counted from an undefined symbol.
    Equal(Value),
    /// A version of another symbol; a finished object has none.
    VersionOf(SymbolId),
    /// Another name for a symbol, which is weak if only such names refer to it.
    WeakReferenceTo(SymbolId),
}

#[derive(Default)]
pub(crate) struct Symbols {
    pub entries: PrimaryMap<SymbolId, SymbolEntry>,
    spellings: Vec<u8>,
    by_name: HashTable<SymbolId>,
    hasher: DefaultHashBuilder,
}

impl SymbolEntry {
    pub fn binding(&self) -> Binding {
        let is_defined = !matches!(self.home, Home::Undefined | Home::Common { .. });
        self.binding
            .filter(|&binding| is_defined || binding != Binding::Local)
            .unwrap_or(if is_defined { Binding::Local } else { Binding::Global })
    }
}

impl Symbols {
    /// The symbols of a module, none of them defined yet.
    pub fn of_module(placement: Placement<'_>) -> Self {
        let module = placement.module;
        let mut symbols = Self::default();
        symbols.entries.reserve(module.symbols.len());
        symbols.by_name = HashTable::with_capacity(module.symbols.len());
        for (symbol, data) in module.symbols.iter() {
            let id = symbols.add_named(&module.assembly_name(symbol));
            let entry = &mut symbols[id];
            entry.kind = match data.definition {
                _ if data.thread_local.is_some() => elf::STT_TLS,
                Definition::Elsewhere | Definition::Label { .. } => elf::STT_NOTYPE,
                Definition::Indirect { .. } => elf::STT_GNU_IFUNC,
                Definition::Function(_) => elf::STT_FUNC,
                Definition::Alias { .. } if data.is_function => elf::STT_FUNC,
                Definition::Alias { .. } | Definition::Variable { .. } => elf::STT_OBJECT,
            };
            entry.binding = match data.linkage {
                Linkage::External if matches!(data.definition, Definition::Elsewhere) => None,
                Linkage::External | Linkage::Common => Some(Binding::Global),
                Linkage::Weak => Some(Binding::Weak),
                Linkage::Internal | Linkage::Private => None,
            };
            entry.visibility = match data.visibility {
                Visibility::Default => elf::STV_DEFAULT,
                Visibility::Hidden => elf::STV_HIDDEN,
                Visibility::Protected => elf::STV_PROTECTED,
            };
            entry.is_reached_by_place = placement.is_reached_by_place(symbol);
        }
        symbols
    }

    pub fn name(&self, symbol: SymbolId) -> &[u8] {
        let [start, end] = self[symbol].name;
        &self.spellings[start..end]
    }

    pub fn find(&self, name: &[u8]) -> Option<SymbolId> {
        self.by_name.find(self.hasher.hash_one(name), |&id| self.name(id) == name).copied()
    }

    /// The symbol with this name, which is added if it is new.
    pub fn named(&mut self, name: &[u8]) -> SymbolId {
        self.find(name).unwrap_or_else(|| self.add_named(name))
    }

    /// A local symbol that no name can refer to.
    pub fn add_temporary(&mut self, section: SectionId, offset: u64) -> SymbolId {
        self.add_local(format!(".L$temporary{}", self.entries.len()).as_bytes(), section, offset)
    }

    /// The same with this name, which others may have too.
    pub fn add_local(&mut self, name: &[u8], section: SectionId, offset: u64) -> SymbolId {
        let id = self.add(name);
        self[id].home = Home::Section(section, offset);
        id
    }

    /// The symbol that stands for the start of `section`.
    pub fn add_section(&mut self, section: SectionId) -> SymbolId {
        let id = self.add(b"");
        let (home, kind) = (Home::Section(section, 0), elf::STT_SECTION);
        self[id] = SymbolEntry { home, kind, is_temporary: true, ..self[id] };
        id
    }

    pub fn define(&mut self, symbol: SymbolId, home: Home) -> Result<()> {
        if self[symbol].home != Home::Undefined {
            return Err(Error::Invalid(format!("{} is defined twice", show(self.name(symbol)))));
        }
        self[symbol].home = home;
        Ok(())
    }

    fn add_named(&mut self, name: &[u8]) -> SymbolId {
        let id = self.add(name);
        let Self { entries, spellings, by_name, hasher } = self;
        let spelling = |id: &SymbolId| &spellings[entries[*id].name[0]..entries[*id].name[1]];
        by_name.insert_unique(hasher.hash_one(name), id, |id| hasher.hash_one(spelling(id)));
        id
    }

    fn add(&mut self, name: &[u8]) -> SymbolId {
        self.spellings.extend_from_slice(name);
        self.entries.push(SymbolEntry {
            name: [self.spellings.len() - name.len(), self.spellings.len()],
            home: Home::Undefined,
            size: 0,
            kind: elf::STT_NOTYPE,
            binding: None,
            visibility: elf::STV_DEFAULT,
            is_temporary: name.starts_with(b".L"),
            is_reached_by_place: false,
            is_referenced: false,
        })
    }
}

impl Index<SymbolId> for Symbols {
    type Output = SymbolEntry;

    fn index(&self, symbol: SymbolId) -> &SymbolEntry {
        &self.entries[symbol]
    }
}

impl IndexMut<SymbolId> for Symbols {
    fn index_mut(&mut self, symbol: SymbolId) -> &mut SymbolEntry {
        &mut self.entries[symbol]
    }
}
