//! Changes to text that tend to leave it valid, and so get past the reader to the passes behind it.

use fastrand::Rng;

#[rustfmt::skip]
const SCALARS: &[&str] = &[
    "i1", "i2", "i7", "i8", "i16", "i24", "i32", "i33", "i64", "i65", "i128", "i129", "i256", "i1000",
    "half", "bfloat", "float", "double", "x86_fp80", "fp128", "ptr", "ptr addrspace(256)",
    "ptr addrspace(270)",
];
#[rustfmt::skip]
const NUMBERS: &[&str] = &[
    "0", "1", "2", "3", "7", "8", "31", "32", "63", "64", "65", "128", "255", "256", "4096", "65536",
    "2147483647", "2147483648", "4294967295", "4294967296", "9223372036854775807", "-1", "-128",
    "-2147483648", "-9223372036854775808",
];
const CONSTANTS: &[&str] = &["undef", "poison", "zeroinitializer", "null", "true", "0", "1", "-1"];
const LENGTHS: &[u32] = &[1, 2, 3, 4, 5, 8, 16, 17, 32, 64];

/// Mutates the first `size` bytes of `data`, by words and lines or else as libFuzzer does, and
/// gives their new size.
pub fn mutate_text(data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    let mut rng = Rng::with_seed(seed.into());
    let text = str::from_utf8(&data[..size]).ok().filter(|_| rng.bool());
    match text.and_then(|text| mutated(text, &mut rng)).filter(|text| text.len() <= max_size) {
        Some(text) => {
            data[..text.len()].copy_from_slice(text.as_bytes());
            text.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(data, size, max_size),
    }
}

fn mutated(text: &str, rng: &mut Rng) -> Option<String> {
    if rng.u8(..4) == 0 {
        return with_a_line_moved(text, rng);
    }
    let mut words = words_of(text);
    let index = rng.choice(0..words.len())?;
    let index = (index..words.len()).find(|&at| words[at].starts_with(is_in_word))?;
    let old = words[index];
    let is_number = old.parse::<i128>().is_ok();
    let is_type = SCALARS.contains(&old);
    let new = match rng.u8(..3) {
        _ if is_type => any_type(rng)?,
        0 | 1 if is_number => rng.choice(NUMBERS)?.to_string(),
        0 if old.starts_with(['%', '@']) => rng.choice(CONSTANTS)?.to_string(),
        _ => {
            let sigil = |word: &str| word.chars().next().filter(|first| !first.is_alphabetic());
            let alike: Vec<_> = words.iter().filter(|word| sigil(word) == sigil(old)).collect();
            rng.choice(alike)?.to_string()
        }
    };
    // Types, and lengths of vectors, must agree with their other uses.
    let is_everywhere = is_type || is_number && rng.bool();
    for (at, word) in words.iter_mut().enumerate() {
        if at == index || is_everywhere && *word == old {
            *word = &new;
        }
    }
    Some(words.concat())
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || "%@._-".contains(character)
}

/// The words of `text`, and what lies between them.
fn words_of(mut text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    while !text.is_empty() {
        let is_word = text.starts_with(is_in_word);
        let end = text.find(|next| is_in_word(next) != is_word).unwrap_or(text.len());
        words.push(&text[..end]);
        text = &text[end..];
    }
    words
}

fn any_type(rng: &mut Rng) -> Option<String> {
    let (scalar, length) = (rng.choice(SCALARS)?, rng.choice(LENGTHS)?);
    Some(match rng.u8(..10) {
        0 | 1 => format!("<{length} x {scalar}>"),
        2 => format!("{{ [{length} x {scalar}], i8 }}"),
        _ => scalar.to_string(),
    })
}

/// Drops or moves a line or a paragraph.
fn with_a_line_moved(text: &str, rng: &mut Rng) -> Option<String> {
    let separator = rng.choice(["\n", "\n", "\n\n"])?;
    let mut lines: Vec<&str> = text.split(separator).collect();
    let line = lines.remove(rng.usize(..lines.len()));
    if rng.bool() {
        lines.insert(rng.usize(..=lines.len()), line);
    }
    Some(lines.join(separator))
}
