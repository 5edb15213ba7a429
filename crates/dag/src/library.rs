//! The routines of the C library, described as any other helper is.

use crate::{ArgumentSet, Behavior, Exceptions, Promises, Signature, Type};

const LEAVES_OTHERS: Promises = Promises::NO_READ_OTHER
    .union(Promises::NO_WRITE_OTHER)
    .union(Promises::ENDS)
    .union(Promises::LIBRARY);
const SETS_ERRNO: Promises =
    LEAVES_OTHERS.union(Promises::NO_READ_HIDDEN).union(Promises::NO_WRITE_HIDDEN);
const ON_ARGUMENTS: Promises = SETS_ERRNO.union(Promises::NO_WRITE_ERRNO);
const ALLOCATOR: Promises = LEAVES_OTHERS.union(Promises::ALLOCATES);
/// The outcome depends on the locale.
const READS_ALL: Promises = Promises::NO_WRITE.union(Promises::ENDS).union(Promises::LIBRARY);

/// Routines by name, in order, each with its result and parameters, and its promises.
///
/// `i` is an `int`, `n` a size, `v` nothing, and `f` a float. Of pointers, `r` is only read through,
/// `w` only written through, and `m` both; a capital says that the result may be derived from it.
const ROUTINES: [(&str, &str, Promises); 33] = [
    ("__errno_location", "n", Promises::PURE.union(Promises::NEVER_NULL)),
    ("abs", "ii", ON_ARGUMENTS),
    ("aligned_alloc", "nnn", ALLOCATOR),
    ("bcmp", "irrn", ON_ARGUMENTS),
    ("calloc", "nnn", ALLOCATOR.union(Promises::ZEROED)),
    ("free", "vm", LEAVES_OTHERS),
    ("labs", "nn", ON_ARGUMENTS),
    ("llabs", "nn", ON_ARGUMENTS),
    ("malloc", "nn", ALLOCATOR),
    ("memchr", "nRin", ON_ARGUMENTS),
    ("memcmp", "irrn", ON_ARGUMENTS),
    ("memcpy", "nWrn", ON_ARGUMENTS),
    ("memmove", "nWrn", ON_ARGUMENTS),
    ("memrchr", "nRin", ON_ARGUMENTS),
    ("memset", "nWin", ON_ARGUMENTS),
    ("realloc", "nmn", ALLOCATOR),
    ("stpcpy", "nWr", ON_ARGUMENTS),
    ("strcasecmp", "irr", READS_ALL),
    ("strcat", "nMr", ON_ARGUMENTS),
    ("strchr", "nRi", ON_ARGUMENTS),
    ("strcmp", "irr", ON_ARGUMENTS),
    ("strcpy", "nWr", ON_ARGUMENTS),
    ("strcspn", "nrr", ON_ARGUMENTS),
    ("strdup", "nr", ALLOCATOR),
    ("strlen", "nr", ON_ARGUMENTS),
    ("strncasecmp", "irrn", READS_ALL),
    ("strncmp", "irrn", ON_ARGUMENTS),
    ("strncpy", "nWrn", ON_ARGUMENTS),
    ("strnlen", "nrn", ON_ARGUMENTS),
    ("strpbrk", "nRr", ON_ARGUMENTS),
    ("strrchr", "nRi", ON_ARGUMENTS),
    ("strspn", "nrr", ON_ARGUMENTS),
    ("strstr", "nRr", ON_ARGUMENTS),
];

/// The same for mathematics on `double`. The routines for other types add a letter to the name.
const MATH: [(&str, &str, Promises); 39] = [
    ("acos", "ff", SETS_ERRNO),
    ("acosh", "ff", SETS_ERRNO),
    ("asin", "ff", SETS_ERRNO),
    ("asinh", "ff", SETS_ERRNO),
    ("atan", "ff", SETS_ERRNO),
    ("atan2", "fff", SETS_ERRNO),
    ("atanh", "ff", SETS_ERRNO),
    ("cbrt", "ff", SETS_ERRNO),
    ("ceil", "ff", ON_ARGUMENTS),
    ("copysign", "fff", ON_ARGUMENTS),
    ("cos", "ff", SETS_ERRNO),
    ("cosh", "ff", SETS_ERRNO),
    ("erf", "ff", SETS_ERRNO),
    ("erfc", "ff", SETS_ERRNO),
    ("exp", "ff", SETS_ERRNO),
    ("exp2", "ff", SETS_ERRNO),
    ("expm1", "ff", SETS_ERRNO),
    ("fabs", "ff", ON_ARGUMENTS),
    ("floor", "ff", ON_ARGUMENTS),
    ("fmax", "fff", ON_ARGUMENTS),
    ("fmin", "fff", ON_ARGUMENTS),
    ("fmod", "fff", SETS_ERRNO),
    ("frexp", "ffw", ON_ARGUMENTS),
    ("hypot", "fff", SETS_ERRNO),
    ("ldexp", "ffi", SETS_ERRNO),
    ("log", "ff", SETS_ERRNO),
    ("log10", "ff", SETS_ERRNO),
    ("log1p", "ff", SETS_ERRNO),
    ("log2", "ff", SETS_ERRNO),
    ("modf", "ffw", ON_ARGUMENTS),
    ("pow", "fff", SETS_ERRNO),
    ("remainder", "fff", SETS_ERRNO),
    ("round", "ff", ON_ARGUMENTS),
    ("sin", "ff", SETS_ERRNO),
    ("sinh", "ff", SETS_ERRNO),
    ("sqrt", "ff", SETS_ERRNO),
    ("tan", "ff", SETS_ERRNO),
    ("tanh", "ff", SETS_ERRNO),
    ("trunc", "ff", ON_ARGUMENTS),
];

/// The name of the routine on `double` that goes with `name`, whose operands have the type `float`.
pub fn math_stem(name: &[u8], float: Type) -> Option<&[u8]> {
    match float {
        Type::F64 => Some(name),
        Type::F32 => name.strip_suffix(b"f"),
        Type::F80 | Type::F128 => name.strip_suffix(b"l"),
        _ => None,
    }
}

/// What is known of the C library's routine `name`, if it is called with the right `signature`.
pub fn describe(name: &[u8], signature: &Signature) -> Option<Behavior> {
    let result = match signature.results[..] {
        [] => Type::NONE,
        [only] => only.ty,
        _ => return None,
    };
    let (table, name) = match result.is_float() {
        true => (&MATH[..], math_stem(name, result)?),
        false => (&ROUTINES[..], name),
    };
    let (_, letters, promises) =
        table[table.binary_search_by(|row| row.0.as_bytes().cmp(name)).ok()?];
    let type_of = |letter| match letter {
        b'v' => Type::NONE,
        b'i' => Type::I32,
        b'f' => result,
        _ => Type::I64,
    };
    let types = std::iter::once(result).chain(signature.params.iter().map(|param| param.ty));
    if signature.named_params.is_some() || !letters.bytes().map(type_of).eq(types) {
        return None;
    }
    let among = |wanted: &[u8]| {
        let positions = letters.bytes().skip(1).enumerate().filter(|(_, it)| wanted.contains(it));
        ArgumentSet(positions.map(|(position, _)| 1 << position).sum())
    };
    let (unread, unwritten) = (among(b"infwW"), among(b"infrR"));
    let is_all = |set: ArgumentSet| set.0.count_ones() as usize == signature.params.len();
    let mut behavior = Behavior::new(promises, Exceptions::NONE);
    behavior.promises.set(Promises::NO_READ_ARGUMENTS, is_all(unread));
    behavior.promises.set(Promises::NO_WRITE_ARGUMENTS, is_all(unwritten));
    Some(Behavior { uncaptured: among(b"rwm"), unread, unwritten, ..behavior })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::AbiValue;

    #[test]
    fn the_tables_are_in_order() {
        assert!(ROUTINES.is_sorted_by_key(|row| row.0) && MATH.is_sorted_by_key(|row| row.0));
    }

    #[test]
    fn a_name_counts_only_with_its_signature() {
        let unary = |result, param| Signature {
            params: [AbiValue::new(param)][..].into(),
            results: [AbiValue::new(result)].into(),
            ..Signature::default()
        };
        let length = describe(b"strlen", &unary(Type::I64, Type::I64)).unwrap();
        assert!(length.is_removable() && !length.has(Promises::NO_READ));
        assert!(!describe(b"logf", &unary(Type::F32, Type::F32)).unwrap().is_removable());
        assert_eq!(describe(b"strlen", &unary(Type::I32, Type::I64)), None);
        assert_eq!(describe(b"log", &unary(Type::F32, Type::F32)), None);
    }
}
