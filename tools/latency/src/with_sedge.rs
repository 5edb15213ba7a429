//! A program as trees.

use sedge::tree::{Builder, Expr, Module, Op, Type};
use sedge::{Jit, JitModule, Options};

use crate::program::{Action, Entry, Operand, Operator, Program, Step, VARIABLES};

pub fn jit() -> Jit {
    Jit::new(Options::default())
}

pub fn compile(jit: &Jit, program: &Program) -> (JitModule, Entry) {
    let b = &Builder::new();
    let (cells, count) = (b.param("cells", Type::I64), b.param("count", Type::I64));
    let variables = [(); VARIABLES].map(|()| b.variable("v"));
    let block = |steps: &[Step]| {
        b.seq(steps.iter().map(|step| statement(b, *step, cells, &variables)).collect::<Vec<_>>())
    };
    let is_less = variables[0].lt(variables[1]);
    let choice = b.if_else(is_less, block(&program.if_less), block(&program.otherwise));
    let sum = variables.into_iter().reduce(|sum, next| sum + next).expect("there are variables");
    let finish = b.when(count.eq(0), b.ret(sum));
    let repeat =
        b.node(Op::Loop, b.seq((block(&program.before), choice, count.set(count - 1), finish)));
    let first: [_; VARIABLES] = std::array::from_fn(|at| (cells + 8 * at as i64).load(Type::I64));
    let function = b.finish(&[Type::I64], b.var_in(&variables, b.values(first), repeat));

    let mut trees = Module::new("latency");
    trees.define_function("f", function.expect("the tree is whole")).export();
    // SAFETY: trees have no constructors, and `f` has this type.
    unsafe {
        let module = jit.add(&trees).expect("the tree is valid");
        let address = module.address("f").expect("it is exported");
        (module, std::mem::transmute::<*const std::ffi::c_void, Entry>(address))
    }
}

fn statement<'b>(b: &'b Builder, step: Step, cells: Expr<'b>, variables: &[Expr<'b>]) -> Expr<'b> {
    let x = variables[step.variable];
    let (operator, y) = match step.action {
        Action::Store(offset) => return (cells + offset).store(Type::I64, x),
        Action::Compute(operator, Operand::Variable(other)) => (operator, variables[other]),
        Action::Compute(operator, Operand::Constant(number)) => (operator, b.expr(number)),
    };
    x.set(match operator {
        Operator::Add => x + y,
        Operator::Sub => x - y,
        Operator::Mul => x * y,
        Operator::Xor => x ^ y,
        Operator::Or => x | y,
        Operator::Shr => x >> y,
    })
}
