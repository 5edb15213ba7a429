//! Metadata. Of the debug nodes only those that something reads are parsed; others are stepped over.

use smallvec::SmallVec;

use super::Parser;
use super::lexer::{Kind, Name, decimal};
use crate::error::{Fallible, bail};
use crate::ir::{
    Attachment, Bytes, CompileUnit, DebugNode, EmissionKind, List, Location, MetadataId,
    MetadataRef, Node, Subprogram,
};
use crate::limits;

/// DWARF's languages, without `DW_LANG_`, in the order of their codes from one.
const LANGUAGES: &str = "C89 C Ada83 C_plus_plus Cobol74 Cobol85 Fortran77 Fortran90 Pascal83 \
    Modula2 Java C99 Ada95 Fortran95 PLI ObjC ObjC_plus_plus UPC D Python OpenCL Go Modula3 Haskell \
    C_plus_plus_03 C_plus_plus_11 OCaml Rust C11 Swift Julia Dylan C_plus_plus_14 Fortran03 \
    Fortran08 RenderScript BLISS Kotlin Zig Crystal - C_plus_plus_17 C_plus_plus_20 C17 Fortran18";

/// The fields of a debug node, by name.
#[derive(Default)]
struct Fields<'a>(SmallVec<[(&'a [u8], Field<'a>); 16]>);

#[derive(Clone, Copy)]
enum Field<'a> {
    Node(MetadataRef),
    Word(&'a [u8]),
}

impl<'a> Fields<'a> {
    fn get(&self, name: &str) -> Option<Field<'a>> {
        self.0.iter().find(|field| field.0 == name.as_bytes()).map(|field| field.1)
    }

    fn node(&self, name: &str) -> MetadataRef {
        if let Field::Node(node) = self.get(name)? { node } else { None }
    }

    fn word(&self, name: &str) -> &'a [u8] {
        if let Some(Field::Word(word)) = self.get(name) { word } else { &[] }
    }

    fn number(&self, name: &str) -> u32 {
        decimal(self.word(name)).unwrap_or(0) as u32
    }
}

impl<'a> Parser<'_, 'a> {
    /// A whole item that defines a node. Gives the name and operands of named metadata.
    pub fn node_definition(&mut self) -> Fallible<Option<(Bytes<'a>, Vec<MetadataId>)>> {
        let name = self.lexer.advance().name();
        self.lexer.expect(b'=')?;
        if let Name::Text(name) = name {
            self.lexer.expect(b'!')?;
            return Ok(Some((name, self.tuple()?.into_iter().flatten().collect())));
        }
        self.body.metadata.nodes[self.text.nodes[&name].as_u32() as usize] = self.written_node()?;
        Ok(None)
    }

    /// `!kind !node`, where the kind is one that Sedge reads.
    #[inline]
    pub fn attachment(&mut self) -> Fallible<Option<(Attachment, MetadataId)>> {
        let kind = self.lexer.expect_kind(Kind::Named(b'!'), "a kind of metadata")?;
        Ok(Attachment::from_name(kind.text).zip(self.node()?))
    }

    /// A reference to a node, a node written in place, or `null`.
    #[inline]
    pub fn node(&mut self) -> Fallible<MetadataRef> {
        let token = self.lexer.token;
        if token.kind == Kind::Named(b'!') && token.text[0].is_ascii_digit() {
            return self.look_up(b'!', "a node", &self.text.nodes).map(|&node| Some(node));
        }
        if self.lexer.eat_word("null") {
            return Ok(None);
        }
        let node = self.nested(limits::METADATA_DEPTH, "metadata", Self::written_node)?;
        Ok(Some(self.body.metadata.push(node)))
    }

    fn written_node(&mut self) -> Fallible<Node> {
        self.lexer.eat_word("distinct");
        if self.lexer.token.kind == Kind::Named(b'!') {
            return self.debug_node();
        }
        if self.lexer.eat(b'!') && self.lexer.token.kind != Kind::String {
            let operands = self.tuple()?;
            return Ok(Node::Tuple(List::append(&mut self.body.metadata.operands, operands)));
        }
        if self.lexer.token.kind == Kind::String {
            let string = self.lexer.string()?;
            return Ok(Node::String(List::append(
                &mut self.body.metadata.bytes,
                string.iter().copied(),
            )));
        }
        let ty = self.ty()?;
        if self.lexer.token.kind == Kind::Named(b'%') {
            self.lexer.advance();
            return Ok(Node::Other);
        }
        self.constant(ty).map(Node::Value)
    }

    fn tuple(&mut self) -> Fallible<SmallVec<[MetadataRef; 8]>> {
        self.lexer.expect(b'{')?;
        let (mut operands, mut is_first) = (SmallVec::new(), true);
        while self.lexer.has_item(&mut is_first, b'}')? {
            operands.push(self.node()?);
        }
        Ok(operands)
    }

    fn debug_node(&mut self) -> Fallible<Node> {
        let node = match self.lexer.advance().text {
            b"DILocation" => {
                let fields = self.debug_fields()?;
                let Some(scope) = fields.node("scope") else { bail!("a location needs a scope") };
                let (line, column) = (fields.number("line"), fields.number("column"));
                DebugNode::Location(Location {
                    line,
                    column,
                    scope,
                    inlined_at: fields.node("inlinedAt"),
                })
            }
            b"DIFile" => {
                let fields = self.debug_fields()?;
                DebugNode::File {
                    name: fields.node("filename"),
                    directory: fields.node("directory"),
                }
            }
            b"DILexicalBlock" | b"DILexicalBlockFile" => {
                let fields = self.debug_fields()?;
                DebugNode::LexicalBlock { parent: fields.node("scope"), file: fields.node("file") }
            }
            b"DISubprogram" => {
                let fields = self.debug_fields()?;
                DebugNode::Subprogram(Subprogram {
                    name: fields.node("name"),
                    linkage_name: fields.node("linkageName"),
                    file: fields.node("file"),
                    unit: fields.node("unit"),
                    line: fields.number("line"),
                    scope_line: fields.number("scopeLine"),
                })
            }
            b"DICompileUnit" => DebugNode::CompileUnit(compile_unit(&self.debug_fields()?)),
            _ => return self.lexer.skip_group().map(|()| Node::Other),
        };
        Ok(self.body.metadata.debug_node(node))
    }

    fn debug_fields(&mut self) -> Fallible<Fields<'a>> {
        self.lexer.expect(b'(')?;
        let (mut fields, mut is_first) = (Fields::default(), true);
        while self.lexer.has_item(&mut is_first, b')')? {
            let name = self.lexer.expect_kind(Kind::Label, "the name of a field")?.text;
            let field = match self.lexer.word() {
                b"" | b"null" | b"distinct" => Field::Node(self.node()?),
                _ => Field::Word(self.lexer.advance().text),
            };
            while self.lexer.eat(b'|') {
                self.lexer.expect_kind(Kind::Word, "a flag")?;
            }
            fields.0.push((name, field));
        }
        Ok(fields)
    }
}

fn compile_unit(fields: &Fields<'_>) -> CompileUnit {
    let name = fields.word("language").strip_prefix(b"DW_LANG_");
    let position = LANGUAGES.split(' ').position(|known| Some(known.as_bytes()) == name);
    CompileUnit {
        file: fields.node("file"),
        producer: fields.node("producer"),
        language: position.map_or(fields.number("language") as u16, |position| position as u16 + 1),
        emission: match fields.word("emissionKind") {
            b"FullDebug" | b"1" => EmissionKind::FullDebug,
            b"LineTablesOnly" | b"2" => EmissionKind::LineTablesOnly,
            b"DebugDirectivesOnly" | b"3" => EmissionKind::DebugDirectivesOnly,
            _ => EmissionKind::NoDebug,
        },
    }
}
