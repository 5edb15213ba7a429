//! Writing an object as a 64-bit little-endian ELF file.
//!
//! The sections come in this order: groups, each of the object's own followed by its relocations,
//! the symbol table, and one table of strings for both symbols and sections.

use std::io;

use cranelift_entity::SecondaryMap;
use hashbrown::HashMap;
use object::write::elf::{Encoder, FileHeader, FileHeaderLayout, Rel, SectionHeader, Sym};
use object::{LittleEndian, elf};
use sedge_asm::Binding;

use crate::object::{Home, Object, Section, SectionId, SymbolEntry, SymbolId};
use crate::placement::Group;

/// The alignment in the file of each section that is not smaller.
const FILE_ALIGN: u64 = 8;

const NULL_SYMBOL: Sym = Sym {
    section: None,
    st_name: 0,
    st_info: elf::SymbolInfo(0),
    st_other: elf::SymbolOther(0),
    st_shndx: elf::SHN_UNDEF,
    st_value: 0,
    st_size: 0,
};

impl Object {
    /// Writes the object as an ELF file.
    pub fn write_elf(&self, out: &mut dyn io::Write) -> io::Result<()> {
        let mut file = File::new(self);
        file.add_symbols();
        file.add_sections();
        file.write(out)
    }

    /// The object as an ELF file for a debugger, given the address of each section that is loaded,
    /// and the contents there of those that the debugger would not relocate itself.
    pub(crate) fn loaded_elf(
        &self,
        loaded: impl Iterator<Item = (SectionId, usize, Option<Vec<u8>>)>,
    ) -> io::Result<Vec<u8>> {
        let (mut file, mut bytes) = (File::new(self), Vec::new());
        file.add_symbols();
        file.add_sections();
        for (id, address, relocated) in loaded {
            let (header, contents) = &mut file.sections[file.section_indices[id] as usize - 1];
            header.sh_addr = address as u64;
            if let Some(relocated) = relocated {
                *contents = Contents::Made(relocated);
            }
        }
        file.write(&mut bytes).map(|()| bytes)
    }
}

/// What a section of the file holds.
enum Contents<'a> {
    Stored(&'a Section),
    Made(Vec<u8>),
    Relocations(&'a Section),
}

struct File<'a> {
    object: &'a Object,
    encoder: Encoder<LittleEndian>,
    /// Each group, with the indices of its sections and then that of its signature.
    groups: Vec<(&'a Group, Vec<u32>, u32)>,
    section_indices: SecondaryMap<SectionId, u32>,
    symbol_table_index: u32,
    symbol_indices: SecondaryMap<SymbolId, u32>,
    symbols: Vec<u8>,
    /// For each symbol, the index of its section if that does not fit its entry.
    extended_indices: Vec<u32>,
    local_count: u32,
    strings: Vec<u8>,
    sections: Vec<(SectionHeader, Contents<'a>)>,
}

impl<'a> File<'a> {
    /// Numbers the sections.
    fn new(object: &'a Object) -> Self {
        let (mut groups, mut group_numbers) = (Vec::new(), HashMap::new());
        for group in object.sections.values().filter_map(|section| section.key.group.as_ref()) {
            group_numbers.entry(group).or_insert_with(|| {
                groups.push((group, Vec::new(), 0));
                groups.len() - 1
            });
        }
        let (mut section_indices, mut next) = (SecondaryMap::new(), groups.len() as u32 + 1);
        for (id, section) in object.sections.iter() {
            let indices = next..next + 1 + u32::from(!section.relocations.is_empty());
            (section_indices[id], next) = (indices.start, indices.end);
            if let Some(group) = &section.key.group {
                groups[group_numbers[group]].1.extend(indices);
            }
        }
        Self {
            object,
            encoder: Encoder::new(
                LittleEndian,
                true,
                elf::Machine(object.architecture.elf_machine),
            ),
            groups,
            section_indices,
            symbol_table_index: next,
            symbol_indices: SecondaryMap::with_capacity(object.symbols.entries.len()),
            symbols: Vec::new(),
            extended_indices: Vec::new(),
            local_count: 0,
            strings: vec![0],
            sections: Vec::new(),
        }
    }

    fn add_symbols(&mut self) {
        let symbols = &self.object.symbols;
        self.add_symbol(b"", NULL_SYMBOL);
        if !self.object.source_name.is_empty() {
            let name = self.object.source_name.rsplit(|&byte| byte == b'/').next();
            let st_info = elf::SymbolInfo::new(elf::STB_LOCAL, elf::STT_FILE);
            let file = Sym { st_info, st_shndx: elf::SHN_ABS, ..NULL_SYMBOL };
            self.add_symbol(name.unwrap_or_default(), file);
        }
        let signature_of = |group: &Group| {
            symbols.find(&group.signature).filter(|&symbol| is_listed(&symbols[symbol]))
        };
        for index in 0..self.groups.len() {
            if signature_of(self.groups[index].0).is_none() {
                let in_group = Sym { section: Some(index as u32 + 1), ..NULL_SYMBOL };
                self.groups[index].2 = self.add_symbol(&self.groups[index].0.signature, in_group);
            }
        }
        for is_local in [true, false] {
            self.local_count = self.extended_indices.len() as u32;
            for (id, entry) in symbols.entries.iter() {
                if (entry.binding() == Binding::Local) == is_local && is_listed(entry) {
                    self.symbol_indices[id] = self.add_symbol(symbols.name(id), self.symbol(entry));
                }
            }
        }
        for (group, _, signature) in &mut self.groups {
            *signature = signature_of(group).map_or(*signature, |id| self.symbol_indices[id]);
        }
    }

    fn symbol(&self, entry: &SymbolEntry) -> Sym {
        let binding = match entry.binding() {
            Binding::Local => elf::STB_LOCAL,
            Binding::Global => elf::STB_GLOBAL,
            Binding::Weak => elf::STB_WEAK,
        };
        let (mut symbol, mut kind) = (Sym { st_size: entry.size, ..NULL_SYMBOL }, entry.kind);
        match entry.home {
            Home::Section(section, offset) => {
                (symbol.section, symbol.st_value) = (Some(self.section_indices[section]), offset);
                if self.object.sections[section].key.has(elf::SHF_TLS) && kind != elf::STT_SECTION {
                    kind = elf::STT_TLS;
                }
            }
            Home::Absolute(value) => {
                (symbol.st_shndx, symbol.st_value) = (elf::SHN_ABS, value as u64)
            }
            Home::Common { align } => (symbol.st_shndx, symbol.st_value) = (elf::SHN_COMMON, align),
            _ => {}
        }
        let st_other = elf::SymbolOther(0).with_visibility(entry.visibility);
        Sym { st_info: elf::SymbolInfo::new(binding, kind), st_other, ..symbol }
    }

    fn add_symbol(&mut self, name: &[u8], symbol: Sym) -> u32 {
        let symbol = Sym { st_name: self.add_string(name), ..symbol };
        self.extended_indices.push(self.encoder.symbol(&mut self.symbols, &symbol).unwrap_or(0));
        self.extended_indices.len() as u32 - 1
    }

    fn add_string(&mut self, text: &[u8]) -> u32 {
        if text.is_empty() {
            return 0;
        }
        self.strings.extend_from_slice(text);
        self.strings.push(0);
        (self.strings.len() - text.len() - 1) as u32
    }

    fn add_sections(&mut self) {
        let (encoder, symbol_table) = (self.encoder, self.symbol_table_index);
        let words =
            |words: &[u32]| Contents::Made(words.iter().flat_map(|w| w.to_le_bytes()).collect());
        let sh_name = self.add_string(b".group");
        for (group, mut members, sh_info) in std::mem::take(&mut self.groups) {
            members.insert(0, if group.is_comdat { elf::GRP_COMDAT.0 } else { 0 });
            let header = encoder.comdat_section_header();
            let header = SectionHeader { sh_name, sh_link: symbol_table, sh_info, ..header };
            self.sections.push((header, words(&members)));
        }
        for (id, section) in self.object.sections.iter() {
            self.add_section(id, section);
        }
        let is_extended = self.extended_indices.iter().any(|&index| index != 0);
        let string_table = symbol_table + 1 + u32::from(is_extended);
        let header = encoder.symtab_section_header(string_table, self.local_count);
        let header = SectionHeader { sh_name: self.add_string(b".symtab"), ..header };
        self.sections.push((header, Contents::Made(std::mem::take(&mut self.symbols))));
        if is_extended {
            let header = encoder.symtab_shndx_section_header(symbol_table);
            let header = SectionHeader { sh_name: self.add_string(b".symtab_shndx"), ..header };
            self.sections.push((header, words(&self.extended_indices)));
        }
        let sh_name = self.add_string(b".strtab");
        let header = SectionHeader { sh_name, ..encoder.strtab_section_header() };
        self.sections.push((header, Contents::Made(std::mem::take(&mut self.strings))));
    }

    fn add_section(&mut self, id: SectionId, section: &'a Section) {
        const PREFIX: &[u8] = b".rela";
        let key = &section.key;
        let flag_if = |holds, flag| if holds { flag } else { elf::SectionFlags(0) };
        let in_group = flag_if(key.group.is_some(), elf::SHF_GROUP);
        // The section's name is the end of that of its relocations.
        let sh_name = self.add_string(&[PREFIX, &key.name].concat());
        let associated =
            key.associated.map(|symbol| self.object.symbols[SymbolId::from_u32(symbol)]);
        let header = SectionHeader {
            sh_name: sh_name + PREFIX.len() as u32,
            sh_type: key.kind,
            sh_flags: key.flags | in_group | flag_if(associated.is_some(), elf::SHF_LINK_ORDER),
            sh_size: section.size,
            sh_link: match associated.map(|symbol| symbol.home) {
                Some(Home::Section(other, _)) => self.section_indices[other],
                _ => 0,
            },
            sh_addralign: section.align,
            sh_entsize: key.entry_size,
            ..SectionHeader::default()
        };
        self.sections.push((header, Contents::Stored(section)));
        if !section.relocations.is_empty() {
            let header = self.encoder.relocation_section_header(true);
            let (sh_link, sh_info) = (self.symbol_table_index, self.section_indices[id]);
            let sh_flags = header.sh_flags | in_group;
            let header = SectionHeader { sh_name, sh_flags, sh_link, sh_info, ..header };
            self.sections.push((header, Contents::Relocations(section)));
        }
    }

    fn write(mut self, out: &mut dyn io::Write) -> io::Result<()> {
        let encoder = self.encoder;
        let mut offset = encoder.file_header_size();
        for (header, contents) in &mut self.sections {
            let size = match contents {
                Contents::Stored(section) => stored_size(section),
                Contents::Made(bytes) => bytes.len() as u64,
                Contents::Relocations(section) => {
                    section.relocations.len() as u64 * header.sh_entsize
                }
            };
            (header.sh_offset, header.sh_size) = (offset, header.sh_size.max(size));
            offset += size.next_multiple_of(FILE_ALIGN);
        }
        let count = self.sections.len() as u32;
        let layout = FileHeaderLayout {
            e_shoff: offset,
            section_num: count + 1,
            shstrtab_index: count,
            ..FileHeaderLayout::default()
        };
        let mut scratch = Vec::new();
        encoder
            .file_header(&mut scratch, &self.file_header(), &layout)
            .map_err(io::Error::other)?;
        out.write_all(&scratch)?;
        for (_, contents) in &self.sections {
            let bytes = match contents {
                Contents::Stored(section) => {
                    write_padded(out, section.bytes.runs(), stored_size(section))?;
                    continue;
                }
                Contents::Made(bytes) => bytes,
                Contents::Relocations(section) => self.relocations(section, &mut scratch),
            };
            write_padded(out, [(0, bytes)].into_iter(), bytes.len() as u64)?;
        }
        scratch.clear();
        encoder.null_section_header(&mut scratch, &layout);
        self.sections.iter().for_each(|(header, _)| encoder.section_header(&mut scratch, header));
        out.write_all(&scratch)
    }

    fn file_header(&self) -> FileHeader {
        let Object { architecture, sections, symbols, .. } = self.object;
        let uses_extensions = sections.values().any(|section| section.key.has(elf::SHF_GNU_RETAIN))
            || symbols.entries.values().any(|symbol| symbol.kind == elf::STT_GNU_IFUNC);
        FileHeader {
            os_abi: if uses_extensions { elf::ELFOSABI_GNU } else { elf::ELFOSABI_NONE },
            e_type: elf::ET_REL,
            e_machine: elf::Machine(architecture.elf_machine),
            e_flags: elf::FileFlags(self.object.demands.elf_flags),
            ..FileHeader::default()
        }
    }

    fn relocations<'b>(&self, section: &Section, out: &'b mut Vec<u8>) -> &'b [u8] {
        out.clear();
        for field in &section.relocations {
            let relocation = Rel {
                r_offset: field.offset,
                r_sym: field.value.target.map_or(0, |target| self.symbol_indices[target]),
                r_type: elf::RelocationType(field.relocation.elf_type.into()),
                r_addend: field.value.addend,
            };
            self.encoder.relocation(out, true, &relocation);
        }
        out
    }
}

/// How many bytes of the file `section` takes.
fn stored_size(section: &Section) -> u64 {
    if section.key.kind == elf::SHT_NOBITS { 0 } else { section.size }
}

/// Writes each run at its offset, among zeros that go on past `size` to the file's alignment.
fn write_padded<'a>(
    out: &mut dyn io::Write,
    runs: impl Iterator<Item = (u64, &'a [u8])>,
    size: u64,
) -> io::Result<()> {
    static ZEROS: [u8; 1 << 12] = [0; _];
    let mut written = 0;
    for (offset, bytes) in runs.chain([(size.next_multiple_of(FILE_ALIGN), &[][..])]) {
        while written < offset {
            let count = (offset - written).min(ZEROS.len() as u64);
            out.write_all(&ZEROS[..count as usize])?;
            written += count;
        }
        out.write_all(bytes)?;
        written += bytes.len() as u64;
    }
    Ok(())
}

/// Whether the symbol table has an entry for the symbol.
fn is_listed(entry: &SymbolEntry) -> bool {
    match entry.home {
        Home::Undefined => entry.is_referenced,
        Home::Section(..) | Home::Absolute(_) | Home::Common { .. } => {
            entry.is_referenced || !entry.is_temporary || entry.binding() != Binding::Local
        }
        Home::Equal(_) | Home::VersionOf(_) | Home::WeakReferenceTo(_) => false,
    }
}
