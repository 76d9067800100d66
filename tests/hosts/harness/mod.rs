//! Real OpenCode hosts, a scripted model server, and the isolation that makes them safe to run.

// The benchmarks include this module too, and use only some of it.
#![allow(dead_code, unused_imports, unused_macros)]

mod held_responses;
mod host;
mod http;
mod install;
mod isolation;
mod model;
mod model_request;
mod process;
mod server;
mod step;
mod terminal;

pub use host::{Host, find_cached_path, find_slim_plugin};
pub use install::{BINARY_RECORD, BRIDGE_PATH, write_team};
pub use isolation::{UNSHARE_FLAGS, run_isolated};
pub use model::MockModel;
pub use model_request::ModelRequest;
pub use process::{Process, ProcessOutcome, wait_until};
pub use server::Server;
pub use step::Step;
pub use terminal::{MAIN_PANE, Terminal, kill_servers};

/// Defines the tests `NAME::v1`, `NAME::v2`, `NAME::late_v2` and `NAME::code_mode` for each
/// `fn NAME(host: Host)`.
macro_rules! on_all_hosts {
    ($($name:ident),+ $(,)?) => {
        $(on_hosts!($name: v1 V1, v2 V2, late_v2 LateV2, code_mode CodeMode);)+
    };
}

/// Like `on_all_hosts!` without Code Mode, for tests in which no model calls a file or shell tool.
macro_rules! on_all_versions {
    ($($name:ident),+ $(,)?) => { $(on_hosts!($name: v1 V1, v2 V2, late_v2 LateV2);)+ };
}

macro_rules! on_v1 {
    ($($name:ident),+ $(,)?) => { $(on_hosts!($name: v1 V1);)+ };
}

macro_rules! on_v2_hosts {
    ($($name:ident),+ $(,)?) => {
        $(on_hosts!($name: v2 V2, late_v2 LateV2, code_mode CodeMode);)+
    };
}

macro_rules! on_late_v2_hosts {
    ($($name:ident),+ $(,)?) => { $(on_hosts!($name: late_v2 LateV2, code_mode CodeMode);)+ };
}

/// Defines the module `$name`, with a test `$test` that calls the function `$name` with
/// `Host::$host` in isolation.
macro_rules! on_hosts {
    ($name:ident: $($test:ident $host:ident),+) => {
        mod $name {
            $(#[test]
            fn $test() {
                let test_path = concat!(module_path!(), "::", stringify!($test));
                let host = $crate::harness::Host::$host;
                $crate::harness::run_isolated(test_path, || super::$name(host));
            })+
        }
    };
}
