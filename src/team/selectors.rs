//! The `skills` and `mcps` lists, whose items are a name, `*`, or an exclusion `!name`.

use std::collections::HashSet;

use crate::config::model::{AgentConfig, NameList};
use crate::syntax::Origin;

#[derive(Clone, Debug)]
pub(super) struct Selector {
    pub(super) text: String,
    pub(super) origin: Origin,
}

impl Selector {
    fn new(text: &str, origin: &Origin) -> Self {
        Self {
            text: text.to_owned(),
            origin: origin.clone(),
        }
    }

    pub(super) fn is_wildcard(&self) -> bool {
        self.text == "*"
    }

    /// Returns `name` if the selector is `!name`.
    pub(super) fn excluded_name(&self) -> Option<&str> {
        self.text.strip_prefix('!')
    }
}

#[derive(Clone, Debug)]
pub(super) struct SelectorList {
    pub(super) selectors: Vec<Selector>,
    /// The location of the list itself.
    pub(super) origin: Origin,
}

impl SelectorList {
    pub(super) fn from_config(list: &NameList) -> Self {
        Self {
            selectors: convert_items(Some(list)),
            origin: list.origin().clone(),
        }
    }

    pub(super) fn from_defaults(items: &[&str]) -> Self {
        let selectors = items
            .iter()
            .map(|text| Selector::new(text, &Origin::DEFAULT))
            .collect();
        Self {
            selectors,
            origin: Origin::DEFAULT,
        }
    }

    pub(super) fn find_wildcard(&self) -> Option<&Selector> {
        self.selectors
            .iter()
            .find(|selector| selector.is_wildcard())
    }

    pub(super) fn build_matcher(&self) -> NameMatcher<'_> {
        NameMatcher {
            included: self
                .selectors
                .iter()
                .map(|selector| selector.text.as_str())
                .collect(),
            excluded: self
                .selectors
                .iter()
                .filter_map(Selector::excluded_name)
                .collect(),
        }
    }
}

/// Whether `list` selects `name`.
pub(crate) fn is_selected(list: &NameList, name: &str) -> bool {
    SelectorList::from_config(list)
        .build_matcher()
        .matches(name)
}

/// Tests names against a [`SelectorList`] in constant time.
pub(super) struct NameMatcher<'a> {
    included: HashSet<&'a str>,
    excluded: HashSet<&'a str>,
}

impl NameMatcher<'_> {
    /// Whether `name` is included and not excluded. The order of the selectors is irrelevant.
    pub(super) fn matches(&self, name: &str) -> bool {
        let is_included = self.included.contains("*") || self.included.contains(name);
        let is_excluded = self.excluded.contains("*") || self.excluded.contains(name);
        is_included && !is_excluded
    }
}

fn convert_items(list: Option<&NameList>) -> Vec<Selector> {
    let items = list.into_iter().flat_map(|list| list.iter());
    items
        .map(|item| Selector::new(item, item.origin()))
        .collect()
}

/// Returns the `skills` of `config`, or else `default_skills`, after applying `skills_add`,
/// `skills_remove` and `skills_include_local`, which adds `local_skills`.
pub(super) fn build_skill_selectors(
    config: &AgentConfig,
    default_skills: &[&str],
    local_skills: &[String],
) -> SelectorList {
    let mut list = match &config.skills {
        Some(skills) => SelectorList::from_config(skills),
        None => SelectorList::from_defaults(default_skills),
    };
    let removals = convert_items(config.skills_remove.as_ref());
    let mut additions = convert_items(config.skills_add.as_ref());
    if let Some(flag) = &config.skills_include_local
        && flag.value
    {
        additions.extend(
            local_skills
                .iter()
                .map(|name| Selector::new(name, flag.origin())),
        );
    }

    // An addition is skipped if the skill is removed, already listed, or excluded by the list.
    let mut skipped_items: HashSet<_> = removals
        .iter()
        .map(|removal| removal.text.clone())
        .collect();
    list.selectors
        .retain(|selector| !skipped_items.contains(&selector.text));
    for selector in &list.selectors {
        skipped_items.insert(selector.text.trim_start_matches('!').to_owned());
        skipped_items.insert(selector.text.clone());
    }
    for addition in additions {
        if skipped_items.insert(addition.text.clone()) {
            list.selectors.push(addition);
        }
    }

    // A wildcard would still select a removed skill.
    if list.find_wildcard().is_some() {
        for removal in removals {
            if removal.excluded_name().is_none() {
                list.selectors.push(Selector::new(
                    &format!("!{}", removal.text),
                    &removal.origin,
                ));
            }
        }
    }
    list
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::syntax::Node;

    fn list_skills(entry: Value) -> Vec<String> {
        let config = AgentConfig::new(&Node::built_in(entry));
        let list = build_skill_selectors(&config, &["default"], &["local".to_owned()]);
        list.selectors
            .into_iter()
            .map(|selector| selector.text)
            .collect()
    }

    #[test]
    fn skill_selectors_with_additions_extend_defaults() {
        let entry = json!({"skills_add": ["a", "default"], "skills_include_local": true});
        assert_eq!(list_skills(entry), ["default", "a", "local"]);
    }

    #[test]
    fn skill_selectors_removal_with_wildcard_adds_exclusion() {
        let entry = json!({"skills": ["*", "a"], "skills_remove": ["a"]});
        assert_eq!(list_skills(entry), ["*", "!a"]);
    }

    #[test]
    fn matcher_exclusion_before_wildcard_excludes_name() {
        let list = SelectorList::from_defaults(&["!a", "*"]);
        assert!(!list.build_matcher().matches("a"));
        assert!(list.build_matcher().matches("b"));
    }
}
