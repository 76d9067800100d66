//! Runs the examples in the README and the manual.
//!
//! Each Markdown file gets an empty home directory. A code block that starts with `// ~/PATH` is
//! written to that path. In a `console` block, each `$` line is run and must print the lines after
//! it, where `...` matches any lines. In an `sh` block, each `omos` line must parse.

#![cfg(unix)]

use std::fs;
use std::path::Path;

use super::generated::parse_command_line;
use crate::support::Sandbox;

/// Whether `actual` equals `expected`, in which a `...` line matches any number of lines.
fn matches_lines(expected: &[&str], actual: &[&str]) -> bool {
    match expected {
        [] => actual.is_empty(),
        ["...", rest @ ..] => (0..=actual.len()).any(|start| matches_lines(rest, &actual[start..])),
        [line, rest @ ..] => actual.first() == Some(line) && matches_lines(rest, &actual[1..]),
    }
}

/// Runs each command of a `console` block. Returns the transcripts that differ from the block.
fn check_console_block(sandbox: &Sandbox, block: &str) -> Vec<String> {
    let mut failures = Vec::new();
    for example in format!("\n{block}").split("\n$ ").skip(1) {
        let (line, expected) = example.split_once('\n').unwrap_or((example, ""));
        let script = format!("exec 2>&1; {line}");
        let output = sandbox
            .build_command("sh")
            .args(["-c", &script])
            .output()
            .unwrap();
        let actual = String::from_utf8(output.stdout).unwrap();

        let expected_lines: Vec<_> = expected.trim_end().lines().collect();
        let actual_lines: Vec<_> = actual.trim_end().lines().collect();
        if !matches_lines(&expected_lines, &actual_lines) {
            failures.push(format!("$ {line}\n{actual}"));
        }
    }
    failures
}

/// Returns the usage error of each `omos` line of an `sh` block that does not parse.
fn check_shell_block(block: &str) -> Vec<String> {
    let mut failures = Vec::new();
    for line in block.lines().filter(|line| line.starts_with("omos ")) {
        if let Err(error) = parse_command_line(line) {
            failures.push(format!("{line}\n{error}"));
        }
    }
    failures
}

/// Checks the code blocks in `markdown` in order, in one sandbox.
fn check_code_blocks(markdown: &str) -> Vec<String> {
    let mut sandbox = Sandbox::new();
    let path_variable = format!("$ROOT/bin:{}", sandbox.variables["PATH"]);
    sandbox.set_var("PATH", &path_variable);
    sandbox.create_symlink("bin/omos", env!("CARGO_BIN_EXE_omos"));

    let mut failures = Vec::new();
    let fenced_blocks = markdown.split("\n```").skip(1).step_by(2);
    for (language, block) in fenced_blocks.filter_map(|block| block.split_once('\n')) {
        let first_line = block.lines().next().unwrap_or_default();
        if let Some(file_name) = first_line.strip_prefix("// ~/") {
            sandbox.write(&format!("home/{file_name}"), format!("{block}\n"));
        } else if language == "console" {
            failures.extend(check_console_block(&sandbox, block));
        } else if language == "sh" {
            failures.extend(check_shell_block(block));
        }
    }
    failures
}

/// Returns a message for each link in `markdown` to a Markdown file that does not exist. Links are
/// relative to `path`.
fn check_links(path: &Path, markdown: &str) -> Vec<String> {
    markdown
        .split("](")
        .skip(1)
        .filter_map(|rest| rest.split([')', '#']).next())
        .filter(|target| target.ends_with(".md") && !target.contains("://"))
        .filter(|target| !path.with_file_name(target).exists())
        .map(|target| format!("broken link to {target}"))
        .collect()
}

#[test]
fn documented_examples_match_actual_output() {
    let repository = Path::new(env!("CARGO_MANIFEST_DIR"));
    let manual_paths = fs::read_dir(repository.join("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path());

    let mut report = String::new();
    for path in manual_paths.chain([repository.join("README.md")]) {
        let markdown = fs::read_to_string(&path).unwrap();
        for failure in [check_code_blocks(&markdown), check_links(&path, &markdown)].concat() {
            report += &format!("{}: {failure}\n", path.display());
        }
    }
    assert!(report.is_empty(), "{report}");
}
