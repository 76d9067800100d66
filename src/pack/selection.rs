//! The components that `--only` selects.

use std::collections::BTreeSet;

use super::component::{ComponentId, ComponentKind};
use crate::diagnostic::format_suggestion;

/// A set of selectors, each a whole kind such as `skills` or one component such as
/// `agents/reviewer`. The empty set selects everything.
#[derive(Clone, Debug, Default)]
pub(crate) struct Selection(pub(crate) BTreeSet<String>);

impl Selection {
    /// Parses one value of `--only` into the spelling that the lock file stores. The error is a
    /// suggestion for an unknown kind.
    pub(crate) fn parse_selector(text: &str) -> Result<String, String> {
        let (kind_name, suffix) = text.split_at(text.find('/').unwrap_or(text.len()));
        let kinds = ComponentKind::WITH_DIRECTORY.into_iter().chain([
            ComponentKind::Mcp,
            ComponentKind::Config,
            ComponentKind::Bridge,
        ]);
        if let Some(kind) = kinds.clone().find(|kind| kind.matches_name(kind_name)) {
            return Ok(format_kind_selector(kind) + suffix);
        }

        let selectors: Vec<_> = kinds.map(format_kind_selector).collect();
        Err(format_suggestion(
            kind_name,
            selectors.iter().map(String::as_str),
        ))
    }

    pub(super) fn selectors(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    /// Whether there is no selector, so that everything is selected.
    pub(super) fn is_unrestricted(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether the component `name` of `kind` is selected.
    pub(crate) fn contains(&self, kind: ComponentKind, name: &str) -> bool {
        self.is_unrestricted()
            || self
                .selectors()
                .any(|selector| matches_selector(selector, kind, name))
    }

    pub(super) fn contains_component(&self, id: &ComponentId) -> bool {
        self.contains(id.kind, &id.name)
    }

    /// Whether a selector matches `id`. Unlike [`Self::contains_component`], it is `false` if there
    /// is none.
    pub(super) fn names_component(&self, id: &ComponentId) -> bool {
        !self.is_unrestricted() && self.contains_component(id)
    }

    /// Returns the `component_selectors` that this selection does not name.
    pub(crate) fn subtract_from(&self, component_selectors: &BTreeSet<String>) -> Self {
        let mut remaining_selectors = component_selectors.clone();
        remaining_selectors.retain(|selector| {
            let kind_selector = selector.split('/').next().unwrap_or_default();
            !self.0.contains(selector) && !self.0.contains(kind_selector)
        });
        Self(remaining_selectors)
    }

    /// Whether all components of `kind` are selected.
    pub(crate) fn contains_kind(&self, kind: ComponentKind) -> bool {
        self.contains(kind, "")
    }

    /// Selects the component `name` of `kind` too. An unrestricted selection stays unrestricted.
    pub(super) fn insert(&mut self, kind: ComponentKind, name: &str) {
        if !self.is_unrestricted() {
            self.0
                .insert(format_selector(&ComponentId::new(kind, name)));
        }
    }

    /// Returns what either this selection or `previous_selectors` selects. A later `--only` extends
    /// an earlier one in this way, so that it never uninstalls anything.
    pub(crate) fn union(&self, previous_selectors: &BTreeSet<String>) -> Self {
        if self.is_unrestricted() || previous_selectors.is_empty() {
            return Self::default();
        }
        Self(&self.0 | previous_selectors)
    }
}

/// Whether `selector` selects the component `name` of `kind`.
pub(super) fn matches_selector(selector: &str, kind: ComponentKind, name: &str) -> bool {
    let (kind_name, selected_name) = selector.split_once('/').unwrap_or((selector, name));
    kind.matches_name(kind_name) && selected_name == name
}

/// Returns the selector for the component `id` alone.
pub(super) fn format_selector(id: &ComponentId) -> String {
    format!("{}/{}", format_kind_selector(id.kind), id.name)
}

/// Returns the selector for all components of `kind`.
fn format_kind_selector(kind: ComponentKind) -> String {
    if ComponentKind::WITH_DIRECTORY.contains(&kind) {
        format!("{}s", kind.as_str())
    } else {
        kind.as_str().to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_selection(selector: &str) -> Selection {
        Selection([selector.to_owned()].into())
    }

    #[test]
    fn selector_in_either_number_parses_to_stored_spelling() {
        for (text, expected) in [
            ("agent/a", "agents/a"),
            ("skills", "skills"),
            ("mcps", "mcp"),
        ] {
            assert_eq!(Selection::parse_selector(text).as_deref(), Ok(expected));
        }
    }

    #[test]
    fn component_selector_excludes_rest_of_kind() {
        let selection = create_selection("agents/a");
        assert!(selection.contains(ComponentKind::Agent, "a"));
        assert!(!selection.contains(ComponentKind::Agent, "b"));
        assert!(!selection.contains_kind(ComponentKind::Agent));
    }

    #[test]
    fn union_with_unrestricted_selection_is_unrestricted() {
        let selection = create_selection("agents");
        assert!(selection.union(&BTreeSet::new()).is_unrestricted());
        assert!(Selection::default().union(&selection.0).is_unrestricted());
    }
}
