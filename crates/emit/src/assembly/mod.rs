//! Writing a module as text for the GNU assembler.

use cranelift_entity::EntityRef;
use gimli::write::RelocationTarget;
use hashbrown::HashMap;
use object::elf;
use sedge_asm::{Architecture, Text, write_bytes, write_string};
use sedge_dag::debug::{DebugInfo, Outline};
use sedge_dag::module::{Data, Definition, Linkage, Visibility};
use sedge_dag::{Error, Module, Result, Symbol};

use crate::dwarf::{self, Address, Lines, Table};
use crate::placement::{Placement, SectionKey, has_local_linkage, is_common, is_zero};
use crate::stack_maps::{self, StackMaps};

/// Appends a line made of pieces, each of which is text or bytes.
macro_rules! line {
    ($writer:expr, $($piece:expr),+) => {{
        $($writer.out.extend_from_slice(AsRef::<[u8]>::as_ref(&$piece));)+
        $writer.out.push(b'\n');
    }};
}

mod names;
mod sections;

pub use self::names::reference_names;
use self::names::{own_name, spelled_out};

/// Makes the assembly of a module from the text of its functions.
pub struct AssemblyWriter<'a> {
    module: &'a Module,
    placement: Placement<'a>,
    /// Each symbol's name as it is defined, and as code refers to it.
    names: Vec<Box<[u8]>>,
    reference_names: &'a [Box<[u8]>],
    /// The symbols whose names only some directives can spell, and so stand-ins do for the rest.
    spelled_out: HashMap<Symbol, Vec<u8>>,
    out: Vec<u8>,
    section: Option<SectionKey>,
    /// For each section, how many others of its name and group came before it.
    namesakes: HashMap<SectionKey, usize>,
    namesake_counts: HashMap<SectionKey, usize>,
    is_referenced: Vec<bool>,
    type_pointers: Vec<u32>,
    personalities: Vec<u32>,
    described: Vec<dwarf::Function>,
    /// The labels that debug information refers to, which are numbered after the symbols.
    debug_labels: Vec<String>,
    stack_maps: StackMaps,
}

impl<'a> AssemblyWriter<'a> {
    /// Starts the text, given the module's [`reference_names`].
    pub fn new(
        module: &'a Module,
        architecture: &'static Architecture,
        reference_names: &'a [Box<[u8]>],
    ) -> Result<Self> {
        let mut writer = Self {
            module,
            placement: Placement { module, architecture },
            names: module.symbols.keys().map(|s| own_name(module, s)).collect::<Result<_>>()?,
            reference_names,
            spelled_out: HashMap::new(),
            out: Vec::new(),
            section: None,
            namesakes: HashMap::new(),
            namesake_counts: HashMap::new(),
            is_referenced: vec![false; module.symbols.len()],
            type_pointers: Vec::new(),
            personalities: Vec::new(),
            described: Vec::new(),
            debug_labels: Vec::new(),
            stack_maps: StackMaps::default(),
        };
        let source_name = module.source_name.rsplit(|&byte| byte == b'/').next();
        line!(writer, "\t.file ", string(dwarf::text_or(source_name.unwrap_or_default(), "-")));
        for (index, file) in module.debug.iter().flat_map(|debug| &debug.files).enumerate() {
            let mut path = dwarf::text_or(&file.name, "<unknown>").to_vec();
            if !path.starts_with(b"/") && !file.directory.is_empty() {
                path = [dwarf::text_or(&file.directory, "."), b"/", &path].concat();
            }
            line!(writer, format!("\t.file {} ", index + 1), string(&path));
        }
        for symbol in module.symbols.keys() {
            if let Some(spelled) = spelled_out(module, symbol)? {
                line!(writer, "\t.weakref ", writer.names[symbol.index()], ", ", spelled);
                writer.spelled_out.insert(symbol, spelled);
            }
        }
        for symbol in module.symbols.keys().filter(|&s| !writer.placement.is_reached_by_place(s)) {
            let (name, reference_name) =
                (&writer.names[symbol.index()], &reference_names[symbol.index()]);
            if name != reference_name {
                line!(writer, "\t.weakref ", reference_name, ", ", name);
            }
        }
        writer.out.extend(architecture.preamble.as_bytes());
        if !module.assembly.is_empty() {
            let assembly = (writer.placement.architecture.adapt_assembly)(&module.assembly);
            line!(writer, "\t.text\n", assembly);
        }
        if module.options.assembly_dialect == sedge_dag::AsmDialect::Alternate {
            line!(writer, writer.placement.architecture.alternate_syntax);
        }
        Ok(writer)
    }

    /// Adds a function of the module.
    pub fn add_function(
        &mut self,
        function: Symbol,
        text: Text,
        outline: Option<Box<Outline>>,
    ) -> Result<()> {
        let info = self.module.function(function).ok_or(Error::Internal("no function".into()))?;
        let (number, key) = (function.index(), self.placement.section_of(function));
        line!(self, "");
        for (index, literal) in text.literals.iter().enumerate() {
            self.switch_to(SectionKey::constants(literal.len() as u64), literal.len() as u64)?;
            line!(self, format!(".L$literal{number}_{index}:"));
            write_bytes(&mut self.out, literal);
        }
        let align = self.placement.alignment(function, &key);
        self.switch_to(key, align)?;
        self.declare(function, "function");
        info.prefix.iter().try_for_each(|prefix| self.data(prefix))?;
        write_bytes(&mut self.out, &self.placement.patchable_prefix(info.patchable_prefix));
        self.define(function);
        info.prologue.iter().try_for_each(|prologue| self.data(prologue))?;
        if let Some(outline) = outline {
            line!(self, format!(".L$start{number}:"));
            let ends = ["start", "end"].map(|side| self.debug_label(format!(".L${side}{number}")));
            let address_of = |label| Ok(self.debug_label(format!(".LBB{number}_{label}")));
            let described = dwarf::Function::new(function, ends, outline, address_of)?;
            self.described.push(described);
        }
        line!(self, text.main, format!(".L$end{number}:"));
        let name = self.defined_name(function);
        line!(self, "\t.size ", name, format!(", .L$end{number}-"), name);
        for (name, table) in [(".rodata", text.jump_tables), (".gcc_except_table", text.exceptions)]
        {
            if !table.is_empty() {
                self.switch_to(self.placement.table_section(name, function), 1)?;
                self.out.extend(table);
            }
        }
        if !text.patch_sites.is_empty() {
            self.switch_to(self.placement.patch_site_section(function), 1)?;
            self.out.extend(text.patch_sites);
        }
        if !text.safepoints.is_empty() {
            self.switch_to(self.placement.safepoint_section(function), 1)?;
            self.out.extend(text.safepoints);
        }
        self.stack_maps.functions.extend(text.stack_map.map(|summary| (function, summary)));
        self.stack_maps.records.extend(text.stack_map_records);
        text.symbols.iter().for_each(|&symbol| self.is_referenced[symbol as usize] = true);
        self.type_pointers.extend(text.pointers);
        self.personalities.extend(text.personalities);
        Ok(())
    }

    /// Adds the module's data and tables, once all of its functions are in.
    pub fn finish(mut self) -> Result<Vec<u8>> {
        for symbol in self.module.symbols.keys() {
            self.definition(symbol)?;
        }
        for (key, function) in self.placement.structors() {
            self.switch_to(key, 8)?;
            self.pointer_to(function.as_u32());
        }
        self.exception_pointers()?;
        self.stack_maps()?;
        self.undefined_symbols();
        self.spelled_out_symbols();
        self.module.debug.iter().try_for_each(|debug| self.debug_information(debug))?;
        if let Some((key, note)) = self.placement.property_note() {
            self.switch_to(key, 8)?;
            write_bytes(&mut self.out, &note);
        }
        for producer in &self.module.producers {
            line!(self, "\t.ident ", string(dwarf::text_or(producer, "")));
        }
        // Without this section, linkers make the stack executable.
        line!(self, "\t.section .note.GNU-stack");
        Ok(self.out)
    }

    fn definition(&mut self, symbol: Symbol) -> Result<()> {
        let (data, number) = (&self.module.symbols[symbol], symbol.index());
        let (target, offset, size, kind) = match data.definition {
            Definition::Variable { ref contents, .. } => return self.variable(symbol, contents),
            Definition::Alias { target, offset, size } => {
                (target, offset, size, if data.is_function { "function" } else { "object" })
            }
            Definition::Indirect { resolver } => (resolver, 0, 0, "gnu_indirect_function"),
            Definition::Elsewhere | Definition::Function(_) | Definition::Label { .. } => {
                return Ok(());
            }
        };
        line!(self, "");
        self.declare(symbol, kind);
        let (name, reference_name) = (self.defined_name(symbol), &self.reference_names[number]);
        line!(self, "\t.set ", name, ", ", self.names[target.index()], addend(offset));
        if self.placement.is_reached_by_place(symbol) {
            line!(
                self,
                "\t.set ",
                reference_name,
                ", ",
                self.reference_names[target.index()],
                addend(offset)
            );
        }
        if size != 0 {
            line!(self, "\t.size ", name, format!(", {size}"));
        }
        Ok(())
    }

    fn variable(&mut self, symbol: Symbol, contents: &Data) -> Result<()> {
        let (data, number) = (&self.module.symbols[symbol], symbol.index());
        line!(self, "");
        if is_common(data) {
            let (size, align) = (contents.size.max(1), data.align.max(1));
            self.visibility(symbol);
            let name = self.spelled_out.get(&symbol).map_or(&*self.names[number], |name| name);
            line!(self, "\t.comm ", name, format!(", {size}, {align}"));
            return Ok(());
        }
        let key = self.placement.section_of(symbol);
        if key.kind == elf::SHT_NOBITS && !is_zero(contents) {
            return Err(key.refuse("can hold only zeros"));
        }
        let align = self.placement.alignment(symbol, &key);
        self.switch_to(key, align)?;
        self.declare(symbol, "object");
        self.define(symbol);
        self.data(contents)?;
        let name = self.defined_name(symbol);
        line!(self, "\t.size ", name, format!(", {}", contents.size));
        Ok(())
    }

    fn declare(&mut self, symbol: Symbol, kind: &str) {
        let name = self.defined_name(symbol);
        match self.module.symbols[symbol].linkage {
            _ if self.spelled_out.contains_key(&symbol) => {}
            Linkage::External | Linkage::Common => line!(self, "\t.globl ", name),
            Linkage::Weak => line!(self, "\t.weak ", name),
            Linkage::Internal | Linkage::Private => {}
        }
        line!(self, "\t.type ", name, ", @", kind);
        self.visibility(symbol);
    }

    fn visibility(&mut self, symbol: Symbol) {
        match self.module.symbols[symbol].visibility {
            Visibility::Default => {}
            Visibility::Hidden => line!(self, "\t.hidden ", self.names[symbol.index()]),
            Visibility::Protected => line!(self, "\t.protected ", self.names[symbol.index()]),
        }
    }

    fn define(&mut self, symbol: Symbol) {
        let (name, reference_name) =
            (self.defined_name(symbol), &self.reference_names[symbol.index()]);
        line!(self, name, ":");
        if self.placement.is_reached_by_place(symbol) {
            line!(self, reference_name, ":");
        }
    }

    /// The name that the definition of `symbol` is written under.
    fn defined_name(&self, symbol: Symbol) -> Box<[u8]> {
        match self.spelled_out.contains_key(&symbol) {
            true => format!(".L$body{}", symbol.index()).into_bytes().into(),
            false => self.names[symbol.index()].clone(),
        }
    }

    /// Gives each such name the place, type and size of its definition.
    fn spelled_out_symbols(&mut self) {
        for (symbol, data) in self.module.symbols.iter() {
            let Some(name) = self.spelled_out.get(&symbol) else { continue };
            let is_defined = !matches!(data.definition, Definition::Elsewhere);
            if is_common(data) {
                continue;
            }
            if is_defined {
                let body = self.defined_name(symbol);
                line!(self, "\t.set ", name, ", ", body);
            }
            let is_global = !has_local_linkage(data) && data.linkage != Linkage::Weak;
            if is_global && (is_defined || self.is_referenced[symbol.index()]) {
                line!(self, "\t.globl ", name);
            }
        }
    }

    fn undefined_symbols(&mut self) {
        let symbols = self.module.symbols.iter();
        for (symbol, data) in
            symbols.filter(|each| matches!(each.1.definition, Definition::Elsewhere))
        {
            let (name, is_referenced) =
                (&self.names[symbol.index()], self.is_referenced[symbol.index()]);
            if self.spelled_out.contains_key(&symbol) {
                continue;
            } else if data.linkage == Linkage::Weak {
                line!(self, "\t.weak ", name);
            } else if is_referenced && *name != self.reference_names[symbol.index()] {
                // Otherwise `.weakref` would make it weak.
                line!(self, "\t.globl ", name);
            }
            if is_referenced {
                self.visibility(symbol);
            }
        }
    }

    fn data(&mut self, data: &Data) -> Result<()> {
        let mut offset = 0;
        for reference in &data.references {
            self.plain_bytes(data, offset, reference.offset);
            offset = reference.offset + u64::from(reference.size);
            let (directive, target) = (directive_for(reference.size)?, reference.target.index());
            self.is_referenced[target] = true;
            let Some(base) = reference.base else {
                line!(self, directive, self.names[target], addend(reference.addend));
                continue;
            };
            let suffix =
                if reference.accepts_stub { self.placement.architecture.stub_suffix } else { "" };
            let (target, base) = (&self.reference_names[target], &self.names[base.index()]);
            line!(self, directive, target, suffix, "-", base, addend(reference.addend));
        }
        self.plain_bytes(data, offset, data.size);
        Ok(())
    }

    fn plain_bytes(&mut self, data: &Data, start: u64, end: u64) {
        let mut written = start;
        for (offset, bytes) in data.bytes.runs_within(start..end) {
            let Some(last) = bytes.iter().rposition(|&byte| byte != 0) else { continue };
            self.zeros(offset - written);
            written = offset + last as u64 + 1;
            // A few last zeros go with the rest, so that a string reads as one.
            let is_short = bytes.len() < 4096 && data.bytes.end() <= offset + bytes.len() as u64;
            match Some(end - written).filter(|&count| count < 8 && is_short) {
                Some(count) => {
                    write_bytes(
                        &mut self.out,
                        &[&bytes[..=last], &[0; 8][..count as usize]].concat(),
                    );
                    return;
                }
                None => write_bytes(&mut self.out, &bytes[..=last]),
            }
        }
        self.zeros(end - written);
    }

    fn zeros(&mut self, count: u64) {
        if count != 0 {
            line!(self, format!("\t.zero {count}"));
        }
    }

    fn pointer_to(&mut self, symbol: u32) {
        self.is_referenced[symbol as usize] = true;
        line!(self, "\t.quad ", self.names[symbol as usize]);
    }

    fn stack_maps(&mut self) -> Result<()> {
        let maps = std::mem::take(&mut self.stack_maps);
        if !maps.functions.is_empty() {
            self.switch_to(self.placement.stack_map_section(), 8)?;
            line!(self, stack_maps::START, ":");
            write_bytes(&mut self.out, &maps.header());
            for &(function, summary) in &maps.functions {
                self.pointer_to(function.as_u32());
                write_bytes(&mut self.out, &stack_maps::describe(summary));
            }
            self.out.extend(maps.records);
        }
        Ok(())
    }

    fn exception_pointers(&mut self) -> Result<()> {
        let distinct = |symbols: &mut Vec<u32>| {
            symbols.sort_unstable();
            symbols.dedup();
            std::mem::take(symbols)
        };
        for symbol in distinct(&mut self.type_pointers) {
            self.switch_to(SectionKey::named(b".data.rel.ro"), 8)?;
            line!(self, format!(".L$pointer{symbol}:"));
            self.pointer_to(symbol);
        }
        for symbol in distinct(&mut self.personalities) {
            let name = sedge_asm::personality_pointer(&self.reference_names[symbol as usize]);
            let is_renamed = self.reference_names[symbol as usize] != self.names[symbol as usize];
            if is_renamed || has_local_linkage(&self.module.symbols[Symbol::from_u32(symbol)]) {
                self.switch_to(SectionKey::named(b".data.rel.ro"), 8)?;
            } else {
                let unquoted =
                    [b"DW.ref.", &self.module.assembly_name(Symbol::from_u32(symbol))[..]];
                self.switch_to(SectionKey::personality_pointer(&unquoted.concat()), 8)?;
                line!(self, "\t.weak ", name, "\n\t.hidden ", name);
            }
            line!(self, name, ":");
            self.pointer_to(symbol);
        }
        Ok(())
    }

    fn debug_information(&mut self, debug: &DebugInfo) -> Result<()> {
        for (id, table) in
            dwarf::write(self.placement, debug, &self.described, Lines::LeftToAssembler)?
        {
            self.switch_to(dwarf::section_key(id), 1)?;
            line!(self, ".L$", id.name(), ":");
            if id != gimli::SectionId::DebugLine {
                self.table(table)?;
            }
        }
        Ok(())
    }

    fn debug_label(&mut self, name: String) -> Address {
        self.debug_labels.push(name);
        Address { symbol: self.names.len() + self.debug_labels.len() - 1, offset: 0 }
    }

    /// How debug information refers to the symbol or label with this number.
    fn debug_name(&self, number: usize) -> Vec<u8> {
        let Some(data) = self.module.symbols.get(Symbol::new(number)) else {
            return self.debug_labels[number - self.names.len()].clone().into();
        };
        let suffix = data
            .thread_local
            .and(self.placement.architecture.thread_local_offset)
            .map_or("", |it| it.1);
        [&self.names[number], suffix.as_bytes()].concat()
    }

    fn table(&mut self, mut table: Table) -> Result<()> {
        table.relocations.sort_by_key(|field| field.offset);
        let mut offset = 0;
        for field in &table.relocations {
            write_bytes(&mut self.out, &table.bytes[offset..field.offset]);
            offset = field.offset + usize::from(field.size);
            let target = match field.target {
                RelocationTarget::Symbol(number) => self.debug_name(number),
                RelocationTarget::Section(id) => format!(".L${}", id.name()).into(),
            };
            line!(self, directive_for(field.size)?, target, addend(field.addend));
        }
        write_bytes(&mut self.out, &table.bytes[offset..]);
        Ok(())
    }
}

fn directive_for(size: u8) -> Result<&'static str> {
    match size {
        1 => Ok("\t.byte "),
        2 => Ok("\t.short "),
        4 => Ok("\t.long "),
        8 => Ok("\t.quad "),
        _ => Err(Error::Unsupported(format!("an address in {size} bytes"))),
    }
}

fn addend(number: i64) -> String {
    if number == 0 { String::new() } else { format!("{number:+}") }
}

fn string(bytes: &[u8]) -> Vec<u8> {
    let mut quoted = Vec::new();
    write_string(&mut quoted, bytes);
    quoted
}
