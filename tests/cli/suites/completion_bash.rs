//! Runs the completion script in Bash, with the variables that readline sets.

#![cfg(unix)]

use crate::support::*;

const COMPLETE_LINE: &str = r#"
source <(omos completions bash)
COMP_LINE=$1 COMP_POINT=${#1} _omos_complete omos "$2"
printf '%s' "${COMPREPLY[*]}"
"#;

#[test]
fn candidate_is_escaped_for_its_position() {
    let config = r#"{"presets": {"my preset": {}, "x:y": {}, "a'b": {}, "q$(b)\"!": {}}}"#;
    let mut sandbox = Sandbox::with_files(&[(USER_CONFIG, config), ("home/a dir/file", "")]);
    let path_variable = format!("$ROOT/bin:{}", sandbox.variables["PATH"]);
    sandbox.set_var("PATH", &path_variable);
    sandbox.create_symlink("bin/omos", env!("CARGO_BIN_EXE_omos"));

    // The line, the text that readline replaces, and its replacement.
    for (line, replaced_text, expected) in [
        ("omos doc", "doc", "doctor"),
        ("omos preset show my", "my", r"my\ preset"),
        (r"omos preset show my\ ", r"my\ ", r"my\ preset"),
        ("omos preset show \"my ", "my ", "my preset"),
        ("omos preset show \"a", "a", "a'b"),
        ("omos preset show 'a", "a", r"a'\''b"),
        ("omos preset show q", "q", r#"q\$\(b\)\"\!"#),
        ("omos preset show \"q", "q", r#"q\$(b)\""\!"""#),
        ("omos preset show x:", "", "y"),
        ("omos run --preset=my", "my", r"my\ preset"),
        ("omos -C ~/a", "~/a", r"~/a\ dir/"),
    ] {
        let output = sandbox
            .build_command("bash")
            .args(["-c", COMPLETE_LINE, "bash", line, replaced_text])
            .output()
            .unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stdout), expected, "{line}");
    }
}
