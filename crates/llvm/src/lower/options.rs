//! The options that a module's flags add to those of the command line.

use sedge_dag::Result;
use sedge_dag::module::{CodeModel, Options, StackGuard};

use super::{Settings, invalid, unsupported};
use crate::ir;

pub(super) fn options(source: &ir::Module<'_>, settings: &Settings) -> Result<Options> {
    let is_set = |key| source.int_flag(key).is_some_and(|value| value != 0);
    let mut options = settings.options.clone();
    options.executable |= !options.position_independent || is_set("PIE Level");
    options.bind_runtime_eagerly |= is_set("RtLibUseGOT");
    options.protect_branches |=
        is_set("cf-protection-branch") || is_set("branch-target-enforcement");
    options.protect_returns |= is_set("cf-protection-return") || is_set("sign-return-address");
    let stack_align =
        source.int_flag("override-stack-alignment").and_then(|bytes| u32::try_from(bytes).ok());
    options.stack_align =
        options.stack_align.or(stack_align.filter(|bytes| bytes.is_power_of_two()));
    let text = |key| source.flag(key).map_or(&[][..], |flag| flag.text());
    if options.abi.is_empty() {
        options.abi = String::from_utf8_lossy(text("target-abi")).into_owned();
    }
    if is_set("kcfi") {
        return Err(unsupported("the type checks of the module flag `kcfi`"));
    }
    options.stack_guard = StackGuard {
        is_global: text("stack-protector-guard") == b"global",
        register: text("stack-protector-guard-reg").into(),
        offset: source.int_flag("stack-protector-guard-offset").map(|offset| offset as i32),
        symbol: None,
    };
    options.code_model = match (settings.code_model, source.int_flag("Code Model")) {
        (Some(chosen), _) => chosen,
        (None, None) => options.code_model,
        (None, Some(0 | 1)) => CodeModel::Small,
        (None, Some(2)) => CodeModel::Kernel,
        (None, Some(3)) => CodeModel::Medium,
        (None, Some(4)) => CodeModel::Large,
        (None, Some(other)) => return Err(invalid(format_args!("there is no code model {other}"))),
    };
    Ok(options)
}
