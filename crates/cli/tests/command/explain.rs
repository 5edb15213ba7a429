//! `sedge explain`.

use crate::folder::Folder;

const MODULE: &str = r#"
define internal i32 @scale(i32 %x) {
  %product = mul i32 %x, 8
  ret i32 %product
}

define i32 @"<b>&"(i32 %x, i32 %y) {
  %difference = xor i32 %x, %y
  %scaled = call i32 @scale(i32 %difference)
  call void asm sideeffect "nop # </script><i>", ""()
  ret i32 %scaled
}
"#;

fn page(folder: &Folder, arguments: &str) -> String {
    String::from_utf8(folder.succeed(&format!("sedge explain -o - {arguments}"))).unwrap()
}

/// The origin of the first line that holds `text` in the section `id`.
fn origin<'a>(page: &'a str, id: &str, text: &str) -> &'a str {
    let section =
        page.split("<section ").find(|it| it.starts_with(&format!("id=\"{id}\""))).unwrap();
    let line = section.split("<span data-origin=\"").skip(1).find(|line| line.contains(text));
    line.unwrap_or_else(|| panic!("no `{text}` in {section}")).split('"').next().unwrap()
}

#[test]
fn a_value_is_followed_from_the_input_to_the_assembly() {
    let page = page(&Folder::with(MODULE), "in.ll --function scale");
    for (id, text) in [("input", "mul"), ("lower", "shl"), ("rules", "mul"), ("assembly", "shl")] {
        assert_eq!(origin(&page, id, text), "1", "{id}");
    }
    assert_eq!(origin(&page, "assembly", "ret"), "2");
}

#[test]
fn inlined_code_comes_from_its_call_and_users_text_stays_text() {
    let folder = Folder::with(MODULE);
    let page = page(&folder, "--opt in.ll --function <b>&");
    assert_eq!(origin(&page, "inline", "shl"), origin(&page, "input", "@scale"));
    assert!(page.contains("&lt;b&gt;&amp;") && !page.contains("<b>") && !page.contains("<i>"));
    folder.fail("sedge explain --opt in.ll --function scale", "removed the function");
    folder.fail("sedge explain in.ll --function other", "no function `other`");
}

#[test]
fn trees_are_followed_from_their_lines() {
    let folder = Folder::with(
        "sedge tree 1\n(function @f [export] (%x:i64) (i64)\n  (xor %x\n    (mul %x %x)))\n",
    );
    let page = page(&folder, "in.ll --function f");
    assert_eq!(origin(&page, "assembly", "imul"), origin(&page, "input", "(mul"));
    assert_eq!(origin(&page, "assembly", "xor"), origin(&page, "input", "(xor"));
    assert_ne!(origin(&page, "input", "(mul"), origin(&page, "input", "(xor"));
}
