//! From locators to DWARF expressions.

use cranelift_entity::EntityRef;
use gimli::Register;
use gimli::write::Expression;
use sedge_dag::debug::{Fragment, Step, Storage};
use sedge_dag::module::Definition;

use super::{Address, UnitWriter};

pub(super) type Steps<'a> = &'a [Step<Storage>];

impl UnitWriter<'_> {
    /// The place of a variable, given those of some of its parts; nothing if none can be told.
    pub(super) fn place_of_parts(&self, parts: &mut [(Fragment, Steps<'_>)]) -> Option<Expression> {
        parts.sort_unstable_by_key(|part| part.0);
        let (mut out, mut done) = (Expression::new(), 0);
        let end_piece = |out: &mut Expression, bits: u32| match bits % 8 {
            0 => out.op_piece((bits / 8).into()),
            _ => out.op_bit_piece(bits.into(), 0),
        };
        for &(fragment, steps) in parts.iter().filter(|part| self.can_express(part.1)) {
            if fragment.offset < done || fragment.size == 0 {
                continue;
            } else if fragment.offset > done {
                end_piece(&mut out, fragment.offset - done);
            }
            match steps {
                &[Step::Input(Storage::Register(number))] => out.op_reg(Register(number)),
                [address @ .., last] if *last == Step::LOAD => self.push_value(address, &mut out),
                _ => {
                    self.push_value(steps, &mut out);
                    out.op(gimli::DW_OP_stack_value);
                }
            }
            if fragment != Fragment::WHOLE {
                end_piece(&mut out, fragment.size);
            }
            done = fragment.end();
        }
        (done != 0).then_some(out)
    }

    /// Whether `steps` need only what may be used. An undefined symbol would change the link.
    pub(super) fn can_express(&self, steps: Steps<'_>) -> bool {
        steps.iter().all(|step| match *step {
            Step::Input(Storage::EntryValue(_)) => !self.is_limited,
            Step::Address(symbol, _) => matches!(
                self.module.symbols[symbol].definition,
                Definition::Function(_) | Definition::Variable { .. }
            ),
            _ => true,
        })
    }

    /// Appends the operations that leave the value of `steps` on the stack.
    pub(super) fn push_value(&self, mut steps: Steps<'_>, out: &mut Expression) {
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
                    out.op_breg(Register(number), offset);
                    steps = after_offset;
                }
                Step::Input(Storage::Frame(address)) => {
                    out.op_fbreg(address.wrapping_add(offset));
                    steps = after_offset;
                }
                Step::Input(Storage::EntryValue(number)) => out.op_entry_value(in_register(number)),
                Step::Constant(number @ 0..) if rest.first() == Some(&Step::ADD) => {
                    out.op_plus_uconst(number as u64);
                    steps = &rest[1..];
                }
                Step::Constant(number @ 0..) => out.op_constu(number as u64),
                Step::Constant(number) => out.op_consts(number),
                Step::Address(symbol, offset) => {
                    out.op_addr(Address { symbol: symbol.index(), offset: offset as u64 }.into());
                    // The address of such a symbol is written as its offset in its block.
                    if self.module.symbols[symbol].thread_local.is_some() {
                        out.op(gimli::DW_OP_GNU_push_tls_address);
                    }
                }
                Step::Apply(operation) => out.op(operation),
                Step::LoadNarrow(size) => out.op_deref_size(size),
            }
        }
    }
}

pub(super) fn in_register(number: u16) -> Expression {
    let mut place = Expression::new();
    place.op_reg(Register(number));
    place
}
