//! Module constants as bytes and references for the linker.

use std::cell::Cell;

use sedge_dag::module::{Data, Reference};
use sedge_dag::{Image, Result, Symbol};

use super::{ModuleMap, invalid, unsupported};
use crate::ir::{self, BinaryOp, CastOp, Constant, GlobalKind, Type, TypeId};
use crate::limits;

/// The most operations in one constant expression, counting shared ones at each use.
const EXPRESSION_SIZE: u32 = 1 << 16;
/// What each member of an initializer counts as, in bytes, besides its own size.
const MEMBER_COST: u64 = 8;
/// What each step in evaluating an expression counts as: about the size of the reference it makes.
const STEP_COST: u64 = 48;
/// An array of at least this many bytes stays in the reader's memory.
const SHARED_BYTES: usize = 4096;

/// `target + addend - base`: all that a linker can compute.
#[derive(Clone, Copy, Default)]
struct Sum {
    target: Option<Symbol>,
    base: Option<Symbol>,
    /// Sign-extended from the width of the expression.
    addend: i64,
    accepts_stub: bool,
}

impl Sum {
    fn number(addend: i64) -> Self {
        Self { addend, ..Self::default() }
    }

    fn address(symbol: Symbol) -> Self {
        Self { target: Some(symbol), ..Self::default() }
    }

    fn as_number(self) -> Option<i64> {
        (self.target.is_none() && self.base.is_none()).then_some(self.addend)
    }

    fn negated(self) -> Self {
        Self { target: self.base, base: self.target, addend: self.addend.wrapping_neg(), ..self }
    }

    fn plus(mut self, mut other: Self) -> Option<Self> {
        if self.target == other.base {
            (self.target, other.base) = (None, None);
        }
        if self.base == other.target {
            (self.base, other.target) = (None, None);
        }
        let either = |a: Option<Symbol>, b| a.and(b).is_none().then_some(a.or(b));
        Some(Self {
            target: either(self.target, other.target)?,
            base: either(self.base, other.base)?,
            addend: self.addend.wrapping_add(other.addend),
            accepts_stub: self.accepts_stub || other.accepts_stub,
        })
    }
}

/// Evaluates the constants of a module.
#[derive(Clone, Copy)]
pub(super) struct Constants<'a> {
    pub source: &'a ir::Module<'a>,
    pub map: &'a ModuleMap,
    /// How many bytes the module's initializers have taken so far.
    pub spent: &'a Cell<u64>,
}

impl Constants<'_> {
    /// The memory that holds `value`.
    pub fn data(self, value: ir::Value) -> Result<Data> {
        let size = self.source.types.layout(self.source.type_of(value)).size;
        let mut data = Data { size, ..Data::default() };
        self.write(&mut data, 0, value)?;
        Ok(data)
    }

    /// The symbol whose address `value` is, or none if it is null.
    pub fn optional_symbol(self, value: ir::Value) -> Result<Option<Symbol>> {
        match self.evaluate(value, &mut { EXPRESSION_SIZE }) {
            Some(Sum { target, base: None, addend: 0, .. }) => Ok(target),
            _ => Err(unsupported("a constant expression where the name of a global is needed")),
        }
    }

    /// The symbol whose address `value` is.
    pub fn symbol(self, value: ir::Value) -> Result<Symbol> {
        self.optional_symbol(value)?.ok_or_else(|| invalid("null where a global is needed"))
    }

    /// The symbol, not itself an alias, and the offset from it that `aliasee` comes to.
    pub fn underlying(self, mut aliasee: ir::Value) -> Result<(Symbol, i64)> {
        let (mut offset, mut budget) = (0i64, EXPRESSION_SIZE);
        loop {
            let Some(Sum { target: Some(symbol), base: None, addend, .. }) =
                self.evaluate(aliasee, &mut budget)
            else {
                return Err(unsupported("an alias of something other than a place in a global"));
            };
            offset = offset.wrapping_add(addend);
            match self.source.globals.get(super::global_of(symbol)).map(|global| &global.kind) {
                Some(&GlobalKind::Alias { aliasee: next }) => aliasee = next,
                _ => return Ok((symbol, offset)),
            }
        }
    }

    fn write(self, data: &mut Data, offset: u64, value: ir::Value) -> Result<()> {
        let ty = self.source.type_of(value);
        let layout = self.source.types.layout(ty);
        let size = layout.store_size() as usize;
        self.spend(MEMBER_COST)?;
        match self.source.constant(value) {
            _ if size == 0 => Ok(()),
            Some(Constant::Zero | Constant::Undef | Constant::Poison) => Ok(()),
            Some(Constant::Int(bits)) => self.put(data, offset, &bits.to_le_bytes()[..size]),
            Some(Constant::Float(bits)) => self.put(data, offset, &bits.to_le_bytes()[..size]),
            Some(Constant::WideInt(words)) => {
                let bytes = words.iter().flat_map(|word| word.to_le_bytes());
                self.put(data, offset, &bytes.take(size).collect::<Vec<_>>())
            }
            Some(Constant::Data(bytes)) => match self.source.constants.shared_bytes(value) {
                Some((buffer, range)) if bytes.len() >= SHARED_BYTES => {
                    data.bytes.share(offset, buffer, range);
                    self.spend(bytes.len() as u64)
                }
                _ => self.put(data, offset, bytes),
            },
            Some(Constant::Aggregate(members)) => {
                self.write_members(data, offset, ty, members.iter().copied())
            }
            Some(Constant::Splat(lane)) => {
                let len = self.source.types.member_count(ty).unwrap_or(0);
                self.write_members(data, offset, ty, std::iter::repeat_n(lane, len as usize))
            }
            // Memory is little-endian, so these leave the bytes of their operand as they are.
            Some(Constant::Cast { op: CastOp::Bitcast, value }) => self.write(data, offset, value),
            Some(Constant::Cast { op: CastOp::PtrToInt, value })
                if layout.bits > 64 && matches!(self.source[ty], Type::Int(_)) =>
            {
                self.write(data, offset, value)
            }
            _ => self.write_expression(data, offset, value, layout.bits),
        }
    }

    fn write_members(
        self,
        data: &mut Data,
        offset: u64,
        ty: TypeId,
        members: impl Iterator<Item = ir::Value>,
    ) -> Result<()> {
        let types = &self.source.types;
        if let Type::Vector { element, .. } = types[ty] {
            return self.write_lanes(data, offset, types.layout(element).bits, members);
        }
        (0..).zip(members).try_for_each(|(index, member)| {
            self.write(data, offset + types.member_offset(ty, index), member)
        })
    }

    /// Writes the lanes of a vector, which are packed without padding, even to whole bytes.
    fn write_lanes(
        self,
        data: &mut Data,
        offset: u64,
        bits: u64,
        lanes: impl Iterator<Item = ir::Value>,
    ) -> Result<()> {
        for (start, lane) in (0u64..).step_by(bits as usize).zip(lanes) {
            if bits.is_multiple_of(8) {
                self.write(data, offset + start / 8, lane)?;
                continue;
            }
            let alone = self.data(lane)?;
            for (within, bytes) in alone.bytes.runs() {
                for (position, &byte) in (offset + start / 8 + within..).zip(bytes) {
                    self.put(data, position, &(u16::from(byte) << (start % 8)).to_le_bytes())?;
                }
            }
        }
        Ok(())
    }

    fn write_expression(
        self,
        data: &mut Data,
        offset: u64,
        value: ir::Value,
        bits: u64,
    ) -> Result<()> {
        let size = bits.div_ceil(8) as u8;
        let mut budget = EXPRESSION_SIZE;
        let sum = self.evaluate(value, &mut budget);
        self.spend(STEP_COST * u64::from(EXPRESSION_SIZE - budget))?;
        match sum {
            Some(Sum { target: None, base: None, addend, .. }) => {
                self.put(data, offset, &zero_extend(addend, bits).to_le_bytes()[..size.into()])
            }
            Some(Sum { target: Some(target), base, addend, accepts_stub })
                if matches!(bits, 8 | 16 | 32 | 64) =>
            {
                data.references.push(Reference {
                    offset,
                    size,
                    target,
                    addend,
                    base,
                    accepts_stub,
                });
                Ok(())
            }
            _ => Err(unsupported("an initializer that the linker cannot compute")),
        }
    }

    /// Sets the bits of `bytes` at `offset`, and keeps the data's bytes from ending in zeros.
    fn put(self, data: &mut Data, offset: u64, bytes: &[u8]) -> Result<()> {
        self.spend(bytes.len() as u64)?;
        let Some(last) = bytes.iter().rposition(|&byte| byte != 0) else { return Ok(()) };
        // Some of the zeros before it may be stored too.
        self.spend(offset.saturating_sub(data.bytes.end()).min(Image::SHORTEST_GAP))?;
        let window = data.bytes.window(offset, last + 1);
        let window = window.map_err(|_| invalid("its initializer does not fit in memory"))?;
        window.iter_mut().zip(bytes).for_each(|(old, new)| *old |= new);
        Ok(())
    }

    fn spend(self, bytes: u64) -> Result<()> {
        let (least, growth) = (limits::INITIALIZER_BYTES, limits::INITIALIZER_GROWTH);
        self.spent.set(self.spent.get() + bytes);
        if self.spent.get() > least + growth * self.source.input_size as u64 {
            return Err(invalid(format_args!(
                "the initializers are too large: the limit is {} MiB, and {growth} bytes more for \
                 each of the input",
                least >> 20
            )));
        }
        Ok(())
    }

    /// The value of an integer of up to 64 bits or a pointer, if a linker can compute it.
    fn evaluate(self, value: ir::Value, budget: &mut u32) -> Option<Sum> {
        *budget = budget.checked_sub(1)?;
        let bits = self.width(value)?;
        let Some(constant) = self.source.constant(value) else {
            return Some(Sum::address(self.map.symbol(value.as_global()?)));
        };
        let sum = match constant {
            Constant::Zero | Constant::Undef | Constant::Poison => Sum::default(),
            Constant::Int(number) => Sum::number(number as i64),
            Constant::NoCfi(function) => Sum::address(self.map.symbol(function)),
            Constant::DsoLocalEquivalent(function) => {
                Sum { accepts_stub: true, ..Sum::address(self.map.symbol(function)) }
            }
            Constant::BlockAddress { function, block } => {
                Sum::address(self.map.label(function, block).ok()?)
            }
            Constant::Cast { op, value: operand } => {
                let (sum, from) = (self.evaluate(operand, budget)?, self.width(operand)?);
                match sum.as_number() {
                    _ if from >= bits || op == CastOp::SExt => sum,
                    number => Sum::number(zero_extend(number?, from) as i64),
                }
            }
            Constant::Binary { op, lhs, rhs } => {
                let (lhs, rhs) = (self.evaluate(lhs, budget)?, self.evaluate(rhs, budget)?);
                match op {
                    BinaryOp::Add => lhs.plus(rhs)?,
                    BinaryOp::Sub => lhs.plus(rhs.negated())?,
                    BinaryOp::Xor => Sum::number(lhs.as_number()? ^ rhs.as_number()?),
                    BinaryOp::Mul => Sum::number(lhs.as_number()?.wrapping_mul(rhs.as_number()?)),
                    _ => return None,
                }
            }
            Constant::GetElementPtr { source, base, indices, .. } => {
                self.evaluate(base, budget)?.plus(self.offset(source, indices, budget)?)?
            }
            _ => return None,
        };
        Some(Sum { addend: sum.addend << (64 - bits) >> (64 - bits), ..sum })
    }

    fn offset(self, source: TypeId, indices: &[ir::Value], budget: &mut u32) -> Option<Sum> {
        let (mut total, mut walk) = (Sum::default(), self.source.types.walk(source));
        for &index in indices {
            let index = self.evaluate(index, budget)?;
            total = total.plus(
                match walk.step(|| index.as_number().map(|number| number as u64))? {
                    ir::Step::Field { offset } => Sum::number(offset as i64),
                    ir::Step::Element { stride: 1 } => index,
                    ir::Step::Element { stride } => {
                        Sum::number(index.as_number()?.wrapping_mul(stride as i64))
                    }
                },
            )?;
        }
        Some(total)
    }

    fn width(self, value: ir::Value) -> Option<u64> {
        let ty = self.source.type_of(value);
        let bits = self.source.types.layout(ty).bits;
        (matches!(self.source[ty], Type::Int(_) | Type::Ptr { .. }) && bits <= 64).then_some(bits)
    }
}

fn zero_extend(number: i64, bits: u64) -> u64 {
    number as u64 & u64::MAX >> (64 - bits)
}
