//! From a `DIExpression` to the steps that compute a variable's value.

use gimli::constants::*;
use sedge_dag::Span;
use sedge_dag::debug::{Fragment, Step};

use crate::ir::{Metadata, operation};

/// The most words of an expression that is translated.
const MAX_WORDS: usize = 128;

/// The operations that have no operand of their own, and mean to LLVM what they do to DWARF.
const PLAIN: [DwOp; 24] = [
    DW_OP_deref,
    DW_OP_plus,
    DW_OP_minus,
    DW_OP_mul,
    DW_OP_div,
    DW_OP_mod,
    DW_OP_and,
    DW_OP_or,
    DW_OP_xor,
    DW_OP_shl,
    DW_OP_shr,
    DW_OP_shra,
    DW_OP_not,
    DW_OP_neg,
    DW_OP_abs,
    DW_OP_eq,
    DW_OP_ne,
    DW_OP_lt,
    DW_OP_le,
    DW_OP_gt,
    DW_OP_ge,
    DW_OP_dup,
    DW_OP_swap,
    DW_OP_over,
];

/// Appends the steps of `expression`, which takes `inputs`; or none, if it needs one that is
/// missing or does what cannot be told. If `is_address`, the first input is the variable's address.
pub(super) fn translate<T: Copy>(
    expression: Metadata<'_>,
    inputs: &[Option<Step<T>>],
    is_address: bool,
    out: &mut Vec<Step<T>>,
) -> (Fragment, Span) {
    let words = if let Metadata::Expression(words) = expression { words } else { &[] };
    let narrow = |bits| u32::try_from(bits).unwrap_or(u32::MAX);
    let (words, fragment) = match operations(words).last() {
        Some(&[operation::FRAGMENT, offset, size]) => {
            (&words[..words.len() - 3], Fragment { offset: narrow(offset), size: narrow(size) })
        }
        _ => (words, Fragment::WHOLE),
    };
    let start = out.len();
    if words.len() > MAX_WORDS || push_steps(words, inputs, is_address, out).is_none() {
        out.truncate(start);
    }
    (fragment, Span { start: start as u32, end: out.len() as u32 })
}

/// Each operation of `words`, with its operands.
fn operations(mut words: &[u64]) -> impl Iterator<Item = &[u64]> {
    use operation::*;
    const WITH_OPERAND: [DwOp; 4] =
        [DW_OP_constu, DW_OP_consts, DW_OP_plus_uconst, DW_OP_deref_size];
    std::iter::from_fn(move || {
        let count = match *words.first()? {
            FRAGMENT | CONVERT | SIGNED_BITS | UNSIGNED_BITS => 2,
            TAG_OFFSET | ENTRY_VALUE | ARGUMENT => 1,
            code => WITH_OPERAND.iter().any(|known| u64::from(known.0) == code).into(),
        };
        words.split_off(..words.len().min(count + 1))
    })
}

fn push_steps<T: Copy>(
    words: &[u64],
    inputs: &[Option<Step<T>>],
    is_address: bool,
    out: &mut Vec<Step<T>>,
) -> Option<()> {
    if !operations(words).any(|it| it[0] == operation::ARGUMENT) {
        match inputs.first() {
            Some(&first) => out.push(first?),
            // Only a constant needs no input.
            None => {
                _ = words.first().filter(|&&it| {
                    [DW_OP_constu, DW_OP_consts].map(|op| op.0.into()).contains(&it)
                })?
            }
        }
    }
    let (mut is_memory, mut converted_from) = (is_address, None);
    for words in operations(words) {
        let code = DwOp(u8::try_from(words[0]).unwrap_or(0));
        let before = converted_from.take();
        match *words {
            [operation::ARGUMENT, index] => out.push((*inputs.get(index as usize)?)?),
            [operation::TAG_OFFSET | operation::ENTRY_VALUE, _] => {}
            // Conversions come in pairs: from the value's own type, and to another.
            [operation::CONVERT, bits, encoding] => {
                let is_signed = encoding == DW_ATE_signed.0.into();
                before.inspect(|&from: &u64| {
                    Step::extend(from.min(bits), is_signed && from < bits, out)
                });
                converted_from = before.is_none().then_some(bits);
            }
            [kind @ (operation::SIGNED_BITS | operation::UNSIGNED_BITS), offset, size] => {
                out.extend(std::mem::take(&mut is_memory).then_some(Step::LOAD));
                out.extend([Step::Constant(offset as i64), Step::Apply(DW_OP_shr)]);
                Step::extend(size, kind == operation::SIGNED_BITS, out);
                return Some(());
            }
            [_] if code == DW_OP_stack_value => return Some(()),
            [_] if PLAIN.contains(&code) => out.push(Step::Apply(code)),
            [_] if (DW_OP_lit0..=DW_OP_lit31).contains(&code) => {
                out.push(Step::Constant((code.0 - DW_OP_lit0.0).into()))
            }
            [_, size @ 1..8] if code == DW_OP_deref_size => out.push(Step::LoadNarrow(size as u8)),
            [_, 8] if code == DW_OP_deref_size => out.push(Step::LOAD),
            [_, number] if code == DW_OP_plus_uconst => {
                out.extend([Step::Constant(number as i64), Step::ADD])
            }
            [_, number] if code == DW_OP_constu || code == DW_OP_consts => {
                out.push(Step::Constant(number as i64))
            }
            _ => return None,
        }
        // Unless it says that it gives a value, an expression that computes gives an address.
        if words[0] < operation::FRAGMENT {
            is_memory = is_address || code != DW_OP_deref;
        }
    }
    out.extend(is_memory.then_some(Step::LOAD));
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn steps(words: &[u64], is_address: bool) -> (Fragment, Vec<Step<char>>) {
        let (inputs, mut out) = (['a', 'b'].map(|it| Some(Step::Input(it))), Vec::new());
        (translate(Metadata::Expression(words), &inputs, is_address, &mut out).0, out)
    }

    #[test]
    fn an_expression_gives_an_address_unless_it_says_otherwise() {
        let [plus, load, value] =
            [DW_OP_plus_uconst, DW_OP_deref, DW_OP_stack_value].map(|it| it.0.into());
        let sum = [Step::Input('a'), Step::Constant(8), Step::ADD];
        let loaded = [&sum[..], &[Step::LOAD]].concat();
        assert_eq!(steps(&[], false).1, [Step::Input('a')]);
        assert_eq!(steps(&[], true).1, [Step::Input('a'), Step::LOAD]);
        assert_eq!(steps(&[plus, 8, value], false).1, sum);
        assert_eq!(steps(&[plus, 8], false).1, loaded);
        assert_eq!(steps(&[plus, 8, load], false).1, loaded);
        assert_eq!(steps(&[load], true).1, [Step::Input('a'), Step::LOAD, Step::LOAD]);
    }

    #[test]
    fn a_fragment_is_known_even_if_its_value_is_not() {
        let found = steps(&[operation::ARGUMENT, 2, operation::FRAGMENT, 32, 16], false);
        assert_eq!(found, (Fragment { offset: 32, size: 16 }, Vec::new()));
    }
}
