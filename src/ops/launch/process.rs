//! Replaces the omos process with OpenCode.

use std::convert::Infallible;
use std::fs::{self, File};
use std::io::{self, IsTerminal, Read, Seek, Write};
use std::process::{self, Command, Stdio};

use super::template::PromptSegment;
use super::{Launch, OPENCODE_PROGRAM, PROMPT_FLAG, tui_state};
use crate::bridge::CONTENT_VARIABLE;
use crate::env::Env;
use crate::error::{Context, Result};
use crate::process::build_shell_command;

impl Launch {
    /// Starts OpenCode, and returns only if that fails. Signals and the exit status are OpenCode's.
    pub(crate) fn exec_opencode(mut self, env: &Env) -> Result<Infallible> {
        if !self.tui_prompt.is_empty() {
            let prompt = render_prompt(env, &self.tui_prompt)?;
            let argument = format!("{PROMPT_FLAG}{}", String::from_utf8_lossy(&prompt));
            self.arguments.insert(0, argument.into());
        }
        let input = if self.input.is_empty() {
            Vec::new()
        } else {
            self.read_input(env)?
        };
        let command = self.build_command(env, &input)?;
        let program = command.get_program().to_owned();
        tracing::debug!(?program, "starting OpenCode");
        replace_process(command).with_context(|| format!("cannot start {}", program.display()))
    }

    /// Returns the command that starts OpenCode. If the launch has a prompt, `input` is its stdin.
    pub(crate) fn build_command(&self, env: &Env, input: &[u8]) -> Result<Command> {
        let program = env
            .find_executable(OPENCODE_PROGRAM)
            .context("cannot find `opencode` on PATH; install OpenCode first")?;
        let mut command = Command::new(&program);
        if let Some(content) = env.var(CONTENT_VARIABLE) {
            command.env(CONTENT_VARIABLE, content);
        }
        command
            .args(&self.arguments)
            .envs(self.variables.iter().cloned())
            .current_dir(&env.cwd)
            .env("PWD", &env.cwd);

        if let Some(directory) = &self.private_state_directory {
            tui_state::prepare_state_directory(env, directory)
                .context("cannot prepare a state directory for this run")?;
        }
        if !self.input.is_empty() {
            command.stdin(
                create_unlinked_file(env, input).context("cannot pass the prompt to OpenCode")?,
            );
        }
        Ok(command)
    }

    /// Returns the prompt followed by any piped stdin, as `opencode run` would combine them.
    fn read_input(&self, env: &Env) -> Result<Vec<u8>> {
        let mut input = render_prompt(env, &self.input)?;
        let mut piped_input = Vec::new();
        if !io::stdin().is_terminal() && io::stdin().read_to_end(&mut piped_input)? > 0 {
            input.push(b'\n');
            input.extend(piped_input);
        }
        Ok(input)
    }
}

/// Returns the text of `prompt`, with the output of each shell line in its place.
fn render_prompt(env: &Env, prompt: &[PromptSegment]) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for segment in prompt {
        match segment {
            PromptSegment::Text(text) => bytes.extend_from_slice(text.as_bytes()),
            PromptSegment::Shell(line) => bytes.extend(capture_shell_output(env, line)?),
        }
    }
    Ok(bytes)
}

/// Runs `line` in the working directory and returns its stdout, whatever its exit status.
fn capture_shell_output(env: &Env, line: &str) -> Result<Vec<u8>> {
    let output = build_shell_command(line)
        .current_dir(&env.cwd)
        .stdin(Stdio::null())
        .stderr(Stdio::inherit())
        .output()
        .context("cannot run the command's shell line")?;
    Ok(output.stdout)
}

/// Returns an open file that holds `content` and has no name. A pipe would need a writer, and the
/// omos process no longer exists when OpenCode reads.
fn create_unlinked_file(env: &Env, content: &[u8]) -> io::Result<File> {
    let path = env
        .create_state_dir()?
        .join(format!("prompt-{}", process::id()));
    let mut file = File::options()
        .read(true)
        .write(true)
        .create(true)
        .truncate(true)
        .open(&path)?;
    fs::remove_file(path)?;

    file.write_all(content)?;
    file.rewind()?;
    Ok(file)
}

#[cfg(unix)]
fn replace_process(mut command: Command) -> io::Result<Infallible> {
    use std::os::unix::process::CommandExt;

    Err(command.exec())
}

/// Emulates `exec`. The console sends Ctrl-C to both processes, and omos must survive it to pass on
/// OpenCode's exit status.
#[cfg(not(unix))]
fn replace_process(mut command: Command) -> io::Result<Infallible> {
    crate::process::Interrupt::register()?;
    process::exit(command.status()?.code().unwrap_or(1))
}
