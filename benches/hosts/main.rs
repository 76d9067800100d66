//! Measures the CPU time of one run of a real host, alone and with omos, and
//! the memory of a pane. `benches/run` starts this program.

#[cfg(target_os = "linux")]
#[path = "../../tests/hosts/harness/mod.rs"]
mod harness;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "linux")]
mod panes;
#[path = "../../tests/support/mod.rs"]
mod support;

fn main() {
    #[cfg(target_os = "linux")]
    linux::run_benchmarks();
}
