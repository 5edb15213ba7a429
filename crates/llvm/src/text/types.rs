//! Types.

use super::Parser;
use super::lexer::{Kind, decimal};
use crate::error::{Error, Fallible};
use crate::ir::{FloatKind, Signature, Type, TypeId, TypeList};
use crate::limits;

impl Parser<'_, '_> {
    #[inline]
    pub fn ty(&mut self) -> Fallible<TypeId> {
        let mut ty = match self.lexer.eat_known(common_type) {
            Some(common) => common,
            None => {
                self.nested(limits::TYPE_DEPTH + limits::CONSTANT_DEPTH, "types", Self::rare_type)?
            }
        };
        loop {
            let start = self.lexer.token.start;
            let derived = match self.lexer.token.kind {
                Kind::Punctuation(b'(') => {
                    let parse = |parser: &mut Self| parser.signature(ty);
                    Type::Function(self.nested(limits::TYPE_DEPTH, "types", parse)?)
                }
                Kind::Punctuation(b'*') => {
                    self.lexer.advance();
                    Type::Ptr { address_space: 0 }
                }
                Kind::Word if self.lexer.token.text == b"addrspace" => {
                    let address_space = self.address_space()?;
                    self.lexer.eat(b'*');
                    Type::Ptr { address_space }
                }
                _ => return Ok(ty),
            };
            ty = self.types.intern(derived).map_err(|error| error.at(start))?;
        }
    }

    /// An optional `addrspace(n)`.
    pub fn address_space(&mut self) -> Fallible<u32> {
        if self.lexer.eat_word("addrspace") { self.lexer.enclosed_number() } else { Ok(0) }
    }

    /// A whole item that names a type.
    pub fn type_definition(&mut self) -> Fallible<()> {
        let (start, known) = self.look_up(b'%', "a type", &self.text.types)?;
        self.lexer = self.lexer.at(*start);
        let ty = self.ty()?;
        known.get_or_init(|| ty);
        Ok(())
    }

    fn rare_type(&mut self) -> Fallible<TypeId> {
        let ty = match self.lexer.token.kind {
            Kind::Named(b'%') => return self.named_type(),
            Kind::Punctuation(b'{') => Type::Struct { fields: self.fields()?, packed: false },
            Kind::Punctuation(b'[') => {
                self.lexer.advance();
                let len = self.lexer.number()?;
                Type::Array { element: self.element(b']')?, len }
            }
            Kind::Punctuation(b'<') => {
                self.lexer.advance();
                self.angled_type()?
            }
            _ if self.lexer.word() == b"target" => {
                self.lexer.advance();
                self.lexer.skip_group()?;
                Type::Unsupported("a target extension type")
            }
            _ => self.lexer.expect_known("a type", keyword_type)?,
        };
        self.types.intern(ty)
    }

    fn named_type(&mut self) -> Fallible<TypeId> {
        let (start, known) = self.look_up(b'%', "a type", &self.text.types)?;
        // A structure may hold a pointer to itself, which needs nothing of its fields.
        if let Some(&ty) = known.get().or(self.lexer.is(b'*').then_some(&TypeId::I8)) {
            return Ok(ty);
        }
        if self.depth > limits::TYPE_DEPTH {
            let limit = limits::TYPE_DEPTH;
            return Err(Error::invalid(format!(
                "a type contains itself, or is nested over {limit} deep"
            )));
        }
        let definition = self.lexer.at(*start);
        let resumed = std::mem::replace(&mut self.lexer, definition);
        let ty = self.ty()?;
        self.lexer = resumed;
        Ok(*known.get_or_init(|| ty))
    }

    /// What follows a `<`.
    fn angled_type(&mut self) -> Fallible<Type> {
        if self.lexer.is(b'{') {
            let fields = self.fields()?;
            self.lexer.expect(b'>')?;
            return Ok(Type::Struct { fields, packed: true });
        }
        let is_scalable = self.lexer.eat_word("vscale") && self.lexer.eat_word("x");
        let len = self.lexer.number()?;
        let vector = Type::Vector { element: self.element(b'>')?, len };
        Ok(if is_scalable { Type::Unsupported("a scalable vector") } else { vector })
    }

    fn element(&mut self, close: u8) -> Fallible<TypeId> {
        self.lexer.expect_word("x")?;
        let element = self.ty()?;
        self.lexer.expect(close)?;
        Ok(element)
    }

    fn fields(&mut self) -> Fallible<TypeList> {
        self.lexer.expect(b'{')?;
        let (mut fields, mut is_first) = (TypeList::new(), true);
        while self.lexer.has_item(&mut is_first, b'}')? {
            fields.push(self.ty()?);
        }
        Ok(fields)
    }

    fn signature(&mut self, result: TypeId) -> Fallible<Signature> {
        self.parameters(result, |_, _| Ok(()))
    }

    /// A list of parameters in parentheses. `rest` takes what follows the type of each.
    pub fn parameters(
        &mut self,
        result: TypeId,
        mut rest: impl FnMut(&mut Self, TypeId) -> Fallible<()>,
    ) -> Fallible<Signature> {
        self.lexer.expect(b'(')?;
        let mut signature = Signature { result, params: TypeList::new(), variadic: false };
        let mut is_first = true;
        while self.lexer.has_item(&mut is_first, b')')? {
            if self.lexer.eat_word("...") {
                signature.variadic = true;
                self.lexer.expect(b')')?;
                break;
            }
            let ty = self.ty()?;
            signature.params.push(ty);
            rest(self, ty)?;
        }
        Ok(signature)
    }
}

#[inline]
fn common_type(word: &[u8]) -> Option<TypeId> {
    Some(match word {
        b"ptr" => TypeId::PTR,
        b"i32" => TypeId::I32,
        b"i64" => TypeId::I64,
        b"i8" => TypeId::I8,
        b"i1" => TypeId::I1,
        b"i16" => TypeId::I16,
        b"void" => TypeId::VOID,
        b"float" => TypeId::FLOAT,
        b"double" => TypeId::DOUBLE,
        _ => return None,
    })
}

fn keyword_type(word: &[u8]) -> Option<Type> {
    use FloatKind::*;
    Some(match word {
        b"label" => Type::Label,
        b"metadata" => Type::Metadata,
        b"token" => Type::Token,
        b"opaque" => Type::Opaque,
        b"x86_amx" => Type::Unsupported("`x86_amx`"),
        [b'i', digits @ ..] => Type::Int(u32::try_from(decimal(digits)?).unwrap_or(u32::MAX)),
        _ => {
            let mut kinds = [Half, BFloat, X87, Quad, DoubleDouble].into_iter();
            Type::Float(kinds.find(|kind| kind.name().as_bytes() == word)?)
        }
    })
}
