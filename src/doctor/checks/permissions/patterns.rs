//! Checks for rules whose pattern cannot match the command or path that it names.

use super::rules::{NOT_ENFORCED, format_rule};
use crate::diagnostic::Diagnostic;
use crate::doctor::declaration::declare_checks;
use crate::doctor::findings::Findings;
use crate::doctor::raw_config::is_written_at;
use crate::host::{PathMatching, Version, canonicalize_action};
use crate::permission::{Effect, Rule, RuleIndex};
use crate::syntax::Origin;

declare_checks! {
    UNMATCHABLE_PATH = Warning "unmatchable-path" [Restriction, Repetitive],
        "A `read` or `edit` pattern does not match the paths it names",
        "v1 compares these patterns with the path relative to the worktree root, so one that \
         starts with `~/`, `$HOME/` or `/` matches nothing. Start it with `*`, or use \
         `external_directory` for directories outside the project. One that ends in `/` \
         matches nothing on any version. On v1 and on v2 up to 2.2.5, neither does one that starts \
         with `./`, and `**/.env` misses the `.env` at the top, whose path has no `/`. 2.8.1 \
         matches both.";
    FOREIGN_PATTERN = Warning "foreign-pattern" [Restriction],
        "A pattern is written in another tool's syntax",
        "OpenCode and the guard match a whole command, so `rm:*` needs a colon after `rm`, and \
         `Bash(rm *)` matches nothing. Write `rm *`. A script's name, as in `npm run test:*`, is \
         not reported. Only `*` and `?` are special, so neither a regular expression nor `{a,b}` \
         works. OpenCode checks each command of a line by itself, so its rules cannot span a `|` \
         or `&&`. A no-break space, or whitespace at either end of a pattern, is matched literally.";
}

/// Programs whose subcommands never contain a colon.
const PROGRAMS_WITHOUT_COLONS: &[&str] = &[
    "git",
    "gh",
    "npm",
    "npx",
    "docker",
    "kubectl",
    "helm",
    "cargo",
    "go",
    "pip",
    "terraform",
    "aws",
    "gcloud",
    "rm",
    "sudo",
    "systemctl",
];

/// Checks the pattern of `rule`. `block` holds all rules of the permission block that contains
/// `rule`.
pub(crate) fn check_rule_pattern(
    version: Version,
    rule: &Rule,
    block: &RuleIndex,
    findings: &mut Findings,
) {
    if rule.effect == Effect::Allow {
        findings.extend(check_allow_pattern(version, rule, block));
        return;
    }

    if canonicalize_action(&rule.action) == "bash" {
        findings.extend(
            check_shell_pattern_syntax(&rule.pattern, &rule.origin)
                .or_else(|| check_compound_command(rule, block)),
        );
    } else {
        findings.extend(check_regex_syntax(&rule.pattern, &rule.origin));
    }
    if rule.action == "read" || rule.action == "edit" {
        findings.extend(
            check_path_pattern(version, rule)
                .or_else(|| check_leading_globstar(version, rule, block)),
        );
    }
}

/// Reports an allow `rule` whose pattern matches nothing, unless `block` allows the action anyway.
fn check_allow_pattern(version: Version, rule: &Rule, block: &RuleIndex) -> Option<Diagnostic> {
    let diagnostic = match canonicalize_action(&rule.action) {
        "bash" => check_shell_pattern_syntax(&rule.pattern, &rule.origin),
        "read" | "edit" => check_path_pattern(version, rule),
        _ => None,
    }?;
    let default_rule = block.find_deciding_rule(&rule.action, "");
    let is_redundant = default_rule.is_some_and(|rule| rule.effect == Effect::Allow);
    (!is_redundant).then(|| diagnostic.with_consequence("this rule allows nothing"))
}

/// Reports a shell `pattern` in another tool's syntax, such as `Bash(rm *)` or `rm:*`.
pub(crate) fn check_shell_pattern_syntax(pattern: &str, origin: &Origin) -> Option<Diagnostic> {
    let unwrapped = pattern.strip_circumfix("Bash(", ')').unwrap_or(pattern);
    let suggestion = match unwrapped.strip_suffix(":*") {
        Some(prefix) if is_command_prefix(prefix) => format!("{prefix} *"),
        _ => unwrapped.to_owned(),
    };
    if suggestion == pattern {
        return check_regex_syntax(pattern, origin);
    }
    report_foreign_pattern(
        pattern,
        origin,
        "does not match the command it names",
        &format!("write `{suggestion}`"),
    )
}

/// Whether `prefix` is a command that no colon can follow, unlike the script in `npm run
/// test:unit`.
fn is_command_prefix(prefix: &str) -> bool {
    let words: Vec<_> = prefix.split(' ').collect();
    let has_plain_words = words.iter().all(|word| {
        !word.is_empty()
            && word
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    });
    has_plain_words
        && match words[..] {
            [program, _] if PROGRAMS_WITHOUT_COLONS.contains(&program) => true,
            [_, .., last] => last.starts_with('-'),
            _ => true,
        }
}

/// Reports a pattern such as `curl * | sh`, unless `block` restricts one of its commands by itself.
fn check_compound_command(rule: &Rule, block: &RuleIndex) -> Option<Diagnostic> {
    let commands: Vec<_> = rule
        .pattern
        .split('|')
        .flat_map(|part| part.split("&&"))
        .filter(|part| !part.is_empty())
        .collect();
    // Within quotes or brackets, the operators may be part of one command.
    if commands.len() < 2 || rule.pattern.contains(['"', '\'', '\\', '(', '{']) {
        return None;
    }
    if commands.iter().any(|command| {
        block.evaluate_call(&rule.action, command.trim_matches([' ', '*'])) >= rule.effect
    }) {
        return None;
    }
    report_foreign_pattern(
        &rule.pattern,
        &rule.origin,
        "spans several commands, and OpenCode checks each alone",
        "restrict one of the commands by itself",
    )
}

/// Reports a `pattern` that has a no-break space, or whitespace at either end.
pub(super) fn check_pattern_whitespace(pattern: &str, origin: &Origin) -> Option<Diagnostic> {
    let problem = if pattern.contains('\u{a0}') {
        "has a no-break space (U+00A0), which is matched literally"
    } else if pattern.trim() != pattern {
        "starts or ends with whitespace, which is matched literally"
    } else {
        return None;
    };
    let help = format!("write `{}`", pattern.trim().replace('\u{a0}', " "));
    report_foreign_pattern(pattern, origin, problem, &help)
}

/// Reports a `pattern` that is a regular expression, uses a shell's `{a,b}` or has stray whitespace.
fn check_regex_syntax(pattern: &str, origin: &Origin) -> Option<Diagnostic> {
    let has_unsupported_syntax = pattern.starts_with('^')
        || has_alternation(pattern, '(', '|', ')')
        || has_alternation(pattern, '{', ',', '}');
    if !has_unsupported_syntax {
        return check_pattern_whitespace(pattern, origin);
    }
    let help = "only `*` and `?` are special: remove any `^`, and write one rule for each choice";
    report_foreign_pattern(pattern, origin, "is matched literally", help)
}

/// Whether `pattern` has several names, divided by `separator`, between `open` and `close`.
fn has_alternation(pattern: &str, open: char, separator: char, close: char) -> bool {
    let mut groups = pattern
        .split(open)
        .skip(1)
        .filter_map(|rest| rest.split_once(close));
    groups.any(|(group, _)| group.contains(separator) && group.split(separator).all(is_simple_name))
}

/// Whether `name` is not empty and has only alphanumeric characters, `.`, `_` and `-`.
fn is_simple_name(name: &str) -> bool {
    !name.is_empty()
        && name
            .chars()
            .all(|character| character.is_alphanumeric() || "._-".contains(character))
}

/// Returns the diagnostic for `pattern`, unless it comes from a variable and must not be displayed.
fn report_foreign_pattern(
    pattern: &str,
    origin: &Origin,
    problem: &str,
    help: &str,
) -> Option<Diagnostic> {
    if !is_written_at(origin, pattern) {
        return None;
    }
    Some(
        FOREIGN_PATTERN
            .report_at(origin, format!("the pattern `{pattern}` {problem}"))
            .with_consequence(NOT_ENFORCED)
            .with_help(help),
    )
}

fn may_match_paths_literally(version: Version) -> bool {
    version
        .path_matching_modes()
        .contains(&PathMatching::Literal)
}

/// Reports a path pattern with a prefix or suffix that no path has on `version`.
fn check_path_pattern(version: Version, rule: &Rule) -> Option<Diagnostic> {
    let unmatchable_prefixes: &[_] = if version.matches_paths_from_git_root() {
        &["./", "~/", "$HOME/", "/"]
    } else if may_match_paths_literally(version) {
        &["./"]
    } else {
        &[]
    };
    let remainder = unmatchable_prefixes
        .iter()
        .find_map(|prefix| rule.pattern.strip_prefix(prefix));
    let help = match remainder {
        Some(_) if rule.pattern.starts_with("./") => "remove the `./`".to_owned(),
        // With a leading `*`, this pattern would match every file of the project too.
        Some(remainder) if remainder.starts_with('*') => {
            "use `external_directory` for paths outside the project".to_owned()
        }
        Some(remainder) if is_written_at(&rule.origin, remainder) => {
            format!("write `*{remainder}`")
        }
        Some(_) => "start the pattern with `*`".to_owned(),
        None if rule.pattern.ends_with('/') => "end the pattern with `/*`".to_owned(),
        None => return None,
    };

    let mut message = format!(
        "`{}` never matches on OpenCode {version}",
        format_rule(rule)
    );
    if remainder.is_some() && !version.matches_paths_from_git_root() {
        message += " up to 2.2.5";
    }
    Some(
        UNMATCHABLE_PATH
            .report_at(&rule.origin, message)
            .with_consequence(NOT_ENFORCED)
            .with_help(help),
    )
}

/// Reports a pattern that starts with `**/`. Unlike in a `.gitignore`, it needs a parent directory.
fn check_leading_globstar(version: Version, rule: &Rule, block: &RuleIndex) -> Option<Diagnostic> {
    let path = rule.pattern.strip_prefix("**/")?;
    // Directories such as `.ssh` are in a home directory, so their paths always have a parent.
    let is_in_home = path.starts_with('.') && path.contains('/') && !path.starts_with(".git/");
    if is_in_home
        || !may_match_paths_literally(version)
        || block.evaluate_call(&rule.action, path) >= rule.effect
        || !is_written_at(&rule.origin, path)
    {
        return None;
    }

    let message = format!(
        "`{}` misses `{path}` at the top of the project",
        format_rule(rule)
    );
    Some(
        UNMATCHABLE_PATH
            .report_at(&rule.origin, message)
            .with_help(format!("add the same rule for `{path}`")),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::Source;

    fn is_reported(pattern: &str) -> bool {
        let span = Source::new("", pattern).create_span(0..pattern.len());
        check_shell_pattern_syntax(pattern, &Origin::File(span)).is_some()
    }

    #[test]
    fn shell_pattern_with_stray_whitespace_is_reported() {
        assert!(is_reported("make\u{a0}deploy"));
        assert!(is_reported(" make deploy"));
        assert!(is_reported("make deploy "));
        assert!(!is_reported("make deploy *"));
    }
}
