//! The order in which functions are optimized, and which of them lie on a cycle of mentions.

use cranelift_entity::EntityRef;
use sedge_dag::{Module, Symbol};

use super::Program;

/// Where the search stands with one function.
#[derive(Clone, Copy)]
enum Visit {
    Unseen,
    /// The search is within it, this deep.
    Open(usize),
    /// `back_to` is the outermost function that was still open and that this one leads to.
    Done {
        wave: usize,
        back_to: Option<Symbol>,
    },
}

impl Program {
    /// A function comes after those that it mentions, except where that would close a cycle.
    pub(super) fn waves(&mut self, module: &Module) -> Vec<Vec<Symbol>> {
        let mut visits = vec![Visit::Unseen; self.entries.len()];
        let is_read = |symbol| self.reach.is_reached(symbol) && module.function(symbol).is_some();
        let (mut waves, mut open) = (Vec::<Vec<Symbol>>::new(), Vec::new());
        for root in module.symbols.keys().filter(|&symbol| is_read(symbol)) {
            if matches!(visits[root.index()], Visit::Unseen) {
                open.push((root, 0));
            }
            while let Some((function, searched)) = open.pop() {
                visits[function.index()] = Visit::Open(open.len());
                let entry = &mut self.entries[function.index()];
                let mentioned = entry.mentions.iter().map(|mention| mention.symbol);
                let is_new =
                    |it: Symbol| matches!(visits[it.index()], Visit::Unseen) && is_read(it);
                if let Some(found) = mentioned.clone().skip(searched).position(is_new) {
                    let next = entry.mentions[searched + found].symbol;
                    open.extend([(function, searched + found + 1), (next, 0)]);
                    continue;
                }
                let (wave, back_to) = conclude(&visits, mentioned);
                visits[function.index()] = Visit::Done { wave, back_to };
                entry.may_recurse = back_to.is_some();
                waves.resize_with(waves.len().max(wave + 1), Vec::new);
                waves[wave].push(function);
            }
        }
        waves.iter_mut().for_each(|wave| wave.sort_unstable());
        waves
    }
}

/// The wave of a function that mentions these, and the outermost open function that it leads to.
fn conclude(visits: &[Visit], mentioned: impl Iterator<Item = Symbol>) -> (usize, Option<Symbol>) {
    let (mut own_wave, mut outermost) = (0, None);
    for mut symbol in mentioned {
        if let Visit::Done { wave, back_to } = visits[symbol.index()] {
            own_wave = own_wave.max(wave + 1);
            symbol = back_to.unwrap_or(symbol);
        }
        if let Visit::Open(depth) = visits[symbol.index()] {
            outermost = Some(outermost.unwrap_or((depth, symbol)).min((depth, symbol)));
        }
    }
    (own_wave, outermost.map(|(_, symbol)| symbol))
}
