//! Formats the prices and limits of models, and the state of the catalog.

use std::time::Duration;

use crate::catalog::{Catalog, Model, Prices, REFRESH_HINT};
use crate::cli::ui::{Cell, Table, Ui};
use crate::env::Env;
use crate::host::ModelRef;
use crate::text::pluralize;

const HOUR: Duration = Duration::from_hours(1);
const DAY: Duration = Duration::from_hours(24);
/// Models are retired monthly, so an older catalog is likely to be wrong.
const MAX_FRESH_AGE: Duration = Duration::from_hours(14 * 24);

/// Explains what [`format_prices`] prints.
pub(super) const PRICE_UNIT: &str = "Prices are input / output, in USD per million tokens.";

/// Formats the input and the output price, or returns an empty string for `None`.
pub(super) fn format_prices(prices: Option<&Prices>) -> String {
    let round_price = |price: f64| (price * 1000.0).round() / 1000.0;
    match prices {
        None => String::new(),
        Some(prices) if prices.is_free() => "free".to_owned(),
        Some(prices) => format!(
            "${}/${}",
            round_price(prices.input),
            round_price(prices.output)
        ),
    }
}

/// Formats the prices of the model `id`, or returns an empty string if `catalog` has none.
pub(super) fn format_model_prices(catalog: &Catalog, id: &str) -> String {
    format_prices(catalog.find_model(id).and_then(Model::prices))
}

/// Formats `count` with at most four digits, such as `950`, `12.3k` or `1.0M`.
pub(super) fn format_token_count(count: u64) -> String {
    for (unit_size, suffix) in [(1e9, "B"), (1e6, "M"), (1e3, "k")] {
        let scaled = count as f64 / unit_size;
        if scaled >= 0.9995 {
            let precision = usize::from(scaled < 99.95);
            return format!("{scaled:.precision$}{suffix}");
        }
    }
    count.to_string()
}

/// Returns a sentence on where `catalog` comes from and how old it is, or on why there is none.
pub(super) fn describe_catalog(env: &Env, catalog: &Catalog) -> String {
    let source = match &catalog.source {
        Ok(source) => source,
        Err(reason) => return reason.clone(),
    };
    let age = source.read_age().unwrap_or_default();
    let age_label = if age < HOUR {
        "less than an hour".to_owned()
    } else if age < 2 * DAY {
        pluralize(age.div_duration_f64(HOUR) as usize, "hour")
    } else {
        pluralize(age.div_duration_f64(DAY) as usize, "day")
    };

    if !source.is_host_list {
        return format!(
            "the catalog {} is {age_label} old",
            env.display_path(&source.path)
        );
    }
    let description = format!("the catalog is OpenCode's own list, {age_label} old");
    if age > MAX_FRESH_AGE {
        return format!("{description}; {REFRESH_HINT}");
    }
    description
}

/// Prints each agent of `team` with its model and that model's prices.
pub(super) fn print_team_models(ui: &Ui, catalog: &Catalog, team: &[(&str, ModelRef)]) {
    let mut table = Table::with_header(&["AGENT", "MODEL", "PRICE"]);
    for (agent, model) in team {
        table.add_row([
            Cell::bold(agent),
            model.to_string().into(),
            format_model_prices(catalog, &model.id).into(),
        ]);
    }
    ui.print_table(&table);
    ui.print_line(PRICE_UNIT);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn token_count_near_unit_boundary_has_at_most_four_digits() {
        let labels =
            [0, 999, 1000, 99_949, 128_000, 999_999, 2_500_000_000].map(format_token_count);
        assert_eq!(
            labels,
            ["0", "999", "1.0k", "99.9k", "128k", "1.0M", "2.5B"]
        );
    }
}
