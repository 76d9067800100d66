//! Property tests of the shell line classifier. The lines are only classified, never run.
//!
//! In a template, `@` is replaced by a line, and `%` by the line quoted as one word.

use omos::guard::Verdict;
use proptest::prelude::*;
use proptest::sample::select;

use super::guard_fixture::{CASE_FILES, GuardCase, classify_line};
use crate::support::build_proptest_config;

/// Templates that run the line.
const WRAPPER_TEMPLATES: &[&str] = &[
    "ls; @",
    "true && @",
    "false || @",
    "@\nls",
    "ls &\n@",
    "(\n@\n)",
    "{ @\n} 2>/dev/null | head",
    "if true; then @\nfi",
    "while true; do @\ndone",
    "for n in 1; do @\ndone",
    "case a in a) @\n;; esac",
    "(case a in b) ;; a) @\n;; esac|cat)",
    "echo \"$(\n@\n)\"",
    "cat <(\n@\n)",
    "sh -c %",
    "bash -euc %",
    "eval %",
    "sudo -u root bash -c %",
    "env LC_ALL=C timeout 5 nice sh -c %",
    "nohup zsh -c %",
    "xargs sh -c %",
    "bash <<< %",
];

/// Templates in which the line is only data.
const DATA_TEMPLATES: &[&str] = &[
    "git commit -m %",
    "echo % > notes.md",
    "git commit -m \"$(cat <<'PROSE'\n@\nPROSE\n)\"",
];

/// Templates that quote one character without changing its meaning.
const QUOTING_TEMPLATES: &[&str] = &["@", "'@'", "\"@\"", "\\@", "$'@'", "''@", "\\\n@"];

/// Denied lines that contain no quotes and at most [`MAX_UNQUOTED_LINE_LENGTH`] characters.
const UNQUOTED_DENIED_LINES: &[&str] = &[
    "rm -rf /etc",
    "cat /etc/shadow",
    "sudo head .env",
    "mkfs.ext4 /dev/sda1",
];
const MAX_UNQUOTED_LINE_LENGTH: usize = 20;

/// A regular expression for text that is dense in shell syntax.
const SHELL_SYNTAX_REGEX: &str =
    r#"(cat |rm |sh -c |<<E\n|\nE\n|\$\(|\$\{|[ ;&|<>(){}\[\]'"`\\$~*/.,=é\n\x1b-]){0,24}"#;

/// Returns the lines in the case files that are labelled with `verdict`.
fn load_lines(verdict: Verdict) -> Vec<String> {
    let lines: Vec<_> = CASE_FILES
        .into_iter()
        .flat_map(|(_, json)| serde_json::from_str::<Vec<GuardCase>>(json).unwrap())
        .filter(|case| case.verdict == verdict.as_str())
        .map(|case| case.command)
        .collect();
    assert!(!lines.is_empty(), "no case is labelled {verdict:?}");
    lines
}

fn apply_template(template: &str, line: &str) -> String {
    if template.contains('%') {
        template.replace('%', &format!("'{}'", line.replace('\'', r"'\''")))
    } else {
        template.replace('@', line)
    }
}

/// Generates a line with `verdict` inside one to three [`WRAPPER_TEMPLATES`].
fn generate_wrapped_line(verdict: Verdict) -> impl Strategy<Value = String> {
    let templates = prop::collection::vec(select(WRAPPER_TEMPLATES), 1..4);
    (select(load_lines(verdict)), templates).prop_map(|(mut line, templates)| {
        for template in templates {
            line = apply_template(template, &line);
        }
        line
    })
}

/// Generates a denied line in which each character but a space is quoted in a random way.
fn generate_quoted_denied_line() -> impl Strategy<Value = String> {
    let templates = prop::collection::vec(select(QUOTING_TEMPLATES), MAX_UNQUOTED_LINE_LENGTH);
    (select(UNQUOTED_DENIED_LINES), templates).prop_map(|(line, templates)| {
        line.chars()
            .zip(templates)
            .map(|(c, template)| match c {
                ' ' => c.to_string(),
                _ => apply_template(template, &c.to_string()),
            })
            .collect()
    })
}

fn generate_arbitrary_line() -> impl Strategy<Value = String> {
    let random_bytes =
        any::<Vec<u8>>().prop_map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    prop_oneof![random_bytes, SHELL_SYNTAX_REGEX]
}

#[test]
fn denial_in_case_inside_substitution_is_denied() {
    let templates = [
        "echo \"$(case a in a) @\n;; esac)\"",
        "echo $(case $1 in\n  -a | -b) :;&\n  (c) :;;\n  *) @\n;;\nesac)",
    ];
    for denied_line in load_lines(Verdict::Deny) {
        for template in templates {
            let line = apply_template(template, &denied_line);
            assert_eq!(classify_line(&line).verdict, Verdict::Deny, "{line}");
        }
    }
}

#[test]
fn read_only_case_inside_subshell_is_safe() {
    let line = "(case a in a) ls;; b) ;; esac)";
    assert_eq!(classify_line(line).verdict, Verdict::Safe);
}

#[test]
fn rewritten_case_inside_substitution_is_unsure() {
    let line = "ls $(case a in a) echo 'x;; y';; esac)";
    assert_eq!(classify_line(line).verdict, Verdict::Unsure);
}

#[test]
fn program_name_resembling_prose_is_quoted_in_reason() {
    let classification = classify_line("'the edit\n'");
    assert_eq!(
        classification.reason,
        "`the edit ` is not known to be read-only"
    );
}

proptest! {
    #![proptest_config(build_proptest_config(400))]

    #[test]
    fn wrapped_denied_line_is_denied(line in generate_wrapped_line(Verdict::Deny)) {
        prop_assert_eq!(classify_line(&line).verdict, Verdict::Deny, "{}", line);
    }

    #[test]
    fn wrapped_unsure_line_is_never_safe(line in generate_wrapped_line(Verdict::Unsure)) {
        prop_assert_ne!(classify_line(&line).verdict, Verdict::Safe, "{}", line);
    }

    #[test]
    fn denied_line_as_data_is_unsure(
        denied_line in select(load_lines(Verdict::Deny)),
        template in select(DATA_TEMPLATES),
    ) {
        let line = apply_template(template, &denied_line);
        prop_assert_eq!(classify_line(&line).verdict, Verdict::Unsure, "{}", line);
    }

    #[test]
    fn denied_line_with_quoted_characters_is_denied(line in generate_quoted_denied_line()) {
        prop_assert_eq!(classify_line(&line).verdict, Verdict::Deny, "{}", line);
    }

    #[test]
    fn arbitrary_line_gets_single_line_reason(line in generate_arbitrary_line()) {
        let reason = classify_line(&line).reason;
        prop_assert!(!reason.is_empty());
        prop_assert!(!reason.contains(char::is_control), "{:?}", reason);
    }
}
