//! Metadata nodes, of the kinds that something reads.
//!
//! Every node has an id, so that references stay right, but only the kinds in [`Metadata`] are
//! decoded. To support another kind, add a variant and decode it in both readers. Nodes may form
//! cycles, and a reference may lead to a node of any kind.

use cranelift_entity::entity_impl;

use super::{List, Value};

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
    Tuple(&'a [MetadataRef]),
    Debug(&'a DebugNode),
}

/// The part of a debug information node that line tables need. Names refer to strings.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum DebugNode {
    File {
        name: MetadataRef,
        directory: MetadataRef,
    },
    CompileUnit(CompileUnit),
    Subprogram(Subprogram),
    /// A `DILexicalBlock` or `DILexicalBlockFile`.
    LexicalBlock {
        parent: MetadataRef,
        file: MetadataRef,
    },
    Location(Location),
}

/// A `DICompileUnit`.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct CompileUnit {
    pub file: MetadataRef,
    pub producer: MetadataRef,
    /// A `DW_LANG_` code, or 0 if the language is not given as one.
    pub language: u16,
    pub emission: EmissionKind,
}

/// How much debug information a compile unit asks for.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum EmissionKind {
    NoDebug,
    FullDebug,
    LineTablesOnly,
    DebugDirectivesOnly,
}

/// A `DISubprogram`.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Subprogram {
    pub name: MetadataRef,
    pub linkage_name: MetadataRef,
    pub file: MetadataRef,
    pub unit: MetadataRef,
    pub line: u32,
    /// The line at which the body opens.
    pub scope_line: u32,
}

/// A `DILocation`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Location {
    pub line: u32,
    pub column: u32,
    /// A subprogram or lexical block: see [`Body::source_file`](super::Body::source_file).
    pub scope: MetadataId,
    /// The location of the call into which the scope was inlined.
    pub inlined_at: MetadataRef,
}

/// The name of a source file, and the directory to which a relative name refers.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct SourceFile<'a> {
    pub name: &'a [u8],
    pub directory: &'a [u8],
}

/// A [`Metadata`] as it is stored. It is small because most nodes are not decoded.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Node {
    Other,
    String(List<u8>),
    Value(Value),
    Tuple(List<MetadataRef>),
    Debug(u32),
}

/// The metadata of a module or of a body.
#[derive(Debug, Default)]
pub(crate) struct MetadataPool {
    /// The id of the first node.
    pub base: u32,
    pub nodes: Vec<Node>,
    pub operands: Vec<MetadataRef>,
    pub bytes: Vec<u8>,
    debug: Vec<DebugNode>,
}

impl MetadataPool {
    pub fn reset(&mut self, base: u32) {
        self.base = base;
        self.nodes.clear();
        self.operands.clear();
        self.bytes.clear();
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

    pub fn debug_node(&mut self, node: DebugNode) -> Node {
        self.debug.push(node);
        Node::Debug(self.debug.len() as u32 - 1)
    }

    /// The name and the directory of each file node.
    pub fn files(&self) -> impl Iterator<Item = [MetadataRef; 2]> {
        self.debug.iter().filter_map(|node| match *node {
            DebugNode::File { name, directory } => Some([name, directory]),
            _ => None,
        })
    }

    /// The node `id`, which counts as not decoded if the pool does not have it.
    pub fn get(&self, id: MetadataId) -> Metadata<'_> {
        match self.nodes.get(id.0.wrapping_sub(self.base) as usize) {
            None | Some(Node::Other) => Metadata::Other,
            Some(Node::String(bytes)) => Metadata::String(&self.bytes[bytes.range()]),
            Some(&Node::Value(value)) => Metadata::Value(value),
            Some(Node::Tuple(operands)) => Metadata::Tuple(&self.operands[operands.range()]),
            Some(&Node::Debug(index)) => Metadata::Debug(&self.debug[index as usize]),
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

    /// The operands of a tuple; none for any other node.
    pub fn operands(self) -> &'a [MetadataRef] {
        match self {
            Self::Tuple(operands) => operands,
            _ => &[],
        }
    }
}

/// The file of a file, compile unit, subprogram or lexical block. `get` looks nodes up.
pub(super) fn source_file<'a>(
    scope: MetadataId,
    get: impl Fn(MetadataRef) -> Metadata<'a>,
) -> Option<SourceFile<'a>> {
    let Metadata::Debug(node) = get(Some(scope)) else { return None };
    let file = match *node {
        DebugNode::File { .. } => Some(scope),
        DebugNode::CompileUnit(CompileUnit { file, .. })
        | DebugNode::Subprogram(Subprogram { file, .. })
        | DebugNode::LexicalBlock { file, .. } => file,
        DebugNode::Location(_) => None,
    };
    let Metadata::Debug(&DebugNode::File { name, directory }) = get(file) else { return None };
    Some(SourceFile { name: get(name).text(), directory: get(directory).text() })
}
