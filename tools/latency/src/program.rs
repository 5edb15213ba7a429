//! Seeded functions of 100 instructions, in a form that favours neither compiler.
//!
//! ```text
//! f(cells, count):
//!     variables = cells[..VARIABLES]
//!     do { before; if variables[0] < variables[1] { if_less } else { otherwise } } while --count != 0
//!     return the sum of the variables
//! ```

pub const CELLS: usize = 16;
pub const VARIABLES: usize = 8;
/// The first loads, the two comparisons, four branches, the decrement, the sum and the return.
const FRAME: usize = VARIABLES + 2 + 4 + 1 + (VARIABLES - 1) + 1;
const STEPS: usize = 100 - FRAME;

pub type Entry = extern "C" fn(&mut [i64; CELLS], i64) -> i64;

pub struct Program {
    pub before: Vec<Step>,
    pub if_less: Vec<Step>,
    pub otherwise: Vec<Step>,
}

/// One instruction, which reads a variable and changes it or memory.
#[derive(Clone, Copy)]
pub struct Step {
    pub variable: usize,
    pub action: Action,
}

#[derive(Clone, Copy)]
pub enum Action {
    Compute(Operator, Operand),
    /// To the cell at this offset.
    Store(i32),
}

#[derive(Clone, Copy)]
pub enum Operator {
    Add,
    Sub,
    Mul,
    Xor,
    Or,
    Shr,
}

#[derive(Clone, Copy)]
pub enum Operand {
    Variable(usize),
    Constant(i64),
}

impl Program {
    pub fn new(seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut steps = |count| (0..count).map(|_| Step::new(&mut random)).collect();
        let third = STEPS / 3;
        Self { before: steps(STEPS - 2 * third), if_less: steps(third), otherwise: steps(third) }
    }
}

impl Step {
    fn new(random: &mut fastrand::Rng) -> Self {
        use Operator::*;
        let variable = random.usize(..VARIABLES);
        let other = Operand::Variable((variable + random.usize(1..VARIABLES)) % VARIABLES);
        let constant = Operand::Constant(random.i64(1..32));
        let action = match random.u8(..8) {
            0 => Action::Store(8 * random.i32(0..CELLS as i32)),
            1 | 2 => Action::Compute([Add, Mul, Xor, Shr][random.usize(..4)], constant),
            _ => Action::Compute([Add, Sub, Mul, Xor, Or][random.usize(..5)], other),
        };
        Self { variable, action }
    }
}
