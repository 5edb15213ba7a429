//! The types that each operation takes and gives.

use super::require;
use crate::{AbiValue, Graph, Module, Node, Op, Type, Value};

/// Checks the types of `value` and its operands, and that its detail names something.
///
/// After legalizing, the lanes of a vector of conditions may be wider than one bit.
pub(super) fn check(
    graph: &Graph,
    module: &Module,
    value: Value,
    is_legalized: bool,
) -> super::Check {
    let node = &graph[value];
    let operands: Vec<Type> = graph.operands(value).iter().map(|&value| graph.ty(value)).collect();
    require(node.op == Op::Project || !operands.contains(&Type::NONE), "an operand has no value")?;
    require(has_valid_detail(graph, module, node), "names something that does not exist")?;
    if node.ty == Type::MANAGED || operands.contains(&Type::MANAGED) {
        let is_allowed = module.runtime.has_managed_pointers && !is_legalized;
        require(is_allowed && takes_managed(node.op), "cannot have a managed pointer")?;
    }
    let is_typed = if matches!(node.op, Op::Reveal | Op::Manage) {
        let managed = if is_legalized { Type::ADDRESS } else { Type::MANAGED };
        let (from, to) =
            if node.op == Op::Reveal { (managed, Type::ADDRESS) } else { (Type::ADDRESS, managed) };
        operands == [from] && node.ty == to
    } else if node.op.is_pinned() {
        is_pinned_typed(graph, node, &operands)
    } else {
        is_pure_typed(graph, node, &operands, is_legalized)
    };
    require(is_typed, "its types are wrong")
}

/// Whether the pure `node` of `graph` may have operands of these types.
pub fn has_valid_types(graph: &Graph, node: &Node, operands: &[Type]) -> bool {
    is_pure_typed(graph, node, operands, false)
}

/// Whether `op` may take or give a managed pointer: it only hands the pointer on.
fn takes_managed(op: Op) -> bool {
    use Op::*;
    matches!(op, Undef | Argument | Param | Project | Load | Store | Reveal | Manage | KeepAlive)
        || op == Return
        || op.is_call()
}

fn has_valid_detail(graph: &Graph, module: &Module, node: &Node) -> bool {
    let count = match node.op {
        Op::Symbol | Op::ThreadLocal => module.symbols.len(),
        Op::Slot | Op::LifetimeStart | Op::LifetimeEnd => graph.slots.len(),
        Op::Runtime => graph.runtime_names.len(),
        Op::Argument => graph.signature.params.len(),
        Op::Call | Op::Invoke | Op::TailCall => graph.calls.len(),
        Op::InlineAsm | Op::AsmGoto => graph.inline_asms.len(),
        Op::Landing => graph.landing_pads.len(),
        Op::Switch | Op::JumpTable => graph.case_lists.len(),
        Op::Reduce => Op::ALL.len(),
        _ => return true,
    };
    (node.detail as usize) < count
}

fn is_pure_typed(graph: &Graph, node: &Node, operands: &[Type], is_legalized: bool) -> bool {
    use Op::*;
    let ty = node.ty;
    let first = operands.first().copied().unwrap_or(Type::NONE);
    let (ints, floats) = (ty.element().is_int(), ty.element().is_float());
    let (from_ints, from_floats) = (first.element().is_int(), first.element().is_float());
    let is_condition_for = |condition: Type, data: Type| {
        condition == data.with_element(Type::I1)
            || is_legalized && data.is_vector() && condition == data.as_int()
    };
    let tests_two = operands == [first, first] && is_condition_for(ty, first);
    let converts = operands.len() == 1 && first.with_element(ty) == ty;
    let (widens, narrows) =
        (first.element_bits() < ty.element_bits(), first.element_bits() > ty.element_bits());
    match node.op {
        Const => ty.is_word() && node.bits() <= ty.mask(),
        WideConst => ty.is_int() && !ty.is_word(),
        FloatConst => ty.is_float(),
        Undef => ty != Type::NONE,
        Symbol | Runtime | Slot | ThreadLocal | ThreadPointer => ty == Type::ADDRESS,
        Add | Sub | Mul | UMulHigh | SMulHigh | UAverage | UDiv | SDiv | URem | SRem | And | Or
        | Xor | Shl | LShr | AShr | Rotl | Rotr | SMin | SMax | UMin | UMax | UAddSat | SAddSat
        | USubSat | SSubSat => ints && operands == [ty; 2],
        FunnelLeft | FunnelRight => ints && operands == [ty; 3],
        Abs | Ctpop | Ctlz | Cttz | BitReverse => ints && operands == [ty],
        Bswap => ints && operands == [ty] && ty.element_bits().is_multiple_of(8),
        UAddOverflow | SAddOverflow | USubOverflow | SSubOverflow | UMulOverflow | SMulOverflow
        | Icmp => from_ints && tests_two,
        Fcmp => from_floats && tests_two,
        AddCarry | SubBorrow => ints && operands == [ty, ty, ty.with_element(Type::I1)],
        CarryOut | BorrowOut => {
            from_ints && operands == [first, first, ty] && is_condition_for(ty, first)
        }
        Select => operands == [first, ty, ty] && (first == Type::I1 || is_condition_for(first, ty)),
        Freeze => operands == [ty],
        ZExt | SExt | AnyExt => converts && from_ints && ints && widens,
        Trunc => converts && from_ints && ints && narrows,
        Bitcast => operands.len() == 1 && first.bits() == ty.bits(),
        FExt => converts && from_floats && floats && widens,
        FNarrow => converts && from_floats && floats && narrows,
        SToF | UToF => converts && from_ints && floats,
        FToS | FToU | FToSSat | FToUSat => converts && from_floats && ints,
        FNeg | FAbs | Sqrt | Floor | Ceil | FTrunc | Round | RoundEven | Rint | NearbyInt => {
            floats && operands == [ty]
        }
        FAdd | FSub | FMul | FDiv | FRem | CopySign | MinNum | MaxNum | Minimum | Maximum
        | MinimumNum | MaximumNum => floats && operands == [ty; 2],
        Fma | MulAdd => floats && operands == [ty; 3],
        Splat => ty.is_vector() && operands == [ty.element()],
        BuildVector => ty.is_vector() && operands == vec![ty.element(); ty.lanes() as usize],
        Extract => first.is_vector() && operands == [first, Type::I64] && first.element() == ty,
        Insert => ty.is_vector() && operands == [ty, ty.element(), Type::I64],
        Shuffle => {
            let sources = -1..2 * first.lanes() as i32;
            first.is_vector()
                && operands == [first, first]
                && ty == first.by(ty.lanes())
                && graph.shuffle_mask(node).iter().all(|lane| sources.contains(lane))
        }
        Reduce => first.is_vector() && operands == [first] && first.element() == ty,
        _ => matches!(node.op, Target | Intrinsic),
    }
}

fn is_pinned_typed(graph: &Graph, node: &Node, operands: &[Type]) -> bool {
    use Op::*;
    const ADDRESS: Type = Type::ADDRESS;
    let (ty, index) = (node.ty, node.detail as usize);
    let is = |expected: &[Type], result: Type| operands == expected && ty == result;
    let are = |types: &[Type], expected: &[AbiValue]| expected.iter().map(|v| &v.ty).eq(types);
    match node.op {
        Argument => is(&[], graph.signature.params[index].ty),
        Param => operands.is_empty() && ty != Type::NONE,
        Project => operands.len() == 1 && is_result(graph, &graph[node.operand(0)], index, ty),
        Load | VaArg => operands == [ADDRESS] && ty != Type::NONE,
        Store => matches!(operands, [ADDRESS, _]) && ty == Type::NONE,
        MemCopy | MemMove => is(&[ADDRESS, ADDRESS, Type::I64], Type::NONE),
        MemSet => is(&[ADDRESS, Type::I8, Type::I64], Type::NONE),
        MemCompare => is(&[ADDRESS, ADDRESS, Type::I64], Type::I32),
        MemEqual => is(&[ADDRESS, ADDRESS, Type::I64], Type::I1),
        AtomicRmw => operands == [ADDRESS, ty],
        CompareExchange => operands == [ADDRESS, ty, ty] || is(&[Type::I64; 5], Type::NONE),
        Prefetch | StackRestore | VaStart | IndirectBranch | JumpTable => {
            is(&[ADDRESS], Type::NONE)
        }
        KeepAlive => matches!(operands, [kept] if !kept.is_vector()) && ty == Type::NONE,
        ReadPinned | HandlerRecord => is(&[], ADDRESS),
        WritePinned => is(&[ADDRESS], Type::NONE),
        DynamicAlloca => is(&[Type::I64], ADDRESS),
        StackSave | FrameAddress | ReturnAddress | ReturnAddressSlot => is(&[], ADDRESS),
        VaCopy => is(&[ADDRESS, ADDRESS], Type::NONE),
        Call | Invoke | TailCall => {
            let params = &graph.calls[index].signature.params;
            matches!(operands, [ADDRESS, arguments @ ..] if are(arguments, params))
                && ty == Type::NONE
        }
        ReadVariable | WriteVariable => false,
        InlineAsm | AsmGoto => ty == Type::NONE,
        Check => matches!(operands, [Type::I1] | [Type::I1, ADDRESS, ..]) && ty == Type::NONE,
        Branch => is(&[Type::I1], Type::NONE),
        Switch => {
            let fits = |ty: Type| graph.cases(node).iter().all(|case| case.value <= ty.mask());
            matches!(*operands, [value] if value.is_word() && fits(value))
        }
        Return => are(operands, &graph.signature.results),
        _ => is(&[], Type::NONE),
    }
}

/// Whether result `index` of `whole` exists and has the type `ty`.
fn is_result(graph: &Graph, whole: &Node, index: usize, ty: Type) -> bool {
    let detail = whole.detail as usize;
    let expected = match whole.op {
        Op::Call | Op::Invoke => graph.calls[detail].signature.results.get(index).map(|v| v.ty),
        Op::InlineAsm | Op::AsmGoto => graph.inline_asms[detail].results.get(index).copied(),
        Op::Landing if graph.landing_pads[detail].handler.is_some() => {
            (index == 0).then_some(if ty == Type::MANAGED { ty } else { Type::ADDRESS })
        }
        Op::Landing => [Type::ADDRESS, Type::I32].get(index).copied(),
        Op::CompareExchange => [Type::I64; 2].get(index).copied(),
        Op::Intrinsic | Op::Target => Some(ty),
        _ => None,
    };
    expected == Some(ty)
}
