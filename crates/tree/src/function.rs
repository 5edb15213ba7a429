//! A function's tree: its nodes in one vector, each after its children.
//!
//! The builder sees to it that each node has one parent and as many children as it should, and that
//! each variable and label exists. All else is left to the checker.

use std::fmt;
use std::ops::Index;
use std::sync::Arc;

use cranelift_entity::{PrimaryMap, entity_impl};
use sedge_dag::Span;

use crate::error::{Origin, Source};
use crate::{Error, Op, Signature, Type};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct NodeId(u32);
entity_impl!(NodeId, "node");

/// A variable of one function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variable(pub(crate) u32);

/// What names a handler, or a place in a sequence, in one function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Label(pub(crate) u32);

#[derive(Clone, Debug)]
pub(crate) struct NodeData {
    pub op: Op,
    pub children: Span,
    pub origin: Origin,
    pub has_parent: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct VariableData {
    pub name: Span,
    pub ty: Option<Type>,
    /// Whether anything sets or kills it.
    pub is_assigned: bool,
}

/// A function: a signature and a tree. A [`Builder`](crate::Builder) makes one.
#[derive(Clone, Debug)]
pub struct Function {
    pub(crate) signature: Signature,
    pub(crate) params: Vec<Variable>,
    pub(crate) root: NodeId,
    pub(crate) nodes: PrimaryMap<NodeId, NodeData>,
    pub(crate) children: Vec<NodeId>,
    pub(crate) variables: Vec<VariableData>,
    pub(crate) labels: Vec<Span>,
    /// The names of variables and labels, one after another.
    pub(crate) names: String,
    pub(crate) origin: Origin,
    pub(crate) source: Option<Arc<Source>>,
    pub(crate) contents: Contents,
}

/// What a function holds that its module must know of.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Contents {
    pub extensions: bool,
    pub collector: bool,
    pub traps: bool,
    pub positions: bool,
    /// Labels that have symbols.
    pub named_labels: bool,
}

/// A node of a function, with the tree below it.
#[derive(Clone, Copy)]
pub struct Node<'f> {
    pub(crate) function: &'f Function,
    pub(crate) id: NodeId,
}

impl Function {
    pub(crate) fn empty() -> Self {
        Self {
            signature: Signature::default(),
            params: Vec::new(),
            root: NodeId::default(),
            nodes: PrimaryMap::new(),
            children: Vec::new(),
            variables: Vec::new(),
            labels: Vec::new(),
            names: String::new(),
            origin: Origin::Unknown,
            source: None,
            contents: Contents::default(),
        }
    }

    /// How it is called.
    pub fn signature(&self) -> &Signature {
        &self.signature
    }

    /// Its parameters.
    pub fn params(&self) -> &[Variable] {
        &self.params
    }

    /// The root of its tree.
    pub fn body(&self) -> Node<'_> {
        Node { function: self, id: self.root }
    }

    /// The name that a variable has in the source. It panics on one of another function.
    pub fn variable_name(&self, variable: Variable) -> &str {
        &self.names[self.variable(variable).name.range()]
    }

    /// The name of a label. It panics on one of another function.
    pub fn label_name(&self, label: Label) -> &str {
        &self.names[self.labels[label.0 as usize].range()]
    }

    pub(crate) fn variable(&self, variable: Variable) -> &VariableData {
        &self.variables[variable.0 as usize]
    }

    pub(crate) fn op(&self, node: NodeId) -> &Op {
        &self.nodes[node].op
    }

    pub(crate) fn children(&self, node: NodeId) -> &[NodeId] {
        &self.children[self.nodes[node].children.range()]
    }

    /// An error at `node`, with the innermost position around it.
    #[cold]
    pub(crate) fn error(&self, node: NodeId, message: impl fmt::Display) -> Error {
        let (mut inner, mut position) = (node, None);
        for (id, data) in self.nodes.iter().skip(node.0 as usize) {
            if id == node || self.children(id).contains(&inner) {
                inner = id;
                if let Op::At(found) = &data.op {
                    position = Some(found);
                    break;
                }
            }
        }
        Error::new(message, self.nodes[node].origin, self.source.as_deref()).at(position)
    }
}

impl<'f> Node<'f> {
    /// What it does.
    pub fn op(self) -> &'f Op {
        self.function.op(self.id)
    }

    /// Its children, in order.
    pub fn children(self) -> impl DoubleEndedIterator<Item = Self> + ExactSizeIterator {
        self.function.children(self.id).iter().map(move |&id| Self { id, ..self })
    }

    /// The function that it is in.
    pub fn function(self) -> &'f Function {
        self.function
    }
}

impl fmt::Debug for Node<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.op().fmt(f)
    }
}

/// Something for each of a function's variables, labels or nodes.
#[derive(Debug)]
pub(crate) struct Table<T>(Vec<T>);

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Clone> Table<T> {
    pub fn reset(&mut self, count: usize, value: T) {
        self.0.clear();
        self.0.resize(count, value);
    }
}

macro_rules! index_tables_by {
    ($($key:ty),*) => {$(
        impl<T> Index<$key> for Table<T> {
            type Output = T;

            fn index(&self, key: $key) -> &T {
                &self.0[key.0 as usize]
            }
        }

        impl<T> std::ops::IndexMut<$key> for Table<T> {
            fn index_mut(&mut self, key: $key) -> &mut T {
                &mut self.0[key.0 as usize]
            }
        }
    )*};
}
index_tables_by!(Variable, Label, NodeId);
