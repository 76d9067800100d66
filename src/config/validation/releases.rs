//! Applies the rules of the plugin's release to the keys of a file.

use super::{KEY_IS_IGNORED, SETTING_IS_IGNORED, Validator, messages};
use crate::config::schema::{Handling, InvalidValuePolicy, ObjectSchema, ReleaseRule, ValueFilter};
use crate::diagnostic::{Diagnostic, Severity, codes};
use crate::plugin::Loader;
use crate::syntax::Node;

impl Validator {
    /// Checks `node`, which is the value of `key` in an object with `schema`.
    pub(super) fn check_entry(
        &mut self,
        key: &str,
        node: &Node,
        schema: &ObjectSchema,
        policy: InvalidValuePolicy,
    ) -> Option<Node> {
        let field_policy = schema
            .find_field(key)
            .and_then(|field| field.invalid_policy);
        let mut policy = field_policy.unwrap_or(policy);
        let rules = schema.list_release_rules(self.loader, key);

        for rule in rules.iter().filter(|rule| rule.matches_value(node)) {
            match rule.handling {
                Handling::ReadAs(value_type) => return self.check_value(node, &value_type, policy),
                Handling::SkipFileIfInvalid => policy = InvalidValuePolicy::SkipFile,
                Handling::Deprecate(consequence) => {
                    self.report(self.diagnose_rule(rule, node), consequence);
                    break;
                }
                Handling::Drop => {
                    self.report(self.diagnose_rule(rule, node), KEY_IS_IGNORED);
                    return None;
                }
                Handling::SkipFile => {
                    self.skip_file(self.diagnose_rule(rule, node));
                    return None;
                }
                Handling::Refuse => {
                    self.refuse_key(rule, node)?;
                    policy = InvalidValuePolicy::DropKey;
                    break;
                }
            }
        }

        let value = self.check_schema_entry(key, node, schema, policy)?;
        self.drop_unsupported_items(node, value, &rules)
    }

    /// Reports `node`, which `rule` refuses. Returns `None` if the plugin does not start. If its
    /// release is only assumed, it may be an older one that reads the key, so the key is kept.
    fn refuse_key(&mut self, rule: &ReleaseRule, node: &Node) -> Option<()> {
        let mut diagnostic = self.diagnose_rule(rule, node);
        diagnostic.check = &codes::REFUSED_KEY;
        if matches!(self.loader, Loader::AssumedPlugin(_)) {
            let consequence = "the installed release is unknown; with that one or a later one, \
                               the plugin does not start";
            self.report(diagnostic.with_severity(Severity::Warning), consequence);
            return Some(());
        }

        self.is_refused = true;
        let error = diagnostic.with_severity(Severity::Error).mark_blocking();
        self.report(error, "the plugin does not start, and registers no agent");
        None
    }

    /// Returns `value`, the validated copy of `raw_value`, without the list items that `rules`
    /// drop. Returns `None` if they drop every item.
    fn drop_unsupported_items(
        &mut self,
        raw_value: &Node,
        mut value: Node,
        rules: &[&ReleaseRule],
    ) -> Option<Node> {
        for (index, item) in raw_value.items().iter().enumerate() {
            let Some(rule) = rules.iter().find(|rule| rule.matches_item(item)) else {
                continue;
            };
            let diagnostic = self.diagnose_rule(rule, item);
            self.visit_child(index.to_string(), |validator| {
                validator.report(diagnostic, SETTING_IS_IGNORED);
            });
            value
                .as_array_mut()?
                .retain(|kept| !rule.matches_item(kept));
        }
        let is_emptied = value.items().is_empty() && !raw_value.items().is_empty();
        (!is_emptied).then_some(value)
    }

    /// Returns the diagnostic for `node`, the value or a list item at the current path, which
    /// `rule` matches.
    fn diagnose_rule(&self, rule: &ReleaseRule, node: &Node) -> Diagnostic {
        let Self { path, loader, .. } = self;
        let value = messages::format_value(node);
        let (subject, origin) = match rule.values {
            ValueFilter::Any => (format!("`{path}`"), node.key_origin()),
            ValueFilter::OneOf(_) | ValueFilter::Matching(_) => {
                (format!("{value} as `{path}`"), node.origin.clone())
            }
            ValueFilter::Items(_) | ValueFilter::ItemsMatching(_) => {
                (format!("{value} in `{path}`"), node.origin.clone())
            }
        };
        let message = match (rule.releases.start, rule.releases.end) {
            (Some(start), _) => format!("plugin {start} removed support for {subject}"),
            (None, Some(end)) => format!("{subject} needs plugin {end}, but this is {loader}"),
            (None, None) => format!("the plugin does not accept {subject}"),
        };

        let help = rule.help.unwrap_or("delete it, or upgrade the plugin");
        let mut diagnostic = codes::RETIRED_KEY
            .report_at(origin, message)
            .with_help(help);
        diagnostic.is_removable = rule.is_removable;
        diagnostic
    }
}
