//! Asking z3 whether a term can hold.

use std::collections::HashMap;
use std::io;
use std::time::Duration;

use easy_smt::{Context, ContextBuilder, SExpr};

use crate::formula::Formula;
use crate::term::{Binary, Kind, Term};

/// Simplifies, turns bit vectors into gates, and searches.
const TACTIC: &str =
    "(then simplify propagate-values solve-eqs (with simplify :som true) bit-blast aig sat)";

pub(crate) enum Answer {
    Impossible,
    /// It holds with these values for the variables, by their positions in the formula.
    Example(HashMap<usize, u128>),
    TimedOut,
}

/// A running z3.
pub(crate) struct Solver(Context);

impl Solver {
    pub fn start() -> io::Result<Self> {
        let context = ContextBuilder::new().with_z3_defaults().build();
        context.map(Self).map_err(|error| io::Error::other(format!("cannot run `z3`: {error}")))
    }

    /// Looks for values that make `goal`, a term of `formula`, hold.
    pub fn search(
        &mut self,
        formula: &Formula,
        goal: &Term,
        limit: Duration,
    ) -> io::Result<Answer> {
        self.0.push()?;
        let names: Vec<SExpr> =
            (0..formula.steps.len()).map(|i| self.0.atom(format!("t{i}"))).collect();
        // The bindings nest too deeply to be a tree that is printed by recursion.
        let (mut variables, mut bindings) = (Vec::new(), String::new());
        for (position, (term, inputs)) in formula.steps.iter().enumerate() {
            if inputs.is_empty() && term.is_variable() {
                let sort = self.0.bit_vec_sort(self.0.numeral(term.width()));
                self.0.declare_const(format!("t{position}"), sort)?;
                variables.push(position);
            } else {
                let inputs: Vec<SExpr> = inputs.iter().map(|&input| names[input]).collect();
                let value = self.0.display(self.express(term, &inputs));
                bindings += &format!("(let ((t{position} {value})) ");
            }
        }
        let goal = self.holds(names[formula.position(goal).expect("the goal is in the formula")]);
        let ends = ")".repeat(formula.steps.len() - variables.len());
        self.0.assert(self.0.atom(format!("{bindings}{}{ends}", self.0.display(goal))))?;
        let tactic = self.0.atom(format!("(try-for {TACTIC} {})", limit.as_millis()));
        self.0.raw_send(self.call("check-sat-using", &[tactic]))?;
        let response = self.0.raw_recv()?;
        let answer = match self.0.get_atom(response) {
            Some("unsat") => Answer::Impossible,
            Some("unknown") => Answer::TimedOut,
            Some("sat") => {
                let values = self.0.get_value(variables.iter().map(|&at| names[at]).collect())?;
                let values = values.iter().map(|&(_, value)| self.0.get_u128(value).unwrap_or(0));
                Answer::Example(variables.into_iter().zip(values).collect())
            }
            _ => return Err(io::Error::other(format!("z3 says {}", self.0.display(response)))),
        };
        self.0.pop()?;
        Ok(answer)
    }

    fn call(&self, function: &str, arguments: &[SExpr]) -> SExpr {
        self.0.list([&[self.0.atom(function)], arguments].concat())
    }

    fn holds(&self, bit: SExpr) -> SExpr {
        self.0.eq(bit, self.0.atom("#b1"))
    }

    fn express(&self, term: &Term, inputs: &[SExpr]) -> SExpr {
        let width = term.width();
        match term.0.kind {
            Kind::Constant(bits) => self.0.atom(format!("(_ bv{bits} {width})")),
            Kind::Variable(_) => inputs[0],
            Kind::Binary(op) => self.express_binary(op, width, inputs),
            Kind::Choice => self.0.ite(self.holds(inputs[0]), inputs[1], inputs[2]),
            Kind::Slice(low) => {
                self.call(&format!("(_ extract {} {low})", low + width - 1), inputs)
            }
            Kind::SignExtension => {
                let added = width - term.0.operands[0].width();
                self.call(&format!("(_ sign_extend {added})"), inputs)
            }
            Kind::Opaque(_) => unreachable!("opaque formulas are only tested"),
        }
    }

    fn express_binary(&self, op: Binary, width: u32, inputs: &[SExpr]) -> SExpr {
        let test =
            |name| self.0.ite(self.call(name, inputs), self.0.atom("#b1"), self.0.atom("#b0"));
        let high_product = |extension: &str| {
            let widen = |&factor| self.call(&format!("(_ {extension} {width})"), &[factor]);
            let product = self.call("bvmul", &inputs.iter().map(widen).collect::<Vec<_>>());
            self.call(&format!("(_ extract {} {width})", 2 * width - 1), &[product])
        };
        let name = match op {
            Binary::UMulHigh => return high_product("zero_extend"),
            Binary::SMulHigh => return high_product("sign_extend"),
            Binary::Equal => return test("="),
            Binary::Below => return test("bvult"),
            Binary::Less => return test("bvslt"),
            Binary::Concat => "concat".into(),
            _ => format!("bv{op:?}").to_lowercase(),
        };
        self.call(&name, inputs)
    }
}
