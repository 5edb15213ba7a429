//! What callers may assume of a function, as far as its optimized body shows.

use cranelift_entity::EntityRef;
use sedge_dag::module::Definition;
use sedge_dag::rebuild::Survey;
use sedge_dag::{
    ArgumentSet, Behavior, Clause, Exceptions, Facts, Graph, Node, Op, Promises, Role, Signature,
    Value,
};
use smallvec::SmallVec;

use crate::{Context, fold};

/// What holds of every call that matches `signature`.
pub(crate) struct Inferred {
    pub signature: Signature,
    pub behavior: Behavior,
    pub no_unwind: bool,
    pub no_return: bool,
    /// What is known of each result; or nothing of any.
    pub results: SmallVec<[Facts; 1]>,
}

/// What a value may be an address within: a set of arguments, and perhaps anything else.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Origin {
    arguments: u16,
    /// Whether it may lie in memory that callers can see, and that is not reached by those.
    is_elsewhere: bool,
}

const ANYWHERE: Origin = Origin { arguments: 0, is_elsewhere: true };
const READS: [Promises; 2] = [Promises::NO_READ_ARGUMENTS, Promises::NO_READ_OTHER];
const WRITES: [Promises; 2] =
    [Promises::NO_WRITE_ARGUMENTS, Promises::NO_WRITE_OTHER.union(Promises::NO_WRITE_ERRNO)];

struct Inference<'a> {
    context: Context<'a>,
    graph: &'a Graph,
    origins: Vec<Origin>,
    found: Inferred,
}

pub(super) fn infer(context: Context<'_>, graph: &Graph, survey: &Survey) -> Option<Inferred> {
    let info = context.info;
    if !context.module.symbols[context.function].is_exact()
        || info.is_unoptimized
        || info.is_naked
        || info.prologue.is_some()
    {
        return None;
    }
    let count = graph.signature.params.len().min(16) as u32;
    let all = ArgumentSet(((1u32 << count) - 1) as u16);
    let behavior = Behavior {
        uncaptured: all,
        unread: all,
        unwritten: all,
        ..Behavior::new(Promises::PURE, Exceptions::NONE)
    };
    let found = Inferred {
        signature: graph.signature.clone(),
        behavior,
        no_unwind: true,
        no_return: true,
        results: SmallVec::new(),
    };
    let mut inference =
        Inference { context, graph, origins: vec![ANYWHERE; graph.value_count()], found };
    for value in survey.live_values(graph) {
        inference.origins[value.index()] = inference.node(value);
    }
    for edge in &graph.edges {
        graph.arguments(edge).iter().for_each(|&argument| inference.capture(argument));
    }
    let mut found = inference.found;
    if survey.order().iter().any(|&block| survey.is_header(block)) {
        found.behavior.promises -= Promises::ENDS;
    }
    // What is done through a copy of an argument is not followed.
    let Behavior { uncaptured, unread, unwritten, .. } = &mut found.behavior;
    (unread.0, unwritten.0) = (unread.0 & uncaptured.0, unwritten.0 & uncaptured.0);
    Some(found)
}

impl Inference<'_> {
    /// Notes what `value` does, and gives its origin.
    fn node(&mut self, value: Value) -> Origin {
        let (graph, node) = (self.graph, &self.graph[value]);
        let operands = graph.operands(value);
        match node.op {
            Op::Argument => return self.argument(node.detail as usize),
            Op::Slot => return Origin::default(),
            Op::Symbol if self.is_constant(node) => return Origin::default(),
            Op::Add if let Some(origin) = self.sum(operands) => return origin,
            Op::Icmp if graph.constant(operands[1]) == Some(0) => {}
            op if op.has_access() && (op == Op::Fence || !self.is_ordinary(node)) => {
                self.anything(operands)
            }
            Op::Load => self.read(operands[0]),
            Op::Store | Op::MemSet => {
                self.write(operands[0]);
                operands[1..].iter().for_each(|&operand| self.capture(operand));
            }
            Op::MemCopy | Op::MemMove | Op::MemCompare | Op::MemEqual => {
                match node.op {
                    Op::MemCopy | Op::MemMove => self.write(operands[0]),
                    _ => self.read(operands[0]),
                }
                self.read(operands[1]);
                self.capture(operands[2]);
            }
            Op::Call | Op::Invoke | Op::TailCall => self.call(value),
            Op::Return => self.leave(operands),
            Op::Param | Op::Project | Op::Landing | Op::LifetimeStart | Op::LifetimeEnd => {}
            Op::Jump | Op::Unreachable | Op::Prefetch => {}
            Op::Check if operands.len() == 1 => {
                self.found.behavior.raises = self.found.behavior.raises.with(node.exception());
            }
            Op::Branch | Op::Switch => self.capture(operands[0]),
            _ if node.is_shareable() => operands.iter().for_each(|&operand| self.capture(operand)),
            op => {
                self.found.no_unwind &= op != Op::Check;
                // These may leave the function in ways that the graph does not show.
                self.found.no_return &=
                    !matches!(op, Op::InlineAsm | Op::AsmGoto | Op::IndirectBranch | Op::Intrinsic);
                self.anything(operands);
            }
        }
        ANYWHERE
    }

    fn is_ordinary(&self, access: &Node) -> bool {
        fold::is_ordinary(access.access())
            && !matches!(access.op, Op::AtomicRmw | Op::CompareExchange)
    }

    fn argument(&mut self, position: usize) -> Origin {
        let Some(bit) = 1u16.checked_shl(position as u32) else { return ANYWHERE };
        let origin = Origin { arguments: bit, is_elsewhere: false };
        if let Role::ByValue { .. } = self.graph.signature.params[position].role {
            // The call itself reads what is copied.
            self.touch(origin, READS);
            self.found.behavior.unread.0 &= !bit;
        } else if self.graph.aliases.arguments.get(position).is_some_and(|it| it.is_number) {
            self.found.behavior.uncaptured.0 &= !bit;
            return ANYWHERE;
        }
        origin
    }

    fn is_constant(&self, symbol: &Node) -> bool {
        let definition = &self.context.module.symbols[symbol.symbol()].definition;
        matches!(definition, Definition::Variable { is_constant: true, .. })
    }

    /// The origin of a sum, if one term is plainly the offset. An address may also be an argument
    /// that is no address at all, added to one from elsewhere.
    fn sum(&self, operands: &[Value]) -> Option<Origin> {
        let graph = self.graph;
        let is_offset = |value: Value| match graph[value].op {
            Op::Const => true,
            Op::Shl | Op::Mul | Op::SExt | Op::ZExt => graph.aliases.sums_stay_in_objects,
            _ => false,
        };
        let offset = [1, 0].into_iter().find(|&index| is_offset(operands[index]))?;
        Some(self.origins[operands[1 - offset].index()])
    }

    fn capture(&mut self, value: Value) {
        self.found.behavior.uncaptured.0 &= !self.origins[value.index()].arguments;
    }

    fn touch(&mut self, origin: Origin, [by_arguments, elsewhere]: [Promises; 2]) {
        let promises = &mut self.found.behavior.promises;
        if origin.is_elsewhere {
            *promises -= by_arguments | elsewhere;
        } else if origin.arguments != 0 {
            *promises -= by_arguments;
        }
    }

    fn read(&mut self, address: Value) {
        self.touch(self.origins[address.index()], READS);
        self.found.behavior.unread.0 &= !self.origins[address.index()].arguments;
    }

    fn write(&mut self, address: Value) {
        self.touch(self.origins[address.index()], WRITES);
        self.found.behavior.unwritten.0 &= !self.origins[address.index()].arguments;
    }

    fn anything(&mut self, operands: &[Value]) {
        (self.found.behavior.promises, self.found.behavior.raises) =
            (Promises::empty(), Exceptions::ANY);
        operands.iter().for_each(|&operand| self.capture(operand));
    }

    fn leave(&mut self, results: &[Value]) {
        results.iter().for_each(|&result| self.capture(result));
        let facts = results.iter().map(|&result| self.graph.facts(result));
        let is_first = std::mem::replace(&mut self.found.no_return, false);
        if is_first {
            self.found.results.extend(facts);
        } else {
            for (known, facts) in self.found.results.iter_mut().zip(facts) {
                *known = known.either(facts);
            }
        }
    }

    fn call(&mut self, value: Value) {
        let (graph, node, operands) = (self.graph, &self.graph[value], self.graph.operands(value));
        let (call, callee) =
            (&graph.calls[node.detail as usize], graph.behavior(self.context.module, node));
        self.found.no_unwind &= call.no_unwind || node.op == Op::Invoke && self.catches_all(value);
        if node.op == Op::TailCall {
            self.found.no_return = false;
            self.found.results.clear();
        }
        if call.safepoint.is_some() || call.is_raise || call.returns_twice {
            return self.anything(operands);
        }
        self.capture(operands[0]);
        let by_arguments = Promises::NO_READ_ARGUMENTS | Promises::NO_WRITE_ARGUMENTS;
        let own = &mut self.found.behavior;
        own.promises &= callee.promises | by_arguments;
        own.raises = own.raises.union(callee.raises);
        // Other memory may be what this function's arguments lead to.
        for (other, accesses) in
            [(Promises::NO_READ_OTHER, READS), (Promises::NO_WRITE_OTHER, WRITES)]
        {
            if !callee.has(other) {
                self.touch(ANYWHERE, accesses);
            }
        }
        for (position, (&argument, param)) in
            operands[1..].iter().zip(&call.signature.params).enumerate()
        {
            if !callee.uncaptured.contains(position) {
                self.capture(argument);
            }
            if param.ty.element_bits() != 64 || param.ty.element().is_float() {
                continue;
            }
            let is_copied = matches!(param.role, Role::ByValue { .. });
            if is_copied
                || !callee.has(Promises::NO_READ_ARGUMENTS) && !callee.unread.contains(position)
            {
                self.read(argument);
            }
            if !callee.has(Promises::NO_WRITE_ARGUMENTS) && !callee.unwritten.contains(position) {
                self.write(argument);
            }
        }
    }

    fn catches_all(&self, invoke: Value) -> bool {
        let graph = self.graph;
        let pad = &graph.landing_pads[graph[fold::landing_of(graph, invoke)].detail as usize];
        pad.clauses.iter().any(|clause| match *clause {
            Clause::Catch(ty) => graph.exception_types[ty as usize - 1].is_none(),
            Clause::Filter(_) => false,
        })
    }
}
