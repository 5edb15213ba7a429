//! Metadata. Of the debug nodes only those that something reads are parsed; others are stepped over.

use smallvec::SmallVec;

use super::Parser;
use super::debug_names::{key_named, number_named};
use super::lexer::{Kind, Name};
use crate::error::{Fallible, bail};
use crate::ir::{
    Attachment, Bytes, DebugKind, DebugRecord, Field, FieldValue, InstId, Key, List, MetadataId,
    MetadataRef, Node, RecordKind, SCHEMAS,
};
use crate::limits;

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
            return Ok(u32::try_from(self.lexer.advance().start).map_or(Node::Other, Node::Name));
        }
        self.constant(ty).map(Node::Value)
    }

    fn tuple(&mut self) -> Fallible<SmallVec<[MetadataRef; 8]>> {
        self.nodes_within(b'{', b'}')
    }

    fn nodes_within(&mut self, open: u8, close: u8) -> Fallible<SmallVec<[MetadataRef; 8]>> {
        self.lexer.expect(open)?;
        let (mut operands, mut is_first) = (SmallVec::new(), true);
        while self.lexer.has_item(&mut is_first, close)? {
            operands.push(self.node()?);
        }
        Ok(operands)
    }

    /// A record such as `#dbg_value(…)`, which comes before the instruction `before`.
    pub fn debug_record(&mut self, before: InstId) -> Fallible<()> {
        let name = self.lexer.advance().text;
        let Some(kind) = name.strip_prefix(b"dbg_").and_then(RecordKind::from_name) else {
            return self.lexer.skip_group();
        };
        let mut operands = self.nodes_within(b'(', b')')?;
        let location = operands.pop().flatten();
        self.body.debug_records.push(DebugRecord::new(kind, before, location, &operands));
        Ok(())
    }

    fn debug_node(&mut self) -> Fallible<Node> {
        let name = self.lexer.advance().text;
        if name == b"DIExpression" {
            return self.debug_expression();
        } else if name == b"DIArgList" {
            let values = self.nodes_within(b'(', b')')?;
            return Ok(Node::Tuple(List::append(&mut self.body.metadata.operands, values)));
        }
        let Some(schema) = SCHEMAS.iter().find(|schema| schema.name.as_bytes() == name) else {
            return self.lexer.skip_group().map(|()| Node::Other);
        };
        self.lexer.expect(b'(')?;
        let (mut fields, mut is_first) = (SmallVec::<[Field; 16]>::new(), true);
        while self.lexer.has_item(&mut is_first, b')')? {
            let key = key_named(self.lexer.expect_kind(Kind::Label, "the name of a field")?.text);
            let value = self.field_value()?.filter(|_| key != Key::Unused);
            fields.extend(value.map(|value| Field { key, value }));
        }
        if schema.kind == DebugKind::Location && !fields.iter().any(|it| it.key == Key::Scope) {
            bail!("a location needs a scope");
        }
        let pool = &mut self.body.metadata;
        pool.fields.extend_from_slice(&fields);
        Ok(pool.debug_node(schema.kind, pool.fields.len() - fields.len()))
    }

    /// A node, or words that stand for numbers and are joined by `|`.
    fn field_value(&mut self) -> Fallible<Option<FieldValue>> {
        let is_node = match self.lexer.word() {
            b"" | b"null" | b"distinct" => true,
            [b'0'..=b'9' | b'D', ..] => false,
            // A constant, after its type.
            _ => !matches!(self.lexer.following().kind, Kind::Punctuation(b',' | b')' | b'|')),
        };
        if is_node {
            return Ok(self.node()?.map(FieldValue::Node));
        }
        let mut number = number_named(self.lexer.advance().text);
        while self.lexer.eat(b'|') {
            number |= number_named(self.lexer.expect_kind(Kind::Word, "a flag")?.text);
        }
        Ok(Some(FieldValue::Number(number)))
    }

    fn debug_expression(&mut self) -> Fallible<Node> {
        self.lexer.expect(b'(')?;
        let (start, mut is_first) = (self.body.metadata.words.len(), true);
        while self.lexer.has_item(&mut is_first, b')')? {
            let word = self.lexer.expect_kind(Kind::Word, "an operation or a number")?.text;
            self.body.metadata.words.push(number_named(word));
        }
        Ok(Node::Expression(List::since(start, &self.body.metadata.words)))
    }
}
