//! Arguments and results, split into the legal parts in which they are passed.
//!
//! Narrow integers that ask for an extension are widened here, so that the side that receives them
//! knows their upper bits. Results that do not fit the convention's registers are stored at an
//! address that the caller passes first, laid out like the fields of a structure.

use sedge_dag::{
    AbiValue, Access, Call, Extension, Facts, Flags, Node, Op, Role, Signature, Type, Value,
};
use smallvec::SmallVec;

use super::{Layout, Parts, Rebuild, Term, Terms, vector};

/// The operands of a call or a return.
pub(super) type Values = SmallVec<[Value; 8]>;

/// Whether `result` is among those that go to memory if any do.
fn may_go_to_memory(result: &AbiValue) -> bool {
    result.role != Role::SwiftError
}

fn natural_align(ty: Type) -> u64 {
    let align = u64::from(ty.bytes()).next_power_of_two();
    if ty.is_vector() { align } else { align.min(16) }
}

/// Places a field of type `ty` in a structure that is filled up to `end`, and gives its offset.
fn place_field(end: &mut u64, ty: Type) -> u64 {
    let offset = end.next_multiple_of(natural_align(ty));
    *end = offset + u64::from(ty.bytes()).next_multiple_of(natural_align(ty));
    offset
}

impl Rebuild<'_> {
    #[inline]
    fn passed_layout(&self, value: &AbiValue, is_result: bool) -> Layout {
        let ty = value.ty;
        if ty.is_word() {
            let is_extended = value.extension != Extension::None;
            let least = if is_extended { self.target.extended_type(is_result).bits() } else { 8 };
            Layout { part: self.int_of_at_least(ty.bits().max(least)), count: 1 }
        } else if ty.is_vector() && !self.is_legal_type(ty) {
            vector::passed_layout(self, ty)
        } else {
            self.layout(ty)
        }
    }

    #[inline]
    fn describe_parts(&self, value: &AbiValue, is_result: bool) -> impl Iterator<Item = AbiValue> {
        let Layout { part: ty, count } = self.passed_layout(value, is_result);
        let following = if count == 1 { value.following } else { 0 };
        let model = AbiValue { ty, extension: Extension::None, following, ..*value };
        (0..count).map(move |part| AbiValue { part: part as u16, ..model })
    }

    /// Whether splitting would leave `signature` as it is.
    #[inline]
    pub(super) fn is_legal_signature(&self, signature: &Signature) -> bool {
        let is_plain = |value: &AbiValue| {
            self.is_legal_type(value.ty)
                && value.ty != Type::I1
                && value.extension == Extension::None
        };
        signature.results.len() <= 1
            && signature.results.iter().all(is_plain)
            && signature.params.iter().all(is_plain)
    }

    /// Fills the empty `legal` with the parts of `signature`, and says whether the results go to
    /// memory.
    pub(super) fn split_signature(&self, signature: &Signature, legal: &mut Signature) -> bool {
        legal.convention = signature.convention;
        for result in &signature.results {
            legal.results.extend(self.describe_parts(result, true));
        }
        let uses_memory = legal.results.len() > 1
            && !self.target.returns_in_registers(
                self.builder.module,
                legal.convention,
                &legal.results,
            );
        if uses_memory {
            legal.results.retain(|result| !may_go_to_memory(result));
            legal
                .params
                .push(AbiValue { role: Role::ResultAddress, ..AbiValue::new(Type::ADDRESS) });
        }
        legal.named_params = signature.named_params.map(|_| legal.params.len() as u32);
        for (param, index) in signature.params.iter().zip(0..) {
            legal.params.extend(self.describe_parts(param, false));
            if signature.named_params.is_some_and(|named| index < named) {
                legal.named_params = Some(legal.params.len() as u32);
            }
        }
        uses_memory
    }

    /// Appends the parts in which `term` is passed as `value`.
    #[inline]
    fn pass(&mut self, value: &AbiValue, is_result: bool, term: Term, parts: &mut Values) {
        if term.is_legal() && term.ty.bits() >= 32 && value.extension == Extension::None {
            return parts.push(term.value());
        }
        if term.ty.is_vector() && !term.is_legal() {
            return parts.extend(vector::to_passed(self, term));
        }
        if !term.ty.is_int() {
            return parts.extend(self.parts(term));
        }
        let extension = match value.extension {
            Extension::None => Op::AnyExt,
            Extension::Zero => Op::ZExt,
            Extension::Sign => Op::SExt,
        };
        let part = self.passed_layout(value, is_result).part;
        let term = if term.ty.is_word() { self.convert(extension, part, term) } else { term };
        parts.extend(self.extended_parts(extension, term));
    }

    /// Takes the parts of `value` from the front of `parts`.
    #[inline]
    fn receive(&mut self, value: &AbiValue, is_result: bool, parts: &mut &[Value]) -> Term {
        let (ty, layout) = (value.ty, self.passed_layout(value, is_result));
        let own;
        (own, *parts) = parts.split_at(layout.count as usize);
        if layout.part == ty {
            Term::legal(ty, own[0])
        } else if ty.is_vector() {
            vector::from_passed(self, ty, own)
        } else if ty.is_word() {
            let (facts, flags) = match value.extension {
                Extension::None => (Facts::unknown(layout.part), Flags::empty()),
                Extension::Zero => (Facts::zero_extended(layout.part, ty.bits()), Flags::NUW),
                Extension::Sign => (Facts::sign_extended(layout.part, ty.bits()), Flags::NSW),
            };
            self.builder.assume(own[0], facts);
            self.truncate(ty, flags, Term::legal(layout.part, own[0]))
        } else {
            self.assemble(ty, own)
        }
    }

    /// Opens the entry block of a function with this `signature`, and appends its `arguments`.
    pub(super) fn receive_arguments(&mut self, signature: &Signature, arguments: &mut Vec<Term>) {
        let mut legal = Signature::default();
        let uses_memory = self.split_signature(signature, &mut legal);
        let params = legal.params.iter().zip(0..);
        let parts: Values =
            params.map(|(part, index)| self.builder.argument(index, part.ty)).collect();
        self.builder.graph.signature = legal;
        self.result_address = uses_memory.then(|| self.term(parts[0]));
        let mut parts = &parts[usize::from(uses_memory)..];
        arguments
            .extend(signature.params.iter().map(|param| self.receive(param, false, &mut parts)));
    }

    /// Ends the current block by returning `results` from a function with this `signature`.
    pub(super) fn return_results(&mut self, signature: &Signature, results: &[Term]) {
        let (mut parts, mut end) = (Values::new(), 0);
        for (value, &result) in signature.results.iter().zip(results) {
            match self.result_address.filter(|_| may_go_to_memory(value)) {
                Some(address) => {
                    self.store(
                        address,
                        place_field(&mut end, value.ty),
                        result,
                        Access::aligned(1),
                    );
                }
                None => self.pass(value, true, result, &mut parts),
            }
        }
        self.builder.ret(&parts);
    }

    /// The legal node for `call`, to be added or to end the block with. A tail call that would
    /// need a slot for its results becomes a `Call`.
    pub(super) fn call_node(&mut self, mut op: Op, call: &Call, operands: &[Term]) -> Node {
        let signature = &call.signature;
        let mut legal = Call { signature: Signature::default(), ..*call };
        let uses_memory = self.split_signature(signature, &mut legal.signature);
        let mut parts = Values::from_slice(&[operands[0].value()]);
        let result_address = uses_memory.then(|| match self.result_address {
            Some(own) if op == Op::TailCall => own,
            _ => {
                op = if op == Op::TailCall { Op::Call } else { op };
                self.result_slot(&signature.results)
            }
        });
        legal.no_write &= !uses_memory;
        parts.extend(result_address.map(Term::value));
        for (param, &argument) in signature.params.iter().zip(&operands[1..]) {
            self.pass(param, false, argument, &mut parts);
        }
        self.builder.call_node(op, legal, &parts)
    }

    fn result_slot(&mut self, results: &[AbiValue]) -> Term {
        let (mut size, mut align) = (0, 1);
        for result in results {
            place_field(&mut size, result.ty);
            align = align.max(natural_align(result.ty));
        }
        self.temporary(size.next_multiple_of(align), align)
    }

    /// Projects the results of the legal `call`, and gives the `results` that they make up.
    pub(super) fn receive_results(&mut self, call: Value, results: &[AbiValue]) -> Terms {
        let index = self.builder.graph[call].detail as usize;
        let mut parts = Parts::new();
        while let Some(part) = self.builder.graph.calls[index].signature.results.get(parts.len()) {
            parts.push(self.builder.project(call, parts.len() as u32, part.ty));
        }
        // The results went to memory if some of them were left out of the legal signature.
        let uses_memory =
            !self.builder.graph.calls[index].signature.results.iter().any(may_go_to_memory);
        let (mut parts, mut end) = (&parts[..], 0);
        let receive = |result: &AbiValue| {
            if uses_memory && may_go_to_memory(result) {
                let address = self.term(self.builder.graph.operands(call)[1]);
                self.load(result.ty, address, place_field(&mut end, result.ty), Access::aligned(1))
            } else {
                self.receive(result, true, &mut parts)
            }
        };
        results.iter().map(receive).collect()
    }

    /// Calls a runtime routine that does not unwind. Gives its result, unless that is `Type::NONE`.
    pub fn call_runtime(&mut self, name: &'static str, result: Type, arguments: &[Term]) -> Term {
        self.call_routine(name, result, arguments, false)
    }

    /// As [`Rebuild::call_runtime`], for a routine that writes no memory.
    pub fn call_pure(&mut self, name: &'static str, result: Type, arguments: &[Term]) -> Term {
        self.call_routine(name, result, arguments, true)
    }

    fn call_routine(
        &mut self,
        name: &'static str,
        result: Type,
        arguments: &[Term],
        no_write: bool,
    ) -> Term {
        let signature = Signature {
            params: arguments.iter().map(|argument| AbiValue::of_routine(argument.ty)).collect(),
            results: (result != Type::NONE).then(|| AbiValue::new(result)).into_iter().collect(),
            ..Signature::default()
        };
        let call = Call { signature, no_unwind: true, no_write, ..Call::default() };
        let mut operands =
            Terms::from_slice(&[Term::legal(Type::ADDRESS, self.builder.runtime(name))]);
        operands.extend_from_slice(arguments);
        let node = self.call_node(Op::Call, &call, &operands);
        let node = self.builder.add(node);
        self.receive_results(node, &call.signature.results).pop().unwrap_or(Term::NONE)
    }
}
