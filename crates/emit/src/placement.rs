//! Which section each function, variable and table goes into.

use std::borrow::Cow;

use object::elf::{self, SectionFlags, SectionType};
use sedge_asm::Architecture;
use sedge_dag::module::{Data, Definition, Linkage, Structor, SymbolData, Visibility};
use sedge_dag::{Error, Module, Symbol};

use crate::show;

const DEFAULT_PRIORITY: u32 = 65535;
/// A name that C can spell, so that linkers define `__start_` and `__stop_` symbols for it.
pub(crate) const SAFEPOINTS: &[u8] = b"sedge_safepoints";

/// All that tells one section from another.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct SectionKey {
    pub name: Cow<'static, [u8]>,
    pub kind: SectionType,
    /// Without the flags that `group` and `associated` imply.
    pub flags: SectionFlags,
    pub entry_size: u64,
    pub group: Option<Group>,
    /// The number of the symbol without whose section this one is dropped.
    pub associated: Option<u32>,
}

/// Sections that the linker keeps or drops together.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Group {
    pub signature: Box<[u8]>,
    /// Whether only one group with this signature is kept.
    pub is_comdat: bool,
}

impl SectionKey {
    /// The section with the type and flags that `name` implies, by the ELF specification.
    pub fn named(name: impl Into<Cow<'static, [u8]>>) -> Self {
        let name = name.into();
        let is =
            |prefix: &str| matches!(name.strip_prefix(prefix.as_bytes()), Some([] | [b'.', ..]));
        let writable = elf::SHF_ALLOC | elf::SHF_WRITE;
        let (kind, flags) = match () {
            _ if is(".text") || is(".ltext") || is(".init") || is(".fini") => {
                (elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_EXECINSTR)
            }
            _ if is(".rodata") || is(".lrodata") || is(".gcc_except_table") || is(".eh_frame") => {
                (elf::SHT_PROGBITS, elf::SHF_ALLOC)
            }
            _ if is(".data") || is(".ldata") || is(".ctors") || is(".dtors") => {
                (elf::SHT_PROGBITS, writable)
            }
            _ if is(".bss") || is(".lbss") => (elf::SHT_NOBITS, writable),
            _ if is(".tdata") => (elf::SHT_PROGBITS, writable | elf::SHF_TLS),
            _ if is(".tbss") => (elf::SHT_NOBITS, writable | elf::SHF_TLS),
            _ if is(".init_array") => (elf::SHT_INIT_ARRAY, writable),
            _ if is(".fini_array") => (elf::SHT_FINI_ARRAY, writable),
            _ if is(".preinit_array") => (elf::SHT_PREINIT_ARRAY, writable),
            _ if is(".note") && !is(".note.GNU-stack") => (elf::SHT_NOTE, SectionFlags(0)),
            _ => (elf::SHT_PROGBITS, SectionFlags(0)),
        };
        Self { name, kind, flags, entry_size: 0, group: None, associated: None }
    }

    pub fn has(&self, flags: SectionFlags) -> bool {
        self.flags.0 & flags.0 != 0
    }

    /// The error that this section cannot take what is put in it.
    pub fn refuse(&self, why: &str) -> Error {
        Error::Invalid(format!("the section {} {why}", show(&self.name)))
    }

    pub fn with_flags(self, flags: SectionFlags) -> Self {
        Self { flags: self.flags | flags, ..self }
    }

    /// The section of constants of `size` bytes, among which the linker merges equal ones.
    pub fn constants(size: u64) -> Self {
        let key = Self::named(format!(".rodata.cst{size}").into_bytes());
        Self { entry_size: size, ..key.with_flags(elf::SHF_MERGE) }
    }

    /// This section, as one of strings among which the linker merges equal ones.
    pub fn of_strings(self) -> Self {
        Self { entry_size: 1, ..self.with_flags(elf::SHF_MERGE | elf::SHF_STRINGS) }
    }

    /// The section of the word that holds the address of a personality that all objects share.
    pub fn personality_pointer(pointer_name: &[u8]) -> Self {
        let group = Some(Group { signature: pointer_name.into(), is_comdat: true });
        Self { group, ..Self::named([b".data.", pointer_name].concat()) }
    }
}

/// Chooses sections and alignments for a module's symbols.
#[derive(Clone, Copy)]
pub(crate) struct Placement<'a> {
    pub module: &'a Module,
    pub architecture: &'static Architecture,
}

impl Placement<'_> {
    /// The section of a function or variable.
    pub fn section_of(self, symbol: Symbol) -> SectionKey {
        let (data, options) = (&self.module.symbols[symbol], &self.module.options);
        let is_function = matches!(data.definition, Definition::Function(_));
        let needs_own = data.comdat.is_some() || data.is_retained || data.associated.is_some();
        let is_own = needs_own
            || if is_function { options.function_sections } else { options.data_sections };
        let usual = self.usual_section(data);
        let mut key = if let Some(name) = &data.section {
            SectionKey::named(name.to_vec()).with_flags(SectionKey::named(usual.as_bytes()).flags)
        } else if let Some(shared) = merging_section(data).filter(|_| !needs_own) {
            shared
        } else {
            self.derived(usual, is_own.then_some(symbol))
        };
        if data.is_far && data.thread_local.is_none() {
            key = key.with_flags(SectionFlags(self.architecture.far_section_flag));
        }
        if data.is_retained {
            key = key.with_flags(elf::SHF_GNU_RETAIN);
        }
        let associated = data.associated.map(Symbol::as_u32);
        SectionKey { group: self.group_of(symbol), associated, ..key }
    }

    /// The section of a table that belongs to `function`, among those called `name`.
    pub fn table_section(self, name: &'static str, function: Symbol) -> SectionKey {
        let group = self.group_of(function);
        let is_own = group.is_some() || self.module.options.function_sections;
        SectionKey { group, ..self.derived(name, is_own.then_some(function)) }
    }

    /// The section that lists where `function` may be patched, and is dropped with it.
    pub fn patch_site_section(self, function: Symbol) -> SectionKey {
        let named = SectionKey::named(b"__patchable_function_entries");
        SectionKey {
            group: self.group_of(function),
            associated: Some(function.as_u32()),
            ..named.with_flags(elf::SHF_ALLOC | elf::SHF_WRITE)
        }
    }

    /// The section that describes the safepoints of `function`. No code refers to it, so it is
    /// either kept always or, if the function may be dropped by itself, just when that is kept.
    pub fn safepoint_section(self, function: Symbol) -> SectionKey {
        let named = SectionKey::named(SAFEPOINTS).with_flags(elf::SHF_ALLOC);
        let group = self.group_of(function);
        if group.is_some() || self.module.options.function_sections {
            SectionKey { group, associated: Some(function.as_u32()), ..named }
        } else {
            named.with_flags(elf::SHF_GNU_RETAIN)
        }
    }

    /// The section of LLVM's stack maps, which holds whole addresses for a loader to fill in.
    pub fn stack_map_section(self) -> SectionKey {
        let named = SectionKey::named(b".llvm_stackmaps").with_flags(elf::SHF_ALLOC);
        if self.module.options.position_independent {
            named.with_flags(elf::SHF_WRITE)
        } else {
            named
        }
    }

    /// No-ops that are each as short as can be, so that a tool may jump to any of them.
    pub fn patchable_prefix(self, count: u16) -> Vec<u8> {
        self.architecture.nop.repeat(count.into())
    }

    /// The functions to run at start-up and at exit, each with its section.
    pub fn structors(self) -> impl Iterator<Item = (SectionKey, Symbol)> {
        let Module { constructors, destructors, symbols, .. } = self.module;
        let entry = move |name: &'static str, structor: &Structor| {
            // An entry whose key is defined elsewhere is in that other module too.
            let key = structor.key.map(|key| &symbols[key].definition);
            let section = match structor.priority {
                DEFAULT_PRIORITY => SectionKey::named(name.as_bytes()),
                priority => SectionKey::named(format!("{name}.{priority:05}").into_bytes()),
            };
            let group = structor.key.and_then(|key| self.group_of(key));
            (!matches!(key, Some(Definition::Elsewhere)))
                .then_some((SectionKey { group, ..section }, structor.function))
        };
        let at_start = constructors.iter().filter_map(move |each| entry(".init_array", each));
        at_start.chain(destructors.iter().filter_map(move |each| entry(".fini_array", each)))
    }

    /// The alignment of a function or variable that goes into `section`.
    pub fn alignment(self, symbol: Symbol, section: &SectionKey) -> u64 {
        let data = &self.module.symbols[symbol];
        let least = match &data.definition {
            Definition::Function(info)
                if info.optimize_size
                    || info.minimize_size
                    || data.section.is_some() && data.align != 0 =>
            {
                self.architecture.least_function_align
            }
            Definition::Function(_) => self.architecture.function_align,
            _ => section.entry_size.max(1),
        };
        data.align.max(least)
    }

    /// Whether code must reach `symbol` by its place and not by its name. A shared library's linker
    /// would refuse the name, since another library could take it over.
    pub fn is_reached_by_place(self, symbol: Symbol) -> bool {
        let (data, options) = (&self.module.symbols[symbol], &self.module.options);
        options.position_independent
            && !options.executable
            && data.is_local
            && data.linkage == Linkage::External
            && data.visibility == Visibility::Default
            && data.comdat.is_none()
            && data.thread_local.is_none()
            && !matches!(data.definition, Definition::Elsewhere | Definition::Indirect { .. })
    }

    /// The contents of `.note.gnu.property`, if the module asks for protection that the target
    /// gives.
    pub fn property_note(self) -> Option<(SectionKey, Vec<u8>)> {
        let options = &self.module.options;
        let promises =
            u32::from(options.protect_branches) | u32::from(options.protect_returns) << 1;
        let (owner, kind) = (u32::from_le_bytes(*b"GNU\0"), elf::NT_GNU_PROPERTY_TYPE_0.0);
        let words = [4, 16, kind, owner, self.architecture.protection_property, 4, promises, 0];
        let section = SectionKey::named(b".note.gnu.property").with_flags(elf::SHF_ALLOC);
        let is_kept = promises != 0 && self.architecture.protection_property != 0;
        is_kept.then(|| (section, words.iter().flat_map(|w| w.to_le_bytes()).collect()))
    }

    fn usual_section(self, data: &SymbolData) -> &'static str {
        let [near, far] = match &data.definition {
            Definition::Variable { contents, is_constant } => {
                // A distance is fixed by the linker, but an address only by the loader.
                let is_relocated = self.module.options.position_independent
                    && contents.references.iter().any(|reference| reference.base.is_none());
                let is_blank = data.section.is_none() && is_zero(contents);
                match (data.thread_local.is_some(), *is_constant) {
                    (true, _) if is_blank => [".tbss"; 2],
                    (true, _) => [".tdata"; 2],
                    (false, true) if is_relocated => [".data.rel.ro", ".ldata.rel.ro"],
                    (false, true) => [".rodata", ".lrodata"],
                    (false, false) if is_blank => [".bss", ".lbss"],
                    (false, false) => [".data", ".ldata"],
                }
            }
            Definition::Function(info) if info.is_cold => [".text.unlikely", ".ltext"],
            _ => [".text", ".ltext"],
        };
        if data.is_far { far } else { near }
    }

    /// The section called `name`, or one like it that `owner` has to itself.
    fn derived(self, name: &'static str, owner: Option<Symbol>) -> SectionKey {
        let key = SectionKey::named(name.as_bytes());
        let Some(owner) = owner else { return key };
        let name = [name.as_bytes(), b".", &self.module.assembly_name(owner)].concat();
        SectionKey { name: name.into(), ..key }
    }

    fn group_of(self, symbol: Symbol) -> Option<Group> {
        let comdat = &self.module.comdats[self.module.symbols[symbol].comdat?];
        Some(Group { signature: comdat.name.clone(), is_comdat: comdat.deduplicate })
    }
}

/// Whether every byte of `data` is zero.
pub(crate) fn is_zero(data: &Data) -> bool {
    data.references.is_empty() && data.bytes.is_zero()
}

/// Whether the linker finds room for the symbol, which thus is in no section.
pub(crate) fn is_common(data: &SymbolData) -> bool {
    data.linkage == Linkage::Common && data.thread_local.is_none()
}

/// Whether no other object can see the symbol.
pub(crate) fn has_local_linkage(data: &SymbolData) -> bool {
    matches!(data.linkage, Linkage::Internal | Linkage::Private)
}

/// The section in which the linker may merge this constant with equal ones, if it has one.
fn merging_section(data: &SymbolData) -> Option<SectionKey> {
    let Definition::Variable { contents, is_constant: true } = &data.definition else {
        return None;
    };
    let is_plain = !data.is_far && data.thread_local.is_none() && contents.references.is_empty();
    if !(data.is_mergeable && has_local_linkage(data) && is_plain) {
        return None;
    }
    let mut length = 0;
    for (offset, bytes) in contents.bytes.runs() {
        if offset == length {
            length += bytes.iter().take_while(|&&byte| byte != 0).count() as u64;
        }
    }
    if length + 1 == contents.size {
        let key = match data.align {
            0 | 1 => SectionKey::named(b".rodata.str1.1"),
            align => SectionKey::named(format!(".rodata.str1.{align}").into_bytes()),
        };
        return Some(key.of_strings());
    }
    (matches!(contents.size, 4 | 8 | 16 | 32) && data.align <= contents.size)
        .then(|| SectionKey::constants(contents.size))
}
