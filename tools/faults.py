#!/usr/bin/env python3
"""Shows that the program generator has teeth: counts how many of the faults in faults.toml it finds.

A copy of the compiler is built once with all of them in it, and the variable FAULT wakes one.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
WORK = ROOT / "target" / "faults"
# For each folder of rules, the file that includes them and the type whose methods they call.
RULE_HOSTS = {
    "dag": ("src/builder/rules.rs", "Builder<'_>"),
    "x64": ("src/select/rules.rs", "Selector<'_>"),
}


def is_awake(name: str) -> str:
    test = f'|| std::env::var("FAULT").is_ok_and(|fault| fault == "{name}")'
    return f"({{ static ON: std::sync::OnceLock<bool> = std::sync::OnceLock::new(); *ON.get_or_init({test}) }})"


def plant(crates: Path, name: str, fault: dict[str, str]) -> None:
    path, right, wrong = crates / fault["file"], fault["right"], fault["wrong"]
    text = path.read_text()
    if text.count(right) != 1:
        raise SystemExit(f"{name}: {fault['file']} has `{right}` {text.count(right)} times")
    if path.suffix == ".rs":
        path.write_text(
            text.replace(right, f"(if {is_awake(name)} {{ {wrong} }} else {{ {right} }})")
        )
        return
    method = name.replace("-", "_")
    rule = wrong.replace("FAULT", f"{method}(x)")
    path.write_text(text.replace(right, f"extern {method}(value) -> bool\n{rule}\n{right}"))
    crate = path.parent.parent
    host, receiver = RULE_HOSTS[crate.name]
    with (crate / host).open("a") as out:
        out.write(
            f"impl {receiver} {{ fn {method}<T>(&self, _: T) -> bool {{ {is_awake(name)} }} }}\n"
        )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=int, default=2000, help="how many to try on each fault")
    parser.add_argument("--at-least", type=int, default=18, help="fail if fewer faults are found")
    parser.add_argument("--plant-only", action="store_true", help="check that each still fits")
    options = parser.parse_args()

    faults = tomllib.loads((ROOT / "tools" / "faults.toml").read_text())
    shutil.copytree(ROOT / "crates", WORK / "crates", dirs_exist_ok=True)
    for manifest in ("Cargo.toml", "Cargo.lock"):
        shutil.copy(ROOT / manifest, WORK)
    for name, fault in faults.items():
        plant(WORK / "crates", name, fault)
    if options.plant_only:
        return 0
    build = ["cargo", "build", "--quiet", "--profile", "quick", "-p", "sedge-stress"]
    subprocess.run(build, cwd=WORK, env={**os.environ, "RUSTFLAGS": "-Awarnings"}, check=True)

    def first_failure(fault: str, programs: int) -> str | None:
        stress = [str(WORK / "target/quick/stress"), "run", "0", str(programs), "--max-failures=1"]
        run = subprocess.run(
            stress, check=False, env={**os.environ, "FAULT": fault}, capture_output=True, text=True
        )
        return run.stdout.splitlines()[0][:120] if run.returncode else None

    if failure := first_failure("none", options.programs):
        raise SystemExit(f"with no fault: {failure}")
    found = 0
    for name in faults:
        failure = first_failure(name, options.programs)
        found += failure is not None
        print(f"{name:42}{failure or 'NOT FOUND'}", flush=True)
    print(f"found {found} of {len(faults)}")
    return 0 if found >= options.at_least else 1


if __name__ == "__main__":
    sys.exit(main())
