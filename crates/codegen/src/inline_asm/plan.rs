//! Chooses, from what its constraint allows, where each operand of inline assembly goes.
//!
//! The plan depends on the graph alone, so that the blocks after an `AsmGoto` can make it again.

use std::marker::PhantomData;

use sedge_dag::{Error, Graph, Module, Op, Result, Type, Value};

use super::Dialect;
use super::constraints::{self, Code, Constraint, Direction};
use crate::abi::Platform;
use crate::mir::{Anchor, Reg, RegSet};

/// Once all but this many integer registers are spoken for, operands that may be in memory go there.
const SPARE: usize = 4;
/// How many registers a floating-point stack has.
pub(super) const STACK_DEPTH: u8 = 8;

/// The kind of place in which the assembly finds an operand, or leaves it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Home {
    /// In these registers; the second holds an upper half. [`Reg::NONE`] leaves the choice to the
    /// allocator.
    Int(Reg, Option<Reg>),
    Vector(Reg),
    /// This far below the top of the floating-point stack.
    Stacked(u8),
    Memory,
    Address,
    Immediate(Anchor, i64),
    Flags(u8),
    /// The target of the edge with this number.
    Label(u32),
}

/// One of the things that a template can name.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Item {
    pub is_output: bool,
    pub is_early: bool,
    /// The node's operand: the value, or its address if `is_indirect`.
    pub operand: Option<Value>,
    pub is_indirect: bool,
    /// The address space of an indirect operand.
    pub space: u8,
    /// Which of the node's results a direct output is.
    pub result: Option<u32>,
    /// The value's type, or `Type::NONE` if it is in memory and unknown.
    pub ty: Type,
    pub home: Home,
    /// The item that shares this one's home: an input for an output, and the other way round.
    pub partner: Option<usize>,
}

pub(crate) struct Plan {
    pub items: Vec<Item>,
    pub clobbered: RegSet,
    /// How many stacked inputs are still on the stack afterwards, below the outputs.
    pub stacked_leftovers: usize,
}

struct Planner<'a, D> {
    dialect: PhantomData<D>,
    platform: &'a Platform,
    graph: &'a Graph,
    module: &'a Module,
    constraints: Vec<Constraint<'a>>,
    items: Vec<Item>,
    is_goto: bool,
}

/// Whether a `ty` can be moved to and from registers that hold `room` bytes.
fn is_movable(ty: Type, room: u32) -> bool {
    ty != Type::NONE && ty.bytes().is_power_of_two() && ty.bytes() <= room
}

impl Plan {
    /// The plan for the node `asm`, which may not be given the registers `reserved`.
    pub(super) fn new<D: Dialect>(
        platform: &Platform,
        module: &Module,
        graph: &Graph,
        asm: Value,
        reserved: RegSet,
    ) -> Result<Self> {
        let text = &graph.inline_asms[graph[asm].detail as usize].constraints;
        let (clobbers, constraints): (Vec<_>, _) = constraints::parse::<D>(text)?
            .into_iter()
            .partition(|constraint| constraint.direction == Direction::Clobber);
        let (mut clobbered, mut popped) = (RegSet::EMPTY, 0u8);
        for code in clobbers.iter().flat_map(|clobber| clobber.alternatives.iter().flatten()) {
            match *code {
                Code::Fixed(reg) if reg != platform.stack_pointer => {
                    clobbered = clobbered.with(reg)
                }
                Code::Stacked(Some(depth)) => popped |= 1 << depth,
                _ => {}
            }
        }

        let is_goto = graph[asm].op == Op::AsmGoto;
        let mut planner = Planner::<D> {
            dialect: PhantomData,
            platform,
            graph,
            module,
            constraints,
            items: Vec::new(),
            is_goto,
        };
        planner.list_items(asm)?;
        let count =
            planner.constraints.iter().map(|constraint| constraint.alternatives.len()).max();
        let mut codes = planner.choose_codes(0, clobbered);
        for alternative in 1..count.unwrap_or(0) {
            codes = codes
                .or_else(|error| planner.choose_codes(alternative, clobbered).map_err(|_| error));
        }
        let pinned_inputs = planner.find_homes(&codes?, clobbered | reserved)?;
        let stacked_leftovers = planner.check_stack(pinned_inputs, popped)?;
        Ok(Self { items: planner.items, clobbered, stacked_leftovers })
    }
}

impl<D: Dialect> Planner<'_, D> {
    fn refusal(&self, index: usize) -> Error {
        let text = self.constraints[index].text;
        Error::Unsupported(format!("the inline assembly constraint `{text}` on this operand"))
    }

    /// Pairs each constraint with its operand, result or edge.
    fn list_items(&mut self, asm: Value) -> Result<()> {
        let description = &self.graph.inline_asms[self.graph[asm].detail as usize];
        let mismatch =
            || Error::Invalid("inline assembly whose constraints do not match its type".to_owned());
        let mut operands = self.graph.operands(asm).iter().enumerate();
        let mut results = (0..).zip(&description.results);
        let mut edges = 1..self
            .graph
            .home(asm)
            .filter(|_| self.is_goto)
            .map_or(0, |block| self.graph.edges_from(block).len() as u32);
        for constraint in &self.constraints {
            let mut item = Item {
                is_output: constraint.direction == Direction::Output,
                is_early: constraint.is_early,
                operand: None,
                is_indirect: constraint.is_indirect,
                space: 0,
                result: None,
                ty: Type::NONE,
                home: Home::Memory,
                partner: None,
            };
            if constraint.direction == Direction::Label {
                item.home = Home::Label(edges.next().ok_or_else(mismatch)?);
            } else if item.is_output && !item.is_indirect {
                let (index, &ty) = results.next().ok_or_else(mismatch)?;
                (item.result, item.ty) = (Some(index), ty);
            } else {
                let (index, &operand) = operands.next().ok_or_else(mismatch)?;
                item.space = description.spaces.get(index).copied().unwrap_or(0);
                let pointee = description.pointees.get(index).copied().unwrap_or_default();
                (item.operand, item.ty) = (
                    Some(operand),
                    if item.is_indirect { pointee } else { self.graph.ty(operand) },
                );
            }
            self.items.push(item);
        }
        if operands.next().is_some() || results.next().is_some() { Err(mismatch()) } else { Ok(()) }
    }

    /// The best code for each item in one alternative.
    fn choose_codes(&self, alternative: usize, clobbered: RegSet) -> Result<Vec<Code>> {
        let codes_of = |index: usize| {
            let alternatives = &self.constraints[index].alternatives;
            alternatives.get(alternative).unwrap_or(&alternatives[0])
        };
        let mut chosen = vec![Code::Other; self.items.len()];
        let mut is_matched = vec![false; self.items.len()];
        let mut busy = (clobbered & self.platform.ints).len();
        // Inputs come last, and an output must know whether one of them matches it.
        for (index, item) in self.items.iter().enumerate().rev() {
            if matches!(item.home, Home::Label(_)) {
                continue;
            }
            let codes = codes_of(index).iter().map(|&code| self.concrete(item, code));
            let ranked = codes
                .filter_map(|code| Some((self.rank(item, code, is_matched[index], busy)?, code)));
            chosen[index] =
                ranked.min_by_key(|&(rank, _)| rank).ok_or_else(|| self.refusal(index))?.1;
            match chosen[index] {
                Code::Matching(output) => is_matched[output] = true,
                Code::Immediate(_) | Code::AnyVector | Code::Stacked(_) | Code::Flags(_) => {}
                Code::Memory if !item.is_indirect => {}
                _ => busy += 1,
            }
        }
        Ok(chosen)
    }

    /// What `code` comes to for this item, if it allows anything at all.
    fn concrete(&self, item: &Item, code: Code) -> Code {
        match code {
            Code::Anything if item.is_indirect => Code::Memory,
            Code::Anything if self.immediate(item, b'i').is_some() => Code::Immediate(b'i'),
            Code::Anything if item.ty.is_int() => Code::AnyInt,
            Code::Anything if item.ty == Type::F80 => Code::Stacked(item.is_output.then_some(0)),
            Code::Anything => Code::AnyVector,
            _ => code,
        }
    }

    /// How well `code` suits the item, lower being better, if it does at all.
    fn rank(&self, item: &Item, code: Code, is_matched: bool, busy: usize) -> Option<u8> {
        let (ty, Platform { ints, vectors, .. }) = (item.ty, *self.platform);
        let (fits, rank) = match code {
            Code::Immediate(letter) => {
                // Any other way is safer for what few instructions or no relocation can hold.
                let (anchor, value) = self.immediate(item, letter)?;
                let is_fixed = anchor == Anchor::None || !self.module.options.position_independent;
                (true, if is_fixed && i32::try_from(value).is_ok() { 0 } else { 9 })
            }
            Code::Matching(output) => {
                (!item.is_output && self.items.get(output).is_some_and(|other| other.is_output), 1)
            }
            Code::Memory if item.is_indirect => (true, if is_matched { 8 } else { 2 }),
            Code::Memory => (
                !(item.is_output && self.is_goto),
                if busy + SPARE >= ints.len() && !is_matched { 2 } else { 7 },
            ),
            Code::Address => (!item.is_output && !item.is_indirect && ty == Type::ADDRESS, 3),
            Code::Flags(_) => (item.is_output && ty.is_word(), 3),
            Code::Stacked(depth) => (
                matches!(ty, Type::F32 | Type::F64 | Type::F80)
                    && (depth.is_some() || !item.is_output),
                5,
            ),
            Code::Fixed(reg) if vectors.contains(reg) => (is_movable(ty, D::VECTOR_BYTES), 3),
            Code::Among(choices) if (choices & ints).is_empty() => {
                (is_movable(ty, D::VECTOR_BYTES), 4)
            }
            Code::AnyVector => (is_movable(ty, D::VECTOR_BYTES), if ty.is_int() { 6 } else { 4 }),
            Code::Fixed(_) | Code::Among(_) => (is_movable(ty, 8), 3),
            Code::AnyInt | Code::Pair(..) => (is_movable(ty, 16), if ty.is_int() { 4 } else { 8 }),
            Code::Anything | Code::Other => (false, 0),
        };
        fits.then_some(rank)
    }

    /// The item as a constant, if it is one that the constraint `letter` allows.
    fn immediate(&self, item: &Item, letter: u8) -> Option<(Anchor, i64)> {
        let node = &self.graph[item.operand.filter(|_| !item.is_indirect)?];
        let (node, unsigned) = match node.op {
            Op::Add if self.graph[node.operand(0)].op == Op::Symbol => {
                let symbol = &self.graph[node.operand(0)];
                (symbol, symbol.bits().wrapping_add(self.graph.constant(node.operand(1))?))
            }
            _ => (node, node.bits()),
        };
        let signed = node.ty.sign_extend(unsigned);
        let number = match (node.op, letter) {
            (Op::Symbol, _) if b"is".contains(&letter) || D::SYMBOL_LETTERS.contains(&letter) => {
                return Some((Anchor::Symbol(node.symbol()), signed));
            }
            (Op::Undef, _) => 0,
            (Op::FloatConst, b'i' | b'E' | b'F') if node.ty.bits() <= 64 => unsigned as i64,
            (Op::Const, b'i' | b'n') => signed,
            (Op::Const, _) => D::number(letter, signed, unsigned)?,
            _ => return None,
        };
        Some((Anchor::None, number))
    }

    /// Turns each code into a home, picking registers where the allocator cannot be left to. Says
    /// how deep the stacked inputs whose places are pinned reach.
    fn find_homes(&mut self, codes: &[Code], mut taken: RegSet) -> Result<u8> {
        let (mut next_stacked, Platform { ints, vectors, .. }) = (0, *self.platform);
        for (item, code) in self.items.iter().zip(codes) {
            let code = match *code {
                Code::Matching(output) => codes[output],
                code => code,
            };
            match code {
                Code::Fixed(reg) => taken = taken.with(reg),
                Code::Pair(low, high) => taken = taken.with(low).with(high),
                Code::Stacked(Some(depth)) if !item.is_output => {
                    next_stacked = next_stacked.max(depth + 1)
                }
                _ => {}
            }
        }
        let pinned_inputs = next_stacked;
        // The narrowest choices are made first, and matching inputs follow their outputs.
        let mut order: Vec<usize> =
            (0..codes.len()).filter(|&index| codes[index] != Code::Other).collect();
        order.sort_by_key(|&index| match codes[index] {
            Code::Among(choices) => choices.len(),
            Code::Matching(_) => usize::MAX,
            _ => ints.len(),
        });
        for index in order {
            let item = self.items[index];
            let refusal = self.refusal(index);
            let is_pinned = self.is_goto && item.is_output;
            let mut pick = |choices: RegSet, is_pinned: bool| {
                if !is_pinned {
                    return Ok(Reg::NONE);
                }
                let reg = (choices - taken).first();
                reg.inspect(|&reg| taken = taken.with(reg)).ok_or_else(|| refusal.clone())
            };
            let is_pair = item.ty.bytes() > 8;
            self.items[index].home = match codes[index] {
                Code::Fixed(reg) if vectors.contains(reg) => Home::Vector(reg),
                Code::Fixed(reg) => Home::Int(reg, None),
                Code::Among(choices) if (choices & ints).is_empty() => {
                    Home::Vector(pick(choices, true)?)
                }
                Code::Among(choices) => Home::Int(pick(choices, true)?, None),
                Code::Pair(low, high) => Home::Int(low, is_pair.then_some(high)),
                Code::AnyInt if is_pair => {
                    Home::Int(pick(ints, is_pinned)?, Some(pick(ints, is_pinned)?))
                }
                Code::AnyInt => Home::Int(pick(ints, is_pinned)?, None),
                Code::AnyVector => Home::Vector(pick(vectors, is_pinned)?),
                Code::Stacked(Some(depth)) => Home::Stacked(depth),
                Code::Stacked(None) => {
                    next_stacked = next_stacked.saturating_add(1);
                    Home::Stacked(next_stacked - 1)
                }
                Code::Address => Home::Address,
                Code::Flags(condition) => Home::Flags(condition),
                Code::Immediate(letter) => {
                    let (anchor, value) = self.immediate(&item, letter).ok_or(refusal)?;
                    Home::Immediate(anchor, value)
                }
                Code::Matching(output) => {
                    let other = &mut self.items[output];
                    let is_alike = match other.home {
                        Home::Int(_, high) => is_movable(item.ty, 16) && high.is_some() == is_pair,
                        Home::Vector(_) => is_movable(item.ty, D::VECTOR_BYTES),
                        Home::Stacked(_) => matches!(item.ty, Type::F32 | Type::F64 | Type::F80),
                        Home::Flags(_) => false,
                        _ => true,
                    };
                    if other.partner.replace(index).is_some() || !is_alike {
                        return Err(refusal);
                    }
                    let home = other.home;
                    self.items[index].partner = Some(output);
                    home
                }
                Code::Memory | Code::Anything | Code::Other => Home::Memory,
            };
        }
        Ok(pinned_inputs)
    }

    /// Checks that stacked inputs and outputs each fill the stack from its top, and counts the inputs
    /// that the assembly leaves there. Of those whose place is pinned, it takes away the ones that
    /// are `popped` or replaced by outputs.
    fn check_stack(&self, pinned_inputs: u8, popped: u8) -> Result<usize> {
        let mut filled = [0u32; 2];
        for (index, item) in self.items.iter().enumerate() {
            if let Home::Stacked(depth) = item.home {
                let filled = &mut filled[usize::from(item.is_output)];
                if depth >= STACK_DEPTH || *filled >> depth & 1 != 0 {
                    return Err(self.refusal(index));
                }
                *filled |= 1 << depth;
            }
        }
        if filled.iter().any(|mask| !(mask + 1).is_power_of_two()) {
            return Err(Error::Invalid(
                "inline assembly whose stacked operands leave a gap".to_owned(),
            ));
        }
        let pinned = (1 << pinned_inputs) - 1;
        Ok((filled[0] & !(pinned & (filled[1] | u32::from(popped)))).count_ones() as usize)
    }
}
