//! Measures the names and descriptions of agents and skills, which model requests include.

use crate::pack::component::{Component, ComponentId, ComponentKind};
use crate::pack::selection::format_selector;
use crate::syntax::{Source, frontmatter};

/// A component as a picker offers it.
pub(crate) struct ListedItem {
    pub(crate) kind: ComponentKind,
    /// The value of `--only` that selects the component.
    pub(crate) selector: String,
    pub(crate) description: String,
    /// The size of what each request includes, which is 0 unless it is a skill or a subagent.
    pub(crate) listing_bytes: usize,
}

impl ListedItem {
    /// Creates the item for an entry of the pack's config, which is not measured.
    pub(super) fn from_config_id(id: &ComponentId) -> Self {
        Self {
            kind: id.kind,
            selector: format_selector(id),
            description: "in opencode.json".to_owned(),
            listing_bytes: 0,
        }
    }

    pub(super) fn from_component(component: &Component) -> Self {
        let id = &component.id;
        let text = component
            .find_definition_file()
            .and_then(|file| file.read_text());
        let fields =
            text.and_then(|text| frontmatter::parse(&Source::new("", text)).frontmatter.ok());
        let get_field = |key| fields.as_ref().and_then(|fields| fields.get_str(key));
        let description = get_field("description").unwrap_or_default();

        let is_listed = match id.kind {
            ComponentKind::Agent => get_field("mode") != Some("primary"),
            kind => kind == ComponentKind::Skill && !description.is_empty(),
        };
        Self {
            kind: id.kind,
            selector: format_selector(id),
            description: description.to_owned(),
            listing_bytes: if is_listed {
                id.name.len() + description.len()
            } else {
                0
            },
        }
    }
}
