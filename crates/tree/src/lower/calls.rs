//! Signatures, a function's entry, calls, and the checks that may call a routine.

use sedge_dag::runtime::Safepoint;
use sedge_dag::{
    self as dag, AbiValue, Behavior, Exceptions, Extension, Node, Promises, Span, Value,
};
use smallvec::SmallVec;

use super::targets::TargetId;
use super::values::Values;
use super::{Lowering, Unit};
use crate::error::Result;
use crate::function::NodeId;
use crate::{Call, Convention, Failure, Op, Promise, Signature, Type};

/// The weight of a failure, where going on has a weight of one.
const FAILURE_WEIGHT: f32 = 1e-6;

type Types = SmallVec<[Type; 8]>;

impl Unit<'_> {
    /// What the rest of the register holds when a `ty` is passed or returned.
    fn extension(&self, ty: Type) -> Extension {
        match ty {
            Type::COND => Extension::Zero,
            Type::I32 if self.sign_extends_i32 => Extension::Sign,
            _ => Extension::None,
        }
    }

    fn signature(
        &self,
        convention: Convention,
        params: &[Type],
        results: &[Type],
    ) -> dag::Signature {
        let value =
            |&ty: &Type| AbiValue { extension: self.extension(ty), ..AbiValue::new(ty.lowered()) };
        let number = usize::from(convention.0);
        let own = || dag::Convention::Client((number - Convention::BUILT_IN.len()) as u8);
        dag::Signature {
            convention: Convention::BUILT_IN.get(number).map_or_else(own, |each| each.1),
            params: params.iter().map(value).collect(),
            results: results.iter().map(value).collect(),
            named_params: None,
        }
    }
}

impl Signature {
    pub(super) fn behavior(&self) -> Behavior {
        let only_hidden = Promises::PURE - Promises::NO_READ_HIDDEN - Promises::NO_WRITE_HIDDEN;
        let meaning = |promise| match promise {
            Promise::Pure => Promises::PURE,
            Promise::ReadsOnly => Promises::NO_WRITE | Promises::ENDS,
            Promise::Commutative => Promises::COMMUTATIVE,
            Promise::NeverNull => Promises::NEVER_NULL,
            Promise::Allocates => Promises::ALLOCATES | only_hidden,
            Promise::Zeroed => Promises::ZEROED,
            Promise::InitializesOnce => Promises::INITIALIZES_ONCE,
            _ => Promises::empty(),
        };
        let promises = Promise::ALL.iter().filter(|&&it| self.promises(it)).map(|&it| meaning(it));
        let raises = match &*self.raises {
            _ if self.promises(Promise::NeverRaises) => Exceptions::NONE,
            [] => Exceptions::ANY,
            listed => {
                listed.iter().fold(Exceptions::NONE, |all, failure| all.with(failure.lowered()))
            }
        };
        Behavior::new(promises.collect(), raises)
    }
}

impl Lowering<'_> {
    /// Gives the parameters their values: from the arguments, or from the loop that tail calls make.
    pub(super) fn receive_arguments(&mut self) -> Result<()> {
        let (function, signature) = (self.function, &self.function.signature);
        self.builder.graph.signature =
            self.unit.signature(signature.convention, &signature.params, &signature.results);
        let arguments = (0..)
            .zip(signature.params.iter())
            .map(|(index, ty)| self.builder.argument(index, ty.lowered()));
        let arguments: Values = arguments.collect();
        // The parameters have the first places, and the loop is the first target.
        if self.facts.repeats {
            let start = self.new_target(Span { start: 0, end: arguments.len() as u32 });
            self.jump(function.root, start, &arguments)?;
            self.enter(start, true);
        } else {
            self.state
                .values
                .iter_mut()
                .zip(arguments)
                .for_each(|(place, value)| *place = value.into());
        }
        self.start_variables(&function.params);
        Ok(())
    }

    pub(super) fn call(&mut self, node: NodeId) -> Result<()> {
        let operands = self.function.children(node);
        let (callee, signature, call, arguments, params) = match self.function.op(node) {
            Op::Apply(signature, call) => {
                let params: Types =
                    operands[1..].iter().map(|&argument| self.type_of(argument)).collect();
                (self.operand(operands[0]), &**signature, call, &operands[1..], params)
            }
            Op::Call(symbol, call) if call.tail && *symbol == self.symbol => {
                let arguments = self.pass(operands, self.function.signature.params.iter().copied());
                self.require_no_trap(node)?;
                return self.jump(node, TargetId::default(), &arguments);
            }
            Op::Call(symbol, call) if let Some(signature) = self.unit.module.signature(*symbol) => {
                (
                    self.builder.symbol(symbol.lowered(), 0),
                    signature,
                    call,
                    operands,
                    signature.params[..].into(),
                )
            }
            _ => return self.fail(node, "this is no call"),
        };
        let mut operands = self.pass(arguments, params.iter().copied());
        operands.insert(0, callee);
        if call.tail {
            self.require_no_trap(node)?;
            let described =
                self.describe(signature, call, &params, &self.function.signature.results);
            let jump = self.builder.call_node(dag::Op::TailCall, described, &operands);
            self.builder.terminate(jump, &[]);
            self.is_live = false;
            return Ok(());
        }
        let described = self.describe(signature, call, &params, &signature.results);
        let made = self.make_call(node, described, &operands)?;
        match self.facts.nodes[node].places {
            Some(places) => (0..).zip(places.range()).for_each(|(index, place)| {
                self.state.values[place] =
                    self.builder.project(made, index, self.facts.places[place].ty.lowered()).into();
            }),
            None => self.end_with(dag::Op::Unreachable, &[], &[]),
        }
        Ok(())
    }

    fn describe(
        &self,
        signature: &Signature,
        call: &Call,
        params: &[Type],
        results: &[Type],
    ) -> dag::Call {
        let is_safepoint =
            self.builder.module.runtime.has_managed_pointers && signature.may_collect();
        let behavior = signature.behavior();
        dag::Call {
            signature: dag::Signature {
                named_params: call.variadic,
                ..self.unit.signature(signature.convention, params, results)
            },
            must_tail: call.tail,
            no_return: signature.promises(Promise::NeverReturns),
            no_unwind: signature.promises(Promise::NeverRaises),
            cold: signature.promises(Promise::Cold),
            no_write: behavior.has(Promises::NO_WRITE),
            safepoint: is_safepoint.then(|| Safepoint { tag: call.tag, ..Safepoint::default() }),
            behavior,
            ..dag::Call::default()
        }
    }

    /// Adds a call that is no tail call, and leaves open the block that its results are in.
    fn make_call(&mut self, node: NodeId, call: dag::Call, operands: &[Value]) -> Result<Value> {
        let Some(top) = self.top_trap.filter(|_| !call.no_unwind) else {
            let call = self.builder.call_node(dag::Op::Call, call, operands);
            return Ok(self.builder.add(call));
        };
        let next = self.builder.new_block();
        let edges = [self.builder.edge(next, &[], 0.0), self.raising_edge(node, top)?];
        let invoke = self.builder.call_node(dag::Op::Invoke, call, operands);
        let invoke = self.builder.terminate(invoke, &edges);
        self.builder.begin_block(next);
        Ok(invoke)
    }

    /// Has `node` fail if `fails` holds, with `arguments` for the failure's routine.
    pub(super) fn fail_if(
        &mut self,
        node: NodeId,
        failure: Failure,
        fails: Value,
        arguments: &[NodeId],
    ) -> Result<()> {
        let Some(routine) = self.unit.module.failure_routine(failure) else {
            self.builder.check(failure.lowered(), fails, dag::Failure::Trap);
            return Ok(());
        };
        let given: Types = arguments.iter().map(|&argument| self.type_of(argument)).collect();
        let signature = self
            .unit
            .module
            .signature(routine)
            .cloned()
            .unwrap_or_else(|| Signature::new(&given, &[]));
        let params = &*signature.params;
        if given.len() != params.len()
            || given.iter().zip(params).any(|(given, &ty)| !given.suits(ty))
        {
            let name = self.unit.module.symbol_name(routine);
            return self.fail(
                node,
                format_args!("this fails with {given:?}, but `{name}` takes {params:?}"),
            );
        }
        let call = self.describe(&signature, &Call::default(), params, &signature.results);
        let mut operands = self.pass(arguments, params.iter().copied());
        operands.insert(0, self.builder.symbol(routine.lowered(), 0));
        // The graph's own checks make only the plainest of calls.
        let is_plain = signature.convention == Convention::C
            && signature.results.is_empty()
            && call.safepoint.is_none();
        let goes_as_it_is = |&ty: &Type| ty.is_word() && self.unit.extension(ty) == Extension::None;
        if is_plain && self.top_trap.is_none() && params.iter().all(goes_as_it_is) {
            let action = dag::Failure::Call { routine: operands[0], arguments: &operands[1..] };
            self.builder.check(failure.lowered(), fails, action);
            return Ok(());
        }
        let [failed, next] = [(); 2].map(|()| self.builder.new_block());
        let edges =
            [self.builder.edge(failed, &[], FAILURE_WEIGHT), self.builder.edge(next, &[], 1.0)];
        self.builder.terminate(Node::new(dag::Op::Branch, dag::Type::NONE, &[fails]), &edges);
        self.builder.begin_block(failed);
        self.make_call(node, dag::Call { no_return: true, cold: true, ..call }, &operands)?;
        self.builder.unreachable();
        self.builder.begin_block(next);
        Ok(())
    }
}
