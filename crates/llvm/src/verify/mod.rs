//! The checks that let the lowering trust what the readers made.
//!
//! The readers see to it that ids are in range and that each block ends in its one terminator.
//! Everything else is checked here, in one pass over the module and one over each body. The
//! signatures of intrinsics are left to the lowering, which has their table.

mod constants;
mod flow;
mod instructions;
mod operators;
#[cfg(test)]
mod tests;

use std::fmt::Display;
use std::ops::Range;

use self::flow::Flow;
use crate::error::{Error, Fallible};
use crate::ir::{Body, Global, GlobalId, GlobalKind, InstId, Linkage, Module, Op, TypeId, Value};

/// The memory that checking a body needs, kept for the next.
#[derive(Debug, Default)]
pub(crate) struct Scratch {
    flow: Flow,
    cases: Vec<Value>,
}

/// What is wrong with a body, and with which instruction if that is known.
pub(crate) struct Fault {
    pub error: Error,
    pub inst: Option<InstId>,
}

/// Fails with a formatted message unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)*) => {
        if !$condition {
            $crate::error::bail!($($message)*);
        }
    };
}
use ensure;

/// Checks the constants and globals of a module.
pub(crate) fn module(module: &mut Module<'_>) -> Fallible<()> {
    let mut depths = Vec::new();
    constants::check(module, &Body::default(), &module.constants, &mut depths)?;
    module.constants.depths = depths;
    module.globals.values().try_for_each(|global| check_global(module, global))
}

fn check_global(module: &Module<'_>, global: &Global<'_>) -> Fallible<()> {
    let (types, name) = (&module.types, || global.display_name());
    if global.is_declaration() {
        let is_external = matches!(global.linkage, Linkage::External | Linkage::ExternWeak);
        ensure!(
            is_external,
            "`@{}` is only declared, so it must be `external` or `extern_weak`",
            name()
        );
        return Ok(());
    }
    ensure!(
        global.linkage != Linkage::ExternWeak,
        "`@{}` is defined, so it cannot be `extern_weak`",
        name()
    );
    ensure!(!global.is_intrinsic(), "`@{}` is an intrinsic, so it cannot be defined", name());
    match &global.kind {
        GlobalKind::Variable(variable) => {
            if let Some(what) = types.unsupported(global.value_type) {
                return Err(Error::unsupported(format_args!("{what}, in `@{}`", name())));
            }
            ensure!(types.layout(global.value_type).sized, "the type of `@{}` has no size", name());
            let fits = variable
                .initializer
                .is_some_and(|value| module.type_of(value) == global.value_type);
            ensure!(
                fits,
                "the initializer of `@{}` is not a `{}`",
                name(),
                types.display(global.value_type)
            );
        }
        &GlobalKind::Alias { aliasee: target } | &GlobalKind::IFunc { resolver: target } => {
            let is_defined =
                target.as_global().is_none_or(|target| !module[target].is_declaration());
            ensure!(is_defined, "`@{}` must refer to something that this module defines", name());
        }
        GlobalKind::Function(_) => {}
    }
    Ok(())
}

/// Checks the body of `function`, and gives it its control-flow graph.
pub(crate) fn body(
    module: &Module<'_>,
    function: GlobalId,
    body: &mut Body,
    scratch: &mut Scratch,
) -> Result<(), Fault> {
    let mut depths = std::mem::take(&mut body.constants.depths);
    let constants = constants::check(module, body, &body.constants, &mut depths);
    body.constants.depths = depths;
    constants.map_err(|error| Fault { error, inst: None })?;
    scratch.flow.analyse(body);

    let global = &module[function];
    let mut checker = Checker {
        module,
        body,
        result: module
            .types
            .signature(global.value_type)
            .map_or(TypeId::VOID, |signature| signature.result),
        has_personality: global
            .as_function()
            .is_some_and(|function| function.personality.is_some()),
        earlier: InstId::from_u32(0)..InstId::from_u32(0),
        all_reach: true,
        scratch,
    };
    for block in body.blocks() {
        for inst in body.block_insts(block) {
            checker.earlier.end = inst;
            let checked =
                checker.check_operands(inst).and_then(|()| checker.check_place(block, inst));
            checked.map_err(|error| Fault {
                error: checker.unsupported_type(inst).unwrap_or(error),
                inst: Some(inst),
            })?;
        }
        checker.earlier.start = InstId::from_u32(checker.earlier.end.as_u32() + 1);
    }
    Ok(())
}

/// The state of checking one body.
struct Checker<'a> {
    module: &'a Module<'a>,
    body: &'a Body,
    /// The type that the function returns.
    result: TypeId,
    has_personality: bool,
    /// From the first instruction of the block up to the one being checked.
    earlier: Range<InstId>,
    /// Whether the operands of that one that were noted so far are defined on every path to it.
    all_reach: bool,
    scratch: &'a mut Scratch,
}

impl Checker<'_> {
    #[inline(always)]
    fn type_of(&self, value: Value) -> TypeId {
        self.body.type_of(self.module, value)
    }

    /// The rules know nothing of the types that Sedge cannot compile, so where one is involved it
    /// is the real reason for a failure.
    fn unsupported_type(&self, inst: InstId) -> Option<Error> {
        let (types, inst) = (&self.module.types, &self.body[inst]);
        let mut found = types.unsupported(inst.ty);
        if let Op::Alloca { allocated: ty, .. } | Op::GetElementPtr { source: ty, .. } = inst.op {
            found = found.or(types.unsupported(ty));
        }
        self.body.for_each_operand(&inst.op, |value| {
            found = found.or(types.unsupported(self.type_of(value)))
        });
        found.map(Error::unsupported)
    }
}

/// Fails unless something of type `found` is a `wanted`.
#[inline(always)]
fn expect(module: &Module<'_>, found: TypeId, wanted: TypeId) -> Fallible<()> {
    if found == wanted { Ok(()) } else { Err(wrong_type(module, wanted, found)) }
}

#[cold]
fn wrong_type(module: &Module<'_>, wanted: TypeId, found: TypeId) -> Error {
    mismatch(module, &format_args!("a `{}`", module.types.display(wanted)), found)
}

#[cold]
fn mismatch(module: &Module<'_>, wanted: &dyn Display, found: TypeId) -> Error {
    Error::invalid(format_args!("expected {wanted}, found a `{}`", module.types.display(found)))
}
