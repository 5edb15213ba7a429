//! Which definitions are needed: those that others can see, and all that those mention.

use cranelift_entity::EntityRef;
use sedge_dag::module::{Definition, SymbolData};
use sedge_dag::runtime::ChainHead;
use sedge_dag::{Module, Symbol};

use super::mentions;

/// A search from the symbols that must stay. Its user follows what the bodies of functions mention.
#[derive(Default)]
pub(super) struct Reach {
    is_reached: Vec<bool>,
    /// Whether the symbol must stay, or is mentioned outside the bodies of functions.
    is_exposed: Vec<bool>,
    /// The members of each comdat that is yet to be reached. A linker may keep this module's group
    /// in place of another's, so it is whole or absent.
    groups: Vec<Vec<Symbol>>,
    group_sizes: Vec<u32>,
    pending: Vec<Symbol>,
}

impl Reach {
    pub fn new(module: &Module) -> Self {
        let mut reach = Self {
            is_reached: vec![false; module.symbols.len()],
            is_exposed: vec![false; module.symbols.len()],
            groups: vec![Vec::new(); module.comdats.len()],
            group_sizes: vec![0; module.comdats.len()],
            pending: Vec::new(),
        };
        for (symbol, data) in module.symbols.iter() {
            if let Some(comdat) = data.comdat {
                reach.groups[comdat.index()].push(symbol);
                reach.group_sizes[comdat.index()] += 1;
            }
            if !data.may_be_dropped() && !matches!(data.definition, Definition::Elsewhere) {
                reach.expose(symbol);
            }
        }
        for structor in module.constructors.iter().chain(&module.destructors) {
            structor.key.into_iter().chain([structor.function]).for_each(|it| reach.expose(it));
        }
        if let Some(ChainHead::Global(head, _)) = module.runtime.handlers.map(|chain| chain.head) {
            reach.expose(head);
        }
        reach
    }

    pub fn add(&mut self, symbol: Symbol) {
        if !std::mem::replace(&mut self.is_reached[symbol.index()], true) {
            self.pending.push(symbol);
        }
    }

    pub fn expose(&mut self, symbol: Symbol) {
        self.is_exposed[symbol.index()] = true;
        self.add(symbol);
    }

    pub fn is_reached(&self, symbol: Symbol) -> bool {
        self.is_reached[symbol.index()]
    }

    pub fn is_exposed(&self, symbol: Symbol) -> bool {
        self.is_exposed[symbol.index()]
    }

    /// Whether nothing but a mention of it keeps this symbol.
    pub fn stands_alone(&self, data: &SymbolData) -> bool {
        data.comdat.is_none_or(|comdat| self.group_sizes[comdat.index()] == 1)
    }

    /// The next reached function. Definitions that are only borrowed count if `follows_borrowed`.
    pub fn next_function(&mut self, module: &Module, follows_borrowed: bool) -> Option<Symbol> {
        loop {
            let symbol = self.pending.pop()?;
            let data = &module.symbols[symbol];
            if data.freedom.is_borrowed && !follows_borrowed {
                continue;
            }
            if let Some(comdat) = data.comdat {
                std::mem::take(&mut self.groups[comdat.index()])
                    .into_iter()
                    .for_each(|it| self.add(it));
            }
            mentions::in_definition(module, symbol, |mentioned| self.expose(mentioned));
            if matches!(data.definition, Definition::Function(_)) {
                return Some(symbol);
            }
        }
    }
}
