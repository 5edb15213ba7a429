//! Intrinsics on memory, the stack and the state of the program.

use sedge_dag::{
    Access, Flags, IntCondition, NamedRegister, Node, Op, Ordering, Result, Type, Value,
};
use smallvec::smallvec;

use super::Use;
use crate::ir::{self, Constant};
use crate::lower::aggregates::Parts;
use crate::lower::calls::Site;
use crate::lower::function::Lowering;
use crate::lower::{invalid, unsupported};

/// The most callers that `llvm.frameaddress` and `llvm.returnaddress` may go up.
const DEEPEST_FRAME: u64 = 1 << 12;
/// `FE_DFL_ENV` and `FE_DFL_MODE`, as addresses.
const DEFAULT_STATE: i64 = -1;
/// The size of the largest `fenv_t`.
const STATE_BYTES: u64 = 32;

#[derive(Clone, Copy, Debug)]
pub(super) enum SystemKind {
    /// An operation whose operands and result, if any, are addresses.
    Addresses(Op),
    /// Something about the frame of the caller that the argument counts.
    Frame(Op),
    /// A copy or fill of a run of bytes.
    Bulk(Op),
    /// The same, never by a call.
    InlineBulk(Op),
    /// A copy by elements, each of which is atomic. The ranges may overlap.
    AtomicCopy,
    AtomicFill,
    /// Stores a value a number of times.
    Fill,
    Prefetch,
    LoadRelative,
    Trap,
    ObjectSize,
    IsConstant,
    TypeId,
    ReadRegister,
    WriteRegister,
    /// Stores its first argument at its second.
    StoreGuard,
    /// Reads the floating-point environment or modes through this routine.
    GetState(&'static str),
    /// Sets them through this routine: to the argument, or without one to their defaults.
    SetState(&'static str),
    Runtime(&'static str),
}

impl Lowering<'_> {
    /// Marks the start or end of a slot's use. Other memory has no use for such marks.
    pub(super) fn lifetime(&mut self, op: Op, site: &Site<'_>) -> Result<()> {
        let pointer = site.arguments[site.arguments.len() - 1];
        if pointer.as_inst().is_some_and(|inst| matches!(self.body[inst].op, ir::Op::Alloca { .. }))
        {
            let address = self.value(pointer)?;
            let node = self.builder.graph[address];
            if node.op == Op::Slot {
                self.builder.add(Node::new(op, Type::NONE, &[]).with_detail(node.detail));
            }
        }
        Ok(())
    }

    pub(super) fn system_intrinsic(&mut self, kind: SystemKind, call: &Use<'_>) -> Result<Parts> {
        let &Use { operands, ty, site, .. } = call;
        let value = match kind {
            SystemKind::Addresses(op) => self.on_addresses(op, operands, 0, ty),
            SystemKind::Frame(op) => match self.immediate(call, 0)? {
                depth @ ..=DEEPEST_FRAME => self.on_addresses(op, &[], depth as u32, ty),
                _ => {
                    return Err(unsupported(format_args!(
                        "a frame more than {DEEPEST_FRAME} calls up"
                    )));
                }
            },
            SystemKind::Trap => self.on_addresses(Op::Trap, &[], 0, ty),
            SystemKind::Prefetch => {
                let (is_write, locality, is_data) =
                    (self.immediate(call, 1)?, self.immediate(call, 2)?, self.immediate(call, 3)?);
                let (address, access) = self.address(site.arguments[0], 1)?;
                if is_data == 0 || access.space() != 0 {
                    return Ok(Parts::new());
                }
                self.on_addresses(
                    Op::Prefetch,
                    &[address],
                    (locality & 3 | (is_write & 1) << 2) as u32,
                    ty,
                )
            }
            SystemKind::Bulk(op) => return self.bulk(op, false, call).map(|()| Parts::new()),
            SystemKind::InlineBulk(op) => return self.bulk(op, true, call).map(|()| Parts::new()),
            SystemKind::AtomicCopy | SystemKind::AtomicFill => {
                return self.by_atomic_elements(kind, call).map(|()| Parts::new());
            }
            SystemKind::Fill => {
                let stride = self.source.types.layout(self.type_of(site.arguments[1])).size;
                let (address, access) =
                    self.address(site.arguments[0], site.align(0).unwrap_or(1))?;
                let access = access.at_offset(stride).with_volatile(self.immediate(call, 3)? != 0);
                let count = self.unsigned_word(site.arguments[2])?;
                let length = self.scale(count, stride, Flags::empty());
                self.fill(address, access, operands[1], length, stride);
                return Ok(Parts::new());
            }
            SystemKind::LoadRelative => {
                self.builder.graph.aliases.sums_stay_in_objects = false;
                let (table, access) = self.address(site.arguments[0], 4)?;
                let offset = self.builder.resize(Op::SExt, Type::ADDRESS, operands[1]);
                let entry = self.builder.binary(Op::Add, table, offset);
                let distance = self.builder.load(Type::I32, entry, access);
                let distance = self.builder.convert(Op::SExt, Type::ADDRESS, distance);
                let target = self.builder.binary(Op::Add, table, distance);
                self.builder.resize(Op::ZExt, ty, target)
            }
            // Sizes that can be known are folded by the optimizer, so these are the unknown ones.
            SystemKind::ObjectSize => {
                let wants_least = self.immediate(call, 1)? != 0;
                self.builder.signed_int(ty, if wants_least { 0 } else { -1 })
            }
            SystemKind::IsConstant => {
                use Constant::*;
                let constant = self.body.constant(self.source, site.arguments[0]);
                let is_number =
                    matches!(constant, Some(Zero | Int(_) | WideInt(_) | Float(_) | Data(_)));
                self.builder.int(ty, is_number.into())
            }
            SystemKind::TypeId => {
                let id = self.type_id(site.arguments[0])?;
                self.builder.int(ty, id.into())
            }
            SystemKind::ReadRegister | SystemKind::WriteRegister => self.named_register(call)?,
            SystemKind::StoreGuard => {
                let (address, access) = self.address(site.arguments[1], 1)?;
                self.builder.store(address, operands[0], access.with_volatile(true));
                return Ok(Parts::new());
            }
            SystemKind::GetState(routine) => {
                let state = self.state_buffer(ty);
                self.builder.call_runtime(routine, Type::NONE, &[state]);
                self.builder.load(ty, state, Access::aligned(1))
            }
            SystemKind::SetState(routine) => {
                let mut state = self.builder.signed_int(Type::ADDRESS, DEFAULT_STATE);
                if let &[value] = operands {
                    state = self.state_buffer(self.builder.ty(value));
                    self.builder.store(state, value, Access::aligned(1));
                }
                self.builder.call_runtime(routine, Type::NONE, &[state])
            }
            SystemKind::Runtime(name) => self.builder.call_runtime(name, ty, operands),
        };
        Ok(if ty == Type::NONE { smallvec![] } else { smallvec![value] })
    }

    /// Room for the floating-point state, be it a `ty` or as large as the C library's.
    fn state_buffer(&mut self, ty: Type) -> Value {
        self.builder.temporary(u64::from(ty.bytes()).max(STATE_BYTES), 8)
    }

    /// Reads or writes a register that the allocator never hands out.
    fn named_register(&mut self, call: &Use<'_>) -> Result<Value> {
        let name = String::from_utf8_lossy(self.metadata_text(call, 0)).to_ascii_lowercase();
        let (operands, is_write) = (&call.operands[1..], call.ty == Type::NONE);
        let op = match (self.builder.target.named_register(&name), is_write) {
            (Some(NamedRegister::Stack), false) => Op::StackSave,
            (Some(NamedRegister::Stack), true) => Op::StackRestore,
            (Some(NamedRegister::Frame), false) => Op::FrameAddress,
            (Some(NamedRegister::Other { read, write }), _) => {
                let mut site = *call.site;
                site.arguments = &site.arguments[1..];
                let node = self.add_assembly(&site, if is_write { &write } else { &read })?;
                return Ok(if is_write { node } else { self.builder.project(node, 0, call.ty) });
            }
            _ => {
                let name = name.escape_debug();
                return Err(unsupported(format_args!("`llvm.{}` of `{name}`", call.name)));
            }
        };
        Ok(self.on_addresses(op, operands, 0, call.ty))
    }

    fn on_addresses(&mut self, op: Op, operands: &[Value], detail: u32, ty: Type) -> Value {
        let operands: Parts = operands
            .iter()
            .map(|&operand| self.builder.resize(Op::ZExt, Type::ADDRESS, operand))
            .collect();
        if ty == Type::NONE {
            return self.builder.add(Node::new(op, ty, &operands).with_detail(detail));
        }
        let address = self.builder.add(Node::new(op, Type::ADDRESS, &operands).with_detail(detail));
        self.builder.resize(Op::ZExt, ty, address)
    }

    /// The pointer argument at `position`, with the alignment that it is promised or known to have.
    fn pointer_argument(&mut self, call: &Use<'_>, position: usize) -> Result<(Value, Access)> {
        let (address, access) = self.address(call.site.arguments[position], 1)?;
        let known = self.builder.facts(address).alignment();
        Ok((address, access.with_align(call.site.align(position).unwrap_or(1).max(known))))
    }

    fn bulk(&mut self, op: Op, is_inline: bool, call: &Use<'_>) -> Result<()> {
        let (to, to_access) = self.pointer_argument(call, 0)?;
        let (from, from_access) = if op == Op::MemSet {
            (call.operands[1], to_access)
        } else {
            self.pointer_argument(call, 1)?
        };
        let (length, is_volatile) =
            (self.unsigned_word(call.site.arguments[2])?, self.immediate(call, 3)? != 0);
        if to_access.space() == 0 && from_access.space() == 0 {
            let access = to_access
                .at_offset(from_access.align())
                .with_volatile(is_volatile)
                .with_call_forbidden(is_inline);
            self.builder
                .add(Node::new(op, Type::NONE, &[to, from, length]).with_detail(access.detail()));
            return Ok(());
        }
        // The library's routines cannot reach other address spaces.
        let [to_access, from_access] =
            [to_access, from_access].map(|access| access.with_align(1).with_volatile(is_volatile));
        match op {
            Op::MemSet => self.fill(to, to_access, from, length, 1),
            _ => self.copy_elements((to, to_access), (from, from_access), length, Type::I8),
        }
        Ok(())
    }

    fn by_atomic_elements(&mut self, kind: SystemKind, call: &Use<'_>) -> Result<()> {
        let size = self.immediate(call, 3)?;
        if !size.is_power_of_two() || size > 16 {
            return Err(invalid("an atomic element has 1, 2, 4, 8 or 16 bytes"));
        }
        let (element, length) =
            (Type::int(size as u32 * 8), self.unsigned_word(call.site.arguments[2])?);
        let mut pointer = |position: usize| -> Result<_> {
            let (address, access) = self.address(call.site.arguments[position], size)?;
            Ok((address, access.with_ordering(Ordering::Relaxed)))
        };
        let to = pointer(0)?;
        if matches!(kind, SystemKind::AtomicCopy) {
            let from = pointer(1)?;
            self.copy_elements(to, from, length, element);
        } else {
            let (byte, ones) = (
                self.builder.convert(Op::ZExt, element, call.operands[1]),
                self.builder.wide_int(element, &[], u64::MAX / 255),
            );
            let pattern = self.builder.binary(Op::Mul, byte, ones);
            self.fill(to.0, to.1, pattern, length, size);
        }
        Ok(())
    }

    fn fill(&mut self, address: Value, access: Access, value: Value, length: Value, stride: u64) {
        self.for_each_offset(length, stride, |this, offset| {
            let address = this.builder.binary(Op::Add, address, offset);
            this.builder.store(address, value, access);
        });
    }

    /// Copies `length` bytes by `element`s, backwards if the destination is the higher.
    fn copy_elements(
        &mut self,
        to: (Value, Access),
        from: (Value, Access),
        length: Value,
        element: Type,
    ) {
        let backwards = self.builder.icmp(IntCondition::Ugt, to.0, from.0);
        let last = self.builder.binary_const(Op::Sub, length, element.bytes().into());
        self.for_each_offset(length, element.bytes().into(), |this, offset| {
            let mirrored = this.builder.binary(Op::Sub, last, offset);
            let offset = this.builder.select(backwards, mirrored, offset);
            let [target, source] =
                [to.0, from.0].map(|base| this.builder.binary(Op::Add, base, offset));
            let value = this.builder.load(element, source, from.1);
            this.builder.store(target, value, to.1);
        });
    }

    /// Makes a loop that runs `body` for each multiple of `stride` below `length`.
    fn for_each_offset(&mut self, length: Value, stride: u64, body: impl FnOnce(&mut Self, Value)) {
        let (zero, header) = (self.builder.zero(Type::I64), self.builder.new_block());
        self.builder.jump(header, &[zero]);
        self.builder.begin_block(header);
        let offset = self.builder.param(Type::I64);
        let (inside, done) = (self.builder.new_block(), self.builder.new_block());
        let more = self.builder.icmp(IntCondition::Ult, offset, length);
        let edges = [inside, done].map(|block| self.builder.edge(block, &[], 0.0));
        self.builder.terminate(Node::new(Op::Branch, Type::NONE, &[more]), &edges);
        self.builder.begin_block(inside);
        body(self, offset);
        let next = self.builder.binary_const(Op::Add, offset, stride as i64);
        self.builder.jump(header, &[next]);
        self.builder.begin_block(done);
    }
}
