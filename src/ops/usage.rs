//! Reports the tokens and costs of past sessions, and what a preset would have cost.

use std::collections::HashMap;

use jiff::civil::Date;
use jiff::{Span, Timestamp, ZonedDateTime};

use super::explain::list_team_agents;
use super::models::ensure_source;
use super::preset::resolve_with_preset;
use crate::catalog::Catalog;
use crate::config::agents::list_aliases;
use crate::error::{Context, Result};
use crate::fs::OverlayFs;
use crate::resolve::{Resolution, ResolveOptions};
use crate::team::ORCHESTRATOR;
use crate::usage::{self, Database, Grouping, PriceEstimator, Report, ReportRequest};

/// Parses the start of a report: a local date, a time with an offset, or a duration before now.
pub(crate) fn parse_start_time(text: &str) -> Result<Timestamp, &'static str> {
    let now = ZonedDateTime::now();
    let time = if let Ok(time) = text.parse::<Timestamp>() {
        return Ok(time);
    } else if let Ok(date) = text.parse::<Date>() {
        date.to_zoned_datetime(now.time_zone().clone()).ok()
    } else {
        text.parse::<Span>()
            .and_then(|span| now.checked_sub(span.abs()))
            .ok()
    };
    time.map(|time| time.timestamp())
        .ok_or("write a date such as 2027-01-31, or a duration such as 7d")
}

/// Sums the requests since `since` by `grouping`. If `preset_options` selects a preset, also prices
/// them on its models.
pub(crate) fn report_usage(
    files: &OverlayFs,
    grouping: Grouping,
    since: Option<Timestamp>,
    preset: Option<(&str, &ResolveOptions)>,
) -> Result<Report> {
    let env = &files.env;
    let resolution = preset
        .map(|(name, options)| resolve_with_preset(files, options, name))
        .transpose()?;
    let catalog = resolution
        .as_ref()
        .map(|resolution| Catalog::load(env, &resolution.host));
    let estimator = resolution
        .as_ref()
        .zip(catalog.as_ref())
        .map(build_estimator)
        .transpose()?;
    let request = ReportRequest {
        grouping,
        since,
        time_zone: jiff::tz::TimeZone::system(),
        estimator,
    };

    let path = usage::find_database_path(env)?;
    Database::open(&path)
        .and_then(|database| usage::build_report(&database, &request))
        .with_context(|| format!("cannot read {}", env.display_path(&path)))
}

/// Looks up the model of each team agent in `resolution`. An agent without one runs on the
/// orchestrator's. Fails if no model has a price because there is no catalog.
fn build_estimator<'a>(
    (resolution, catalog): (&Resolution, &'a Catalog),
) -> Result<PriceEstimator<'a>> {
    let inherited_id = resolution
        .find_agent(ORCHESTRATOR)
        .and_then(|agent| agent.model());
    let mut estimator = HashMap::new();
    for agent in list_team_agents(resolution) {
        let Some(id) = agent.model().or(inherited_id) else {
            continue;
        };
        let model = catalog
            .find_model(id)
            .filter(|model| model.prices().is_some());
        let member = resolution.team.find_member(&agent.name);
        let member_name = member.map_or(&agent.name, |member| &member.name);
        // Past sessions may have used any of the agent's names.
        for name in list_aliases(member_name).chain([member_name.as_str()]) {
            estimator
                .entry(name.to_owned())
                .or_insert_with(|| model.ok_or(id.to_owned()));
        }
        estimator.insert(agent.name.clone(), model.ok_or(id.to_owned()));
    }
    if estimator.values().all(Result::is_err) {
        ensure_source(catalog)?;
    }
    Ok(estimator)
}
