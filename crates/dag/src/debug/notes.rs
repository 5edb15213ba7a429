//! What stands beside a graph to tie it to the source: scopes, variables, and notes of their values.

use gimli::DwOp;

use super::EntryId;
use crate::{Builder, Graph, IntCondition, Op, Slot, SourceLocation, Span, Symbol, Value};

/// How many nodes a note may go through in place of values that are gone.
const MAX_SALVAGED: u32 = 8;
const MAX_STEPS: usize = 96;

/// The scopes and variables of one function. All is empty without debug information.
#[derive(Clone, Debug, Default)]
pub struct SourceMap {
    /// The first is the function itself, and each other comes after its parent.
    pub scopes: Vec<Scope>,
    pub variables: Vec<Variable>,
    pub homes: Vec<Home>,
    /// In the order of their positions.
    pub notes: Vec<Note>,
    pub steps: Vec<Step<Operand>>,
}

/// A function, a copy of an inlined one, or a block in either.
#[derive(Clone, Copy, Debug)]
pub struct Scope {
    pub entry: EntryId,
    pub parent: u32,
    /// For an inlined function, where it was called.
    pub call: Option<SourceLocation>,
}

/// A variable, or a label, of one scope.
#[derive(Clone, Copy, Debug)]
pub struct Variable {
    pub entry: EntryId,
    pub scope: u32,
    pub is_label: bool,
}

/// Some bits of a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Fragment {
    pub offset: u32,
    pub size: u32,
}

/// Says that a part of a variable is in a slot all the time.
#[derive(Clone, Copy, Debug)]
pub struct Home {
    pub variable: u32,
    pub fragment: Fragment,
    pub slot: Slot,
    pub offset: i64,
}

/// Says what a part of a variable holds from some node on, or that a label stands there.
#[derive(Clone, Copy, Debug)]
pub struct Note {
    pub before: Value,
    pub variable: u32,
    pub fragment: Fragment,
    /// Those that compute the value; none if it is not known.
    pub steps: Span,
}

/// One step of a program for DWARF's stack machine. If the last is a load, the variable is that
/// memory, whatever its size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Step<T> {
    Input(T),
    Constant(i64),
    Address(Symbol, i64),
    /// An operation that has no operand of its own.
    Apply(DwOp),
    /// Loads this many bytes, fewer than a word.
    LoadNarrow(u8),
}

/// What a note takes from its graph.
#[derive(Clone, Copy, Debug)]
pub enum Operand {
    Value(Value),
    /// An address in a slot.
    Slot(Slot, i64),
}

impl SourceMap {
    pub fn clear(&mut self) {
        self.scopes.clear();
        self.variables.clear();
        self.homes.clear();
        self.notes.clear();
        self.steps.clear();
    }
}

impl Fragment {
    pub const WHOLE: Self = Self { offset: 0, size: u32::MAX };

    pub fn end(self) -> u32 {
        self.offset.saturating_add(self.size)
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.offset < other.end() && other.offset < self.end()
    }
}

impl<T> Step<T> {
    pub const LOAD: Self = Self::Apply(gimli::DW_OP_deref);
    pub const ADD: Self = Self::Apply(gimli::DW_OP_plus);

    /// The input that it is; or else itself, as a step of any kind of program.
    pub fn input<U>(self) -> Result<T, Step<U>> {
        Err(match self {
            Self::Input(input) => return Ok(input),
            Self::Constant(number) => Step::Constant(number),
            Self::Address(symbol, offset) => Step::Address(symbol, offset),
            Self::Apply(operation) => Step::Apply(operation),
            Self::LoadNarrow(size) => Step::LoadNarrow(size),
        })
    }

    /// Appends the steps that extend the low `bits` of the top of the stack to a word.
    pub fn extend(bits: u64, is_signed: bool, out: &mut Vec<Self>) {
        match (64u64.saturating_sub(bits), is_signed) {
            (0 | 64, _) => {}
            (spare, false) => out.extend([
                Self::Constant((u64::MAX >> spare) as i64),
                Self::Apply(gimli::DW_OP_and),
            ]),
            (spare, true) => {
                for shift in [gimli::DW_OP_shl, gimli::DW_OP_shra] {
                    out.extend([Self::Constant(spare as i64), Self::Apply(shift)]);
                }
            }
        }
    }
}

impl Graph {
    /// The step that gives `value`, unless it is undefined or a constant wider than a word.
    pub fn step_for(&self, value: Value) -> Option<Step<Operand>> {
        let node = self.entries.get(value.as_u32() as usize).map(|entry| &entry.node)?;
        Some(match node.op {
            Op::Const => Step::Constant(node.bits() as i64),
            Op::FloatConst if node.ty.bits() <= 64 => Step::Constant(node.float_bits() as i64),
            Op::Symbol => Step::Address(node.symbol(), node.bits() as i64),
            Op::Slot => Step::Input(Operand::Slot(node.slot(), node.bits() as i64)),
            _ => self.home(value).map(|_| Step::Input(Operand::Value(value)))?,
        })
    }

    /// Appends `steps`, which are this graph's, in other terms; or nothing, if that cannot be done.
    ///
    /// `find` appends what stands for an operand, and says whether anything does. A value that is
    /// gone is *salvaged*: computed from its operands.
    pub fn restate<T>(
        &self,
        steps: &[Step<Operand>],
        find: &mut impl FnMut(Operand, &mut Vec<Step<T>>) -> bool,
        out: &mut Vec<Step<T>>,
    ) -> Span {
        let (start, mut budget) = (out.len(), MAX_SALVAGED);
        let is_whole =
            steps.iter().all(|&step| self.restate_step(step, find, &mut budget, out).is_some());
        if !is_whole || out.len() - start > MAX_STEPS {
            out.truncate(start);
        }
        Span { start: start as u32, end: out.len() as u32 }
    }

    fn restate_step<T>(
        &self,
        step: Step<Operand>,
        find: &mut impl FnMut(Operand, &mut Vec<Step<T>>) -> bool,
        budget: &mut u32,
        out: &mut Vec<Step<T>>,
    ) -> Option<()> {
        let node = match step.input() {
            Err(same) => {
                out.push(same);
                return Some(());
            }
            Ok(operand) if find(operand, out) => return Some(()),
            Ok(Operand::Value(value)) => &self[value],
            Ok(Operand::Slot(..)) => return None,
        };
        *budget = budget.checked_sub(1)?;
        // The upper bits of a narrow value hold anything, so some operations must extend theirs.
        let (operation, extension) = match node.op {
            Op::Trunc | Op::AnyExt | Op::Freeze | Op::Reveal | Op::Manage => (None, None),
            Op::ZExt | Op::SExt => (None, Some(node.op == Op::SExt)),
            Op::Add => (Some(gimli::DW_OP_plus), None),
            Op::Sub => (Some(gimli::DW_OP_minus), None),
            Op::Mul => (Some(gimli::DW_OP_mul), None),
            Op::And => (Some(gimli::DW_OP_and), None),
            Op::Or => (Some(gimli::DW_OP_or), None),
            Op::Xor => (Some(gimli::DW_OP_xor), None),
            Op::Shl => (Some(gimli::DW_OP_shl), Some(false)),
            Op::LShr => (Some(gimli::DW_OP_shr), Some(false)),
            Op::AShr => (Some(gimli::DW_OP_shra), Some(true)),
            Op::Icmp => {
                let (condition, bits) = (node.int_condition(), self.ty(node.operand(0)).bits());
                (Some(comparison(condition, bits)?), Some(condition.is_signed()))
            }
            _ => return None,
        };
        for &operand in self.operands_of(node) {
            let ty = Some(self.ty(operand)).filter(|ty| ty.bits() <= 64 && !ty.is_vector())?;
            match (self.step_for(operand)?, extension) {
                (Step::Constant(bits), None | Some(true)) => {
                    out.push(Step::Constant(ty.sign_extend(bits as u64)))
                }
                (step @ Step::Constant(_), _) | (step, None) => {
                    self.restate_step(step, find, budget, out)?
                }
                (step, Some(is_signed)) => {
                    self.restate_step(step, find, budget, out)?;
                    Step::extend(ty.bits().into(), is_signed, out);
                }
            }
        }
        out.extend(operation.map(Step::Apply));
        // A debugger reads a whole byte of a truth value.
        if node.ty.bits() == 1 && node.op != Op::Icmp {
            Step::extend(1, false, out);
        }
        (node.ty.bits() <= 64).then_some(())
    }
}

/// DWARF compares words only as signed.
fn comparison(condition: IntCondition, bits: u32) -> Option<DwOp> {
    use IntCondition::*;
    Some(match condition {
        Eq => gimli::DW_OP_eq,
        Ne => gimli::DW_OP_ne,
        Ult | Ule | Ugt | Uge if bits == 64 => return None,
        Slt | Ult => gimli::DW_OP_lt,
        Sle | Ule => gimli::DW_OP_le,
        Sgt | Ugt => gimli::DW_OP_gt,
        Sge | Uge => gimli::DW_OP_ge,
    })
}

impl Builder<'_> {
    /// Notes that from here on a part of `variable` is what `steps` of the graph's compute.
    pub fn note(&mut self, variable: u32, fragment: Fragment, steps: Span) {
        let before = Value::from_u32(self.graph.value_count() as u32);
        self.graph.source.notes.push(Note { before, variable, fragment, steps });
    }

    /// The same for one value, which may be [`Value::NONE`].
    pub fn note_value(&mut self, variable: u32, fragment: Fragment, value: Value) {
        let step = self.graph.step_for(value);
        let steps = Span::push(&mut self.graph.source.steps, step);
        self.note(variable, fragment, steps);
    }
}
