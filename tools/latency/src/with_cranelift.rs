//! A program in Cranelift's IR, at its best: with no verifier, and one module and one set of buffers.

use cranelift_codegen::Context;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{AbiParam, InstBuilder, MemFlagsData, Value};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext, Variable};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Module, default_libcall_names};

use crate::program::{Action, Entry, Operand, Operator, Program, Step, VARIABLES};

pub struct Jit {
    module: JITModule,
    context: Context,
    builder_context: FunctionBuilderContext,
}

impl Jit {
    pub fn new() -> Self {
        let flags = [("opt_level", "speed"), ("enable_verifier", "false")];
        let builder = JITBuilder::with_flags(&flags, default_libcall_names());
        let module = JITModule::new(builder.expect("the flags are valid"));
        Self { context: module.make_context(), module, builder_context: Default::default() }
    }

    pub fn compile(&mut self, program: &Program) -> Entry {
        let (module, context) = (&mut self.module, &mut self.context);
        context.func.signature.params.extend([AbiParam::new(I64); 2]);
        context.func.signature.returns.push(AbiParam::new(I64));
        let mut builder = FunctionBuilder::new(&mut context.func, &mut self.builder_context);
        build(&mut builder, program);
        builder.finalize(module.target_config());

        let id = module.declare_anonymous_function(&context.func.signature).expect("it is new");
        module.define_function(id, context).expect("the function is valid");
        module.clear_context(context);
        module.finalize_definitions().expect("it needs no symbol");
        // SAFETY: the function has this type, and is never freed.
        unsafe { std::mem::transmute::<*const u8, Entry>(module.get_finalized_function(id)) }
    }
}

fn build(b: &mut FunctionBuilder<'_>, program: &Program) {
    let [entry, head, if_less, otherwise, latch, done] = [(); 6].map(|()| b.create_block());
    b.append_block_params_for_function_params(entry);
    b.switch_to_block(entry);
    let (cells, first_count) = (b.block_params(entry)[0], b.block_params(entry)[1]);
    let (count, variables) = (b.declare_var(I64), [(); VARIABLES].map(|()| b.declare_var(I64)));
    b.def_var(count, first_count);
    for (variable, offset) in variables.into_iter().zip((0..).step_by(8)) {
        let value = b.ins().load(I64, MemFlagsData::trusted(), cells, offset);
        b.def_var(variable, value);
    }
    b.ins().jump(head, &[]);

    b.switch_to_block(head);
    program.before.iter().for_each(|step| append(b, *step, cells, &variables));
    let (x, y) = (b.use_var(variables[0]), b.use_var(variables[1]));
    let is_less = b.ins().icmp(IntCC::SignedLessThan, x, y);
    b.ins().brif(is_less, if_less, &[], otherwise, &[]);
    for (block, steps) in [(if_less, &program.if_less), (otherwise, &program.otherwise)] {
        b.switch_to_block(block);
        steps.iter().for_each(|step| append(b, *step, cells, &variables));
        b.ins().jump(latch, &[]);
    }

    b.switch_to_block(latch);
    let (old, one) = (b.use_var(count), b.ins().iconst(I64, 1));
    let left = b.ins().isub(old, one);
    b.def_var(count, left);
    b.ins().brif(left, head, &[], done, &[]);

    b.switch_to_block(done);
    let values = variables.map(|variable| b.use_var(variable));
    let sum = values.into_iter().reduce(|sum, next| b.ins().iadd(sum, next));
    b.ins().return_(sum.as_slice());
    b.seal_all_blocks();
}

fn append(b: &mut FunctionBuilder<'_>, step: Step, cells: Value, variables: &[Variable]) {
    let x = b.use_var(variables[step.variable]);
    let (operator, y) = match step.action {
        Action::Store(offset) => {
            b.ins().store(MemFlagsData::trusted(), x, cells, offset);
            return;
        }
        Action::Compute(operator, Operand::Variable(at)) => (operator, b.use_var(variables[at])),
        Action::Compute(operator, Operand::Constant(n)) => (operator, b.ins().iconst(I64, n)),
    };
    let result = match operator {
        Operator::Add => b.ins().iadd(x, y),
        Operator::Sub => b.ins().isub(x, y),
        Operator::Mul => b.ins().imul(x, y),
        Operator::Xor => b.ins().bxor(x, y),
        Operator::Or => b.ins().bor(x, y),
        Operator::Shr => b.ins().sshr(x, y),
    };
    b.def_var(variables[step.variable], result);
}
