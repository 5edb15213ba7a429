//! Metadata nodes, of the kinds that something reads.
//!
//! Every node has an id, so that references stay right, but only the kinds in [`Metadata`] are
//! decoded. To support another kind, add a variant and decode it in both readers. Nodes may form
//! cycles, and a reference may lead to a node of any kind.

use cranelift_entity::entity_impl;

use super::{DebugKind, DebugNode, Field, List, Value};

/// A metadata node. The module's come first, and a body's own are numbered after them.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct MetadataId(u32);
entity_impl!(MetadataId, "!");

/// A reference to a node, or `null`.
pub type MetadataRef = Option<MetadataId>;

/// A metadata node.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Metadata<'a> {
    /// A node that is not decoded.
    Other,
    String(&'a [u8]),
    /// A constant or the address of a global.
    Value(Value),
    /// An argument or a result of the function.
    Local(Value),
    /// A tuple, or the values that an expression takes.
    Tuple(&'a [MetadataRef]),
    Debug(DebugNode<'a>),
    /// The operations of a `DIExpression`, each followed by its operands.
    Expression(&'a [u64]),
}

/// A [`Metadata`] as it is stored.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Node {
    Other,
    String(List<u8>),
    Value(Value),
    Local(Value),
    /// The local name at this offset of the text, until the function's reader knows its meaning.
    Name(u32),
    Tuple(List<MetadataRef>),
    Debug(u32),
    Expression(List<u64>),
}

/// The metadata of a module or of a body.
#[derive(Debug, Default)]
pub(crate) struct MetadataPool {
    /// The id of the first node.
    pub base: u32,
    pub nodes: Vec<Node>,
    pub operands: Vec<MetadataRef>,
    pub bytes: Vec<u8>,
    pub words: Vec<u64>,
    pub fields: Vec<Field>,
    debug: Vec<(DebugKind, List<Field>)>,
}

impl MetadataPool {
    pub fn reset(&mut self, base: u32) {
        self.base = base;
        self.nodes.clear();
        self.operands.clear();
        self.bytes.clear();
        self.words.clear();
        self.fields.clear();
        self.debug.clear();
    }

    /// The id after that of the last node.
    pub fn end(&self) -> u32 {
        self.base + self.nodes.len() as u32
    }

    pub fn push(&mut self, node: Node) -> MetadataId {
        self.nodes.push(node);
        MetadataId(self.end() - 1)
    }

    /// The debug node whose fields are those from `first_field` on.
    pub fn debug_node(&mut self, kind: DebugKind, first_field: usize) -> Node {
        self.debug.push((kind, List::since(first_field, &self.fields)));
        Node::Debug(self.debug.len() as u32 - 1)
    }

    pub fn debug_nodes(&self) -> impl ExactSizeIterator<Item = DebugNode<'_>> {
        (0..self.debug.len() as u32).map(|index| self.debug_at(index))
    }

    fn debug_at(&self, index: u32) -> DebugNode<'_> {
        let (kind, fields) = self.debug[index as usize];
        DebugNode { kind, index, fields: &self.fields[fields.range()] }
    }

    /// The node `id`, which counts as not decoded if the pool does not have it.
    pub fn get(&self, id: MetadataId) -> Metadata<'_> {
        match self.nodes.get(id.0.wrapping_sub(self.base) as usize) {
            None | Some(Node::Other | Node::Name(_)) => Metadata::Other,
            Some(Node::String(bytes)) => Metadata::String(&self.bytes[bytes.range()]),
            Some(&Node::Value(value)) => Metadata::Value(value),
            Some(Node::Tuple(operands)) => Metadata::Tuple(&self.operands[operands.range()]),
            Some(&Node::Debug(index)) => Metadata::Debug(self.debug_at(index)),
            Some(&Node::Local(value)) => Metadata::Local(value),
            Some(Node::Expression(words)) => Metadata::Expression(&self.words[words.range()]),
        }
    }
}

impl<'a> Metadata<'a> {
    /// The text of a string; nothing for any other node.
    pub fn text(self) -> &'a [u8] {
        match self {
            Self::String(text) => text,
            _ => &[],
        }
    }

    /// The debug node that it is, if any.
    pub fn debug(self) -> Option<DebugNode<'a>> {
        if let Self::Debug(node) = self { Some(node) } else { None }
    }

    /// The operands of a tuple; none for any other node.
    pub fn operands(self) -> &'a [MetadataRef] {
        match self {
            Self::Tuple(operands) => operands,
            _ => &[],
        }
    }
}
