//! The reader of LLVM text.
//!
//! Anything may be named before it is defined, so opening a module first makes an [`index`] of its
//! items and then parses them in the order in which they depend on one another. A function's body
//! is only stepped over until it is asked for. As with bitcode, the rules of the IR are left to the
//! verifier; what is checked here is that each value has the type written before it.

mod attributes;
mod constants;
mod debug_names;
mod function;
mod globals;
mod index;
mod instructions;
mod lexer;
mod metadata;
mod module;
#[cfg(test)]
mod tests;
mod types;

use std::sync::OnceLock;

use hashbrown::HashMap;

pub(crate) use self::function::Scratch;
use self::lexer::{Kind, Lexer, Name};
pub(crate) use self::module::open;
use crate::error::{Error, Fallible};
use crate::ir::{BlockId, Body, ComdatId, GlobalId, MetadataId, TypeId, Types};

/// A text, with the meanings of the names that its functions share.
#[derive(Debug, Default)]
pub(crate) struct Text<'a> {
    pub input: &'a [u8],
    /// Where each named type is defined, and what it is once that has been parsed.
    types: HashMap<Name<'a>, (usize, OnceLock<TypeId>)>,
    globals: HashMap<Name<'a>, GlobalId>,
    comdats: HashMap<Name<'a>, ComdatId>,
    /// Each attribute group's index among the module's function attributes.
    groups: HashMap<Name<'a>, u32>,
    nodes: HashMap<Name<'a>, MetadataId>,
    /// The blocks that a `blockaddress` names.
    labels: HashMap<(GlobalId, Name<'a>), BlockId>,
    /// Where each defined function's parameters are.
    parameter_lists: HashMap<GlobalId, usize>,
}

/// Parses what modules and functions have in common, into the pools of a body.
struct Parser<'r, 'a> {
    lexer: Lexer<'a>,
    text: &'r Text<'a>,
    types: &'r Types,
    body: &'r mut Body,
    /// How many types, constants or nodes the one being parsed lies within.
    depth: u32,
}

impl<'a> Parser<'_, 'a> {
    /// Runs `parse` one level deeper, unless that is past `limit`.
    #[inline]
    fn nested<T>(
        &mut self,
        limit: u32,
        what: &str,
        parse: impl FnOnce(&mut Self) -> Fallible<T>,
    ) -> Fallible<T> {
        if self.depth > limit {
            return Err(self.lexer.error(format!("{what} may be nested {limit} deep at most")));
        }
        let start = self.lexer.token.start;
        self.depth += 1;
        let result = parse(self);
        self.depth -= 1;
        result.map_err(|error| error.at(start))
    }

    /// Takes a name with the given `sigil`, and gives its entry in `table`.
    #[inline]
    fn look_up<'t, T>(
        &mut self,
        sigil: u8,
        what: &str,
        table: &'t HashMap<Name<'a>, T>,
    ) -> Fallible<&'t T> {
        let token = self.lexer.expect_kind(Kind::Named(sigil), what)?;
        let name = token.name();
        table.get(&name).ok_or_else(|| {
            Error::invalid(format!("`{}{name}` is not defined", char::from(sigil))).at(token.start)
        })
    }

    fn global(&mut self) -> Fallible<GlobalId> {
        self.look_up(b'@', "a global", &self.text.globals).copied()
    }
}
