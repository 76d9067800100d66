//! The generated man pages and completion scripts, dynamic completion, and `--help` examples.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use crate::support::*;

/// Parses `line`, an `omos` invocation, up to its first pipe, redirection or `&&`.
pub fn parse_command_line(line: &str) -> Result<clap::ArgMatches, clap::Error> {
    let words = shlex::split(line).unwrap().into_iter();
    let arguments = words.take_while(|word| !matches!(word.as_str(), "|" | ">" | "&&"));
    omos::cli::command().try_get_matches_from(arguments)
}

/// Whether the tests are to rewrite the generated files.
#[expect(
    clippy::disallowed_methods,
    reason = "the variable is the test's, not omos's"
)]
pub fn should_bless() -> bool {
    matches!(std::env::var("OMOS_BLESS").as_deref(), Ok("1" | "true"))
}

/// Returns the content of each file in `directory`, by file name.
fn read_directory(directory: &Path) -> BTreeMap<String, String> {
    let mut files = BTreeMap::new();
    for entry in fs::read_dir(directory).unwrap() {
        let entry = entry.unwrap();
        let name = entry.file_name().into_string().unwrap();
        files.insert(name, fs::read_to_string(entry.path()).unwrap());
    }
    files
}

/// Asserts that the repository's directory `name` holds exactly the `expected` files. With
/// `OMOS_BLESS=1`, writes them first.
fn assert_directory_is_current(name: &str, expected: &BTreeMap<String, String>) {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join(name);
    if should_bless() {
        let _ = fs::remove_dir_all(&directory);
        fs::create_dir(&directory).unwrap();
        for (file_name, content) in expected {
            fs::write(directory.join(file_name), content).unwrap();
        }
    }
    assert!(
        read_directory(&directory) == *expected,
        "{name}/ is stale: run `OMOS_BLESS=1 cargo test generated`"
    );
}

/// Returns the candidates that omos prints for the last of `words`.
fn request_completions(sandbox: &Sandbox, words: &[&str]) -> String {
    sandbox.run_ok(&[&["--", "omos"], words].concat()).stdout
}

#[test]
fn man_pages_match_command_definition() {
    let directory = tempfile::tempdir().unwrap();
    clap_mangen::generate_to(omos::cli::command(), directory.path()).unwrap();
    assert_directory_is_current("man", &read_directory(directory.path()));
}

#[test]
fn completion_scripts_match_binary_output() {
    let shells = [
        ("bash", "omos.bash"),
        ("zsh", "_omos"),
        ("fish", "omos.fish"),
        ("powershell", "omos.ps1"),
    ];
    let mut scripts = BTreeMap::new();
    for (shell, file_name) in shells {
        let script = Sandbox::new().run_ok(&["completions", shell]).stdout;
        scripts.insert(file_name.to_owned(), script);
    }
    assert_directory_is_current("completions", &scripts);
}

#[test]
fn completion_lists_names_from_config() {
    let mut sandbox = Sandbox::with_files(&[
        (USER_CONFIG, TWO_PRESETS),
        (USER_SETTINGS, r#"{"profiles": {"delicate": {}}}"#),
    ]);
    sandbox.set_var("OMOS_COMPLETE", "fish");

    assert_eq!(
        request_completions(&sandbox, &["preset", "apply", "ch"]),
        "cheap\n"
    );
    assert_eq!(
        request_completions(&sandbox, &["explain", "cr"]),
        "critic\n"
    );
    assert_eq!(
        request_completions(&sandbox, &["run", "--profile", "del"]),
        "delicate\n"
    );
}

#[test]
fn completion_with_special_characters_is_escaped() {
    let mut sandbox =
        Sandbox::with_files(&[(USER_CONFIG, r#"{"presets": {"my $(best): 日本": {}}}"#)]);
    sandbox.set_var("_CLAP_COMPLETE_INDEX", "3");
    for (shell, expected) in [
        ("bash", r"my\ \$\(best\)\:\ 日本"),
        ("powershell", "my` `$`(best`)`:` 日本"),
        ("fish", "my $(best): 日本"),
    ] {
        sandbox.set_var("OMOS_COMPLETE", shell);
        assert_eq!(
            request_completions(&sandbox, &["preset", "apply", "my"]).trim_end(),
            expected
        );
    }
}

/// Asserts that the help of `command` and of each subcommand has examples, and that they parse.
fn assert_examples_parse(command: &clap::Command) {
    let help = command
        .get_after_help()
        .map(ToString::to_string)
        .unwrap_or_default();
    let examples: Vec<_> = help
        .lines()
        .filter(|line| line.starts_with("  omos "))
        .collect();
    assert!(
        command.is_hide_set() || !examples.is_empty(),
        "`{}` has no examples",
        command.get_name()
    );

    for example in examples {
        // Two spaces separate the command from its description.
        let line = example.trim_start().split("  ").next().unwrap();
        parse_command_line(line).expect(line);
    }
    for subcommand in command.get_subcommands() {
        assert_examples_parse(subcommand);
    }
}

#[test]
fn help_examples_parse() {
    assert_examples_parse(&omos::cli::command());
}
