//! A seeded model-based test: two machines share a repository, and random steps change it.
//!
//! After each step, OpenCode's files equal the config or `resolve --check` fails with a reason;
//! doctor agrees with that check; omos has removed no text of the user; and Git would stage no
//! secret. `OMOS_MODEL_SEEDS=N` runs N sequences for each layout.

mod machine;
mod steps;

use self::machine::Layout;
use self::steps::Simulation;
use crate::support::get_process_variable;

const STEP_COUNT: usize = 16;

fn run_sequences(layout: Layout) {
    let seed_count = get_process_variable("OMOS_MODEL_SEEDS").map_or(1, |n| n.parse().unwrap());
    for seed in 0..seed_count {
        let mut simulation = Simulation::new(layout, seed);
        for _ in 0..STEP_COUNT {
            simulation.run_random_step();
        }
        simulation.assert_force_converges();
    }
}

#[test]
fn random_steps_in_dotfiles_keep_invariants() {
    run_sequences(Layout::Dotfiles);
}

#[test]
fn random_steps_in_shared_project_keep_invariants() {
    run_sequences(Layout::SharedProject);
}

#[test]
fn random_steps_in_personal_project_keep_invariants() {
    run_sequences(Layout::PersonalProject);
}
