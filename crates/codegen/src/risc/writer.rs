//! Writing instructions, as bytes or as text. What fits no form is expanded into what does, in the
//! same way for both.

use sedge_asm::{Buffer, Expression, Label, Listing, Output, Relocation, Target};
use sedge_dag::{Error, IntCondition, Result};

use super::{Form, Isa, reach};
use crate::mir::{Inst, Opcode, Reg};
use crate::select::Address;

/// The most bytes that are added to a symbol in its relocation. Further out, the sum might lie
/// beyond an instruction's reach although the symbol does not.
pub(super) const MAX_ADDEND: i64 = 1 << 20;

/// Where instructions go.
pub trait Sink: Output + Sized {
    /// The size of the smallest form that is written. An assembler finds the short ones by itself.
    const SMALLEST: u8;

    /// Appends `inst` in a form that fits, whose bits are `word`.
    fn form<T: Isa>(&mut self, form: &Form, word: u32, inst: &Inst, value: Expression);

    /// Appends a jump or a conditional branch to `label`, at most `distance` bytes away.
    fn branch<T: Isa>(
        out: &mut Writer<'_, T, Self>,
        inst: &Inst,
        word: u32,
        label: Label,
        distance: u32,
    );

    /// Appends `bytes`, which may be none, under a `relocation`; or the one word that asks for both.
    fn abbreviated(&mut self, word: &str, relocation: Relocation, value: Expression, bytes: &[u8]);
}

impl Sink for Buffer {
    const SMALLEST: u8 = 2;

    #[inline]
    fn form<T: Isa>(&mut self, form: &Form, word: u32, inst: &Inst, value: Expression) {
        if inst.relocation != 0
            && let Some(relocation) = T::TABLE.relocation(form, inst)
        {
            self.fixup(0, relocation, value);
        }
        self.first_bytes(&word.to_le_bytes(), form.size.into());
    }

    #[inline]
    fn branch<T: Isa>(out: &mut Writer<'_, T, Self>, inst: &Inst, word: u32, label: Label, _: u32) {
        out.sink.branch(out.target.branch(inst, word), Target::Label(label));
    }

    #[inline]
    fn abbreviated(&mut self, _: &str, relocation: Relocation, value: Expression, bytes: &[u8]) {
        self.fixup(0, relocation, value);
        self.bytes(bytes);
    }
}

impl Sink for Listing<'_> {
    const SMALLEST: u8 = 4;

    fn form<T: Isa>(&mut self, form: &Form, _: u32, inst: &Inst, value: Expression) {
        T::TABLE.print(form, inst, value, self);
    }

    fn branch<T: Isa>(
        out: &mut Writer<'_, T, Self>,
        inst: &Inst,
        word: u32,
        label: Label,
        distance: u32,
    ) {
        let forms = out.target.branch(inst, word).forms;
        // An assembler's sizes may differ from ours, so only half of the reach is counted on.
        let is_near = forms.iter().any(|form| form.size == 4 && distance >> (form.reach - 2) == 0);
        let there = Expression::new(Target::Label(label), 0);
        if is_near {
            out.relocated(*inst, reach::PLAIN, there);
        } else if inst.opcode == T::COMMON.goto {
            T::far_jump(out, there);
        } else {
            out.unless(T::negate(inst), |out| {
                out.branch(Inst::new(T::COMMON.goto, 0, &[]), label, distance)
            });
        }
    }

    fn abbreviated(&mut self, word: &str, _: Relocation, value: Expression, _: &[u8]) {
        write!(self, "\t{word} ");
        self.expression(value);
        self.text("\n");
    }
}

/// Writes the instructions of a target to a sink.
pub struct Writer<'a, T, O> {
    pub target: &'a T,
    pub sink: &'a mut O,
    /// The size of the smallest form to write.
    pub smallest: u8,
    /// The first instruction that could not be written.
    unfit: Option<Opcode>,
}

impl<'a, T: Isa, O: Sink> Writer<'a, T, O> {
    #[inline]
    pub fn new(target: &'a T, sink: &'a mut O) -> Self {
        Self { target, sink, smallest: O::SMALLEST, unfit: None }
    }

    /// Fails if anything could not be written.
    #[inline]
    pub fn finish(self) -> Result<()> {
        let name = |opcode| T::TABLE.info(opcode).name;
        self.unfit
            .map_or(Ok(()), |it| Err(Error::Internal(format!("no form of `{}` fits", name(it)))))
    }

    #[inline]
    pub fn put(&mut self, inst: Inst) {
        self.write(&inst, Expression::default());
    }

    /// An instruction of these registers and this immediate.
    pub fn op(&mut self, opcode: Opcode, width: u8, regs: &[Reg], immediate: i64) {
        self.put(Inst::new(opcode, width, regs).with_immediate(immediate));
    }

    /// An instruction whose symbol is `value`, reached in the way that has this `code`.
    pub fn relocated(&mut self, inst: Inst, code: u8, value: Expression) {
        self.write(&Inst { relocation: code, ..inst }, value);
    }

    /// `inst`, whose symbol, if it has a relocation, is `value`.
    pub fn write(&mut self, inst: &Inst, value: Expression) {
        match T::TABLE.find(inst, self.target.features(), self.smallest) {
            Some((form, word)) => self.sink.form::<T>(form, word, inst, value),
            None if self.expand(inst, value) => {}
            None => self.unfit = self.unfit.or(Some(inst.opcode)),
        }
    }

    /// A jump or a conditional branch to `label`, which is at most `distance` bytes away.
    #[inline]
    pub fn branch(&mut self, inst: Inst, label: Label, distance: u32) {
        match T::TABLE.find(&inst, self.target.features(), 4) {
            Some((_, word)) => O::branch(self, &inst, word, label, distance),
            None => self.unfit = self.unfit.or(Some(inst.opcode)),
        }
    }

    /// What `write` writes, and before it a `branch` that skips it.
    pub fn unless(&mut self, branch: Inst, write: impl FnOnce(&mut Self)) {
        let skip = self.sink.new_label();
        self.branch(branch, skip, 0);
        write(self);
        self.sink.bind(skip);
    }

    /// A copy between registers, a spill or a reload.
    #[inline]
    pub(super) fn copy(&mut self, copy: &Inst) {
        if copy.regs[0] != copy.regs[1] {
            self.put(as_move::<T>(copy));
        }
    }

    /// A register in which to work out something for `inst`: its result if that is free until the end.
    pub fn spare_for(inst: &Inst) -> Reg {
        let [result, others @ ..] = inst.regs;
        let is_free = T::TABLE.info(inst.opcode).results & 1 != 0
            && T::PLATFORM.ints.contains(result)
            && !others.contains(&result);
        if is_free { result } else { T::SCRATCH }
    }

    #[inline(never)]
    fn expand(&mut self, inst: &Inst, value: Expression) -> bool {
        let (common, opcode) = (T::COMMON, inst.opcode);
        let ([first, second, _, _, base, _], stack) = (inst.regs, T::PLATFORM.stack_pointer);
        if opcode == common.address && inst.relocation == 0 {
            self.op(common.add_imm, 8, &[first, base], inst.displacement.into());
        } else if opcode == common.address
            && value.addend != 0
            && (inst.relocation == reach::ENTRY || value.addend.abs() >= MAX_ADDEND)
        {
            self.write(inst, Expression { addend: 0, ..value });
            self.op(common.add_imm, 8, &[first, first], value.addend);
        } else if opcode == common.patch {
            self.patch(inst, value);
        } else if opcode == common.raise {
            self.op(common.add_imm, 8, &[stack, first], inst.immediate);
            self.op(common.goto_indirect, 8, &[second], 0);
        } else if opcode == common.check_canary {
            let if_intact = T::compare(self, IntCondition::Eq, first, second);
            self.unless(if_intact, |out| {
                out.relocated(Inst::new(common.call, 8, &[]), reach::PLAIN, value)
            });
        } else if opcode == common.probe {
            let again = self.sink.label_here();
            self.put(touch_stack::<T>());
            self.op(common.add_imm, 8, &[stack, stack], -inst.immediate);
            let if_above = T::compare(self, IntCondition::Ugt, stack, first);
            self.branch(if_above, again, 0);
            self.op(common.mov, 8, &[stack, first], 0);
            self.put(touch_stack::<T>());
        } else {
            return T::expand(self, inst, value) || self.far_access(inst);
        }
        true
    }

    /// Writes a load or a store whose displacement is too large.
    fn far_access(&mut self, access: &Inst) -> bool {
        let (base, spare) = (access.regs[Inst::BASE], Self::spare_for(access));
        let low = T::low_offset(access.displacement, access.width);
        if base == Reg::NONE || low == access.displacement {
            return false;
        }
        self.op(
            T::COMMON.add_imm,
            8,
            &[spare, base],
            i64::from(access.displacement) - i64::from(low),
        );
        self.put(Address::at(spare).offset(low).apply(*access));
        true
    }

    fn patch(&mut self, patch: &Inst, value: Expression) {
        // The size is promised, so nothing may be shortened.
        self.smallest = 4;
        let padding = if patch.relocation == 0 { patch.displacement.into() } else { value.addend };
        let mut nops = vec![0; padding as usize];
        if patch.relocation != 0 {
            self.relocated(
                Inst::new(T::COMMON.call, 8, &[]),
                reach::PLAIN,
                Expression { addend: 0, ..value },
            );
        } else if patch.immediate != 0 {
            T::far_call(self, patch.immediate);
        }
        (T::ARCHITECTURE.fill_with_nops)(&mut nops);
        self.sink.bytes(&nops);
    }
}

/// Reads the word at the stack pointer, into no register.
pub(super) fn touch_stack<T: Isa>() -> Inst {
    Address::at(T::PLATFORM.stack_pointer).apply(Inst::new(T::COMMON.load, 8, &[Reg::NONE]))
}

/// The move, load or store that does an allocated `copy`.
#[inline]
pub fn as_move<T: Isa>(copy: &Inst) -> Inst {
    let ([to, from, ..], common) = (copy.regs, T::COMMON);
    let is_vector = |reg| T::PLATFORM.vectors.contains(reg);
    let (opcode, regs) = match (to, from) {
        (Reg::MEMORY, _) => {
            (if is_vector(from) { common.store_float } else { common.store }, [from, Reg::NONE])
        }
        (_, Reg::MEMORY) => {
            (if is_vector(to) { common.load_float } else { common.load }, [to, Reg::NONE])
        }
        _ => (if is_vector(to) { common.mov_float } else { common.mov }, [to, from]),
    };
    let mut inst = Inst { opcode, ..*copy };
    inst.regs[..2].copy_from_slice(&regs);
    inst
}
