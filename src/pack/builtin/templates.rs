//! Renders the files of the built-in packs for the user's config.
//!
//! | Tag | Replacement |
//! |---|---|
//! | `{{fixer}}` and other roles | The agent's configured name, or "you" if it is disabled |
//! | `{{lead}}` | The orchestrator's name. Without one, the line is omitted |
//! | `{{skill NAME}}` | The skill's name. If it is not installed, the line is omitted |
//! | `{{max_questions}}`, `{{interview_directory}}` | Those settings of `interview` |
//! | `{{loop}}`, `{{who}}`, `{{capacity}}` | A partial that several templates share |

use std::path::PathBuf;

use crate::config::agents::BUILT_IN_NAMES;
use crate::fs::OverlayFs;
use crate::pack::component::{Component, ComponentId, ComponentKind, PackFile};
use crate::pack::install::is_team_active;
use crate::pack::selection::Selection;
use crate::resolve::Resolution;
use crate::team::ORCHESTRATOR;

/// The workflows' agent that judges.
const CRITIC: &str = "critic";
/// The workflows' agent that builds on the orchestrator's model.
const SENIOR_FIXER: &str = "senior-fixer";
/// The commands that `interview.enabled` controls.
const INTERVIEW_COMMANDS: [&str; 2] = ["interview", "implement"];
/// A command that `disabled_skills` disables too.
const REFLECT: &str = "reflect";

/// The template of one built-in file.
pub(super) struct Asset {
    pub(super) relative_path: &'static str,
    template: &'static str,
}

/// Embeds the files at the given paths under `src/assets/$directory`.
macro_rules! embed_assets {
    ($directory:literal: $($relative_path:literal),+ $(,)?) => {
        &[$(Asset {
            relative_path: $relative_path,
            template: include_str!(concat!("../../assets/", $directory, "/", $relative_path)),
        }),+]
    };
}

pub(super) const TEAM_ASSETS: &[Asset] = embed_assets!("team":
    "commands/deepwork.md",
    "commands/implement.md",
    "commands/interview.md",
    "commands/reflect.md",
    "skills/clonedeps/SKILL.md",
    "skills/codemap/SKILL.md",
    "skills/memory/SKILL.md",
    "skills/omos/SKILL.md",
    "skills/requesting-code-review/SKILL.md",
    "skills/simplify/SKILL.md",
    "skills/verification-planning/SKILL.md",
);
pub(super) const WORKFLOW_ASSETS: &[Asset] = embed_assets!("workflows":
    "agents/critic.md",
    "agents/senior-fixer.md",
    "commands/analyze.md",
    "commands/bug-hunt.md",
    "commands/code-review.md",
    "commands/debug-failure.md",
    "commands/deliver.md",
    "commands/devops.md",
    "commands/docs.md",
    "commands/feature.md",
    "commands/new-project.md",
    "commands/oncall.md",
    "commands/plan.md",
    "commands/review-loop.md",
    "commands/secure.md",
    "skills/code-rubric/SKILL.md",
    "skills/plan-rubric/SKILL.md",
    "skills/security-rubric/SKILL.md",
);
const LOOP_PARTIAL: &str = include_str!("../../assets/workflows/loop.md");
const CAPACITY_PARTIAL: &str = include_str!("../../assets/workflows/capacity.md");
const WHO_PARTIAL: &str = include_str!("../../assets/who.md");

/// Renders those of `assets` that are in `selection` and that the config does not disable.
pub(super) fn render_components(
    files: &OverlayFs,
    resolution: &Resolution,
    assets: &[Asset],
    selection: &Selection,
) -> Vec<Component> {
    let renderer = Renderer {
        resolution,
        is_team_active: is_team_active(files, resolution),
        selection,
    };
    assets
        .iter()
        .filter_map(|asset| renderer.render_component(asset))
        .collect()
}

struct Renderer<'a> {
    resolution: &'a Resolution,
    is_team_active: bool,
    selection: &'a Selection,
}

impl Renderer<'_> {
    /// Returns `None` if the component of `asset` is not selected or is disabled.
    fn render_component(&self, asset: &Asset) -> Option<Component> {
        let install_path = asset.relative_path.trim_end_matches("/SKILL.md");
        let (directory_name, name) = install_path.trim_end_matches(".md").split_once('/')?;
        let kind = ComponentKind::from_directory_name(directory_name)?;
        if !self.is_included(kind, name) {
            return None;
        }

        Some(Component {
            id: ComponentId::new(kind, name),
            install_path: install_path.to_owned(),
            is_discovered: false,
            files: vec![PackFile {
                relative_path: asset.relative_path.to_owned(),
                content: self.render_template(asset.template).into(),
                mode: None,
                source_path: PathBuf::new(),
                is_symlinked: false,
            }],
        })
    }

    /// Whether the component `name` of `kind` is selected, and in no `disabled_*` list.
    fn is_included(&self, kind: ComponentKind, name: &str) -> bool {
        let disabled = &self.resolution.config.values.disabled;
        let is_disabled = match kind {
            ComponentKind::Command => {
                disabled.commands.contains(name)
                    || (name == REFLECT && disabled.skills.contains(name))
                    || (INTERVIEW_COMMANDS.contains(&name)
                        && !self.resolution.config.values.interview.enabled)
            }
            ComponentKind::Skill => disabled.skills.contains(name),
            _ => disabled.find_agent(name).is_some(),
        };
        self.selection.contains(kind, name) && !is_disabled
    }

    fn render_template(&self, template: &str) -> String {
        template
            .replace("{{loop}}", LOOP_PARTIAL.trim())
            .replace("{{capacity}}", CAPACITY_PARTIAL.trim())
            .replace("{{who}}", WHO_PARTIAL.trim())
            .lines()
            .filter_map(|line| self.render_line(line))
            .collect()
    }

    /// Returns `line` with its tags replaced and a newline appended, or `None` if it is omitted.
    fn render_line(&self, line: &str) -> Option<String> {
        let mut rendered_line = String::new();
        let mut remainder = line;
        while let Some((text, after_opening)) = remainder.split_once("{{")
            && let Some((tag, after_tag)) = after_opening.split_once("}}")
        {
            rendered_line += text;
            rendered_line += &self.render_tag(tag)?;
            remainder = after_tag;
        }
        Some(rendered_line + remainder + "\n")
    }

    /// Returns the replacement for `tag`, or `None` if its line is omitted.
    fn render_tag(&self, tag: &str) -> Option<String> {
        if let Some(skill_name) = tag.strip_prefix("skill ") {
            return self
                .is_included(ComponentKind::Skill, skill_name)
                .then(|| format!("`{skill_name}`"));
        }
        let interview = &self.resolution.config.values.interview;
        match tag {
            "lead" => return Some(format!("\"{}\"", self.find_agent_name(ORCHESTRATOR)?)),
            "max_questions" => return Some(interview.max_questions.to_string()),
            "interview_directory" => {
                return Some(quote_for_template(interview.output_directory.trim()));
            }
            _ => {}
        }
        Some(match self.find_agent_name(tag) {
            Some(name) => format!("`{name}`"),
            None => "you".to_owned(),
        })
    }

    /// Returns the name of the enabled agent for `role`, or else of that for its fallback role.
    fn find_agent_name(&self, role: &str) -> Option<&str> {
        if self.is_team_active
            && BUILT_IN_NAMES.contains(&role)
            && let Some(member) = self.resolution.team.members.get(role)
        {
            return Some(member.display_name_or_name());
        }
        match role {
            CRITIC if self.is_workflow_agent_enabled(CRITIC) => Some(CRITIC),
            SENIOR_FIXER if self.is_workflow_agent_enabled(SENIOR_FIXER) => Some(SENIOR_FIXER),
            CRITIC => self.find_agent_name("oracle"),
            "designer" => self.find_agent_name("fixer"),
            _ => None,
        }
    }

    fn is_workflow_agent_enabled(&self, name: &str) -> bool {
        self.is_included(ComponentKind::Agent, name)
            && self
                .resolution
                .agents()
                .get(name)
                .is_none_or(|agent| agent.is_enabled())
    }
}

/// Returns `text` as a JSON string in which OpenCode finds no shell line, argument or file to expand.
fn quote_for_template(text: &str) -> String {
    let mut quoted_text = serde_json::Value::from(text).to_string();
    for character in ['`', '$', '@'] {
        quoted_text = quoted_text.replace(character, &format!("\\u{:04x}", u32::from(character)));
    }
    quoted_text
}
