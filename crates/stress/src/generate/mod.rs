//! A seeded generator of LLVM programs whose behaviour is defined, aimed at what C never produces.
//!
//! A program is a few functions, each calling only later ones. Their control flow is any graph at
//! all; every edge that closes a cycle burns fuel, so they end. What they compute is stirred into
//! one number, which `test` returns and `main` prints.

mod body;
mod calls;
mod control;
mod floats;
mod integers;
mod memory;
mod structured;
mod types;
mod vectors;

use fastrand::Rng;

use self::body::Body;
use self::calls::Signature;
use self::types::Ty;
use crate::target::Target;

/// The function of a generated program that returns its result.
pub const ENTRY: &str = "test";

/// The size of the global and local buffers that loads and stores share.
const BUFFER_SIZE: u32 = 256;

const SUPPORT: &str = r#"@hash = internal global i64 0
@fuel = internal global i32 12
@format = private constant [5 x i8] c"%lu\0A\00"
@_ZTIi = external constant ptr
declare i32 @printf(ptr, ...)
declare i32 @memcmp(ptr, ptr, i64)
declare i32 @__gxx_personality_v0(...)
declare ptr @__cxa_allocate_exception(i64)
declare void @__cxa_throw(ptr, ptr, ptr)
declare ptr @__cxa_begin_catch(ptr)
declare void @__cxa_end_catch()
define internal void @throw_if(i1 %c) noinline {
  br i1 %c, label %throw, label %return
throw:
  %e = call ptr @__cxa_allocate_exception(i64 4)
  call void @__cxa_throw(ptr %e, ptr @_ZTIi, ptr null)
  unreachable
return:
  ret void
}
define i32 @main() {
  %r = call i64 @test()
  %n = call i32 (ptr, ...) @printf(ptr @format, i64 %r)
  ret i32 0
}
"#;

/// What one program is mostly made of, so that each kind of value meets its like.
struct Palette {
    target: &'static Target,
    types: Vec<Ty>,
    /// Whether frames may grow as they run. They may then need a base pointer, so no convention
    /// may take every register.
    has_dynamic_frames: bool,
    /// Whether functions have variables, conditionals and loops, and may be inlined.
    is_structured: bool,
}

impl Palette {
    fn new(target: &'static Target, rng: &mut Rng) -> Self {
        let (floats, vectors) = (rng.u8(..3) * rng.u8(..2), rng.u8(..4) * rng.u8(..2));
        let mut types = vec![Ty::int(32), Ty::I64];
        types.extend((0..rng.u8(1..5)).map(|_| Ty::random_int(rng)));
        types.extend((0..2 * floats).map(|_| Ty::random_float(target, rng)));
        for _ in 0..vectors {
            types.extend([Ty::random_vector(rng); 3]);
        }
        Self { target, types, has_dynamic_frames: rng.u8(..3) > 0, is_structured: rng.bool() }
    }

    fn pick(&self, rng: &mut Rng) -> Ty {
        types::pick(rng, &self.types)
    }
}

/// Noise, with runs of the bytes that make carries travel, operands equal and results extreme.
fn buffer_contents(rng: &mut Rng) -> impl Iterator<Item = u8> {
    let noise_share = rng.u8(1..=4);
    let runs = std::iter::repeat_with(move || match rng.u8(..4) < noise_share {
        true => std::iter::repeat_with(|| rng.u8(..)).take(8).collect(),
        false => vec![types::pick(rng, &[0, 0, 0xff, 0xff, 0x80, 0x7f]); rng.usize(1..24)],
    });
    runs.flatten().take(BUFFER_SIZE as usize)
}

/// The text of the program with this seed.
pub fn generate(target: &'static Target, seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let palette = Palette::new(target, &mut rng);
    let mut signatures = vec![Signature::entry()];
    for index in 0..rng.usize(0..4) {
        let like = signatures.last().filter(|_| index > 0);
        signatures.push(Signature::random(index, like, &palette, &mut rng));
    }
    let bytes: String = buffer_contents(&mut rng).map(|byte| format!("\\{byte:02X}")).collect();
    let mut text = format!("target triple = \"{}\"\n{SUPPORT}", target.triple());
    text += &format!("@buffer = global [{BUFFER_SIZE} x i8] c\"{bytes}\", align 64\n");
    for (index, signature) in signatures.iter().enumerate() {
        text += &Body::new(signature, &signatures[index + 1..], &palette, &mut rng).write();
    }
    text
}
