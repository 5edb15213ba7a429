//! A rule's pattern at one choice of types: a term for each value, and what is assumed of them.

use std::collections::BTreeMap;

use sedge_dag::{Graph, Node, Op, Type, has_valid_types};
use sedge_rules::Typing;
use sedge_rules::ast::{
    self, DetailPattern, Element, Expr, NodePattern, Pattern, Shape, TypeClass,
};

use crate::cases::Hints;
use crate::operations::{CONDITION_BITS, FLAG_BITS, Operation, Value, is_int_condition};
use crate::term::Term;

/// Why there is nothing to check at some choice of types.
#[derive(Debug)]
pub(crate) enum Stop {
    /// The rule does not apply at these types.
    Inapplicable,
    /// The rule is beyond the prover, for this reason.
    Beyond(&'static str),
    /// The rule is wrong whatever the values are.
    Wrong(String),
}

pub(crate) type Outcome<T> = Result<T, Stop>;

pub(crate) const VECTORS: Stop = Stop::Beyond("vectors");
pub(crate) const FLOATS: Stop = Stop::Beyond("floats");
pub(crate) const HANDED_TO_RUST: Stop = Stop::Beyond("handed to Rust");

/// The floats that are tried.
pub(crate) const FLOAT_TYPES: [Type; 3] = [Type::F16, Type::F32, Type::F64];

/// Gives the type for each value whose type nothing else settles.
pub(crate) type Chooser<'a> = &'a mut dyn FnMut() -> Outcome<Type>;

/// A value that the pattern named.
#[derive(Clone)]
pub(crate) struct Named {
    pub value: Value,
    pub is_constant: bool,
    pub flags: Term,
}

pub(crate) struct Instance<'a> {
    choose: Chooser<'a>,
    /// Whether a vector type that is spelled out stands for one of its lanes.
    is_lanewise: bool,
    pub values: BTreeMap<String, Named>,
    pub conditions: BTreeMap<String, Term>,
    /// The answers given so far about facts, features and the like, by the question.
    pub answers: BTreeMap<String, Term>,
    /// The calls of Rust methods so far: the name, the arguments and the answer.
    pub calls: Vec<(String, Vec<Expr>, Term)>,
    /// What the pattern loads, by the name of the address.
    pub loads: BTreeMap<String, Value>,
    /// That the pattern matches and that its behaviour is defined.
    pub assumption: Term,
    /// The flags that nodes have beyond those demanded, where they can only make the root poison.
    pub flags: Vec<Term>,
    /// What the source is free to choose.
    pub choices: Vec<Term>,
    pub hints: Hints,
    /// Constants that must equal an expression, once all names are known.
    equations: Vec<(Term, Expr)>,
}

impl<'a> Instance<'a> {
    /// Matches the pattern and the guard of `rule`, and gives the root's value, or the one stored.
    pub fn new(rule: &ast::Rule, choose: Chooser<'a>, is_lanewise: bool) -> Outcome<(Self, Value)> {
        let mut instance = Self {
            choose,
            is_lanewise,
            values: BTreeMap::new(),
            conditions: BTreeMap::new(),
            answers: BTreeMap::new(),
            calls: Vec::new(),
            loads: BTreeMap::new(),
            assumption: Term::truth(true),
            flags: Vec::new(),
            choices: Vec::new(),
            hints: Hints::default(),
            equations: Vec::new(),
        };
        let root = instance.pattern(&rule.pattern, None)?;
        for (constant, number) in std::mem::take(&mut instance.equations) {
            let number = instance.term(&number)?.resize(constant.width());
            instance.assume(constant.equals(&number))?;
        }
        if let Some(guard) = &rule.guard {
            let guard = instance.term(guard)?;
            instance.assume(guard)?;
        }
        Ok((instance, root))
    }

    pub fn assume(&mut self, fact: Term) -> Outcome<()> {
        self.assumption = &self.assumption & fact;
        if self.assumption.value() == Some(0) { Err(Stop::Inapplicable) } else { Ok(()) }
    }

    pub fn named(&self, name: &str) -> Outcome<&Named> {
        self.values.get(name).ok_or_else(|| Stop::Wrong(format!("`{name}` is not a value")))
    }

    fn pattern(&mut self, pattern: &Pattern, ty: Option<Type>) -> Outcome<Value> {
        let earlier = pattern.names.iter().find_map(|name| self.values.get(name)).cloned();
        let is_store =
            matches!(&pattern.shape, Shape::Node(node) if node.operation.name == "store");
        let ty = match ty.or(earlier.as_ref().map(|named| named.value.ty)) {
            _ if is_store => Type::NONE,
            Some(ty) => ty,
            None => (self.choose)()?,
        };
        if let Some(set) = &pattern.types {
            check_reach(set, self.is_lanewise)?;
        }
        let is_constant = matches!(pattern.shape, Shape::Constant | Shape::Equal(_));
        if pattern.types.as_ref().is_some_and(|set| !is_in(ty, set))
            || earlier.as_ref().is_some_and(|named| named.value.ty != ty)
            || is_constant && !ty.is_word()
        {
            return Err(Stop::Inapplicable);
        }
        let mut flags = Term::constant(FLAG_BITS, 0);
        let value = match &pattern.shape {
            Shape::Any | Shape::Constant if let Some(earlier) = &earlier => {
                if is_constant {
                    self.assume(!&earlier.value.is_poison)?;
                }
                earlier.value.clone()
            }
            _ if earlier.is_some() => return Err(Stop::Beyond("a name on two patterns")),
            Shape::Any => {
                flags = Term::variable(FLAG_BITS);
                Value { ty, bits: Term::variable(ty.bits()), is_poison: Term::variable(1) }
            }
            Shape::Constant => Value::defined(ty, Term::variable(ty.bits())),
            Shape::Equal(number) => Value::defined(ty, self.equal_to(number, ty.bits())),
            Shape::Float(number) => float(ty, *number).ok_or(Stop::Inapplicable)?,
            Shape::Node(node) => {
                let others = Term::variable(FLAG_BITS);
                flags = &others | others.like(node.flags.into());
                self.flags.push(others);
                self.node(node, ty, &flags, pattern.names.iter().any(|name| name == "root"))?
            }
        };
        for name in &pattern.names {
            let named = Named { value: value.clone(), is_constant, flags: flags.clone() };
            self.values.entry(name.clone()).or_insert(named).is_constant |= is_constant;
        }
        Ok(value)
    }

    fn equal_to(&mut self, number: &Expr, width: u32) -> Term {
        if let Ok(term) = self.term(number) {
            return term.resize(width);
        }
        let constant = Term::variable(width);
        self.equations.push((constant.clone(), number.clone()));
        constant
    }

    fn node(
        &mut self,
        node: &NodePattern,
        ty: Type,
        flags: &Term,
        is_root: bool,
    ) -> Outcome<Value> {
        let op = lanewise_op(node.operation)?;
        let mut operands: Vec<Value> = Vec::new();
        for (position, operand) in node.operands.iter().enumerate() {
            let is_address = matches!(op, Op::Load | Op::Store) && position == 0;
            let known = operand_type(node.operation, position, ty, operands.first().map(|v| v.ty))?;
            operands.push(self.pattern(operand, known.or(is_address.then_some(Type::ADDRESS)))?);
        }
        match op {
            Op::Load | Op::Store => return self.access(node, ty, operands.get(1)),
            Op::Const if ty.is_word() => return Ok(Value::defined(ty, Term::variable(ty.bits()))),
            Op::FloatConst if ty.is_float() => {
                return Ok(Value::defined(ty, Term::variable(ty.bits())));
            }
            _ if !is_well_typed(op, ty, &operands) => return Err(Stop::Inapplicable),
            _ if operands.is_empty() => return Err(HANDED_TO_RUST),
            _ => {}
        }
        let condition = match &node.detail {
            Some(DetailPattern::Equal(code)) => self.equal_to(code, CONDITION_BITS),
            _ => Term::variable(CONDITION_BITS),
        };
        if let Some(DetailPattern::Named(name)) = &node.detail {
            self.conditions.insert(name.clone(), condition.clone());
        }
        if op == Op::Icmp {
            self.assume(is_int_condition(&condition))?;
        }
        self.hints.note(op, &operands);
        // A freeze below the root has made its choice already, and other nodes may have seen it.
        let choice = Term::variable(ty.bits());
        if op == Op::AnyExt || op == Op::Freeze && is_root {
            self.choices.push(choice.clone());
        } else if op == Op::Freeze {
            self.flags.clear();
        }
        let operation = Operation { op, ty, flags: flags.clone(), condition, choice };
        let (value, is_undefined) = operation.apply(&operands);
        self.assume(!is_undefined)?;
        Ok(value)
    }

    /// What a load gives or a store writes. All loads from one address give the same.
    fn access(&mut self, node: &NodePattern, ty: Type, stored: Option<&Value>) -> Outcome<Value> {
        if let Some(stored) = stored {
            return Ok(stored.clone());
        }
        let value = Value::defined(ty, Term::variable(ty.bits()));
        let Some(address) = node.operands[0].names.first() else { return Ok(value) };
        let loaded = self.loads.entry(address.clone()).or_insert(value);
        if loaded.ty == ty { Ok(loaded.clone()) } else { Err(Stop::Inapplicable) }
    }
}

/// The graph's operation, unless it moves lanes or is the target's own.
pub(crate) fn lanewise_op(operation: &sedge_rules::Operation) -> Outcome<Op> {
    let is_lanewise = !matches!(operation.typing, Typing::Splat | Typing::Lane | Typing::Insert)
        && !matches!(operation.name, "shuffle" | "target" | "intrinsic");
    let op = Op::ALL.iter().find(|op| op.name() == operation.name);
    op.copied().filter(|_| is_lanewise).ok_or(VECTORS)
}

/// The type of an operand, if it follows from those of the result and of the first operand.
pub(crate) fn operand_type(
    operation: &sedge_rules::Operation,
    position: usize,
    result: Type,
    first: Option<Type>,
) -> Outcome<Option<Type>> {
    Ok(match (operation.typing, position) {
        _ if operation.is_like_result(position) => Some(result),
        (Typing::Predicate | Typing::CarryOut, _) if result != Type::I1 => {
            return Err(Stop::Inapplicable);
        }
        (Typing::Predicate | Typing::CarryOut, 0 | 1) => first,
        (Typing::Select | Typing::Carry | Typing::CarryOut, _) => Some(Type::I1),
        _ => None,
    })
}

pub(crate) fn is_well_typed(op: Op, ty: Type, operands: &[Value]) -> bool {
    let types: Vec<Type> = operands.iter().map(|operand| operand.ty).collect();
    has_valid_types(&Graph::default(), &Node::new(op, ty, &[]), &types)
}

/// The constant `number`, if `ty` is a float.
pub(crate) fn float(ty: Type, number: f64) -> Option<Value> {
    Some(Value::defined(ty, Term::constant(ty.bits(), ty.float_format()?.encode(number))))
}

/// The graph's type for one lane of a type that a rule spells out.
pub(crate) fn exact_type(ty: ast::Type) -> Type {
    let floats = [Type::F16, Type::F32, Type::F64, Type::F80, Type::F128];
    match ty.element {
        Element::Int(bits) => Type::int(bits),
        Element::Float(bits) => floats.into_iter().find(|f| f.bits() == bits).unwrap_or_default(),
        Element::Brain => Type::BF16,
    }
}

/// Fails if `set` holds none of the types that are tried.
fn check_reach(set: &ast::TypeSet, is_lanewise: bool) -> Outcome<()> {
    let obstacle = |class: &TypeClass| match *class {
        TypeClass::Vector => Some(VECTORS),
        TypeClass::Exact(ty) if ty.lanes.is_some() && !is_lanewise => Some(VECTORS),
        TypeClass::Exact(ty) if exact_type(ty).is_float() => {
            (!FLOAT_TYPES.contains(&exact_type(ty))).then_some(FLOATS)
        }
        _ => None,
    };
    let obstacles: Option<Vec<Stop>> = set.0.iter().map(obstacle).collect();
    obstacles.and_then(|mut all| all.pop()).map_or(Ok(()), Err)
}

/// Whether the scalar `ty` is in `set`, or is the lane of a vector that is named there.
pub(crate) fn is_in(ty: Type, set: &ast::TypeSet) -> bool {
    set.0.iter().any(|class| match *class {
        TypeClass::Exact(exact) => exact_type(exact) == ty,
        TypeClass::Int => ty.is_word(),
        TypeClass::Float => ty.is_float(),
        TypeClass::Scalar => true,
        TypeClass::Vector => false,
    })
}
