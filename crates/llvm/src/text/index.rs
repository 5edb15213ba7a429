//! A quick pass that finds where each item of a module starts, stepping over all in brackets.

use super::lexer::{Kind, Lexer, Token};
use crate::error::Fallible;
use crate::ir::BodyExtent;

/// The kinds of item, in the order in which they are numbered and parsed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub(super) enum ItemKind {
    /// The target, the source's name or module-level assembly.
    Property,
    Type,
    Comdat,
    Attributes,
    Node,
    Variable,
    Function,
    Alias,
    IFunc,
    /// A summary entry or the order of a use list, which mean nothing to the code.
    Ignored,
}

pub(super) struct Item<'a> {
    pub kind: ItemKind,
    pub first: Token<'a>,
    /// The token that names what the item defines.
    pub name: Token<'a>,
    /// The last pair of braces, which for a function that is defined holds its body.
    pub braces: Option<BodyExtent>,
    pub end: usize,
}

/// The items of the text, sorted by kind.
pub(super) fn items(mut lexer: Lexer<'_>) -> Fallible<Vec<Item<'_>>> {
    let mut items = Vec::new();
    while lexer.token.kind != Kind::End {
        let Some(kind) = starts_item(&lexer) else {
            return Err(match items.is_empty() {
                true => {
                    lexer.expected("LLVM IR, as text or bitcode, with an item such as `define`")
                }
                false => lexer.expected("an item such as `define`"),
            });
        };
        let first = lexer.advance();
        let mut item = Item { kind, first, name: first, braces: None, end: 0 };
        while lexer.token.kind != Kind::End && starts_item(&lexer).is_none() {
            step(&mut lexer, &mut item)?;
        }
        item.end = lexer.token.start;
        items.push(item);
    }
    items.sort_by_key(|item| item.kind);
    Ok(items)
}

fn starts_item(lexer: &Lexer<'_>) -> Option<ItemKind> {
    let Kind::Named(sigil) = lexer.token.kind else {
        return match lexer.word() {
            b"define" | b"declare" => Some(ItemKind::Function),
            b"attributes" => Some(ItemKind::Attributes),
            b"source_filename" | b"module" => Some(ItemKind::Property),
            b"target" if lexer.following().kind == Kind::Word => Some(ItemKind::Property),
            b"uselistorder" | b"uselistorder_bb" => Some(ItemKind::Ignored),
            _ => None,
        };
    };
    let kind = match sigil {
        b'%' => ItemKind::Type,
        b'$' => ItemKind::Comdat,
        b'@' => ItemKind::Variable,
        b'!' => ItemKind::Node,
        b'^' => ItemKind::Ignored,
        _ => return None,
    };
    (lexer.following().kind == Kind::Punctuation(b'=')).then_some(kind)
}

/// Moves past one token or one pair of brackets of `item`.
fn step<'a>(lexer: &mut Lexer<'a>, item: &mut Item<'a>) -> Fallible<()> {
    let token = lexer.token;
    match (token.kind, item.kind) {
        (Kind::Unclosed, _) => return Err(lexer.expected("more")),
        (Kind::Punctuation(bracket @ (b'(' | b'[' | b'{')), _) => {
            lexer.skip_group()?;
            if bracket == b'{' {
                item.braces = Some(BodyExtent { start: token.start, end: lexer.token.start });
            }
            return Ok(());
        }
        (Kind::Named(b'@'), ItemKind::Function) | (Kind::Named(b'#'), ItemKind::Attributes)
            if item.name.kind == Kind::Word =>
        {
            item.name = token;
        }
        (Kind::Word, ItemKind::Variable) if token.text == b"alias" => item.kind = ItemKind::Alias,
        (Kind::Word, ItemKind::Variable) if token.text == b"ifunc" => item.kind = ItemKind::IFunc,
        _ => {}
    }
    lexer.advance();
    Ok(())
}
