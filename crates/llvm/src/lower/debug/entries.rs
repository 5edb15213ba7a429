//! From LLVM's debug nodes to entries with DWARF's tags and attributes.

use gimli::constants::*;
use sedge_dag::debug::{Datum, Entries, Entry, EntryId};

use super::Nodes;
use crate::ir::{
    DebugFlags, DebugKind, DebugNode, FieldValue, Key, MetadataPool, MetadataRef, SubprogramFlags,
};

/// How many items and bytes the entries may take for each that their nodes do, and in any case.
/// Only lists and names that are shared without end come near; entries then go without them.
const GROWTH: usize = 64;
const ALWAYS_ALLOWED: usize = 1 << 20;

const FLAGS: [(DebugFlags, DwAt); 10] = [
    (DebugFlags::FwdDecl, DW_AT_declaration),
    (DebugFlags::Artificial, DW_AT_artificial),
    (DebugFlags::Explicit, DW_AT_explicit),
    (DebugFlags::Prototyped, DW_AT_prototyped),
    (DebugFlags::Vector, DW_AT_GNU_vector),
    (DebugFlags::LValueReference, DW_AT_reference),
    (DebugFlags::RValueReference, DW_AT_rvalue_reference),
    (DebugFlags::ExportSymbols, DW_AT_export_symbols),
    (DebugFlags::NoReturn, DW_AT_noreturn),
    (DebugFlags::EnumClass, DW_AT_enum_class),
];

struct Converter<'a> {
    nodes: Nodes<'a>,
    out: Entries,
    size_limit: usize,
    /// The node being converted, and what its entry has so far.
    node: DebugNode<'a>,
    entry: Entry,
    attributes: Vec<(DwAt, Datum)>,
    children: Vec<EntryId>,
    /// The number of the file that the last node was in.
    last_file: (MetadataRef, Option<u32>),
}

/// The entries for the debug nodes of `pool`, under the same numbers, and then some more.
pub(super) fn convert<'a>(nodes: Nodes<'a>, pool: &'a MetadataPool) -> Entries {
    let mut out = Entries::default();
    out.reserve(pool.debug_nodes().len());
    let mut converter = Converter {
        nodes,
        out,
        size_limit: ALWAYS_ALLOWED
            + GROWTH * (pool.fields.len() + pool.operands.len() + pool.bytes.len()),
        node: DebugNode { kind: DebugKind::Location, index: 0, fields: &[] },
        entry: Entry::new(DW_TAG_null, None),
        attributes: Vec::new(),
        children: Vec::new(),
        last_file: (None, None),
    };
    for node in pool.debug_nodes() {
        if let Some(tag) = tag_of(node) {
            converter.convert(node, tag);
        }
    }
    converter.out
}

fn tag_of(node: DebugNode<'_>) -> Option<DwTag> {
    let stated = || Some(DwTag(node.number(Key::Tag) as u16)).filter(|&tag| tag != DW_TAG_null);
    Some(match node.kind {
        DebugKind::Location | DebugKind::File | DebugKind::CompileUnit => return None,
        DebugKind::LexicalBlockFile | DebugKind::GlobalVariableExpression => return None,
        DebugKind::DerivedType | DebugKind::CompositeType | DebugKind::ImportedEntity => stated()?,
        DebugKind::BasicType => stated().unwrap_or(DW_TAG_base_type),
        DebugKind::TemplateValueParameter => stated().unwrap_or(DW_TAG_template_value_parameter),
        DebugKind::TemplateTypeParameter => DW_TAG_template_type_parameter,
        DebugKind::Subrange => DW_TAG_subrange_type,
        DebugKind::Enumerator => DW_TAG_enumerator,
        DebugKind::SubroutineType => DW_TAG_subroutine_type,
        DebugKind::Subprogram => DW_TAG_subprogram,
        DebugKind::LexicalBlock => DW_TAG_lexical_block,
        DebugKind::Namespace => DW_TAG_namespace,
        DebugKind::Module => DW_TAG_module,
        DebugKind::LocalVariable if node.number(Key::Position) != 0 => DW_TAG_formal_parameter,
        DebugKind::LocalVariable | DebugKind::GlobalVariable => DW_TAG_variable,
        DebugKind::Label => DW_TAG_label,
    })
}

impl<'a> Converter<'a> {
    fn convert(&mut self, node: DebugNode<'a>, tag: DwTag) {
        (self.node, self.entry) = (node, Entry::new(tag, self.nodes.entry(node.node(Key::Scope))));
        self.attributes.clear();
        self.children.clear();
        if node.kind != DebugKind::LexicalBlock {
            self.describe_declaration();
        }
        match node.kind {
            DebugKind::BasicType => {
                self.add_size();
                self.add_number(DW_AT_encoding, node.number(Key::Encoding));
            }
            DebugKind::DerivedType => self.describe_derived_type(),
            DebugKind::CompositeType => self.describe_composite_type(),
            DebugKind::SubroutineType => self.describe_signature(node, true),
            DebugKind::Subprogram => self.describe_subprogram(),
            DebugKind::Subrange => {
                self.add_bound(DW_AT_count, Key::Count);
                self.add_bound(DW_AT_lower_bound, Key::LowerBound);
                self.add_bound(DW_AT_upper_bound, Key::UpperBound);
            }
            DebugKind::Enumerator => {
                let (bits, is_signed) =
                    (node.number(Key::Value), node.number(Key::IsUnsigned) == 0);
                self.add(
                    DW_AT_const_value,
                    if is_signed { Datum::Signed(bits as i64) } else { Datum::Number(bits) },
                );
            }
            DebugKind::TemplateValueParameter => {
                self.add_constant(Key::Value);
                self.add_children(Key::Value);
            }
            DebugKind::GlobalVariable => {
                self.add_flag(DW_AT_external, node.number(Key::IsLocal) == 0);
                self.add_flag(DW_AT_declaration, node.number(Key::IsDefinition) == 0);
            }
            DebugKind::LocalVariable => self.entry.position = node.number(Key::Position) as u16,
            DebugKind::Namespace => {
                self.add_flag(DW_AT_export_symbols, node.number(Key::ExportsSymbols) != 0)
            }
            DebugKind::ImportedEntity if self.nodes.entry(node.node(Key::Type)).is_none() => return,
            _ => {}
        }
        self.add_children(Key::TemplateParameters);
        self.out.set(node.index, self.entry, &self.attributes, &self.children);
    }

    /// Adds what means the same for every kind of node.
    fn describe_declaration(&mut self) {
        let (node, flags) = (self.node, self.flags());
        for (name, key) in [(DW_AT_name, Key::Name), (DW_AT_linkage_name, Key::LinkageName)] {
            let text = self.nodes.get(node.node(key)).text();
            if !text.is_empty() && self.has_room() {
                let text = Datum::Text(self.out.keep(text));
                self.add(name, text);
            }
        }
        if let line @ 1.. = node.number(Key::Line) {
            if self.last_file.0 != node.node(Key::File) {
                self.last_file = (node.node(Key::File), self.nodes.file(node));
            }
            self.attributes
                .extend(self.last_file.1.map(|file| (DW_AT_decl_file, Datum::File(file))));
            self.add(DW_AT_decl_line, Datum::Number(line));
        }
        match (node.kind, self.entry.tag) {
            (DebugKind::Subprogram, _) => {}
            (DebugKind::ImportedEntity, _) => self.add_entry(DW_AT_import, node.node(Key::Type)),
            (_, tag) if tag == DW_TAG_friend => self.add_entry(DW_AT_friend, node.node(Key::Type)),
            _ => self.add_entry(DW_AT_type, node.node(Key::Type)),
        }
        // What is declared in a class is defined outside it.
        if let Some(declaration) = self.nodes.entry(node.node(Key::Declaration)) {
            self.add(DW_AT_specification, Datum::Entry(declaration));
            self.entry.parent = None;
        }
        self.add_entry(DW_AT_containing_type, node.node(Key::Holder));
        self.add_number(DW_AT_alignment, node.number(Key::Align) / 8);
        // LLVM counts from private to public, and DWARF from public to private.
        self.add_number(DW_AT_accessibility, (4 - (flags & DebugFlags::Public).bits()) % 4);
        FLAGS.into_iter().for_each(|(flag, name)| self.add_flag(name, flags.contains(flag)));
    }

    fn describe_derived_type(&mut self) {
        let (tag, flags) = (self.entry.tag, self.flags());
        let offset = self.int(self.node, Key::Offset).unwrap_or(0);
        if tag == DW_TAG_ptr_to_member_type {
            self.add_entry(DW_AT_containing_type, self.node.node(Key::Extra));
        } else if flags.contains(DebugFlags::StaticMember) {
            self.add(DW_AT_external, Datum::Flag);
            self.add(DW_AT_declaration, Datum::Flag);
            self.add_constant(Key::Extra);
        } else if flags.contains(DebugFlags::BitField) {
            self.add_number(DW_AT_bit_size, self.int(self.node, Key::Size).unwrap_or(0));
            self.add(DW_AT_data_bit_offset, Datum::Number(offset));
        } else if tag == DW_TAG_inheritance && flags.contains(DebugFlags::Virtual) {
            // The base's offset lies this many bytes before the virtual table.
            let before = [DW_OP_dup, DW_OP_deref, DW_OP_constu];
            self.add_expression(
                DW_AT_data_member_location,
                &before,
                offset,
                &[DW_OP_minus, DW_OP_deref, DW_OP_plus],
            );
            self.add_number(DW_AT_virtuality, DW_VIRTUALITY_virtual.0.into());
        } else if tag == DW_TAG_member || tag == DW_TAG_inheritance {
            self.add(DW_AT_data_member_location, Datum::Number(offset / 8));
        }
    }

    fn describe_composite_type(&mut self) {
        let (node, tag, flags) = (self.node, self.entry.tag, self.flags());
        if tag == DW_TAG_variant_part {
            return self.describe_variants();
        }
        if !flags.contains(DebugFlags::FwdDecl)
            && (tag != DW_TAG_array_type || flags.contains(DebugFlags::Vector))
        {
            self.add(
                DW_AT_byte_size,
                Datum::Number(self.int(node, Key::Size).unwrap_or(0).div_ceil(8)),
            );
        }
        for (flag, passing) in [
            (DebugFlags::TypePassByValue, DW_CC_pass_by_value),
            (DebugFlags::TypePassByReference, DW_CC_pass_by_reference),
        ] {
            self.add_number(
                DW_AT_calling_convention,
                if flags.contains(flag) { passing.0.into() } else { 0 },
            );
        }
        self.add_children(Key::Elements);
    }

    /// Each member of a variant part gets an entry around it, which has its discriminant.
    fn describe_variants(&mut self) {
        let (nodes, discriminator) = (self.nodes, self.node.node(Key::Discriminator));
        self.add_entry(DW_AT_discr, discriminator);
        self.children.extend(nodes.entry(discriminator));
        for &member in self.list(self.node, Key::Elements) {
            let Some((entry, node)) = nodes.entry(member).zip(nodes.debug(member)) else {
                continue;
            };
            let value = self.int(node, Key::Extra).map(|it| (DW_AT_discr_value, Datum::Number(it)));
            self.add_new_child(DW_TAG_variant, value.as_slice(), &[entry]);
        }
    }

    fn describe_subprogram(&mut self) {
        let (node, nodes) = (self.node, self.nodes);
        let flags = SubprogramFlags::from_bits_truncate(node.number(Key::SubprogramFlags));
        let is_definition =
            flags.contains(SubprogramFlags::Definition) || node.node(Key::Unit).is_some();
        let is_local =
            flags.contains(SubprogramFlags::LocalToUnit) || node.number(Key::IsLocal) != 0;
        self.add_flag(DW_AT_external, !is_local);
        self.add_flag(DW_AT_declaration, !is_definition);
        self.add_flag(DW_AT_main_subprogram, flags.contains(SubprogramFlags::MainSubprogram));
        self.add_flag(DW_AT_deleted, flags.contains(SubprogramFlags::Deleted));
        if let virtuality @ 1.. =
            (flags & (SubprogramFlags::Virtual | SubprogramFlags::PureVirtual)).bits()
        {
            self.add_number(DW_AT_virtuality, virtuality);
            self.add_expression(
                DW_AT_vtable_elem_location,
                &[DW_OP_constu],
                node.number(Key::VirtualIndex),
                &[],
            );
        }
        if is_definition {
            let retained = self.list(node, Key::Retained).iter();
            let mut retained: Vec<_> =
                retained.filter_map(|&it| nodes.debug(it).zip(nodes.entry(it))).collect();
            retained.sort_by_key(|(node, _)| node.number(Key::Position).wrapping_sub(1));
            self.children.extend(retained.iter().map(|(_, entry)| entry));
        }
        if let Some(signature) = nodes.debug(node.node(Key::Type)) {
            self.describe_signature(signature, !is_definition);
        }
    }

    /// A signature lists the result and then the parameters, of which a null one stands for more.
    fn describe_signature(&mut self, signature: DebugNode<'_>, has_parameters: bool) {
        let Some((&result, parameters)) = self.list(signature, Key::Elements).split_first() else {
            return;
        };
        self.add_entry(DW_AT_type, result);
        self.add_flag(
            DW_AT_prototyped,
            self.node.kind == DebugKind::SubroutineType && parameters != [None],
        );
        for &parameter in parameters {
            match self.nodes.entry(parameter).zip(self.nodes.debug(parameter)) {
                None if parameter.is_none() => {
                    self.add_new_child(DW_TAG_unspecified_parameters, &[], &[])
                }
                Some((ty, node)) if has_parameters => {
                    let is_artificial =
                        node.number(Key::Flags) & DebugFlags::Artificial.bits() != 0;
                    let attributes =
                        [(DW_AT_type, Datum::Entry(ty)), (DW_AT_artificial, Datum::Flag)];
                    self.add_new_child(
                        DW_TAG_formal_parameter,
                        &attributes[..1 + usize::from(is_artificial)],
                        &[],
                    );
                }
                _ => {}
            }
        }
    }

    fn flags(&self) -> DebugFlags {
        DebugFlags::from_bits_truncate(self.node.number(Key::Flags))
    }

    fn has_room(&self) -> bool {
        self.out.size() < self.size_limit
    }

    fn list(&self, node: DebugNode<'_>, key: Key) -> &'a [MetadataRef] {
        if self.has_room() { self.nodes.list(node, key) } else { &[] }
    }

    /// A field that is a number, or a node that holds one.
    fn int(&self, node: DebugNode<'_>, key: Key) -> Option<u64> {
        match node.get(key)? {
            FieldValue::Number(number) => Some(number),
            FieldValue::Node(node) => self.nodes.body.metadata_int(self.nodes.source, Some(node)),
        }
    }

    fn add(&mut self, name: DwAt, datum: Datum) {
        self.attributes.push((name, datum));
    }

    fn add_flag(&mut self, name: DwAt, holds: bool) {
        self.attributes.extend(holds.then_some((name, Datum::Flag)));
    }

    /// Zero is what a missing attribute means.
    fn add_number(&mut self, name: DwAt, number: u64) {
        self.attributes.extend((number != 0).then_some((name, Datum::Number(number))));
    }

    fn add_entry(&mut self, name: DwAt, node: MetadataRef) {
        self.attributes.extend(self.nodes.entry(node).map(|entry| (name, Datum::Entry(entry))));
    }

    fn add_size(&mut self) {
        let size = self.int(self.node, Key::Size).unwrap_or(0).div_ceil(8);
        self.attributes.extend(
            (self.entry.tag == DW_TAG_base_type).then_some((DW_AT_byte_size, Datum::Number(size))),
        );
    }

    fn add_constant(&mut self, key: Key) {
        let value = self.int(self.node, key);
        self.attributes.extend(value.map(|value| (DW_AT_const_value, Datum::Number(value))));
    }

    /// A bound is a number or a variable. A count of minus one is not known.
    fn add_bound(&mut self, name: DwAt, key: Key) {
        match self.int(self.node, key).map(|bits| bits as i64) {
            Some(..0) if key == Key::Count => {}
            Some(bound) => self.add(name, Datum::Signed(bound)),
            None => self.add_entry(name, self.node.node(key)),
        }
    }

    fn add_expression(&mut self, name: DwAt, before: &[DwOp], operand: u64, after: &[DwOp]) {
        let mut code: Vec<u8> = before.iter().map(|operation| operation.0).collect();
        code.extend_from_slice(gimli::leb128::write::Leb128::unsigned(operand).bytes());
        code.extend(after.iter().map(|operation| operation.0));
        let code = Datum::Expression(self.out.keep(&code));
        self.add(name, code);
    }

    fn add_children(&mut self, key: Key) {
        let (nodes, list) = (self.nodes, self.list(self.node, key));
        self.children.extend(list.iter().filter_map(|&child| nodes.entry(child)));
    }

    fn add_new_child(&mut self, tag: DwTag, attributes: &[(DwAt, Datum)], children: &[EntryId]) {
        let index = self.out.add(Entry::new(tag, None), attributes, children);
        self.children.push(EntryId { owner: self.nodes.owner, index });
    }
}
