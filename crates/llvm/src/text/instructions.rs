//! Instructions.

use smallvec::{SmallVec, smallvec};

use super::Parser;
use super::attributes::WrittenAttributes;
use super::function::FunctionParser;
use super::lexer::Kind;
use crate::error::{Error, Fallible, bail};
use crate::ir::{
    Align, BinaryOp, BlockId, Bundle, Call, CallId, Case, CastOp, Flags, FloatPredicate, Incoming,
    Inst, IntPredicate, List, Op, Ordering, RmwOp, Signature, Stored, Type, TypeId, Value,
};

/// An operation with the type of its result.
type Typed = (Op, TypeId);

impl Parser<'_, '_> {
    /// The keywords that may follow the name of an operation.
    #[inline]
    pub fn flags(&mut self) -> Flags {
        std::iter::from_fn(|| self.lexer.eat_known(flag)).collect()
    }
}

#[inline]
fn flag(word: &[u8]) -> Option<Flags> {
    Some(match word {
        b"nuw" => Flags::NO_UNSIGNED_WRAP,
        b"nsw" | b"nusw" => Flags::NO_SIGNED_WRAP,
        b"inbounds" => Flags::IN_BOUNDS | Flags::NO_SIGNED_WRAP,
        b"exact" => Flags::EXACT,
        b"disjoint" => Flags::DISJOINT,
        b"nneg" => Flags::NON_NEGATIVE,
        b"samesign" => Flags::SAME_SIGN,
        b"nnan" => Flags::NO_NANS,
        b"ninf" => Flags::NO_INFINITIES,
        b"nsz" => Flags::NO_SIGNED_ZEROS,
        b"arcp" => Flags::ALLOW_RECIPROCAL,
        b"contract" => Flags::ALLOW_CONTRACT,
        b"afn" => Flags::APPROXIMATE_FUNCTIONS,
        b"reassoc" => Flags::ALLOW_REASSOCIATION,
        b"fast" => Flags::FAST,
        b"volatile" => Flags::VOLATILE,
        b"weak" => Flags::WEAK,
        b"inalloca" => Flags::IN_ALLOCA,
        b"swifterror" => Flags::SWIFT_ERROR,
        _ => return None,
    })
}

impl FunctionParser<'_, '_> {
    /// An instruction, from its keyword up to its metadata.
    pub fn instruction(&mut self) -> Fallible<Inst> {
        let lexer = &mut self.parser.lexer;
        let tail = lexer.eat_known(|word| match word {
            b"tail" => Some(Flags::TAIL),
            b"musttail" => Some(Flags::MUST_TAIL),
            b"notail" => Some(Flags::NO_TAIL),
            _ => None,
        });
        if tail.is_some() && lexer.word() != b"call" {
            return Err(lexer.expected("`call`"));
        }
        let keyword = lexer.expect_kind(Kind::Word, "an instruction")?;
        let is_atomic = matches!(keyword.text, b"load" | b"store") && lexer.eat_word("atomic");
        let mut flags = tail.unwrap_or_default() | self.parser.flags();
        let (op, ty) = match keyword.text {
            b"load" => self.load(is_atomic, &mut flags)?,
            b"store" => self.store(is_atomic, &mut flags)?,
            b"getelementptr" => self.address()?,
            b"call" => self.call().map(|(call, ty)| (Op::Call(call), ty))?,
            b"phi" => self.phi()?,
            b"alloca" => self.alloca()?,
            b"atomicrmw" | b"cmpxchg" | b"fence" => self.atomic(keyword.text, &mut flags)?,
            b"landingpad" => self.landing_pad(&mut flags)?,
            word => match self.computation(word)? {
                Some(computed) => computed,
                None => self.terminator(word).map_err(|error| error.at(keyword.start))?,
            },
        };
        Ok(Inst { op, ty, flags, hints: 0 })
    }

    #[inline]
    fn next_value(&mut self) -> Fallible<(Value, TypeId)> {
        self.parser.lexer.expect(b',')?;
        self.typed_value()
    }

    /// Two operands, with their one type before the first.
    #[inline]
    fn pair(&mut self) -> Fallible<(Value, Value, TypeId)> {
        let (lhs, ty) = self.typed_value()?;
        self.parser.lexer.expect(b',')?;
        Ok((lhs, self.value(ty)?, ty))
    }

    /// Takes a comma that is not the one before metadata.
    #[inline]
    fn has_more(&mut self) -> bool {
        let lexer = &mut self.parser.lexer;
        lexer.is(b',') && lexer.following().kind != Kind::Named(b'!') && lexer.eat(b',')
    }

    /// The instruction `word` if it neither touches memory nor ends a block.
    fn computation(&mut self, word: &[u8]) -> Fallible<Option<Typed>> {
        let types = self.parser.types;
        Ok(Some(match word {
            b"icmp" => {
                let predicate =
                    self.parser.lexer.expect_known("a condition", IntPredicate::from_keyword)?;
                let (lhs, rhs, ty) = self.pair()?;
                (Op::ICmp { predicate, lhs, rhs }, types.comparison_type(ty)?)
            }
            b"fcmp" => {
                let predicate =
                    self.parser.lexer.expect_known("a condition", FloatPredicate::from_keyword)?;
                let (lhs, rhs, ty) = self.pair()?;
                (Op::FCmp { predicate, lhs, rhs }, types.comparison_type(ty)?)
            }
            b"select" => {
                let (condition, (if_true, ty)) = (self.typed_value()?.0, self.next_value()?);
                (Op::Select { condition, if_true, if_false: self.next_value()?.0 }, ty)
            }
            b"fneg" => self.typed_value().map(|(value, ty)| (Op::FNeg(value), ty))?,
            b"freeze" => self.typed_value().map(|(value, ty)| (Op::Freeze(value), ty))?,
            b"extractelement" => {
                let (vector, ty) = self.typed_value()?;
                (Op::ExtractElement { vector, index: self.next_value()?.0 }, types.lanes(ty).0)
            }
            b"insertelement" => {
                let ((vector, ty), element) = (self.typed_value()?, self.next_value()?.0);
                (Op::InsertElement { vector, element, index: self.next_value()?.0 }, ty)
            }
            b"shufflevector" => {
                let ((first, ty), second) = (self.typed_value()?, self.next_value()?.0);
                let mask = self.next_value()?.0;
                if !mask.is_constant() {
                    bail!("the mask of a `shufflevector` must be a constant");
                }
                let mask = self.parser.body.shuffle_mask(self.module, mask)?;
                let result = types.with_lanes(types.lanes(ty).0, Some(mask.len() as u32))?;
                (Op::ShuffleVector { first, second, mask }, result)
            }
            b"extractvalue" => {
                let ((aggregate, ty), indices) = (self.typed_value()?, self.indices()?);
                (
                    Op::ExtractValue { aggregate, indices },
                    types.member_at(ty, &self.parser.body[indices])?,
                )
            }
            b"insertvalue" => {
                let ((aggregate, ty), member) = (self.typed_value()?, self.next_value()?.0);
                (Op::InsertValue { aggregate, member, indices: self.indices()? }, ty)
            }
            b"va_arg" => {
                let list = self.typed_value()?.0;
                self.parser.lexer.expect(b',')?;
                (Op::VaArg(list), self.parser.ty()?)
            }
            _ => match (BinaryOp::from_keyword(word), CastOp::from_keyword(word)) {
                (Some(op), _) => {
                    self.pair().map(|(lhs, rhs, ty)| (Op::Binary { op, lhs, rhs }, ty))?
                }
                (_, Some(op)) => {
                    let value = self.typed_value()?.0;
                    self.parser.lexer.expect_word("to")?;
                    (Op::Cast { op, value }, self.parser.ty()?)
                }
                _ => return Ok(None),
            },
        }))
    }

    fn indices(&mut self) -> Fallible<List<u32>> {
        let start = self.parser.body.numbers.len();
        self.parser.lexer.expect(b',')?;
        loop {
            let index = self.parser.lexer.number()?;
            self.parser.body.numbers.push(index);
            if !self.has_more() {
                return Ok(List::since(start, &self.parser.body.numbers));
            }
        }
    }

    fn phi(&mut self) -> Fallible<Typed> {
        let (ty, start) = (self.parser.ty()?, self.parser.body.incoming.len());
        let mut goes_on = self.parser.lexer.is(b'[');
        while goes_on {
            self.parser.lexer.expect(b'[')?;
            let value = self.value(ty)?;
            self.parser.lexer.expect(b',')?;
            let block = self.block_name()?;
            self.parser.lexer.expect(b']')?;
            self.parser.body.incoming.push(Incoming { value, block });
            goes_on = self.has_more();
        }
        Ok((Op::Phi(List::since(start, &self.parser.body.incoming)), ty))
    }

    fn address(&mut self) -> Fallible<Typed> {
        let (source, (base, mut ty)) = (self.parser.ty()?, self.next_value()?);
        let start = self.parser.body.values.len();
        while self.has_more() {
            let (index, index_type) = self.typed_value()?;
            ty = self.parser.types.indexed_pointer_type(ty, index_type)?;
            self.parser.body.values.push(index);
        }
        let indices = List::since(start, &self.parser.body.values);
        Ok((Op::GetElementPtr { source, base, indices }, ty))
    }

    fn alloca(&mut self) -> Fallible<Typed> {
        let allocated = self.parser.ty()?;
        let mut align = self.parser.types.layout(allocated).preferred_align;
        let (mut count, mut address_space) = (None, 0);
        while self.has_more() {
            if self.parser.lexer.eat_word("align") {
                align = self.parser.alignment()?;
            } else if self.parser.lexer.word() == b"addrspace" {
                address_space = self.parser.address_space()?;
            } else {
                count = Some(self.typed_value()?.0);
            }
        }
        let count =
            count.unwrap_or_else(|| self.parser.body.constants.push(TypeId::I32, Stored::Int(1)));
        Ok((
            Op::Alloca { allocated, count, align },
            self.parser.types.intern(Type::Ptr { address_space })?,
        ))
    }

    /// An optional scope, and an ordering if the access `is_atomic`.
    #[inline]
    fn ordering(&mut self, is_atomic: bool, flags: &mut Flags) -> Fallible<Ordering> {
        let lexer = &mut self.parser.lexer;
        if !is_atomic {
            return Ok(Ordering::NotAtomic);
        }
        if lexer.eat_word("syncscope") {
            lexer.expect(b'(')?;
            flags.set(Flags::SINGLE_THREAD, *lexer.string()? == *b"singlethread");
            lexer.expect(b')')?;
        }
        lexer.expect_known("an ordering", Ordering::from_keyword)
    }

    /// The stated alignment of an access to a `ty`; or else its size if `is_atomic`, or the ABI's.
    #[inline]
    fn access_alignment(&mut self, ty: TypeId, is_atomic: bool) -> Fallible<Align> {
        if self.has_more() {
            self.parser.lexer.expect_word("align")?;
            return self.parser.alignment();
        }
        let layout = self.parser.types.layout(ty);
        if is_atomic { Align::from_bytes(layout.store_size()) } else { Ok(layout.align) }
    }

    fn load(&mut self, is_atomic: bool, flags: &mut Flags) -> Fallible<Typed> {
        let (ty, address) = (self.parser.ty()?, self.next_value()?.0);
        let ordering = self.ordering(is_atomic, flags)?;
        Ok((Op::Load { address, align: self.access_alignment(ty, is_atomic)?, ordering }, ty))
    }

    fn store(&mut self, is_atomic: bool, flags: &mut Flags) -> Fallible<Typed> {
        let ((value, ty), address) = (self.typed_value()?, self.next_value()?.0);
        let ordering = self.ordering(is_atomic, flags)?;
        let align = self.access_alignment(ty, is_atomic)?;
        Ok((Op::Store { address, value, align, ordering }, TypeId::VOID))
    }

    fn atomic(&mut self, word: &[u8], flags: &mut Flags) -> Fallible<Typed> {
        if word == b"fence" {
            return Ok((Op::Fence(self.ordering(true, flags)?), TypeId::VOID));
        }
        let read_op = || self.parser.lexer.expect_known("an operation", RmwOp::from_keyword);
        let op = (word == b"atomicrmw").then(read_op).transpose()?;
        let (address, (value, ty)) = (self.typed_value()?.0, self.next_value()?);
        if let Some(op) = op {
            let (ordering, align) = (self.ordering(true, flags)?, self.access_alignment(ty, true)?);
            return Ok((Op::AtomicRmw { op, address, value, align, ordering }, ty));
        }
        let new = self.next_value()?.0;
        let (success, failure) = (self.ordering(true, flags)?, self.ordering(true, flags)?);
        let align = self.access_alignment(ty, true)?;
        let op = Op::CmpXchg { address, expected: value, new, align, success, failure };
        Ok((op, self.parser.types.exchange_type(ty)?))
    }

    fn landing_pad(&mut self, flags: &mut Flags) -> Fallible<Typed> {
        let (ty, start) = (self.parser.ty()?, self.parser.body.values.len());
        flags.set(Flags::CLEANUP, self.parser.lexer.eat_word("cleanup"));
        while self.parser.lexer.eat_word("catch") || self.parser.lexer.eat_word("filter") {
            let clause = self.parser.typed_constant()?.0;
            self.parser.body.values.push(clause);
        }
        Ok((Op::LandingPad { clauses: List::since(start, &self.parser.body.values) }, ty))
    }

    /// What `call`, `invoke` and `callbr` have in common, and the type of the result.
    fn call(&mut self) -> Fallible<(CallId, TypeId)> {
        let (types, convention) = (self.parser.types, self.parser.convention()?);
        let mut slots: SmallVec<[_; 8]> = smallvec![self.parser.param_attributes()?];
        let pointer = match self.parser.address_space()? {
            0 => TypeId::PTR,
            address_space => types.intern(Type::Ptr { address_space })?,
        };
        let (written, callee) = (self.parser.ty()?, self.value(pointer)?);

        self.parser.lexer.expect(b'(')?;
        let mut implied = Signature { result: written, params: SmallVec::new(), variadic: false };
        let (start, mut is_first) = (self.parser.body.values.len(), true);
        while self.parser.lexer.has_item(&mut is_first, b')')? {
            // A `musttail` call that passes on its caller's extra arguments.
            if self.parser.lexer.eat_word("...") {
                continue;
            }
            let ty = self.parser.ty()?;
            slots.push(self.parser.param_attributes()?);
            let argument = self.value(ty)?;
            self.parser.body.values.push(argument);
            implied.params.push(ty);
        }
        let arguments = List::since(start, &self.parser.body.values);
        let (signature, result) = match types.signature(written) {
            Some(stated) => (written, stated.result),
            None => (types.intern(Type::Function(implied))?, written),
        };

        let mut written = WrittenAttributes::default();
        while self.parser.function_attribute(&mut written)? {}
        let groups = Some(&self.module.attributes.functions[..]);
        let attributes = self.parser.store_attributes(written, &slots, groups);
        let bundles = self.bundles()?;
        let call = Call { callee, signature, arguments, convention, attributes, bundles };
        Ok((self.parser.body.calls.push(call), result))
    }

    fn bundles(&mut self) -> Fallible<List<Bundle>> {
        let (first, mut is_first) = (self.parser.body.bundles.len(), true);
        let has_any = self.parser.lexer.is(b'[')
            && self.parser.lexer.following().kind == Kind::String
            && self.parser.lexer.eat(b'[');
        while has_any && self.parser.lexer.has_item(&mut is_first, b']')? {
            let tag = self.parser.lexer.string()?;
            let tag = List::append(&mut self.parser.body.bytes, tag.iter().copied());
            self.parser.lexer.expect(b'(')?;
            let (start, mut is_first) = (self.parser.body.values.len(), true);
            while self.parser.lexer.has_item(&mut is_first, b')')? {
                let operand = self.typed_value()?.0;
                self.parser.body.values.push(operand);
            }
            let body = &mut *self.parser.body;
            body.bundles.push(Bundle { tag, operands: List::since(start, &body.values) });
        }
        Ok(List::since(first, &self.parser.body.bundles))
    }

    /// `, label %block`.
    fn next_label(&mut self) -> Fallible<BlockId> {
        self.parser.lexer.expect(b',')?;
        self.label()
    }

    /// `word label %block`.
    fn label_after(&mut self, word: &str) -> Fallible<BlockId> {
        self.parser.lexer.expect_word(word)?;
        self.label()
    }

    fn label(&mut self) -> Fallible<BlockId> {
        self.parser.lexer.expect_word("label")?;
        self.block_name()
    }

    fn targets(&mut self) -> Fallible<List<BlockId>> {
        self.parser.lexer.expect(b'[')?;
        let (start, mut is_first) = (self.parser.body.targets.len(), true);
        while self.parser.lexer.has_item(&mut is_first, b']')? {
            let target = self.label()?;
            self.parser.body.targets.push(target);
        }
        Ok(List::since(start, &self.parser.body.targets))
    }

    fn terminator(&mut self, word: &[u8]) -> Fallible<Typed> {
        let op = match word {
            b"br" if self.parser.lexer.word() == b"label" => Op::Br(self.label()?),
            b"br" => {
                let (condition, if_true) = (self.typed_value()?.0, self.next_label()?);
                Op::CondBr { condition, if_true, if_false: self.next_label()? }
            }
            b"ret" => match self.parser.ty()? {
                TypeId::VOID => Op::Ret(None),
                ty => Op::Ret(Some(self.value(ty)?)),
            },
            b"switch" => self.switch()?,
            b"indirectbr" => {
                let address = self.typed_value()?.0;
                self.parser.lexer.expect(b',')?;
                Op::IndirectBr { address, targets: self.targets()? }
            }
            b"invoke" => {
                let ((call, ty), normal) = (self.call()?, self.label_after("to")?);
                return Ok((Op::Invoke { call, normal, unwind: self.label_after("unwind")? }, ty));
            }
            b"callbr" => {
                let ((call, ty), fallthrough) = (self.call()?, self.label_after("to")?);
                return Ok((Op::CallBr { call, fallthrough, targets: self.targets()? }, ty));
            }
            b"resume" => Op::Resume(self.typed_value()?.0),
            b"unreachable" => Op::Unreachable,
            b"catchswitch" | b"catchpad" | b"catchret" | b"cleanuppad" | b"cleanupret" => {
                return Err(Error::unsupported("Windows exception handling"));
            }
            _ => bail!("`{}` is not an instruction", String::from_utf8_lossy(word)),
        };
        Ok((op, TypeId::VOID))
    }

    fn switch(&mut self) -> Fallible<Op> {
        let (value, default) = (self.typed_value()?.0, self.next_label()?);
        self.parser.lexer.expect(b'[')?;
        let start = self.parser.body.cases.len();
        while !self.parser.lexer.eat(b']') {
            let case = Case { value: self.parser.typed_constant()?.0, block: self.next_label()? };
            self.parser.body.cases.push(case);
        }
        Ok(Op::Switch { value, default, cases: List::since(start, &self.parser.body.cases) })
    }
}
