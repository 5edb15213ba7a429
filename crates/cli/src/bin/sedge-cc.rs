//! `sedge cc` as one word, which is what `CC` must often be.

mod launcher;

fn main() -> std::process::ExitCode {
    launcher::start("cc", std::env::args_os().skip(1))
}
