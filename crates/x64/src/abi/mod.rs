//! Both sides of calls: arguments, results, tail calls and variadic functions.
//!
//! Values meet physical registers only in copies right beside the instruction that demands them.
//! Stack arguments go into one area at the bottom of the frame, which all calls share. What the
//! frame must provide is collected in `mir.frame` on the way.

mod calls;
pub(crate) mod client;
pub(crate) mod conventions;
mod entry;
mod exits;
mod handlers;
mod moves;
mod needs;
mod safepoints;
mod variadic;

pub use conventions::results_fit_registers;
pub(crate) use conventions::{Contract, RETURN_ADDRESS_BYTES, SYSTEM_V};
pub(crate) use moves::{incoming, moved_bytes};
use sedge_codegen::mir::{Reg, Slot};
use sedge_dag::{Type, Value};
pub use variadic::{expand_va_arg, va_list_size};

/// The `Extra::detail` of a call that has no node in the graph, and never unwinds.
pub const RUNTIME_CALL: u32 = u32::MAX;

/// What selecting one function's calls and exits needs to remember.
#[derive(Default)]
pub struct State {
    /// The contract between this function and its callers.
    own: Contract,
    /// The parameter that says where the result goes and the register that keeps it, if that
    /// address is to be returned too.
    result_address: Option<(usize, Reg)>,
    /// Where a variadic function keeps its argument registers.
    register_save_area: Option<Slot>,
    starts_variadic_list: bool,
    /// The unnamed argument registers that a required tail call passes on, each with its keeper.
    forwarded: Vec<(Reg, Reg, Type)>,
    /// The parameters that came by reference and that a required tail call passes anew in the
    /// same memory, each with the register that keeps its address.
    references: Vec<(usize, Reg)>,
    /// Where the stack pointer waits for landing pads, if some invoked callee pops its arguments.
    landing_stack: Option<Slot>,
    /// Sixteen bytes for moving a value between register files, within one node.
    transit: Option<Slot>,
    /// Whether some value fills more of a vector register than any callee preserves.
    has_wide_vectors: bool,
    /// Whether some terminator leaves results for its successors.
    has_result_edges: bool,
    /// The words in which each statepoint in turn leaves the values that it records.
    recording_slots: Vec<Slot>,
    /// For a call and a constant that it records, the register that holds the constant meanwhile.
    recorded_copies: std::collections::BTreeMap<(Value, Value), Reg>,
}
