//! Reading the input and writing the output. For both, `-` means the standard stream.

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use memmap2::MmapOptions;

use crate::Result;

const BUFFER_SIZE: usize = 64 << 10;

/// The module to compile.
pub struct Input {
    /// What messages call it.
    pub name: String,
    bytes: Box<dyn AsRef<[u8]>>,
}

impl Input {
    pub fn new(name: String, bytes: Vec<u8>) -> Self {
        Self { name, bytes: Box::new(bytes) }
    }

    pub fn read(path: &Path) -> Result<Self> {
        let (name, bytes) = match path == "-" {
            true => ("<stdin>".to_owned(), read_all(io::stdin().lock())),
            false => (path.display().to_string(), File::open(path).and_then(map)),
        };
        let bytes = bytes.map_err(|error| format!("cannot read {name}: {error}"))?;
        Ok(Self { name, bytes })
    }

    pub fn bytes(&self) -> &[u8] {
        (*self.bytes).as_ref()
    }

    pub fn module(&self) -> sedge::Input<'_> {
        sedge::Input::new(self.bytes(), &self.name)
    }
}

fn read_all(mut reader: impl Read) -> io::Result<Box<dyn AsRef<[u8]>>> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes)?;
    Ok(Box::new(bytes))
}

#[expect(unsafe_code, reason = "mapping a file spares copying it")]
fn map(file: File) -> io::Result<Box<dyn AsRef<[u8]>>> {
    if !file.metadata()?.is_file() {
        return read_all(file);
    }
    // SAFETY: the mapping is only read. Like other compilers, we rely on nothing changing the
    // input while it is compiled.
    Ok(Box::new(unsafe { MmapOptions::new().populate().map(&file) }?))
}

/// Has `contents` write to `path`. A file is replaced only once its contents are complete.
pub fn write(path: &Path, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let fill = |out: &mut dyn Write| {
        let mut out = BufWriter::with_capacity(BUFFER_SIZE, out);
        contents(&mut out)?;
        out.flush()
    };
    let written = match fs::metadata(path) {
        _ if path == "-" => fill(&mut io::stdout().lock()),
        // A device or a pipe must stay what it is.
        Ok(other) if !other.is_file() => File::create(path).and_then(|mut file| fill(&mut file)),
        // A link must stay too; the file that it leads to is replaced.
        Ok(_) if path.is_symlink() => fs::canonicalize(path).and_then(|path| replace(&path, fill)),
        _ => replace(path, fill),
    };
    Ok(written.map_err(|error| format!("cannot write {}: {error}", path.display()))?)
}

fn replace(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new(""));
    let mut builder = tempfile::Builder::new();
    let made =
        builder.prefix(".sedge").permissions(Permissions::from_mode(0o666)).tempfile_in(folder);
    // The temporary file's name would mean nothing to the user.
    let mut file = made.map_err(|error| error.kind())?;
    fill(file.as_file_mut())?;
    file.persist(path).map(drop).map_err(|failure| failure.error)
}
