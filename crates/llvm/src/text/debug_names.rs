//! The words of debug nodes: the names of fields, and those that stand for numbers.

use std::sync::LazyLock;

use gimli::{DwAte, DwLang, DwOp, DwTag};
use hashbrown::HashMap;

use super::constants::integer_words;
use crate::ir::{DebugFlags, Key, SubprogramFlags, operation};

pub(super) fn key_named(name: &[u8]) -> Key {
    match name {
        b"line" => Key::Line,
        b"column" => Key::Column,
        b"scope" => Key::Scope,
        b"inlinedAt" => Key::InlinedAt,
        b"tag" => Key::Tag,
        b"size" => Key::Size,
        b"align" => Key::Align,
        b"offset" => Key::Offset,
        b"flags" => Key::Flags,
        b"spFlags" => Key::SubprogramFlags,
        b"encoding" => Key::Encoding,
        b"language" => Key::Language,
        b"emissionKind" => Key::Emission,
        b"virtualIndex" => Key::VirtualIndex,
        b"arg" => Key::Position,
        b"isLocal" => Key::IsLocal,
        b"isDefinition" => Key::IsDefinition,
        b"isUnsigned" => Key::IsUnsigned,
        b"exportSymbols" => Key::ExportsSymbols,
        b"name" | b"filename" => Key::Name,
        b"linkageName" => Key::LinkageName,
        b"directory" => Key::Directory,
        b"producer" => Key::Producer,
        b"file" => Key::File,
        b"type" | b"baseType" | b"entity" => Key::Type,
        b"elements" | b"types" => Key::Elements,
        b"extraData" => Key::Extra,
        b"templateParams" => Key::TemplateParameters,
        b"discriminator" => Key::Discriminator,
        b"vtableHolder" | b"containingType" => Key::Holder,
        b"count" => Key::Count,
        b"lowerBound" => Key::LowerBound,
        b"upperBound" => Key::UpperBound,
        b"value" => Key::Value,
        b"unit" => Key::Unit,
        b"declaration" => Key::Declaration,
        b"retainedNodes" | b"retainedTypes" => Key::Retained,
        b"enums" => Key::Enums,
        b"globals" => Key::Globals,
        b"imports" => Key::Imports,
        b"var" => Key::Variable,
        b"expr" => Key::Expression,
        _ => Key::Unused,
    }
}

/// The number that `word` is or stands for; zero for one that means nothing to Sedge.
pub(super) fn number_named(word: &[u8]) -> u64 {
    static NUMBERS: LazyLock<HashMap<Vec<u8>, u64>> = LazyLock::new(|| named_numbers().collect());
    match word {
        [b'0'..=b'9' | b'-', ..] => integer_words(word, 64).map_or(0, |words| words[0]),
        _ => NUMBERS.get(word).copied().unwrap_or(0),
    }
}

fn named_numbers() -> impl Iterator<Item = (Vec<u8>, u64)> {
    // The second and third ranges are GNU's and those of some compilers.
    let wide = (0..0x100).chain(0x4100..0x4110).chain(0x8000..0x8010).flat_map(|code| {
        [DwTag(code).static_string(), DwLang(code).static_string()].map(|name| (name, code.into()))
    });
    let narrow = (0..=u8::MAX).flat_map(|code| {
        [DwAte(code).static_string(), DwOp(code).static_string()].map(|name| (name, code.into()))
    });
    let emissions = ["NoDebug", "FullDebug", "LineTablesOnly", "DebugDirectivesOnly"];
    let plain =
        emissions.into_iter().zip(0..).chain([("true", 1)]).map(|(name, n)| (Some(name), n));
    let named = wide.chain(narrow).chain(plain).filter_map(|(name, n)| Some((name?.to_owned(), n)));
    let operations = operation::NAMES.iter().map(|name| format!("DW_OP_LLVM_{name}"));
    let own = operations.zip(operation::FRAGMENT..);
    let all = named.chain(own).chain(flags::<DebugFlags>("DIFlag"));
    all.chain(flags::<SubprogramFlags>("DISPFlag")).map(|(name, number)| (name.into(), number))
}

fn flags<F: bitflags::Flags<Bits = u64>>(prefix: &str) -> impl Iterator<Item = (String, u64)> {
    F::FLAGS.iter().map(move |flag| (format!("{prefix}{}", flag.name()), flag.value().bits()))
}
