//! From locators to DWARF expressions.

use cranelift_entity::EntityRef;
use gimli::constants::*;
use sedge_dag::debug::{Fragment, Step, Storage};
use sedge_dag::module::Definition;

use super::tree::Expression;
use super::{Address, Table, UnitWriter};

pub(super) type Steps<'a> = &'a [Step<Storage>];

/// How many registers, and how many constants, have an operation of their own.
const SHORT_FORMS: u8 = 32;

impl UnitWriter<'_, '_> {
    /// The place of a variable, given those of some of its parts; nothing if none can be told.
    pub(super) fn place_of_parts(
        &mut self,
        parts: &mut [(Fragment, Steps<'_>)],
    ) -> Option<Expression> {
        parts.sort_unstable_by_key(|part| part.0);
        let (start, mut done) = (self.tree.expressions.end(), 0);
        for &(fragment, steps) in &*parts {
            if fragment.offset < done || fragment.size == 0 || !self.can_express(steps) {
                continue;
            }
            let out = &mut self.tree.expressions;
            if fragment.offset > done {
                end_piece(fragment.offset - done, out);
            }
            match steps {
                &[Step::Input(Storage::Register(number))] => in_register(number, out),
                [address @ .., last] if *last == Step::LOAD => {
                    self.push_value(address);
                }
                _ => {
                    self.push_value(steps);
                    self.tree.expressions.byte(DW_OP_stack_value.0);
                }
            }
            if fragment != Fragment::WHOLE {
                end_piece(fragment.size, &mut self.tree.expressions);
            }
            done = fragment.end();
        }
        (done != 0).then(|| start..self.tree.expressions.end())
    }

    /// Whether `steps` need only what may be used. An undefined symbol would change the link.
    pub(super) fn can_express(&self, steps: Steps<'_>) -> bool {
        steps.iter().all(|step| match *step {
            Step::Input(Storage::EntryValue(_)) => !self.keeps_to_version_4,
            Step::Address(symbol, _)
                if self.module.symbols[symbol].thread_local.is_some()
                    && !self.finds_thread_locals =>
            {
                false
            }
            Step::Address(symbol, _) => matches!(
                self.module.symbols[symbol].definition,
                Definition::Function(_) | Definition::Variable { .. }
            ),
            _ => true,
        })
    }

    /// Appends the operations that leave the value of `steps` on the stack.
    pub(super) fn push_value(&mut self, mut steps: Steps<'_>) -> Expression {
        let out = &mut self.tree.expressions;
        let start = out.end();
        while let [first, rest @ ..] = steps {
            let (offset, after_offset) = match *rest {
                [Step::Constant(offset), add, ref after @ ..] if add == Step::ADD => {
                    (offset, after)
                }
                _ => (0, rest),
            };
            steps = rest;
            match *first {
                Step::Input(Storage::Register(number)) => {
                    numbered([DW_OP_breg0, DW_OP_bregx], number.into(), out);
                    out.signed(offset);
                    steps = after_offset;
                }
                Step::Input(Storage::Frame(address)) => {
                    out.byte(DW_OP_fbreg.0);
                    out.signed(address.wrapping_add(offset));
                    steps = after_offset;
                }
                Step::Input(Storage::EntryValue(number)) => {
                    let is_standard = self.sections.version >= 5;
                    out.byte(if is_standard {
                        DW_OP_entry_value.0
                    } else {
                        DW_OP_GNU_entry_value.0
                    });
                    let length = out.end();
                    out.byte(0);
                    in_register(number, out);
                    out.bytes[length] = (out.end() - length - 1) as u8;
                }
                Step::Constant(number @ 0..) if rest.first() == Some(&Step::ADD) => {
                    out.byte(DW_OP_plus_uconst.0);
                    out.unsigned(number as u64);
                    steps = &rest[1..];
                }
                Step::Constant(number @ 0..) => {
                    numbered([DW_OP_lit0, DW_OP_constu], number as u64, out);
                }
                Step::Constant(number) => {
                    out.byte(DW_OP_consts.0);
                    out.signed(number);
                }
                Step::Address(symbol, offset) => {
                    out.byte(DW_OP_addr.0);
                    out.address(Address { symbol: symbol.index(), offset: offset as u64 });
                    // The address of such a symbol is written as its offset in its block.
                    if self.module.symbols[symbol].thread_local.is_some() {
                        out.byte(DW_OP_GNU_push_tls_address.0);
                    }
                }
                Step::Apply(operation) => out.byte(operation.0),
                Step::LoadNarrow(size) => out.put(&[DW_OP_deref_size.0, size]),
            }
        }
        start..out.end()
    }
}

pub(super) fn in_register(number: u16, out: &mut Table) {
    numbered([DW_OP_reg0, DW_OP_regx], number.into(), out);
}

/// One of a run of operations that starts at `first`, or else the `general` one with an operand.
fn numbered([first, general]: [DwOp; 2], number: u64, out: &mut Table) {
    if number < SHORT_FORMS.into() {
        out.byte(first.0 + number as u8);
    } else {
        out.byte(general.0);
        out.unsigned(number);
    }
}

fn end_piece(bits: u32, out: &mut Table) {
    if bits.is_multiple_of(8) {
        out.byte(DW_OP_piece.0);
        out.unsigned((bits / 8).into());
    } else {
        out.byte(DW_OP_bit_piece.0);
        out.unsigned(bits.into());
        out.unsigned(0);
    }
}
