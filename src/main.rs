//! The `omos` binary.

use std::process::ExitCode;

fn main() -> ExitCode {
    omos::cli::main()
}
