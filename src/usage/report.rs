//! Sums requests by agent, model, day, session or project.

use std::collections::{BTreeSet, HashMap};
use std::fmt::Write;
use std::path::Path;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::database::{Database, Request};
use crate::catalog::{Model, TokenCounts};
use crate::error::Result;
use crate::git;

const UNKNOWN_KEY: &str = "(unknown)";
/// The longest chain of parent sessions that is followed, which also ends a cycle.
const MAX_SESSION_DEPTH: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub(crate) enum Grouping {
    Agent,
    Model,
    Day,
    /// Each top-level session, with its subagents
    Session,
    /// The repository or directory in which a session started
    Project,
}

pub(crate) struct ReportRequest<'a> {
    pub(crate) grouping: Grouping,
    pub(crate) since: Option<Timestamp>,
    /// Determines where a day starts.
    pub(crate) time_zone: TimeZone,
    pub(crate) estimator: Option<PriceEstimator<'a>>,
}

/// The model that a preset gives each agent, by the agent's name. `Err` has the ID of a model that
/// has no price.
pub(crate) type PriceEstimator<'a> = HashMap<String, Result<&'a Model, String>>;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Totals {
    pub(crate) request_count: u64,
    pub(crate) tokens: TokenCounts,
    /// In USD, as OpenCode recorded it.
    pub(crate) cost: f64,
    /// The estimate for those of the requests that the preset's models have prices for, if any.
    pub(crate) preset_cost: Option<f64>,
}

pub(crate) struct Row {
    pub(crate) key: String,
    /// The title of the session, if the rows are sessions.
    pub(crate) title: Option<String>,
    pub(crate) totals: Totals,
}

#[derive(Default)]
pub(crate) struct Report {
    /// Days are in order of time. Other rows are in order of cost, the highest first.
    pub(crate) rows: Vec<Row>,
    pub(crate) total: Totals,
    /// The preset's models that a request needed a price for, and that have none.
    pub(crate) unpriced_models: BTreeSet<String>,
    /// The number of messages that cannot be parsed, and are not counted.
    pub(crate) invalid_count: usize,
}

impl Totals {
    fn add(&mut self, other: &Self) {
        self.request_count += other.request_count;
        self.tokens.add(&other.tokens);
        self.cost += other.cost;
        if let Some(cost) = other.preset_cost {
            *self.preset_cost.get_or_insert_default() += cost;
        }
    }

    /// The share of prompt tokens that came from the cache, or `None` if there were none.
    pub(crate) fn compute_cache_hit_rate(&self) -> Option<f64> {
        let prompt_count = self.tokens.count_prompt_tokens();
        (prompt_count > 0).then(|| self.tokens.cache_read as f64 / prompt_count as f64)
    }

    pub(crate) fn count_all_tokens(&self) -> u64 {
        self.tokens
            .count_prompt_tokens()
            .saturating_add(self.tokens.count_completion_tokens())
    }
}

/// Sums the requests in `database` as `request` specifies.
pub(crate) fn build_report(database: &Database, request: &ReportRequest) -> Result<Report> {
    let mut report = Report::default();
    let mut totals_by_key = HashMap::<String, Totals>::new();
    let mut key = String::new();
    let since_ms = request.since.map_or(i64::MIN, Timestamp::as_millisecond);
    report.invalid_count = database.visit_requests(since_ms, |item| {
        let totals = Totals {
            request_count: 1,
            tokens: item.tokens,
            cost: item.cost,
            preset_cost: request
                .estimator
                .as_ref()
                .and_then(|estimator| estimate_cost(estimator, item, &mut report.unpriced_models)),
        };
        write_key(&mut key, database, request, item);
        match totals_by_key.get_mut(&key) {
            Some(sum) => sum.add(&totals),
            None => _ = totals_by_key.insert(key.clone(), totals),
        }
    })?;
    if request.grouping == Grouping::Project {
        totals_by_key = merge_by_repository(totals_by_key);
    }

    for (key, totals) in totals_by_key {
        let session = database
            .sessions
            .get(&key)
            .filter(|_| request.grouping == Grouping::Session);
        let title = session.map(|session| session.title.clone());
        report.rows.push(Row { key, title, totals });
    }
    report.rows.sort_by(|left, right| left.key.cmp(&right.key));
    if request.grouping != Grouping::Day {
        report
            .rows
            .sort_by(|Row { totals: left, .. }, Row { totals: right, .. }| {
                right
                    .cost
                    .total_cmp(&left.cost)
                    .then(right.count_all_tokens().cmp(&left.count_all_tokens()))
            });
    }
    for row in &report.rows {
        report.total.add(&row.totals);
    }
    Ok(report)
}

/// Returns what `request` would have cost under the preset, or `None` after adding its model to
/// `unpriced_models`. An agent that the preset gives no model keeps its recorded cost.
fn estimate_cost(
    estimator: &PriceEstimator,
    request: &Request,
    unpriced_models: &mut BTreeSet<String>,
) -> Option<f64> {
    match estimator.get(request.agent) {
        None => Some(request.cost),
        Some(Ok(model)) => model.compute_cost(&request.tokens),
        Some(Err(id)) => {
            if !unpriced_models.contains(id) {
                unpriced_models.insert(id.clone());
            }
            None
        }
    }
}

/// Replaces the content of `key` with the key of the row that `item` belongs to.
fn write_key(key: &mut String, database: &Database, request: &ReportRequest, item: &Request) {
    key.clear();
    match request.grouping {
        Grouping::Agent => key.push_str(item.agent),
        Grouping::Model => {
            if let Some((provider, name)) = item.model {
                key.extend([provider, "/", name]);
            }
        }
        Grouping::Day => {
            if let Ok(time) = Timestamp::from_millisecond(item.created_ms) {
                // Writing to a string cannot fail.
                let _ = write!(key, "{}", request.time_zone.to_datetime(time).date());
            }
        }
        Grouping::Session => key.push_str(find_root_session(database, item.session_id)),
        Grouping::Project => {
            if let Some(session) = database
                .sessions
                .get(find_root_session(database, item.session_id))
            {
                key.push_str(&session.directory);
            }
        }
    }
    if key.is_empty() {
        key.push_str(UNKNOWN_KEY);
    }
}

/// Returns the ID of the outermost existing ancestor of the session `id`, or `id` if it has none.
fn find_root_session<'a>(database: &'a Database, mut id: &'a str) -> &'a str {
    for _ in 0..MAX_SESSION_DEPTH {
        match database
            .sessions
            .get(id)
            .and_then(|session| session.parent_id.as_ref())
        {
            Some(parent_id) if database.sessions.contains_key(parent_id) => id = parent_id,
            _ => break,
        }
    }
    id
}

/// Merges the totals of the directories that are in one Git repository.
fn merge_by_repository(totals_by_directory: HashMap<String, Totals>) -> HashMap<String, Totals> {
    let mut merged = HashMap::<String, Totals>::new();
    for (directory, totals) in totals_by_directory {
        let path = Path::new(&directory);
        let root = git::find_root(path)
            .filter(|_| path.is_absolute())
            .unwrap_or(path);
        merged
            .entry(root.display().to_string())
            .or_default()
            .add(&totals);
    }
    merged
}
