//! Checking rules against each other, and writing them as Rust.
//!
//! Each root operation gets one function. Where it has many rules, one switch on the operation of
//! each operand gives the set of rules that can still match, as bits, and only those are tried, in
//! order. Unlike a nested tree of switches, this repeats no rule's code and reorders none.

mod expression;
mod matcher;
mod rewrite;
mod selection;

use std::collections::BTreeMap;

use crate::ast::{Place, Rule, Shape};
use crate::operations::{FLAGS, FLOAT_CONDITIONS, INT_CONDITIONS, OPERATIONS};
use crate::{Error, Kind, Operation, Outcome, Result};
use matcher::{Matcher, Test};

/// Up to this many cases are simply tried in turn.
const FEW_CASES: usize = 4;

/// One way to match a rule, and what to do then.
struct Case<'a> {
    place: &'a Place,
    /// The tests of the pattern and the guard, without those that the result adds.
    matcher: Matcher,
    code: String,
}

/// Checks `rules`, and gives the Rust that applies them.
pub fn generate(kind: Kind, rules: &[Rule]) -> Result<String> {
    let mut roots: BTreeMap<&str, (&Operation, Vec<Case<'_>>)> = BTreeMap::new();
    for rule in rules {
        if let Shape::Node(root) = &rule.pattern.shape {
            let operation = root.operation;
            let (_, cases) = roots.entry(operation.name).or_insert((operation, Vec::new()));
            add_cases(kind, rule, operation, cases)
                .map_err(|message| Error::Rule(rule.place.clone(), message))?;
        }
    }
    let (owner, entry, params, arguments, result) = match kind {
        Kind::Rewrite => ("Builder", "rewrite", "n: &Node", "n", "Value"),
        Kind::Selection => ("Selector", "select_by_rules", "v: Value, n: &Node", "v, n", "()"),
    };
    let signature = format!("(&mut self, {params}) -> Option<{result}>");
    let (mut dispatch, mut functions) = (String::new(), String::new());
    for (name, (operation, cases)) in &roots {
        dispatch += &format!("Op::{} => self.{entry}_{name}({arguments}),\n", operation.variant);
        functions += &format!("fn {entry}_{name}{signature} {{\n");
        for cases in cases.chunks(u64::BITS as usize) {
            functions += &try_cases(operation, cases);
        }
        functions += "None\n}\n\n";
    }
    Ok(format!(
        "// Generated from rule files.\n\n{}\n{}\n\
         #[allow(unused, irrefutable_let_patterns, clippy::all, reason = \"generated code\")]\n\
         impl {owner}<'_> {{\n\
         /// Applies the first rule that matches the node, if any does.\n#[inline]\n\
         pub(crate) fn {entry}{signature} {{\nmatch n.op {{\n{dispatch}_ => None,\n}}\n}}\n\n\
         {functions}}}\n",
        include_str!("numbers.rs.in"),
        agreement(kind),
    ))
}

fn add_cases<'a>(
    kind: Kind,
    rule: &'a Rule,
    root: &Operation,
    cases: &mut Vec<Case<'a>>,
) -> Outcome<()> {
    let (earlier_count, mut hider) = (cases.len(), None);
    for matcher in Matcher::all(kind, rule)? {
        if let Some(earlier) = cases.iter().find(|earlier| earlier.matcher.covers(&matcher)) {
            hider = Some(earlier.place);
            continue;
        }
        let mut whole = matcher.clone();
        let statements = match kind {
            Kind::Rewrite => rewrite::write(&mut whole, &rule.result)?,
            Kind::Selection => selection::write(&mut whole, &rule.result, root.name != "store")?,
        };
        whole.add_requirements();
        let tests: Vec<String> = whole.tests.iter().map(Test::code).collect();
        let described = format!("{}: {}", rule.place, rule.text);
        let note = match kind {
            Kind::Rewrite => format!("self.note_rule({described:?});"),
            Kind::Selection => format!("self.cx.note_rule(v, {described:?});"),
        };
        let code = format!(
            "// {}\nif true {} {{\n    {note}\n    {}\n}}\n",
            rule.place,
            tests.iter().flat_map(|test| ["\n    && ", test]).collect::<String>(),
            statements.join("\n    ")
        );
        cases.push(Case { place: &rule.place, matcher, code });
    }
    match hider {
        Some(place) if cases.len() == earlier_count => {
            Err(format!("the rule at {place} hides this one"))
        }
        _ => Ok(()),
    }
}

/// The code that tries at most 64 cases in order.
fn try_cases(root: &Operation, cases: &[Case<'_>]) -> String {
    let filters: Vec<String> =
        (0..root.arity.unwrap_or(0)).filter_map(|position| filter(position, cases)).collect();
    if cases.len() <= FEW_CASES || filters.is_empty() {
        return cases.iter().map(|case| case.code.as_str()).collect();
    }
    let mut code = format!(
        "let mut candidates: u64 = {};\nwhile candidates != 0 {{\n\
         match candidates.trailing_zeros() {{\n",
        filters.join("\n& ")
    );
    for (index, case) in cases.iter().enumerate() {
        code += &format!("{index} => {{\n{}}}\n", case.code);
    }
    code + "_ => {}\n}\ncandidates &= candidates - 1;\n}\n"
}

/// The switch from the operation of the root's operand `position` to the cases that allow it,
/// unless all cases allow any.
fn filter(position: usize, cases: &[Case<'_>]) -> Option<String> {
    let here = position.to_string();
    let (mut by_operation, mut indifferent) = (BTreeMap::<&str, u64>::new(), 0u64);
    for (index, case) in cases.iter().enumerate() {
        let wanted = case.matcher.tests.iter().find_map(|test| match test {
            Test::Op(path, operation) if *path == here => Some(vec![operation.variant]),
            Test::Constant(path) if *path == here => Some(vec!["Const", "Splat"]),
            _ => None,
        });
        indifferent |= u64::from(wanted.is_none()) << index;
        for variant in wanted.into_iter().flatten() {
            *by_operation.entry(variant).or_default() |= 1 << index;
        }
    }
    let arms: String = (by_operation.iter())
        .map(|(variant, cases)| format!("Op::{variant} => {:#x},\n", cases | indifferent))
        .collect();
    (!arms.is_empty()).then(|| {
        format!("(match self.graph[n.operand({position})].op {{\n{arms}_ => {indifferent:#x},\n}})")
    })
}

/// Compile-time assertions that this crate's tables agree with the graph's.
fn agreement(kind: Kind) -> String {
    let mut facts = Vec::new();
    for Operation { variant, is_commutative, .. } in OPERATIONS {
        facts
            .push(format!("Op::{variant}.is_commutative() as u8 == {}", u8::from(*is_commutative)));
    }
    for (position, (_, name)) in FLAGS.iter().enumerate() {
        facts.push(format!("Flags::{name}.bits() == {}", 1 << position));
    }
    let home = if kind == Kind::Rewrite { "crate" } else { "sedge_dag" };
    for (ty, names) in [("IntCondition", INT_CONDITIONS), ("FloatCondition", FLOAT_CONDITIONS)] {
        for (code, name) in names.iter().enumerate().filter(|(_, name)| !name.is_empty()) {
            let variant = name[..1].to_uppercase() + &name[1..];
            facts.push(format!("{home}::{ty}::{variant} as u8 == {code}"));
        }
    }
    facts.iter().map(|fact| format!("const _: () = assert!({fact});\n")).collect()
}
