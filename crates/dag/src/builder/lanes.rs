//! Simplifying the operations that move lanes about.
//!
//! A vector of equal lanes is a `Splat`; a chain of insertions into a constant is a `BuildVector`;
//! and a `Shuffle` that needs one source has it first, and `Undef` second. While legalizing, a node
//! gives way only to a constant or to a value that is already there.

use smallvec::SmallVec;

use super::Builder;
use super::simplify::MAX_FOLDED_LANES;
use crate::{Node, Op, Value};

/// How many insertions and shuffles a lane is followed through.
const MAX_STEPS: usize = 16;

/// Where a lane comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    Undefined,
    Scalar(Value),
    Lane(Value, u32),
}

impl Builder<'_> {
    /// A simpler form of a `Splat`, `BuildVector`, `Extract`, `Insert` or `Shuffle`.
    pub(super) fn simplify_lanes(&mut self, node: Node) -> Option<Value> {
        match node.op {
            Op::Splat => self.is_undefined(node.operand(0)).then(|| self.undef(node.ty)),
            Op::BuildVector => self.simplify_build_vector(&node),
            Op::Extract => self.simplify_extract(&node),
            Op::Insert => self.simplify_insert(&node),
            _ => self.simplify_shuffle(&node),
        }
    }

    fn is_undefined(&self, value: Value) -> bool {
        self.graph[value].op == Op::Undef
    }

    fn origin(&self, mut vector: Value, mut lane: u32) -> Origin {
        let scalar = |value| match self.graph[value].op {
            Op::Undef => Origin::Undefined,
            _ => Origin::Scalar(value),
        };
        for _ in 0..MAX_STEPS {
            let node = &self.graph[vector];
            match node.op {
                Op::Undef => return Origin::Undefined,
                Op::Splat => return scalar(node.operand(0)),
                Op::BuildVector => return scalar(self.graph.operands(vector)[lane as usize]),
                Op::Insert => match self.graph.constant(node.operand(2)) {
                    Some(index) if index == lane.into() => return scalar(node.operand(1)),
                    Some(_) => vector = node.operand(0),
                    None => break,
                },
                Op::Shuffle => {
                    match self.source(node, self.graph.shuffle_mask(node)[lane as usize]) {
                        Some(source) => (vector, lane) = source,
                        None => return Origin::Undefined,
                    }
                }
                _ => break,
            }
        }
        Origin::Lane(vector, lane)
    }

    /// The operand and lane that an entry of a shuffle's mask names, unless that is undefined.
    fn source(&self, shuffle: &Node, entry: i32) -> Option<(Value, u32)> {
        let (entry, lanes) = (u32::try_from(entry).ok()?, self.ty(shuffle.operand(0)).lanes());
        let vector = shuffle.operand((entry >= lanes).into());
        (!self.is_undefined(vector)).then_some((vector, entry % lanes))
    }

    /// The scalar in a lane, if that has a node or is undefined.
    fn scalar_at(&mut self, vector: Value, lane: u32) -> Option<Value> {
        match self.origin(vector, lane) {
            Origin::Undefined => Some(self.undef(self.ty(vector).element())),
            Origin::Scalar(scalar) => Some(scalar),
            Origin::Lane(..) => None,
        }
    }

    fn simplify_build_vector(&mut self, node: &Node) -> Option<Value> {
        let lanes = self.graph.operands_of(node);
        let Some(&first) = lanes.iter().find(|&&lane| !self.is_undefined(lane)) else {
            return Some(self.undef(node.ty));
        };
        let is_literal = self.graph.is_literal(first);
        let is_splat =
            lanes.iter().all(|&lane| lane == first || is_literal && self.is_undefined(lane));
        (is_splat && (is_literal || !self.legal_only)).then(|| self.splat(node.ty, first))
    }

    fn simplify_extract(&mut self, node: &Node) -> Option<Value> {
        let (vector, index) = (node.operand(0), node.operand(1));
        let is_uniform = matches!(self.graph[vector].op, Op::Splat | Op::Undef);
        let lane = if is_uniform { 0 } else { self.graph.constant(index)? };
        if lane >= self.ty(vector).lanes().into() {
            return Some(self.undef(node.ty));
        }
        match self.origin(vector, lane as u32) {
            Origin::Lane(source, _) if source == vector || self.legal_only => None,
            Origin::Lane(source, lane) => {
                let index = self.int(self.ty(index), lane.into());
                Some(self.add_as_is(Node::new(Op::Extract, node.ty, &[source, index])))
            }
            Origin::Scalar(scalar) => Some(scalar),
            Origin::Undefined => Some(self.undef(node.ty)),
        }
    }

    fn simplify_insert(&mut self, node: &Node) -> Option<Value> {
        let (vector, element) = (node.operand(0), node.operand(1));
        let (lane, lanes) = (self.graph.constant(node.operand(2))?, node.ty.lanes());
        if lane >= lanes.into() {
            return Some(self.undef(node.ty));
        }
        let taken = &self.graph[element];
        if taken.op == Op::Extract && self.graph.operands(element) == [vector, node.operand(2)] {
            return Some(vector);
        }
        // A vector made elsewhere, or one whose lane is replaced, may have other uses.
        let is_being_built = self.graph[vector].op == Op::BuildVector
            && self.graph.home(vector) == Some(self.home)
            && self.graph.is_literal(self.graph.operands(vector)[lane as usize]);
        let can_build = if self.legal_only {
            self.graph.is_literal(vector) && self.graph.is_literal(element)
        } else {
            self.graph.is_literal(vector) || is_being_built
        };
        if !can_build || lanes > MAX_FOLDED_LANES {
            return None;
        }
        let scalars = (0..lanes).map(|lane| self.scalar_at(vector, lane));
        let mut scalars: SmallVec<[Value; 16]> = scalars.collect::<Option<_>>()?;
        scalars[lane as usize] = element;
        Some(self.build_vector(&scalars))
    }

    fn simplify_shuffle(&mut self, node: &Node) -> Option<Value> {
        let mask = self.graph.shuffle_mask(node);
        let sources: SmallVec<[_; 16]> =
            mask.iter().map(|&entry| self.source(node, entry)).collect();
        let origin =
            |source: &Option<_>| source.map_or(Origin::Undefined, |(v, l)| self.origin(v, l));
        let origins: SmallVec<[Origin; 16]> = sources.iter().map(origin).collect();
        let defined = || (0..).zip(&origins).filter(|(_, origin)| **origin != Origin::Undefined);
        let is_all_of = |whole| defined().all(|(lane, from)| *from == Origin::Lane(whole, lane));
        let repeats = |scalar| defined().all(|(_, from)| *from == Origin::Scalar(scalar));
        match defined().next() {
            None => return Some(self.undef(node.ty)),
            Some((_, &Origin::Lane(whole, _))) if self.ty(whole) == node.ty && is_all_of(whole) => {
                return Some(whole);
            }
            Some((_, &Origin::Scalar(scalar))) if !self.legal_only && repeats(scalar) => {
                return Some(self.splat(node.ty, scalar));
            }
            _ => {}
        }
        if defined().all(|(_, from)| matches!(*from, Origin::Scalar(s) if self.graph.is_literal(s)))
        {
            let undefined = self.undef(node.ty.element());
            let scalar = |from: &Origin| if let Origin::Scalar(s) = *from { s } else { undefined };
            return Some(self.build_vector(&origins.iter().map(scalar).collect::<Vec<_>>()));
        }
        if self.legal_only { None } else { self.shuffle_of_one(node, &sources) }
    }

    /// The canonical form of a shuffle that takes all its lanes from one vector.
    fn shuffle_of_one(&mut self, node: &Node, sources: &[Option<(Value, u32)>]) -> Option<Value> {
        let (only, _) = sources.iter().find_map(|&source| source)?;
        if sources.iter().flatten().any(|&(vector, _)| vector != only) {
            return None;
        }
        let is_whole = |(index, source): (u32, &Option<(Value, u32)>)| {
            source.is_none_or(|(_, lane)| lane == index)
        };
        if self.ty(only) == node.ty && (0..).zip(sources).all(is_whole) {
            return Some(only);
        }
        let start = self.graph.shuffle_lanes.len() as u32;
        let mask = sources.iter().map(|source| source.map_or(-1, |(_, lane)| lane as i32));
        self.graph.shuffle_lanes.extend(mask);
        let unused = self.undef(self.ty(only));
        Some(self.add_as_is(Node::new(Op::Shuffle, node.ty, &[only, unused]).with_detail(start)))
    }
}
