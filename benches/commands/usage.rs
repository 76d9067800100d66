//! Compares `omos usage` with ccusage on each database in `$OMOS_DATABASES`.

use std::fs;

use crate::jobs::{build_command_job, get_required_variable};
use crate::measure::Job;
use crate::peers::{get_peer_path, print_comparison, print_comparison_header};
use crate::support::Sandbox;

pub fn print_usage_table() {
    print_comparison_header();
    let entries = fs::read_dir(get_required_variable("OMOS_DATABASES")).unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "db"));
    paths.sort();

    for path in paths {
        let sandbox = Sandbox::new();
        let database_path = sandbox.path("home/.local/share/opencode/opencode.db");
        fs::create_dir_all(database_path.parent().unwrap()).unwrap();
        fs::copy(&path, database_path).unwrap();

        let ccusage = get_peer_path("node_modules/@ccusage/ccusage-linux-x64/bin/ccusage");
        let jobs = [
            build_command_job("usage --by day --json"),
            Job::new([ccusage.as_str(), "opencode", "daily", "--json", "--offline"]),
        ];
        let label = format!("`omos usage`, {}", path.file_name().unwrap().display());
        print_comparison(&sandbox, &[&label, "ccusage"], &jobs);
    }
}
