//! What must be shown of a rule at one choice of types, and how a counter-example reads.

use std::collections::HashMap;
use std::fmt::Write;

use sedge_dag::{Flags, IntCondition};

use crate::cases::Hints;
use crate::formula::{Formula, Valuation};
use crate::instance::{Instance, Outcome, Stop};
use crate::operations::Value;
use crate::term::{Term, signed};

/// Something that a counter-example shows.
pub(crate) enum Exhibit {
    Value(Value),
    Bits(Term),
    Flags(Term),
    Condition(Term),
}

/// Something that must hold, with the complaint if it does not.
pub(crate) type Duty = (Term, String);

pub(crate) struct Claim {
    /// That the rule fires.
    pub assumption: Term,
    pub duties: Vec<Duty>,
    pub exhibits: Vec<(String, Exhibit)>,
    pub hints: Hints,
    /// Whether it takes for granted that some Rust sets the flags as it says.
    pub trusts_flags: bool,
}

impl Claim {
    /// The claim that `duties` hold wherever `instance` matches. `made` holds every term that the
    /// rule's result is made of.
    pub fn new(instance: Instance, made: &[Term], duties: Vec<Duty>) -> Self {
        // More flags only make the source more often poison, so those that nothing looks at are
        // left out, with the arithmetic that they would bring.
        let seen = Formula::new(made.iter().chain([&instance.assumption]));
        let mut exhibits = Vec::new();
        for others in instance.flags.iter().filter(|others| !seen.contains(others)) {
            others.define(others.like(0));
        }
        for (name, named) in instance.values {
            if seen.contains(&named.flags) {
                exhibits.push((format!("flags({name})"), Exhibit::Flags(named.flags)));
            }
            if name != "root" {
                exhibits.push((name, Exhibit::Value(named.value)));
            }
        }
        let conditions = instance.conditions.into_iter();
        exhibits.extend(conditions.map(|(name, code)| (name, Exhibit::Condition(code))));
        let Instance { assumption, hints, .. } = instance;
        Self { assumption, duties, exhibits, hints, trusts_flags: false }
    }

    /// What `stop`, met in the result of a rule, comes to: a wrong result must never be made.
    pub fn after(instance: Instance, stop: Stop) -> Outcome<Self> {
        let Stop::Wrong(problem) = stop else { return Err(stop) };
        Ok(Self::new(instance, &[], vec![(Term::truth(false), problem)]))
    }

    pub fn showing(mut self, name: &str, exhibit: Exhibit) -> Self {
        self.exhibits.push((name.into(), exhibit));
        self
    }

    /// Whether the rule fires and is wrong.
    pub fn failure(&self) -> Term {
        let is_broken = self.duties.iter().fold(Term::truth(false), |any, (duty, _)| any | !duty);
        &self.assumption & is_broken
    }

    /// The formula that holds `goal` and all that a counter-example shows.
    pub fn formula(&self, goal: &Term) -> Formula {
        let shown = self.exhibits.iter().flat_map(|(_, exhibit)| match exhibit {
            Exhibit::Value(value) => vec![&value.bits, &value.is_poison],
            Exhibit::Bits(term) | Exhibit::Flags(term) | Exhibit::Condition(term) => vec![term],
        });
        let duties = self.duties.iter().map(|(duty, _)| duty);
        Formula::new([goal, &self.assumption].into_iter().chain(duties).chain(shown))
    }

    /// As [`Claim::explain`], given the solver's values for the variables of `formula`.
    pub fn explain_example(&self, formula: &Formula, values: &HashMap<usize, u128>) -> String {
        self.explain(&formula.run(|term| formula.position(term).map_or(0, |at| values[&at])))
    }

    /// The counter-example in `values`, for a person to read.
    pub fn explain(&self, values: &Valuation) -> String {
        let broken = self.duties.iter().find(|(duty, _)| !values.holds(duty));
        let mut text =
            broken.map_or("the solver's example does not hold", |duty| &duty.1).to_owned();
        for (name, exhibit) in &self.exhibits {
            _ = write!(text, "\n    {name}{}", exhibit.describe(values));
        }
        text
    }
}

impl Exhibit {
    fn describe(&self, values: &Valuation) -> String {
        match self {
            Self::Value(Value { ty, is_poison, .. }) if values.holds(is_poison) => {
                format!(": {ty} = poison")
            }
            Self::Value(Value { ty, bits, .. }) if ty.is_float() || ty.bits() == 1 => {
                format!(": {ty} = {:#x}", values.of(bits))
            }
            Self::Value(Value { ty, bits, .. }) => {
                format!(": {ty} = {:#x} ({})", values.of(bits), signed(values.of(bits), ty.bits()))
            }
            Self::Bits(bits) => format!(" = {:#x}", values.of(bits)),
            Self::Flags(flags) => {
                let flags = Flags::from_bits_retain(values.of(flags) as u16);
                let names: Vec<_> =
                    flags.iter_names().map(|(name, _)| name.to_lowercase()).collect();
                format!(" = [{}]", names.join(", "))
            }
            Self::Condition(code) => {
                let code = values.of(code) as u32;
                format!(" = {code} (as an integer condition, {:?})", IntCondition::from_code(code))
            }
        }
    }
}
