//! The tokens and costs of past model requests, from OpenCode's database.

mod database;
mod message;
mod report;

pub(crate) use database::{Database, find_database_path};
pub(crate) use report::{
    Grouping, PriceEstimator, Report, ReportRequest, Row, Totals, build_report,
};
