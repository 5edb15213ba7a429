//! Running commands in a scratch folder.

use std::fs;
use std::process::{Command, Output};

use tempfile::TempDir;

/// A folder in which `in.ll` is the module.
pub struct Folder(pub TempDir);

impl Folder {
    pub fn with(module: &str) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("in.ll", module);
        folder
    }

    pub fn write(&self, name: &str, text: &str) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    pub fn command(&self, line: &str) -> Command {
        let mut words = line.split(' ');
        let mut command = match words.next().unwrap() {
            "sedge" => Command::new(env!("CARGO_BIN_EXE_sedge")),
            "cargo-sedge" => Command::new(env!("CARGO_BIN_EXE_cargo-sedge")),
            "./a.out" => Command::new(self.0.path().join("a.out")),
            other => Command::new(other),
        };
        command.args(words).current_dir(&self.0);
        command
    }

    pub fn run(&self, line: &str) -> Output {
        self.command(line).output().unwrap()
    }

    pub fn succeed(&self, line: &str) -> Vec<u8> {
        let Output { status, stdout, stderr } = self.run(line);
        assert!(status.success(), "{line}: {}", String::from_utf8_lossy(&stderr));
        stdout
    }

    pub fn fail(&self, line: &str, message: &str) {
        let Output { status, stderr, .. } = self.run(line);
        let stderr = String::from_utf8_lossy(&stderr);
        assert!(!status.success() && stderr.contains(message), "{line}: {stderr}");
    }
}
