//! Looks a function over before it is selected, and reserves what its frame may need.

use sedge_codegen::frame::Needs;
use sedge_codegen::mir::{RegClass, RegSet, SlotData};
use sedge_dag::module::{FramePointer, FunctionInfo, Linkage, StackProtector};
use sedge_dag::{Convention, Error, Graph, Op, Result, Signature, Symbol, Type, Value};

use super::conventions::{ALL_REGISTERS, STACK_ALIGN, rules};
use super::{State, client};
use crate::Features;
use crate::reg::{INTS, R11, R12, R13, R14, R15, RAX, RBP, RBX, RSP};
use crate::select::Selector;
use crate::special::{Builtin, named_registers};

/// What a function's nodes ask of its frame.
#[derive(Default)]
struct Survey {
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

impl<'a> Selector<'a> {
    /// What shapes the code of the function being selected.
    pub(crate) fn info(&self) -> &'a FunctionInfo {
        self.cx.module.function(self.cx.function).expect("only functions are selected")
    }

    /// Prepares for the function's calls and frame. Comes before any block is selected.
    pub(crate) fn begin_abi(&mut self) -> Result<()> {
        if let Some(name) = self.target.refused_feature {
            return Err(Error::Unsupported(format!("the feature `{name}`")));
        }
        if self.graph.signature.convention == Convention::AnyRegister {
            return Err(Error::Unsupported("a function that is itself `anyregcc`".into()));
        }
        self.abi = State { own: self.contract(&self.graph.signature)?, ..State::default() };
        if self.info().preserves_registers {
            let own = &mut self.abi.own;
            let pinned = client::set_of(&self.cx.module.runtime.pinned);
            own.preserved = ALL_REGISTERS - own.results.registers - pinned;
        }
        if !self.target.has(Features::SSE) {
            self.abi.own.preserved = self.abi.own.preserved & INTS;
        }
        let own_align = self.abi.own.stack_align.map(|align| align.min(STACK_ALIGN));
        let stack_align = own_align.or(self.cx.module.options.stack_align).unwrap_or(STACK_ALIGN);
        let outgoing_align = if own_align.is_some() { STACK_ALIGN } else { stack_align };
        self.cx.mir.reserved = client::set_of(&self.cx.module.runtime.pinned);
        self.cx.mir.runtime.popped_bytes = self.abi.own.popped_bytes as u32;
        self.cx.mir.frame = Needs { stack_align, outgoing_align, ..Needs::default() };
        self.cx.mir.callee_saved = self.abi.own.preserved;

        // The processor takes the stack as it finds it, and `iretq` needs its epilogue.
        if self.graph.signature.convention == Convention::Interrupt {
            let frame = &mut self.cx.mir.frame;
            (frame.acts_as_caller, frame.spans_function) = (true, true);
        }
        if self.target.has(Features::SOFT_FLOAT) && has_floats_or_vectors(self.graph) {
            return Err(Error::Unsupported("a float or a vector under `soft-float`".into()));
        }
        self.refuse_zmm_passing(Some(self.cx.function), &self.graph.signature)?;

        if self.cx.mir.tracking.is_on {
            let passings = self.abi.own.arguments.passings.iter();
            let arrivals = passings.map(|passing| (!passing.by_reference).then_some(passing.place));
            self.cx.mir.tracking.arrivals.extend(arrivals);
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
            self.make_register_save_area();
        }
        // A collector does not update what the caller left on the stack.
        self.prepare_arguments(survey.overwrites_arguments || !self.graph.managed.is_empty());
        Ok(())
    }

    /// Fails if code from another compiler could expect a vector in `zmm`, where halves are passed.
    /// `function` is the one that has `signature`, if that is known.
    fn refuse_zmm_passing(&self, function: Option<Symbol>, signature: &Signature) -> Result<()> {
        if !self.target.has(Features::AVX512F) {
            return Ok(());
        }
        let linkage = function.map(|function| self.cx.module.symbols[function].linkage);
        let mut passed = signature.params.iter().chain(&signature.results);
        if !matches!(linkage, Some(Linkage::Internal | Linkage::Private))
            && passed.any(|value| value.whole.is_vector() && value.whole.bytes() > 32)
        {
            return Err(Error::Unsupported("passing a vector in a `zmm` register".into()));
        }
        Ok(())
    }

    fn survey(&mut self) -> Result<Survey> {
        let graph = self.graph;
        let mut survey = Survey {
            contested: self.abi.own.arguments.registers | self.cx.mir.reserved,
            ..Survey::default()
        };
        for value in (0..graph.value_count() as u32).map(Value::from_u32) {
            let node = &graph[value];
            self.abi.has_wide_vectors |= node.ty.is_vector() && node.ty.bytes() > 16;
            match node.op {
                Op::Call | Op::Invoke => self.survey_call(value, &mut survey)?,
                Op::Intrinsic if let Some(builtin) = Builtin::of(node) => {
                    survey.contested |= self.survey_builtin(builtin);
                }
                Op::InlineAsm | Op::AsmGoto => {
                    let asm = &graph.inline_asms[node.detail as usize];
                    let named = named_registers(&asm.constraints);
                    survey.contested |= named;
                    self.abi.has_result_edges |= node.op == Op::AsmGoto;
                    // A prologue between the assembly and its outputs would change the flags.
                    self.cx.mir.frame.spans_function |= node.op == Op::AsmGoto;
                    if asm.align_stack || named.contains(RSP) {
                        self.cx.mir.frame.acts_as_caller = true;
                        self.cx.mir.frame.spans_function = true;
                    }
                }
                Op::DynamicAlloca | Op::StackRestore => {
                    survey.has_alloca |= node.op == Op::DynamicAlloca;
                    (survey.is_dynamic, self.cx.mir.frame.grows) = (true, true);
                }
                Op::HandlerRecord => {
                    survey.deepest_handler = survey.deepest_handler.max(Some(node.detail))
                }
                Op::Landing => {
                    let depth = graph.landing_pads[node.detail as usize].handler;
                    survey.deepest_handler = survey.deepest_handler.max(depth);
                }
                Op::FrameAddress => survey.reads_frame_pointer = true,
                Op::ReturnAddress => survey.reads_frame_pointer |= node.detail > 0,
                Op::CompareExchange if node.ty == Type::NONE => {
                    if self.cx.mir.reserved.contains(RBX) {
                        return Err(Error::Unsupported(
                            "a 16-byte atomic while `rbx` is pinned".into(),
                        ));
                    }
                    survey.contested = survey.contested.with(RBX);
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
        let stack_align = self.cx.mir.frame.stack_align;
        survey.is_over_aligned |= stack_align < STACK_ALIGN
            || self.info().realign_stack.is_some()
            || graph.slots.values().any(|slot| slot.align > stack_align.into());
        Ok(survey)
    }

    fn survey_call(&mut self, value: Value, survey: &mut Survey) -> Result<()> {
        let (graph, op) = (self.graph, self.graph[value].op);
        let call = &graph.calls[graph[value].detail as usize];
        let (callee, signature) = (&graph[graph.operands(value)[0]], &call.signature);
        self.refuse_zmm_passing((callee.op == Op::Symbol).then(|| callee.symbol()), signature)?;
        self.abi.has_result_edges |= op == Op::Invoke;
        self.cx.mir.returns_twice |= call.returns_twice && op != Op::TailCall;
        self.cx.mir.frame.spans_function |= call.returns_twice;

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
            let frame = &mut self.cx.mir.frame;
            let shift = self.abi.own.popped_bytes - contract.popped_bytes;
            frame.tail_growth = frame.tail_growth.max((-shift).max(0) as u32);
            frame.spans_function |= shift != 0;
            return Ok(());
        }
        survey.makes_calls = true;
        survey.contested |= contract.arguments.registers | (INTS - contract.preserved);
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
        let refusal = |what| Error::Unsupported(format!("a frame that needs {what}"));
        let mir = &mut *self.cx.mir;
        mir.frame.is_dynamic = survey.is_dynamic;
        mir.frame.spans_function |= survey.is_dynamic;
        if !survey.contested.contains(RBP) && (is_needed || is_wanted) {
            mir.frame.frame_pointer = Some(RBP);
            mir.reserved = mir.reserved.with(RBP);
        } else if is_needed {
            return Err(refusal("`rbp`, which a call or inline assembly also takes"));
        }
        if survey.is_dynamic && survey.is_over_aligned {
            let mut free = [RBX, R15, R14, R13, R12].into_iter();
            let Some(base) = free.find(|&reg| !survey.contested.contains(reg)) else {
                return Err(refusal("a base pointer, in a function that leaves none alone"));
            };
            mir.frame.base_pointer = Some(base);
            mir.reserved = mir.reserved.with(base);
        }
        // A variadic convention uses neither of the first two.
        let free = INTS.without(RSP) - self.abi.own.arguments.registers - mir.reserved;
        let scratch = [R11, RBX].into_iter().find(|&reg| free.contains(reg)).or(free.first());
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
            let frame = &mut self.cx.mir.frame;
            (frame.canary, frame.acts_as_caller, frame.spans_function) = (canary, true, true);
        }
    }

    /// Sets aside a virtual register for each argument register that the signature leaves unnamed.
    fn keep_unnamed_registers(&mut self) {
        let (rules, named) = (rules(self.graph.signature.convention), &self.abi.own.arguments);
        let mut ints = rules.int_arguments[named.ints_used..].to_vec();
        if !rules.is_positional && !rules.int_arguments.contains(&RAX) {
            ints.push(RAX);
        }
        for reg in ints {
            let keeper = self.cx.mir.new_reg(RegClass::Int, 8);
            self.abi.forwarded.push((reg, keeper, Type::I64));
        }
        if self.may_use_vectors() {
            for &reg in &rules.vector_arguments[self.abi.own.arguments.vectors_used..] {
                let keeper = self.cx.mir.new_reg(RegClass::Vector, 16);
                self.abi.forwarded.push((reg, keeper, Type::I64.by(2)));
            }
        }
    }

    /// A new piece of the frame.
    pub(crate) fn new_slot(&mut self, size: u64, align: u64) -> sedge_dag::Slot {
        self.cx.mir.slots.push(SlotData { size, align, is_guarded: false })
    }
}

fn has_floats_or_vectors(graph: &Graph) -> bool {
    let mut types = (0..graph.value_count() as u32).map(|index| graph[Value::from_u32(index)].ty);
    types.any(|ty| ty.is_float() || ty.is_vector())
}

fn is_swift(role: sedge_dag::Role) -> bool {
    use sedge_dag::Role::{SwiftAsync, SwiftError, SwiftSelf};
    matches!(role, SwiftAsync | SwiftError | SwiftSelf)
}
