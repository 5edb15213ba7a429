//! A function's language-specific data area, which tells its personality where exceptions land.
//!
//! It holds a header, the call sites, chains of actions, the types (last first), and the lists of
//! filters. An exception that passes through a call in no call site ends the program, so calls
//! without a landing pad are listed too.

use gimli::leb128::write::Leb128;
use hashbrown::HashMap;
use sedge_asm::{Expression, Label, Output, Section, Target};
use sedge_dag::module::CodeModel;
use sedge_dag::{Clause, Error, Graph, LandingPad, Op, Result, Value};

use super::{Context, block_label};
use crate::mir::Block;

/// DWARF's codes for how a field is stored.
const OMITTED: u8 = 0xff;
const NEAR_POINTER: u8 = 0x9b;
const FAR_POINTER: u8 = 0x9c;

/// How the call sites store distances in the code, by the same codes.
#[derive(Clone, Copy)]
pub(super) enum Distances {
    Leb128 = 0x01,
    Words = 0x03,
}

/// Gathers the table while the function is written.
#[derive(Default)]
pub(super) struct ExceptionTable {
    invokes: Vec<Invokes>,
    /// Whether a call without a landing pad has come since the last of `invokes`.
    has_plain_call: bool,
    actions: Vec<u8>,
    /// One more than the offset in `actions` of the record with a selector and a successor.
    action_offsets: HashMap<(i64, u32), u32>,
    filters: Vec<u8>,
    filter_selectors: HashMap<Vec<u32>, i64>,
}

/// A stretch of code in which every call unwinds to the same block.
#[derive(Clone, Copy)]
struct Invokes {
    range: [Label; 2],
    landing_pad: Block,
    action: u32,
    follows_plain_call: bool,
}

impl ExceptionTable {
    pub fn clear(&mut self) {
        self.invokes.clear();
        self.has_plain_call = false;
        self.actions.clear();
        self.action_offsets.clear();
        self.filters.clear();
        self.filter_selectors.clear();
    }

    pub fn note_plain_call(&mut self) {
        self.has_plain_call = true;
    }

    pub fn note_invoke(&mut self, graph: &Graph, range: [Label; 2], target: Block) -> Result<()> {
        let follows_plain_call = std::mem::take(&mut self.has_plain_call);
        match self.invokes.last_mut() {
            Some(last) if last.landing_pad == target && !follows_plain_call => {
                last.range[1] = range[1];
            }
            _ => {
                let action = self.first_action(clauses_of(graph, target)?);
                self.invokes.push(Invokes {
                    range,
                    landing_pad: target,
                    action,
                    follows_plain_call,
                });
            }
        }
        Ok(())
    }

    /// The start of the chain that tries each clause in turn, or zero for a bare cleanup.
    fn first_action(&mut self, pad: &LandingPad) -> u32 {
        let mut next = if pad.cleanup && !pad.clauses.is_empty() { self.action(0, 0) } else { 0 };
        for clause in pad.clauses.iter().rev() {
            let selector = match clause {
                Clause::Catch(index) => i64::from(*index),
                Clause::Filter(types) => self.filter(types),
            };
            next = self.action(selector, next);
        }
        next
    }

    fn action(&mut self, selector: i64, next: u32) -> u32 {
        *self.action_offsets.entry((selector, next)).or_insert_with(|| {
            let start = self.actions.len() as u32;
            push_signed(&mut self.actions, selector);
            let distance = i64::from(next) - 1 - self.actions.len() as i64;
            push_signed(&mut self.actions, if next == 0 { 0 } else { distance });
            start + 1
        })
    }

    fn filter(&mut self, types: &[u32]) -> i64 {
        *self.filter_selectors.entry_ref(types).or_insert_with(|| {
            let start = self.filters.len() as i64;
            for &index in types.iter().chain(&[0]) {
                self.filters.extend(unsigned(index as usize).bytes());
            }
            -1 - start
        })
    }

    /// Writes the table, at `label`, of the function that spans `function`.
    pub fn write(
        &self,
        context: &Context<'_>,
        function: [Label; 2],
        label: Label,
        distances: Distances,
        out: &mut impl Output,
    ) {
        out.switch_to(Section::Exceptions);
        out.bind(label);
        if self.actions.is_empty() {
            out.bytes(&[OMITTED, OMITTED]);
            return self.write_call_sites(function, distances, out);
        }
        let is_far = context.module.options.code_model == CodeModel::Large;
        let (encoding, size) = if is_far { (FAR_POINTER, 8) } else { (NEAR_POINTER, 4) };
        out.bytes(&[OMITTED, encoding]);
        let types_end = distances.write_length(out, || {
            let sites = self.size_of_sites_in_words();
            let types = usize::from(size) * context.graph.exception_types.len();
            1 + unsigned(sites).bytes().len() + sites + self.actions.len() + types
        });
        self.write_call_sites(function, distances, out);
        out.bytes(&self.actions);
        for descriptor in context.graph.exception_types.iter().rev() {
            let entry = descriptor.map_or_else(Expression::default, |symbol| {
                let here = Target::Label(out.label_here());
                Expression::difference(Target::PointerTo(symbol.as_u32()), here)
            });
            out.value(size, entry);
        }
        out.bind(types_end);
        out.bytes(&self.filters);
    }

    fn write_call_sites(
        &self,
        [start, end]: [Label; 2],
        distances: Distances,
        out: &mut impl Output,
    ) {
        out.bytes(&[distances as u8]);
        let sites_end = distances.write_length(out, || self.size_of_sites_in_words());
        let mut covered = start;
        for invokes in &self.invokes {
            if invokes.follows_plain_call {
                distances.write_site(out, start, [covered, invokes.range[0]], None);
                out.bytes(&[0]);
            }
            distances.write_site(out, start, invokes.range, Some(invokes.landing_pad));
            out.bytes(unsigned(invokes.action as usize).bytes());
            covered = invokes.range[1];
        }
        if self.has_plain_call {
            distances.write_site(out, start, [covered, end], None);
            out.bytes(&[0]);
        }
        out.bind(sites_end);
    }

    /// Each call site has three words and an action.
    fn size_of_sites_in_words(&self) -> usize {
        let plain = self.invokes.iter().filter(|invokes| invokes.follows_plain_call).count();
        let others =
            self.invokes.iter().map(|invokes| 12 + unsigned(invokes.action as usize).bytes().len());
        13 * (plain + usize::from(self.has_plain_call)) + others.sum::<usize>()
    }
}

fn clauses_of(graph: &Graph, block: Block) -> Result<&LandingPad> {
    let is_landing = |value: &Value| graph[*value].op == Op::Landing;
    match graph.blocks.get(block).and_then(|_| graph.block_values(block).find(is_landing)) {
        Some(value) => Ok(&graph.landing_pads[graph[value].detail as usize]),
        None => Err(Error::Internal(format!("a call unwinds to {block}, which is no landing pad"))),
    }
}

impl Distances {
    /// Writes the length of what follows, up to the label that it gives, which is still to be bound.
    /// An assembler that needs words cannot work it out, so `in_words` does.
    fn write_length(self, out: &mut impl Output, in_words: impl FnOnce() -> usize) -> Label {
        let (start, end) = (out.new_label(), out.new_label());
        match self {
            Self::Leb128 => out.leb128_distance(start, end),
            Self::Words => out.bytes(unsigned(in_words()).bytes()),
        }
        out.bind(start);
        end
    }

    /// Writes a call site, but for its action.
    fn write_site(
        self,
        out: &mut impl Output,
        function: Label,
        [start, end]: [Label; 2],
        pad: Option<Block>,
    ) {
        self.write(out, function, start);
        self.write(out, start, end);
        match (pad, self) {
            (Some(pad), _) => self.write(out, function, block_label(pad)),
            (None, Self::Leb128) => out.bytes(&[0]),
            (None, Self::Words) => out.bytes(&[0; 4]),
        }
    }

    fn write(self, out: &mut impl Output, from: Label, to: Label) {
        match self {
            Self::Leb128 => out.leb128_distance(from, to),
            Self::Words => {
                out.value(4, Expression::difference(Target::Label(to), Target::Label(from)))
            }
        }
    }
}

fn unsigned(value: usize) -> Leb128 {
    Leb128::unsigned(value as u64)
}

fn push_signed(out: &mut Vec<u8>, value: i64) {
    out.extend(Leb128::signed(value).bytes());
}
