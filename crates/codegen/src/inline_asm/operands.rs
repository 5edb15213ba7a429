//! The operands of inline assembly: brings inputs to their homes, and takes outputs from theirs.
//!
//! The assembly itself is one instruction. Its template is expanded only when it is encoded, from
//! the record of operands made here.

use sedge_dag::{Op, Result, Type, Value};

use super::Dialect;
use super::plan::{Home, Item, Plan, STACK_DEPTH};
use crate::abi::Abi;
use crate::mir::{
    Anchor, AsmOperand, AsmOperandKind, Extra, Inst, Opcode, Operand, Reg, Role, Span,
};
use crate::select::{Address, moved_bytes};

/// Where an item is while the assembly runs.
#[derive(Clone, Copy)]
pub(crate) enum Location {
    /// One register, or two with the upper half second.
    Registers([Reg; 2]),
    Memory(Address),
    Elsewhere,
}

/// The type that a value of `ty` has in the registers of `home`.
fn type_in<D: Dialect>(home: Home, ty: Type) -> Type {
    match home {
        Home::Int(..) if !ty.is_int() || ty.bytes() > 8 => Type::int(ty.bits().clamp(32, 64)),
        Home::Vector(_) if ty.is_int() => D::INTEGER_CARRIER,
        _ => ty,
    }
}

/// The registers that `home` names, which are [`Reg::NONE`] where the choice is open.
fn registers_of(home: Home) -> impl Iterator<Item = Reg> {
    match home {
        Home::Int(low, high) => [Some(low), high],
        Home::Vector(reg) => [Some(reg), None],
        _ => [None; 2],
    }
    .into_iter()
    .flatten()
}

impl<'a, S: Abi<'a>> Operands<'a> for S {}

/// Selecting inline assembly.
pub(crate) trait Operands<'a>: Abi<'a> {
    fn plan(&self, asm: Value) -> Result<Plan> {
        Plan::new::<Self::Dialect>(Self::PLATFORM, self.module, self.graph, asm, self.mir.reserved)
    }

    fn select_asm(&mut self, asm: Value) -> Result<()> {
        let stack_pointer = Self::PLATFORM.stack_pointer;
        let plan = self.plan(asm)?;
        let mut locations = Vec::with_capacity(plan.items.len());
        for item in &plan.items {
            let shared = item.partner.and_then(|partner| locations.get(partner)).copied();
            locations.push(self.locate(item, shared));
        }
        self.push_stacked_inputs(&plan);
        for (item, location) in
            plan.items.iter().zip(&mut locations).filter(|(item, _)| !item.is_output)
        {
            let Location::Registers(regs) = location else { continue };
            for (reg, fixed) in regs.iter_mut().zip(registers_of(item.home)) {
                if fixed.is_physical() {
                    // The stack pointer is an operand only to say that the assembly uses the stack.
                    if fixed != stack_pointer {
                        self.copy(type_in::<Self::Dialect>(item.home, item.ty), fixed, *reg);
                    }
                    *reg = fixed;
                }
            }
        }
        let extra = self.record_operands(&plan, &locations);
        let extra = Extra { detail: self.graph[asm].detail, ..extra };
        let extra = self.mir.new_extra(extra);
        self.emit(Inst { extra, ..Inst::new(Self::PLATFORM.opcodes.inline_asm, 0, &[]) });
        if self.graph[asm].op == Op::InlineAsm {
            self.take_outputs(&plan, &locations, self.projections(asm));
        }
        Ok(())
    }

    /// Takes the outputs of an `AsmGoto` in one of its successors. None is in a virtual register.
    fn receive_asm_results(
        &mut self,
        asm: Value,
        projections: impl Iterator<Item = Value>,
    ) -> Result<()> {
        let plan = self.plan(asm)?;
        let locate = |item: &Item| match item.home {
            Home::Int(..) | Home::Vector(_) if item.is_output => self.locate(item, None),
            _ => Location::Elsewhere,
        };
        let locations: Vec<Location> = plan.items.iter().map(locate).collect();
        self.take_outputs(&plan, &locations, projections);
        Ok(())
    }

    /// Finds registers or memory for an item, and brings an input there; but one that belongs in a
    /// physical register waits in a virtual one. `shared` is where the output that it matches is.
    fn locate(&mut self, item: &Item, shared: Option<Location>) -> Location {
        let mut regs = [Reg::NONE; 2];
        match (item.home, item.operand) {
            (Home::Int(..) | Home::Vector(_), _) if item.is_output => {
                for (reg, fixed) in regs.iter_mut().zip(registers_of(item.home)) {
                    *reg = if fixed.is_physical() {
                        fixed
                    } else {
                        self.temporary(type_in::<Self::Dialect>(item.home, item.ty))
                    };
                }
                Location::Registers(regs)
            }
            (Home::Int(..) | Home::Vector(_), Some(operand)) => {
                Location::Registers(self.input_registers(item, operand))
            }
            (Home::Address, Some(operand)) => Location::Memory(self.address(operand)),
            (Home::Memory, operand) => Location::Memory(match (shared, operand) {
                (None, Some(operand)) if item.is_indirect => self.pointee(item, operand),
                (Some(Location::Memory(address)), _) if item.is_indirect => address,
                (Some(Location::Memory(address)), Some(operand)) => {
                    let reg = self.reg(operand);
                    self.store_exactly(item.ty, address, reg);
                    address
                }
                _ => {
                    let size = u64::from(moved_bytes(item.ty));
                    let address =
                        Address::anchored(Anchor::Slot(self.new_slot(size, size.min(16))));
                    if let Some(operand) = operand {
                        self.store_value(address, operand);
                    }
                    if Self::Dialect::NAMES_SLOTS {
                        address
                    } else {
                        Address::at(self.take_address(address))
                    }
                }
            }),
            _ => Location::Elsewhere,
        }
    }

    /// The memory that the indirect `item` stands for.
    fn pointee(&mut self, item: &Item, address: Value) -> Address {
        Address { modifiers: Self::Dialect::space_modifiers(item.space), ..self.address(address) }
    }

    /// The virtual registers that hold an input in the form that its home wants.
    fn input_registers(&mut self, item: &Item, operand: Value) -> [Reg; 2] {
        let ty = type_in::<Self::Dialect>(item.home, item.ty);
        let is_pair = matches!(item.home, Home::Int(_, Some(_)));
        let (mut regs, count) = ([Reg::NONE; 2], 1 + usize::from(is_pair));
        if !item.is_indirect && ty == item.ty {
            regs[0] = self.reg(operand);
            if item.partner.is_some() {
                // A register of its own, lest another input with the same value be overwritten.
                let shared = std::mem::replace(&mut regs[0], self.temporary(ty));
                self.copy(ty, regs[0], shared);
            }
            return regs;
        }
        let source = if item.is_indirect {
            self.pointee(item, operand)
        } else {
            let transit = self.transit();
            self.store_value(transit, operand);
            transit
        };
        for (half, reg) in (0..).zip(&mut regs[..count]) {
            *reg = self.temporary(ty);
            self.load_exactly(ty, item.ty.bytes(), *reg, source.offset(8 * half));
        }
        regs
    }

    fn push_stacked_inputs(&mut self, plan: &Plan) {
        for depth in (0..STACK_DEPTH).rev() {
            let mut inputs = plan.items.iter().filter(|item| !item.is_output);
            let Some(item) = inputs.find(|item| item.home == Home::Stacked(depth)) else {
                continue;
            };
            let Some(operand) = item.operand else { continue };
            let reg = if item.is_indirect {
                let (address, reg) = (self.pointee(item, operand), self.temporary(item.ty));
                self.load_from(item.ty, reg, address);
                reg
            } else {
                self.reg(operand)
            };
            self.push_stacked(item.ty, reg);
        }
    }

    /// Tells the allocator what the assembly reads and writes, and the encoder what it may name.
    fn record_operands(&mut self, plan: &Plan, locations: &[Location]) -> Extra {
        let (mir, stack_pointer) = (&mut *self.mir, Self::PLATFORM.stack_pointer);
        let mut extra =
            Extra { defs: plan.clobbered, early_defs: plan.clobbered, ..Extra::default() };
        let (first_operand, first_record) =
            (mir.extra_operands.len() as u32, mir.asm_operands.len());
        for (item, &location) in plan.items.iter().zip(locations) {
            let mut record = describe(item, location);
            record.first_virtual = mir.extra_operands.len() as u32;
            let tied = item.partner.map(|partner| locations[partner]);
            let writes = item.is_output && record.kind == AsmOperandKind::Register;
            for (position, &reg) in
                record.place.regs.iter().enumerate().filter(|(_, reg)| **reg != stack_pointer)
            {
                match tied {
                    _ if reg.is_physical() && writes => {
                        extra.defs = extra.defs.with(reg);
                        if item.is_early {
                            extra.early_defs = extra.early_defs.with(reg);
                        }
                    }
                    _ if reg.is_physical() => extra.uses = extra.uses.with(reg),
                    _ if !reg.is_virtual() => {}
                    Some(Location::Registers(inputs)) if writes => {
                        mir.extra_operands.push(Operand { reg, role: Role::TiedDef });
                        mir.extra_operands.push(Operand { reg: inputs[position], role: Role::Use });
                    }
                    Some(_) if !item.is_output => {}
                    _ => {
                        let written = if item.is_early { Role::EarlyDef } else { Role::Def };
                        mir.extra_operands
                            .push(Operand { reg, role: if writes { written } else { Role::Use } });
                    }
                }
            }
            if let Some(output) = item.partner.filter(|_| !item.is_output) {
                record =
                    AsmOperand { size: record.size, ..mir.asm_operands[first_record + output] };
            }
            mir.asm_operands.push(record);
        }
        extra.early_defs = extra.early_defs - extra.uses;
        extra.operands = Span { start: first_operand, end: mir.extra_operands.len() as u32 };
        extra.asm_operands =
            Span { start: first_record as u32, end: mir.asm_operands.len() as u32 };
        extra
    }

    fn take_outputs(
        &mut self,
        plan: &Plan,
        locations: &[Location],
        projections: impl Iterator<Item = Value>,
    ) {
        let wanted: Vec<(u32, Reg)> = projections
            .filter_map(|projection| {
                Some((self.graph[projection].detail, self.assigned(projection)?))
            })
            .collect();
        let mut outputs: Vec<(&Item, Location)> = plan
            .items
            .iter()
            .zip(locations.iter().copied())
            .filter(|(item, _)| item.is_output)
            .collect();
        // Physical registers are set free first, and the floating-point stack is emptied from its top.
        for (item, location) in &mut outputs {
            let Location::Registers(regs) = location else { continue };
            for reg in regs.iter_mut().filter(|reg| reg.is_physical()) {
                let ty = type_in::<Self::Dialect>(item.home, item.ty);
                let fixed = std::mem::replace(reg, self.temporary(ty));
                if fixed == Self::PLATFORM.stack_pointer {
                    self.emit_plain(Self::PLATFORM.opcodes.copy, &[*reg, fixed]);
                } else {
                    self.copy(ty, *reg, fixed);
                }
            }
        }
        outputs.sort_by_key(|(item, _)| match item.home {
            Home::Flags(_) => 0,
            Home::Stacked(depth) => 1 + depth,
            _ => u8::MAX,
        });
        for (item, location) in outputs {
            if item.is_indirect && item.home == Home::Memory {
                continue;
            }
            // Legalizing does not see the type of what an address points to.
            let ty = if item.ty.is_int() && item.ty.bytes() > 8 {
                Type::I32.by(item.ty.bytes() / 4)
            } else {
                item.ty
            };
            let projected = wanted.iter().find(|&&(result, _)| item.result == Some(result));
            let result = projected.map_or_else(|| self.temporary(ty), |&(_, reg)| reg);
            self.take_output(item, ty, location, result);
            if let Some(address) = item.operand {
                let address = Address {
                    modifiers: Self::Dialect::space_modifiers(item.space),
                    ..Address::at(self.reg(address))
                };
                self.store_exactly(ty, address, result);
            }
        }
        for _ in 0..plan.stacked_leftovers {
            self.pop_stacked(Type::F80, None);
        }
    }

    fn take_output(&mut self, item: &Item, ty: Type, location: Location, result: Reg) {
        match (item.home, location) {
            (Home::Flags(condition), _) => {
                self.read_flags(condition, result);
            }
            (_, Location::Registers([reg, Reg::NONE]))
                if type_in::<Self::Dialect>(item.home, item.ty) == ty =>
            {
                self.copy(ty, result, reg);
            }
            (_, Location::Registers(regs)) => {
                let transit = self.transit();
                for (half, reg) in (0..).zip(regs).filter(|(_, reg)| *reg != Reg::NONE) {
                    self.store_to(
                        type_in::<Self::Dialect>(item.home, item.ty),
                        transit.offset(8 * half),
                        reg,
                    );
                }
                self.load_from(ty, result, transit);
            }
            (_, Location::Memory(address)) => self.load_from(ty, result, address),
            (_, Location::Elsewhere) => self.pop_stacked(ty, Some(result)),
        }
    }
}

/// What the template's name for `item` stands for.
fn describe(item: &Item, location: Location) -> AsmOperand {
    let blank = Inst::new(Opcode::default(), 0, &[]);
    let (kind, place) = match (item.home, location) {
        (_, Location::Registers(regs)) => {
            (AsmOperandKind::Register, Inst::new(blank.opcode, 0, &regs))
        }
        (Home::Address, Location::Memory(address)) => {
            (AsmOperandKind::Address, address.apply(blank))
        }
        (_, Location::Memory(address)) => (AsmOperandKind::Memory, address.apply(blank)),
        (Home::Stacked(depth), _) => (AsmOperandKind::Stacked, blank.with_immediate(depth.into())),
        (Home::Immediate(anchor, value), _) => {
            (AsmOperandKind::Immediate, blank.with_anchor(anchor).with_immediate(value))
        }
        (Home::Label(edge), _) => (AsmOperandKind::Label, blank.with_immediate(edge.into())),
        _ => (AsmOperandKind::Flags, blank),
    };
    let size =
        if matches!(item.home, Home::Int(..)) { item.ty.bytes().min(8) } else { item.ty.bytes() };
    AsmOperand { kind, size, place, first_virtual: 0 }
}
