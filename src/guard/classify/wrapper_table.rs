//! Lists the wrappers: programs that run another command or a script.

use crate::guard::arg::Arg;
use crate::guard::flags::FlagSpec;
use crate::guard::programs::is_version_query;
use crate::guard::word_list::WordList;

const SHELLS: WordList = WordList("sh bash dash zsh ksh ash mksh fish csh tcsh");

/// How a wrapper receives the command that it runs.
#[derive(Clone, Copy)]
pub(super) enum Wrapper {
    /// `eval`, which runs its arguments as a script in the current shell.
    Eval,
    /// One of [`SHELLS`].
    Shell,
    Ssh,
    /// `xargs` or `parallel`.
    Xargs,
    /// A program such as `su` or `watch`, which passes a script to a shell.
    ScriptRunner,
    Prefix(&'static PrefixWrapper),
}

impl Wrapper {
    /// Returns the kind of wrapper if the program `name` runs another command when given `args`.
    pub(super) fn detect(name: &str, args: &[Arg]) -> Option<Self> {
        if is_version_query(name, args) {
            return None;
        }
        match name {
            "command"
                if FlagSpec::EMPTY
                    .parse_leading(args)
                    .has_any_flag(&["-v", "-V"]) =>
            {
                None
            }
            "uv" | "poetry" | "pipenv" | "pdm" | "bundle"
                if !args.first()?.is_one_of(&["run", "exec"]) =>
            {
                None
            }
            "eval" => Some(Self::Eval),
            "ssh" => Some(Self::Ssh),
            "xargs" | "parallel" => Some(Self::Xargs),
            "su" | "runuser" | "sg" | "script" | "watch" | "trap" => Some(Self::ScriptRunner),
            _ if SHELLS.contains(name) => Some(Self::Shell),
            _ => PREFIX_WRAPPERS
                .iter()
                .find(|wrapper| wrapper.names.contains(name))
                .map(Self::Prefix),
        }
    }
}

/// Programs that are called as `name [flags] [operands] command [arguments]`.
pub(super) struct PrefixWrapper {
    names: WordList,
    pub(super) flags: FlagSpec,
    /// The number of operands before the command, such as the duration of `timeout`.
    pub(super) operand_count: usize,
}

impl PrefixWrapper {
    const fn new(names: &'static str, flags: &'static str) -> Self {
        Self {
            names: WordList(names),
            flags: FlagSpec(flags),
            operand_count: 0,
        }
    }

    const fn with_one_operand(self) -> Self {
        Self {
            operand_count: 1,
            ..self
        }
    }
}

const PREFIX_WRAPPERS: &[PrefixWrapper] = &[
    PrefixWrapper::new(
        "timeout gtimeout",
        "-v -sk: --signal: --kill-after: --foreground --preserve-status --verbose",
    )
    .with_one_operand(),
    PrefixWrapper::new("nice", "# -n: --adjustment:"),
    PrefixWrapper::new(
        "time",
        "-pvl -fo: --format: --output: --portability --verbose",
    ),
    PrefixWrapper::new("command builtin", "-p"),
    PrefixWrapper::new("stdbuf", "-ioe: --input: --error:"),
    PrefixWrapper::new(
        "env",
        "-i -uCS: --unset: --chdir: --split-string: --ignore-environment",
    ),
    PrefixWrapper::new(
        "sudo doas pkexec run0",
        "-ugpCDRTUrt: --user: --group: --prompt: --chdir: --chroot: --host: --role: --type: \
         --other-user:",
    ),
    PrefixWrapper::new("exec", "-a:"),
    PrefixWrapper::new(
        "nohup setsid busybox toybox unbuffer chronic fakeroot noglob nocorrect torsocks unshare \
         arch",
        "",
    ),
    PrefixWrapper::new(
        "proxychains proxychains4 systemd-run firejail eatmydata valgrind npx bunx",
        "",
    ),
    PrefixWrapper::new("ionice", "-cnp: --class: --classdata:"),
    PrefixWrapper::new("caffeinate nsenter", "-tw: --target:"),
    PrefixWrapper::new("strace ltrace", "-eops:"),
    PrefixWrapper::new("sshpass", "-pfdP:"),
    PrefixWrapper::new("chroot taskset chrt gosu su-exec", "").with_one_operand(),
    PrefixWrapper::new("flock", "-wE: --timeout:").with_one_operand(),
    PrefixWrapper::new("uv poetry pipenv pdm bundle", "").with_one_operand(),
];
