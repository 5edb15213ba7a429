//! Selecting the `llvm.x86` intrinsics.

mod restated;
mod table;

pub(crate) use restated::restate;
use sedge_codegen::mir::{Extra, Inst, Opcode, Reg, RegClass, Traits};
use sedge_codegen::select::Moves;
use sedge_dag::{Error, Intrinsic, Op, Result, Type, Value};
use smallvec::SmallVec;
use table::{ENTRIES, Entry, Form};

use crate::select::{Address, Operand, Selector, natural_width};
use crate::table::{self as rows, Row};
use crate::{Condition, Features, X64, op, reg};

/// An intrinsic's id is its entry's index times this, plus which of the entry's names it has.
const MAX_NAMES: usize = 4;

/// The intrinsic with this name, if there are registers for its operands. Selection checks the
/// other features that it needs.
pub(crate) fn intrinsic(target: &X64, name: &[u8]) -> Option<Intrinsic> {
    let name = name.strip_prefix(b"llvm.x86.")?;
    if (name.starts_with(b"avx") || name.ends_with(b".256")) && !target.has(Features::AVX) {
        return None;
    }
    ENTRIES.iter().enumerate().find_map(|(index, entry)| {
        let alias = entry.names.iter().position(|known| known.as_bytes() == name)?;
        let has_effect = rows::info(entry.opcode(false)).traits.contains(Traits::SIDE_EFFECT);
        let is_pure =
            !has_effect && !entry.signature.contains('p') && !matches!(entry.form, Form::Carry(_));
        Some(Intrinsic { id: (index * MAX_NAMES + alias) as u32, is_pure })
    })
}

/// The intrinsic that loads or stores some lanes of the legal vector `ty`.
pub(crate) fn masked_access(target: &X64, op: Op, ty: Type) -> Option<Intrinsic> {
    let name = match (op, ty.element_bits()) {
        (Op::Load, 32) => "llvm.x86.avx.maskload.ps",
        (Op::Load, 64) => "llvm.x86.avx.maskload.pd",
        (Op::Store, 32) => "llvm.x86.avx.maskstore.ps",
        (Op::Store, 64) => "llvm.x86.avx.maskstore.pd",
        _ => return None,
    };
    intrinsic(target, name.as_bytes())
}

impl Entry {
    fn opcode(&self, has_avx: bool) -> Opcode {
        use Form::*;
        match self.form {
            Blend(_, opcode) if has_avx => opcode,
            Row(opcode)
            | Swapped(opcode)
            | Repeated(opcode)
            | Compare(opcode)
            | Shift(opcode, _)
            | Blend(opcode, _)
            | Test(opcode, _)
            | Order(opcode, _)
            | SwappedOrder(opcode, _)
            | Strings(opcode, _)
            | Gather(opcode)
            | Carry(opcode)
            | Clobbering(opcode)
            | Counter(opcode)
            | Random(opcode) => opcode,
        }
    }
}

/// One use of an intrinsic, whose types have been checked.
struct Use<'a> {
    opcode: Opcode,
    width: u8,
    arguments: &'a [Value],
    /// The register of each result, or [`Reg::NONE`] past the last.
    results: [Reg; 2],
}

impl<'a> Selector<'a> {
    pub(super) fn select_intrinsic(&mut self, value: Value) -> Result<()> {
        let id = self.graph[value].detail as usize;
        let entry = &ENTRIES[id / MAX_NAMES];
        let name = entry.names[id % MAX_NAMES];
        let Some(call) = self.checked_use(value, entry) else {
            return Err(Error::Invalid(format!("llvm.x86.{name} is called with the wrong types")));
        };
        let is_extended_predicate = |&predicate: &Value| self.graph.constant(predicate) > Some(7);
        let needs_avx = matches!(entry.form, Form::Compare(_))
            && call.arguments.last().is_some_and(is_extended_predicate);
        if !self.target.supports(call.opcode, call.width) || needs_avx && !self.has(Features::AVX) {
            return Err(Error::Unsupported(format!(
                "llvm.x86.{name} in a function whose target features lack its instruction"
            )));
        }
        self.emit_intrinsic(entry, &call);
        Ok(())
    }

    fn checked_use(&mut self, value: Value, entry: &Entry) -> Option<Use<'a>> {
        let (graph, opcode) = (self.graph, entry.opcode(self.has(Features::AVX)));
        let (arguments, (inputs, outputs)) =
            (graph.operands(value), entry.signature.split_once(':')?);
        let suits = |value: Value, letter: u8| match letter {
            b'v' => graph.ty(value).is_vector(),
            b'#' => graph.constant(value).is_some(),
            b'p' => graph.ty(value) == Type::ADDRESS,
            _ => graph.ty(value).is_word() && graph.ty(value) != Type::I1,
        };
        if arguments.len() != inputs.len()
            || !arguments.iter().zip(inputs.bytes()).all(|(&value, letter)| suits(value, letter))
        {
            return None;
        }
        let mut values = [None; 2];
        if graph.ty(value) != Type::NONE {
            values[0] = Some(value);
        } else {
            for projection in self.cx.projections(value) {
                *values.get_mut(graph[projection].detail as usize)? = Some(projection);
            }
        }
        let mut results = [Reg::NONE; 2];
        for (index, (value, result)) in values.into_iter().zip(&mut results).enumerate() {
            *result = match (value, outputs.as_bytes().get(index)) {
                (Some(value), Some(&letter)) if suits(value, letter) => self.result(value),
                (None, Some(b'i')) => self.temporary(Type::I64),
                (None, None) => Reg::NONE,
                _ => return None,
            };
        }
        let row = Row::of(self.target.pick(opcode));
        let size_of = |value: &Value| graph.ty(*value).bytes() as u8;
        let width = match entry.form {
            _ if row.widths == 0 => return Some(Use { opcode, width: 0, arguments, results }),
            Form::Order(..) | Form::SwappedOrder(..) => {
                graph.ty(arguments[0]).element().bytes() as u8
            }
            _ if row.widths >= 16 => {
                arguments.iter().chain(values.iter().flatten()).map(size_of).max()?
            }
            _ if inputs.ends_with('i') => size_of(arguments.last()?),
            _ => values[0].as_ref().map_or(4, size_of),
        };
        (row.widths & width != 0).then_some(Use { opcode, width, arguments, results })
    }

    fn emit_intrinsic(&mut self, entry: &Entry, call: &Use<'_>) {
        let Use { opcode, width, arguments, results: [result, second] } = *call;
        let mut operands = SmallVec::<[Operand; 5]>::new();
        for (&argument, letter) in arguments.iter().zip(entry.signature.bytes()) {
            operands.push(match (letter, self.graph.constant(argument)) {
                (b'#', Some(bits)) => Operand::Immediate((bits & 0xff) as i64),
                (b'p', _) if !matches!(entry.form, Form::Gather(_)) => {
                    Operand::Memory(self.address(argument))
                }
                _ => Operand::Value(argument),
            });
        }
        match entry.form {
            Form::Swapped(_) | Form::SwappedOrder(..) => operands.swap(0, 1),
            Form::Repeated(_) => operands.push(operands[0]),
            _ => {}
        }
        match entry.form {
            Form::Row(_)
            | Form::Swapped(_)
            | Form::Repeated(_)
            | Form::Compare(_)
            | Form::Blend(..) => {
                self.emit_row(opcode, width, result, &operands);
            }
            Form::Shift(_, by_register) => self.emit_shift(call, by_register),
            Form::Test(_, condition)
            | Form::Order(_, condition)
            | Form::SwappedOrder(_, condition) => {
                self.emit_row(opcode, width, Reg::NONE, &operands);
                self.emit_condition(result, condition);
            }
            Form::Strings(_, condition) => self.emit_strings(call, condition),
            Form::Gather(_) => self.emit_gather(call),
            Form::Carry(_) => {
                let (carry, terms) = (
                    self.reg(arguments[0]),
                    [1, 2].map(|at| Operand::Reg(self.reg(arguments[at]))),
                );
                self.emit_nested(op::ADD_IMM, 1, &[Operand::Reg(carry), Operand::Immediate(-1)]);
                self.emit_row(opcode, width, second, &terms);
                self.set(result, Condition::Below);
            }
            Form::Clobbering(_) => {
                let mut inst = Inst::new(opcode, width, &[]);
                if let Some(&Operand::Memory(address)) = operands.first() {
                    inst = address.apply(Inst::new(opcode, width, &[Reg::MEMORY]));
                }
                for (&argument, to) in arguments.iter().skip(1).zip([reg::RDX, reg::RAX]) {
                    self.move_to(to, argument);
                }
                inst.extra =
                    self.cx.mir.new_extra(Extra { defs: reg::VECTORS, ..Extra::default() });
                self.emit(inst);
            }
            Form::Counter(_) => self.emit_counter(call),
            Form::Random(_) => {
                self.emit_row(opcode, width, result, &[]);
                self.emit_condition(second, Condition::Below);
            }
        }
    }

    /// Makes the `i32` `result` say whether `condition` holds.
    fn emit_condition(&mut self, result: Reg, condition: Condition) {
        let byte = self.temporary(Type::I1);
        self.set(byte, condition);
        self.emit_row(op::MOVZX8, 4, result, &[Operand::Reg(byte)]);
    }

    fn emit_shift(&mut self, call: &Use<'_>, by_register: Opcode) {
        let (vector, count) = (Operand::Value(call.arguments[0]), call.arguments[1]);
        let (opcode, count) = match self.graph.constant(count) {
            Some(count) => (call.opcode, Operand::Immediate(count.min(255) as i64)),
            None => {
                let register = self.cx.mir.new_reg(RegClass::Vector, 16);
                self.emit_row(op::MOVD_FROM_INT, 4, register, &[Operand::Value(count)]);
                (by_register, Operand::Reg(register))
            }
        };
        self.emit_row(opcode, call.width, call.results[0], &[vector, count]);
    }

    fn emit_strings(&mut self, call: &Use<'_>, condition: Option<Condition>) {
        let (first, second, control) = match *call.arguments {
            [first, first_length, second, second_length, control] => {
                self.move_to(reg::RAX, first_length);
                self.move_to(reg::RDX, second_length);
                (first, second, control)
            }
            _ => (call.arguments[0], call.arguments[1], call.arguments[2]),
        };
        let inst =
            Inst::new(self.target.pick(call.opcode), 16, &[self.reg(first), self.reg(second)]);
        self.emit(
            inst.with_immediate(self.graph.constant(control).map_or(0, |bits| bits as u8).into()),
        );
        match condition {
            Some(condition) => self.emit_condition(call.results[0], condition),
            None if rows::info(call.opcode).defs.contains(reg::RCX) => {
                self.emit(Inst::copy(4, call.results[0], reg::RCX))
            }
            None => self.emit(Inst::copy(16, call.results[0], reg::XMM0)),
        }
    }

    /// The result, the indices and the mask must be in three different registers.
    fn emit_gather(&mut self, call: &Use<'_>) {
        let &[kept, base, indices, mask, scale] = call.arguments else { return };
        let (base, registers) = (self.reg(base), [0, 1, 2].map(reg::xmm));
        for (to, value) in registers.into_iter().zip([kept, indices, mask]) {
            self.move_to(to, value);
        }
        let [result, indices, mask] = registers;
        let scale = self.graph.constant(scale).map_or(1, |scale| scale as u8 | 8);
        let address = Address::at(base).indexed(indices, scale);
        self.emit(address.apply(Inst::new(call.opcode, call.width, &[result, result, mask, mask])));
        self.emit(Inst::copy(natural_width(self.graph.ty(kept)), call.results[0], result));
    }

    fn emit_counter(&mut self, call: &Use<'_>) {
        if let [number] = *call.arguments {
            self.move_to(reg::RCX, number);
        }
        self.emit(Inst::new(call.opcode, 0, &[]));
        let [low, high] = [reg::RAX, reg::RDX].map(|from| {
            let half = self.temporary(Type::I64);
            self.copy(Type::I64, half, from);
            half
        });
        if call.results[1] != Reg::NONE {
            self.copy(Type::I32, call.results[1], reg::RCX);
        }
        let high = self.emit_nested(op::SHL_IMM, 8, &[Operand::Reg(high), Operand::Immediate(32)]);
        self.emit_row(op::OR, 8, call.results[0], &[high, low].map(Operand::Reg));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_name_finds_its_own_entry() {
        let target = X64::new("x86-64-v3", "");
        for (index, entry) in ENTRIES.iter().enumerate() {
            assert!(entry.names.len() <= MAX_NAMES);
            for name in entry.names {
                let found = intrinsic(&target, format!("llvm.x86.{name}").as_bytes()).unwrap();
                assert_eq!(found.id as usize / MAX_NAMES, index, "{name}");
            }
        }
    }

    #[test]
    fn what_touches_memory_or_state_is_not_pure() {
        let is_pure =
            |name: &str| intrinsic(&X64::new("x86-64-v3", ""), name.as_bytes()).unwrap().is_pure;
        assert!(is_pure("llvm.x86.sse2.pavg.b"));
        assert!(!is_pure("llvm.x86.avx.maskload.ps") && !is_pure("llvm.x86.rdtsc"));
    }
}
