//! Which slots can be promoted, and how each is cut into pieces.
//!
//! A slot can be if its address serves only for ordinary accesses at constant places within it. It
//! is cut wherever an access starts or ends, except within a float, a vector, or an integer that is
//! both loaded and stored. Cuts and types spread along copies, so that both sides match. A long run
//! of bytes that are only ever copied stays in memory.

use cranelift_entity::EntityRef;
use sedge_dag::rebuild::{Placement, Survey};
use sedge_dag::{Graph, Node, Op, Slot, Span, Type, Value, Variable};

use super::bits::integer;
use crate::Context;
use crate::fold::is_ordinary;

/// The largest slot that is cut into pieces, and the largest piece.
const MAX_SLOT_SIZE: u64 = 1024;
const MAX_PIECE_SIZE: u32 = 64;
/// The most pieces of a slot that is copied or filled, since each becomes an access of its own.
const MAX_COPIED_PIECES: usize = 64;
/// The longest run of bytes that are only copied, and yet are held in values.
const MAX_UNTYPED_RUN: u32 = 32;
/// How many times cuts are spread along all copies, forwards and backwards in turn.
const SPREADING_SWEEPS: usize = 3;

/// Some bytes of a slot.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    pub start: u32,
    pub end: u32,
    /// What holds them, unless they stay in memory.
    pub variable: Option<Variable>,
}

/// The bytes of a slot that an access touches.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub slot: Slot,
    pub start: u32,
    pub end: u32,
}

#[derive(Clone, Copy, Default)]
struct SlotState {
    /// The uses of its address, less those that allow promotion.
    other_uses: i64,
    is_mentioned: bool,
    is_read: bool,
    is_copied: bool,
    /// The type of all accesses, as long as each is a load or a store of the whole slot.
    only_type: Option<Type>,
    is_mixed: bool,
    has_managed: bool,
    is_promoted: bool,
    first_byte: u32,
    pieces: Span,
}

/// What is known of one byte of a slot of mixed accesses.
#[derive(Clone, Copy, Default)]
struct Byte {
    /// The best type of those that start here.
    ty: Type,
    /// Whether an access starts here, or ends just before.
    is_cut: bool,
    /// Whether it must be in one piece with the byte before.
    is_joined: bool,
    /// Whether a load or a store covers it, here or where it is copied.
    is_typed: bool,
    /// The sizes of the integers that are loaded from here, and stored, one bit each.
    sizes: [u8; 2],
}

impl Byte {
    fn starts_piece(self) -> bool {
        self.is_cut && !self.is_joined
    }

    fn suggest(&mut self, ty: Type) {
        let rank = |ty: Type| (ty.bytes(), ty.is_vector(), ty.is_int());
        if ty.bits().is_multiple_of(8) && rank(ty) > rank(self.ty) {
            self.ty = ty;
        }
    }
}

/// The pieces of all the slots of a function. Its memory is reused.
#[derive(Default)]
pub(super) struct Pieces {
    slots: Vec<SlotState>,
    /// The live accesses that have a slot for an address.
    accesses: Vec<Value>,
    copies: Vec<[Place; 2]>,
    bytes: Vec<Byte>,
    pieces: Vec<Piece>,
}

/// The place within a slot that the operand `index` of the ordinary access `node` names.
#[inline]
fn place(graph: &Graph, node: &Node, index: usize) -> Option<Place> {
    let address = &graph[node.operand(index)];
    if address.op != Op::Slot || !is_ordinary(node.access()) {
        return None;
    }
    let size = match node.op {
        Op::Load => node.ty.bytes().into(),
        Op::Store => graph.ty(node.operand(1)).bytes().into(),
        Op::MemSet => graph.constant(node.operand(1)).and(graph.constant(node.operand(2)))?,
        _ => graph.constant(node.operand(2))?,
    };
    let end =
        address.bits().checked_add(size).filter(|&end| end <= graph.slots[address.slot()].size)?;
    Some(Place {
        slot: address.slot(),
        start: address.bits() as u32,
        end: u32::try_from(end).ok()?,
    })
}

/// The places in slots that `node` writes and reads.
#[inline]
pub(super) fn places(graph: &Graph, node: &Node) -> [Option<Place>; 2] {
    match node.op {
        Op::Load => [None, place(graph, node, 0)],
        Op::Store | Op::MemSet => [place(graph, node, 0), None],
        Op::MemCopy | Op::MemMove => [place(graph, node, 0), place(graph, node, 1)],
        _ => [None; 2],
    }
}

fn scalar_type(graph: &Graph, node: &Node) -> Option<Type> {
    match node.op {
        Op::Load => Some(node.ty),
        Op::Store => Some(graph.ty(node.operand(1))),
        _ => None,
    }
}

impl Pieces {
    /// Declares a variable for each piece of `graph` that gets one, and says whether any slot is
    /// promoted.
    pub fn find(
        &mut self,
        context: Context<'_>,
        graph: &Graph,
        survey: &Survey,
        placement: &mut Placement,
    ) -> bool {
        self.count_uses(graph, survey);
        self.bytes.clear();
        self.pieces.clear();
        for (state, data) in self.slots.iter_mut().zip(graph.slots.values()) {
            let is_cut = state.is_mixed && state.is_read;
            state.is_promoted = state.is_mentioned
                && state.other_uses == 0
                && !(is_cut && (state.has_managed || data.size > MAX_SLOT_SIZE));
            state.is_mixed = is_cut && state.is_promoted;
            if state.is_mixed {
                state.first_byte = self.bytes.len() as u32;
                self.bytes.resize(self.bytes.len() + data.size as usize + 1, Byte::default());
            }
        }
        if !self.bytes.is_empty() {
            self.mark_bytes(graph);
            self.spread_along_copies();
        }
        let chunk = Type::I64.by(2);
        let has_chunks = !context.info.no_implicit_float && context.target.is_legal_type(chunk);
        for (slot, data) in graph.slots.iter() {
            let (state, first) = (self.slots[slot.index()], self.pieces.len());
            if state.is_mixed {
                let chunk = if has_chunks { chunk } else { Type::I64 };
                let is_promoted = self.cut(&state, data.size as u32, chunk, placement).is_some();
                self.slots[slot.index()].is_promoted = is_promoted;
            } else if let Some(ty) = state.only_type.filter(|_| state.is_promoted && state.is_read)
            {
                self.pieces.push(Piece {
                    start: 0,
                    end: ty.bytes(),
                    variable: Some(placement.declare(ty)),
                });
            }
            self.slots[slot.index()].pieces =
                Span { start: first as u32, end: self.pieces.len() as u32 };
        }
        self.slots.iter().any(|state| state.is_promoted)
    }

    fn count_uses(&mut self, graph: &Graph, survey: &Survey) {
        self.slots.clear();
        self.slots.resize(graph.slots.len(), SlotState::default());
        self.accesses.clear();
        for value in survey.live_values(graph) {
            let node = &graph[value];
            if matches!(node.op, Op::Slot | Op::LifetimeStart | Op::LifetimeEnd) {
                let state = &mut self.slots[node.slot().index()];
                state.other_uses += i64::from(survey.uses.count(value));
                state.is_mentioned = true;
                continue;
            }
            let [written, read] = places(graph, node);
            // A copy within one slot may overlap itself.
            if written.map(|place| place.slot) == read.map(|place| place.slot) {
                continue;
            }
            self.accesses.push(value);
            let ty = scalar_type(graph, node);
            for place in [written, read].into_iter().flatten() {
                let state = &mut self.slots[place.slot.index()];
                state.other_uses -= 1;
                state.is_copied |= ty.is_none();
                state.has_managed |= ty == Some(Type::MANAGED);
                state.is_mixed |= place.start != 0 || ty.is_none() || state.only_type.or(ty) != ty;
                state.only_type = ty;
            }
            if let Some(place) = read {
                self.slots[place.slot.index()].is_read = true;
            }
        }
    }

    /// The bytes of `place` and the one after, if its slot is to be cut.
    fn bytes_of(&mut self, place: Place) -> Option<&mut [Byte]> {
        let state = &self.slots[place.slot.index()];
        let range =
            (state.first_byte + place.start) as usize..=(state.first_byte + place.end) as usize;
        state.is_mixed.then(|| &mut self.bytes[range])
    }

    fn mark_bytes(&mut self, graph: &Graph) {
        self.copies.clear();
        for index in 0..self.accesses.len() {
            let node = &graph[self.accesses[index]];
            let sides = places(graph, node);
            for (side, place) in sides.into_iter().enumerate() {
                let Some(bytes) = place.and_then(|place| self.bytes_of(place)) else { continue };
                let size = bytes.len() - 1;
                (bytes[0].is_cut, bytes[size].is_cut) = (true, true);
                let Some(ty) = scalar_type(graph, node) else { continue };
                bytes[0].suggest(ty);
                let size_bit = if size <= 8 { 1 << (size - 1) } else { 0 };
                bytes[0].sizes[side] |= size_bit;
                let is_whole = !ty.is_int() || bytes[0].sizes[1 - side] & size_bit != 0;
                bytes[..size].iter_mut().for_each(|byte| byte.is_typed = true);
                bytes[1..size].iter_mut().for_each(|byte| byte.is_joined |= is_whole);
            }
            if let [Some(to), Some(from)] = sides
                && self.slots[to.slot.index()].is_mixed
                && self.slots[from.slot.index()].is_mixed
            {
                self.copies.push([to, from]);
            }
        }
    }

    fn spread_along_copies(&mut self) {
        for _ in 0..SPREADING_SWEEPS {
            for places in &self.copies {
                let [to, from] =
                    places.map(|it| (self.slots[it.slot.index()].first_byte + it.start) as usize);
                for offset in 0..(places[0].end - places[0].start) as usize {
                    let (a, b) = (self.bytes[to + offset], self.bytes[from + offset]);
                    for (index, other) in [(to + offset, b), (from + offset, a)] {
                        let byte = &mut self.bytes[index];
                        byte.is_cut |= other.starts_piece();
                        byte.is_typed |= other.is_typed;
                        byte.ty = if byte.ty == Type::NONE { other.ty } else { byte.ty };
                    }
                }
            }
            self.copies.reverse();
        }
    }

    /// Adds the pieces of a slot of `size` bytes, unless it is better left alone.
    fn cut(
        &mut self,
        state: &SlotState,
        size: u32,
        chunk: Type,
        placement: &mut Placement,
    ) -> Option<()> {
        let bytes = &self.bytes[state.first_byte as usize..][..size as usize];
        // Where each piece starts and ends, and its type unless it stays in memory.
        let mut types = smallvec::SmallVec::<[(u32, u32, Option<Type>); 16]>::new();
        let mut start = 0;
        for run in bytes.chunk_by(|_, next| !next.starts_piece()) {
            let (length, end) = (run.len() as u32, start + run.len() as u32);
            if run.iter().any(|byte| byte.is_typed) {
                let ty = if run[0].ty.bytes() == length { run[0].ty } else { integer(length) };
                if length > MAX_PIECE_SIZE {
                    return None;
                }
                types.push((start, end, Some(ty)));
            } else if length > MAX_UNTYPED_RUN {
                types.push((start, end, None));
            } else {
                while start < end {
                    // The largest power of two, up to 8, that fits and is aligned here.
                    let fitting = 1 << (end - start).ilog2().min((start | 8).trailing_zeros());
                    let ty = if fitting == 8 && end - start >= chunk.bytes() {
                        chunk
                    } else {
                        integer(fitting)
                    };
                    types.push((start, start + ty.bytes(), Some(ty)));
                    start += ty.bytes();
                }
            }
            start = end;
        }
        let is_too_fine = state.is_copied && types.len() > MAX_COPIED_PIECES;
        if is_too_fine || types.iter().all(|piece| piece.2.is_none()) {
            return None;
        }
        // What is left of a slot that was promoted before has bytes that nothing touches.
        let is_touched = |piece: &(u32, u32, Option<Type>)| {
            piece.2.is_some() && bytes[piece.0 as usize].is_typed
        };
        if types.iter().any(|piece| piece.2.is_none()) && !types.iter().any(is_touched) {
            return None;
        }
        let pieces = types.into_iter();
        self.pieces.extend(pieces.map(|(start, end, ty)| Piece {
            start,
            end,
            variable: ty.map(|ty| placement.declare(ty)),
        }));
        Some(())
    }

    #[inline]
    pub fn is_promoted(&self, slot: Slot) -> bool {
        self.slots[slot.index()].is_promoted
    }

    /// Whether the new graph still needs `slot`.
    pub fn stays(&self, slot: Slot) -> bool {
        match self.is_promoted(slot) {
            true => self.of_slot(slot).iter().any(|piece| piece.variable.is_none()),
            false => self.slots[slot.index()].is_mentioned,
        }
    }

    /// The pieces of a promoted slot; none if nothing reads it.
    #[inline]
    pub fn of_slot(&self, slot: Slot) -> &[Piece] {
        &self.pieces[self.slots[slot.index()].pieces.range()]
    }

    /// Those that overlap `place`.
    #[inline]
    pub fn at(&self, place: Place) -> &[Piece] {
        let pieces = self.of_slot(place.slot);
        let pieces = &pieces[pieces.partition_point(|piece| piece.end <= place.start)..];
        &pieces[..pieces.iter().take_while(|piece| piece.start < place.end).count()]
    }
}
