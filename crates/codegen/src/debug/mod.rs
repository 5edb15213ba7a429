//! Following the source's variables through machine code.
//!
//! Nothing here is an instruction, so nothing here changes the code. It hangs on the instructions'
//! [`Location`]s, which mean three things in turn:
//!
//! 1. Selection gives each instruction the number of its node, and [`selected`] restates the graph's
//!    notes in terms of *tracked* values.
//! 2. The allocator says where each of those is defined, in *marks* on the next instructions.
//! 3. Once there is a frame, the [`Describer`] runs the code on symbols, to see where values are
//!    copied and lost. It numbers the instructions as *points*, and says between which of them each
//!    variable stays where. Layout may then move instructions freely, as the [`Outliner`] goes by
//!    the order in which their points are written.

mod describe;
mod outline;
mod selected;
mod state;

pub use describe::Describer;
pub(crate) use outline::Outliner;
use sedge_dag::debug::{CallSite, Locator, Note, Stay, Step};
use sedge_dag::{Location, Slot, SourceLocation, Span, Value};

use crate::abi::convention::Place;
use crate::mir::{Block, Inst, Reg};

/// What ties one function's machine code to its source.
#[derive(Debug, Default)]
pub struct Tracking {
    /// Whether the function has a source. If not, all the rest is empty.
    pub is_on: bool,
    /// Where each argument arrives, unless that holds only its address; set by selection.
    pub(crate) arrivals: Vec<Option<Place>>,
    /// Calls, each with a register and the value that it passes there; set by selection.
    pub(crate) passed: Vec<(Value, Reg, Value)>,
    node_count: u32,
    notes: Vec<Note>,
    steps: Vec<Step<Input>>,
    /// As `passed`, sorted, with steps for the values.
    arguments: Vec<(Value, Reg, Span)>,
    values: Vec<Tracked>,
    /// For each of the first virtual registers, one more than the index of its value, or zero.
    value_numbers: Vec<u32>,
    definitions: Vec<(u32, Store)>,
    /// For each mark, the location that it replaced and the definitions that come just before.
    marks: Vec<(Location, Span)>,
    /// The register that reaches the slots, and how far from it each lies that has any memory.
    pub(crate) slot_base: Reg,
    pub(crate) slot_offsets: Vec<Option<i32>>,
    points: Vec<Point>,
    /// Positions are twice a point, plus one for the middle of its instruction.
    stays: Vec<Stay>,
    /// For each block, as they were numbered before layout, its part of `stays`.
    block_stays: Vec<Span>,
    /// Those that last through the whole function.
    homes: Vec<Stay>,
    locators: Vec<Locator>,
    calls: Vec<CallSite>,
}

/// What a note takes from the machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Input {
    /// An index of [`Tracking::values`].
    Value(u32),
    Slot(Slot, i64),
    /// An address among the arguments on the stack.
    Argument(i64),
}

/// A value that some note or some call's description needs.
#[derive(Clone, Copy, Debug)]
struct Tracked {
    size: u8,
    /// Whether it is an integer, on which a debugger can compute.
    is_int: bool,
    /// The register that holds it on entry, if any.
    arrival: Reg,
}

/// Where the allocator put a value.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Store {
    Register(Reg),
    Slot(Slot),
}

/// One instruction of the code as it was before layout.
#[derive(Clone, Copy, Debug)]
struct Point {
    node: Option<Value>,
    place: SourceLocation,
    block: Block,
    /// Whether some stay begins or ends here.
    is_border: bool,
    /// Whether paths share the instruction whose variables may differ.
    is_shared: bool,
    /// One more than an index of [`Tracking::calls`], or zero.
    call: u32,
}

impl Tracking {
    pub(crate) fn clear(&mut self) {
        if !std::mem::take(&mut self.is_on) {
            return;
        }
        self.arrivals.clear();
        self.passed.clear();
        self.notes.clear();
        self.steps.clear();
        self.arguments.clear();
        self.values.clear();
        self.value_numbers.clear();
        self.definitions.clear();
        self.marks.clear();
        self.slot_offsets.clear();
        self.points.clear();
        self.stays.clear();
        self.block_stays.clear();
        self.homes.clear();
        self.locators.clear();
        self.calls.clear();
    }

    /// The node of the legal graph that `inst` was selected for.
    pub(crate) fn node_of(&self, inst: &Inst) -> Option<Value> {
        if !self.points.is_empty() {
            return self.point(inst.location)?.node;
        }
        let location = self.mark(inst.location).map_or(inst.location, |mark| mark.0);
        location.0.checked_sub(1).map(Value::from_u32)
    }

    fn mark(&self, location: Location) -> Option<(Location, Span)> {
        self.marks.get(location.0.checked_sub(self.node_count + 1)? as usize).copied()
    }

    fn point(&self, location: Location) -> Option<&Point> {
        self.points.get(location.0.checked_sub(1)? as usize)
    }

    /// Whether the allocator has anything to report.
    #[inline]
    pub(crate) fn has_values(&self) -> bool {
        !self.values.is_empty()
    }

    /// The tracked value that `reg` holds, if it is virtual and holds one.
    pub(crate) fn value_of(&self, reg: Reg) -> Option<u32> {
        self.value_numbers.get(reg.is_virtual().then(|| reg.virtual_index())?)?.checked_sub(1)
    }

    /// Records that each value is in its store just before `inst`.
    pub(crate) fn define_before(
        &mut self,
        inst: &mut Inst,
        all: impl Iterator<Item = (u32, Store)>,
    ) {
        self.marks.push((inst.location, Span::push(&mut self.definitions, all)));
        inst.location = Location(self.node_count + self.marks.len() as u32);
    }

    /// Does to the definitions before `inst` what `rename` has done to its registers.
    pub(crate) fn rename(&mut self, inst: &Inst, rename: impl Fn(Reg) -> Reg) {
        let Some((_, definitions)) = self.mark(inst.location) else { return };
        for (_, store) in &mut self.definitions[definitions.range()] {
            if let Store::Register(reg) = store {
                *reg = rename(*reg);
            }
        }
    }

    /// Records that other paths have come to share `insts`.
    pub(crate) fn share(&mut self, insts: &[Inst]) {
        let located = insts.iter().filter_map(|inst| inst.location.0.checked_sub(1));
        for index in located.filter(|_| self.is_on) {
            self.points[index as usize].is_shared = true;
        }
    }
}
