//! One run of one function.

use sedge_dag::eval::{self, BigUint, Failure};
use sedge_dag::{Block, Edge, Graph, Node, Op, RmwOp, Role, Type, Value};

use super::{Lanes, MAX_STEPS, Machine, Stop, address_of, from_word, word};

struct Frame<'m, 'a> {
    machine: &'m mut Machine<'a>,
    graph: &'a Graph,
    arguments: Vec<Lanes>,
    /// The value of each node; for one that has several, nothing.
    values: Vec<Lanes>,
    /// The results of the latest node that has several, or the exception being caught.
    results: Vec<Lanes>,
    /// The addresses of the graph's slots, and then of what else dies with the frame.
    allocations: Vec<u64>,
}

/// What follows a block.
enum Next<'a> {
    Edge(&'a Edge),
    Return(Vec<Lanes>),
}

pub(super) fn run<'a>(
    machine: &mut Machine<'a>,
    graph: &'a Graph,
    arguments: Vec<Lanes>,
) -> Result<Vec<Lanes>, Stop> {
    let slots = graph.slots.values().map(|slot| machine.memory.allocate(slot.size, None));
    let allocations = slots.collect::<Result<_, _>>()?;
    let values = vec![Vec::new(); graph.value_count()];
    let mut frame = Frame { machine, graph, arguments, values, results: Vec::new(), allocations };
    let results = frame.run_blocks();
    frame.allocations.iter().for_each(|&address| frame.machine.memory.free(address));
    results
}

impl<'a> Frame<'_, 'a> {
    fn run_blocks(&mut self) -> Result<Vec<Lanes>, Stop> {
        let graph = self.graph;
        self.take_arguments()?;
        for value in (0..graph.value_count() as u32).map(Value::from_u32) {
            if graph.home(value).is_none() {
                self.values[value.as_u32() as usize] = self.compute(value)?;
            }
        }
        let mut block = Block::ENTRY;
        loop {
            let terminator = graph.terminator(block);
            for value in graph.block_values(block).skip(graph.params(block).len()) {
                self.machine.steps += 1;
                if value != terminator {
                    self.values[value.as_u32() as usize] = self.compute(value)?;
                }
            }
            if self.machine.steps > MAX_STEPS {
                return Err(Stop::Unsupported("a run this long".into()));
            }
            let edge = match self.leave(terminator, graph.edges_from(block))? {
                Next::Edge(edge) => edge,
                Next::Return(results) => return Ok(results),
            };
            block = edge.target;
            for (param, argument) in graph.params(block).zip(self.copies(graph.arguments(edge))) {
                self.values[param.as_u32() as usize] = argument;
            }
        }
    }

    /// Checks that the arguments fit, and copies those that are passed by value.
    fn take_arguments(&mut self) -> Result<(), Stop> {
        let params = &self.graph.signature.params;
        if params.len() > self.arguments.len() {
            return Err(Stop::Undefined("a call with too few arguments"));
        }
        for (param, argument) in params.iter().zip(&mut self.arguments) {
            if let Role::ByValue { size } = param.role {
                let memory = &mut self.machine.memory;
                let contents = memory.read(word(argument)?, size.into())?.to_vec();
                let copy = memory.allocate(size.into(), None)?;
                memory.write(copy, &contents)?;
                self.allocations.push(copy);
                *argument = from_word(copy);
            }
        }
        Ok(())
    }

    fn get(&self, value: Value) -> &Lanes {
        &self.values[value.as_u32() as usize]
    }

    fn copies(&self, values: &[Value]) -> Vec<Lanes> {
        values.iter().map(|&value| self.get(value).clone()).collect()
    }

    fn word(&self, node: &Node, operand: usize) -> Result<u64, Stop> {
        word(self.get(self.graph.operands_of(node)[operand]))
    }

    fn compute(&mut self, value: Value) -> Result<Lanes, Stop> {
        let node = &self.graph[value];
        let slot = |frame: &Self| frame.allocations[node.detail as usize];
        Ok(match node.op {
            Op::Undef => vec![None; node.ty.lanes() as usize],
            Op::Symbol => from_word(address_of(node.symbol()).wrapping_add(node.bits())),
            Op::ThreadLocal => from_word(address_of(node.symbol())),
            Op::Slot => from_word(slot(self).wrapping_add(node.bits())),
            Op::Argument => self.arguments[node.detail as usize].clone(),
            Op::Project => self.results.get(node.detail as usize).cloned().unwrap_or(vec![None]),
            Op::DynamicAlloca => {
                let address = self.machine.memory.allocate(self.word(node, 0)?, None)?;
                self.allocations.push(address);
                from_word(address)
            }
            Op::LifetimeStart | Op::LifetimeEnd => {
                let address = slot(self);
                self.machine.memory.forget(address);
                Vec::new()
            }
            Op::Call => {
                self.results = self.call(node)?;
                Vec::new()
            }
            Op::Runtime | Op::Landing | Op::Fence | Op::Prefetch | Op::StackRestore => Vec::new(),
            Op::StackSave => from_word(0),
            Op::Freeze if self.get(node.operand(0)).contains(&None) => {
                return Err(Stop::Undefined("a `freeze` that may give any value"));
            }
            _ if node.op.is_pinned() => self.access_memory(node)?,
            _ => {
                let operands = self.graph.operands_of(node).iter().map(|&it| &self.get(it)[..]);
                self.evaluate(node, &operands.collect::<Vec<_>>())?
            }
        })
    }

    fn evaluate(&self, node: &Node, operands: &[&[eval::Lane]]) -> Result<Lanes, Stop> {
        eval::evaluate(self.graph, node, operands).map_err(|failure| match failure {
            Failure::Unknown => Stop::Unsupported(format!("`{}` on {}", node.op.name(), node.ty)),
            _ => Stop::Undefined("a division by zero, or one that overflows"),
        })
    }

    fn access_memory(&mut self, node: &Node) -> Result<Lanes, Stop> {
        let operands = self.graph.operands_of(node);
        let unsupported = || Stop::Unsupported(format!("`{}`", node.op.name()));
        if operands.is_empty() {
            return Err(unsupported());
        }
        let address = self.word(node, 0)?;
        if address % node.access().align() != 0 {
            return Err(Stop::Undefined("a misaligned access"));
        }
        let stored = match node.op {
            Op::Load => return self.machine.memory.load(address, node.ty),
            Op::MemCopy | Op::MemMove | Op::MemSet => {
                return self.fill_range(node, address).map(|()| Vec::new());
            }
            Op::MemEqual | Op::MemCompare => return self.compare_ranges(node),
            Op::Store => self.get(operands[1]).clone(),
            Op::CompareExchange | Op::AtomicRmw => {
                let old = self.machine.memory.load(address, node.ty)?;
                let new = self.updated(node, &old)?;
                return self.machine.memory.store(address, node.ty, &new).map(|()| old);
            }
            _ => return Err(unsupported()),
        };
        self.machine.memory.store(address, self.graph.ty(operands[1]), &stored).map(|()| Vec::new())
    }

    fn fill_range(&mut self, node: &Node, to: u64) -> Result<(), Stop> {
        let (source, length) = (self.word(node, 1)?, self.word(node, 2)?);
        let memory = &mut self.machine.memory;
        memory.read(to, length)?;
        let bytes = match node.op {
            Op::MemSet => vec![Some(source as u8); length as usize],
            Op::MemCopy if (1..length).contains(&to.abs_diff(source)) => {
                return Err(Stop::Undefined("a copy between ranges that overlap"));
            }
            _ => memory.read(source, length)?.to_vec(),
        };
        memory.write(to, &bytes)
    }

    fn compare_ranges(&self, node: &Node) -> Result<Lanes, Stop> {
        let (a, b, length) = (self.word(node, 0)?, self.word(node, 1)?, self.word(node, 2)?);
        let order = self.machine.memory.compare(a, b, length)?;
        let result = if node.op == Op::MemEqual { order.is_eq().into() } else { order as u32 };
        Ok(from_word(result.into()))
    }

    /// What an atomic update stores in place of `old`.
    fn updated(&self, node: &Node, old: &Lanes) -> Result<Lanes, Stop> {
        let operand = self.get(node.operand(1));
        if node.op == Op::CompareExchange {
            word(old).and(word(operand))?;
            return Ok(if old == operand { self.get(node.operand(2)) } else { old }.clone());
        }
        let op = match node.access().rmw_op() {
            RmwOp::Exchange => return Ok(operand.clone()),
            RmwOp::Add => Op::Add,
            RmwOp::Sub => Op::Sub,
            RmwOp::And | RmwOp::Nand => Op::And,
            RmwOp::Or => Op::Or,
            RmwOp::Xor => Op::Xor,
            RmwOp::SMax => Op::SMax,
            RmwOp::SMin => Op::SMin,
            RmwOp::UMax => Op::UMax,
            RmwOp::UMin => Op::UMin,
        };
        let step = Node::new(op, node.ty, &[node.operand(1); 2]);
        let mut new = self.evaluate(&step, &[old, operand])?;
        if let (RmwOp::Nand, Some(bits)) = (node.access().rmw_op(), &mut new[0]) {
            *bits ^= (BigUint::from(1u8) << node.ty.bits()) - 1u8;
        }
        Ok(new)
    }

    fn call(&mut self, node: &Node) -> Result<Vec<Lanes>, Stop> {
        let operands = self.graph.operands_of(node);
        let (callee, arguments) = (&self.graph[operands[0]], self.copies(&operands[1..]));
        if callee.op == Op::Runtime {
            let name = self.graph.runtime_names[callee.detail as usize];
            return self.machine.call_library(name.as_bytes(), &arguments);
        }
        let function = self.machine.symbol_at(self.word(node, 0)?)?;
        let called = &self.graph.calls[node.detail as usize].signature;
        let types =
            |values: &[sedge_dag::AbiValue]| values.iter().map(|it| it.ty).collect::<Vec<Type>>();
        if let Some(own) = self.machine.graphs.get(&function).map(|graph| &graph.signature)
            && (own.convention != called.convention
                || types(&own.params) != types(&called.params)
                || types(&own.results) != types(&called.results))
        {
            return Err(Stop::Undefined("a call that does not fit its callee"));
        }
        self.machine.call(function, arguments)
    }

    fn leave(&mut self, terminator: Value, edges: &'a [Edge]) -> Result<Next<'a>, Stop> {
        let node = &self.graph[terminator];
        let taken = match node.op {
            Op::Jump => 0,
            Op::Branch => usize::from(self.word(node, 0)? == 0),
            Op::Switch => {
                let value = self.word(node, 0)?;
                let case = self.graph.cases(node).iter().find(|case| case.value == value);
                case.map_or(0, |case| case.edge as usize)
            }
            Op::IndirectBranch => {
                let label = Some(self.machine.symbol_at(self.word(node, 0)?)?).into();
                let found =
                    edges.iter().position(|edge| self.graph.blocks[edge.target].label == label);
                found.ok_or(Stop::Undefined("a computed jump to a block that is not listed"))?
            }
            Op::Invoke => {
                let (results, taken) = match self.call(node) {
                    // Every pad is taken to catch, with a selector that must not be used.
                    Err(Stop::Thrown(exception)) => (vec![from_word(exception), vec![None]], 1),
                    outcome => (outcome?, 0),
                };
                self.results = results;
                taken
            }
            Op::TailCall => return self.call(node).map(Next::Return),
            Op::Return => return Ok(Next::Return(self.copies(self.graph.operands_of(node)))),
            Op::Unreachable => return Err(Stop::Undefined("`unreachable` is reached")),
            _ => return Err(Stop::Unsupported(format!("`{}`", node.op.name()))),
        };
        Ok(Next::Edge(&edges[taken]))
    }
}
