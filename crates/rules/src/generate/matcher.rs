//! Turning a pattern into flat lists of tests, one for each order of its commutative operands.

use std::collections::HashMap;

use super::Outcome;
use super::expression::{Binding, Scope, type_test};
use crate::ast::{Binary, DetailPattern, Expr, NodePattern, Pattern, Rule, Shape, Sort, TypeSet};
use crate::{Kind, Operation, Typing};

/// One step of matching. A path names a value, as [`Scope`] describes.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Test {
    /// Fetches the value and its node.
    Visit(String),
    Op(String, &'static Operation),
    Types(String, TypeSet),
    Flags(String, u16),
    Constant(String),
    /// Anything else, as Rust.
    Holds(String),
}

impl Test {
    /// Whether every value that passes `self` passes `other`.
    fn implies(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Types(a, inner), Self::Types(b, outer)) => a == b && outer.includes(inner),
            (Self::Flags(a, more), Self::Flags(b, fewer)) => a == b && more & fewer == *fewer,
            _ => self == other,
        }
    }

    /// The test as a link of a Rust `if` chain.
    pub fn code(&self) -> String {
        match self {
            Self::Visit(path) => {
                let (parent, position) = path.split_at(path.len() - 1);
                format!(
                    "let v{path} = n{parent}.operand({position}) && let n{path} = self.graph[v{path}]"
                )
            }
            Self::Op(path, operation) => format!("n{path}.op == Op::{}", operation.variant),
            Self::Types(path, set) => type_test(&format!("n{path}.ty"), set),
            Self::Flags(path, bits) => format!("n{path}.flags.bits() & {bits} == {bits}"),
            Self::Constant(path) => format!("let Some(c{path}) = self.lane_constant(v{path})"),
            Self::Holds(code) => code.clone(),
        }
    }
}

/// One way to match a rule.
#[derive(Clone, Debug)]
pub(super) struct Matcher {
    pub tests: Vec<Test>,
    pub scope: Scope,
    /// For the path of each address, the path of the load or store that uses it.
    pub accesses: HashMap<String, String>,
    /// Code that must equal a number, under a mask, once all names are known.
    equations: Vec<(String, String, Expr)>,
}

impl Matcher {
    /// Every way to match `rule` that no earlier way covers.
    pub fn all(kind: Kind, rule: &Rule) -> Outcome<Vec<Self>> {
        check_types(&rule.pattern, &mut Vec::new(), &mut HashMap::new())?;
        let scope = Scope { kind, bindings: HashMap::new(), requirements: Vec::new() };
        let start =
            Self { tests: Vec::new(), scope, accesses: HashMap::new(), equations: Vec::new() };
        let mut matchers: Vec<Self> = Vec::new();
        for mut matcher in start.pattern(&rule.pattern, "")? {
            for (code, mask, number) in std::mem::take(&mut matcher.equations) {
                let number = matcher.scope.write(&number, Sort::Int)?;
                matcher.require(format!("{code} == {number} as u64 & {mask}"));
            }
            if let Some(guard) = &rule.guard {
                matcher.guard(guard)?;
            }
            if !matchers.iter().any(|earlier| earlier.covers(&matcher)) {
                matchers.push(matcher);
            }
        }
        Ok(matchers)
    }

    /// Whether `self` matches whatever `other` does.
    pub fn covers(&self, other: &Self) -> bool {
        self.tests.iter().all(|test| other.tests.iter().any(|stronger| stronger.implies(test)))
    }

    /// Adds a test, after those that its code relies on.
    pub fn require(&mut self, code: String) {
        self.add_requirements();
        self.tests.push(Test::Holds(code));
    }

    /// Adds the tests that the expressions written so far rely on.
    pub fn add_requirements(&mut self) {
        for test in self.scope.requirements.drain(..).map(Test::Holds) {
            if !self.tests.contains(&test) {
                self.tests.push(test);
            }
        }
    }

    fn guard(&mut self, guard: &Expr) -> Outcome<()> {
        if let Expr::Binary(Binary::And, a, b) = guard {
            return self.guard(a).and_then(|()| self.guard(b));
        }
        let code = self.scope.write(guard, Sort::Bool)?;
        self.require(code);
        Ok(())
    }

    fn pattern(mut self, pattern: &Pattern, path: &str) -> Outcome<Vec<Self>> {
        if !path.is_empty() {
            self.tests.push(Test::Visit(path.into()));
        }
        for name in &pattern.names {
            self.bind(name, path, matches!(pattern.shape, Shape::Constant | Shape::Equal(_)))?;
        }
        if let Some(types) = &pattern.types {
            self.tests.push(Test::Types(path.into(), types.clone()));
        }
        match &pattern.shape {
            Shape::Any => {}
            Shape::Constant => self.tests.push(Test::Constant(path.into())),
            Shape::Equal(number) => {
                self.tests.push(Test::Constant(path.into()));
                let mask = format!("n{path}.ty.mask()");
                self.equations.push((format!("c{path}"), mask, number.clone()));
            }
            Shape::Float(float) => self.require(format!("self.is_float(v{path}, {float:?})")),
            Shape::Node(node) => return self.node(node, path),
        }
        Ok(vec![self])
    }

    fn bind(&mut self, name: &str, path: &str, is_constant: bool) -> Outcome<()> {
        if self.scope.bindings.contains_key(name) {
            let earlier = self.scope.value(name)?;
            self.require(format!("{earlier} == v{path}"));
            if !is_constant {
                return Ok(());
            }
        }
        self.scope.bindings.insert(name.into(), Binding::Value { path: path.into(), is_constant });
        Ok(())
    }

    fn node(mut self, node: &NodePattern, path: &str) -> Outcome<Vec<Self>> {
        let operation = node.operation;
        if !path.is_empty() {
            self.tests.push(Test::Op(path.into(), operation));
            self.require(match (self.scope.kind, node.is_shared, operation.name) {
                (Kind::Rewrite, ..) => format!("!n{path}.flags.contains(Flags::STRICT)"),
                (_, false, _) => format!("self.cx.can_fold(v{path})"),
                (_, true, "load") => format!("self.cx.can_load_here(v{path})"),
                (_, true, _) => format!("self.cx.can_repeat(v{path})"),
            });
        }
        if node.flags != 0 {
            self.tests.push(Test::Flags(path.into(), node.flags));
        }
        if matches!(operation.name, "load" | "store") {
            self.accesses.insert(format!("{path}0"), path.into());
        }
        let mut matchers = Vec::new();
        for &is_swapped in orders(node) {
            let mut matcher = self.clone();
            matcher.detail(node, path, is_swapped)?;
            let mut partial = vec![matcher];
            for position in 0..node.operands.len() {
                let source = if is_swapped && position < 2 { 1 - position } else { position };
                let path = format!("{path}{position}");
                for matcher in std::mem::take(&mut partial) {
                    partial.extend(matcher.pattern(&node.operands[source], &path)?);
                }
            }
            matchers.extend(partial);
        }
        Ok(matchers)
    }

    fn detail(&mut self, node: &NodePattern, path: &str, is_swapped: bool) -> Outcome<()> {
        let mut code = format!("n{path}.detail");
        match &node.detail {
            None => {}
            // These are tested at once, as a target's node has no operands but those of its kind.
            Some(DetailPattern::Equal(Expr::Symbol(name))) => {
                self.require(format!("{code} == {name} as u32"));
            }
            Some(DetailPattern::Equal(Expr::Number(plain))) => {
                let swapped = plain & 9 | (plain & 2) << 1 | (plain & 4) >> 1;
                self.require(format!("{code} == {}", if is_swapped { swapped } else { *plain }));
            }
            Some(detail) => {
                if is_swapped {
                    code = format!("numbers::swap_condition({code})");
                }
                match detail {
                    DetailPattern::Named(_) if node.operation.arity.is_none() => {
                        return Err("a target's node must be matched by its kind".into());
                    }
                    DetailPattern::Named(name) => {
                        self.scope.bindings.insert(name.clone(), Binding::Detail(code));
                    }
                    DetailPattern::Equal(number) => {
                        self.equations.push((
                            format!("{code} as u64"),
                            "!0".into(),
                            number.clone(),
                        ));
                    }
                }
            }
        }
        Ok(())
    }
}

/// For each order in which to try the first two operands, whether it is the swapped one.
fn orders(node: &NodePattern) -> &'static [bool] {
    if !node.operation.is_commutative && !node.operation.is_comparison() {
        return &[false];
    }
    let is_constant = |position: usize| {
        matches!(node.operands[position].shape, Shape::Constant | Shape::Equal(_) | Shape::Float(_))
    };
    match (is_constant(0), is_constant(1)) {
        (_, true) => &[false],
        (true, false) => &[true],
        (false, false) => &[false, true],
    }
}

/// Fails if `pattern` asks for types that no value can have at once. `alike` gathers the sets asked
/// of the values that must have the pattern's type, and `named` those asked of each name.
fn check_types<'a>(
    pattern: &'a Pattern,
    alike: &mut Vec<&'a TypeSet>,
    named: &mut HashMap<&'a str, &'a TypeSet>,
) -> Outcome<()> {
    let earlier = pattern.names.iter().filter_map(|name| named.get(name.as_str()).copied());
    for types in earlier.chain(&pattern.types) {
        if !alike.iter().all(|other| other.overlaps(types)) {
            return Err("this rule can never match: its types contradict each other".into());
        }
        alike.push(types);
    }
    if let Some(types) = &pattern.types {
        named.extend(pattern.names.iter().map(|name| (name.as_str(), types)));
    }
    let Shape::Node(node) = &pattern.shape else { return Ok(()) };
    let mut compared = Vec::new();
    for (position, operand) in node.operands.iter().enumerate() {
        if node.operation.is_like_result(position) {
            check_types(operand, alike, named)?;
        } else if node.operation.typing == Typing::Predicate {
            check_types(operand, &mut compared, named)?;
        } else {
            check_types(operand, &mut Vec::new(), named)?;
        }
    }
    Ok(())
}
