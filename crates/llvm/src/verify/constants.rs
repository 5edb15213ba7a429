//! That constants have the shapes of their types, and nest neither in a cycle nor too deeply.

use super::ensure;
use super::operators::{Class, Rules};
use crate::error::{Error, Fallible};
use crate::ir::{
    BinaryOp, Body, Constant, ConstantPool, Module, Retired, Type, TypeId, Value, ValueKind,
};
use crate::limits;

/// Checks all of `pool`, which is the module's or the body's, and notes the depth of each constant.
pub(super) fn check(
    module: &Module<'_>,
    body: &Body,
    pool: &ConstantPool,
    depths: &mut Vec<u16>,
) -> Fallible<()> {
    let rules = Rules { module, body };
    depths.clear();
    depths.resize(pool.entries.len(), 0);
    for (index, &(ty, _)) in (0..).zip(&pool.entries) {
        let constant = pool.get(index);
        if !matches!(constant, Constant::Int(_) | Constant::WideInt(_) | Constant::Float(_)) {
            measure(module, pool, index, depths, 1)?;
            let unsupported = || module.types.unsupported(ty).map(Error::unsupported);
            check_shape(rules, constant, ty).map_err(|error| unsupported().unwrap_or(error))?;
        }
    }
    Ok(())
}

/// The depth of the constant at `index`, which is the `level`th on the way down from another.
fn measure(
    module: &Module<'_>,
    pool: &ConstantPool,
    index: u32,
    depths: &mut [u16],
    level: u32,
) -> Fallible<u16> {
    let mut depth = depths[index as usize];
    if depth == 0 && level <= limits::CONSTANT_DEPTH {
        depth = 1;
        for_each_operand(pool.get(index), |operand| {
            let below = match operand.kind() {
                ValueKind::ModuleConstant(index) if !pool.shared => {
                    module.constants.depths[index as usize]
                }
                ValueKind::ModuleConstant(index) | ValueKind::LocalConstant(index) => {
                    measure(module, pool, index, depths, level + 1)?
                }
                ValueKind::Global(_) => 0,
                _ => return Err(Error::invalid("a constant can be made only of constants")),
            };
            depth = depth.max(below + 1);
            Ok(())
        })?;
        depths[index as usize] = depth;
    }
    ensure!(
        (1..=limits::CONSTANT_DEPTH).contains(&depth.into()),
        "constants may be nested {} deep at most",
        limits::CONSTANT_DEPTH
    );
    Ok(depth)
}

fn for_each_operand(
    constant: Constant<'_>,
    mut visit: impl FnMut(Value) -> Fallible<()>,
) -> Fallible<()> {
    let mut all = |operands: &[Value]| operands.iter().copied().try_for_each(&mut visit);
    match constant {
        Constant::Aggregate(members) => all(members),
        Constant::Splat(value) | Constant::Cast { value, .. } => all(&[value]),
        Constant::Binary { lhs, rhs, .. }
        | Constant::Retired(Retired::ICmp { lhs, rhs, .. } | Retired::FCmp { lhs, rhs, .. }) => {
            all(&[lhs, rhs])
        }
        Constant::Retired(Retired::Select { condition, if_true, if_false }) => {
            all(&[condition, if_true, if_false])
        }
        Constant::Retired(Retired::FNeg(value)) => all(&[value]),
        Constant::GetElementPtr { base, indices, .. } => all(&[base]).and_then(|()| all(indices)),
        Constant::ExtractElement { vector, index } => all(&[vector, index]),
        Constant::InsertElement { vector, element, index } => all(&[vector, element, index]),
        Constant::ShuffleVector { first, second, mask } => all(&[first, second, mask]),
        _ => Ok(()),
    }
}

fn check_shape(rules: Rules<'_>, constant: Constant<'_>, ty: TypeId) -> Fallible<()> {
    let types = &rules.module.types;
    match constant {
        // The readers make numbers from their types.
        Constant::Int(_) | Constant::WideInt(_) | Constant::Float(_) => Ok(()),
        Constant::Zero | Constant::Undef | Constant::Poison => {
            let has_values =
                !matches!(types[ty], Type::Void | Type::Label | Type::Metadata | Type::Function(_));
            rules.require(has_values, "a type that has constants", ty)
        }
        Constant::Data(bytes) => {
            let fits = match types[ty] {
                Type::Array { element, .. } | Type::Vector { element, .. } => {
                    matches!(rules.shape(element), (Class::Int | Class::Float, None))
                        && matches!(types.layout(element).bits, 8 | 16 | 32 | 64)
                        && types
                            .member_count(ty)
                            .map(|len| len * types.layout(element).store_size())
                            == Some(bytes.len() as u64)
                }
                _ => false,
            };
            ensure!(fits, "{} bytes of data do not make a `{}`", bytes.len(), types.display(ty));
            Ok(())
        }
        Constant::Aggregate(members) => {
            let fits = types.member_count(ty) == Some(members.len() as u64);
            ensure!(fits, "a `{}` does not have {} members", types.display(ty), members.len());
            (0..).zip(members).try_for_each(|(index, &member)| {
                rules.expect(member, types.member(ty, index).unwrap_or(ty))
            })
        }
        Constant::Splat(lane) => {
            rules.require(types.lanes(ty).1.is_some(), "a vector", ty)?;
            rules.expect(lane, types.lanes(ty).0)
        }
        Constant::Cast { op, value } => rules.cast(op, value, ty),
        Constant::Binary { op, lhs, rhs } => rules.binary(op, lhs, rhs, ty),
        Constant::Retired(expression) => check_retired(rules, expression, ty),
        Constant::GetElementPtr { source, base, indices, .. } => {
            rules.element_address(source, base, indices, ty)
        }
        Constant::ExtractElement { vector, index } => rules.extract_element(vector, index, ty),
        Constant::InsertElement { vector, element, index } => {
            rules.insert_element(vector, element, index, ty)
        }
        Constant::ShuffleVector { first, second, mask } => {
            let mut lanes = Vec::new();
            let is_constant = rules.body.push_mask(rules.module, mask, &mut lanes).is_some();
            ensure!(
                is_constant,
                "the mask of a `shufflevector` must be a constant vector of `i32`"
            );
            rules.shuffle(first, second, &lanes, ty)
        }
        Constant::DsoLocalEquivalent(function) | Constant::NoCfi(function) => {
            rules.expect(function.into(), ty)
        }
        Constant::BlockAddress { .. } | Constant::InlineAsm(_) => {
            rules.require(rules.shape(ty) == (Class::Pointer, None), "a pointer", ty)
        }
    }
}

fn check_retired(rules: Rules<'_>, expression: Retired, ty: TypeId) -> Fallible<()> {
    let gives_truth = || rules.require(rules.module.types.lanes(ty).0 == TypeId::I1, "`i1`", ty);
    match expression {
        Retired::ICmp { lhs, rhs, .. } => gives_truth().and(rules.compare_ints(lhs, rhs, ty)),
        Retired::FCmp { lhs, rhs, .. } => gives_truth().and(rules.compare_floats(lhs, rhs, ty)),
        Retired::Select { condition, if_true, if_false } => {
            rules.select(condition, if_true, if_false, ty)
        }
        Retired::FNeg(value) => rules.binary(BinaryOp::FSub, value, value, ty),
    }
}
