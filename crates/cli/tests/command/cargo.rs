//! `cargo sedge`, on a small workspace.

use crate::folder::Folder;

const MANIFEST: &str = r#"
[package]
name = "app"
edition = "2024"

[lib]
crate-type = ["lib", "staticlib"]

[dependencies]
macros.path = "macros"

[profile.fat]
inherits = "release"
lto = true

[workspace]
"#;

const LIBRARY: &str = r#"
/// ```
/// assert_eq!(app::total(), 45);
/// ```
#[unsafe(no_mangle)]
pub extern "C" fn total() -> u32 {
    let last: u32 = env!("LAST").parse().unwrap();
    std::thread::spawn(move || (0..=last).sum::<u32>() + macros::zero!()).join().unwrap()
}

#[test]
#[should_panic = "out of bounds"]
fn panics() {
    std::hint::black_box(vec![0; 3][total() as usize]);
}
"#;

const MACROS: &str = r#"
#[proc_macro]
pub fn zero(_: proc_macro::TokenStream) -> proc_macro::TokenStream {
    "0".parse().unwrap()
}
"#;

fn workspace() -> Folder {
    let folder = Folder::with("");
    folder.write("Cargo.toml", MANIFEST);
    folder.write("build.rs", r#"fn main() { println!("cargo::rustc-env=LAST={}", 3 * 3); }"#);
    folder.write("src/lib.rs", LIBRARY);
    folder.write("src/main.rs", r#"fn main() { println!("{}", app::total()); }"#);
    folder.write(
        "macros/Cargo.toml",
        "[package]\nname = 'macros'\nedition = '2024'\n[lib]\nproc-macro = true",
    );
    folder.write("macros/src/lib.rs", MACROS);
    folder
}

#[test]
fn tests_pass_and_libraries_hold_only_objects() {
    let folder = workspace();
    let report =
        String::from_utf8(folder.succeed("cargo-sedge sedge test --target-dir out")).unwrap();
    assert_eq!(report.matches("ok. 1 passed").count(), 2, "{report}");
    folder.succeed("cargo-sedge sedge build --target-dir out");
    folder.write("main.c", "unsigned total(void);\nint main(void) { return total() != 45; }\n");
    folder.succeed("cc main.c out/sedge/debug/libapp.a");
    folder.succeed("./a.out");
}

#[test]
fn optimized_programs_run() {
    let folder = workspace();
    for flags in ["--release", "--release --sedge-opt", "--profile fat"] {
        assert_eq!(
            folder.succeed(&format!("cargo-sedge sedge run --target-dir out {flags}")),
            b"45\n"
        );
    }
}
