//! Extracts and assesses the command that a wrapper such as `sudo`, `sh -c` or `xargs` runs.

use std::slice;

use super::wrapper_table::{PrefixWrapper, Wrapper};
use super::{Classifier, Stream};
use crate::guard::arg::{Arg, Origin};
use crate::guard::call::Subject;
use crate::guard::flags::{FlagSpec, ParsedArgs};
use crate::guard::programs::{is_strict_mode_option, substitute_placeholder};
use crate::guard::quote::quote_text;
use crate::guard::word_list::WordList;

/// Prefix wrappers that have no side effect with their known flags, but for [`SIDE_EFFECT_FLAGS`].
const TRANSPARENT_WRAPPERS: WordList =
    WordList("timeout gtimeout nice time command builtin stdbuf env");
/// Flags with a side effect, which are in the flag specs only so that the command is found.
const SIDE_EFFECT_FLAGS: &[&str] = &["-o", "--output", "-C", "--chdir", "-S", "--split-string"];

const SHELL_FLAGS: FlagSpec = FlagSpec("-celu -oO: --norc --noprofile --login");
/// Shells with another syntax, for which a script that is safe in Bash may not be safe.
const NON_POSIX_SHELLS: WordList = WordList("fish csh tcsh");

const SSH_FLAGS: FlagSpec = FlagSpec("-46qTn -pl: -bBcDeEFiIJLmoOPQRSwW:");
const SSH_SIDE_EFFECT_FLAGS: &[&str] = &[
    "-b", "-B", "-c", "-D", "-e", "-E", "-F", "-i", "-I", "-J", "-L", "-m", "-o", "-O", "-P", "-Q",
    "-R", "-S", "-w", "-W",
];

const XARGS_FLAGS: FlagSpec = FlagSpec(
    "-a< -dEIJLnPRsSj: -eil? --arg-file< --delimiter: --max-args: --max-procs: --max-chars: \
     --jobs:",
);
const XARGS_REPLACE_FLAGS: &[&str] = &["-I", "-J", "-i", "--replace"];
/// The limit on input items that are each substituted into the command of `xargs`.
const MAX_XARGS_ITEMS: usize = 64;

impl Classifier {
    /// Assesses the program `name`, which is a `wrapper`, and the command that it runs.
    pub(super) fn assess_wrapper(
        &mut self,
        wrapper: Wrapper,
        name: &str,
        args: &[Arg],
        stdin: Stream,
    ) -> Stream {
        match wrapper {
            Wrapper::Eval => self.assess_script_arg(name, &Arg::join(args), stdin),
            Wrapper::Prefix(prefix) => self.assess_prefix_wrapper(prefix, name, args, stdin),
            Wrapper::Shell => self.enter_subshell(|this| this.assess_shell(name, args, stdin)),
            Wrapper::Ssh => self.enter_subshell(|this| this.assess_ssh(args, stdin)),
            Wrapper::Xargs => self.enter_subshell(|this| this.assess_xargs(name, args, stdin)),
            Wrapper::ScriptRunner => {
                self.enter_subshell(|this| this.assess_script_runner(name, args, stdin))
            }
        }
    }

    /// Marks the line unsure because the wrapper `name` may have a side effect.
    fn mark_wrapper_unsure(&mut self, name: &str) {
        self.mark_unsure(format!(
            "a command run through {} in this way cannot be proved read-only",
            quote_text(name)
        ));
    }

    /// Assesses `script`, which the wrapper `name` runs as shell code.
    fn assess_script_arg(&mut self, name: &str, script: &Arg, stdin: Stream) -> Stream {
        if !script.is_exact() {
            self.mark_unsure(format!(
                "{} runs a script that is only known at run time",
                quote_text(name)
            ));
        }
        self.assess_script(&script.text, stdin)
    }

    fn assess_prefix_wrapper(
        &mut self,
        wrapper: &PrefixWrapper,
        name: &str,
        args: &[Arg],
        stdin: Stream,
    ) -> Stream {
        let parsed = wrapper.flags.parse_leading(args);
        let argv = extract_wrapped_argv(wrapper, &parsed);

        let wrapper_args = &args[..args.len().saturating_sub(argv.len())];
        // For `stdbuf`, `-o` only sets the buffering mode.
        let has_side_effect = !TRANSPARENT_WRAPPERS.contains(name)
            || parsed.unknown_flag.is_some()
            || (name != "stdbuf" && parsed.has_any_flag(SIDE_EFFECT_FLAGS));
        if name == "env" && argv.iter().all(|arg| arg.parse_assignment().is_some()) {
            self.mark_unsure("`env` prints every variable, including secrets");
        } else if has_side_effect || !wrapper_args.iter().all(Arg::is_exact) {
            self.mark_wrapper_unsure(name);
        }

        match (name, &argv[..]) {
            (_, [flag, script]) if flag.text == "-c" => self.assess_script_arg(name, script, stdin),
            // Without a command, as in `sudo -s`, a shell reads its script from stdin.
            ("sudo" | "doas", []) => self.assess_script_arg(name, &stdin?, None),
            ("command" | "builtin", _) => self.assess_argv(&argv, stdin),
            _ => self.enter_subshell(|this| {
                let chdir_flag = if name == "env" { "-C" } else { "-D" };
                if let Some(directory) = parsed.values(&[chdir_flag, "--chdir"]).last() {
                    this.change_directory("cd", slice::from_ref(directory));
                }
                this.assess_argv(&argv, stdin)
            }),
        }
    }

    /// Assesses the script that the shell `name` gets with `-c` or on stdin.
    fn assess_shell(&mut self, name: &str, args: &[Arg], stdin: Stream) -> Stream {
        let parsed = SHELL_FLAGS.parse_leading(args);
        let has_inline_script = parsed.has_flag("-c");
        if !has_inline_script
            || parsed.unknown_flag.is_some()
            || !parsed.values(&["-o", "-O"]).all(is_strict_mode_option)
            || NON_POSIX_SHELLS.contains(name)
        {
            self.mark_unsure(format!(
                "{} runs a script that cannot be proved read-only",
                quote_text(name)
            ));
        }
        self.invalidate_variables();

        match &parsed.operands[..] {
            [script, positional @ ..] if has_inline_script => {
                for (index, value) in positional.iter().enumerate() {
                    self.state
                        .variables
                        .insert(index.to_string(), value.clone());
                }
                self.assess_script_arg(name, script, stdin)
            }
            // The content of a script file is unknown.
            [file, ..] if file.text != "-" && !parsed.has_flag("-s") => None,
            _ => self.assess_script_arg(name, &stdin?, None),
        }
    }

    /// Assesses the remote command as if it ran in the local home directory.
    fn assess_ssh(&mut self, args: &[Arg], stdin: Stream) -> Stream {
        // Flags may both precede and follow the host.
        let before_host = SSH_FLAGS.parse_leading(args);
        let after_host = SSH_FLAGS.parse_leading(before_host.operands.get(1..).unwrap_or_default());
        let remote_command = &after_host.operands;

        if has_ssh_side_effect(&before_host)
            || has_ssh_side_effect(&after_host)
            || remote_command.is_empty()
            || self.state.is_output_captured
            || !args.iter().all(Arg::is_exact)
        {
            self.mark_wrapper_unsure("ssh");
        }
        self.invalidate_variables();
        self.state.resolver.cwd = self.state.resolver.home.clone();

        if remote_command.is_empty() {
            self.assess_script_arg("ssh", &stdin?, None)
        } else {
            self.assess_script_arg("ssh", &Arg::join(remote_command), stdin)
        }
    }

    /// Assesses `watch`, `trap`, or a program with the arguments of `su`. None is ever safe.
    fn assess_script_runner(&mut self, name: &str, args: &[Arg], stdin: Stream) -> Stream {
        self.mark_wrapper_unsure(name);

        let script = match name {
            "watch" => Arg::join(&FlagSpec("-n: --interval:").parse_leading(args).operands),
            "trap" => FlagSpec::EMPTY
                .parse_leading(args)
                .operands
                .first()?
                .clone(),
            _ => {
                let parsed = FlagSpec("-cugs: --command: --user: --shell:").parse(args);
                if parsed.has_any_flag(&["-u", "--user"]) {
                    return self.assess_argv(&parsed.operands, stdin);
                }
                parsed
                    .values(&["-c", "--command"])
                    .next()
                    .cloned()
                    .or(stdin)?
            }
        };
        self.assess_script_arg(name, &script, None)
    }

    /// Assesses the command of `xargs` or `parallel` with the items from stdin or after `:::`.
    fn assess_xargs(&mut self, name: &str, args: &[Arg], stdin: Stream) -> Stream {
        let parsed = XARGS_FLAGS.parse_leading(args);
        // Without a command, `xargs` prints its input. With `-t`, it prints it to stderr too.
        let only_joins_lines = name == "xargs"
            && parsed.operands.is_empty()
            && parsed
                .unknown_flag
                .as_deref()
                .is_none_or(|flag| flag == "-0");
        if !(only_joins_lines && self.state.is_output_captured) {
            self.mark_unsure(format!(
                "{} adds operands that are only known at run time",
                quote_text(name)
            ));
        }
        for file in &parsed.input_files {
            self.check_call(Subject::Program(name), |call| call.check_read(file));
        }

        let mut sections = parsed.operands.splitn(2, |arg| arg.text == ":::");
        let argv = sections.next().filter(|_| !only_joins_lines)?;
        let input = sections.next().map(Arg::join).or(stdin);
        let items = input
            .unwrap_or_else(|| Arg::unknown(Origin::Computed))
            .split_fields();

        let placeholder = parsed
            .values(XARGS_REPLACE_FLAGS)
            .next()
            .map_or("{}", |value| &value.text);
        let uses_placeholder = (name == "parallel" || parsed.has_any_flag(XARGS_REPLACE_FLAGS))
            && !placeholder.is_empty()
            && argv.iter().any(|arg| arg.text.contains(placeholder));
        if !uses_placeholder {
            return self.assess_argv(&[argv, &items].concat(), None);
        }

        for item in items.iter().take(MAX_XARGS_ITEMS) {
            self.assess_argv(&substitute_placeholder(argv, placeholder, item), None);
        }
        None
    }
}

/// Returns the command that `wrapper` runs, starting with the words of an `env -S` string.
fn extract_wrapped_argv(wrapper: &PrefixWrapper, parsed: &ParsedArgs) -> Vec<Arg> {
    let split_words = parsed
        .values(&["-S", "--split-string"])
        .flat_map(Arg::split_fields);
    let operands = parsed
        .operands
        .iter()
        .skip(wrapper.operand_count)
        .skip_while(|arg| arg.is_one_of(&["-", "--"]))
        .cloned();
    split_words.chain(operands).collect()
}

fn has_ssh_side_effect(parsed: &ParsedArgs) -> bool {
    parsed.unknown_flag.is_some() || parsed.has_any_flag(SSH_SIDE_EFFECT_FLAGS)
}
