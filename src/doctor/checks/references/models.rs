//! Checks that each model ID is well formed and names a model of an enabled provider.

use super::model_support::{
    check_connection, check_model_support, check_variant, report_outdated_presets,
};
use super::model_uses::{ModelId, ModelUse, collect_model_uses};
use crate::catalog::{Catalog, Model};
use crate::diagnostic::{Diagnostic, find_unique_suggestion};
use crate::doctor::context::CheckContext;
use crate::doctor::declaration::declare_checks;
use crate::doctor::findings::Findings;
use crate::doctor::raw_config::{find_literal, get_literal, has_placeholder};
use crate::doctor::typos::{has_same_version, may_be_distinct_name};
use crate::host::{Host, PolicyAction};
use crate::syntax::Origin;
use crate::text::format_list;

declare_checks! {
    MALFORMED_MODEL = Warning "malformed-model",
        "A model is not written as `provider/model`",
        "v1 fails when the agent is first used, and v2 drops the model and uses the session's. \
         `provider/model#variant` is v2's own syntax, and works only under `agents` in its config.";
    UNKNOWN_MODEL = Warning "unknown-model",
        "A provider has no such model",
        "OpenCode does not check a model until it is used, and IDs are case-sensitive. The ID is \
         looked up in the catalog that `omos models` searches. Without one, it is compared with \
         the IDs that OpenCode's config declares. An unknown provider is not reported, since a plugin may provide it.";
    DISABLED_PROVIDER = Warning "disabled-provider",
        "A model's provider is disabled",
        "`enabled_providers` omits it, or `disabled_providers` lists it, so every call to the \
         model fails.";
}

/// Checks every model of the configuration. The problems of the inactive presets become one finding,
/// except for typos, which have a fix.
pub(crate) fn check_models(context: &CheckContext, findings: &mut Findings) {
    let uses = collect_model_uses(context);
    if uses.is_empty() {
        return;
    }

    let checker = ModelChecker::new(context);
    let mut inactive_problems = Vec::new();
    findings.merge_repeats(|findings| {
        for model_use in &uses {
            let start_index = findings.items.len();
            checker.check_model_use(model_use, findings);
            if !model_use.is_active {
                let problems = findings.items.extract_if(start_index.., |finding| {
                    finding.diagnostic.suggestion.is_none()
                        && finding.diagnostic.check != &MALFORMED_MODEL
                });
                inactive_problems.extend(problems.map(|finding| (model_use, finding.diagnostic)));
            }
        }
    });
    report_outdated_presets(inactive_problems, findings);
    if let Err(reason) = &checker.catalog.source {
        findings.skip_check(
            &UNKNOWN_MODEL,
            format!("{reason}, which also shows deprecated models, variants and connections"),
        );
    }
}

/// Checks those models of the configuration whose use `is_selected`, each on its own.
pub(crate) fn check_selected_models(
    context: &CheckContext,
    is_selected: impl Fn(&ModelUse) -> bool,
    findings: &mut Findings,
) {
    let mut uses = collect_model_uses(context);
    uses.retain(is_selected);
    if uses.is_empty() {
        return;
    }
    let checker = ModelChecker::new(context);
    findings.merge_repeats(|findings| {
        for model_use in &uses {
            checker.check_model_use(model_use, findings);
        }
    });
}

struct ModelChecker<'a> {
    context: &'a CheckContext<'a>,
    catalog: Catalog,
}

impl<'a> ModelChecker<'a> {
    fn new(context: &'a CheckContext<'a>) -> Self {
        let catalog = Catalog::load(&context.files.env, context.inventory.host);
        Self { context, catalog }
    }

    fn check_model_use(&self, model_use: &ModelUse, findings: &mut Findings) {
        let Some(id) = self.parse_model_id(model_use, findings) else {
            return;
        };

        if let Some(suggestion) = self.find_intended_provider(id) {
            // An extra letter may be deliberate, and the fix would send the work to another
            // company.
            let is_fix_safe = !id.provider.contains(suggestion)
                && !may_be_distinct_name(id.provider, suggestion)
                && self.is_fully_known(suggestion);
            let diagnostic = UNKNOWN_MODEL
                .report_at(
                    id.origin,
                    format!("there is no provider called `{}`", id.provider),
                )
                .with_suggestion(id.provider, [suggestion], "");
            findings.add_typo_if(is_fix_safe, diagnostic, id.provider);
        } else if model_use.is_active
            && let Some(diagnostic) = check_provider_is_enabled(self.context.inventory.host, id)
        {
            findings.add(diagnostic);
        } else {
            if model_use.is_active {
                findings.extend(check_connection(&self.catalog, id));
            }
            match self.catalog.find_model(id.text) {
                Some(model) => findings.extend(check_model_support(model, model_use, id)),
                None => self.report_missing_model(model_use, id, findings),
            }
        }

        let version = self.context.inventory.version;
        if let Some(node) = &model_use.variant
            && let Some(variant) = get_literal(node)
            && !self
                .catalog
                .find_model(id.text)
                .is_some_and(Model::is_deprecated)
            && let Some(diagnostic) =
                check_variant(&self.catalog, version, id, variant, &node.origin)
        {
            findings.add_typo(diagnostic, variant);
        }
    }

    /// Whether all the models of `provider` are known. Without a catalog, an entry that names no
    /// package or URL only extends a built-in provider, and may itself contain the typo.
    fn is_fully_known(&self, provider: &str) -> bool {
        self.catalog.has_source()
            || self
                .catalog
                .find_provider(provider)
                .is_some_and(|entry| entry.has_endpoint)
    }

    /// Returns the ID of `model_use` if it can be looked up, and reports it if it is malformed.
    fn parse_model_id<'m>(
        &self,
        model_use: &'m ModelUse,
        findings: &mut Findings,
    ) -> Option<ModelId<'m>> {
        let origin = &model_use.id.origin;
        let text = get_literal(&model_use.id)?;
        // Other checks report placeholders.
        let is_placeholder = ["<", "${", "{{"].iter().any(|mark| text.contains(mark));
        if text.is_empty() || is_placeholder || has_placeholder(text) {
            return None;
        }

        let (provider, model) = text.split_once('/').unwrap_or_default();
        if provider.is_empty() || model.is_empty() {
            findings.add(self.report_missing_provider(text, origin));
        } else if text.trim() != text {
            let diagnostic = MALFORMED_MODEL
                .report_at(origin, format!("the model `{text}` has a space at one end"))
                .with_suggestion(text, [text.trim()], "delete the space");
            findings.add_typo(diagnostic, text);
        } else if model
            .split_once(',')
            .is_some_and(|(_, rest)| rest.contains('/'))
        {
            findings.add(
                MALFORMED_MODEL
                    .report_at(origin, format!("`{text}` is read as one model"))
                    .with_help("write a list, with each model in quotes of its own"),
            );
        } else if let Some((model, variant)) = model.split_once('#') {
            if !self.accepts_inline_variant(model_use) {
                let help = format!("write `{provider}/{model}`, and set `variant` to `{variant}`");
                findings.add(
                    MALFORMED_MODEL
                        .report_at(
                            origin,
                            format!("the variant cannot be part of `{text}` here"),
                        )
                        .with_help(help),
                );
            }
        } else {
            return Some(ModelId {
                text,
                provider,
                model,
                origin,
            });
        }
        None
    }

    /// Whether `model#variant` is valid at `model_use`: on v2, and outside the team's config.
    fn accepts_inline_variant(&self, model_use: &ModelUse) -> bool {
        self.context.inventory.version.reads_v2_syntax()
            && !model_use.is_in_team_config
            && !model_use.is_discarded
    }

    fn report_missing_provider(&self, id: &str, origin: &Origin) -> Diagnostic {
        let help = match self.catalog.find_declaring_provider(id) {
            Some(provider) => format!("did you mean `{provider}/{id}`?"),
            None if id == "inherit" => {
                "delete `model`, and the agent follows the session".to_owned()
            }
            None => format!(
                "write `PROVIDER/{}`; `omos models` lists the IDs",
                id.trim_matches('/')
            ),
        };
        MALFORMED_MODEL
            .report_at(
                origin,
                format!("the model `{id}` is not written as `provider/model`"),
            )
            .with_help(help)
    }

    /// If the provider of `id` is unknown, returns a similarly named one that has the same model.
    fn find_intended_provider(&self, id: ModelId) -> Option<&str> {
        if self.catalog.find_provider(id.provider).is_some() {
            return None;
        }
        let suggestion = find_unique_suggestion(id.provider, self.catalog.provider_ids())?;
        let is_distinct = is_extension_of(id.provider, suggestion)
            || is_extension_of(suggestion, id.provider)
            || !has_same_version(id.provider, suggestion)
            || self.context.find_providing_plugin(id.provider).is_some();
        let has_model = self
            .catalog
            .find_provider(suggestion)?
            .models
            .contains_key(id.model);
        (has_model && !is_distinct).then_some(suggestion)
    }

    /// Reports `id`, which the catalog lacks, if it misspells a known model or its provider's list
    /// is complete.
    fn report_missing_model(&self, model_use: &ModelUse, id: ModelId, findings: &mut Findings) {
        let Some(provider) = self.catalog.find_provider(id.provider) else {
            return;
        };
        let offered_models = provider
            .models
            .values()
            .filter(|model| !model.is_deprecated());
        let similar_names = offered_models
            .map(Model::name)
            .filter(|name| has_same_version(name, id.model));
        let correction =
            find_unique_suggestion(id.model, similar_names).map(|name| &provider.models[name]);
        let is_list_complete = provider.is_listed
            || !provider.models.is_empty() && (self.catalog.has_source() || provider.is_custom);

        let diagnostic = UNKNOWN_MODEL
            .report_at(
                id.origin,
                format!("the provider has no model `{}`", id.text),
            )
            .with_consequence("calls to it fail");
        let Some(correction) = correction else {
            if provider.is_listed {
                findings.add(diagnostic.with_help(model_use.describe_replacement()));
            } else if is_list_complete {
                let names = format_list(provider.models.keys().map(String::as_str));
                findings.add(diagnostic.with_help(format!("OpenCode's config declares {names}")));
            }
            return;
        };

        // The catalog can be outdated, so only a change of case or a declared model is certain.
        let is_certain = correction.id.eq_ignore_ascii_case(id.text)
            || correction.is_declared && self.is_fully_known(id.provider);
        let is_fix_safe = is_certain && !may_be_distinct_name(id.text, &correction.id);
        let mut diagnostic = diagnostic.with_help(format!("did you mean `{}`?", correction.id));
        diagnostic.suggestion = Some(correction.id.clone());
        findings.add_typo_if(is_fix_safe, diagnostic, id.text);
    }
}

/// Whether `name` contains `base` and at least two more characters.
fn is_extension_of(name: &str, base: &str) -> bool {
    name.contains(base) && name.len() > base.len() + 1
}

/// Reports the provider of `id` if `enabled_providers` omits it, `disabled_providers` lists it, or
/// a policy denies it.
fn check_provider_is_enabled(host: &Host, id: ModelId) -> Option<Diagnostic> {
    let policies = host.collect_policies();
    let (origin, label) = if let Some(list) = host.find_setting("enabled_providers")
        && list.as_array().is_some()
        && find_literal(list, id.provider).is_none()
    {
        (list.key_origin(), "not in `enabled_providers`")
    } else if let Some(list) = host.find_setting("disabled_providers")
        && find_literal(list, id.provider).is_some()
    {
        (list.key_origin(), "in `disabled_providers`")
    } else {
        let statement = policies.find_denial(PolicyAction::Provider, id.provider)?;
        (statement.origin.clone(), "denied by this policy")
    };

    let message = format!("the provider `{}` is disabled", id.provider);
    Some(
        DISABLED_PROVIDER
            .report_at(id.origin, message)
            .with_related(origin, label)
            .with_help("enable it there, or choose another model"),
    )
}
