//! Adding assembled code to an object: its chunks, the names that it defines, and its tables.

use cranelift_entity::EntityRef;
use object::elf;
use sedge_asm::parse::LARGEST_EXPANSION;
use sedge_asm::{
    Binding, Code, Expression, Formula, Label, NameData, NameKind, NameValue, NamedSection, Place,
    Section, Target, Unwind, Visibility,
};
use sedge_dag::debug::Outline;
use sedge_dag::{Error, Result, Symbol};
use smallvec::SmallVec;

use super::{Field, Home, ObjectBuilder, SectionId, SymbolId, Value};
use crate::dwarf::{self, Address};
use crate::frames::Handler;
use crate::placement::{Group, SectionKey};

/// How much of each function's expansion does not count towards the module's.
const FREE_EXPANSION: usize = 1 << 18;

/// Code whose chunks are in their sections.
struct Placed<'a> {
    code: &'a Code,
    /// Where each chunk starts.
    starts: SmallVec<[(SectionId, u64); 3]>,
    /// The symbol of each name.
    names: SmallVec<[SymbolId; 8]>,
}

impl Placed<'_> {
    fn place(&self, place: Place) -> (SectionId, u64) {
        let (section, start) = self.starts[place.chunk as usize];
        (section, start + u64::from(place.offset))
    }

    fn label(&self, label: Label) -> Result<(SectionId, u64)> {
        let place = self.code.labels[label].map(|place| self.place(place));
        place.ok_or_else(|| Error::Invalid("a label is used but never defined".into()))
    }
}

impl ObjectBuilder<'_> {
    /// Adds the assembly that stands outside functions.
    pub fn add_assembly(&mut self, code: &Code) -> Result<()> {
        let (section, main) = (self.section(SectionKey::named(b".text")), &code.chunks[0]);
        let align = main.align.max(self.object.architecture.least_function_align);
        let start = self.append(section, align, &main.bytes)?;
        self.add_rest(code, None, (section, start))
    }

    /// Adds a function of the module.
    pub fn add_function(
        &mut self,
        function: Symbol,
        mut code: Code,
        outline: Option<Box<Outline>>,
    ) -> Result<()> {
        let info = self.module.function(function).ok_or(Error::Internal("no function".into()))?;
        let (key, main) = (self.placement.section_of(function), &code.chunks[0]);
        let align = self.placement.alignment(function, &key).max(main.align);
        let section = self.section(key);
        self.append(section, align, &[])?;
        if let Some(prefix) = &info.prefix {
            self.append_data(section, 1, prefix)?;
        }
        if info.patchable_prefix != 0 {
            self.append(section, 1, &self.placement.patchable_prefix(info.patchable_prefix))?;
        }
        let entry = self.object.sections[section].size;
        if let Some(prologue) = &info.prologue {
            self.append_data(section, 1, prologue)?;
        }
        let (start, size) = (self.append(section, 1, &main.bytes)?, main.bytes.len() as u64);
        self.object.symbols[function.into()].size = start + size - entry;
        self.object.symbols.define(function.into(), Home::Section(section, entry))?;
        if let Some(outline) = outline {
            let ends = [start, start + size].map(|offset| self.address((section, offset)));
            let address_of = |label| match code.labels[Label::from_u32(label)] {
                Some(Place { chunk: 0, offset }) => {
                    Ok(self.address((section, start + u64::from(offset))))
                }
                _ => Err(Error::Invalid("inline assembly does not go back to its section".into())),
            };
            let described = dwarf::Function::new(function, ends, outline, address_of)?;
            self.described
                .push(dwarf::Function { lines: std::mem::take(&mut code.lines), ..described });
        }
        self.add_rest(&code, Some(function), (section, start))
    }

    /// Adds all but the first chunk, which is at `main`.
    fn add_rest(
        &mut self,
        code: &Code,
        owner: Option<Symbol>,
        main: (SectionId, u64),
    ) -> Result<()> {
        self.expansion += code.expansion.saturating_sub(FREE_EXPANSION);
        if self.expansion > LARGEST_EXPANSION {
            let limit = LARGEST_EXPANSION >> 20;
            let message = format!("the module's assembly expands to more than {limit} MiB of data");
            return Err(Error::Invalid(message));
        }
        let names = code.names.values().map(|name| self.object.symbols.named(&name.text)).collect();
        let mut placed = Placed { code, starts: SmallVec::from_slice(&[main]), names };
        for chunk in &code.chunks[1..] {
            let key = match (&chunk.section, owner) {
                (Section::Named(named), _) => self.key_of(named, &placed),
                (Section::JumpTables, Some(owner)) => {
                    self.placement.table_section(".rodata", owner)
                }
                (Section::PatchSites, Some(owner)) => self.placement.patch_site_section(owner),
                (Section::Safepoints, Some(owner)) => self.placement.safepoint_section(owner),
                // These wait for the header, which counts those of all functions.
                (Section::StackMaps, Some(owner)) if let Some(summary) = code.stack_map => {
                    placed.starts.push((main.0, self.stack_maps.records.len() as u64));
                    self.stack_maps.functions.push((owner, summary));
                    self.stack_maps.records.extend(&chunk.bytes);
                    continue;
                }
                (Section::Exceptions, Some(owner)) => {
                    self.placement.table_section(".gcc_except_table", owner)
                }
                _ => return Err(Error::Internal("a table belongs to no function".into())),
            };
            let section = self.section(key);
            placed.starts.push((section, self.append(section, chunk.align, &chunk.bytes)?));
        }
        for &(symbol, label) in &code.symbols {
            let (section, offset) = placed.label(label)?;
            self.object
                .symbols
                .define(SymbolId::from_u32(symbol), Home::Section(section, offset))?;
        }
        for (name, &symbol) in code.names.values().zip(&placed.names) {
            self.declare(symbol, name, &placed)?;
        }
        for (chunk, &(section, start)) in code.chunks.iter().zip(&placed.starts) {
            for fixup in &chunk.fixups {
                let (offset, relocation) = (start + u64::from(fixup.offset), fixup.relocation);
                let value = self.value(fixup.value, relocation.formula, &placed)?;
                let fields = match chunk.section {
                    Section::StackMaps => &mut self.stack_map_fields,
                    _ => &mut self.object.sections[section].relocations,
                };
                fields.push(Field { offset, relocation, value });
            }
        }
        self.add_frames(&placed)
    }

    fn key_of(&self, named: &NamedSection, placed: &Placed<'_>) -> SectionKey {
        let implied = SectionKey::named(named.name.to_vec());
        let group =
            named.group.clone().map(|(signature, is_comdat)| Group { signature, is_comdat });
        let Some(flags) = named.elf_flags else {
            // A section that has been described once need only be named after that.
            let known = self.sections_by_name.get(&implied.name);
            return known.map_or(implied, |&known| self.object.sections[known].key.clone());
        };
        let stated = flags & !(elf::SHF_GROUP | elf::SHF_LINK_ORDER).0;
        SectionKey {
            kind: named.elf_type.map_or(implied.kind, elf::SectionType),
            entry_size: named.entry_size,
            group,
            associated: named.associated.map(|name| placed.names[name.index()].as_u32()),
            ..implied.with_flags(elf::SectionFlags(stated))
        }
    }

    /// Gives `symbol` all that directives said of its name.
    fn declare(&mut self, symbol: SymbolId, name: &NameData, placed: &Placed<'_>) -> Result<()> {
        let entry = &mut self.object.symbols[symbol];
        entry.binding = name.binding.or(entry.binding);
        entry.is_referenced |= name.binding == Some(Binding::Global);
        entry.visibility = name.visibility.map_or(entry.visibility, |stated| match stated {
            Visibility::Internal => elf::STV_INTERNAL,
            Visibility::Hidden => elf::STV_HIDDEN,
            Visibility::Protected => elf::STV_PROTECTED,
        });
        entry.kind = name.kind.map_or(entry.kind, |stated| match stated {
            NameKind::Function => elf::STT_FUNC,
            NameKind::IndirectFunction => elf::STT_GNU_IFUNC,
            NameKind::Object => elf::STT_OBJECT,
            NameKind::ThreadLocal => elf::STT_TLS,
        });
        if let Some(size) = name.size {
            let size = self.value(size, Formula::Absolute, placed)?;
            self.sizes.push((symbol, size));
        }
        let home = match name.value {
            None => return Ok(()),
            Some(NameValue::Equal(value)) => {
                Home::Equal(self.value(value, Formula::Absolute, placed)?)
            }
            Some(NameValue::Common { size, align }) => self.common(symbol, size, align.max(1))?,
            Some(NameValue::VersionOf(other)) => Home::VersionOf(placed.names[other.index()]),
            Some(NameValue::WeakReferenceTo(other)) => {
                Home::WeakReferenceTo(placed.names[other.index()])
            }
        };
        self.object.symbols.define(symbol, home)
    }

    fn common(&mut self, symbol: SymbolId, size: u64, align: u64) -> Result<Home> {
        let entry = &mut self.object.symbols[symbol];
        (entry.size, entry.kind) = (size, elf::STT_OBJECT);
        if entry.binding != Some(Binding::Local) {
            return Ok(Home::Common { align });
        }
        let section = self.section(SectionKey::named(b".bss"));
        Ok(Home::Section(section, self.reserve(section, align, size)?))
    }

    /// `expression` in terms of the object's symbols, for a field that holds `formula` of it.
    fn value(
        &mut self,
        expression: Expression,
        formula: Formula,
        placed: &Placed,
    ) -> Result<Value> {
        let (target, offset) = self.target(expression.target, formula, placed)?;
        let (base, base_offset) = self.target(expression.base, Formula::Absolute, placed)?;
        Ok(Value { target, base, addend: expression.addend.wrapping_add(offset - base_offset) })
    }

    #[inline]
    fn target(
        &mut self,
        target: Target,
        formula: Formula,
        placed: &Placed<'_>,
    ) -> Result<(Option<SymbolId>, i64)> {
        let symbol = match target {
            Target::None => return Ok((None, 0)),
            Target::Symbol(symbol) => SymbolId::from_u32(symbol),
            Target::Name(name) => placed.names[name.index()],
            Target::Literal(number) => self.literal(placed.code.literals.get(number))?,
            Target::PointerTo(symbol) => self.type_pointer(Symbol::from_u32(symbol))?,
            Target::Label(label) => {
                let (id, offset) = placed.label(label)?;
                let section = &self.object.sections[id];
                if section.can_stand_for_symbols(formula) {
                    return Ok((Some(section.symbol), offset as i64));
                }
                self.object.symbols.add_temporary(id, offset)
            }
        };
        Ok((Some(symbol), 0))
    }

    fn add_frames(&mut self, placed: &Placed<'_>) -> Result<()> {
        for &(place, change) in &placed.code.unwind {
            if let Unwind::Handler { personality, table, is_far } = change {
                let pointer = self.personality_pointer(Symbol::from_u32(personality))?;
                let personality = Address { symbol: pointer.index(), offset: 0 };
                let table = self.address(placed.label(table)?);
                self.frames.set_handler(Handler { personality, table, is_far });
            } else {
                self.frames.add(self.address(placed.place(place)), change)?;
            }
        }
        Ok(())
    }

    fn address(&self, (section, offset): (SectionId, u64)) -> Address {
        Address { symbol: self.object.sections[section].symbol.index(), offset }
    }
}
