//! The body of a function: its blocks, and the names of its values.

use cranelift_entity::EntityRef;
use hashbrown::HashMap;

use super::lexer::{Kind, Lexer, Name, Token};
use super::{Parser, Text};
use crate::error::{Error, Fallible, bail};
use crate::ir::{BlockId, Body, GlobalId, InstId, Module, Node, Op, TypeId, Value, ValueKind};
use crate::limits;

/// What reading a function leaves for the verifier's messages.
#[derive(Debug, Default)]
pub(crate) struct Scratch {
    offsets: Vec<usize>,
}

impl Scratch {
    /// Where `inst`, of the body that was read last, is written.
    pub fn offset_of(&self, inst: InstId) -> Option<usize> {
        self.offsets.get(inst.index()).copied()
    }
}

#[derive(Clone, Copy)]
enum Meaning {
    Unknown,
    Value(Value, TypeId),
    Block(BlockId),
}

/// The names in a function. Each gets an index when it is first seen, defined or not.
#[derive(Default)]
pub(super) struct Locals<'a> {
    /// One more than the index of each small number, or zero.
    by_number: Vec<u32>,
    by_name: HashMap<Name<'a>, u32>,
    meanings: Vec<Meaning>,
    /// The uses that came before a definition: the index, the token, and the type written.
    early_uses: Vec<(u32, Token<'a>, TypeId)>,
    next_number: u32,
}

impl<'a> Locals<'a> {
    #[inline]
    fn index(&mut self, name: Name<'a>) -> u32 {
        let entry = match name {
            Name::Number(number) if (number as usize) < self.by_number.len() => {
                &mut self.by_number[number as usize]
            }
            name => self.by_name.entry(name).or_default(),
        };
        if *entry == 0 {
            self.meanings.push(Meaning::Unknown);
            *entry = self.meanings.len() as u32;
        }
        *entry - 1
    }

    /// Gives `meaning` to the name in `token`, or else to the next number.
    #[inline]
    fn define(&mut self, token: Option<Token<'a>>, meaning: Meaning) -> Fallible<()> {
        let name = token.map_or(Name::Number(self.next_number), |token| token.name());
        let complain =
            |message| Err(Error::invalid(message).at(token.map_or(0, |token| token.start)));
        if let Name::Number(number) = name {
            if number < self.next_number {
                return complain(format!("the next number is {} or more", self.next_number));
            }
            self.next_number = number.saturating_add(1);
        }
        let index = self.index(name.clone());
        match std::mem::replace(&mut self.meanings[index as usize], meaning) {
            Meaning::Unknown => Ok(()),
            _ => complain(format!("`%{name}` is defined twice")),
        }
    }

    pub fn block(&self, name: Name<'a>) -> Option<BlockId> {
        let small = if let Name::Number(number) = name {
            self.by_number.get(number as usize)
        } else {
            None
        };
        let index = small.or(self.by_name.get(&name))?.checked_sub(1)?;
        if let Meaning::Block(block) = self.meanings[index as usize] { Some(block) } else { None }
    }
}

/// The state of reading one function.
pub(super) struct FunctionParser<'r, 'a> {
    pub parser: Parser<'r, 'a>,
    pub module: &'r Module<'a>,
    locals: Locals<'a>,
}

impl<'a> Text<'a> {
    /// Reads the body of `function`, which has one, into the empty `body`.
    pub(crate) fn read_body(
        &self,
        module: &Module<'a>,
        function: GlobalId,
        body: &mut Body,
        scratch: &mut Scratch,
    ) -> Fallible<()> {
        self.parse_body(module, function, body, scratch).map(drop)
    }

    pub(super) fn parse_body(
        &self,
        module: &Module<'a>,
        function: GlobalId,
        body: &mut Body,
        scratch: &mut Scratch,
    ) -> Fallible<Locals<'a>> {
        let Some(data) = module[function].as_function() else { bail!("it has no body") };
        body.address_taken.extend_from_slice(&data.address_taken);
        let lexer = Lexer::new(self.input, self.parameter_lists[&function]);
        let parser = Parser { lexer, text: self, types: &module.types, body, depth: 0 };
        // Few instructions take under 16 bytes, so nearly all numbers fit; the others go by name.
        let locals = Locals { by_number: vec![0; data.body_size() / 16], ..Locals::default() };
        let mut reader = FunctionParser { parser, module, locals };
        reader.header(data.body.map_or(0, |extent| extent.start))?;
        scratch.offsets.clear();
        loop {
            reader.block(&mut scratch.offsets)?;
            if reader.parser.lexer.is(b'}')
                || reader.parser.lexer.word().starts_with(b"uselistorder")
            {
                break;
            }
        }
        reader.resolve_early_uses()?;
        reader.resolve_names_in_metadata();
        Ok(reader.locals)
    }
}

impl<'a> FunctionParser<'_, 'a> {
    /// Names the parameters and takes the function's metadata, up to the brace at `body_start`.
    fn header(&mut self, body_start: usize) -> Fallible<()> {
        let locals = &mut self.locals;
        self.parser.parameters(TypeId::VOID, |parser, ty| {
            parser.param_attributes()?;
            let name =
                (parser.lexer.token.kind == Kind::Named(b'%')).then(|| parser.lexer.advance());
            let argument = Value::new(ValueKind::Argument(parser.body.params.len() as u32));
            parser.body.params.push(ty);
            locals.define(name, Meaning::Value(argument, ty))
        })?;
        while self.parser.lexer.token.start < body_start {
            if self.parser.lexer.token.kind != Kind::Named(b'!') {
                self.parser.lexer.advance();
            } else if let Some((kind, node)) = self.parser.attachment()? {
                self.parser.body.attach_to_function(self.module, kind, node);
            }
        }
        self.parser.lexer.expect(b'{')
    }

    fn block(&mut self, offsets: &mut Vec<usize>) -> Fallible<()> {
        let lexer = &mut self.parser.lexer;
        let label = (lexer.token.kind == Kind::Label).then(|| lexer.advance());
        self.locals
            .define(label, Meaning::Block(BlockId::new(self.parser.body.block_ends.len())))?;
        loop {
            let lexer = &mut self.parser.lexer;
            let start = lexer.token.start;
            let name = match lexer.token.kind {
                Kind::Named(b'#') if lexer.token.text.starts_with(b"dbg_") => {
                    self.parser.debug_record(self.parser.body.insts.next_key())?;
                    continue;
                }
                Kind::Label | Kind::Punctuation(b'}') => {
                    return Err(
                        lexer.expected("a terminator such as `ret` or `br` to end the block")
                    );
                }
                Kind::Named(b'%') => {
                    let name = lexer.advance();
                    lexer.expect(b'=').map(|()| Some(name))?
                }
                _ => None,
            };
            let inst = self.instruction().map_err(|error| error.at(start))?;
            let id = self.parser.body.insts.push(inst);
            offsets.push(start);
            if offsets.len().max(self.locals.meanings.len()) >= limits::VALUES as usize {
                bail!("a function may have {} instructions at most", limits::VALUES);
            }
            if inst.ty != TypeId::VOID {
                self.locals.define(name, Meaning::Value(id.into(), inst.ty))?;
            } else if name.is_some() {
                return Err(Error::invalid("this instruction has no result to name").at(start));
            }
            while self.parser.lexer.eat(b',') {
                if let Some((kind, node)) = self.parser.attachment()? {
                    self.parser.body.attach(self.module, id, kind, node);
                }
            }
            if inst.op.is_terminator() {
                self.parser.body.block_ends.push(id.as_u32() + 1);
                return Ok(());
            }
        }
    }

    /// An operand whose type has been read already.
    #[inline]
    pub fn value(&mut self, ty: TypeId) -> Fallible<Value> {
        if ty == TypeId::METADATA {
            let Some(node) = self.parser.node()? else {
                bail!("an operand cannot be `null` metadata")
            };
            return Ok(Value::new(ValueKind::Metadata(node)));
        }
        if self.parser.lexer.token.kind != Kind::Named(b'%') {
            return self.parser.constant(ty);
        }
        let token = self.parser.lexer.advance();
        let index = self.locals.index(token.name());
        match self.locals.meanings[index as usize] {
            Meaning::Value(value, actual) if actual == ty => Ok(value),
            // All that is wrong is reported with the uses that come early.
            _ => {
                self.locals.early_uses.push((index, token, ty));
                Ok(Value::forward(index))
            }
        }
    }

    #[inline]
    pub fn typed_value(&mut self) -> Fallible<(Value, TypeId)> {
        let ty = self.parser.ty()?;
        Ok((self.value(ty)?, ty))
    }

    /// The name of a block. Until the body ends, the index of that name stands for it.
    pub fn block_name(&mut self) -> Fallible<BlockId> {
        let token = self.parser.lexer.expect_kind(Kind::Named(b'%'), "a block")?;
        let index = self.locals.index(token.name());
        if !matches!(self.locals.meanings[index as usize], Meaning::Block(_)) {
            self.locals.early_uses.push((index, token, TypeId::LABEL));
        }
        Ok(BlockId::from_u32(index))
    }

    fn resolve_names_in_metadata(&mut self) {
        for node in &mut self.parser.body.metadata.nodes {
            if let Node::Name(offset) = *node {
                let index = self.locals.index(self.parser.lexer.at(offset as usize).token.name());
                if let Meaning::Value(value, _) = self.locals.meanings[index as usize] {
                    *node = Node::Local(value);
                }
            }
        }
    }

    fn resolve_early_uses(&mut self) -> Fallible<()> {
        let (meanings, types) = (&self.locals.meanings, self.parser.types);
        for &(index, token, written) in &self.locals.early_uses {
            let complaint = match meanings[index as usize] {
                Meaning::Block(_) if written == TypeId::LABEL => continue,
                Meaning::Value(_, actual) if written == actual && actual != TypeId::LABEL => {
                    continue;
                }
                Meaning::Unknown => "is not defined".to_owned(),
                Meaning::Block(_) => "is a block".to_owned(),
                Meaning::Value(_, actual) => {
                    format!(
                        "has the type `{}`, not `{}`",
                        types.display(actual),
                        types.display(written)
                    )
                }
            };
            return Err(Error::invalid(format!("`%{}` {complaint}", token.name())).at(token.start));
        }

        let resolve = |value: &mut Value| {
            if let Some(Meaning::Value(defined, _)) =
                value.as_forward().map(|at| meanings[at as usize])
            {
                *value = defined;
            }
        };
        let place = |name: &mut BlockId| {
            if let Meaning::Block(block) = meanings[name.index()] {
                *name = block;
            }
        };
        let body = &mut *self.parser.body;
        for inst in body.insts.values_mut() {
            inst.op.for_each_inline_operand(resolve);
            match &mut inst.op {
                Op::Br(only)
                | Op::Switch { default: only, .. }
                | Op::CallBr { fallthrough: only, .. } => {
                    place(only);
                }
                Op::CondBr { if_true: first, if_false: second, .. }
                | Op::Invoke { normal: first, unwind: second, .. } => {
                    [first, second].into_iter().for_each(place);
                }
                _ => {}
            }
        }
        for entry in &mut body.incoming {
            resolve(&mut entry.value);
            place(&mut entry.block);
        }
        body.cases.iter_mut().for_each(|case| place(&mut case.block));
        body.targets.iter_mut().for_each(place);
        body.calls.values_mut().for_each(|call| resolve(&mut call.callee));
        body.values.iter_mut().for_each(resolve);
        Ok(())
    }
}
