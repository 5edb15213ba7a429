//! The outermost blocks of a file, and the records of the module's own block.

use cranelift_entity::{EntityRef, SecondaryMap};

use super::attributes::Groups;
use super::constants::ConstantReader;
use super::stream::{Entry, Extent, Fields, Stream, choose, malformed, text};
use super::{Bitcode, MAGIC, Numbering, WRAPPER_MAGIC, block};
use crate::error::{Error, Fallible, bail};
use crate::ir::{
    Align, AttributeList, BodyExtent, Bytes, CallingConvention, CodeModel, Comdat, ComdatId,
    ComdatKind, DataLayout, Function, Global, GlobalId, GlobalKind, Linkage, Module, TlsModel,
    Type, Types, UnnamedAddr, Value, Variable, Visibility,
};
use crate::limits;
use crate::read::Source;

/// The newest major version of LLVM whose bitcode can be read.
const NEWEST_LLVM: u32 = 22;

const TRIPLE: u64 = 2;
const DATA_LAYOUT: u64 = 3;
const ASSEMBLY: u64 = 4;
const SECTION_NAME: u64 = 5;
const VARIABLE: u64 = 7;
const FUNCTION: u64 = 8;
const COMDAT: u64 = 12;
const ALIAS: u64 = 14;
const SOURCE_FILE_NAME: u64 = 16;
const IFUNC: u64 = 18;

/// The blocks that the records of globals depend on, each after those that it depends on itself.
const TABLES: [u64; 7] = {
    use block::*;
    [INFO, TYPES, ATTRIBUTE_GROUPS, ATTRIBUTE_LISTS, CONSTANTS, METADATA_KINDS, BUNDLE_TAGS]
};

/// Reads all of a bitcode file but the bodies of its functions.
pub(crate) fn open<'a>(bytes: &'a [u8], name: &str) -> Fallible<Module<'a>> {
    let stream = Stream::new(unwrap(bytes)?);
    let blocks = stream.top_level()?;
    let all = |id| blocks.iter().copied().filter(move |extent: &Extent| extent.id == id);
    all(block::IDENTIFICATION).try_for_each(|extent| check_producer(&stream, extent))?;
    let (Some(extent), Some(strings)) = (all(block::MODULE).next(), all(block::STRINGS).next())
    else {
        bail!(
            "the bitcode is truncated, or older than LLVM 5: it has no module with a string table"
        );
    };
    if all(block::MODULE).count() > 1 {
        return Err(Error::unsupported("a bitcode file with several modules"));
    }
    let mut strings = stream.enter(strings);
    strings.next_record(&mut Vec::new())?;

    let mut module = Module::new(name, Source::Empty);
    module.types = Types::new(find_data_layout(&stream, extent)?);
    let mut reader = ModuleReader {
        strings: strings.blob,
        bitcode: Bitcode {
            stream,
            types: Vec::new(),
            attribute_lists: vec![AttributeList::default()],
            attachment_kinds: Vec::new(),
            bundle_tags: Vec::new(),
            bodies: SecondaryMap::new(),
            numbering: Numbering::default(),
        },
        module,
        groups: Groups::new(),
        sections: Vec::new(),
        definitions: Vec::new(),
    };
    reader.read(extent)?;
    Ok(Module { source: Source::Bitcode(reader.bitcode.into()), ..reader.module })
}

/// The bitcode inside a wrapper, whose header gives its offset and size; or else `bytes`.
fn unwrap(bytes: &[u8]) -> Fallible<&[u8]> {
    if !bytes.starts_with(WRAPPER_MAGIC) {
        return Ok(bytes);
    }
    let word = |index: usize| Some(u32::from_le_bytes(*bytes.as_chunks().0.get(index)?) as usize);
    match word(2).zip(word(3)).and_then(|(offset, size)| bytes.get(offset..)?.get(..size)) {
        Some(inner) if inner.starts_with(MAGIC) => Ok(inner),
        _ => bail!("the bitcode is truncated: its wrapper describes more than the file holds"),
    }
}

/// Refuses the bitcode of a newer LLVM, in which known records may have new meanings.
fn check_producer(stream: &Stream<'_>, extent: Extent) -> Fallible<()> {
    const PRODUCER: u64 = 1;
    let (mut block, mut record) = (stream.enter(extent), Vec::new());
    while let Some(code) = block.next_record(&mut record)? {
        let producer: String = text(&record).map(char::from).collect();
        if code == PRODUCER
            && let Some(version) = producer.strip_prefix("LLVM")
            && let Some(Ok(major)) = version.split('.').next().map(str::parse::<u32>)
            && major > NEWEST_LLVM
        {
            let what = format_args!(
                "bitcode from LLVM {major}; the newest that Sedge reads is LLVM {NEWEST_LLVM}"
            );
            return Err(Error::unsupported(what));
        }
    }
    Ok(())
}

/// Looks ahead for the data layout, which is written after the types that it lays out.
fn find_data_layout(stream: &Stream<'_>, module: Extent) -> Fallible<DataLayout> {
    let (mut block, mut record) = (stream.enter(module), Vec::new());
    loop {
        match block.next_record(&mut record)? {
            Some(DATA_LAYOUT) => return DataLayout::parse(&text(&record).collect::<Vec<_>>()),
            Some(VARIABLE | FUNCTION) | None => return Ok(DataLayout::default()),
            Some(_) => {}
        }
    }
}

struct ModuleReader<'a> {
    bitcode: Bitcode<'a>,
    module: Module<'a>,
    /// The names of globals and comdats.
    strings: &'a [u8],
    groups: Groups,
    sections: Vec<Bytes<'a>>,
    /// The functions that have bodies, in the order of those.
    definitions: Vec<GlobalId>,
}

impl<'a> ModuleReader<'a> {
    /// Globals and constants refer to each other, so the parts are read in the order in which they
    /// depend on one another, not as they are written.
    fn read(&mut self, extent: Extent) -> Fallible<()> {
        let (mut blocks, mut records, mut fields) = (Vec::new(), Vec::new(), Vec::new());
        let mut block = self.bitcode.stream.enter(extent);
        loop {
            match block.next()? {
                Entry::Block(extent) => blocks.push(extent),
                Entry::Record(code) => {
                    let start = fields.len();
                    block.for_each_field(|field| fields.push(field))?;
                    records.push((code, start..fields.len()));
                }
                Entry::End => break,
            }
        }
        let is_global = |code| matches!(code, VARIABLE | FUNCTION | ALIAS | IFUNC);
        let globals = records.iter().filter(|(code, _)| is_global(*code)).count();
        if globals > limits::VALUES as usize {
            bail!("a module may have {} globals at most", limits::VALUES);
        }
        self.module.globals.reserve_exact(globals);
        self.bitcode.numbering = Numbering {
            globals: globals as u64,
            module_constants: globals as u64,
            ..Numbering::default()
        };

        let all = |id| blocks.iter().copied().filter(move |extent: &Extent| extent.id == id);
        for id in TABLES {
            all(id).try_for_each(|extent| self.read_table(extent))?;
        }
        for (code, range) in records {
            self.read_record(code, Fields(&fields[range]))?;
        }
        all(block::METADATA).try_for_each(|extent| self.read_metadata(extent))?;
        self.place_bodies(all(block::FUNCTION))?;
        self.note_block_addresses(all(block::CONSTANTS))?;
        self.module.types.settle();
        Ok(())
    }

    fn read_table(&mut self, extent: Extent) -> Fallible<()> {
        let Self { bitcode, module, groups, .. } = self;
        let mut record = Vec::new();
        match extent.id {
            block::INFO => bitcode.stream.read_block_info(extent)?,
            block::TYPES => bitcode.read_types(extent, &mut module.types)?,
            block::ATTRIBUTE_GROUPS => {
                *groups = bitcode.read_attribute_groups(extent, &mut module.attributes)?
            }
            block::ATTRIBUTE_LISTS => {
                bitcode.read_attribute_lists(extent, groups, &mut module.attributes)?
            }
            block::METADATA_KINDS => bitcode.read_attachment_kinds(extent)?,
            block::CONSTANTS => {
                let mut numbering = bitcode.numbering;
                ConstantReader::read(
                    bitcode,
                    &module.types,
                    extent,
                    &mut module.constants,
                    &mut numbering,
                    &mut record,
                )?;
                bitcode.numbering = numbering;
            }
            block::BUNDLE_TAGS => {
                let mut block = bitcode.stream.enter(extent);
                while block.next_record(&mut record)?.is_some() {
                    bitcode.bundle_tags.push(text(&record).collect());
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn read_metadata(&mut self, extent: Extent) -> Fallible<()> {
        let Self { bitcode, module, .. } = self;
        let roots = bitcode.read_metadata(
            extent,
            &mut module.metadata,
            &bitcode.numbering,
            &mut Vec::new(),
        )?;
        module.named_metadata.extend(roots.named);
        for (global, kind, node) in roots.attachments {
            module.attach(global, kind, node);
        }
        Ok(())
    }

    fn place_bodies(&mut self, mut blocks: impl Iterator<Item = Extent>) -> Fallible<()> {
        for &id in &self.definitions {
            let extent = blocks.next().ok_or_else(|| malformed("a function's body is missing"))?;
            self.bitcode.bodies[id] = extent;
            if let GlobalKind::Function(function) = &mut self.module.globals[id].kind {
                function.body = Some(BodyExtent { start: extent.start, end: extent.end });
            }
        }
        Ok(())
    }

    /// Finds the blocks whose addresses are among the module's `constants` or those of any function.
    fn note_block_addresses(&mut self, constants: impl Iterator<Item = Extent>) -> Fallible<()> {
        let (mut found, mut record) = (Vec::new(), Vec::new());
        for extent in constants {
            self.bitcode.find_block_addresses(extent, &mut record, &mut found)?;
        }
        for &function in &self.definitions {
            if let Some(extent) = self.bitcode.leading_block(function, block::CONSTANTS)? {
                self.bitcode.find_block_addresses(extent, &mut record, &mut found)?;
            }
        }
        found.sort_unstable();
        found.dedup();
        for (function, block) in found {
            match &mut self.module.globals[function].kind {
                GlobalKind::Function(function) if function.has_body() => {
                    function.address_taken.push(block)
                }
                _ => return Err(malformed("the address of a block of something that has no body")),
            }
        }
        Ok(())
    }

    fn read_record(&mut self, code: u64, mut fields: Fields<'_>) -> Fallible<()> {
        let string = || Bytes::Owned(text(fields.0).collect());
        match code {
            TRIPLE => self.module.triple = string(),
            SOURCE_FILE_NAME => self.module.source_file_name = string(),
            ASSEMBLY => self.module.assembly = string().into_owned(),
            SECTION_NAME => self.sections.push(string()),
            COMDAT => {
                use ComdatKind::*;
                let name = self.name(&mut fields)?;
                let kind =
                    fields.choose(&[Any, Any, ExactMatch, Largest, NoDeduplicate, SameSize])?;
                self.module.comdats.push(Comdat { name, kind });
            }
            VARIABLE | FUNCTION | ALIAS | IFUNC => {
                let (name, value_type) =
                    (self.name(&mut fields)?, self.bitcode.ty(fields.next()?)?);
                let mut global =
                    Global::new(name, value_type, GlobalKind::Variable(Variable::default()));
                global.kind = match code {
                    VARIABLE => GlobalKind::Variable(self.variable(&mut global, fields)?),
                    FUNCTION => GlobalKind::Function(self.function(&mut global, fields)?),
                    _ => self.indirect_symbol(code, &mut global, fields)?,
                };
                if global.address_space != 0 {
                    global.pointer_type = self
                        .module
                        .types
                        .intern(Type::Ptr { address_space: global.address_space })?;
                }
                global.imply_dso_local();
                self.module.globals.push(global);
            }
            _ => {}
        }
        Ok(())
    }

    fn variable(&self, global: &mut Global<'a>, mut fields: Fields<'_>) -> Fallible<Variable> {
        use CodeModel::*;
        let packed = fields.next()?;
        global.address_space = (packed >> 2) as u32;
        let initializer = self.optional_constant(fields.next()?)?;
        global.linkage = linkage(fields.next()?)?;
        global.align = optional_align(fields.next()?)?;
        global.section = self.section(fields.next()?)?;
        global.visibility = visibility(fields.optional())?;
        global.thread_local = tls_model(fields.optional())?;
        global.unnamed_addr = unnamed_addr(fields.optional())?;
        let externally_initialized = fields.optional() != 0;
        let _dll_storage = fields.optional();
        global.comdat = self.comdat(fields.optional())?;
        let attributes = choose(&self.bitcode.attribute_lists, fields.optional())?;
        global.dso_local = fields.optional() != 0;
        let _partition_and_sanitizer = [(); 3].map(|()| fields.optional());
        let models = [None, Some(Tiny), Some(Small), Some(Kernel), Some(Medium), Some(Large)];
        let code_model = choose(&models, fields.optional())?;
        Ok(Variable {
            initializer,
            constant: packed & 1 != 0,
            externally_initialized,
            code_model,
            attributes,
        })
    }

    fn function(&mut self, global: &mut Global<'a>, mut fields: Fields<'_>) -> Fallible<Function> {
        if self.module.types.signature(global.value_type).is_none() {
            return Err(malformed("a function does not have a function type"));
        }
        let convention = CallingConvention(fields.next()? as u16);
        if fields.next()? == 0 {
            self.definitions.push(self.module.globals.next_key());
        }
        global.linkage = linkage(fields.next()?)?;
        let attributes = fields.choose(&self.bitcode.attribute_lists)?;
        global.align = optional_align(fields.next()?)?;
        global.section = self.section(fields.next()?)?;
        global.visibility = visibility(fields.next()?)?;
        let _collector = fields.optional();
        global.unnamed_addr = unnamed_addr(fields.optional())?;
        let prologue = self.optional_constant(fields.optional())?;
        let _dll_storage = fields.optional();
        global.comdat = self.comdat(fields.optional())?;
        let prefix = self.optional_constant(fields.optional())?;
        let personality = self.optional_constant(fields.optional())?;
        global.dso_local = fields.optional() != 0;
        global.address_space = fields.optional() as u32;
        Ok(Function {
            convention,
            attributes,
            personality,
            prefix,
            prologue,
            ..Function::default()
        })
    }

    /// Reads the rest of an alias or an ifunc.
    fn indirect_symbol(
        &self,
        code: u64,
        global: &mut Global<'a>,
        mut fields: Fields<'_>,
    ) -> Fallible<GlobalKind> {
        global.address_space = fields.next()? as u32;
        let target = self.bitcode.numbering.expect_constant(fields.next()?)?;
        global.linkage = linkage(fields.next()?)?;
        global.visibility = visibility(fields.optional())?;
        if code == ALIAS {
            let _dll_storage = fields.optional();
            global.thread_local = tls_model(fields.optional())?;
            global.unnamed_addr = unnamed_addr(fields.optional())?;
        }
        global.dso_local = fields.optional() != 0;
        Ok(if code == ALIAS {
            GlobalKind::Alias { aliasee: target }
        } else {
            GlobalKind::IFunc { resolver: target }
        })
    }

    /// Takes the offset and size of a name in the string table.
    fn name(&self, fields: &mut Fields<'_>) -> Fallible<Bytes<'a>> {
        let (offset, size) = (fields.next()? as usize, fields.next()? as usize);
        let name = self.strings.get(offset..).and_then(|rest| rest.get(..size));
        name.map(Bytes::Borrowed).ok_or_else(|| malformed("a name lies outside the string table"))
    }

    // In the fields below, zero means none and all else is one more than an index.

    fn optional_constant(&self, field: u64) -> Fallible<Option<Value>> {
        field
            .checked_sub(1)
            .map(|number| self.bitcode.numbering.expect_constant(number))
            .transpose()
    }

    fn section(&self, field: u64) -> Fallible<Option<Bytes<'a>>> {
        let name = |index: u64| {
            self.sections.get(index as usize).cloned().ok_or_else(|| malformed("an undefined name"))
        };
        field.checked_sub(1).map(name).transpose()
    }

    fn comdat(&self, field: u64) -> Fallible<Option<ComdatId>> {
        if field > self.module.comdats.len() as u64 {
            return Err(malformed("an undefined comdat"));
        }
        Ok(field.checked_sub(1).map(|index| ComdatId::new(index as usize)))
    }
}

/// The alignment whose logarithm is one less than `field`, or none for zero.
#[inline]
pub(super) fn optional_align(field: u64) -> Fallible<Option<Align>> {
    field.checked_sub(1).map(Align::from_log2).transpose()
}

fn linkage(field: u64) -> Fallible<Linkage> {
    Ok(match field {
        0 => Linkage::External,
        2 => Linkage::Appending,
        3 => Linkage::Internal,
        7 => Linkage::ExternWeak,
        8 => Linkage::Common,
        9 => Linkage::Private,
        12 => Linkage::AvailableExternally,
        16 => Linkage::Weak,
        17 => Linkage::WeakOdr,
        18 => Linkage::LinkOnce,
        19 => Linkage::LinkOnceOdr,
        _ => return Err(malformed("an unknown linkage")),
    })
}

fn visibility(field: u64) -> Fallible<Visibility> {
    choose(&[Visibility::Default, Visibility::Hidden, Visibility::Protected], field)
}

fn unnamed_addr(field: u64) -> Fallible<UnnamedAddr> {
    choose(&[UnnamedAddr::None, UnnamedAddr::Global, UnnamedAddr::Local], field)
}

fn tls_model(field: u64) -> Fallible<Option<TlsModel>> {
    use TlsModel::*;
    choose(
        &[None, Some(GeneralDynamic), Some(LocalDynamic), Some(InitialExec), Some(LocalExec)],
        field,
    )
}
