//! Checking the sorts of expressions, and writing them as Rust.
//!
//! The value at a path such as `01` (operand 1 of operand 0) is the Rust variable `v01`, its node
//! `n01`, and its number, if it is a constant, `c01`.

use std::collections::HashMap;

use super::Outcome;
use crate::Kind;
use crate::ast::{
    Binary, Builtin, Element, Expr, Sort, Type, TypeClass, TypeSet, TypeSource, Unary,
};

/// What a name in a pattern stands for.
#[derive(Clone, Debug)]
pub(super) enum Binding {
    Value {
        path: String,
        is_constant: bool,
    },
    /// A detail, as Rust.
    Detail(String),
}

/// The names of one way to match a rule.
#[derive(Clone, Debug)]
pub(super) struct Scope {
    pub kind: Kind,
    pub bindings: HashMap<String, Binding>,
    /// What must hold for the expressions written so far to mean what they say.
    pub requirements: Vec<String>,
}

impl Scope {
    /// The path of the value `name`.
    pub fn path(&self, name: &str) -> Outcome<String> {
        match self.bindings.get(name) {
            Some(Binding::Value { path, .. }) => Ok(path.clone()),
            Some(Binding::Detail(_)) => Err(format!("`{name}` is not a value")),
            None => Err(format!("`{name}` is not defined")),
        }
    }

    /// The variable that holds the value `name`.
    pub fn value(&self, name: &str) -> Outcome<String> {
        match self.path(name)? {
            path if path.is_empty() && self.kind == Kind::Rewrite => {
                Err("the root of a rewrite is not yet a value".into())
            }
            path => Ok(format!("v{path}")),
        }
    }

    pub fn type_from(&self, source: &TypeSource) -> Outcome<String> {
        match source {
            TypeSource::Exact(ty) => Ok(rust_type(*ty)),
            TypeSource::Of(name) => Ok(format!("n{}.ty", self.path(name)?)),
        }
    }

    /// `expr`, which must be of the sort `wanted`, as one Rust operand.
    pub fn write(&mut self, expr: &Expr, wanted: Sort) -> Outcome<String> {
        let (code, sort) = match (expr, wanted) {
            (Expr::Name(name), Sort::Value) => return self.value(name),
            (Expr::Symbol(name), Sort::Symbol) => return Ok(name.clone()),
            _ => self.infer(expr)?,
        };
        if sort == wanted {
            Ok(code)
        } else {
            Err(format!("expected {wanted:?} in an expression, but found {sort:?}"))
        }
    }

    fn infer(&mut self, expr: &Expr) -> Outcome<(String, Sort)> {
        Ok(match expr {
            Expr::Number(number) => (format!("({number}i128)"), Sort::Int),
            Expr::Symbol(name) => (format!("({name} as i128)"), Sort::Int),
            Expr::Type(ty) => (rust_type(*ty), Sort::Type),
            Expr::Name(name) => match self.bindings.get(name) {
                Some(Binding::Detail(code)) => (format!("({code} as i128)"), Sort::Int),
                Some(Binding::Value { path, is_constant: true }) => {
                    (format!("(c{path} as i128)"), Sort::Int)
                }
                _ => (self.value(name)?, Sort::Value),
            },
            Expr::Unary(Unary::Not, a) => {
                (format!("(!{})", self.write(a, Sort::Bool)?), Sort::Bool)
            }
            Expr::Unary(Unary::Complement, a) => {
                (format!("(!{})", self.write(a, Sort::Int)?), Sort::Int)
            }
            Expr::Unary(Unary::Negate, a) => {
                (format!("{}.wrapping_neg()", self.write(a, Sort::Int)?), Sort::Int)
            }
            Expr::Binary(operator, a, b) => self.binary(*operator, a, b)?,
            Expr::If(condition, a, b) => {
                let (condition, (a, sort)) = (self.write(condition, Sort::Bool)?, self.infer(a)?);
                (format!("(if {condition} {{ {a} }} else {{ {} }})", self.write(b, sort)?), sort)
            }
            Expr::In(ty, set) => (type_test(&self.write(ty, Sort::Type)?, set), Sort::Bool),
            Expr::Builtin(builtin, arguments) => {
                typed(self.builtin(*builtin, &arguments[0])?, builtin.signature().1)
            }
            Expr::Extern(method, arguments) => {
                let arguments = (arguments.iter().zip(&method.params))
                    .map(|(argument, &sort)| self.write(argument, sort))
                    .collect::<Outcome<Vec<_>>>()?;
                typed(format!("self.{}({})", method.name, arguments.join(", ")), method.result)
            }
        })
    }

    fn binary(&mut self, operator: Binary, a: &Expr, b: &Expr) -> Outcome<(String, Sort)> {
        use Binary::*;
        let (operands, result) = match operator {
            And | Or => (Sort::Bool, Sort::Bool),
            Eq | Ne => match (self.infer(a)?.1, self.infer(b)?.1) {
                (Sort::Value, _) | (_, Sort::Value) => (Sort::Value, Sort::Bool),
                (sort, _) => (sort, Sort::Bool),
            },
            Lt | Le | Gt | Ge => (Sort::Int, Sort::Bool),
            _ => (Sort::Int, Sort::Int),
        };
        let (a, b) = (self.write(a, operands)?, self.write(b, operands)?);
        let infix = |mark: &str| format!("({a} {mark} {b})");
        let call = |function: &str| format!("{function}({a}, {b})");
        let code = match operator {
            Add => call("i128::wrapping_add"),
            Sub => call("i128::wrapping_sub"),
            Mul => call("i128::wrapping_mul"),
            Div => call("numbers::div"),
            Rem => call("numbers::rem"),
            Shl => call("numbers::shl"),
            Shr => call("numbers::shr"),
            BitAnd => infix("&"),
            BitXor => infix("^"),
            BitOr => infix("|"),
            Eq => infix("=="),
            Ne => infix("!="),
            Lt => infix("<"),
            Le => infix("<="),
            Gt => infix(">"),
            Ge => infix(">="),
            And => infix("&&"),
            Or => infix("||"),
        };
        Ok((code, result))
    }

    fn builtin(&mut self, builtin: Builtin, argument: &Expr) -> Outcome<String> {
        use Builtin::*;
        let sort = builtin.signature().0[0];
        let node = match (sort, argument) {
            (Sort::Value, Expr::Name(name)) => format!("n{}", self.path(name)?),
            (Sort::Value, _) => return Err(format!("`{}` takes a value's name", builtin.name())),
            _ => String::new(),
        };
        if builtin.needs_word() {
            self.requirements.push(format!("{node}.ty.element_bits() <= 64"));
        }
        Ok(match builtin {
            Type => format!("{node}.ty"),
            Element => format!("{node}.ty.element()"),
            Width => format!("{node}.ty.element_bits()"),
            Lanes => format!("{node}.ty.lanes()"),
            Mask => format!("{node}.ty.mask()"),
            Flags => format!("{node}.flags.bits()"),
            Detail => format!("{node}.detail"),
            Align | Space | IsPlain => format!("{node}.access().{}()", builtin.name()),
            IsConstant => format!("self.lane_constant({}).is_some()", self.write(argument, sort)?),
            KnownZeros | KnownOnes | SignBits | NeverZero | NeverNan | NeverPoison => {
                format!("self.{}({})", builtin.name(), self.write(argument, sort)?)
            }
            Has => format!("self.has(Features::{})", self.write(argument, sort)?),
            Log2 => format!("(127 - {}.leading_zeros() as i32)", self.write(argument, sort)?),
            TrailingZeros | CountOnes => {
                format!("{}.{}()", self.write(argument, sort)?, builtin.name())
            }
        })
    }
}

/// Functions give whichever Rust integer suits them.
fn typed(code: String, sort: Sort) -> (String, Sort) {
    (if sort == Sort::Int { format!("({code} as i128)") } else { code }, sort)
}

fn rust_type(ty: Type) -> String {
    let element = match ty.element {
        Element::Int(bits) => format!("Type::int({bits})"),
        Element::Float(bits) => format!("Type::F{bits}"),
        Element::Brain => "Type::BF16".into(),
    };
    ty.lanes.map_or(element.clone(), |lanes| format!("{element}.by({lanes})"))
}

/// Whether the type that the code `ty` gives is in `set`.
pub(super) fn type_test(ty: &str, set: &TypeSet) -> String {
    let tests = set.0.iter().map(|class| match class {
        TypeClass::Exact(exact) => format!("{ty} == {}", rust_type(*exact)),
        TypeClass::Int => format!("{ty}.is_word()"),
        TypeClass::Float => format!("{ty}.is_float()"),
        TypeClass::Scalar => format!("!{ty}.is_vector()"),
        TypeClass::Vector => format!("{ty}.is_vector()"),
    });
    format!("({})", tests.collect::<Vec<_>>().join(" || "))
}
