//! Loads, stores and copies, and the addresses that they take.

use sedge_dag::module::Definition;
use sedge_dag::{Node, Op, Type, Value};

use super::values::small_offset;
use super::writer::MAX_ADDEND;
use super::{Isa, Selects, Values};
use crate::abi::{Abi, Platform};
use crate::mir::{Anchor, Inst, Reg, RegClass};
use crate::select::{Address, Moves, Selector, anchor_of, is_sum};

/// The most bytes that are copied without a call.
const MAX_INLINE_COPY: u32 = 128;

/// The most registers for far fields that may be promised at once.
const MAX_FAR_BASES: usize = 8;

/// How many bytes are loaded or stored for a `ty`, outside the graph's own accesses.
#[inline]
fn access_width<T: Isa>(ty: Type) -> u8 {
    (ty.bytes() as u8).max(if ty.is_int() { 1 } else { T::SMALLEST_FLOAT })
}

impl<'a, S: Selects<'a>> Moves<'a> for S {
    const PLATFORM: &'static Platform = S::Isa::PLATFORM;

    #[inline]
    fn home_of(ty: Type) -> (RegClass, u8) {
        if ty.is_int() { (RegClass::Int, 8) } else { (RegClass::Vector, ty.bytes().max(8) as u8) }
    }

    fn has_vector_registers(&self) -> bool {
        !(Self::PLATFORM.vectors - self.target().unavailable()).is_empty()
    }

    #[inline]
    fn move_to(&mut self, to: Reg, value: Value) {
        let ty = self.graph.ty(value);
        let changes_class = !ty.is_int() && Self::PLATFORM.ints.contains(to);
        match if changes_class { None } else { self.maker(value) } {
            Some(mut maker) => {
                maker.regs[0] = to;
                self.emit(maker);
            }
            None => {
                let from = self.reg(value);
                self.copy(ty, to, from);
            }
        }
    }

    /// A convention may have a float in an integer register.
    #[inline]
    fn copy(&mut self, ty: Type, to: Reg, from: Reg) {
        let (ints, width) = (Self::PLATFORM.ints, ty.bytes().max(4) as u8);
        self.emit(match ty.is_int() {
            false if ints.contains(to) => Inst::new(S::Isa::COMMON.from_float, width, &[to, from]),
            false if ints.contains(from) => Inst::new(S::Isa::COMMON.to_float, width, &[to, from]),
            _ => Inst::copy(Self::home_of(ty).1, to, from),
        });
    }

    fn move_bits(&mut self, width: u8, to: Reg, from: Reg) {
        self.emit(Inst::new(S::Isa::COMMON.from_float, width, &[to, from]));
    }

    fn address(&mut self, value: Value) -> Address {
        Address::at(self.reg(value))
    }

    fn address_of(&mut self, access: Value) -> Address {
        let node = &self.graph[access];
        let ty = if node.op == Op::Store { self.graph.ty(node.operand(1)) } else { node.ty };
        let (mut base, mut offset, size) = (node.operand(0), 0, ty.bytes() as u8);
        for _ in 0..2 {
            let sum = &self.graph[base];
            if is_sum(sum)
                && let Some(bits) = self.graph.constant(sum.operand(1))
                && S::Isa::takes_offset((bits as i64).wrapping_add(offset), size)
                && self.is_worth_folding(base, sum)
            {
                (base, offset) = (sum.operand(0), (bits as i64).wrapping_add(offset));
            }
        }
        let (node, offset) = (self.graph[base], offset as i32);
        if let Some((anchor, own_offset)) = anchor_of(&node).zip(small_offset(&node)) {
            let total = own_offset + offset;
            if is_named(self, &node, anchor, total, size) {
                return Address::anchored(anchor).offset(total);
            } else if S::Isa::takes_offset(total.into(), size) {
                return Address::at(self.anchor_reg(anchor)).offset(total);
            }
        } else if offset == 0
            && is_sum(&node)
            && let Some(address) = far_field(self, &node, size).or_else(|| self.indexed(base, size))
        {
            return address;
        }
        Address::at(self.reg(base)).offset(offset)
    }

    #[inline]
    fn address_taker(&self, to: Reg, address: Address) -> Inst {
        address.apply(Inst::new(S::Isa::COMMON.address, 8, &[to]))
    }

    #[inline]
    fn loader(&self, ty: Type, to: Reg, from: Address) -> Inst {
        let opcode = if ty.is_int() { S::Isa::COMMON.load } else { S::Isa::COMMON.load_float };
        from.apply(Inst::new(opcode, access_width::<S::Isa>(ty), &[to]))
    }

    #[inline]
    fn store_to(&mut self, ty: Type, to: Address, from: Reg) {
        let opcode = if ty.is_int() { S::Isa::COMMON.store } else { S::Isa::COMMON.store_float };
        self.emit(to.apply(Inst::new(opcode, access_width::<S::Isa>(ty), &[from])));
    }

    #[inline]
    fn store_value(&mut self, to: Address, value: Value) {
        let node = self.graph[value];
        if node.op == Op::FloatConst && matches!(node.ty.bits(), 32 | 64) && node.float_bits() == 0
        {
            return self.store_to(node.ty.as_int(), to, Reg::NONE);
        }
        let from = self.reg_or_zero(value);
        self.store_to(node.ty, to, from);
    }

    fn load_exactly(&mut self, ty: Type, bytes: u32, to: Reg, from: Address) {
        if ty.is_int() || bytes >= 4 {
            let width = bytes.min(ty.bytes()) as u8;
            return self.emit(Inst { width, ..self.loader(ty, to, from) });
        }
        let bits = self.temporary(Type::I32);
        self.load_from(Type::int(8 * bytes), bits, from);
        self.emit(Inst::new(S::Isa::COMMON.to_float, 4, &[to, bits]));
    }

    fn store_exactly(&mut self, ty: Type, to: Address, from: Reg) {
        if ty.is_int() || ty.bytes() >= 4 {
            return self.store_to(ty, to, from);
        }
        let bits = self.temporary(Type::I32);
        self.move_bits(4, bits, from);
        self.store_to(ty.as_int(), to, bits);
    }

    fn copy_memory(&mut self, to: Address, from: Address, size: u32) {
        if size > MAX_INLINE_COPY {
            let arguments =
                [self.take_address(to), self.take_address(from), self.number(size.into())];
            let registers = self.rules(Default::default()).int_arguments;
            registers.iter().zip(arguments).for_each(|(&to, from)| self.copy(Type::I64, to, from));
            return super::calls::call_runtime(self, "memcpy", &registers[..3]);
        }
        let mut done = 0;
        while done < size {
            let width = 1 << (size - done).min(8).ilog2();
            let (ty, piece) = (Type::int(8 * width), self.temporary(Type::I64));
            self.load_from(ty, piece, from.offset(done as i32));
            self.store_to(ty, to.offset(done as i32), piece);
            done += width;
        }
    }

    fn read_flags(&mut self, condition: u8, result: Reg) {
        self.set_from_flags(condition, result);
    }
}

/// The `sum` of a pointer and a number that is too large for an access of `size` bytes, from a
/// register that the neighbouring fields share. [`make_far_bases`] fills that register.
fn far_field<'a, S: Selects<'a>>(selector: &mut S, sum: &Node, size: u8) -> Option<Address> {
    let (graph, base) = (selector.graph, sum.operand(0));
    let offset = graph.constant(sum.operand(1)).filter(|&bits| bits < 1 << 24)? as i32;
    let low = S::Isa::low_offset(offset, size);
    let is_apt = matches!(graph[base].op, Op::Argument | Op::Param | Op::Load)
        && selector.use_count(base) > 2
        && graph.managed.is_empty()
        && !S::Isa::takes_offset(offset.into(), size);
    if !is_apt {
        return None;
    }
    let reg = match selector.far_bases.iter().find(|far| (far.0, far.1) == (base, offset - low)) {
        Some(far) => far.2,
        None if selector.far_bases.len() == MAX_FAR_BASES => return None,
        None => {
            let reg = selector.temporary(Type::ADDRESS);
            selector.reg(base);
            selector.far_bases.push((base, offset - low, reg));
            reg
        }
    };
    Some(Address::at(reg).offset(low))
}

/// Fills the registers that [`far_field`] has promised, for the pointers that `is_new` says have
/// just been made.
#[inline]
pub(super) fn make_far_bases<'a, S: Selects<'a>>(selector: &mut S, is_new: impl Fn(Value) -> bool) {
    while let Some(at) = selector.far_bases.iter().position(|far| is_new(far.0)) {
        let (base, high, reg) = selector.far_bases.swap_remove(at);
        let add = Inst::new(S::Isa::COMMON.add_imm, 8, &[reg, selector.reg(base)]);
        selector.emit(add.with_immediate(high.into()));
    }
}

/// Whether an access of `size` bytes is to name `anchor`, which `node` is the address of, and not
/// take that address from a register.
#[inline]
fn is_named<'a, S: Selects<'a>>(
    selector: &S,
    node: &Node,
    anchor: Anchor,
    offset: i32,
    size: u8,
) -> bool {
    let Anchor::Symbol(symbol) = anchor else { return node.op == Op::Slot };
    let data = &selector.module.symbols[symbol];
    // Several parts of a large variable share its address, and a loop keeps that in a register.
    let is_small = match &data.definition {
        Definition::Variable { contents, .. } => contents.size <= 16,
        _ => offset == 0,
    };
    is_small
        && selector.flow.loop_of(selector.block()).is_none()
        && selector.is_near(anchor)
        && data.align >= size.into()
        && offset % i32::from(size) == 0
        && i64::from(offset).abs() < MAX_ADDEND
}
