//! Parsing a module's items: functions, imports, data and declarations.

use super::lexer::{Attributes, Lexer, Token};
use super::{Parser, VERSION};
use crate::error::{Origin, Result};
use crate::module::ItemKind;
use crate::{
    Convention, ConventionRules, Data, Datum, Failure, Module, Op, Placement, Promise, Register,
    Signature, Symbol, TrapHead, TrapStack, Type,
};

impl<'t> Parser<'t> {
    pub(super) fn module(mut self) -> Result<Module> {
        let opening = format!("`sedge tree {VERSION}`, which opens the text of trees");
        for word in ["sedge", "tree"] {
            self.lexer.take(&opening, |token| (*token == Token::Word(word)).then_some(()))?;
        }
        if let Some(later) = self.lexer.token.integer::<u64>().filter(|&it| it > VERSION.into()) {
            let message = format!("this text is of version {later}, which needs a later Sedge");
            return self.lexer.fail(message);
        }
        self.lexer.take(&opening, |token| token.integer::<u32>().filter(|&version| version > 0))?;
        while self.lexer.token != Token::End {
            let origin = self.lexer.origin;
            self.lexer.expect('(')?;
            let word = self.lexer.word("`function`, `import`, `data` or a declaration")?;
            match word {
                "function" | "import" | "data" => self.definition(word, origin)?,
                "pinned" => self.pinned()?,
                "convention" => self.convention()?,
                "trap_stack" => self.trap_stack(origin)?,
                "on_failure" => {
                    let (failure, routine) = (self.failure()?, self.symbol()?);
                    if self.module.failure_routine(failure).is_some() {
                        return self.module.fail(origin, "this failure has a routine already");
                    }
                    self.module.on_failure(failure, routine);
                }
                _ => {
                    return self.module.fail(origin, format_args!("a module cannot hold `{word}`"));
                }
            }
            self.lexer.expect(')')?;
        }
        Ok(self.module)
    }

    fn definition(&mut self, word: &str, origin: Origin) -> Result<()> {
        let (symbol, mut attributes) = (self.symbol()?, self.lexer.attributes()?);
        let mut placement = Placement::default();
        if word != "import" {
            placement.is_exported = attributes.flag("export");
            placement.section = attributes.value("section", Token::text)?;
        }
        let kind = if word == "data" {
            let mut data = Data { constant: attributes.flag("constant"), ..Data::mutable([]) };
            data.align = attributes.value("align", Token::integer)?.unwrap_or(data.align);
            attributes.finish(word)?;
            while self.lexer.token != Token::Mark(')') {
                data.contents.push(self.datum()?);
            }
            ItemKind::Data(data)
        } else {
            let mut signature = self.signature(&mut attributes)?;
            attributes.finish(word)?;
            if word == "function" {
                let function = self.function(signature, origin);
                let name = self.module.symbol_name(symbol);
                ItemKind::Function(function.map_err(|error| error.in_function(name))?.into())
            } else {
                signature.params = self.lexer.list(Lexer::ty)?;
                signature.results = self.lexer.list(Lexer::ty)?;
                ItemKind::Import(signature)
            }
        };
        *self.module.add(symbol, kind, origin) = placement;
        Ok(())
    }

    /// A signature without its types.
    pub(super) fn signature(&self, attributes: &mut Attributes<'t>) -> Result<Signature> {
        let convention = attributes.value("convention", |value| {
            let name = value.text()?;
            self.module.convention_names().position(|known| known == name)?.try_into().ok()
        })?;
        let mut signature = Signature::default().in_convention(Convention(convention.unwrap_or(0)));
        let raises = attributes.all(&["raises"], |_, value| Failure::from_word(value.word()?))?;
        signature.raises = raises[..].into();
        let promises = Promise::ALL.iter().filter(|promise| attributes.flag(promise.word()));
        Ok(promises.fold(signature, |signature, &promise| signature.promising(promise)))
    }

    fn datum(&mut self) -> Result<Datum> {
        match &self.lexer.token {
            Token::Symbol(_) => return Ok(Datum::Address(self.symbol()?, 0)),
            Token::String(bytes) => {
                let datum = Datum::Bytes(bytes.clone());
                return self.lexer.advance().map(|_| datum);
            }
            Token::Mark('(') => self.lexer.advance()?,
            _ => {
                let origin = self.lexer.origin;
                let datum = match self.lexer.number()? {
                    Op::Float(number, ty) => Datum::Float(number, ty.unwrap_or(Type::F64)),
                    Op::Int(number, ty) => Datum::Int(number, ty.unwrap_or(Type::I64)),
                    _ => return self.lexer.expected("a number"),
                };
                return self.module.check_datum(&datum, origin).map(|()| datum);
            }
        };
        let origin = self.lexer.origin;
        let datum = match self.lexer.word("a kind of datum")? {
            "address" => Datum::Address(self.symbol()?, self.lexer.integer()?),
            "relative" => Datum::Relative(self.symbol()?),
            "zeros" => Datum::Zeros(self.lexer.integer()?),
            "align" => Datum::Align(self.lexer.integer()?),
            "symbol" => {
                let mut attributes = self.lexer.attributes()?;
                let make =
                    if attributes.flag("export") { Datum::ExportedSymbol } else { Datum::Symbol };
                attributes.finish("symbol")?;
                make(self.symbol()?)
            }
            word => return self.module.fail(origin, format_args!("data cannot hold `{word}`")),
        };
        self.module.check_datum(&datum, origin)?;
        self.lexer.expect(')').map(|()| datum)
    }

    fn pinned(&mut self) -> Result<()> {
        while self.lexer.token != Token::Mark(')') {
            self.module.pin_register(&self.lexer.text("a register")?);
            self.module.check_runtime_size(self.lexer.origin)?;
        }
        Ok(())
    }

    fn convention(&mut self) -> Result<()> {
        let (name, mut attributes) = (self.lexer.text("a name")?, self.lexer.attributes()?);
        let mut registers = || self.lexer.list(|lexer| lexer.text("a register"));
        let rules = ConventionRules {
            arguments: registers()?,
            results: registers()?,
            preserved: registers()?,
            stack_align: attributes.value("stack_align", Token::integer)?,
            callee_pops: attributes.flag("callee_pops"),
            keeps_roots: attributes.flag("keeps_roots"),
        };
        self.module.convention(&name, rules);
        self.module.check_runtime_size(self.lexer.origin)?;
        attributes.finish("convention")
    }

    fn trap_stack(&mut self, origin: Origin) -> Result<()> {
        let mut attributes = self.lexer.attributes()?;
        let head = if self.lexer.accept('(')? {
            let head = match self.lexer.token {
                Token::Symbol(_) => TrapHead::Global(self.symbol()?, self.lexer.integer()?),
                _ => TrapHead::At(self.register()?, self.lexer.integer()?),
            };
            self.lexer.expect(')').map(|()| head)?
        } else {
            TrapHead::In(self.register()?)
        };
        let mut stack = TrapStack::new(head, &self.lexer.text("a register")?);
        for (key, field) in
            [("size", &mut stack.size), ("link", &mut stack.link), ("code", &mut stack.code)]
        {
            *field = attributes.value(key, Token::integer)?.unwrap_or(*field);
        }
        if self.module.trap_stack.replace(stack).is_some() {
            return self.module.fail(origin, "the trap stack is declared twice");
        }
        attributes.finish("trap_stack")
    }

    pub(super) fn symbol(&mut self) -> Result<Symbol> {
        self.lexer.take("a symbol", |token| match token {
            Token::Symbol(name) => Some(self.module.symbol(name)),
            _ => None,
        })
    }

    pub(super) fn register(&mut self) -> Result<Register> {
        let what = "a register that is declared as `pinned`";
        self.lexer.take(what, |token| self.module.pinned_register(&token.text()?))
    }

    pub(super) fn failure(&mut self) -> Result<Failure> {
        let what = "null, bounds, overflow, conversion, division or a number up to 25";
        self.lexer.take(what, |token| Failure::from_word(token.word()?))
    }
}
