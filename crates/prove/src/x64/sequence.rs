//! A small graph, the instructions that the real selector makes of it, and the claim that they agree.
//!
//! The graph is one block that takes its operands as parameters and passes its results on, so no
//! calling convention comes into it. Nothing simplifies it.

use std::collections::BTreeMap;

use sedge_codegen::mir;
use sedge_codegen::select::Selection;
use sedge_dag::flow::Flow;
use sedge_dag::module::{Definition, SymbolData};
use sedge_dag::{Block, Builder, BuilderState, Graph, Module, Node, Op, TargetInfo, Type, verify};
use sedge_x64::X64;

use super::Table;
use super::execution::{Execution, Memory};
use super::reader::Reader;
use crate::cases::Hints;
use crate::claim::{Claim, Exhibit};
use crate::operations::{CONDITION_BITS, FLAG_BITS, Operation, Value};
use crate::term::Term;

/// A graph and its selected instructions.
pub struct Sequence {
    graph: Graph,
    pub mir: mir::Function,
    /// The names of the block's parameters.
    names: Vec<String>,
}

impl Sequence {
    /// Selects the expressions of `text`, or gives `None` if they are not legal for `target`.
    ///
    /// They are written as patterns are, with equal parts shared. A letter is an operand in a
    /// register, `m` is `(load p:64)`, and `slot` is an address in the frame. These, numbers and
    /// conversions have `width` bits, unless they end in another width, as `x:8` does.
    pub fn select(text: &str, width: u32, target: &X64) -> Result<Option<Self>, String> {
        let mut module = Module::default();
        module.options.verbatim = true;
        let definition = Definition::Function(Box::default());
        let function = module.symbols.push(SymbolData { definition, ..SymbolData::default() });
        let (mut graph, mut state) = (Graph::default(), BuilderState::default());
        let builder = Builder::new(&mut graph, &mut state, &module, target, 0);
        let names = Reader::read(builder, text, width)?;
        verify(&graph, &module, None).map_err(|error| error.to_string())?;
        let is_legal = |value| match graph.operands(value) {
            [first, ..] => target.is_legal(graph[value].op, graph.ty(value), graph.ty(*first)),
            [] => true,
        };
        if !graph.block_values(Block::from_u32(1)).all(is_legal) {
            return Ok(None);
        }
        let (mut flow, mut mir) = (Flow::default(), mir::Function::default());
        flow.compute(&graph);
        let outcome = Selection::default().run(&module, function, &graph, &flow, target, &mut mir);
        outcome.map_err(|error| error.to_string())?;
        Ok(Some(Self { graph, mir, names }))
    }

    fn block(&self) -> Block {
        self.graph.edges_from(Block::ENTRY)[0].target
    }

    /// That the instructions leave the graph's results in the registers that they pass on.
    pub(crate) fn claim(&self, table: &Table) -> Result<Claim, String> {
        let (graph, mir, block) = (&self.graph, &self.mir, self.block());
        let source = Source::of(graph, block);
        let mut execution = Execution::new(table, mir, source.memory.clone());
        let mut exhibits = Vec::new();
        let registers = &mir.reg_pool[mir.blocks[block].params.range()];
        for ((param, &reg), name) in graph.params(block).zip(registers).zip(&self.names) {
            let Value { ty, bits, .. } = &source.values[&param];
            let register = Term::variable(64).with_low(&bits.resize(ty.bits().max(8)));
            execution.write(reg, &register);
            exhibits.push((format!("the register of {name}"), Exhibit::Bits(register)));
        }
        if let Some((_, loaded)) = &source.memory.load {
            exhibits.push(("the memory".into(), Exhibit::Bits(loaded.clone())));
        }
        if let [body @ .., _jump] = &mir.insts[mir.blocks[block].insts.range()] {
            body.iter().try_for_each(|inst| execution.run(inst))?;
        }
        let edge = graph.blocks[block].edges.start as usize;
        let registers = &mir.reg_pool[mir.edges[edge].arguments.range()];
        for (result, &reg) in graph.arguments(&graph.edges[edge]).iter().zip(registers) {
            let (value, register) = (&source.values[result], execution.read(reg)?);
            let is_right = &value.is_poison | register.resize(value.ty.bits()).equals(&value.bits);
            execution.duties.push((is_right, "the result has another value".into()));
            if value.ty == Type::I1 {
                let complaint = "the low byte is not zero or one".into();
                execution.duties.push((register.slice(1, 7).is(0), complaint));
            }
            exhibits.push(("source".into(), Exhibit::Value(value.clone())));
            exhibits.push(("result".into(), Exhibit::Bits(register)));
        }
        let (assumption, duties) = (source.is_defined, execution.duties);
        Ok(Claim { assumption, duties, exhibits, hints: Hints::default(), trusts_flags: false })
    }
}

/// What the graph computes.
struct Source {
    values: BTreeMap<sedge_dag::Value, Value>,
    memory: Memory,
    is_defined: Term,
}

impl Source {
    fn of(graph: &Graph, block: Block) -> Self {
        let memory = Memory { slot: Term::variable(64), load: None };
        let mut source = Self { values: BTreeMap::new(), memory, is_defined: Term::truth(true) };
        let values = graph.blocks[block].nodes.start..graph.terminator(block).as_u32();
        for value in values.map(sedge_dag::Value::from_u32) {
            let operands = graph.operands(value).iter().map(|at| source.values[at].clone());
            let operands: Vec<_> = operands.collect();
            let computed = source.compute(&graph[value], &operands);
            source.values.insert(value, computed);
        }
        source
    }

    fn compute(&mut self, node: &Node, operands: &[Value]) -> Value {
        let (op, ty, any) = (node.op, node.ty, Term::variable(node.ty.bits()));
        match op {
            Op::Param => Value::defined(ty, any),
            Op::Const => Value::defined(ty, any.like(node.bits().into())),
            Op::Slot => Value::defined(ty, &self.memory.slot + any.like(node.bits().into())),
            Op::Load => {
                self.is_defined = &self.is_defined & !&operands[0].is_poison;
                self.memory.load = Some((operands[0].bits.clone(), any.clone()));
                Value::defined(ty, any)
            }
            _ => {
                let flags = Term::constant(FLAG_BITS, node.flags.bits().into());
                let condition = Term::constant(CONDITION_BITS, node.detail.into());
                let operation = Operation { op, ty, flags, condition, choice: any };
                let (value, is_undefined) = operation.apply(operands);
                self.is_defined = &self.is_defined & !is_undefined;
                value
            }
        }
    }
}
