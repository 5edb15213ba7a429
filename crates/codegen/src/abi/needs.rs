//! Looks a function over before it is selected, and reserves what its frame may need.

use sedge_dag::module::{FramePointer, StackProtector};
use sedge_dag::{Convention, Error, Op, Result, Role, Type, Value};

use super::entry::Entry;
use super::exits::Exits;
use super::handlers::Handlers;
use super::{Abi, STACK_ALIGN, State, client};
use crate::frame::Needs;
use crate::inline_asm::named_registers;
use crate::mir::{RegClass, RegSet};
use crate::select::Context;

/// What a function's nodes ask of its frame.
#[derive(Default)]
pub struct Survey {
    is_dynamic: bool,
    has_alloca: bool,
    reads_frame_pointer: bool,
    is_over_aligned: bool,
    makes_calls: bool,
    forwards_arguments: bool,
    overwrites_arguments: bool,
    deepest_handler: Option<u32>,
    /// Registers that a call or some assembly writes, and so cannot hold a pointer to the frame.
    contested: RegSet,
}

impl<'a, S: Abi<'a>> Surveying<'a> for S {}

/// Preparing for a function's calls and frame.
pub trait Surveying<'a>: Abi<'a> {
    /// Prepares for the function's calls and frame. Comes before any block is selected.
    fn begin_abi(&mut self) -> Result<()> {
        if self.graph.signature.convention == Convention::AnyRegister {
            return Err(Error::Unsupported("a function that is itself `anyregcc`".into()));
        }
        self.check_signature(Some(self.function), &self.graph.signature)?;
        let platform = Self::PLATFORM;
        self.abi = State { own: self.contract(&self.graph.signature)?, ..State::default() };
        let pinned = client::set_of(&self.module.runtime.pinned);
        if self.info().preserves_registers {
            let own = &mut self.abi.own;
            own.preserved = (platform.ints | platform.vectors) - own.results.registers - pinned;
        }
        if !self.has_vector_registers() {
            self.abi.own.preserved = self.abi.own.preserved & platform.ints;
        }
        let own_align = self.abi.own.stack_align.map(|align| align.min(STACK_ALIGN));
        let stack_align = own_align.or(self.module.options.stack_align).unwrap_or(STACK_ALIGN);
        let outgoing_align = if own_align.is_some() { STACK_ALIGN } else { stack_align };
        self.mir.reserved = pinned;
        self.mir.runtime.popped_bytes = self.abi.own.popped_bytes as u32;
        self.mir.frame = Needs { stack_align, outgoing_align, ..Needs::default() };
        self.mir.callee_saved = self.abi.own.preserved | RegSet::if_physical(platform.link);

        // The processor takes the stack as it finds it, and the return needs its epilogue.
        if self.graph.signature.convention == Convention::Interrupt {
            let frame = &mut self.mir.frame;
            (frame.acts_as_caller, frame.spans_function) = (true, true);
        }

        if self.mir.tracking.is_on {
            let Context { abi, mir, .. } = &mut **self;
            let passings = abi.own.arguments.passings.iter();
            let arrivals = passings.map(|passing| (!passing.by_reference).then_some(passing.place));
            mir.tracking.arrivals.extend(arrivals);
        }

        let survey = self.survey()?;
        if !self.info().is_naked {
            self.choose_frame_registers(&survey)?;
            self.choose_canary(&survey);
        }
        if let Some(depth) = survey.deepest_handler {
            self.reserve_records(depth)?;
        }
        if survey.forwards_arguments {
            self.keep_unnamed_registers();
        }
        if self.abi.starts_variadic_list {
            self.prepare_unnamed();
        }
        // A collector does not update what the caller left on the stack.
        self.prepare_arguments(survey.overwrites_arguments || !self.graph.managed.is_empty());
        Ok(())
    }

    fn survey(&mut self) -> Result<Survey> {
        let (graph, platform) = (self.graph, Self::PLATFORM);
        let has_link = platform.link.is_physical();
        let mut survey = Survey {
            contested: self.abi.own.arguments.registers | self.mir.reserved,
            ..Survey::default()
        };
        for value in (0..graph.value_count() as u32).map(Value::from_u32) {
            let node = &graph[value];
            self.abi.has_wide_vectors |= node.ty.is_vector() && node.ty.bytes() > 16;
            match node.op {
                Op::Call | Op::Invoke => self.survey_call(value, &mut survey)?,
                Op::Intrinsic | Op::CompareExchange => {
                    survey.contested |= self.survey_own(value)?
                }
                Op::InlineAsm | Op::AsmGoto => {
                    let asm = &graph.inline_asms[node.detail as usize];
                    let named = named_registers::<Self::Dialect>(&asm.constraints);
                    survey.contested |= named;
                    self.abi.has_result_edges |= node.op == Op::AsmGoto;
                    // A prologue between the assembly and its outputs would change the flags.
                    self.mir.frame.spans_function |= node.op == Op::AsmGoto;
                    if asm.align_stack || named.contains(platform.stack_pointer) {
                        self.mir.frame.acts_as_caller = true;
                        self.mir.frame.spans_function = true;
                    }
                }
                Op::DynamicAlloca | Op::StackRestore => {
                    survey.has_alloca |= node.op == Op::DynamicAlloca;
                    (survey.is_dynamic, self.mir.frame.grows) = (true, true);
                }
                Op::HandlerRecord => {
                    survey.deepest_handler = survey.deepest_handler.max(Some(node.detail))
                }
                Op::Landing => {
                    let depth = graph.landing_pads[node.detail as usize].handler;
                    survey.deepest_handler = survey.deepest_handler.max(depth);
                }
                Op::FrameAddress => survey.reads_frame_pointer = true,
                Op::ReturnAddressSlot => survey.reads_frame_pointer |= has_link,
                Op::ReturnAddress if node.detail > 0 => survey.reads_frame_pointer = true,
                Op::ReturnAddress if has_link && self.abi.return_address.is_none() => {
                    self.abi.return_address = Some(self.temporary(Type::ADDRESS));
                }
                Op::VaStart => self.abi.starts_variadic_list = true,
                _ => {}
            }
        }
        // Whether these can jump depends on all the rest.
        for terminator in graph.blocks.keys().map(|block| graph.terminator(block)) {
            if graph[terminator].op == Op::TailCall {
                self.survey_call(terminator, &mut survey)?;
            }
        }
        let stack_align = self.mir.frame.stack_align;
        survey.is_over_aligned |= stack_align < STACK_ALIGN
            || self.info().realign_stack.is_some()
            || graph.slots.values().any(|slot| slot.align > stack_align.into());
        Ok(survey)
    }

    fn survey_call(&mut self, value: Value, survey: &mut Survey) -> Result<()> {
        let (graph, op) = (self.graph, self.graph[value].op);
        let call = &graph.calls[graph[value].detail as usize];
        let (callee, signature) = (&graph[graph.operands(value)[0]], &call.signature);
        self.check_signature((callee.op == Op::Symbol).then(|| callee.symbol()), signature)?;
        self.abi.has_result_edges |= op == Op::Invoke;
        self.mir.returns_twice |= call.returns_twice && op != Op::TailCall;
        self.mir.frame.spans_function |= call.returns_twice;

        // Most calls can ask nothing special of the frame, so their contracts are not worked out.
        let is_ordinary = matches!(
            signature.convention,
            Convention::C | Convention::Fast | Convention::AnyRegister
        ) && signature.params.iter().all(|param| {
            param.align <= STACK_ALIGN && !param.ty.is_vector() && !is_swift(param.role)
        });
        if is_ordinary && op != Op::TailCall {
            survey.makes_calls = true;
            return Ok(());
        }
        if signature.convention == Convention::Interrupt {
            return Err(Error::Invalid("it calls an interrupt handler".into()));
        }
        let contract = self.contract(signature)?;
        if op == Op::TailCall && self.can_jump(value, &contract)? {
            survey.forwards_arguments |= call.must_tail && signature.named_params.is_some();
            survey.overwrites_arguments |= self.overwrites_arguments(value, &contract);
            survey.contested |= contract.arguments.registers;
            let shift = self.abi.own.popped_bytes - contract.popped_bytes;
            let frame = &mut self.mir.frame;
            frame.tail_growth = frame.tail_growth.max((-shift).max(0) as u32);
            frame.spans_function |= shift != 0;
            return Ok(());
        }
        survey.makes_calls = true;
        survey.contested |=
            contract.arguments.registers | (Self::PLATFORM.ints - contract.preserved);
        let mut copies = signature.params.iter().zip(&contract.arguments.passings);
        survey.is_over_aligned |= contract.arguments.stack_align > STACK_ALIGN.into()
            || copies.any(|(param, passing)| {
                passing.by_reference && param.align.max(param.ty.bytes()) > STACK_ALIGN
            });
        // The stack pointer is astray from such a callee's return until it is put back.
        survey.is_dynamic |= contract.popped_bytes != 0;
        if contract.popped_bytes != 0 && op == Op::Invoke && self.abi.landing_stack.is_none() {
            self.abi.landing_stack = Some(self.new_slot(8, 8));
        }
        Ok(())
    }

    fn choose_frame_registers(&mut self, survey: &Survey) -> Result<()> {
        let is_needed = survey.is_dynamic || survey.reads_frame_pointer || survey.is_over_aligned;
        let is_wanted = match self.info().frame_pointer {
            FramePointer::None => false,
            FramePointer::NonLeaf => survey.makes_calls,
            FramePointer::All => true,
        };
        let refusal = |what: &str| Error::Unsupported(format!("a frame that needs {what}"));
        let (platform, arguments) = (Self::PLATFORM, self.abi.own.arguments.registers);
        let pointer = platform.frame_pointer;
        let mir = &mut *self.mir;
        mir.frame.is_dynamic = survey.is_dynamic;
        mir.frame.spans_function |= survey.is_dynamic;
        if !survey.contested.contains(pointer) && (is_needed || is_wanted) {
            mir.frame.frame_pointer = Some(pointer);
            mir.reserved = mir.reserved.with(pointer);
        } else if is_needed {
            let name = (platform.name)(pointer);
            return Err(refusal(&format!("`{name}`, which a call or inline assembly also takes")));
        }
        if survey.is_dynamic && survey.is_over_aligned {
            let mut free = platform.base_pointers.iter().copied();
            let Some(base) = free.find(|&reg| !survey.contested.contains(reg)) else {
                return Err(refusal("a base pointer, in a function that leaves none alone"));
            };
            mir.frame.base_pointer = Some(base);
            mir.reserved = mir.reserved.with(base);
        }
        let free = platform.ints - arguments - mir.reserved;
        let scratch = platform
            .prologue_scratch
            .iter()
            .copied()
            .find(|&reg| free.contains(reg))
            .or(free.first());
        mir.frame.scratch = scratch.ok_or_else(|| refusal("a register that holds no argument"))?;
        Ok(())
    }

    fn choose_canary(&mut self, survey: &Survey) {
        let is_protected = match self.info().stack_protector {
            StackProtector::Never => false,
            StackProtector::IfGuarded => {
                survey.has_alloca || self.graph.slots.values().any(|slot| slot.is_guarded)
            }
            StackProtector::Always => true,
        };
        if is_protected {
            let canary = Some(self.new_slot(8, 8));
            let frame = &mut self.mir.frame;
            (frame.canary, frame.acts_as_caller, frame.spans_function) = (canary, true, true);
        }
    }

    /// Sets aside a virtual register for each argument register that the signature leaves unnamed.
    fn keep_unnamed_registers(&mut self) {
        let (rules, named) = (self.rules(self.graph.signature.convention), &self.abi.own.arguments);
        let mut ints = rules.int_arguments[named.ints_used..].to_vec();
        let extra = Self::PLATFORM.variadic_extra;
        let is_argument = rules.int_arguments.contains(&extra) || named.registers.contains(extra);
        if !rules.is_positional && extra.is_physical() && !is_argument {
            ints.push(extra);
        }
        for reg in ints {
            let keeper = self.mir.new_reg(RegClass::Int, 8);
            self.abi.forwarded.push((reg, keeper, Type::I64));
        }
        if self.may_use_vectors() && rules.variadic_vector_bytes != 0 {
            let ty = Type::I8.by(rules.variadic_vector_bytes);
            for &reg in &rules.vector_arguments[self.abi.own.arguments.vectors_used..] {
                let keeper = self.temporary(ty);
                self.abi.forwarded.push((reg, keeper, ty));
            }
        }
    }
}

fn is_swift(role: Role) -> bool {
    matches!(role, Role::SwiftAsync | Role::SwiftError | Role::SwiftSelf)
}
