//! Splits a program's arguments into flags and operands.

use std::slice;

use super::arg::Arg;
use super::word_list::WordList;

/// No program has this many short flags. The limit bounds the cost of a long cluster.
const MAX_CLUSTER_LENGTH: usize = 64;

/// The flags that a program is known to take, written as in `-abc -n: --all --file<`.
///
/// Entries are separated by one space. An entry with one dash lists short flags, one per letter,
/// and its suffix applies to all of them. An entry with two dashes is one long flag, which accepts
/// `=value` whatever its suffix. The first entry that matches a flag decides.
///
/// | Entry | Meaning |
/// |---|---|
/// | `-a`, `--all` | Takes no value. |
/// | `-n:` | Takes a value: the attached text if there is any, else the next argument. |
/// | `-f<` | Like `:`, and the value names a file that the program reads. |
/// | `-L+` | Takes the next argument, even from the middle of a cluster such as `-La`. |
/// | `-U?` | Takes a value only if it is attached, as in `-U3`. |
/// | `--no-*` | Any long flag with this prefix. |
///
/// Three entries change the parsing of all arguments:
///
/// | Entry | Meaning |
/// |---|---|
/// | `#` | Accepts a number as a flag, as in `head -5`. |
/// | `^` | Reads `-name` as `--name`, so there are no short flags. |
/// | `*` | Accepts every other flag, without a value. None of them may write or run anything. |
///
/// A flag that no entry matches takes no value, and is reported in [`ParsedArgs::unknown_flag`].
#[derive(Clone, Copy)]
pub(super) struct FlagSpec(pub(super) &'static str);

/// How a flag gets its value. Each variant corresponds to a suffix in a [`FlagSpec`].
#[derive(Clone, Copy, PartialEq)]
enum ValueKind {
    /// No suffix.
    Absent,
    /// `?`
    AttachedOnly,
    /// `+`
    NextArgument,
    /// `:`
    Text,
    /// `<`
    InputFile,
}

impl FlagSpec {
    /// Knows no flag, so that it only separates flags from operands.
    pub(super) const EMPTY: Self = Self("");

    /// Parses `args`, in which flags may follow operands, as GNU tools allow.
    pub(super) fn parse(self, args: &[Arg]) -> ParsedArgs {
        let mut parser = FlagParser::new(self, args);
        while let Some(operand) = parser.parse_until_operand() {
            parser.parsed.operands.push(operand.clone());
        }
        parser.finish()
    }

    /// Parses `args`, in which the first operand ends the flags, as for a wrapper or a subcommand.
    pub(super) fn parse_leading(self, args: &[Arg]) -> ParsedArgs {
        let mut parser = FlagParser::new(self, args);
        if let Some(operand) = parser.parse_until_operand() {
            parser.parsed.operands.push(operand.clone());
        }
        parser.finish()
    }

    pub(super) fn accepts_any_flag(self) -> bool {
        WordList(self.0).contains("*")
    }

    fn accepts_number_flags(self) -> bool {
        WordList(self.0).contains("#")
    }

    fn has_single_dash_long_flags(self) -> bool {
        WordList(self.0).contains("^")
    }

    /// Returns how `flag`, written as `-x` or `--name`, gets its value, or `None` if it is unknown.
    fn find_value_kind(self, flag: &str) -> Option<ValueKind> {
        for entry in WordList(self.0).iter() {
            let pattern = entry.trim_end_matches([':', '<', '?', '+']);
            if matches_flag(pattern, flag) {
                return Some(match &entry[pattern.len()..] {
                    ":" => ValueKind::Text,
                    "<" => ValueKind::InputFile,
                    "?" => ValueKind::AttachedOnly,
                    "+" => ValueKind::NextArgument,
                    _ => ValueKind::Absent,
                });
            }
        }
        self.accepts_any_flag().then_some(ValueKind::Absent)
    }
}

/// Returns whether `pattern`, a [`FlagSpec`] entry without its suffix, matches `flag`.
fn matches_flag(pattern: &str, flag: &str) -> bool {
    if pattern.starts_with("--") != flag.starts_with("--") {
        return false;
    }
    if flag.starts_with("--") {
        return match pattern.strip_suffix('*') {
            Some(prefix) => flag.starts_with(prefix),
            None => pattern == flag,
        };
    }
    pattern
        .strip_prefix('-')
        .is_some_and(|letters| letters.contains(&flag[1..]))
}

/// One occurrence of a flag.
struct Flag {
    /// `-x` or `--name`.
    name: String,
    value: Option<Arg>,
}

/// Arguments that a [`FlagSpec`] has split into flags and operands.
#[derive(Default)]
pub(super) struct ParsedArgs {
    flags: Vec<Flag>,
    pub(super) operands: Vec<Arg>,
    /// The values of the flags that are marked `<`.
    pub(super) input_files: Vec<Arg>,
    /// The first flag that is not in the spec.
    pub(super) unknown_flag: Option<String>,
}

impl ParsedArgs {
    /// Returns whether the flag `name` is present, whether or not it is in the spec.
    pub(super) fn has_flag(&self, name: &str) -> bool {
        self.has_any_flag(&[name])
    }

    pub(super) fn has_any_flag(&self, names: &[&str]) -> bool {
        self.flags
            .iter()
            .any(|flag| names.contains(&flag.name.as_str()))
    }

    /// Returns the values of the flags in `names`, in command-line order.
    pub(super) fn values<'a>(&'a self, names: &'a [&str]) -> impl Iterator<Item = &'a Arg> {
        self.flags
            .iter()
            .filter(|flag| names.contains(&flag.name.as_str()))
            .filter_map(|flag| flag.value.as_ref())
    }

    /// Returns the values that are globs. The shell may expand one to several words, of which all
    /// but the first become operands.
    pub(super) fn glob_values(&self) -> impl Iterator<Item = &Arg> {
        self.flags
            .iter()
            .filter_map(|flag| flag.value.as_ref())
            .filter(|value| value.is_glob)
    }
}

struct FlagParser<'a> {
    spec: FlagSpec,
    remaining: slice::Iter<'a, Arg>,
    parsed: ParsedArgs,
}

impl<'a> FlagParser<'a> {
    fn new(spec: FlagSpec, args: &'a [Arg]) -> Self {
        Self {
            spec,
            remaining: args.iter(),
            parsed: ParsedArgs::default(),
        }
    }

    /// Parses flags up to the next operand, and returns it. Returns `None` at `--` or at the end.
    fn parse_until_operand(&mut self) -> Option<&'a Arg> {
        loop {
            let arg = self.remaining.next()?;
            let text = arg.text.as_str();
            if text == "--" {
                return None;
            }
            if text == "-" || !text.starts_with('-') {
                return Some(arg);
            }

            let is_number = text[1..].bytes().all(|byte| byte.is_ascii_digit());
            if text.starts_with("--") || self.spec.has_single_dash_long_flags() {
                self.parse_long_flag(arg);
            } else if !(is_number && self.spec.accepts_number_flags()) {
                self.parse_short_flags(arg);
            }
        }
    }

    /// Returns the result, with all remaining arguments as operands.
    fn finish(mut self) -> ParsedArgs {
        self.parsed.operands.extend(self.remaining.cloned());
        self.parsed
    }

    fn parse_long_flag(&mut self, arg: &Arg) {
        let (name, attached_value) = match arg.text.split_once('=') {
            Some((name, value)) => (name, Some(arg.with_text(value))),
            None => (arg.text.as_str(), None),
        };
        let name = format!("--{}", name.trim_start_matches('-'));
        let kind = self.spec.find_value_kind(&name);
        self.add_flag(name, kind, attached_value);
    }

    /// Parses a cluster such as `-abn5`, in which a flag that takes a value consumes the rest.
    fn parse_short_flags(&mut self, arg: &Arg) {
        for (index, (offset, letter)) in arg.text.char_indices().enumerate().skip(1) {
            let name = format!("-{letter}");
            if index == MAX_CLUSTER_LENGTH {
                self.add_flag(name, None, None);
                return;
            }

            let kind = self.spec.find_value_kind(&name);
            if let None | Some(ValueKind::Absent | ValueKind::NextArgument) = kind {
                self.add_flag(name, kind, None);
                continue;
            }

            let rest = &arg.text[offset + letter.len_utf8()..];
            let attached_value = (!rest.is_empty()).then(|| arg.with_text(rest));
            self.add_flag(name, kind, attached_value);
            return;
        }
    }

    /// Records the flag `name`, which is unknown if `kind` is `None`. Consumes the next argument
    /// if the flag needs a value and has no `attached_value`.
    fn add_flag(&mut self, name: String, kind: Option<ValueKind>, attached_value: Option<Arg>) {
        let value = match (attached_value, kind) {
            // The shell matches a glob against the whole word, so after a flag it matches no file.
            (Some(value), _) => Some(Arg {
                is_glob: false,
                ..value
            }),
            (None, Some(ValueKind::NextArgument | ValueKind::Text | ValueKind::InputFile)) => {
                self.remaining.next().cloned()
            }
            (None, _) => None,
        };

        if kind == Some(ValueKind::InputFile) {
            self.parsed.input_files.extend(value.clone());
        }
        if kind.is_none() && self.parsed.unknown_flag.is_none() {
            self.parsed.unknown_flag = Some(name.clone());
        }
        self.parsed.flags.push(Flag { name, value });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split_args(line: &str) -> Vec<Arg> {
        Arg::literal(line).split_fields()
    }

    fn collect_texts<'a>(args: impl IntoIterator<Item = &'a Arg>) -> Vec<&'a str> {
        args.into_iter().map(|arg| arg.text.as_str()).collect()
    }

    #[test]
    fn suffix_selects_value_source() {
        let args = split_args("-an5 -n 6 -U x -U3 -La 2 --file=list");
        let parsed = FlagSpec("-a -n: -U? -L+ --file<").parse(&args);

        assert_eq!(collect_texts(parsed.values(&["-n"])), ["5", "6"]);
        assert_eq!(collect_texts(parsed.values(&["-U"])), ["3"]);
        assert_eq!(collect_texts(parsed.values(&["-L"])), ["2"]);
        assert_eq!(collect_texts(&parsed.input_files), ["list"]);
        assert_eq!(collect_texts(&parsed.operands), ["x"]);
        assert_eq!(parsed.unknown_flag, None);
    }

    #[test]
    fn special_entries_accept_flags() {
        for (spec, flag) in [
            ("#", "-5"),
            ("^ --in", "-in"),
            ("*", "-z"),
            ("--no-*", "--no-x"),
        ] {
            let args = split_args(flag);
            assert_eq!(FlagSpec(spec).parse(&args).unknown_flag, None, "{spec}");
            assert!(
                FlagSpec::EMPTY.parse(&args).unknown_flag.is_some(),
                "{flag}"
            );
        }
    }

    #[test]
    fn parse_leading_stops_at_first_operand() {
        let parsed = FlagSpec("-a").parse_leading(&split_args("-a ls -l"));
        assert_eq!(collect_texts(&parsed.operands), ["ls", "-l"]);
    }

    #[test]
    fn double_dash_ends_flags() {
        let parsed = FlagSpec("-a").parse(&split_args("x -- -a"));
        assert_eq!(collect_texts(&parsed.operands), ["x", "-a"]);
    }

    #[test]
    fn oversized_cluster_is_unknown_flag() {
        let args = split_args(&format!("-{}", "a".repeat(MAX_CLUSTER_LENGTH)));
        assert_eq!(
            FlagSpec("-a").parse(&args).unknown_flag.as_deref(),
            Some("-a")
        );
    }
}
