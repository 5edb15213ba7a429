//! Modules: named functions and data, and what they agree on with their runtime.

use std::sync::Arc;

use hashbrown::HashMap;

use crate::error::{Origin, Result, Source};
use crate::{
    Convention, ConventionRules, Error, Failure, Function, Register, Signature, TrapStack, Type,
};

/// A name in one module, for a function, data or a place within either.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Symbol(pub(crate) u32);

/// A unit of compilation. It displays as text, which [`Module::parse`] reads.
///
/// Nothing is checked as it is put together: [`Module::check`] and compiling do that.
#[derive(Clone, Debug)]
pub struct Module {
    pub(crate) name: String,
    pub(crate) names: Vec<Arc<str>>,
    numbers: HashMap<Arc<str>, Symbol>,
    pub(crate) items: Vec<Item>,
    /// For each symbol, its first item.
    item_numbers: Vec<Option<u32>>,
    pub(crate) conventions: Vec<(String, ConventionRules)>,
    pub(crate) pinned: Vec<String>,
    pub(crate) trap_stack: Option<TrapStack>,
    pub(crate) failure_routines: Vec<(Failure, Symbol)>,
    pub(crate) source: Option<Arc<Source>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Item {
    pub symbol: Symbol,
    pub placement: Placement,
    pub origin: Origin,
    pub kind: ItemKind,
}

#[derive(Clone, Debug)]
pub(crate) enum ItemKind {
    Import(Signature),
    Function(Box<Function>),
    Data(Data),
}

/// Where a function or data goes, and who sees it.
#[derive(Clone, Debug, Default)]
pub struct Placement {
    pub(crate) is_exported: bool,
    pub(crate) section: Option<String>,
}

impl Placement {
    /// Lets other modules refer to it.
    pub fn export(&mut self) -> &mut Self {
        self.is_exported = true;
        self
    }

    /// Puts it in the section with this name.
    pub fn section(&mut self, name: &str) -> &mut Self {
        self.section = Some(name.into());
        self
    }
}

/// Static data. Nothing pads its parts.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Data {
    /// Its parts, in order.
    pub contents: Vec<Datum>,
    /// A power of two that divides its address.
    pub align: u32,
    /// Whether nothing writes it.
    pub constant: bool,
}

impl Data {
    /// Data that may be written, aligned to 8 bytes.
    pub fn mutable(contents: impl IntoIterator<Item = Datum>) -> Self {
        Self { contents: contents.into_iter().collect(), align: 8, constant: false }
    }

    /// Data that is only read, aligned to 8 bytes.
    pub fn constant(contents: impl IntoIterator<Item = Datum>) -> Self {
        Self { constant: true, ..Self::mutable(contents) }
    }
}

/// A part of static [`Data`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Datum {
    /// An integer of this type.
    Int(i128, Type),
    /// A float of this type.
    Float(f64, Type),
    /// These bytes.
    Bytes(Vec<u8>),
    /// An address, with this offset, in 8 bytes.
    Address(Symbol, i64),
    /// The distance from here to the symbol, in 4 bytes.
    Relative(Symbol),
    /// So many zeros.
    Zeros(u64),
    /// Enough zeros to reach a multiple of this power of two.
    Align(u32),
    /// Gives this place a name.
    Symbol(Symbol),
    /// Gives this place a name that other modules may refer to.
    ExportedSymbol(Symbol),
}

impl Module {
    /// An empty module, which messages call `name`.
    pub fn new(name: &str) -> Self {
        Self {
            name: name.into(),
            names: Vec::new(),
            numbers: HashMap::new(),
            items: Vec::new(),
            item_numbers: Vec::new(),
            conventions: Vec::new(),
            pinned: Vec::new(),
            trap_stack: None,
            failure_routines: Vec::new(),
            source: None,
        }
    }

    /// What messages call it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The symbol with this name. Unless the module comes to define it, it is imported.
    pub fn symbol(&mut self, name: &str) -> Symbol {
        self.numbers.get(name).copied().unwrap_or_else(|| {
            let symbol = Symbol(self.names.len() as u32);
            self.names.push(name.into());
            self.numbers.insert(Arc::clone(&self.names[symbol.0 as usize]), symbol);
            self.item_numbers.push(None);
            symbol
        })
    }

    /// The name of a symbol; it is empty for one of another module.
    pub fn symbol_name(&self, symbol: Symbol) -> &str {
        self.names.get(symbol.0 as usize).map_or("", |name| name)
    }

    /// Gives a signature to a function that is defined elsewhere.
    #[track_caller]
    pub fn import(&mut self, name: &str, signature: Signature) -> Symbol {
        let symbol = self.symbol(name);
        self.add(symbol, ItemKind::Import(signature), Origin::caller());
        symbol
    }

    /// Defines a function.
    #[track_caller]
    pub fn define_function(&mut self, name: &str, function: Function) -> &mut Placement {
        let symbol = self.symbol(name);
        self.add(symbol, ItemKind::Function(function.into()), Origin::caller())
    }

    /// Defines static data.
    #[track_caller]
    pub fn define_data(&mut self, name: &str, data: Data) -> &mut Placement {
        let symbol = self.symbol(name);
        self.add(symbol, ItemKind::Data(data), Origin::caller())
    }

    /// The functions that it defines, in order.
    pub fn functions(&self) -> impl Iterator<Item = (Symbol, &Function)> {
        self.items.iter().filter_map(|item| match &item.kind {
            ItemKind::Function(function) => Some((item.symbol, &**function)),
            _ => None,
        })
    }

    /// The same, each to be replaced: by its [rewrite](Function::rewrite), for example.
    pub fn functions_mut(&mut self) -> impl Iterator<Item = (Symbol, &mut Function)> {
        self.items.iter_mut().filter_map(|item| match &mut item.kind {
            ItemKind::Function(function) => Some((item.symbol, &mut **function)),
            _ => None,
        })
    }

    /// Declares a calling convention.
    pub fn convention(&mut self, name: &str, rules: ConventionRules) -> Convention {
        self.conventions.push((name.into(), rules));
        let number = Convention::BUILT_IN.len() + self.conventions.len() - 1;
        Convention(number.try_into().unwrap_or(u16::MAX))
    }

    /// Keeps a register for the runtime: only [`Op::Register`](crate::Op::Register) and
    /// [`Op::SetRegister`](crate::Op::SetRegister) touch it, and any callee may change it.
    pub fn pin_register(&mut self, name: &str) -> Register {
        self.pinned_register(name).unwrap_or_else(|| {
            self.pinned.push(name.into());
            Register(self.pinned.len() as u32 - 1)
        })
    }

    /// Lays out the stack of exception handlers as a runtime expects it.
    pub fn set_trap_stack(&mut self, stack: TrapStack) {
        self.trap_stack = Some(stack);
    }

    /// Has checks that fail in this way call `routine`, which must not return, and not trap.
    pub fn on_failure(&mut self, failure: Failure, routine: Symbol) {
        self.failure_routines.retain(|known| known.0 != failure);
        self.failure_routines.push((failure, routine));
    }

    pub(crate) fn add(&mut self, symbol: Symbol, kind: ItemKind, origin: Origin) -> &mut Placement {
        let number = self.items.len();
        self.item_numbers[symbol.0 as usize].get_or_insert(number as u32);
        self.items.push(Item { symbol, placement: Placement::default(), origin, kind });
        &mut self.items[number].placement
    }

    pub(crate) fn pinned_register(&self, name: &str) -> Option<Register> {
        self.pinned.iter().position(|known| known == name).map(|index| Register(index as u32))
    }

    pub(crate) fn convention_names(&self) -> impl Iterator<Item = &str> {
        let own = self.conventions.iter().map(|each| &*each.0);
        Convention::BUILT_IN.iter().map(|each| each.0).chain(own)
    }

    pub(crate) fn has_symbol(&self, symbol: Symbol) -> bool {
        (symbol.0 as usize) < self.names.len()
    }

    /// The signature of a function that it defines or imports.
    pub(crate) fn signature(&self, symbol: Symbol) -> Option<&Signature> {
        match &self.items[(*self.item_numbers.get(symbol.0 as usize)?)? as usize].kind {
            ItemKind::Import(signature) => Some(signature),
            ItemKind::Function(function) => Some(&function.signature),
            ItemKind::Data(_) => None,
        }
    }

    pub(crate) fn failure_routine(&self, failure: Failure) -> Option<Symbol> {
        self.failure_routines.iter().find(|known| known.0 == failure).map(|known| known.1)
    }

    pub(crate) fn fail<T>(&self, origin: Origin, message: impl std::fmt::Display) -> Result<T> {
        Err(Error::new(message, origin, self.source.as_deref()))
    }
}
