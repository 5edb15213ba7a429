//! The compact form of LLVM IR that both readers fill and the lowering consumes.
//!
//! A [`Module`] holds what functions share. It is `Sync`, so bodies can be read on many threads.
//! A [`Body`] holds one function in flat vectors that are reused for the next. Constants,
//! attributes and metadata each have one pool in the module and one in the body; an id says which
//! of the two it points into, and `Body`'s accessors take both.
//!
//! Whatever `Module::open` and `Module::read_body` return has been verified: ids are in range,
//! operands have the types that their instruction needs, and definitions dominate their uses in
//! reachable blocks. Only the signatures of intrinsics are left to the lowering.

mod attributes;
mod body;
mod building;
mod constants;
mod debug;
mod globals;
mod instructions;
mod layout;
mod list;
mod listing;
mod metadata;
mod module;
mod offsets;
mod types;
mod value;

pub use attributes::*;
pub use body::*;
pub(crate) use building::Attachment;
pub use constants::*;
pub use debug::*;
pub use globals::*;
pub use instructions::*;
pub use layout::*;
pub use list::*;
pub use metadata::*;
pub use module::*;
pub use offsets::*;
pub use types::*;
pub use value::*;
