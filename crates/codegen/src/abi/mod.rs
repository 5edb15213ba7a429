//! Both sides of calls: arguments, results, tail calls, and what they ask of the frame.
//!
//! Values meet physical registers only in copies right beside the instruction that demands them.
//! Stack arguments go into one area at the bottom of the frame, which all calls share. What the
//! frame must provide is collected in `mir.frame` on the way.
//!
//! A target describes itself in a [`Platform`] and implements [`Abi`]. The other traits here then
//! give its selector their methods.

mod builtins;
mod calls;
mod client;
mod contract;
pub mod convention;
mod entry;
mod exits;
mod handlers;
mod needs;
mod platform;
mod safepoints;
mod stack;

pub use builtins::Builtin;
pub use calls::Calls;
pub use client::set_of;
pub use contract::Contract;
use convention::Rules;
pub use entry::Entry;
pub use exits::Exits;
use handlers::Handlers;
pub use needs::Surveying;
pub use platform::{Opcodes, Platform};
use safepoints::Safepoints;
use sedge_dag::{Call, Convention, Error, Op, Result, Signature, Symbol, Type, Value};
use stack::Stack;

use crate::frame::LifetimeMarker;
use crate::inline_asm::{Dialect, Operands};
use crate::mir::{Inst, Reg, RegSet, Slot};
use crate::select::{Address, Moves};

/// The `Extra::detail` of a call that has no node in the graph, and never unwinds.
pub const RUNTIME_CALL: u32 = u32::MAX;

/// The alignment of the stack at calls.
pub const STACK_ALIGN: u32 = 16;

/// What selecting one function's calls and exits needs to remember.
#[derive(Default)]
pub struct State {
    /// The contract between this function and its callers.
    pub own: Contract,
    /// Where a variadic function keeps its argument registers.
    pub register_save_area: Option<Slot>,
    /// The parameter that says where the result goes and the register that keeps it, if that
    /// address is to be returned too.
    result_address: Option<(usize, Reg)>,
    /// What keeps the link register's first value, if that is asked for.
    return_address: Option<Reg>,
    starts_variadic_list: bool,
    /// The unnamed argument registers that a required tail call passes on, each with its keeper.
    forwarded: Vec<(Reg, Reg, Type)>,
    /// The parameters that came by reference and that a required tail call passes anew in the
    /// same memory, each with the register that keeps its address.
    references: Vec<(usize, Reg)>,
    /// Where the stack pointer waits for landing pads, if some invoked callee pops its arguments.
    landing_stack: Option<Slot>,
    /// Whether some value is wider than 16 bytes, of which no callee preserves more.
    has_wide_vectors: bool,
    /// Whether some terminator leaves results for its successors.
    has_result_edges: bool,
    /// The words in which each statepoint in turn leaves the values that it records.
    recording_slots: Vec<Slot>,
    /// For a call and a constant that it records, the register that holds the constant meanwhile.
    recorded_copies: std::collections::BTreeMap<(Value, Value), Reg>,
}

/// What a target's selector does for itself in calls, entries and exits.
pub trait Abi<'a>: Moves<'a> {
    type Dialect: Dialect;

    /// What `convention` means, unless [`Abi::check_signature`] refuses it.
    fn rules(&self, convention: Convention) -> &'static Rules<'static>;

    /// Fails if the target cannot pass what `signature` says. `function` has it, if that is known.
    fn check_signature(&self, function: Option<Symbol>, signature: &Signature) -> Result<()>;

    /// The contract of a legalized signature.
    #[inline]
    fn contract(&self, signature: &Signature) -> Result<Contract> {
        let rules = self.rules(signature.convention);
        Contract::of(Self::PLATFORM, rules, &self.module.runtime, signature)
    }

    /// Notes what an `Intrinsic` or a `CompareExchange` asks of the frame, and gives the registers
    /// that it may take from it.
    fn survey_own(&mut self, value: Value) -> Result<RegSet>;

    /// The call of `callee` by its name, if it has one and lies within reach.
    fn direct_call(&self, callee: Value) -> Option<Inst>;

    /// The call of any `callee`, to be emitted once the arguments are passed.
    fn indirect_call(&mut self, callee: Value) -> Inst {
        Inst::new(Self::PLATFORM.opcodes.call_indirect, 8, &[self.reg(callee)])
    }

    /// The instruction that returns from this function.
    fn return_inst(&self) -> Result<Inst>;

    /// Moves the stack pointer down again, after a callee has popped so many `bytes`.
    fn lower_stack(&mut self, bytes: i32);

    /// Tells unwinders that a tail call has copied the return address, which was on the stack.
    fn note_moved_return(&mut self) {}

    /// Makes `result` the plain address for which a function `kept` this return address.
    fn reveal_return_address(&mut self, result: Reg, kept: Reg) {
        self.copy(Type::ADDRESS, result, kept);
    }

    /// The value that canaries hold.
    fn load_guard(&mut self) -> Reg;

    /// Sees to it that the program stops, by the end of the next epilogue, unless these are equal.
    fn compare_canary(&mut self, guard: Reg, canary: Address);

    /// Tells a variadic callee what it needs to know of its arguments, and says in which registers.
    fn announce_unnamed(&mut self, _call: &Call, _contract: &Contract) -> RegSet {
        RegSet::EMPTY
    }

    /// Makes room for the argument registers of a function that starts a variadic list.
    fn prepare_unnamed(&mut self);

    /// Stores there the registers that may hold unnamed arguments.
    fn save_unnamed_registers(&mut self);

    fn select_va_start(&mut self, list: Address);

    /// Selects one of the rarer nodes whose meaning lies in frames, calls and registers alone.
    fn select_neutral(&mut self, value: Value) -> Result<()> {
        let node = self.graph[value];
        match node.op {
            Op::LifetimeStart | Op::LifetimeEnd => {
                let (block, is_start) = (self.block(), node.op == Op::LifetimeStart);
                let marker = LifetimeMarker { block, slot: node.slot(), is_start };
                self.mir.lifetime_markers.push(marker);
            }
            Op::Landing => self.select_landing(value)?,
            Op::HandlerRecord => self.select_handler_record(value)?,
            Op::KeepAlive => self.select_keep_alive(node.operand(0)),
            Op::Reveal | Op::Manage => {
                let result = self.result(value);
                self.move_to(result, node.operand(0));
            }
            Op::ReadPinned => {
                let result = self.result(value);
                self.copy(node.ty, result, Reg::physical(node.detail as u8));
            }
            Op::WritePinned => self.move_to(Reg::physical(node.detail as u8), node.operand(0)),
            Op::InlineAsm | Op::AsmGoto => self.select_asm(value)?,
            Op::DynamicAlloca
            | Op::StackSave
            | Op::StackRestore
            | Op::FrameAddress
            | Op::ReturnAddress
            | Op::ReturnAddressSlot => self.select_stack(value)?,
            Op::VaStart => {
                let list = self.plain_address(node.operand(0));
                self.select_va_start(list);
            }
            op => return Err(Error::Internal(format!("no selection for `{}`", op.name()))),
        }
        Ok(())
    }
}
