//! How assembly spells a module's symbols.

use cranelift_entity::EntityRef;
use sedge_asm::{Architecture, quote_name};
use sedge_dag::module::{Definition, Linkage, Visibility};
use sedge_dag::{Error, Module, Result, Symbol};

use crate::placement::Placement;

/// The name by which the code of `module` refers to each symbol, quoted.
pub fn reference_names(module: &Module, target: &'static Architecture) -> Result<Vec<Box<[u8]>>> {
    let placement = Placement { module, architecture: target };
    let name_of = |symbol: Symbol| {
        let name = module.assembly_name(symbol);
        if module.symbols[symbol].linkage == Linkage::Private {
            own_name(module, symbol)
        } else if !suits_operands(&name) {
            Ok(numbered(symbol))
        } else if placement.is_reached_by_place(symbol) {
            quote(&[b".L$local.", &name[..]].concat())
        } else {
            quote(&name)
        }
    };
    module.symbols.keys().map(name_of).collect()
}

/// The name by which `symbol` is defined, quoted.
pub(super) fn own_name(module: &Module, symbol: Symbol) -> Result<Box<[u8]>> {
    let name = module.assembly_name(symbol);
    match module.symbols[symbol].linkage {
        Linkage::Private if !suits_operands(&name) => Ok(numbered(symbol)),
        _ if name.contains(&b'\n') => Ok(format!(".L$named{}", symbol.index()).into_bytes().into()),
        _ => quote(&name),
    }
}

/// The name of `symbol` as a string, if it has a line break.
///
/// The GNU assembler takes such a string in `.set`, `.globl`, `.comm` and `.weakref`, but not as a
/// label or an operand, nor in `.weak` or `.hidden`.
pub(super) fn spelled_out(module: &Module, symbol: Symbol) -> Result<Option<Vec<u8>>> {
    let (data, name) = (&module.symbols[symbol], module.assembly_name(symbol));
    if data.linkage == Linkage::Private || !name.contains(&b'\n') {
        return Ok(None);
    }
    let is_weak =
        data.linkage == Linkage::Weak && !matches!(data.definition, Definition::Elsewhere);
    if is_weak || data.visibility != Visibility::Default || name.contains(&0) {
        let name = String::from_utf8_lossy(&name);
        return Err(Error::Invalid(format!(
            "assembly cannot express the name {name:?} on a weak, hidden or protected symbol; \
             write an object"
        )));
    }
    Ok(Some(super::string(&name)))
}

/// Whether the GNU assembler reads the name in an operand, where it heeds some marks even in quotes.
fn suits_operands(name: &[u8]) -> bool {
    !name.iter().any(|byte| b"\"\\;#@,\n\0".contains(byte))
}

fn numbered(symbol: Symbol) -> Box<[u8]> {
    format!(".L$symbol{}", symbol.index()).into_bytes().into()
}

fn quote(name: &[u8]) -> Result<Box<[u8]>> {
    quote_name(name).map_err(|error| Error::Invalid(error.0))
}
