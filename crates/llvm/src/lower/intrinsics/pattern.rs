//! Whether a function type fits the pattern of an intrinsic.
//!
//! A pattern has a letter for each result, a colon, and a letter for each parameter. Several results
//! are the fields of a structure. All capital letters stand for one and the same type, *the* type.
//!
//! | Letter | Type |
//! |---|---|
//! | `T`, `V` | any scalar or vector; any vector |
//! | `I`, `F`, `P` | integers, floats or pointers: a scalar or a vector |
//! | `W`, `X` | a vector of integers; a vector of floats |
//! | `e` | the type's element |
//! | `m`, `j`, `g`, `q` | the type's shape, of `i1`, of integers, of floats or of pointers |
//! | `v` | a vector of any length with the type's element |
//! | `b`, `c`, `w`, `i` | `i1`, `i8`, `i32`; any integer |
//! | `p`, `d` | a pointer; metadata |
//! | `u` | a vector of integers of any length |
//! | `?`, `*` | anything; any number of further types |

use super::Form;
use crate::ir::{Type, TypeId, Types};

pub(super) fn fits(types: &Types, pattern: &str, form: Form, function: TypeId) -> bool {
    let (Some(signature), Some((result_letters, param_letters))) =
        (types.signature(function), pattern.split_once(':'))
    else {
        return false;
    };
    let results = match &types[signature.result] {
        Type::Void => &[][..],
        Type::Struct { fields, .. } if result_letters.len() > 1 => fields,
        _ => std::slice::from_ref(&signature.result),
    };
    let mut params = &signature.params[..];
    let mut param_letters = param_letters.to_owned();
    match form {
        Form::Plain => {}
        Form::Predicated => param_letters += "mw",
        Form::Constrained => {
            while let [rest @ .., TypeId::METADATA] = params
                && params.len() > param_letters.len()
            {
                params = rest;
            }
        }
    }
    let has_length = |letters: &str, list: &[TypeId]| match letters.strip_suffix('*') {
        Some(required) => list.len() >= required.len(),
        None => list.len() == letters.len(),
    };
    let pairs = || result_letters.chars().zip(results).chain(param_letters.chars().zip(params));
    let the_type =
        pairs().find(|(letter, _)| letter.is_ascii_uppercase()).map_or(TypeId::VOID, |(_, &ty)| ty);
    has_length(result_letters, results)
        && has_length(&param_letters, params)
        && (!signature.variadic || param_letters.ends_with('*'))
        && (form != Form::Predicated || types.lanes(the_type).1.is_some())
        && pairs().all(|(letter, &ty)| is_instance(types, letter, ty, the_type))
}

fn is_instance(types: &Types, letter: char, ty: TypeId, the_type: TypeId) -> bool {
    let ((lane, len), (the_lane, the_len)) = (types.lanes(ty), types.lanes(the_type));
    let is_int = matches!(types[lane], Type::Int(_));
    let is_float = matches!(types[lane], Type::Float(_));
    let is_pointer = matches!(types[lane], Type::Ptr { .. });
    match letter {
        'A'..='Z' if ty != the_type => false,
        'm' | 'j' | 'g' | 'q' if len != the_len => false,
        'V' | 'W' | 'X' | 'v' | 'u' if len.is_none() => false,
        'T' | 'V' => is_int || is_float || is_pointer,
        'I' | 'W' | 'j' | 'u' => is_int,
        'F' | 'X' | 'g' => is_float,
        'P' | 'q' => is_pointer,
        'e' => ty == the_lane,
        'v' => lane == the_lane,
        'm' => lane == TypeId::I1,
        'b' => ty == TypeId::I1,
        'c' => ty == TypeId::I8,
        'w' => ty == TypeId::I32,
        'i' => is_int && len.is_none(),
        'p' => is_pointer && len.is_none(),
        'd' => ty == TypeId::METADATA,
        _ => true,
    }
}
