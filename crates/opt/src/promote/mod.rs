//! Promotion: the contents of stack slots become values, and aggregates fall into their parts.
//!
//! Each [piece](pieces) of a promoted slot is a variable of the rebuild. An access that does not
//! match a piece takes its bytes out of those that it overlaps, or puts them in.

mod bits;
mod pieces;

use cranelift_entity::EntityRef;
use sedge_dag::debug::Fragment;
use sedge_dag::rebuild::{Copier, Placement, Survey};
use sedge_dag::{Graph, Node, Op, Slot, Type, Value, Variable};

use crate::{Body, Context, fold};
use pieces::{Piece, Pieces, Place};

/// How many times promotion may free the addresses that promoted slots held.
const MAX_ROUNDS: usize = 4;

/// Promotes slots. Its memory is reused.
#[derive(Default)]
pub struct Promoter {
    pieces: Pieces,
    placement: Placement,
    /// The number in the new graph of each slot that stays.
    new_slots: Vec<Option<Slot>>,
    settled_generation: u64,
}

impl Promoter {
    pub fn run(&mut self, body: &mut Body<'_>) {
        if !body.graph().slots.is_empty() && !crate::memory::keeps_variables(body.graph()) {
            (0..MAX_ROUNDS).for_each(|_| self.round(body));
        }
    }

    fn round(&mut self, body: &mut Body<'_>) {
        if body.graph().slots.is_empty() || self.settled_generation == body.generation() {
            return;
        }
        let (context, (graph, survey)) = (body.context, body.survey());
        self.placement.clear();
        if !self.pieces.find(context, graph, survey, &mut self.placement) {
            self.settled_generation = body.generation();
            return;
        }
        self.note_accesses(graph, survey);
        self.placement.place(survey);
        let Self { pieces, placement, new_slots, .. } = self;
        body.rebuild_with(Some(placement), |copier| {
            name_pieces(copier, pieces);
            renumber_slots(copier, pieces, new_slots);
            let mut rewrite = Rewrite { copier, context, pieces, placement, new_slots };
            while let Some(block) = rewrite.copier.next_block() {
                for value in rewrite.copier.live_nodes(block) {
                    rewrite.node(value);
                }
                fold::terminator(rewrite.copier, context, block);
            }
        });
    }

    fn note_accesses(&mut self, graph: &Graph, survey: &Survey) {
        let Self { pieces, placement, .. } = self;
        for &block in survey.order() {
            for value in survey.live_nodes(graph, block) {
                let node = &graph[value];
                if node.op == Op::LifetimeStart {
                    for variable in pieces.of_slot(node.slot()).iter().filter_map(|it| it.variable)
                    {
                        placement.note_write(survey, variable, block);
                    }
                }
                let [written, read] = pieces::places(graph, node);
                for piece in read.map_or(&[][..], |place| pieces.at(place)) {
                    if let Some(variable) = piece.variable {
                        placement.note_read(survey, variable, block);
                    }
                }
                let Some(place) = written else { continue };
                for piece in pieces.at(place) {
                    let Some(variable) = piece.variable else { continue };
                    if piece.start < place.start || piece.end > place.end {
                        placement.note_read(survey, variable, block);
                    }
                    placement.note_write(survey, variable, block);
                }
            }
        }
    }
}

/// Has the variables of the source follow the pieces of the slots that were their homes.
fn name_pieces(copier: &mut Copier<'_, '_>, pieces: &Pieces) {
    copier.builder.graph.source.homes.retain(|home| !pieces.is_promoted(home.slot));
    let old = copier.old;
    for home in old.source.homes.iter().filter(|home| pieces.is_promoted(home.slot)) {
        for piece in pieces.of_slot(home.slot) {
            let (size, offset) = (piece.end - piece.start, i64::from(piece.start) - home.offset);
            let (Some(variable), Ok(offset)) = (piece.variable, u32::try_from(8 * offset)) else {
                continue;
            };
            let is_whole = u64::from(size) == old.slots[home.slot].size;
            let part =
                Fragment { offset: home.fragment.offset.saturating_add(offset), size: 8 * size };
            if is_whole || part.end() <= home.fragment.end() {
                copier.name_variable(
                    variable,
                    home.variable,
                    if is_whole { home.fragment } else { part },
                );
            }
        }
    }
}

/// Leaves the new graph only the slots that stay, so that inlining does not pile up the others.
fn renumber_slots(copier: &mut Copier<'_, '_>, pieces: &Pieces, new_slots: &mut Vec<Option<Slot>>) {
    let (old, slots) = (copier.old, &mut copier.builder.graph.slots);
    slots.clear();
    new_slots.clear();
    new_slots
        .extend(old.slots.iter().map(|(slot, &data)| pieces.stays(slot).then(|| slots.push(data))));
    let is_empty = slots.is_empty();
    copier.renumber_slots(new_slots);
    if is_empty {
        return;
    }
    for value in old.values().filter(|&it| old[it].op == Op::Slot) {
        if let Some(slot) = new_slots[old[value].slot().index()] {
            let address = copier.builder.slot_address(slot, old[value].bits() as i64);
            copier.define(value, address);
        }
    }
}

struct Rewrite<'r, 'a, 'b> {
    copier: &'r mut Copier<'a, 'b>,
    context: Context<'r>,
    pieces: &'r Pieces,
    placement: &'r Placement,
    new_slots: &'r [Option<Slot>],
}

/// One side of a copy, from some offset on.
enum Side {
    Memory,
    /// That many bytes into this variable.
    Within(Variable, u32),
}

impl Rewrite<'_, '_, '_> {
    #[inline]
    fn node(&mut self, value: Value) {
        let node = &self.copier.old[value];
        if matches!(node.op, Op::LifetimeStart | Op::LifetimeEnd) {
            return self.lifetime(node);
        }
        let places = pieces::places(self.copier.old, node);
        let promoted = places.map(|it| it.filter(|place| self.pieces.is_promoted(place.slot)));
        if matches!(promoted, [None, None]) {
            return fold::node(self.copier, self.context, value);
        }
        self.copier.locate(value);
        match (node.op, promoted) {
            (_, [Some(written), _]) if self.pieces.of_slot(written.slot).is_empty() => {}
            (Op::Load, [_, Some(place)]) => {
                let loaded = self.read(place, node.ty);
                self.copier.define(value, loaded);
            }
            (Op::Store, [Some(place), _]) => {
                let stored = self.copier.value(node.operand(1));
                self.write(place, stored);
            }
            _ => self.copy_or_fill(node, promoted),
        }
    }

    fn lifetime(&mut self, marker: &Node) {
        if let Some(slot) = self.new_slots[marker.slot().index()] {
            self.copier.builder.add(marker.with_detail(slot.as_u32()));
        }
        if marker.op == Op::LifetimeStart {
            for variable in self.pieces.of_slot(marker.slot()).iter().filter_map(|it| it.variable) {
                self.copier.write(variable, Value::NONE);
            }
        }
    }

    /// The variables that a load or a store overlaps, each with the part that it overlaps.
    fn overlaps(pieces: &Pieces, place: Place) -> impl Iterator<Item = (Variable, u32, Piece)> {
        pieces.at(place).iter().map(move |piece| {
            let (start, end) = (piece.start.max(place.start), piece.end.min(place.end));
            let variable =
                piece.variable.expect("what is loaded or stored does not stay in memory");
            (variable, start - piece.start, Piece { start, end, ..*piece })
        })
    }

    fn read(&mut self, place: Place, ty: Type) -> Value {
        let (size, mut gathered) = (place.end - place.start, None);
        for (variable, offset, part) in Self::overlaps(self.pieces, place) {
            let (held, builder) = (self.copier.read(variable), &mut *self.copier.builder);
            if part.end - part.start == size {
                return bits::extract(builder, held, offset, ty);
            }
            let bits = bits::extract(builder, held, offset, bits::integer(part.end - part.start));
            if builder.graph[bits].op != Op::Undef {
                let moved = bits::place(builder, bits, part.start - place.start, size);
                gathered = Some(gathered.map_or(moved, |rest| builder.binary(Op::Or, rest, moved)));
            }
        }
        match gathered {
            Some(bits) => bits::reinterpret(self.copier.builder, bits, ty),
            None => self.copier.builder.undef(ty),
        }
    }

    fn write(&mut self, place: Place, value: Value) {
        for (variable, offset, part) in Self::overlaps(self.pieces, place) {
            let (size, builder) = (part.end - part.start, &mut *self.copier.builder);
            let bits = match size == place.end - place.start {
                true => value,
                false => {
                    bits::extract(builder, value, part.start - place.start, bits::integer(size))
                }
            };
            self.put(variable, offset, bits);
        }
    }

    /// Puts `part` into `variable`, `offset` bytes in.
    fn put(&mut self, variable: Variable, offset: u32, part: Value) {
        let ty = self.placement.ty(variable);
        let new = if self.copier.builder.ty(part).bytes() == ty.bytes() {
            bits::reinterpret(self.copier.builder, part, ty)
        } else {
            let held = self.copier.read(variable);
            bits::insert(self.copier.builder, held, offset, part)
        };
        self.copier.write(variable, new);
    }

    /// What holds the byte `done` bytes into `place`, and how many bytes from there on.
    fn side(&self, place: Option<Place>, done: u32) -> (Side, u32) {
        let Some(place) = place else { return (Side::Memory, u32::MAX) };
        let start = place.start + done;
        let piece = self.pieces.at(Place { start, end: start + 1, ..place })[0];
        (
            piece.variable.map_or(Side::Memory, |it| Side::Within(it, start - piece.start)),
            piece.end - start,
        )
    }

    fn address(&mut self, node: &Node, operand: usize, offset: u32) -> Value {
        let base = self.copier.value(node.operand(operand));
        self.copier.builder.binary_const(Op::Add, base, offset.into())
    }

    /// Does a copy or a fill in stretches, none of which crosses from one piece into another.
    fn copy_or_fill(&mut self, node: &Node, places: [Option<Place>; 2]) {
        let old = self.copier.old;
        let total = old.constant(node.operand(2)).unwrap_or(0) as u32;
        let fill = old.constant(node.operand(1)).filter(|_| node.op == Op::MemSet);
        let mut done = 0;
        while done < total {
            let [(to, room), (from, supply)] = places.map(|place| self.side(place, done));
            let (size, access) =
                (room.min(supply).min(total - done), node.access().at_offset(done.into()));
            let ty = [&to, &from].into_iter().find_map(|side| match *side {
                Side::Within(variable, _) => {
                    Some(self.placement.ty(variable)).filter(|ty| ty.bytes() == size)
                }
                Side::Memory => None,
            });
            let ty = || ty.unwrap_or_else(|| bits::integer(size));
            let value = match (&to, from, fill) {
                (Side::Memory, Side::Memory, _) => {
                    let source = match fill {
                        Some(_) => self.copier.value(node.operand(1)),
                        None => self.address(node, 1, done),
                    };
                    let operands = [
                        self.address(node, 0, done),
                        source,
                        self.copier.builder.int(Type::I64, size.into()),
                    ];
                    self.copier.builder.add(
                        Node::new(node.op, Type::NONE, &operands).with_detail(access.detail()),
                    );
                    done += size;
                    continue;
                }
                (_, _, Some(byte)) => {
                    let bits =
                        self.copier.builder.wide_int(ty().as_int(), &[], byte * (u64::MAX / 0xff));
                    bits::reinterpret(self.copier.builder, bits, ty())
                }
                (_, Side::Within(variable, offset), _) => {
                    let held = self.copier.read(variable);
                    bits::extract(self.copier.builder, held, offset, ty())
                }
                (_, Side::Memory, _) => {
                    let address = self.address(node, 1, done);
                    fold::load(self.copier.builder, ty(), address, access)
                }
            };
            match to {
                Side::Within(variable, offset) => self.put(variable, offset, value),
                Side::Memory if self.copier.builder.graph[value].op == Op::Undef => {}
                Side::Memory => {
                    let address = self.address(node, 0, done);
                    self.copier.builder.store(address, value, access);
                }
            }
            done += size;
        }
    }
}
