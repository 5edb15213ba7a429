//! Turning rustc's bitcode into objects, once for each content.
//!
//! The cache is a folder of objects, each named by a hash of all that it was made from. One gets its
//! name only when it is complete, so builds may share the folder and may be killed at any time.

use std::hash::Hash;
use std::io::Cursor;
use std::path::PathBuf;
use std::{env, fs};

use ar_archive_writer::{ArchiveKind, DEFAULT_OBJECT_READER, NewArchiveMember};
use object::read::archive::ArchiveFile;
use sedge::{OptLevel, Options};
use xxhash_rust::xxh3::Xxh3;

use crate::arguments::FileType;
use crate::files::Input;
use crate::threads::Threads;
use crate::{Result, compile};

pub struct Translator<'a> {
    options: Options,
    threads: &'a Threads,
    cache: PathBuf,
}

/// A number that changes when this program is replaced or moved.
pub fn identity() -> Result<u128> {
    let (own, mut hasher) = (env::current_exe()?, Xxh3::new());
    let file = fs::metadata(&own)?;
    (own, file.len(), file.modified()?).hash(&mut hasher);
    Ok(hasher.digest128())
}

pub fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(b"BC\xc0\xde")
}

impl<'a> Translator<'a> {
    pub fn new(optimizes: bool, threads: &'a Threads) -> Result<Self> {
        // What rustc asks of LLVM.
        let mut options = Options::default();
        options.opt_level = if optimizes { OptLevel::Full } else { OptLevel::None };
        options.middle_end = super::uses_middle_end();
        (options.function_sections, options.data_sections) = (true, true);
        options.trap_unreachable = true;
        // Each build of Sedge, and each middle end, has a home of its own.
        let cache = super::home()?.join(if optimizes { "optimized" } else { "unoptimized" });
        fs::create_dir_all(&cache)?;
        Ok(Self { options, threads, cache })
    }

    /// Where the object for `bitcode` is.
    pub fn object(&self, name: &str, bitcode: &[u8]) -> Result<PathBuf> {
        let path = self.cache.join(format!("{:032x}.o", xxhash_rust::xxh3::xxh3_128(bitcode)));
        if !path.exists() {
            let input = Input::new(name.to_owned(), bitcode.to_vec());
            compile::to_file(&input, self.options.clone(), self.threads, FileType::Obj, &path)?;
        }
        Ok(path)
    }

    /// If `input` is an archive with bitcode in it, the same with objects.
    pub fn archive(&self, input: &Input) -> Result<Option<Vec<u8>>> {
        let bytes = input.bytes();
        let Ok(archive) = ArchiveFile::parse(bytes) else { return Ok(None) };
        let members = archive.members().map(|member| {
            let member = member?;
            Ok((String::from_utf8_lossy(member.name()).into_owned(), member.data(bytes)?))
        });
        let members = members.collect::<Result<Vec<_>>>()?;
        if !members.iter().any(|(_, contents)| is_bitcode(contents)) {
            return Ok(None);
        }
        let native = members.into_iter().map(|(name, contents)| {
            let contents = match is_bitcode(contents) {
                true => fs::read(self.object(&format!("{}({name})", input.name), contents)?)?,
                false => contents.to_vec(),
            };
            Ok(NewArchiveMember::new(contents, &DEFAULT_OBJECT_READER, name))
        });
        let native = native.collect::<Result<Vec<_>>>()?;
        let mut out = Cursor::new(Vec::new());
        ar_archive_writer::write_archive_to_stream(
            &mut out,
            &native,
            ArchiveKind::Gnu,
            false,
            None,
        )?;
        Ok(Some(out.into_inner()))
    }
}
