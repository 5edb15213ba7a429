//! The intrinsics that every target has, and the way to those of one target.
//!
//! [`table`] gives each name a signature and a [`Kind`]. An `llvm.vp.*` or
//! `llvm.experimental.constrained.*` intrinsic without a row of its own is the plain operation of
//! that name with more operands.

mod float;
mod integer;
mod masked;
mod matrix;
mod pattern;
mod system;
mod table;
mod vector;

use sedge_dag::{AssemblyIntrinsic, Flags, Node, Op, Result, Type, Value};
use smallvec::smallvec;

use self::table::{INTRINSICS, Kind, OLDER_FORMS, OPERATORS, Row};
use super::aggregates::Parts;
use super::arithmetic::{int_condition, node_flags};
use super::calls::Site;
use super::function::Lowering;
use super::{Callee, invalid, unsupported};
use crate::ir::{self, FloatPredicate, Global, IntPredicate, TypeId, ValueKind};

/// The names of the target-independent intrinsics that Sedge compiles, without `llvm.`.
pub fn intrinsic_names() -> impl Iterator<Item = &'static str> {
    INTRINSICS.iter().map(|row| row.name)
}

/// What an intrinsic adds to the operation of its row.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
enum Form {
    Plain,
    /// A mask and a number of lanes follow; the other lanes of the result are poison.
    Predicated,
    /// The rounding mode and the exceptions matter, as metadata operands say.
    Constrained,
}

/// The declaration of a known intrinsic.
#[derive(Clone, Copy, Debug)]
pub(super) struct Resolved {
    row: &'static Row,
    form: Form,
    /// The type of the declaration, if it fits the row.
    checked: Option<TypeId>,
}

/// Finds the row of an intrinsic by the longest prefix of its name, as the rest names types.
pub(super) fn resolve(source: &ir::Module<'_>, global: &Global<'_>) -> Option<Resolved> {
    let find = |rows: &'static [Row], name: &str| {
        rows.binary_search_by_key(&name, |row| row.name).ok().map(|index| &rows[index])
    };
    let operation = |name: &str| {
        find(OPERATORS, name)
            .or_else(|| find(INTRINSICS, name).filter(|row| row.kind.is_lanewise()))
    };
    let mut name = str::from_utf8(&global.name).ok()?.strip_prefix("llvm.")?;
    loop {
        let older = find(OLDER_FORMS, name).filter(|row| {
            pattern::fits(&source.types, row.pattern, Form::Plain, global.value_type)
        });
        // Many of those on vectors were once experimental.
        let promoted = || find(INTRINSICS, name.strip_prefix("experimental.")?);
        let plain = older.or_else(|| find(INTRINSICS, name)).or_else(promoted);
        let found = (plain.map(|row| (row, Form::Plain)))
            .or_else(|| Some((operation(name.strip_prefix("vp.")?)?, Form::Predicated)))
            .or_else(|| {
                Some((
                    operation(name.strip_prefix("experimental.constrained.")?)?,
                    Form::Constrained,
                ))
            });
        if let Some((row, form)) = found {
            let fits = pattern::fits(&source.types, row.pattern, form, global.value_type);
            return Some(Resolved { row, form, checked: fits.then_some(global.value_type) });
        }
        name = name.rsplit_once('.')?.0;
    }
}

/// One call of an intrinsic, whose types fit its row.
struct Use<'a> {
    site: &'a Site<'a>,
    name: &'static str,
    /// The node of each argument; [`Value::NONE`] for metadata.
    operands: &'a [Value],
    /// The type of the result, or of the first if there are several.
    ty: Type,
    flags: Flags,
}

impl<'a> Lowering<'a> {
    /// Whether `op` is a call that makes no code and has no result that matters.
    pub(in crate::lower) fn is_marker(&self, op: &ir::Op) -> bool {
        let &ir::Op::Call(call) = op else { return false };
        matches!(
            self.callee(&self.body[call]),
            Callee::Intrinsic(Resolved {
                row: Row { kind: Kind::Nothing | Kind::Lifetime(_), .. },
                ..
            })
        )
    }

    pub(in crate::lower) fn callee_name(&self, site: &Site<'_>) -> &'a [u8] {
        let source = self.source;
        site.call.callee.as_global().map_or(&[], |callee| &source[callee].name)
    }

    pub(in crate::lower) fn intrinsic(
        &mut self,
        site: &Site<'_>,
        Resolved { row, form, checked }: Resolved,
    ) -> Result<()> {
        let (types, signature) = (&self.source.types, site.call.signature);
        if checked != Some(signature) && !pattern::fits(types, row.pattern, form, signature) {
            let name = self.callee_name(site).escape_ascii();
            return Err(invalid(format_args!(
                "`{name}` cannot have the type `{}`",
                types.display(signature)
            )));
        }
        let inst = &self.body[site.inst];
        match row.kind {
            // These are by far the most common.
            Kind::Lifetime(op) => return self.lifetime(op, site),
            Kind::TargetOr(_) if self.substitute(site, self.callee_name(site))? => return Ok(()),
            _ => {}
        }
        let mut operands = Parts::new();
        if row.kind.needs_operands() {
            for &argument in site.arguments {
                let is_metadata = matches!(argument.kind(), ValueKind::Metadata(_));
                operands.push(if is_metadata { Value::NONE } else { self.value(argument)? });
            }
        }
        let ty = self.result_types(site.inst)?.first().copied().unwrap_or(Type::NONE);
        let mut flags = node_flags(inst.flags);
        match form {
            Form::Plain => {}
            Form::Predicated => self.drop_predicate(row.kind, &mut operands),
            Form::Constrained => {
                operands.retain(|operand| !operand.is_none());
                flags |= Flags::STRICT;
            }
        }
        let results =
            self.expand(row.kind, &Use { site, name: row.name, operands: &operands, ty, flags })?;
        self.define(site.inst.into(), &results);
        Ok(())
    }

    fn expand(&mut self, kind: Kind, call: &Use<'_>) -> Result<Parts> {
        let &Use { operands, ty, flags, .. } = call;
        let value = match kind {
            Kind::Nothing => {
                return Ok(self
                    .result_types(call.site.inst)?
                    .into_iter()
                    .map(|ty| self.builder.undef(ty))
                    .collect());
            }
            Kind::Identity => return self.parts(call.site.arguments[0]),
            Kind::Constant(number) => self.builder.int(ty, number.into()),
            Kind::Node(op) => self.builder.add(Node::new(op, ty, operands).with_flags(flags)),
            Kind::Convert(op) => {
                let (from, to) = (self.builder.ty(operands[0]).element_bits(), ty.element_bits());
                if from == to || (to < from) != matches!(op, Op::Trunc | Op::FNarrow) {
                    return Err(invalid(format_args!(
                        "`{}` cannot go from {from} to {to} bits",
                        call.name
                    )));
                }
                self.builder.add(Node::new(op, ty, &operands[..1]).with_flags(flags))
            }
            Kind::Resize => self.builder.resize(Op::ZExt, ty, operands[0]),
            Kind::IntCompare => {
                let predicate = IntPredicate::from_keyword(self.metadata_text(call, 2));
                let predicate = predicate.ok_or_else(|| invalid("an unknown integer predicate"))?;
                self.builder.icmp(int_condition(predicate), operands[0], operands[1])
            }
            Kind::FloatCompare(signaling) => {
                let predicate = FloatPredicate::from_keyword(self.metadata_text(call, 2));
                let predicate = predicate.ok_or_else(|| invalid("an unknown float predicate"))?;
                self.float_test(predicate, [operands[0], operands[1]], flags | signaling)
            }
            Kind::Lifetime(op) => return self.lifetime(op, call.site).map(|()| Parts::new()),
            Kind::TargetOr(&otherwise) => return self.expand(otherwise, call),
            Kind::Integer(kind) => return self.integer_intrinsic(kind, call),
            Kind::Float(kind) => return self.float_intrinsic(kind, call),
            Kind::Vector(kind) => return self.vector_intrinsic(kind, call),
            Kind::Masked(kind) => return self.masked_intrinsic(kind, call),
            Kind::Matrix(kind) => return self.matrix_intrinsic(kind, call),
            Kind::System(kind) => return self.system_intrinsic(kind, call),
        };
        Ok(smallvec![value])
    }

    /// The argument at `position`, which must be a constant.
    fn immediate(&self, call: &Use<'_>, position: usize) -> Result<u64> {
        let number = self.body.int(self.source, call.site.arguments[position]);
        number.ok_or_else(|| {
            invalid(format_args!(
                "argument {} of `llvm.{}` must be a constant",
                position + 1,
                call.name
            ))
        })
    }

    /// The string that the metadata argument at `position` is, or holds as its only operand.
    fn metadata_text(&self, call: &Use<'_>, position: usize) -> &'a [u8] {
        let (body, source) = (self.body, self.source);
        let ValueKind::Metadata(node) = call.site.arguments[position].kind() else { return &[] };
        match body.metadata(source, Some(node)) {
            ir::Metadata::Tuple(&[only]) => body.metadata(source, only).text(),
            other => other.text(),
        }
    }

    pub(in crate::lower) fn target_intrinsic(&mut self, site: &Site<'_>) -> Result<()> {
        let name = match self.callee_name(site) {
            // Its name before LLVM 16.
            b"llvm.flt.rounds" => b"llvm.get.rounding",
            name => name,
        };
        let Some(intrinsic) = self.builder.target.intrinsic(name) else {
            if self.substitute(site, name)? {
                return Ok(());
            }
            return Err(unsupported(format_args!("the intrinsic `{}`", name.escape_ascii())));
        };
        let (operands, ty) = self.operands_and_type(site)?;
        // Projections must follow their node at once, so one that has them is never shared.
        let flags =
            if intrinsic.is_pure && ty != Type::NONE { Flags::empty() } else { Flags::STRICT };
        let node = self.builder.node(Op::Intrinsic, ty, &operands);
        let node = self.builder.add(node.with_detail(intrinsic.id).with_flags(flags));
        let results =
            if ty == Type::NONE { self.project_results(node, site.inst)? } else { smallvec![node] };
        self.define(site.inst.into(), &results);
        Ok(())
    }

    /// Lowers an intrinsic that the target gives as other operations or as assembly, or says that
    /// it does not.
    fn substitute(&mut self, site: &Site<'_>, name: &[u8]) -> Result<bool> {
        let target = self.builder.target;
        let Ok((operands, ty)) = self.operands_and_type(site) else { return Ok(false) };
        if let Some(restated) = target.restate_intrinsic(&mut self.builder, name, ty, &operands) {
            self.define(site.inst.into(), &[restated]);
            return Ok(true);
        }
        let results = self.result_types(site.inst)?;
        let types: Vec<Type> = operands.iter().map(|&it| self.builder.ty(it)).collect();
        let Some(assembly) = target.assembly_intrinsic(name, &results, &types) else {
            return Ok(false);
        };
        let node = self.add_assembly(site, &assembly)?;
        let results = self.project_results(node, site.inst)?;
        self.define(site.inst.into(), &results);
        Ok(true)
    }

    /// Adds the node of `assembly`, which takes the arguments of `site`.
    fn add_assembly(&mut self, site: &Site<'_>, assembly: &AssemblyIntrinsic) -> Result<Value> {
        let mut flags = ir::AsmFlags::SIDE_EFFECT;
        flags.set(ir::AsmFlags::ALIGN_STACK, assembly.uses_stack);
        let (template, constraints) =
            (assembly.template.as_bytes(), assembly.constraints.as_bytes());
        let node =
            self.asm_node(Op::InlineAsm, site, ir::InlineAsm { template, constraints, flags })?;
        Ok(self.builder.add(node))
    }

    /// The arguments of a call, and the type of its result if it has just one.
    fn operands_and_type(&mut self, site: &Site<'_>) -> Result<(Parts, Type)> {
        let operands =
            site.arguments.iter().map(|&argument| self.value(argument)).collect::<Result<_>>()?;
        Ok(match self.result_types(site.inst)?[..] {
            [only] => (operands, only),
            _ => (operands, Type::NONE),
        })
    }
}
