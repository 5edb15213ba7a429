//! The types of values, and how a number with no stated type gets one.
//!
//! Such a number's place is *open* until its user calls for a type. Where branches join only such
//! numbers, their places follow that of the join, which is open in turn.

use std::fmt::Arguments;

use sedge_dag::Span;

use super::Checker;
use crate::error::Result;
use crate::function::NodeId;
use crate::{Op, Type};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Place {
    /// While the place is open, `i64` or `f64`.
    pub ty: Type,
    is_open: bool,
    /// A later place whose type this one is to have; or zero.
    follows: u32,
}

impl Checker<'_> {
    pub(super) fn new_places(&mut self, types: impl IntoIterator<Item = Type>) -> Span {
        let places = types.into_iter().map(|ty| Place { ty, is_open: false, follows: 0 });
        Span::push(&mut self.facts.places, places)
    }

    pub(super) fn open_place(&mut self, ty: Type) -> Span {
        Span::push(&mut self.facts.places, [Place { ty, is_open: true, follows: 0 }])
    }

    /// The place of the one value of `node`, which returns.
    #[inline]
    pub(super) fn place_of(&self, node: NodeId) -> Result<u32> {
        let places = self.facts.nodes[node].places.unwrap_or_default();
        self.expect_count(node, places, 1).map(|()| places.start)
    }

    /// The type of a place, whose user calls for none.
    pub(super) fn close(&mut self, place: u32) -> Type {
        let place = &mut self.facts.places[place as usize];
        place.is_open = false;
        place.ty
    }

    /// The same for the one value of `node`.
    pub(super) fn type_of(&mut self, node: NodeId) -> Result<Type> {
        Ok(self.close(self.place_of(node)?))
    }

    /// Calls for `wanted` of a value of `node`.
    #[inline]
    pub(super) fn suit(&mut self, node: NodeId, place: u32, wanted: Type) -> Result<()> {
        if self.facts.places[place as usize].ty == wanted {
            self.close(place);
            return Ok(());
        }
        self.suit_otherwise(node, place, wanted)
    }

    #[inline(never)]
    fn suit_otherwise(&mut self, node: NodeId, place: u32, wanted: Type) -> Result<()> {
        let place = &mut self.facts.places[place as usize];
        let element = wanted.element();
        if place.is_open && if place.ty.is_int() { element.is_int() } else { element.is_float() } {
            place.ty = wanted;
        }
        place.is_open = false;
        let found = place.ty;
        if found.suits(wanted) {
            return Ok(());
        }
        self.blame_values(node, format_args!("expected `{wanted}`, but this is `{found}`"))
    }

    /// Blames the part of `node` that gives its values.
    #[cold]
    fn blame_values(&self, mut node: NodeId, message: Arguments<'_>) -> Result<()> {
        while let Op::Seq | Op::Let(_) | Op::Var(_) | Op::At(_) | Op::Case(_) | Op::Handler(_) =
            self.function.op(node)
            && let Some(&last) = self.function.children(node).last()
        {
            node = last;
        }
        self.fail(node, message)
    }

    pub(super) fn expect(&mut self, node: NodeId, wanted: Type) -> Result<()> {
        self.expect_values(node, [wanted].into_iter())
    }

    /// Calls for values of these types of `node`, unless it never returns.
    pub(super) fn expect_values(
        &mut self,
        node: NodeId,
        wanted: impl ExactSizeIterator<Item = Type>,
    ) -> Result<()> {
        let Some(places) = self.facts.nodes[node].places else { return Ok(()) };
        self.expect_count(node, places, wanted.len())?;
        (places.start..).zip(wanted).try_for_each(|(place, ty)| self.suit(node, place, ty))
    }

    #[inline]
    pub(super) fn expect_count(&self, node: NodeId, places: Span, wanted: usize) -> Result<()> {
        if places.len() == wanted {
            return Ok(());
        }
        let (found, plural) = (places.len(), if wanted == 1 { "" } else { "s" });
        self.blame_values(
            node,
            format_args!("expected {wanted} value{plural}, but this gives {found}"),
        )
    }

    /// Calls for one value of each of `operands` of `node`, with these types.
    pub(super) fn expect_each(
        &mut self,
        node: NodeId,
        operands: &[NodeId],
        wanted: &[Type],
    ) -> Result<()> {
        let (found, count, word) = (operands.len(), wanted.len(), self.function.op(node).word());
        let plural = if count == 1 { "" } else { "s" };
        self.require(
            node,
            found == count,
            format_args!("this `{word}` needs {count} value{plural}, not {found}"),
        )?;
        operands.iter().zip(wanted).try_for_each(|(&operand, &ty)| self.expect(operand, ty))
    }

    /// The one type of `operands`.
    pub(super) fn common_type(&mut self, operands: &[NodeId]) -> Result<Type> {
        let mut common = None;
        for &operand in operands {
            common = self.widen(common, self.place_of(operand)?);
        }
        let ty = common.map_or_else(|| self.type_of(operands[0]), Ok)?;
        for &operand in operands {
            self.expect(operand, ty)?;
        }
        Ok(ty)
    }

    /// The type that suits both `so_far` and a place, as far as those say and there is one.
    fn widen(&self, so_far: Option<Type>, place: u32) -> Option<Type> {
        let Place { ty, is_open, .. } = self.facts.places[place as usize];
        if !is_open && so_far.is_none_or(|known| known.suits(ty)) { Some(ty) } else { so_far }
    }

    /// The places in which the values of `branches` meet, unless none of them returns.
    pub(super) fn join(&mut self, branches: &[NodeId], is_dropped: bool) -> Result<Option<Span>> {
        let Some(first) = branches.iter().find_map(|&branch| self.facts.nodes[branch].places)
        else {
            return Ok(None);
        };
        let (start, count) =
            (self.facts.places.len() as u32, if is_dropped { 0 } else { first.len() });
        for &branch in branches.iter().filter(|_| !is_dropped) {
            if let Some(places) = self.facts.nodes[branch].places {
                self.expect_count(branch, places, count)?;
            }
        }
        for index in 0..count as u32 {
            let place_in =
                |this: &Self, branch: NodeId| Some(this.facts.nodes[branch].places?.start + index);
            let places = branches.iter().filter_map(|&branch| place_in(self, branch));
            let common = places.fold(None, |common, place| self.widen(common, place));
            let ty = common.unwrap_or(self.facts.places[(first.start + index) as usize].ty);
            self.facts.places.push(Place { ty, is_open: common.is_none(), follows: 0 });
            for &branch in branches {
                let Some(place) = place_in(self, branch) else { continue };
                self.suit(branch, place, ty)?;
                if common.is_none() {
                    self.facts.places[place as usize].follows = start + index;
                }
            }
        }
        Ok(Some(Span { start, end: start + count as u32 }))
    }

    /// The places of a `values`, each of which is open if that of its operand is.
    pub(super) fn gather(&mut self, operands: &[NodeId]) -> Result<Span> {
        let start = self.facts.places.len() as u32;
        for &operand in operands {
            let (from, to) = (self.place_of(operand)? as usize, self.facts.places.len() as u32);
            let place = self.facts.places[from];
            self.facts.places.push(Place { follows: 0, ..place });
            if place.is_open {
                self.facts.places[from].follows = to;
            }
        }
        Ok(Span { start, end: self.facts.places.len() as u32 })
    }

    /// Gives each place the type of the one that it follows, and checks that each number fits.
    pub(super) fn settle_literals(&mut self) -> Result<()> {
        let places = &mut self.facts.places;
        for index in (0..places.len()).rev() {
            if places[index].follows != 0 {
                places[index].ty = places[places[index].follows as usize].ty;
            }
        }
        for &literal in &self.facts.literals {
            if let Op::Int(number, _) = *self.function.op(literal) {
                let ty = self.facts.places[self.place_of(literal)? as usize].ty;
                self.require(
                    literal,
                    ty.holds(number),
                    format_args!("{number} does not fit `{ty}`"),
                )?;
            }
        }
        Ok(())
    }
}
