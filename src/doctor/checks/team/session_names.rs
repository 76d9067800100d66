//! Checks the names in `multiplexer` and `backgroundJobs`, where a typo silently selects nothing.

use itertools::Itertools;

use crate::diagnostic::{codes, find_unique_suggestion};
use crate::doctor::context::CheckContext;
use crate::doctor::findings::Findings;
use crate::host::ModelRef;
use crate::syntax::Origin;

pub(crate) fn check_session_names(context: &CheckContext, findings: &mut Findings) {
    let resolution = context.resolution;
    let config = &resolution.config;
    let mut report_typo = |name: &str, origin: Origin, suggestion: Option<&str>| {
        if let Some(suggestion) = suggestion {
            let diagnostic = codes::IGNORED_SETTING
                .report_at(origin, format!("`{name}` matches no agent of the team"))
                .with_help(format!("did you mean `{suggestion}`?"));
            findings.add(diagnostic);
        }
    };

    for item in config
        .values
        .tui
        .multiplexer
        .agents
        .iter()
        .flat_map(|list| list.iter())
    {
        let name = item.trim_start_matches('!');
        if resolution.find_agent(name).is_none() {
            let names = resolution.agents().keys().map(String::as_str);
            report_typo(
                name,
                item.origin().clone(),
                find_unique_suggestion(name, names),
            );
        }
    }

    let Some(limits) = config.merged.get_path(&["backgroundJobs", "concurrency"]) else {
        return;
    };
    let models = resolution
        .agents()
        .values()
        .filter_map(|agent| agent.model());
    let models = models.map(ModelRef::parse).collect_vec();
    for (name, limit) in limits
        .get("providerConcurrency")
        .into_iter()
        .flat_map(|map| map.entries())
    {
        let providers = models.iter().map(ModelRef::provider).unique();
        if !providers.clone().contains(&name) {
            report_typo(
                name,
                limit.key_origin(),
                find_unique_suggestion(name, providers),
            );
        }
    }
    // Similar IDs are usually different models, so only a missing provider is reported.
    for (name, limit) in limits
        .get("modelConcurrency")
        .into_iter()
        .flat_map(|map| map.entries())
    {
        let model = models.iter().find(|model| model.model_name() == name);
        report_typo(
            name,
            limit.key_origin(),
            model.map(|model| model.id.as_str()),
        );
    }
}
