//! An instruction table as `sedge_rules::table` writes it, and finding the form that fits.

use sedge_asm::parse::Cursor;
use sedge_asm::{Buffer, Expression, Listing, Relocation};

use super::Parsed;
use crate::abi::Opcodes;
use crate::mir::{Inst, InstInfo, Opcode, Reg};

/// Stands for a field in a form's syntax.
pub(super) const FIELD_MARK: char = '\u{1}';

/// One kind of operand of a target's instructions. `reg` is the register at the field's position.
pub trait Field: Copy + 'static {
    /// The field's bits, if it can hold what `inst` has for it. A symbol's are zero.
    fn encode(self, reg: Reg, inst: &Inst) -> Option<u32>;

    /// The relocation that fills the field with a symbol that is reached as `inst` says, if any can.
    fn relocation(self, inst: &Inst) -> Option<Relocation>;

    /// Appends the operand. `value` is the symbol of an instruction that has a relocation.
    fn print(self, reg: Reg, inst: &Inst, value: Expression, out: &mut Listing<'_>);

    /// Reads the operand into `parsed`, unless the text is something else.
    fn read(
        self,
        position: usize,
        cursor: &mut Cursor<'_>,
        parsed: &mut Parsed,
        out: &mut Buffer,
    ) -> Option<()>;
}

/// A target's instructions.
pub struct Table<F: 'static> {
    /// Both by opcode.
    pub infos: &'static [InstInfo],
    pub rows: &'static [Row],
    pub forms: &'static [Form],
    pub fields: &'static [F],
    /// The indices of the forms, in the order of their mnemonics.
    pub by_mnemonic: &'static [u16],
    pub text: &'static str,
}

/// What [`InstInfo`] does not say of an opcode.
pub struct Row {
    /// Where its forms start and end.
    pub forms: [u16; 2],
    /// The positions that may read the zero register, as a mask.
    pub takes_zero: u8,
    /// Whether operand 0 is a vector register.
    pub gives_vector: bool,
}

/// One way to write an instruction.
pub struct Form {
    pub bits: u32,
    pub needs: u32,
    /// Where in [`Table::text`] the mnemonic starts; its length, and that of the syntax after it.
    pub text: u32,
    pub lengths: [u8; 2],
    /// Zero if only the assembler knows the form.
    pub opcode: u16,
    /// Zero if any will do.
    pub width: u8,
    /// Zero for a pseudo-instruction.
    pub size: u8,
    /// For each of so many fields, its index and the position of its register.
    pub count: u8,
    pub fields: [[u8; 2]; 6],
}

/// The opcodes that shared code selects. Operands are in the usual order, results first.
#[derive(Clone, Copy)]
pub struct Common {
    /// Makes any immediate, and any address.
    pub number: Opcode,
    pub address: Opcode,
    /// Arithmetic in which the stack pointer may take part. `add_imm` takes any immediate, and
    /// `align_down` clears as many low bits as its immediate says.
    pub add: Opcode,
    pub add_imm: Opcode,
    pub sub: Opcode,
    pub align_down: Opcode,
    /// Copies within a class of registers, and of bits into and out of a vector register.
    pub mov: Opcode,
    pub mov_float: Opcode,
    pub to_float: Opcode,
    pub from_float: Opcode,
    /// Accesses of `width` bytes at any displacement. Loads extend to the whole register.
    pub load: Opcode,
    pub load_signed: Opcode,
    pub load_float: Opcode,
    pub store: Opcode,
    pub store_float: Opcode,
    pub goto: Opcode,
    pub goto_indirect: Opcode,
    /// Its immediate says how many bytes of arguments it pops.
    pub ret: Opcode,
    pub trap: Opcode,
    pub debug_trap: Opcode,
    /// Calls the anchor, which does not return, unless the two operands are equal.
    pub check_canary: Opcode,
    /// Lowers the stack pointer to operand 0, touching the stack as often as the immediate says.
    pub probe: Opcode,
    /// Does nothing, but lists registers for the frame to save.
    pub clobber: Opcode,
    /// These are as in [`Opcodes`].
    pub call: Opcode,
    pub call_indirect: Opcode,
    pub tail: Opcode,
    pub tail_indirect: Opcode,
    pub patch: Opcode,
    pub raise: Opcode,
    pub stack_allocate: Opcode,
    pub inline_asm: Opcode,
}

impl Common {
    /// Those that a [`Platform`](crate::abi::Platform) lists.
    pub const fn of_platform(self) -> Opcodes {
        let Self { call, call_indirect, tail, tail_indirect, patch, raise, .. } = self;
        let Self { mov: copy, stack_allocate, inline_asm, .. } = self;
        Opcodes {
            copy,
            call,
            call_indirect,
            tail,
            tail_indirect,
            patch,
            raise,
            stack_allocate,
            inline_asm,
        }
    }
}

impl<F: Field> Table<F> {
    #[inline]
    pub fn info(&self, opcode: Opcode) -> &'static InstInfo {
        &self.infos[usize::from(opcode.0)]
    }

    #[inline]
    pub fn row(&self, opcode: Opcode) -> &'static Row {
        &self.rows[usize::from(opcode.0)]
    }

    /// The first real form of at least `size` bytes that fits `inst` and the features, and its bits.
    #[inline]
    pub fn find(&self, inst: &Inst, features: u32, size: u8) -> Option<(&'static Form, u32)> {
        let [start, end] = self.row(inst.opcode).forms.map(usize::from);
        self.forms[start..end].iter().find_map(|form| {
            let suits = (form.width == inst.width || form.width == 0)
                && form.size >= size
                && form.needs & !features == 0;
            Some((form, if suits { self.encode(form, inst)? } else { return None }))
        })
    }

    /// Whether `inst` is one instruction as it stands, given every feature.
    #[inline]
    pub fn fits(&self, inst: &Inst) -> bool {
        self.find(inst, u32::MAX, 4).is_some()
    }

    /// The bits of `inst` in this form, if it fits.
    #[inline]
    pub fn encode(&self, form: &Form, inst: &Inst) -> Option<u32> {
        if inst.relocation != 0 {
            self.relocation(form, inst)?;
        }
        self.fields_of(form).try_fold(form.bits, |word, (field, at)| {
            Some(word | field.encode(inst.regs[at], inst)?)
        })
    }

    /// The relocation that this form takes for the symbol of `inst`.
    pub fn relocation(&self, form: &Form, inst: &Inst) -> Option<Relocation> {
        self.fields_of(form).find_map(|(field, _)| field.relocation(inst))
    }

    /// Each field of `form`, with the position of its register.
    #[inline]
    pub fn fields_of(&self, form: &Form) -> impl Iterator<Item = (F, usize)> {
        let fields = form.fields[..form.count.into()].iter();
        fields.map(|&[field, position]| (self.fields[usize::from(field)], position.into()))
    }

    /// The mnemonic and the syntax of `form`.
    pub fn text_of(&self, form: &Form) -> (&'static str, &'static str) {
        let [mnemonic, syntax] = form.lengths.map(usize::from);
        self.text[form.text as usize..][..mnemonic + syntax].split_at(mnemonic)
    }

    /// The forms that have this mnemonic.
    pub fn named(&self, mnemonic: &str) -> impl Iterator<Item = &'static Form> {
        let form = |&index: &u16| &self.forms[usize::from(index)];
        let start = self.by_mnemonic.partition_point(|it| self.text_of(form(it)).0 < mnemonic);
        self.by_mnemonic[start..]
            .iter()
            .map(form)
            .take_while(move |it| self.text_of(it).0 == mnemonic)
    }

    /// Appends `inst` in this form, as a line.
    pub fn print(&self, form: &Form, inst: &Inst, value: Expression, out: &mut Listing<'_>) {
        let (mnemonic, syntax) = self.text_of(form);
        write!(out, "\t{mnemonic}{}", if syntax.is_empty() { "" } else { " " });
        let mut fields = self.fields_of(form);
        for piece in syntax.split(FIELD_MARK) {
            out.text(piece);
            if let Some((field, position)) = fields.next() {
                field.print(inst.regs[position], inst, value, out);
            }
        }
        out.text("\n");
    }
}
