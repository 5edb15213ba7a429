//! The sizes past which the readers refuse a module. All lie far above what front ends emit.
//!
//! Code that walks a type or a constant may recurse, because these limits bound the depth.

/// How deeply arrays, structures, vectors and function types may nest.
pub const TYPE_DEPTH: u32 = 256;
/// How deeply aggregate constants and constant expressions may nest.
pub const CONSTANT_DEPTH: u32 = 256;
/// How deeply metadata nodes may be written inside one another in text.
pub const METADATA_DEPTH: u32 = 64;
/// The widest integer type, in bits. This is LLVM's own limit.
pub const INTEGER_BITS: u32 = 1 << 23;
/// The most lanes of a vector type.
pub const VECTOR_LANES: u32 = 1 << 16;
/// The most bits of a vector that a function computes with.
pub const VECTOR_VALUE_BITS: u64 = 1 << 19;
/// The largest size of a type in bytes, chosen so that its size in bits fits an `i64`.
pub const TYPE_BYTES: u64 = (1 << 60) - 1;
/// The base-2 logarithm of the largest alignment. This is LLVM's own limit.
pub const ALIGN_LOG2: u8 = 32;
/// The most globals or constants in a module, and the most instructions in a function.
pub const VALUES: u32 = (1 << 29) - 1;
/// How many bytes of memory a module's initializers may take, however small the input.
pub const INITIALIZER_BYTES: u64 = 1 << 26;
/// How many more they may take for each byte of input. Bitcode writes equal constants only once.
pub const INITIALIZER_GROWTH: u64 = 64;
/// The most parameters of a function or arguments of a call.
pub const PARAMETERS: u32 = 1 << 16;
