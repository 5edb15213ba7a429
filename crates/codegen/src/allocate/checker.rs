//! A symbolic check of an allocation: does every use see the value that it should?
//!
//! The allocated code is run on symbols. The state says which of the original registers' current
//! values each place holds; where paths meet, only what all agree on is kept. Nothing of live
//! ranges, webs or pieces is trusted.

use std::collections::{BTreeMap, BTreeSet};

use cranelift_entity::EntityRef;
use sedge_dag::{Error, Result};

use super::moves::{Move, Place};
use super::program::Program;
use crate::mir::{
    Anchor, Block, Edge, Function, Inst, Opcode, Operand, Reg, Role, Traits, Whereabouts,
};

/// One thing that the allocated code does.
pub(super) enum Step {
    Move(Move),
    /// The original copy `inst` is complete, with its result at `to`.
    Copy {
        inst: u32,
        to: Place,
    },
    /// The original `inst` runs, as `written`.
    Inst {
        inst: u32,
        written: Box<Inst>,
    },
    /// The original `reg` is wanted at `place`.
    Holds {
        reg: Reg,
        place: Place,
    },
    /// A collector moves every object, and updates what the safepoint reports.
    Collect {
        safepoint: usize,
    },
}

/// What was written for each block, and the parts of the original that writing replaces.
pub(super) struct Trace {
    pub blocks: Vec<Vec<Step>>,
    edges: Vec<Edge>,
    extra_operands: Vec<Operand>,
}

impl Trace {
    pub fn new(original: &Function) -> Self {
        Self {
            blocks: Vec::new(),
            edges: original.edges.clone(),
            extra_operands: original.extra_operands.clone(),
        }
    }
}

/// Which values are where. Each fact is kept in both orders.
#[derive(Clone, Default, PartialEq)]
struct State {
    /// With the number of low bytes that are right.
    by_place: BTreeMap<(Place, Reg), u8>,
    by_reg: BTreeSet<(Reg, Place)>,
    /// Registers whose value may be anything, so that any place holds it.
    undefined: BTreeSet<Reg>,
}

const WHOLE: u8 = u8::MAX;
const FIRST_REG: Reg = Reg::physical(0);
const FIRST_PLACE: Place = Place::Reg(FIRST_REG);

impl State {
    fn contents(&self, place: Place) -> Vec<(Reg, u8)> {
        let facts = self.by_place.range((place, FIRST_REG)..).take_while(|(key, _)| key.0 == place);
        facts.map(|(key, &size)| (key.1, size)).collect()
    }

    fn places(&self, reg: Reg) -> Vec<(Place, u8)> {
        let facts = self.by_reg.range((reg, FIRST_PLACE)..).take_while(|key| key.0 == reg);
        facts.map(|&(_, place)| (place, self.by_place[&(place, reg)])).collect()
    }

    fn add(&mut self, place: Place, reg: Reg, size: u8) {
        self.by_place.insert((place, reg), size);
        self.by_reg.insert((reg, place));
    }

    fn remove(&mut self, place: Place, reg: Reg) {
        self.by_place.remove(&(place, reg));
        self.by_reg.remove(&(reg, place));
    }

    fn overwrite(&mut self, place: Place) {
        self.contents(place).into_iter().for_each(|(reg, _)| self.remove(place, reg));
    }

    fn forget(&mut self, reg: Reg) {
        self.places(reg).into_iter().for_each(|(place, _)| self.remove(place, reg));
        self.undefined.remove(&reg);
    }

    fn define(&mut self, place: Place, reg: Reg) {
        self.forget(reg);
        self.overwrite(place);
        self.add(place, reg, WHOLE);
    }

    /// What both states agree on.
    fn meet(&self, other: &Self) -> Self {
        let undefined = self.undefined.intersection(&other.undefined).copied().collect();
        let mut met = Self { undefined, ..Self::default() };
        for (one, another) in [(self, other), (other, self)] {
            for (&(place, reg), &size) in &one.by_place {
                match another.by_place.get(&(place, reg)) {
                    _ if another.undefined.contains(&reg) => met.add(place, reg, size),
                    _ if one.undefined.contains(&reg) => {}
                    Some(&also) => met.add(place, reg, size.min(also)),
                    None => {}
                }
            }
        }
        met
    }
}

struct Checker<'a> {
    trace: &'a Trace,
    program: &'a Program,
    function: &'a Function,
    /// For each of the function's constants, the registers that name it.
    constants: BTreeMap<u32, Vec<Reg>>,
}

/// Checks `function`, which was written from `program` as `trace` records.
pub(super) fn check(trace: &Trace, program: &Program, function: &Function) -> Result<()> {
    let mut checker = Checker { trace, program, function, constants: BTreeMap::new() };
    for (index, reg) in function.virtual_regs.iter().enumerate() {
        if let Some(constant) = reg.constant {
            checker.constants.entry(constant).or_default().push(Reg::new_virtual(index));
        }
    }
    // States only shrink, so a use that fails on the way would fail at the end too.
    let mut entries: Vec<Option<State>> = vec![None; function.blocks.len()];
    entries[0] = Some(State::default());
    // A block made for an edge goes before the original blocks that are waiting.
    let turn = |block: Block| (block.index() < program.blocks.len(), block);
    let mut stale = BTreeSet::from([turn(Block::ENTRY)]);
    while let Some((_, block)) = stale.pop_first() {
        let mut state = entries[block.index()].clone().unwrap_or_default();
        checker.run_block(block, &mut state).map_err(|complaint| {
            Error::Internal(format!("the allocation is wrong in {block}: {complaint}"))
        })?;
        for edge in function.blocks[block].edges.range() {
            let arriving = checker.pass_arguments(edge, state.clone());
            let target = function.edges[edge].target;
            let entry = &mut entries[target.index()];
            let met = entry.as_ref().map_or(arriving.clone(), |known| known.meet(&arriving));
            if entry.as_ref() != Some(&met) {
                *entry = Some(met);
                stale.insert(turn(target));
            }
        }
    }
    Ok(())
}

/// For each operand of an original instruction, its position in the written one.
type Order = [usize; 6];
const IN_ORDER: Order = [0, 1, 2, 3, 4, 5];
/// With the first two sources exchanged, after no result and after one.
const SWAPPED: [Order; 2] = [[1, 0, 2, 3, 4, 5], [0, 2, 1, 3, 4, 5]];

type Verdict = std::result::Result<(), String>;

impl Checker<'_> {
    fn run_block(&self, block: Block, state: &mut State) -> Verdict {
        // The original's physical registers hold what the original expects, until they are written.
        let physical = || (0..Reg::PHYSICAL_COUNT as u8).map(Reg::physical);
        physical().for_each(|reg| state.add(Place::Reg(reg), reg, WHOLE));
        for step in &self.trace.blocks[block.index()] {
            match *step {
                Step::Move(step) => self.run_move(step, state),
                Step::Copy { inst, to } => {
                    let copy = &self.program.insts[inst as usize];
                    let [result, source, ..] = copy.regs;
                    self.expect(state, to, source, copy.width)?;
                    if result != source {
                        state.forget(result);
                        state.add(to, result, WHOLE);
                    }
                }
                Step::Holds { reg, place } => self.expect(state, place, reg, WHOLE)?,
                Step::Collect { safepoint } => self.collect(safepoint, state)?,
                Step::Inst { inst, ref written } => {
                    self.run_inst(&self.program.insts[inst as usize], written, state)?;
                }
            }
        }
        physical().for_each(|reg| state.forget(reg));
        Ok(())
    }

    /// Leaves roots only in the places that are reported, and nothing else there.
    fn collect(&self, safepoint: usize, state: &mut State) -> Verdict {
        let runtime = &self.function.runtime;
        let is_root =
            |reg: Reg| reg.is_virtual() && self.function.virtual_regs[reg.virtual_index()].is_root;
        let mut reported = BTreeSet::new();
        for root in &runtime.reported[runtime.safepoints[safepoint].roots.range()] {
            let place = match root.at {
                Whereabouts::Register(reg) => Place::Reg(reg),
                Whereabouts::Slot(slot) => Place::Slot(slot),
                other => return Err(format!("a root is reported at {other:?}")),
            };
            let holds_root = state.contents(place).iter().any(|&(reg, _)| is_root(reg));
            if !holds_root || !reported.insert(place) {
                return Err(format!("{place:?} is reported twice, or holds no root"));
            }
        }
        let facts: Vec<(Place, Reg)> = state.by_place.keys().copied().collect();
        for (place, reg) in facts {
            if !matches!(place, Place::Constant(_)) && is_root(reg) != reported.contains(&place) {
                state.remove(place, reg);
            }
        }
        Ok(())
    }

    fn run_move(&self, step: Move, state: &mut State) {
        let mut contents = state.contents(step.from);
        if let Place::Constant(index) = step.from {
            contents.extend(self.constants[&index].iter().map(|&reg| (reg, WHOLE)));
        }
        state.overwrite(step.to);
        let kept = if matches!(step.from, Place::Constant(_)) { WHOLE } else { step.size };
        contents.into_iter().for_each(|(reg, size)| state.add(step.to, reg, size.min(kept)));
    }

    /// How many bytes of `reg` are known to matter.
    fn size(&self, reg: Reg) -> u8 {
        if reg.is_virtual() { self.function.virtual_regs[reg.virtual_index()].size } else { 1 }
    }

    /// Fails unless `place` holds as much of `reg` as matters, or `width` bytes if that is less.
    fn expect(&self, state: &State, place: Place, reg: Reg, width: u8) -> Verdict {
        let size = self.size(reg).min(width);
        let is_there = state.by_place.get(&(place, reg)).is_some_and(|&held| held >= size);
        if is_there || state.undefined.contains(&reg) || self.function.reserved.contains(reg) {
            return Ok(());
        }
        Err(format!("{reg:?} is not in {place:?}, which holds {:?}", state.contents(place)))
    }

    /// Each register operand of `original`, with its role and with its place in `written`, whose
    /// operands are taken in the given order.
    fn operands(&self, original: &Inst, written: &Inst, order: Order) -> Vec<(Reg, Role, Place)> {
        let place = |reg: Reg| match written.anchor {
            // An instruction that takes one value twice may take its slot just once.
            Anchor::Slot(slot) if !reg.is_physical() => Place::Slot(slot),
            _ => Place::Reg(reg),
        };
        let roles = self.program.info(written).roles;
        let own =
            (0..6).map(|at| (original.regs[at], roles[order[at]], place(written.regs[order[at]])));
        let extra = self.function.extra(original).copied().unwrap_or_default();
        let further = extra.operands.range().map(|at| {
            let Operand { reg, role } = self.trace.extra_operands[at];
            (reg, role, Place::Reg(self.function.extra_operands[at].reg))
        });
        own.chain(further).filter(|(reg, ..)| reg.is_virtual() || reg.is_physical()).collect()
    }

    fn expect_uses(&self, state: &State, operands: &[(Reg, Role, Place)]) -> Verdict {
        for &(reg, _, place) in operands.iter().filter(|operand| operand.1 == Role::Use) {
            // No more of a tied operand matters than of its result.
            let tied = operands.iter().find(|other| other.1 == Role::TiedDef && other.2 == place);
            self.expect(state, place, reg, tied.map_or(WHOLE, |result| self.size(result.0)))?;
        }
        Ok(())
    }

    fn run_inst(&self, original: &Inst, written: &Inst, state: &mut State) -> Verdict {
        let info = self.program.info(original);
        let operands = self.operands(original, written, IN_ORDER);
        if let Err(complaint) = self.expect_uses(state, &operands) {
            let first = u8::from(info.roles[0] != Role::Use);
            let swapped = self.operands(original, written, SWAPPED[usize::from(first)]);
            let may_swap = info.traits.contains(Traits::COMMUTATIVE)
                || first == 0 && written.anchor != original.anchor;
            if !may_swap || self.expect_uses(state, &swapped).is_err() {
                return Err(format!("at {}, {complaint}", info.name));
            }
        }
        let extra = self.function.extra(original).copied().unwrap_or_default();
        for reg in (info.uses | extra.uses).iter() {
            self.expect(state, Place::Reg(reg), reg, WHOLE)?;
        }

        let is_read =
            |place| operands.iter().any(|&(_, role, at)| role == Role::Use && at == place);
        let clobbers = info.defs | extra.defs | extra.early_defs;
        clobbers.iter().for_each(|reg| state.define(Place::Reg(reg), reg));
        for (position, &(reg, role, place)) in operands.iter().enumerate() {
            let is_sound = match role {
                Role::Use => continue,
                Role::Def => true,
                Role::EarlyDef => !is_read(place),
                Role::TiedDef => operands.get(position + 1).is_some_and(|next| next.2 == place),
            };
            if !is_sound {
                return Err(format!("{} puts its {role:?} {reg:?} in {place:?}", info.name));
            }
            if original.opcode == Opcode::UNDEF {
                state.forget(reg);
                state.undefined.insert(reg);
            } else {
                state.define(place, reg);
            }
        }
        Ok(())
    }

    /// The state in which the parameters at the end of the original `edge` name its arguments.
    fn pass_arguments(&self, edge: usize, mut state: State) -> State {
        let Some(edge) = self.trace.edges.get(edge) else { return state };
        let params = &self.function.reg_pool[self.function.blocks[edge.target].params.range()];
        let arguments = &self.function.reg_pool[edge.arguments.range()];
        let whereabouts = |&argument: &Reg| {
            if argument == Reg::NONE || state.undefined.contains(&argument) {
                return None;
            }
            let data = self.function.virtual_regs[argument.virtual_index()];
            let whole = |(place, size)| (place, if size >= data.size { WHOLE } else { size });
            let mut places: Vec<_> = state.places(argument).into_iter().map(whole).collect();
            places.extend(data.constant.map(|index| (Place::Constant(index), WHOLE)));
            Some(places)
        };
        let found: Vec<_> = arguments.iter().map(whereabouts).collect();
        for (&param, places) in params.iter().zip(found) {
            state.forget(param);
            match places {
                Some(places) => {
                    places.into_iter().for_each(|(at, size)| state.add(at, param, size))
                }
                None => _ = state.undefined.insert(param),
            }
        }
        state
    }
}
