//! Functions given as blocks of instructions in SSA form.
//!
//! They become a tree in the shape of the dominator tree: a block is a chain of `let`s around a
//! recursive `catch`, whose handlers are the blocks that it dominates. So a value is in scope just
//! where it dominates, and the one checker serves both forms.

use cranelift_entity::EntityRef;
use sedge_dag::cfg::Cfg;

use super::{Builder, Expr, IntoExpr, IntoExprs};
use crate::error::Origin;
use crate::{Handler, Label, List, Op, Type, Variable};

/// A basic block of an [`SsaBuilder`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Block {
    index: u32,
    label: Label,
}

/// Builds a function's body from basic blocks, which take parameters in place of phis.
///
/// An instruction is any tree over earlier values. Blocks may be filled in any order, and those
/// that nothing leads to are dropped. A value that does not dominate its use is reported, when the
/// module is checked, as a variable that is out of scope.
#[derive(Debug)]
pub struct SsaBuilder<'b> {
    builder: &'b Builder,
    blocks: Vec<BlockData<'b>>,
    current: usize,
}

#[derive(Debug)]
struct BlockData<'b> {
    label: Label,
    params: Vec<Expr<'b>>,
    /// Each with the variables that it defines.
    instructions: Vec<(List<Variable>, Expr<'b>, Origin)>,
    terminator: Option<Expr<'b>>,
    successors: Vec<sedge_dag::Block>,
    origin: Origin,
}

impl<'b> SsaBuilder<'b> {
    /// Opens the entry block, in which the parameters that `builder` gives are defined.
    #[track_caller]
    pub fn new(builder: &'b Builder) -> Self {
        let mut this = Self { builder, blocks: Vec::new(), current: 0 };
        this.block(&[]);
        this
    }

    /// A new block with parameters of these types.
    #[track_caller]
    pub fn block(&mut self, params: &[Type]) -> Block {
        let (label, origin) = (self.builder.label("block"), Origin::caller());
        let params = params.iter().map(|&ty| self.builder.typed_variable("param", ty)).collect();
        let (instructions, successors) = (Vec::new(), Vec::new());
        self.blocks.push(BlockData {
            label,
            params,
            instructions,
            terminator: None,
            successors,
            origin,
        });
        Block { index: self.blocks.len() as u32 - 1, label }
    }

    /// Has what follows go to the end of `block`, and gives its parameters.
    #[track_caller]
    pub fn switch_to(&mut self, block: Block) -> Vec<Expr<'b>> {
        self.current = self.index_of(block);
        self.blocks[self.current].params.clone()
    }

    /// Appends an instruction that gives one value. That may be used wherever this dominates.
    #[track_caller]
    pub fn value(&mut self, instruction: impl IntoExpr<'b>) -> Expr<'b> {
        let [value] = self.values(instruction);
        value
    }

    /// Appends an instruction that gives `N` values.
    #[track_caller]
    pub fn values<const N: usize>(&mut self, instruction: impl IntoExpr<'b>) -> [Expr<'b>; N] {
        let (builder, origin) = (self.builder, Origin::caller());
        let variables = [(); N].map(|()| builder.new_variable("value", None));
        let instruction = instruction.into_expr(builder);
        self.open_block().instructions.push((variables[..].into(), instruction, origin));
        variables.map(|variable| builder.add(Op::Get(variable), &[], origin))
    }

    /// Appends an instruction for its effect.
    #[track_caller]
    pub fn effect(&mut self, instruction: Expr<'b>) {
        let [] = self.values(instruction);
    }

    /// Ends the block by going to another.
    #[track_caller]
    pub fn jump(&mut self, target: Block, arguments: impl IntoExprs<'b>) {
        let edge = self.edge(target, arguments);
        self.end(edge);
    }

    /// Ends the block by going to one of two, each with its arguments.
    #[track_caller]
    pub fn branch(
        &mut self,
        condition: impl IntoExpr<'b>,
        if_true: (Block, impl IntoExprs<'b>),
        if_false: (Block, impl IntoExprs<'b>),
    ) {
        let edges = [self.edge(if_true.0, if_true.1), self.edge(if_false.0, if_false.1)];
        self.end(self.builder.node(Op::If, (condition, edges)));
    }

    /// Ends the block by going to that of the matching case. These have no parameters.
    #[track_caller]
    pub fn switch(&mut self, value: impl IntoExpr<'b>, cases: &[(i128, Block)], default: Block) {
        let mut edges = Vec::new();
        for &(value, target) in cases {
            edges.push(self.builder.case(&[value], self.edge(target, ())));
        }
        let default = self.edge(default, ());
        self.end(self.builder.switch(value, edges, default));
    }

    /// Ends the block by returning.
    #[track_caller]
    pub fn ret(&mut self, results: impl IntoExprs<'b>) {
        self.end(self.builder.ret(results));
    }

    /// Ends the block with a tree that never returns, such as a tail call, a raise or a trap.
    #[track_caller]
    pub fn end(&mut self, terminator: Expr<'b>) {
        self.open_block().terminator = Some(terminator);
    }

    /// The body, for [`Builder::finish`].
    pub fn finish(self) -> Expr<'b> {
        let (builder, mut cfg) = (self.builder, Cfg::default());
        cfg.compute(self.blocks.len(), |block| self.blocks[block.index()].successors.clone());
        let mut dominated = vec![Vec::new(); self.blocks.len()];
        for &block in cfg.reverse_postorder()[1..].iter().rev() {
            let data = &self.blocks[block.index()];
            let body = self.body(data, std::mem::take(&mut dominated[block.index()]));
            let head = Op::Handler(Handler::new(data.label, &builder.variables(&data.params)));
            let handler = builder.add(head, &[body], data.origin);
            dominated[cfg.immediate_dominator(block).index()].push(handler);
        }
        self.body(&self.blocks[0], dominated.swap_remove(0))
    }

    /// The tree of a block, given the handlers of those that it dominates, the last first.
    fn body(&self, block: &BlockData<'b>, mut children: Vec<Expr<'b>>) -> Expr<'b> {
        let builder = self.builder;
        let mut tree = block.terminator.unwrap_or_else(|| {
            builder.0.borrow_mut().complain("this block has no terminator", block.origin);
            builder.seq(())
        });
        if !children.is_empty() {
            children.push(tree);
            children.reverse();
            tree = builder.add(Op::RecursiveCatch, &children, block.origin);
        }
        for (variables, instruction, origin) in block.instructions.iter().rev() {
            let op = if variables.is_empty() { Op::Seq } else { Op::Let(variables.clone()) };
            tree = builder.add(op, &[*instruction, tree], *origin);
        }
        tree
    }

    #[track_caller]
    fn edge(&mut self, target: Block, arguments: impl IntoExprs<'b>) -> Expr<'b> {
        let index = self.index_of(target);
        self.blocks[self.current].successors.push(sedge_dag::Block::new(index));
        self.builder.exit(target.label, arguments)
    }

    #[track_caller]
    fn index_of(&self, block: Block) -> usize {
        if self.blocks.get(block.index as usize).is_some_and(|data| data.label == block.label) {
            return block.index as usize;
        }
        self.builder
            .0
            .borrow_mut()
            .complain("this is a block of another function", Origin::caller());
        0
    }

    #[track_caller]
    fn open_block(&mut self) -> &mut BlockData<'b> {
        if self.blocks[self.current].terminator.is_some() {
            self.builder.0.borrow_mut().complain("the block has ended already", Origin::caller());
        }
        &mut self.blocks[self.current]
    }
}
