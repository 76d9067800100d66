//! Defines the reviewing agent for one run of OpenCode, and asks it for a verdict.

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitStatus;

use super::ReviewOptions;
use crate::bridge::CONTENT_VARIABLE;
use crate::env::Env;
use crate::error::{Context, Result};
use crate::fs::OverlayFs;
use crate::git;
use crate::host::{Host, ModelRef, Version, build_default_rules, canonicalize_rules};
use crate::ops::launch::{Launch, LaunchRequest, check_preconditions};
use crate::permission::{Effect, Rule, build_permission_node, restrict_to_action};
use crate::process::capture_output;
use crate::resolve::{Resolution, ResolveOptions};
use crate::review::{Judgment, ReviewRequest, build_system_prompt};
use crate::syntax::jsonc::PlaceholderSyntax;
use crate::syntax::{Node, Origin, print};
use crate::team::ORCHESTRATOR;
use crate::text::truncate_to_width;

const AGENT_NAME: &str = "omos-review";
/// The number of last lines of OpenCode's output that an error quotes.
const QUOTED_LINE_COUNT: usize = 5;
const MAX_QUOTED_COLUMNS: usize = 600;

pub(super) struct Reviewer<'a> {
    /// The environment, with the reviewer defined in [`CONTENT_VARIABLE`].
    env: Env,
    launch: Launch,
    /// `None` if OpenCode chooses.
    model: Option<ModelRef>,
    options: &'a ReviewOptions,
}

pub(super) enum Reply {
    Verdict(Judgment),
    /// OpenCode failed or the reply has no verdict, as this message says.
    Inconclusive(String),
}

impl<'a> Reviewer<'a> {
    /// Prepares the run. Unless `may_read_files`, the agent can only list files. Fails if the
    /// config is invalid.
    pub(super) fn new(
        files: &OverlayFs,
        options: &ResolveOptions,
        review_options: &'a ReviewOptions,
        may_read_files: bool,
    ) -> Result<Self> {
        let resolution = Resolution::load_for_cwd(files, options);
        let model = review_options
            .model
            .clone()
            .or_else(|| find_team_model(&resolution));
        let host_arguments = build_host_arguments(resolution.version, model.as_ref());
        let request = LaunchRequest {
            prompt: Some(""),
            host_arguments: &host_arguments,
            prefers_tui: false,
            is_dry_run: false,
        };
        check_preconditions(files, options, &resolution, &request)?;

        // As part of the user's own config, the agent is subject to the profile like any other.
        let agent = build_agent(&resolution, model.clone(), may_read_files);
        let env = files
            .env
            .clone()
            .with_var(CONTENT_VARIABLE, &format_config(files, &resolution, agent));
        let files = OverlayFs::new(&env);
        let launch = Launch::new(
            &files,
            options,
            &Resolution::load_for_cwd(&files, options),
            &request,
        )?;
        Ok(Self {
            env,
            launch,
            model,
            options: review_options,
        })
    }

    /// Asks for a verdict on `diff`, which is `scope` of the change. Fails on a timeout.
    pub(super) fn request_verdict(&self, diff: &str, scope: &str) -> Result<Reply> {
        let request = ReviewRequest::new(diff, scope);
        let mut command = self
            .launch
            .build_command(&self.env, request.prompt.as_bytes())?;
        git::remove_repository_variables(&mut command);
        let timeout = self.options.timeout;
        let output = capture_output(command, timeout, &self.options.interrupt)
            .context("OpenCode gave no verdict")?
            .with_context(|| format!("the reviewer did not answer within {timeout:?}"))
            .map_err(|error| {
                error.with_hint(
                    "allow more time with --timeout, or OMOS_REVIEW_TIMEOUT in a Git hook",
                )
            })?;

        let cause = match request.parse_reply(&output.stdout) {
            _ if !output.status.success() => self.describe_failure(output.status),
            Some(judgment) => return Ok(Reply::Verdict(judgment)),
            None => "the reviewer gave no verdict".to_owned(),
        };
        let text = anstream::adapter::strip_str(&format!("{}\n{}", output.stderr, output.stdout))
            .to_string();
        let banner = format!("> {AGENT_NAME} ");
        let lines: Vec<_> = text
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty() && !line.starts_with(&banner))
            .collect();
        let last_lines = lines[lines.len().saturating_sub(QUOTED_LINE_COUNT)..].join(" ");
        Ok(Reply::Inconclusive(if last_lines.is_empty() {
            cause
        } else {
            format!(
                "{cause}: {}",
                truncate_to_width(&last_lines, MAX_QUOTED_COLUMNS)
            )
        }))
    }

    /// Names the model, since v1 reports an unavailable one only as an unexpected server error.
    fn describe_failure(&self, status: ExitStatus) -> String {
        match &self.model {
            Some(model) => format!("OpenCode failed ({status}) on the model {model}"),
            None => format!("OpenCode failed ({status})"),
        }
    }
}

/// Returns the arguments of `opencode run`. They name `model`, because v2 replaces an agent's
/// unavailable model with its own default, which would send the diff to another provider.
fn build_host_arguments(version: Version, model: Option<&ModelRef>) -> Vec<OsString> {
    let mut arguments = ["--agent", AGENT_NAME, "--title", "omos review"]
        .map(OsString::from)
        .to_vec();
    if let Some(model) = model {
        arguments.push("--model".into());
        arguments.push(if version.has_variant_in_model_flag() {
            model.to_string().into()
        } else {
            model.id.as_str().into()
        });
    }
    arguments
}

/// Returns the model of the oracle, or else of the orchestrator.
fn find_team_model(resolution: &Resolution) -> Option<ModelRef> {
    ["oracle", ORCHESTRATOR].into_iter().find_map(|role| {
        let agent =
            resolution.find_agent(resolution.team.members.get(role)?.display_name_or_name())?;
        Some(ModelRef::new(agent.model()?, agent.variant()))
    })
}

fn build_agent(resolution: &Resolution, model: Option<ModelRef>, may_read_files: bool) -> Node {
    let mut agent = Node::from_entries([
        ("mode", Node::built_in("primary")),
        (
            "description",
            Node::built_in("Judges a diff for omos review"),
        ),
        ("prompt", Node::built_in(build_system_prompt().as_str())),
        (
            "permission",
            build_permission_node(&build_rules(resolution, may_read_files)),
        ),
    ]);
    if let Some(model) = model {
        agent.insert("model", Node::built_in(model.id.as_str()));
        if let Some(variant) = model.variant {
            agent.insert("variant", Node::built_in(variant.as_str()));
        }
    }
    agent
}

/// Returns rules that deny everything but reading, within the user's top-level rules. Nobody can
/// answer a prompt, so an `ask` becomes a deny.
fn build_rules(resolution: &Resolution, may_read_files: bool) -> Vec<Rule> {
    let default_rules = build_default_rules(resolution.version).into_iter();
    let baseline =
        canonicalize_rules(default_rules.chain(resolution.host.collect_top_level_rules()));
    let actions: &[_] = if may_read_files {
        &["glob", "grep", "read"]
    } else {
        &["glob"]
    };

    let mut rules = vec![Rule::new("*", "*", Effect::Deny, Origin::DEFAULT)];
    for action in actions {
        for mut rule in restrict_to_action(&baseline, action) {
            if rule.effect == Effect::Ask {
                rule.effect = Effect::Deny;
            }
            rules.push(rule);
        }
    }
    rules
}

/// Returns the user's [`CONTENT_VARIABLE`], with `agent` added.
fn format_config(files: &OverlayFs, resolution: &Resolution, agent: Node) -> String {
    let mut host = Host::load(files, resolution.version, &resolution.search_scope);
    let root = host.get_or_insert_root(Path::new(&format!("${CONTENT_VARIABLE}")));
    root.set_path(&["agent", AGENT_NAME], agent);
    root.insert("share", Node::built_in("disabled"));
    // After a compaction, the verdict would be on a summary of the diff.
    root.set_path(&["compaction", "auto"], Node::built_in(false));
    print::format_one_line(root, PlaceholderSyntax::Host)
}
