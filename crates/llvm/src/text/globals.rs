//! Variables, aliases, ifuncs, and functions up to their bodies.

use smallvec::{SmallVec, smallvec};

use super::Parser;
use super::attributes::WrittenAttributes;
use super::index::{Item, ItemKind};
use super::lexer::{Kind, Name};
use crate::error::{Fallible, bail};
use crate::ir::{
    Attachment, Bytes, CodeModel, Function, Global, GlobalKind, Linkage, MetadataId, TlsModel,
    Type, TypeId, UnnamedAddr, Value, Variable, Visibility,
};

/// A global, with what the module has yet to connect.
pub(super) struct ParsedGlobal<'a> {
    pub global: Global<'a>,
    pub attachments: Vec<(Attachment, MetadataId)>,
    /// For a function that is defined, where its parameters and its body start.
    pub definition: Option<(usize, usize)>,
}

impl<'a> Parser<'_, 'a> {
    /// A whole item that declares or defines a global, but for a function's body.
    pub fn global_definition(&mut self, item: &Item<'a>) -> Fallible<ParsedGlobal<'a>> {
        let name = match item.name.name() {
            Name::Text(name) => name,
            Name::Number(_) => Bytes::default(),
        };
        let global = Global::new(name, TypeId::VOID, GlobalKind::Variable(Variable::default()));
        let mut parsed = ParsedGlobal { global, attachments: Vec::new(), definition: None };
        self.lexer.advance();
        parsed.global.kind = match item.kind {
            ItemKind::Function => GlobalKind::Function(self.function(item, &mut parsed)?),
            _ => {
                self.lexer.expect(b'=')?;
                let is_declaration = matches!(self.lexer.word(), b"external" | b"extern_weak");
                self.qualifiers(&mut parsed.global)?;
                match item.kind {
                    ItemKind::Variable => {
                        GlobalKind::Variable(self.variable(is_declaration, &mut parsed)?)
                    }
                    ItemKind::Alias => {
                        GlobalKind::Alias { aliasee: self.target("alias", &mut parsed)? }
                    }
                    _ => GlobalKind::IFunc { resolver: self.target("ifunc", &mut parsed)? },
                }
            }
        };
        let global = &mut parsed.global;
        global.pointer_type =
            self.types.intern(Type::Ptr { address_space: global.address_space })?;
        global.imply_dso_local();
        Ok(parsed)
    }

    /// The keywords that say how a global is linked and addressed.
    fn qualifiers(&mut self, global: &mut Global<'a>) -> Fallible<()> {
        loop {
            match self.lexer.word() {
                b"dso_local" => global.dso_local = true,
                b"hidden" => global.visibility = Visibility::Hidden,
                b"protected" => global.visibility = Visibility::Protected,
                b"unnamed_addr" => global.unnamed_addr = UnnamedAddr::Global,
                b"local_unnamed_addr" => global.unnamed_addr = UnnamedAddr::Local,
                b"dso_preemptable" | b"default" | b"dllimport" | b"dllexport" => {}
                b"addrspace" => {
                    global.address_space = self.address_space()?;
                    continue;
                }
                b"thread_local" => {
                    global.thread_local = Some(self.tls_model()?);
                    continue;
                }
                word => match linkage(word) {
                    Some(linkage) => global.linkage = linkage,
                    None => return Ok(()),
                },
            }
            self.lexer.advance();
        }
    }

    fn tls_model(&mut self) -> Fallible<TlsModel> {
        self.lexer.advance();
        if !self.lexer.eat(b'(') {
            return Ok(TlsModel::GeneralDynamic);
        }
        let model =
            self.lexer.expect_known("a model of thread-local storage", |word| match word {
                b"localdynamic" => Some(TlsModel::LocalDynamic),
                b"initialexec" => Some(TlsModel::InitialExec),
                b"localexec" => Some(TlsModel::LocalExec),
                _ => None,
            })?;
        self.lexer.expect(b')').map(|()| model)
    }

    /// Takes one of the properties that follow any kind of global, if one comes next.
    fn placement(&mut self, parsed: &mut ParsedGlobal<'a>) -> Fallible<bool> {
        let global = &mut parsed.global;
        if self.lexer.token.kind == Kind::Named(b'!')
            && self.lexer.following().kind != Kind::Punctuation(b'=')
        {
            parsed.attachments.extend(self.attachment()?);
        } else if self.lexer.eat_word("section") {
            global.section = Some(self.lexer.string()?);
        } else if self.lexer.eat_word("partition") {
            self.lexer.string()?;
        } else if self.lexer.eat_word("align") {
            global.align = Some(self.alignment()?);
        } else if self.lexer.word() == b"comdat" {
            let own = self.text.comdats.get(&Name::Text(global.name.clone())).copied();
            let missing = self.lexer.error("there is no comdat of this global's name");
            self.lexer.advance();
            global.comdat = Some(match self.lexer.eat(b'(') {
                true => {
                    let comdat = *self.look_up(b'$', "a comdat", &self.text.comdats)?;
                    self.lexer.expect(b')').map(|()| comdat)?
                }
                false => own.ok_or(missing)?,
            });
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn variable(
        &mut self,
        is_declaration: bool,
        parsed: &mut ParsedGlobal<'a>,
    ) -> Fallible<Variable> {
        let externally_initialized = self.lexer.eat_word("externally_initialized");
        let constant = self.lexer.eat_word("constant");
        if !constant {
            self.lexer.expect_word("global")?;
        }
        parsed.global.value_type = self.ty()?;
        let initializer =
            (!is_declaration).then(|| self.constant(parsed.global.value_type)).transpose()?;
        let mut variable =
            Variable { initializer, constant, externally_initialized, ..Variable::default() };
        while self.lexer.eat(b',') {
            let word = self.lexer.word();
            if word.starts_with(b"no_sanitize_") || word.starts_with(b"sanitize_") {
                self.lexer.advance();
            } else if self.lexer.eat_word("code_model") {
                variable.code_model = Some(self.code_model()?);
            } else if !self.placement(parsed)? {
                return Err(self.lexer.expected("a property of a variable"));
            }
        }
        let mut written = WrittenAttributes::default();
        while self.function_attribute(&mut written)? {}
        variable.attributes = self.store_attributes(written, &[], None);
        Ok(variable)
    }

    fn code_model(&mut self) -> Fallible<CodeModel> {
        let unknown = self.lexer.expected("a code model");
        Ok(match &*self.lexer.string()? {
            b"tiny" => CodeModel::Tiny,
            b"small" => CodeModel::Small,
            b"kernel" => CodeModel::Kernel,
            b"medium" => CodeModel::Medium,
            b"large" => CodeModel::Large,
            _ => return Err(unknown),
        })
    }

    /// The rest of an alias or an ifunc.
    fn target(&mut self, keyword: &str, parsed: &mut ParsedGlobal<'a>) -> Fallible<Value> {
        self.lexer.expect_word(keyword)?;
        parsed.global.value_type = self.ty()?;
        self.lexer.expect(b',')?;
        // An expression stands without its type.
        let ty = match self.lexer.word() {
            b"getelementptr" | b"bitcast" | b"addrspacecast" | b"inttoptr" => TypeId::PTR,
            _ => self.ty()?,
        };
        if let Type::Ptr { address_space } = self.types[ty] {
            parsed.global.address_space = address_space;
        }
        let target = self.constant(ty)?;
        while self.lexer.eat(b',') && self.placement(parsed)? {}
        Ok(target)
    }

    fn function(&mut self, item: &Item<'a>, parsed: &mut ParsedGlobal<'a>) -> Fallible<Function> {
        while self.lexer.token.kind == Kind::Named(b'!') {
            self.attachment()?;
        }
        self.qualifiers(&mut parsed.global)?;
        let mut function = Function { convention: self.convention()?, ..Function::default() };
        let mut slots: SmallVec<[_; 8]> = smallvec![self.param_attributes()?];
        let result = self.ty()?;
        self.lexer.expect_kind(Kind::Named(b'@'), "the function's name")?;
        let parameters = self.lexer.token.start;
        let signature = self.parameters(result, |parser, _| {
            slots.push(parser.param_attributes()?);
            if parser.lexer.token.kind == Kind::Named(b'%') && parser.lexer.token.start < item.end {
                parser.lexer.advance();
            }
            Ok(())
        })?;
        parsed.global.value_type =
            self.types.intern(Type::Function(signature)).map_err(|e| e.at(parameters))?;
        self.qualifiers(&mut parsed.global)?;

        let mut written = WrittenAttributes::default();
        loop {
            if self.lexer.eat_word("gc") {
                self.lexer.string()?;
            } else if self.lexer.eat_word("prefix") {
                function.prefix = Some(self.typed_constant()?.0);
            } else if self.lexer.eat_word("prologue") {
                function.prologue = Some(self.typed_constant()?.0);
            } else if self.lexer.eat_word("personality") {
                function.personality = Some(self.typed_constant()?.0);
            } else if !self.placement(parsed)? && !self.function_attribute(&mut written)? {
                break;
            }
        }
        function.attributes = self.store_attributes(written, &slots, None);
        if item.first.text == b"define" {
            if !self.lexer.is(b'{') {
                return Err(self.lexer.expected("an attribute or `{`"));
            }
            let mut rest = self.lexer.clone();
            let Some(body) = item.braces else { bail!("the function has no body") };
            if body.start != rest.token.start {
                rest.skip_group()?;
                return Err(rest.expected("an item such as `define`"));
            }
            function.body = Some(body);
            parsed.definition = Some((parameters, body.start));
        }
        Ok(function)
    }
}

fn linkage(word: &[u8]) -> Option<Linkage> {
    Some(match word {
        b"external" => Linkage::External,
        b"extern_weak" => Linkage::ExternWeak,
        b"available_externally" => Linkage::AvailableExternally,
        b"linkonce" => Linkage::LinkOnce,
        b"linkonce_odr" => Linkage::LinkOnceOdr,
        b"weak" => Linkage::Weak,
        b"weak_odr" => Linkage::WeakOdr,
        b"common" => Linkage::Common,
        b"appending" => Linkage::Appending,
        b"internal" => Linkage::Internal,
        b"private" => Linkage::Private,
        _ => return None,
    })
}
