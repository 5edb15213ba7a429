//! Variables, functions, aliases and ifuncs, and the comdats that group them.

use std::borrow::Cow;

use cranelift_entity::entity_impl;

use super::{Align, AttributeList, BlockId, GlobalId, TypeId, Value};

/// A name or other string, borrowed from the input where it is written there as it is.
pub type Bytes<'a> = Cow<'a, [u8]>;

/// A comdat of a module.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ComdatId(u32);
entity_impl!(ComdatId, "comdat");

/// A group of sections that the linker keeps or drops together.
#[derive(Clone, PartialEq, Debug)]
pub struct Comdat<'a> {
    pub name: Bytes<'a>,
    pub kind: ComdatKind,
}

/// How the linker chooses among comdats of one name.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum ComdatKind {
    Any,
    ExactMatch,
    Largest,
    NoDeduplicate,
    SameSize,
}

/// How a global is linked with those of other modules.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub enum Linkage {
    #[default]
    External,
    ExternWeak,
    AvailableExternally,
    LinkOnce,
    LinkOnceOdr,
    Weak,
    WeakOdr,
    Common,
    Appending,
    Internal,
    Private,
}

impl Linkage {
    /// Whether other modules cannot name the global.
    pub fn is_local(self) -> bool {
        matches!(self, Self::Internal | Self::Private)
    }
}

/// Who can see a global from outside its linkage unit.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub enum Visibility {
    #[default]
    Default,
    Hidden,
    Protected,
}

/// Where the address of a global carries no meaning.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub enum UnnamedAddr {
    /// It is significant everywhere.
    #[default]
    None,
    /// `local_unnamed_addr`.
    Local,
    /// `unnamed_addr`.
    Global,
}

/// The most general way in which a thread-local variable must be reachable.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum TlsModel {
    GeneralDynamic,
    LocalDynamic,
    InitialExec,
    LocalExec,
}

/// How far from the code a variable may lie.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum CodeModel {
    Tiny,
    Small,
    Kernel,
    Medium,
    Large,
}

/// A calling convention, by LLVM's number for it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub struct CallingConvention(pub u16);

macro_rules! calling_conventions {
    ($($number:literal $name:ident $keyword:literal,)*) => {
        impl CallingConvention {
            $(#[doc = concat!("`", $keyword, "`.")] pub const $name: Self = Self($number);)*

            /// The keyword for the convention in text, if Sedge knows one.
            pub fn keyword(self) -> Option<&'static str> {
                match self.0 {
                    $($number => Some($keyword),)*
                    _ => None,
                }
            }

            pub(crate) fn from_keyword(keyword: &[u8]) -> Option<Self> {
                $(if keyword == $keyword.as_bytes() {
                    return Some(Self::$name);
                })*
                None
            }
        }
    };
}

calling_conventions! {
    0 C "ccc",
    8 FAST "fastcc",
    9 COLD "coldcc",
    10 GHC "ghccc",
    13 ANY_REG "anyregcc",
    14 PRESERVE_MOST "preserve_mostcc",
    15 PRESERVE_ALL "preserve_allcc",
    16 SWIFT "swiftcc",
    17 CXX_FAST_TLS "cxx_fast_tlscc",
    18 TAIL "tailcc",
    19 CF_GUARD_CHECK "cfguard_checkcc",
    20 SWIFT_TAIL "swifttailcc",
    21 PRESERVE_NONE "preserve_nonecc",
    64 X86_STDCALL "x86_stdcallcc",
    65 X86_FASTCALL "x86_fastcallcc",
    70 X86_THISCALL "x86_thiscallcc",
    77 INTEL_OPENCL "intel_ocl_bicc",
    78 X86_64_SYSV "x86_64_sysvcc",
    79 WIN64 "win64cc",
    80 X86_VECTORCALL "x86_vectorcallcc",
    83 X86_INTERRUPT "x86_intrcc",
    92 X86_REGCALL "x86_regcallcc",
    97 AARCH64_VECTOR "aarch64_vector_pcs",
    98 AARCH64_SVE_VECTOR "aarch64_sve_vector_pcs",
    107 GRAAL "graalcc",
    110 RISCV_VECTOR "riscv_vector_cc",
}

/// A variable, function, alias or ifunc.
#[derive(Clone, Debug)]
pub struct Global<'a> {
    /// Empty for an unnamed global such as `@0`. A leading byte 1 asks for no mangling.
    pub name: Bytes<'a>,
    pub kind: GlobalKind,
    /// The type of the contents: a function type for a function.
    pub value_type: TypeId,
    /// The type of the global as an operand: a pointer into its address space.
    pub pointer_type: TypeId,
    pub address_space: u32,
    pub linkage: Linkage,
    pub visibility: Visibility,
    /// Whether the definition is in the same linkage unit, as stated or as linkage and
    /// visibility imply.
    pub dso_local: bool,
    pub unnamed_addr: UnnamedAddr,
    pub thread_local: Option<TlsModel>,
    pub section: Option<Bytes<'a>>,
    pub comdat: Option<ComdatId>,
    pub align: Option<Align>,
    /// `!associated`: the linker drops this global's section along with that one's. A
    /// function's is in its [`Body`](super::Body).
    pub associated: Option<GlobalId>,
}

/// What is particular to each kind of global. All values are globals or module constants.
#[derive(Clone, Debug)]
pub enum GlobalKind {
    Variable(Variable),
    Function(Function),
    Alias { aliasee: Value },
    IFunc { resolver: Value },
}

/// What is particular to a variable.
#[derive(Clone, Debug, Default)]
pub struct Variable {
    /// `None` for a declaration.
    pub initializer: Option<Value>,
    pub constant: bool,
    pub externally_initialized: bool,
    pub code_model: Option<CodeModel>,
    /// Only string attributes, such as `"bss-section"`.
    pub attributes: AttributeList,
}

/// What is particular to a function.
///
/// Text may call an intrinsic without declaring it. It is then declared as `void ()` with no
/// attributes, so take an intrinsic's signature from the call.
#[derive(Clone, Debug, Default)]
pub struct Function {
    pub convention: CallingConvention,
    pub attributes: AttributeList,
    pub personality: Option<Value>,
    pub prefix: Option<Value>,
    pub prologue: Option<Value>,
    /// Where the body is in the input, if the function has one.
    pub(crate) body: Option<BodyExtent>,
    /// The blocks whose addresses are taken anywhere in the module, in order.
    pub(crate) address_taken: Vec<BlockId>,
}

/// The bytes of the input that hold a function's body.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct BodyExtent {
    pub start: usize,
    pub end: usize,
}

impl Function {
    /// Whether the function is defined.
    pub fn has_body(&self) -> bool {
        self.body.is_some()
    }

    /// The size of the body in the input, in bytes: a measure of the work of compiling it.
    pub fn body_size(&self) -> usize {
        self.body.map_or(0, |extent| extent.end - extent.start)
    }
}

impl<'a> Global<'a> {
    /// An external global in address space 0, for a reader to fill in.
    pub(crate) fn new(name: Bytes<'a>, value_type: TypeId, kind: GlobalKind) -> Self {
        Self {
            name,
            kind,
            value_type,
            pointer_type: TypeId::PTR,
            address_space: 0,
            linkage: Linkage::default(),
            visibility: Visibility::default(),
            dso_local: false,
            unnamed_addr: UnnamedAddr::default(),
            thread_local: None,
            section: None,
            comdat: None,
            align: None,
            associated: None,
        }
    }

    /// Sets `dso_local` if the linkage or the visibility implies it.
    pub(crate) fn imply_dso_local(&mut self) {
        let is_hidden =
            self.visibility != Visibility::Default && self.linkage != Linkage::ExternWeak;
        self.dso_local |= is_hidden || self.linkage.is_local();
    }

    /// What is particular to the function, if the global is one.
    #[inline]
    pub fn as_function(&self) -> Option<&Function> {
        match &self.kind {
            GlobalKind::Function(function) => Some(function),
            _ => None,
        }
    }

    /// Whether the module has no body or initializer for the global.
    pub fn is_declaration(&self) -> bool {
        match &self.kind {
            GlobalKind::Variable(variable) => variable.initializer.is_none(),
            GlobalKind::Function(function) => !function.has_body(),
            GlobalKind::Alias { .. } | GlobalKind::IFunc { .. } => false,
        }
    }

    /// Whether the global is a function whose name starts with `llvm.`.
    pub fn is_intrinsic(&self) -> bool {
        self.as_function().is_some() && self.name.starts_with(b"llvm.")
    }

    /// The name, for messages.
    pub fn display_name(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.name)
    }
}
