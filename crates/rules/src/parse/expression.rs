//! Reading expressions, by precedence climbing. Named expressions are expanded at once.

use super::{Definition, Lexeme, Parser};
use crate::ast::{Binary, Builtin, Expr, Type, Unary};
use crate::{Result, operations};

/// The binary operators, loosest first.
const LEVELS: &[&[(&str, Binary)]] = &[
    &[("||", Binary::Or)],
    &[("&&", Binary::And)],
    &[
        ("==", Binary::Eq),
        ("!=", Binary::Ne),
        ("<", Binary::Lt),
        ("<=", Binary::Le),
        (">", Binary::Gt),
        (">=", Binary::Ge),
    ],
    &[("|", Binary::BitOr)],
    &[("^", Binary::BitXor)],
    &[("&", Binary::BitAnd)],
    &[("<<", Binary::Shl), (">>", Binary::Shr)],
    &[("+", Binary::Add), ("-", Binary::Sub)],
    &[("*", Binary::Mul), ("/", Binary::Div), ("%", Binary::Rem)],
];

impl Parser {
    pub(super) fn expression(&mut self) -> Result<Expr> {
        self.binary(0)
    }

    /// The rest of `{expression}`.
    pub(super) fn braced(&mut self) -> Result<Expr> {
        let expr = self.expression()?;
        self.expect("}")?;
        Ok(expr)
    }

    fn binary(&mut self, level: usize) -> Result<Expr> {
        let Some(operators) = LEVELS.get(level) else { return self.unary() };
        let mut left = self.binary(level + 1)?;
        while let Some(&(_, operator)) = operators.iter().find(|(mark, _)| self.eat(mark)) {
            left = Expr::Binary(operator, left.into(), self.binary(level + 1)?.into());
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<Expr> {
        for (mark, operator) in [("-", Unary::Negate), ("~", Unary::Complement), ("!", Unary::Not)]
        {
            if self.eat(mark) {
                return Ok(Expr::Unary(operator, self.unary()?.into()));
            }
        }
        let atom = self.atom()?;
        Ok(if self.eat("in") { Expr::In(atom.into(), self.type_set()?) } else { atom })
    }

    fn atom(&mut self) -> Result<Expr> {
        if self.eat("(") {
            let expr = self.expression()?;
            self.expect(")")?;
            return Ok(expr);
        }
        if self.eat("if") {
            let condition = self.expression()?;
            self.expect("then")?;
            let if_true = self.expression()?;
            self.expect("else")?;
            return Ok(Expr::If(condition.into(), if_true.into(), self.expression()?.into()));
        }
        if let Lexeme::Number(number) = *self.peek() {
            self.next();
            return Ok(Expr::Number(number));
        }
        let name = self.word()?;
        if self.eat_attached("(") { self.call(&name) } else { self.name(name) }
    }

    /// What `name` stands for without arguments.
    pub(super) fn name(&self, name: String) -> Result<Expr> {
        Ok(if self.locals.contains(&name) {
            Expr::Name(name)
        } else if self.definitions.contains_key(&name) {
            self.apply(&name, Vec::new())?
        } else if let Some(number) = operations::number(&name) {
            Expr::Number(number)
        } else if let Some(ty) = Type::named(&name) {
            Expr::Type(ty)
        } else if name.starts_with(char::is_uppercase) {
            Expr::Symbol(name)
        } else {
            Expr::Name(name)
        })
    }

    /// The rest of `name(arguments)`.
    pub(super) fn call(&mut self, name: &str) -> Result<Expr> {
        let arguments = self.list(Self::expression)?;
        self.apply(name, arguments)
    }

    fn apply(&self, name: &str, arguments: Vec<Expr>) -> Result<Expr> {
        let given = arguments.len();
        let (wanted, expr) = match (Builtin::named(name), self.definitions.get(name)) {
            (Some(builtin), _) => (builtin.signature().0.len(), Expr::Builtin(builtin, arguments)),
            (_, Some(Definition::Extern(method))) => {
                (method.params.len(), Expr::Extern(method.clone(), arguments))
            }
            (_, Some(Definition::Expression { params, body })) => {
                let mut body = body.clone();
                substitute(&mut body, params, &arguments);
                (params.len(), body)
            }
            _ => return self.fail(format!("`{name}` is not a function")),
        };
        if given == wanted {
            Ok(expr)
        } else {
            self.fail(format!("`{name}` takes {wanted} arguments"))
        }
    }
}

fn substitute(expr: &mut Expr, params: &[String], arguments: &[Expr]) {
    let inner: Vec<&mut Expr> = match expr {
        Expr::Name(name) => {
            if let Some((_, argument)) = params.iter().zip(arguments).find(|(p, _)| *p == name) {
                *expr = argument.clone();
            }
            return;
        }
        Expr::Number(_) | Expr::Symbol(_) | Expr::Type(_) => return,
        Expr::Unary(_, a) | Expr::In(a, _) => vec![a],
        Expr::Binary(_, a, b) => vec![a, b],
        Expr::If(a, b, c) => vec![a, b, c],
        Expr::Builtin(_, all) | Expr::Extern(_, all) => all.iter_mut().collect(),
    };
    inner.into_iter().for_each(|expr| substitute(expr, params, arguments));
}
