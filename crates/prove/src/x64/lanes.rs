//! What a lane-wise vector rule must do: its one instruction computes each lane as the graph does.

use sedge_dag::Type;
use sedge_rules::ast::{self, Rule, TypeClass};

use super::{State, Table, lane_width};
use crate::claim::{Claim, Exhibit};
use crate::instance::{Chooser, Instance, Outcome, Stop, VECTORS};

/// Whether `rule` applies only to vectors.
pub(super) fn is_for_vectors(rule: &Rule) -> bool {
    let is_vector = |class: &TypeClass| match class {
        TypeClass::Exact(ty) => ty.lanes.is_some(),
        _ => matches!(class, TypeClass::Vector),
    };
    rule.pattern.types.as_ref().is_some_and(|set| set.0.iter().all(is_vector))
}

pub(super) fn claim(table: &Table, rule: &Rule, choose: Chooser) -> Outcome<Claim> {
    let ast::Term::Instruction { row, ty: None, operands } = &rule.result else {
        return Err(VECTORS);
    };
    let row = table.0.get(&row.to_lowercase()).ok_or(VECTORS)?;
    let names = operands.iter().map(|operand| match operand {
        ast::Term::Name(name) => Ok(name),
        _ => Err(VECTORS),
    });
    let names = names.collect::<Outcome<Vec<_>>>()?;
    // A guard speaks of the whole vector, and the rule is proved without it.
    let mut rule = Rule { guard: None, ..rule.clone() };
    let classes = rule.pattern.types.iter_mut().flat_map(|set| &mut set.0);
    classes.filter(|class| matches!(class, TypeClass::Vector)).for_each(|c| *c = TypeClass::Int);
    let (instance, source) = Instance::new(&rule, choose, true)?;
    let width = source.ty.bits();
    if source.ty == Type::I1 {
        return Err(Stop::Inapplicable);
    }
    if let Some(lane) = lane_width(row).filter(|&lane| lane != width) {
        return Err(Stop::Wrong(format!("`{}` has lanes of {lane} bits", row.name)));
    }
    let mut state = State::default();
    for (source, name) in ["a", "b", "c"].into_iter().zip(names) {
        state.set(source, instance.named(name)?.value.bits.resize(64));
    }
    let lane = state.run(row, width).map_err(Stop::Wrong)?.0["r"].resize(width);
    let duty = (&source.is_poison | lane.equals(&source.bits), "the lane has another value".into());
    let claim = Claim::new(instance, std::slice::from_ref(&lane), vec![duty]);
    Ok(claim.showing("source", Exhibit::Value(source)).showing("result", Exhibit::Bits(lane)))
}
