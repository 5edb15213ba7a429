//! What cargo starts for `cargo sedge`.

mod launcher;

fn main() -> std::process::ExitCode {
    let mut words = std::env::args_os().skip(1).peekable();
    // Cargo passes the name of the subcommand on.
    words.next_if(|word| word == "sedge");
    launcher::start("cargo", words)
}
