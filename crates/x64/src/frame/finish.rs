//! Instructions that the processor wants where control enters or leaves a function.

use cranelift_entity::EntityRef;
use sedge_codegen::abi::set_of;
use sedge_codegen::frame::Subject;
use sedge_codegen::mir::{Block, Function, Inst, Opcode, Traits};
use sedge_dag::module::ClearedRegisters;
use sedge_dag::{AbiValue, Call};

use crate::abi::conventions::rules;
use crate::reg::{INTS, RSP, VECTORS};
use crate::{Features, Relocation, X64, op, table};

/// The graph's description of the call or tail call `inst`, if it has one.
fn call_of<'a>(subject: Subject<'a>, function: &Function, inst: &Inst) -> Option<&'a Call> {
    let is_call =
        matches!(inst.opcode, op::CALL | op::CALL_INDIRECT | op::TAIL_JUMP | op::TAIL_INDIRECT);
    subject.graph.calls.get(function.extra(inst).filter(|_| is_call)?.detail as usize)
}

fn has_wide(values: &[AbiValue]) -> bool {
    values.iter().any(|value| value.ty.bytes() > 16)
}

/// Puts `vzeroupper` before each call and exit that may be reached with the upper half of some
/// vector register in use, since that would slow down any SSE code beyond.
pub(super) fn clear_upper_halves(subject: Subject<'_>, function: &mut Function) {
    let enters_dirty = has_wide(&subject.graph.signature.params);
    if !enters_dirty && function.insts.iter().all(|inst| inst.width != 32) {
        return;
    }
    let mut starts_dirty = vec![false; function.blocks.len()];
    starts_dirty[0] = enters_dirty;
    let mut worklist: Vec<Block> = function.blocks.keys().rev().collect();
    while let Some(block) = worklist.pop() {
        let mut is_dirty = starts_dirty[block.index()];
        for inst in function.block_insts(block) {
            needs_clearing(subject, function, inst, &mut is_dirty);
        }
        for edge in function.edges_from(block).iter().filter(|_| is_dirty) {
            if !std::mem::replace(&mut starts_dirty[edge.target.index()], true) {
                worklist.push(edge.target);
            }
        }
    }
    for block in function.blocks.keys() {
        let (mut is_dirty, mut ahead) = (starts_dirty[block.index()], starts_dirty[block.index()]);
        let mut insts = function.block_insts(block).iter();
        if insts.any(|inst| needs_clearing(subject, function, inst, &mut ahead)) {
            function.rewrite_block(block, |function, inst| {
                if needs_clearing(subject, function, &inst, &mut is_dirty) {
                    function.insts.push(Inst {
                        location: inst.location,
                        ..Inst::new(op::VZEROUPPER, 0, &[])
                    });
                }
                function.insts.push(inst);
            });
        }
    }
}

/// Whether the upper halves are to be cleared before `inst`. Moves `is_dirty` past it.
fn needs_clearing(
    subject: Subject<'_>,
    function: &Function,
    inst: &Inst,
    is_dirty: &mut bool,
) -> bool {
    if !table::info(inst.opcode).traits.intersects(Traits::CALL | Traits::EXIT) {
        *is_dirty = (*is_dirty || inst.width == 32) && inst.opcode != op::VZEROUPPER;
        return false;
    }
    let (passes_wide, gets_wide) = match call_of(subject, function, inst) {
        Some(call) => (has_wide(&call.signature.params), has_wide(&call.signature.results)),
        None if matches!(inst.opcode, op::RET | op::RET_IMM) => {
            (has_wide(&subject.graph.signature.results), false)
        }
        // A runtime call is in the middle of a sequence, or never returns.
        None => return false,
    };
    std::mem::replace(is_dirty, gets_wide) && !passes_wide
}

/// Zeroes, before each return, the registers that neither hold a result nor are preserved.
pub(super) fn clear_registers(target: &X64, subject: Subject<'_>, function: &mut Function) {
    let preserved = rules(subject.graph.signature.convention).callee_saved.with(RSP)
        | function.callee_saved
        | set_of(&subject.module.runtime.pinned);
    let clears_vectors =
        subject.info.cleared_registers == ClearedRegisters::All && target.has(Features::SSE);
    for block in function.blocks.keys() {
        function.rewrite_block(block, |function, inst| {
            if matches!(inst.opcode, op::RET | op::RET_IMM) {
                let kept = function.extra(&inst).map_or(preserved, |extra| extra.uses | preserved);
                let ints = INTS.iter().map(|reg| Inst::new(op::ZERO, 4, &[reg]));
                let vectors = VECTORS.iter().filter(|_| clears_vectors);
                let zeroes = ints.chain(vectors.map(|reg| Inst::new(op::ZERO_VECTOR, 16, &[reg])));
                function.insts.extend(zeroes.filter(|zero| !kept.contains(zero.regs[0])));
            }
            function.insts.push(inst);
        });
    }
}

/// A call of, or jump to, the routine `name`.
fn transfer(function: &mut Function, opcode: Opcode, name: &'static str) -> Inst {
    let anchor = function.runtime(name);
    Inst { anchor, relocation: Relocation::Plt as u8, ..Inst::new(opcode, 8, &[]) }
}

/// Turns each plain `ret` into a jump to the routine that returns in its place.
pub(super) fn return_by_thunk(function: &mut Function) {
    let jump = transfer(function, op::TAIL_JUMP, "__x86_return_thunk");
    for inst in function.insts.iter_mut().filter(|inst| inst.opcode == op::RET) {
        *inst = Inst { location: inst.location, ..jump };
    }
}

/// Calls `__fentry__`, which preserves every argument, before anything else.
pub(super) fn trace_entry(function: &mut Function) {
    let call = transfer(function, op::CALL, "__fentry__");
    open_with(call, function);
}

/// Makes the first instruction one that a short jump can replace while the program runs.
pub(super) fn open_with_wide_nop(function: &mut Function) {
    open_with(Inst { displacement: 2, ..Inst::new(op::PATCH, 0, &[]) }, function);
}

fn open_with(first: Inst, function: &mut Function) {
    let mut first = Some(first);
    function.rewrite_block(Block::ENTRY, |function, inst| {
        function.insts.extend(first.take());
        function.insts.push(inst);
    });
}
