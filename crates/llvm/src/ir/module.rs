//! What the functions of a module share.

use std::ops::Index;

use cranelift_entity::PrimaryMap;

use super::{
    Attachment, AttributeList, AttributePool, Attributes, Body, Bytes, Comdat, ComdatId, Constant,
    ConstantPool, DataLayout, DebugKind, DebugNode, Function, FunctionAttributes, Global, GlobalId,
    Metadata, MetadataId, MetadataPool, MetadataRef, Type, TypeId, Types, Value, ValueKind,
};
use crate::read::Source;

/// An LLVM module without its function bodies, which [`Module::read_body`] reads on demand from
/// the input that the module borrows.
#[derive(Debug)]
pub struct Module<'a> {
    /// The name of the input, for messages.
    pub name: String,
    /// The size of the input in bytes.
    pub input_size: usize,
    pub source_file_name: Bytes<'a>,
    /// Empty if the module states none.
    pub triple: Bytes<'a>,
    /// Module-level assembly, each line with its newline.
    pub assembly: Vec<u8>,
    pub types: Types,
    /// Variables, then functions, aliases and ifuncs, each in the order written.
    pub globals: PrimaryMap<GlobalId, Global<'a>>,
    pub comdats: PrimaryMap<ComdatId, Comdat<'a>>,
    pub(crate) constants: ConstantPool,
    pub(crate) attributes: AttributePool,
    pub(crate) metadata: MetadataPool,
    pub(crate) named_metadata: Vec<(Bytes<'a>, Vec<MetadataId>)>,
    /// The `!dbg` attachments of variables.
    pub(crate) described_globals: Vec<(GlobalId, MetadataId)>,
    pub(crate) source: Source<'a>,
}

impl<'a> Module<'a> {
    pub(crate) fn new(name: &str, source: Source<'a>) -> Self {
        Self {
            name: name.to_owned(),
            input_size: 0,
            source_file_name: name.as_bytes().to_vec().into(),
            triple: Bytes::default(),
            assembly: Vec::new(),
            types: Types::new(DataLayout::default()),
            globals: PrimaryMap::new(),
            comdats: PrimaryMap::new(),
            constants: ConstantPool { shared: true, ..ConstantPool::default() },
            attributes: AttributePool {
                functions: vec![FunctionAttributes::default()],
                slots: Vec::new(),
            },
            metadata: MetadataPool::default(),
            named_metadata: Vec::new(),
            described_globals: Vec::new(),
            source,
        }
    }

    /// Attaches `node` to a global. What a function's body needs is in that.
    pub(crate) fn attach(&mut self, global: GlobalId, kind: Attachment, node: MetadataId) {
        match kind {
            Attachment::Debug => self.described_globals.push((global, node)),
            Attachment::Associated => {
                self.globals[global].associated = Body::default().associated_global(self, node)
            }
            _ => {}
        }
    }

    /// The functions that have a body, in the order written.
    pub fn definitions(&self) -> impl Iterator<Item = (GlobalId, &Function)> {
        let functions =
            self.globals.iter().filter_map(|(id, global)| Some((id, global.as_function()?)));
        functions.filter(|(_, function)| function.has_body())
    }

    /// The module constant that `value` is; `None` for a global or anything in a body.
    #[inline]
    pub fn constant(&self, value: Value) -> Option<Constant<'_>> {
        match value.kind() {
            ValueKind::ModuleConstant(index) => Some(self.constants.get(index)),
            _ => None,
        }
    }

    /// The type of a global or a module constant; void for anything in a body.
    #[inline]
    pub fn type_of(&self, value: Value) -> TypeId {
        match value.kind() {
            ValueKind::Global(global) => self.globals[global].pointer_type,
            ValueKind::ModuleConstant(index) => self.constants.entries[index as usize].0,
            _ => TypeId::VOID,
        }
    }

    /// The attributes of a global. Those of a call come from [`Body::attributes`](super::Body::attributes).
    #[inline]
    pub fn attributes(&self, list: AttributeList) -> Attributes<'_> {
        list.view(&self.attributes, &self.attributes)
    }

    /// A metadata node of the module. `null` counts as a node that is not decoded.
    pub fn metadata(&self, node: MetadataRef) -> Metadata<'_> {
        node.map_or(Metadata::Other, |id| self.metadata.get(id))
    }

    /// The operands of named metadata such as `llvm.ident`.
    pub fn named_metadata(&self, name: &str) -> impl Iterator<Item = Metadata<'_>> {
        let named = self.named_metadata.iter().filter(move |(key, _)| **key == *name.as_bytes());
        named.flat_map(|(_, nodes)| nodes).map(|&node| self.metadata.get(node))
    }

    /// The value of the module flag `key`, such as `"PIC Level"`.
    pub fn flag(&self, key: &str) -> Option<Metadata<'_>> {
        self.named_metadata("llvm.module.flags").find_map(|flag| match *flag.operands() {
            [_, name, value] if self.metadata(name).text() == key.as_bytes() => {
                Some(self.metadata(value))
            }
            _ => None,
        })
    }

    /// The value of the module flag `key`, if it is an integer.
    pub fn int_flag(&self, key: &str) -> Option<u64> {
        let Metadata::Value(value) = self.flag(key)? else { return None };
        let Constant::Int(number) = self.constant(value)? else { return None };
        Some(number)
    }

    /// The compile units with their ids. There are none without debug information.
    pub fn compile_units(&self) -> impl Iterator<Item = (MetadataId, DebugNode<'_>)> {
        let named = self.named_metadata.iter().filter(|(key, _)| **key == *b"llvm.dbg.cu");
        let nodes = named.flat_map(|(_, nodes)| nodes);
        let nodes = nodes.filter_map(|&id| Some((id, self.metadata.get(id).debug()?)));
        nodes.filter(|(_, node)| node.kind == DebugKind::CompileUnit)
    }
}

impl Index<TypeId> for Module<'_> {
    type Output = Type;

    #[inline]
    fn index(&self, ty: TypeId) -> &Type {
        &self.types[ty]
    }
}

impl<'a> Index<GlobalId> for Module<'a> {
    type Output = Global<'a>;

    #[inline]
    fn index(&self, global: GlobalId) -> &Global<'a> {
        &self.globals[global]
    }
}
