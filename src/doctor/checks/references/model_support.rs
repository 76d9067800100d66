//! Checks that a model in the catalog is still offered, is connected, has the selected variant and
//! can do its agent's work.

use itertools::Itertools;

use super::model_uses::{ModelId, ModelUse};
use crate::catalog::{Catalog, Model};
use crate::diagnostic::{Diagnostic, find_unique_suggestion};
use crate::doctor::declaration::declare_checks;
use crate::doctor::findings::Findings;
use crate::host::Version;
use crate::syntax::Origin;
use crate::team::OBSERVER;
use crate::text::{format_list, pluralize};

declare_checks! {
    DEPRECATED_MODEL = Warning "deprecated-model",
        "A model is deprecated",
        "OpenCode does not offer a model that the catalog marks as deprecated. \
         `omos preset upgrade` proposes a successor.";
    OUTDATED_PRESET = Warning "outdated-preset",
        "Presets that are not selected use models that would not work",
        "This one finding stands for every missing, deprecated or unsuitable model, and every \
         unknown variant, in the inactive presets. `--format full` shows each location.";
    DISCONNECTED_PROVIDER = Warning "disconnected-provider",
        "A model's provider is not connected",
        "The provider is not in the list that OpenCode last reported, or on v1 has no login, no \
         variable with a key and no entry in OpenCode's config. Only the models that apply under \
         the selected preset are checked.";
    UNSUITABLE_MODEL = Warning "unsuitable-model",
        "A model cannot do its agent's work",
        "An agent needs a model that calls tools, and the observer needs one that reads images.";
    UNKNOWN_VARIANT = Warning "unknown-variant",
        "A model has no such variant",
        "v1 ignores an unknown variant, and v2 fails the call. The variants are those in the \
         catalog and those under `provider.P.models.M.variants`. If the catalog does not have them, \
         only typos of a usual or declared name are reported.";
}

const COMMON_VARIANTS: &[&str] = &[
    "none", "minimal", "low", "medium", "high", "xhigh", "max", "default", "thinking", "adaptive",
    "fast", "ultra",
];
/// OpenCode's agents that only write text.
const AGENTS_WITHOUT_TOOLS: [&str; 3] = ["title", "summary", "compaction"];

/// Reports `model`, which `model_use` names as `id`, if it is deprecated or unfit for its agent.
pub(super) fn check_model_support(
    model: &Model,
    model_use: &ModelUse,
    id: ModelId,
) -> Option<Diagnostic> {
    if model.is_deprecated() {
        let diagnostic = DEPRECATED_MODEL
            .report_at(id.origin, format!("`{}` is deprecated", id.text))
            .with_consequence("OpenCode no longer offers it");
        return Some(diagnostic.with_help(model_use.describe_replacement()));
    }

    let agent = model_use
        .agent
        .as_deref()
        .filter(|name| !AGENTS_WITHOUT_TOOLS.contains(name))?;
    let missing_ability = if model.calls_tools == Some(false) {
        "call tools"
    } else if agent == OBSERVER && model.reads_images() == Some(false) {
        "read images"
    } else {
        return None;
    };
    let message = format!(
        "`{}` cannot {missing_ability}, which `{agent}` must",
        id.text
    );
    Some(
        UNSUITABLE_MODEL
            .report_at(id.origin, message)
            .with_help("choose another model; `omos models` lists them"),
    )
}

pub(super) fn check_connection(catalog: &Catalog, id: ModelId) -> Option<Diagnostic> {
    if catalog.is_connected(id.provider) != Some(false) {
        return None;
    }
    let diagnostic = DISCONNECTED_PROVIDER
        .report_at(
            id.origin,
            format!("the provider `{}` is not connected", id.provider),
        )
        .with_consequence("calls to its models fail")
        .with_help("sign in with `opencode auth login`; if you have, run `omos models --refresh`");
    Some(diagnostic)
}

/// Reports `variant`, which is at `origin`, if the model `id` is known not to have it, or if it is
/// a typo.
pub(super) fn check_variant(
    catalog: &Catalog,
    version: Version,
    id: ModelId,
    variant: &str,
    origin: &Origin,
) -> Option<Diagnostic> {
    let model = catalog.find_model(id.text);
    let variants = model.and_then(|model| model.variants.as_ref());
    let names = variants.into_iter().flatten().map(String::as_str);
    if variant.is_empty() || variant == "default" || names.clone().contains(variant) {
        return None;
    }

    let consequence = if version.fails_on_unknown_variant() {
        "OpenCode v2 fails the call"
    } else {
        "OpenCode v1 ignores it"
    };
    let diagnostic = UNKNOWN_VARIANT
        .report_at(origin, format!("`{}` has no variant `{variant}`", id.text))
        .with_consequence(consequence);
    // OpenCode derives further variants for a declared model, from its package and its name.
    let is_list_complete = variants.is_some() && model.is_some_and(|model| !model.is_declared);
    if is_list_complete {
        let help = match format_list(names.clone()) {
            list if list.is_empty() => "delete `variant`: this model has none".to_owned(),
            list => format!("use one of {list}"),
        };
        // `xhigh` is close to `high`, but is another level and not a typo.
        let candidates = names.filter(|_| !COMMON_VARIANTS.contains(&variant));
        return Some(match find_unique_suggestion(variant, candidates) {
            Some(name) => diagnostic.with_suggestion(variant, [name], ""),
            None => diagnostic.with_help(help),
        });
    }

    let has_variants = names.clone().next().is_some();
    let known_names = names.chain(COMMON_VARIANTS.iter().copied());
    if COMMON_VARIANTS.contains(&variant)
        || !has_variants && find_unique_suggestion(variant, known_names.clone()).is_none()
    {
        return None;
    }
    let help = "declare it under the model's `variants`, or use one of those";
    Some(diagnostic.with_suggestion(variant, known_names, help))
}

/// Adds `problems`, each with the inactive preset that it is in, to `findings` as one finding.
pub(super) fn report_outdated_presets(
    problems: Vec<(&ModelUse, Diagnostic)>,
    findings: &mut Findings,
) {
    let [(_, first), others @ ..] = &problems[..] else {
        return;
    };
    let presets: Vec<_> = problems
        .iter()
        .filter_map(|(model_use, _)| model_use.preset.as_deref())
        .unique()
        .collect();
    let models: Vec<_> = problems
        .iter()
        .filter_map(|(model_use, _)| model_use.id.as_str())
        .unique()
        .collect();
    let message = format!(
        "{} would not work in the inactive {} {}: {}",
        pluralize(models.len(), "model"),
        if presets.len() == 1 {
            "preset"
        } else {
            "presets"
        },
        format_list(presets),
        format_list(models),
    );
    let mut diagnostic = OUTDATED_PRESET
        .report_at(first.location.clone(), message)
        .with_help(
            "`omos preset upgrade` replaces retired models; `--format full` shows each problem",
        );
    diagnostic
        .related
        .push((first.location.clone(), first.message.clone()));
    diagnostic.repeats = others
        .iter()
        .map(|(_, other)| (other.location.clone(), other.message.clone()))
        .collect();
    findings.add(diagnostic);
}
