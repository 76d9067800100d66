//! Tests that lines beyond the guard's size, depth and work limits still get a verdict.

use omos::guard::{self, Verdict};

use super::guard_fixture::classify_line;

const MAX_LINE_BYTES: usize = 64 << 10;

/// The opening and closing text of each construct that can be nested.
const NESTABLE_CONSTRUCTS: &[(&str, &str)] = &[
    ("( ", " )"),
    ("{ ", "; }"),
    ("echo $(", ")"),
    ("echo \"$(", ")\""),
    ("echo ${a:-", "}"),
    ("echo $((", "))"),
    ("cat <(", ")"),
    ("if true; then ", "; fi"),
    ("while true; do ", "; done"),
    ("case a in a) ", ";; esac"),
    ("f() { ", "; }"),
    ("[[ ! ", " ]]"),
    ("a[", "]=1"),
    ("env ", ""),
    ("eval ", ""),
    ("A=1 ", ""),
    ("find . -exec ", " +"),
];

/// Returns `inner` enclosed in `depth` pairs of `open` and `close`.
fn build_nested_line(open: &str, inner: &str, close: &str, depth: usize) -> String {
    [&open.repeat(depth), inner, &close.repeat(depth)].concat()
}

#[test]
fn line_over_length_limit_is_unsure() {
    let longest_line = format!("echo {}", "a".repeat(MAX_LINE_BYTES - "echo ".len()));
    assert_eq!(classify_line(&longest_line).verdict, Verdict::Safe);

    let classification = classify_line(&format!("{longest_line}a"));
    assert_eq!(classification.verdict, Verdict::Unsure);
    assert_eq!(classification.reason, "it is longer than 64 KiB");
}

#[test]
fn command_after_long_here_document_is_classified() {
    let body = "if (the case) is { open, then $(wait) for it\n".repeat(1200);
    let line = format!("cat > notes.md <<'EOF'\n{body}EOF\ncat .env");
    assert_eq!(classify_line(&line).verdict, Verdict::Deny);
}

#[test]
fn deeply_nested_denial_is_never_safe() {
    for (open, close) in NESTABLE_CONSTRUCTS {
        let depth_near_length_limit = (60 << 10) / (open.len() + close.len());
        for depth in [7, 30, 500, 2000, depth_near_length_limit] {
            let closed_line = build_nested_line(open, "cat .env", close, depth);
            let unclosed_line = build_nested_line(open, "cat .env", "", depth);
            for line in [closed_line, unclosed_line] {
                assert_ne!(
                    classify_line(&line).verdict,
                    Verdict::Safe,
                    "{open} {depth}"
                );
            }
        }
    }
}

#[test]
fn exponential_expansion_is_unsure() {
    let nested_loops = build_nested_line("for n in 1 2 3 4 5 6 7 8; do ", "ls", "; done", 20);
    let assignments: String = (0..60)
        .map(|n| format!("v{}=$v{n}$v{n}; ", n + 1))
        .collect();
    let doubling_variables = format!("v0=a; {assignments}ls $v60");
    let brace_lists = format!("cat {}", "{a,b}".repeat(500));

    for line in [nested_loops, doubling_variables, brace_lists] {
        assert_eq!(classify_line(&line).verdict, Verdict::Unsure, "{line}");
    }
}

#[test]
fn here_document_with_empty_delimiter_is_classified() {
    for line in ["cat .env <<'' ", "cat .env <<\"\" x \\"] {
        assert_eq!(classify_line(line).verdict, Verdict::Deny, "{line}");
    }
}

#[test]
fn backtracking_input_is_rejected_before_parsing() {
    for open in ["( ", "case a in a) ", "( case a in a) echo esac; "] {
        let classification = classify_line(&open.repeat(40));
        assert_eq!(
            classification.reason, "it is too complex to classify",
            "{open}"
        );
    }
}

#[test]
fn parser_panic_returns_unsure() {
    for line in [
        "ls ${a \"${b<<''}\" ",
        "$(ls \"$(echo<<'' <<<~)\"",
        "a$(b && x=a<<''; ls .$((c${x}v",
    ] {
        assert_eq!(classify_line(line).verdict, Verdict::Unsure, "{line}");
    }
}

#[test]
fn host_commands_over_depth_limit_returns_none() {
    let line = build_nested_line("( ", "ls", " )", 5000);
    assert_eq!(guard::split_host_commands(&line), None);
}

#[test]
fn host_commands_after_multibyte_text_keep_source() {
    let commands = guard::split_host_commands("echo 日本語 && 2>é.log git push").unwrap();
    assert_eq!(commands, ["echo 日本語", "2>é.log git push"]);
}
