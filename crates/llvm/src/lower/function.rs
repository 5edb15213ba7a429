//! The walk over one function: its entry, its blocks in reverse postorder, and each instruction.

use hashbrown::HashMap;
use sedge_dag::{Block, Builder, ExceptionType, Op, Result, Span, Value};

use super::arithmetic::node_flags;
use super::control::ControlFlow;
use super::{ModuleMap, invalid, unsupported};
use crate::ir::{self, Attributes, BlockId, Body, FunctionFlags, GlobalId, InstId};

/// Attributes that ask for code which Sedge does not make, and so cannot be ignored.
const UNSUPPORTED_FLAGS: [(FunctionFlags, &str); 3] = [
    (FunctionFlags::SAFE_STACK, "safestack"),
    (FunctionFlags::SHADOW_CALL_STACK, "shadowcallstack"),
    (FunctionFlags::LOAD_HARDENING, "speculative_load_hardening"),
];
const UNSUPPORTED_STRINGS: [&str; 7] = [
    "aarch64_new_za",
    "aarch64_pstate_sm_body",
    "function-instrument",
    "interrupt",
    "ptrauth-returns",
    "split-stack",
    "xray-instruction-threshold",
];

/// The tables of one function, whose memory serves the next.
#[derive(Default)]
pub(super) struct State {
    /// The node of each argument and then of each instruction, unless that is an aggregate.
    pub values: Vec<Value>,
    /// For those that are aggregates, where their parts are in `parts`.
    pub aggregates: HashMap<ir::Value, Span>,
    pub parts: Vec<Value>,
    /// The results of `callbr`s, which differ by edge and so are kept at these addresses.
    pub in_memory: HashMap<ir::Value, Value>,
    /// The node of each simple local constant that has been used.
    pub local_constants: Vec<Value>,
    /// The nodes of constants that take work to make, with the block in which that was done.
    pub compound_constants: HashMap<ir::Value, (Value, Block)>,
    /// How often each instruction is used; empty until someone asks.
    pub use_counts: Vec<u32>,
    /// Whether each instruction is used as more than the address of an access; empty likewise.
    pub escapes: Vec<bool>,
    pub exception_types: HashMap<ExceptionType, u32>,
    pub debug: super::debug::DebugState,
    pub control: ControlFlow,
    pub tokens: super::statepoints::Tokens,
    pub aliases: super::promises::SeenAliases,
}

impl State {
    fn reset(&mut self, body: &Body) {
        self.values.clear();
        self.values.resize(body.params.len() + body.insts.len(), Value::NONE);
        self.local_constants.clear();
        self.local_constants.resize(body.constant_count(), Value::NONE);
        self.aggregates.clear();
        self.parts.clear();
        self.in_memory.clear();
        self.compound_constants.clear();
        self.use_counts.clear();
        self.escapes.clear();
        self.exception_types.clear();
        self.tokens.clear();
        self.aliases.clear();
        self.control.reset(body);
    }
}

/// A function that is being lowered. Its methods are spread over this folder by topic.
pub(super) struct Lowering<'a> {
    pub source: &'a ir::Module<'a>,
    pub body: &'a Body,
    pub map: &'a ModuleMap,
    pub id: GlobalId,
    pub function: &'a ir::Function,
    pub signature: &'a ir::Signature,
    pub attributes: Attributes<'a>,
    pub builder: Builder<'a>,
    pub state: &'a mut State,
    /// The block being lowered, and the one that comes after it.
    pub block: BlockId,
    pub next_block: Option<BlockId>,
    /// Where a result that is too large for registers goes.
    pub result_address: Option<Value>,
    /// The slot that stands for the `swifterror` parameter.
    pub error_slot: Option<Value>,
    /// Whether calls marked `tail` may become jumps, once someone has asked.
    pub allows_tail_calls: Option<bool>,
}

impl<'a> Lowering<'a> {
    pub fn new(
        source: &'a ir::Module<'a>,
        body: &'a Body,
        map: &'a ModuleMap,
        id: GlobalId,
        builder: Builder<'a>,
        state: &'a mut State,
    ) -> Result<Self> {
        let function = source[id].as_function().zip(source.types.signature(source[id].value_type));
        let (function, signature) = function.ok_or_else(|| invalid("it is not a function"))?;
        state.reset(body);
        Ok(Self {
            source,
            body,
            map,
            id,
            function,
            signature,
            attributes: source.attributes(function.attributes),
            builder,
            state,
            block: BlockId::ENTRY,
            next_block: None,
            result_address: None,
            error_slot: None,
            allows_tail_calls: None,
        })
    }

    #[inline(never)]
    pub fn run(mut self) -> Result<()> {
        self.builder.graph.input_size = self.body.size();
        self.refuse_unsupported_attributes()?;
        self.receive_arguments()?;
        if self.builder.module.options.middle_end {
            self.describe_arguments();
        }
        let is_traced = self.builder.module.traces(self.map.symbol(self.id));
        let has_locations = is_traced || self.describe_function();
        let exit_hook = self.instrument_entry()?;
        let body = self.body;
        let order = body.cfg.reverse_postorder();
        for (position, &block) in order.iter().enumerate() {
            (self.block, self.next_block) = (block, order.get(position + 1).copied());
            if !self.enter_block()? {
                continue;
            }
            if has_locations {
                self.begin_records(block);
            }
            for inst in body.block_insts(block) {
                match (has_locations, is_traced) {
                    (false, _) => {}
                    (true, false) => self.locate(inst),
                    (true, true) => self.builder.set_origin(inst.as_u32() + 1),
                }
                if let Some(hook) = exit_hook {
                    self.instrument_exit(hook, inst)?;
                }
                if self.instruction(inst)? == Outcome::EndsBlock {
                    break;
                }
            }
        }
        self.finish_trampolines()?;
        self.builder.finish();
        Ok(())
    }

    /// Fails if the graph is far larger than the body. Whatever may make many nodes asks this first.
    #[inline]
    pub fn check_growth(&self) -> Result<()> {
        self.builder.graph.check_growth()
    }

    fn refuse_unsupported_attributes(&self) -> Result<()> {
        let attributes = self.attributes.function;
        let flags = UNSUPPORTED_FLAGS.iter().filter(|(flag, _)| attributes.flags.contains(*flag));
        let is_on = |key: &&str| {
            !matches!(attributes.string(key), None | Some(b"0" | b"false" | b"xray-never"))
        };
        match flags
            .map(|&(_, name)| name)
            .chain(UNSUPPORTED_STRINGS.into_iter().filter(is_on))
            .next()
        {
            Some(name) => Err(unsupported(format_args!("the attribute `{name}`"))),
            None if self.body.associated.is_some() => {
                Err(unsupported("`!associated` on a function"))
            }
            None => Ok(()),
        }
    }

    #[inline(always)]
    fn instruction(&mut self, id: InstId) -> Result<Outcome> {
        use ir::Op::*;
        let inst = &self.body[id];
        let flags = || node_flags(inst.flags);
        let value = match inst.op {
            Binary { op, lhs, rhs } => self.binary(op, lhs, rhs, flags())?,
            Cast { op, value } => self.cast(op, value, inst.ty, flags())?,
            ICmp { predicate, lhs, rhs } => self.compare_ints(predicate, lhs, rhs)?,
            FCmp { predicate, lhs, rhs } => self.compare_floats(predicate, lhs, rhs, flags())?,
            FNeg(value) => {
                let value = self.value(value)?;
                self.apply(Op::FNeg, &[value], flags())
            }
            GetElementPtr { source, base, indices } => {
                self.element_address(source, base, &self.body[indices], inst.flags, inst.ty)?
            }
            ExtractElement { vector, index } => self.extract_element(vector, index)?,
            InsertElement { vector, element, index } => {
                self.insert_element(vector, element, index)?
            }
            ShuffleVector { first, second, mask } => {
                self.shuffle(first, second, &self.body[mask])?
            }
            Alloca { allocated, count, align } => self.alloca(id, allocated, count, align)?,
            AtomicRmw { op, address, value, align, ordering } => {
                self.read_modify_write(id, op, address, value, align, ordering)?
            }
            VaArg(list) => self.next_argument(list, inst.ty)?,
            Load { address, align, ordering } => {
                return self.load(id, address, align, ordering).map(|()| Outcome::Continues);
            }
            Store { address, value, align, ordering } => {
                return self
                    .store(id, address, value, align, ordering)
                    .map(|()| Outcome::Continues);
            }
            // These got their values when their block was entered.
            Phi(_) | LandingPad { .. } => return Ok(Outcome::Continues),
            Call(call) => return self.call(id, call),
            _ if inst.op.is_terminator() => {
                return self.terminator(id).map(|()| Outcome::EndsBlock);
            }
            _ => return self.rarer_instruction(id).map(|()| Outcome::Continues),
        };
        self.set(id, value);
        Ok(Outcome::Continues)
    }

    /// Lowers an instruction that has no result, or one that may be an aggregate.
    #[inline(never)]
    fn rarer_instruction(&mut self, id: InstId) -> Result<()> {
        use ir::Op::*;
        match self.body[id].op {
            Select { condition, if_true, if_false } => {
                self.select(id, condition, if_true, if_false)
            }
            Freeze(value) => self.freeze(id, value),
            ExtractValue { aggregate, indices } => {
                self.extract_value(id, aggregate, &self.body[indices])
            }
            InsertValue { aggregate, member, indices } => {
                self.insert_value(id, aggregate, member, &self.body[indices])
            }
            CmpXchg { address, expected, new, align, success, failure } => {
                self.compare_exchange(id, address, [expected, new], align, [success, failure])
            }
            Fence(ordering) => {
                self.fence(id, ordering);
                Ok(())
            }
            _ => unreachable!("the commoner instructions are lowered by the caller"),
        }
    }
}

/// Whether the instructions after one are still to be lowered.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Outcome {
    Continues,
    EndsBlock,
}
