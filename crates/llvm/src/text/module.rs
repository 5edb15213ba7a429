//! Opening a module: naming its items, and then parsing each but the bodies of functions.

use std::sync::OnceLock;

use cranelift_entity::EntityRef;
use hashbrown::HashMap;
use memchr::memmem;

use super::index::{self, Item, ItemKind};
use super::lexer::{Kind, Lexer, Name, Token};
use super::{Parser, Scratch, Text};
use crate::error::{Error, Fallible, bail};
use crate::ir::{
    BlockId, Body, Comdat, ComdatId, ComdatKind, DataLayout, Function, Global, GlobalId,
    GlobalKind, Module, Node, Signature, Stored, Type, TypeId, Types,
};
use crate::limits;
use crate::read::Source;

/// Reads all of `input` but the bodies of its functions.
pub(crate) fn open<'a>(input: &'a [u8], name: &str) -> Fallible<Module<'a>> {
    if input.starts_with(b"\xff\xfe") || input.starts_with(b"\xfe\xff") {
        bail!("this is UTF-16 text; save it as UTF-8");
    }
    let lexer = Lexer::new(input, if input.starts_with(b"\xef\xbb\xbf") { 3 } else { 0 });
    let items = index::items(lexer.clone())?;
    if items.len() > limits::VALUES as usize {
        bail!("a module may have {} items at most", limits::VALUES);
    }
    let mut module = Module::new(name, Source::Empty);
    let mut text = Text { input, ..Text::default() };
    for item in &items {
        declare(item, lexer.at(item.first.start), &mut text, &mut module)?;
    }
    let undeclared = declare_intrinsics(&mut text, &lexer);
    let labels = list_labels(&mut text, &lexer);
    parse_items(&items, &mut text, &mut module)?;
    let nothing = Signature { result: TypeId::VOID, params: Default::default(), variadic: false };
    let ty = module.types.intern(Type::Function(nothing))?;
    for token in undeclared {
        let kind = GlobalKind::Function(Function::default());
        module.globals.push(Global::new(token.unescaped(), ty, kind));
    }
    resolve_labels(labels, &mut text, &mut module)?;
    module.types.settle();
    module.source = Source::Text(Box::new(text));
    Ok(module)
}

fn define<'a, T>(table: &mut HashMap<Name<'a>, T>, name: Token<'a>, meaning: T) -> Fallible<()> {
    match table.insert(name.name(), meaning) {
        None => Ok(()),
        Some(_) => {
            Err(Error::invalid(format!("`{}` is defined twice", name.name())).at(name.start))
        }
    }
}

/// Gives the name of `item` its number, and parses the items that depend on no other.
fn declare<'a>(
    item: &Item<'a>,
    mut lexer: Lexer<'a>,
    text: &mut Text<'a>,
    module: &mut Module<'a>,
) -> Fallible<()> {
    let first = lexer.advance();
    match item.kind {
        ItemKind::Property => property(first, &mut lexer, module)?,
        ItemKind::Comdat => {
            lexer.expect(b'=')?;
            lexer.expect_word("comdat")?;
            let kind = lexer.expect_known("a kind of comdat", comdat_kind)?;
            let comdat: ComdatId = module.comdats.push(Comdat { name: first.unescaped(), kind });
            define(&mut text.comdats, first, comdat)?;
        }
        ItemKind::Type => {
            lexer.expect(b'=')?;
            lexer.expect_word("type")?;
            return define(&mut text.types, first, (lexer.token.start, OnceLock::new()));
        }
        ItemKind::Attributes => {
            let index = text.groups.len() as u32 + 1;
            return define(&mut text.groups, item.name, index);
        }
        ItemKind::Node if matches!(first.name(), Name::Number(_)) => {
            return define(&mut text.nodes, first, module.metadata.push(Node::Other));
        }
        ItemKind::Node | ItemKind::Ignored => return Ok(()),
        ItemKind::Variable | ItemKind::Function | ItemKind::Alias | ItemKind::IFunc => {
            let global = GlobalId::new(text.globals.len());
            // A function without a name is left for the parser to complain of.
            let is_named = item.name.kind == Kind::Named(b'@');
            return if is_named { define(&mut text.globals, item.name, global) } else { Ok(()) };
        }
    }
    expect_end(&lexer, item.end)
}

fn expect_end(lexer: &Lexer<'_>, end: usize) -> Fallible<()> {
    if lexer.token.start == end { Ok(()) } else { Err(lexer.expected("an item such as `define`")) }
}

fn comdat_kind(word: &[u8]) -> Option<ComdatKind> {
    Some(match word {
        b"any" => ComdatKind::Any,
        b"exactmatch" => ComdatKind::ExactMatch,
        b"largest" => ComdatKind::Largest,
        b"nodeduplicate" => ComdatKind::NoDeduplicate,
        b"samesize" => ComdatKind::SameSize,
        _ => return None,
    })
}

fn property<'a>(first: Token<'a>, lexer: &mut Lexer<'a>, module: &mut Module<'a>) -> Fallible<()> {
    if first.text == b"module" {
        lexer.expect_word("asm")?;
        module.assembly.extend_from_slice(&lexer.string()?);
        module.assembly.push(b'\n');
        return Ok(());
    }
    let is_triple = first.text == b"target" && lexer.eat_word("triple");
    if first.text == b"target" && !is_triple {
        lexer.expect_word("datalayout")?;
    }
    lexer.expect(b'=')?;
    let (start, value) = (lexer.token.start, lexer.string()?);
    match first.text {
        _ if is_triple => module.triple = value,
        b"target" => module.types = Types::new(DataLayout::parse(&value).map_err(|e| e.at(start))?),
        _ => module.source_file_name = value,
    }
    Ok(())
}

/// Numbers the intrinsics that are called without a declaration, and gives their names.
fn declare_intrinsics<'a>(text: &mut Text<'a>, lexer: &Lexer<'a>) -> Vec<Token<'a>> {
    let mut undeclared = Vec::new();
    let mut end_of_last = 0;
    for start in memmem::find_iter(text.input, "@llvm.") {
        let token = if start >= end_of_last { lexer.at(start).token } else { continue };
        end_of_last = start + token.text.len();
        let global = GlobalId::new(text.globals.len());
        if text.globals.try_insert(token.name(), global).is_ok() {
            undeclared.push(token);
        }
    }
    undeclared
}

/// The blocks that a `blockaddress` names. Until their functions are read, each has its position
/// in this list as its number. One in a string or a comment does no harm.
fn list_labels<'a>(text: &mut Text<'a>, lexer: &Lexer<'a>) -> Vec<(GlobalId, Token<'a>)> {
    let mut labels = Vec::new();
    for start in memmem::find_iter(text.input, "blockaddress") {
        let mut lexer = lexer.at(start + "blockaddress".len());
        let [_, function, _, label] = [(); 4].map(|()| lexer.advance());
        if let Some(&function) = text.globals.get(&function.name())
            && label.kind == Kind::Named(b'%')
            && text.labels.try_insert((function, label.name()), BlockId::new(labels.len())).is_ok()
        {
            labels.push((function, label));
        }
    }
    labels
}

fn parse_items<'a>(
    items: &[Item<'a>],
    text: &mut Text<'a>,
    module: &mut Module<'a>,
) -> Fallible<()> {
    // The parser fills the pools of a body, so the module lends it its own.
    let mut pools = Body::default();
    let swap_pools = |pools: &mut Body, module: &mut Module<'_>| {
        std::mem::swap(&mut pools.constants, &mut module.constants);
        std::mem::swap(&mut pools.attributes, &mut module.attributes);
        std::mem::swap(&mut pools.metadata, &mut module.metadata);
    };
    swap_pools(&mut pools, module);
    let mut attachments = Vec::new();
    let mut parameter_lists = HashMap::new();
    for item in items {
        let lexer = Lexer::new(text.input, item.first.start);
        let mut parser = Parser { lexer, text, types: &module.types, body: &mut pools, depth: 0 };
        let mut end = item.end;
        match item.kind {
            ItemKind::Property | ItemKind::Comdat | ItemKind::Ignored => continue,
            ItemKind::Type => parser.type_definition()?,
            ItemKind::Attributes => parser.attribute_group()?,
            ItemKind::Node => module.named_metadata.extend(parser.node_definition()?),
            _ => {
                let parsed = parser.global_definition(item)?;
                let id = module.globals.push(parsed.global);
                attachments.extend(parsed.attachments.iter().map(|&attachment| (id, attachment)));
                if let Some((parameters, body)) = parsed.definition {
                    parameter_lists.insert(id, parameters);
                    end = body;
                }
            }
        }
        expect_end(&parser.lexer, end)?;
        if let Some(body) = item.braces.filter(|body| body.start == end) {
            expect_end(&parser.lexer.at(body.end), item.end)?;
        }
    }
    swap_pools(&mut pools, module);
    text.parameter_lists = parameter_lists;
    for (global, (kind, node)) in attachments {
        module.attach(global, kind, node);
    }
    Ok(())
}

/// Reads each function that `labels` name, to learn the true numbers of those blocks.
fn resolve_labels<'a>(
    labels: Vec<(GlobalId, Token<'a>)>,
    text: &mut Text<'a>,
    module: &mut Module<'a>,
) -> Fallible<()> {
    let mut order: Vec<usize> = (0..labels.len()).collect();
    order.sort_by_key(|&serial| labels[serial].0);
    let (mut body, mut scratch) = (Body::default(), Scratch::default());
    let mut blocks = vec![None; labels.len()];
    for serials in order.chunk_by(|&a, &b| labels[a].0 == labels[b].0) {
        let function = labels[serials[0]].0;
        if text.parameter_lists.contains_key(&function) {
            body.reset(module);
            let locals = text.parse_body(module, function, &mut body, &mut scratch)?;
            serials
                .iter()
                .for_each(|&serial| blocks[serial] = locals.block(labels[serial].1.name()));
        }
        if let GlobalKind::Function(function) = &mut module.globals[function].kind {
            function.address_taken.extend(serials.iter().filter_map(|&serial| blocks[serial]));
            function.address_taken.sort_unstable();
        }
    }
    for (_, constant) in &mut module.constants.entries {
        if let Stored::BlockAddress { block, .. } = constant {
            let label = labels[block.index()].1;
            let missing = || Error::invalid(format!("there is no block `%{}`", label.name()));
            *block = blocks[block.index()].ok_or_else(|| missing().at(label.start))?;
        }
    }
    text.labels.retain(|_, block| blocks[block.index()].inspect(|&real| *block = real).is_some());
    Ok(())
}
