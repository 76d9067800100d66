//! The random steps of the simulation, and the invariants that hold after each.

use std::fs;

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::Value;

use super::machine::{Layout, Machine, OBSERVED_FIELDS, USER_TOKEN_PREFIX, get_prompt_path};
use crate::suites::drift::{
    CHECK, MADE_UP_KEY, STATE_DIRECTORY, WRITE, commit_all, edit_json, find_stageable_secrets,
    remove_path,
};

/// The codes with which doctor reports what fails `resolve --check`.
const DRIFT_CODES: [&str; 5] = [
    "stale-output",
    "modified-output",
    "broken-ledger",
    "unused-config",
    "unreadable-file",
];

#[derive(Clone, Copy, Debug)]
enum Step {
    Write,
    Accept,
    Force,
    ApplyPreset,
    SetRule,
    Undo,
    EditConfig,
    EditPrompt,
    EditGeneratedField,
    AddUserField,
    WriteWithIgnoredSecret,
    Reserialize,
    Commit,
    CheckOutFile,
    Merge,
    MoveBehindSymlink,
    DeleteLockfile,
    DeleteState,
}

/// The steps to choose from. The repeated ones create the histories that the others disturb.
const STEPS: &[Step] = {
    use Step::*;
    &[
        Write,
        Write,
        Accept,
        Force,
        ApplyPreset,
        ApplyPreset,
        SetRule,
        SetRule,
        Undo,
        EditConfig,
        EditPrompt,
        EditGeneratedField,
        AddUserField,
        WriteWithIgnoredSecret,
        Reserialize,
        Commit,
        Commit,
        CheckOutFile,
        CheckOutFile,
        Merge,
        Merge,
        Merge,
        MoveBehindSymlink,
        DeleteLockfile,
        DeleteState,
    ]
};

pub(super) struct Simulation {
    layout: Layout,
    /// The machine that runs the current step is first.
    machines: [Machine; 2],
    rng: TestRng,
    /// The values that `--accept` has made overrides.
    accepted_values: Vec<Value>,
    step_count: usize,
}

impl Simulation {
    pub(super) fn new(layout: Layout, seed: u8) -> Self {
        println!("{layout:?}, seed {seed}");
        let first = Machine::new(layout, None);
        let second = Machine::new(layout, Some(&first));
        let mut seed_bytes = [seed; 32];
        seed_bytes[0] = layout as u8;
        Self {
            layout,
            machines: [first, second],
            rng: TestRng::from_seed(RngAlgorithm::ChaCha, &seed_bytes),
            accepted_values: Vec::new(),
            step_count: 0,
        }
    }

    pub(super) fn run_random_step(&mut self) {
        if self.choose(&[true, false, false]) {
            println!("switching machines");
            self.machines.swap(0, 1);
        }
        let step = self.choose(STEPS);
        self.step_count += 1;
        println!("step {}: {step:?}", self.step_count);
        self.run_step(step);
        self.assert_invariants();
    }

    /// Asserts that `--force` brings each machine up to date, whatever happened before.
    pub(super) fn assert_force_converges(&mut self) {
        for _ in 0..self.machines.len() {
            self.machines.swap(0, 1);
            self.run_step(Step::Force);
            self.accepted_values.clear();
            assert!(self.assert_invariants(), "the check fails after --force");
        }
    }

    fn choose<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.rng.next_u32() as usize % items.len()]
    }

    fn run_step(&mut self, step: Step) {
        let preset = self.choose(&["a", "b"]);
        let effect = self.choose(&["allow", "ask", "deny"]);
        let machine = &self.machines[0];
        let (sandbox, scope_flag) = (&machine.sandbox, machine.scope_flag);
        let unique_name = format!("step/{}", self.step_count);
        match step {
            Step::Write => self.run_omos(WRITE),
            Step::Accept => self.accept_modified_fields(),
            Step::Force => self.run_omos(&["resolve", "--write", "--force"]),
            Step::ApplyPreset => self.run_omos(&["preset", "apply", preset, scope_flag]),
            Step::SetRule => {
                let key = "agents.fixer.permission.bash";
                self.run_omos(&["config", "set", key, effect, scope_flag]);
            }
            Step::Undo => self.write_and_undo(preset),
            Step::EditConfig => edit_json(sandbox, machine.config_path, |config| {
                config["presets"][preset]["oracle"]["model"] = unique_name.into();
            }),
            Step::EditPrompt => {
                let path = get_prompt_path(machine.config_path, "oracle.md");
                sandbox.write(&path, format!("Write {{env:HOME}} in {unique_name}."));
            }
            Step::EditGeneratedField => self.edit_output("/agent/oracle", "model"),
            Step::AddUserField => self.edit_output("", "small_model"),
            Step::WriteWithIgnoredSecret => self.write_with_ignored_secret(),
            Step::Reserialize => self.edit_output("/missing", ""),
            Step::Commit => commit_all(sandbox, machine.repository),
            Step::CheckOutFile => self.check_out_file(),
            Step::Merge => self.merge_other_clone(),
            Step::MoveBehindSymlink => self.move_behind_symlink(),
            Step::DeleteLockfile => {
                remove_path(sandbox, &format!("{}/omos.lock", machine.repository))
            }
            Step::DeleteState => remove_path(sandbox, STATE_DIRECTORY),
        }
    }

    /// Runs omos, and asserts that it keeps the user's values. `--force` may discard a model.
    fn run_omos(&self, arguments: &[&str]) {
        let machine = &self.machines[0];
        let mut old_tokens = machine.collect_user_tokens();
        if arguments.contains(&"--force") {
            old_tokens.retain(|token| token.ends_with("small_model"));
        }
        let outcome = machine.sandbox.run(arguments);
        println!("{arguments:?}: {outcome}");
        assert!(outcome.status == 0 || outcome.status == 1);
        assert!(old_tokens.is_subset(&machine.collect_user_tokens()));
    }

    fn accept_modified_fields(&mut self) {
        let machine = &self.machines[0];
        let report = machine.sandbox.run(CHECK).stderr;
        self.run_omos(&["resolve", "--write", "--accept"]);
        for pointer in OBSERVED_FIELDS {
            if report.contains(&format!(
                "`agent{}` was modified",
                pointer.replace('/', ".")
            )) {
                self.accepted_values
                    .push(machine.read_effective_value(pointer));
            }
        }
    }

    fn write_and_undo(&self, preset: &str) {
        let machine = &self.machines[0];
        let key = format!("presets.{preset}.oracle.model");
        let old_config = machine.sandbox.read(machine.config_path);
        self.run_omos(&["config", "set", &key, "undone/x", machine.scope_flag]);
        if machine.sandbox.read(machine.config_path) != old_config {
            self.run_omos(&["undo"]);
            assert_eq!(machine.sandbox.read(machine.config_path), old_config);
        }
    }

    /// Serializes the output again, with a new user's value for `key` if it has an object at
    /// `pointer`.
    fn edit_output(&self, pointer: &str, key: &str) {
        let machine = &self.machines[0];
        if machine.try_read_json(machine.output_path).is_none() {
            return;
        }
        edit_json(&machine.sandbox, machine.output_path, |root| {
            if let Some(object) = root.pointer_mut(pointer) {
                object[key] = format!("{USER_TOKEN_PREFIX}{}-{key}", self.step_count).into();
            }
        });
    }

    fn write_with_ignored_secret(&self) {
        let machine = &self.machines[0];
        let path = get_prompt_path(machine.config_path, "fixer_append.md");
        machine.sandbox.write(&path, format!("Use {MADE_UP_KEY}."));
        self.run_omos(WRITE);
        remove_path(&machine.sandbox, &path);
    }

    fn check_out_file(&mut self) {
        let revision = self.choose(&["HEAD", "HEAD~1"]);
        let pathspec = self.choose(&["opencode.json", "omos.lock", "*.jsonc"]);
        println!("checking out {pathspec} from {revision}");
        self.machines[0].try_git(&["checkout", revision, "--", pathspec]);
    }

    /// Merges the other clone. Each conflict is resolved by omos, or else with a random side.
    fn merge_other_clone(&mut self) {
        let sides = [(); 3].map(|()| self.choose(&["--ours", "--theirs"]));
        let runs_omos = self.choose(&[true, false]);
        let [machine, other] = &self.machines;
        let sandbox = &machine.sandbox;
        commit_all(&other.sandbox, other.repository);
        commit_all(sandbox, machine.repository);
        let url = other.sandbox.path(other.repository);
        if machine.try_git(&["pull", "--no-rebase", "--no-edit", url.to_str().unwrap()]) {
            return;
        }

        let status = sandbox.run_git(machine.repository, &["status", "--porcelain"]);
        println!("{status}");
        let is_content_conflict = |line: &str| line.starts_with("UU") || line.starts_with("M ");
        if !status.lines().all(is_content_conflict) {
            machine.try_git(&["merge", "--abort"]);
            return;
        }
        machine.try_git(&["checkout", sides[0], "--", "*.jsonc", "*.md"]);
        self.assert_invariants();
        if runs_omos {
            self.run_omos(WRITE);
        }
        for (name, side) in ["opencode.json", "omos.lock"].into_iter().zip(&sides[1..]) {
            let path = format!("{}/{name}", machine.repository);
            if machine.try_read_json(&path).is_none() {
                machine.try_git(&["checkout", side, "--", &format!("*{name}")]);
            }
        }
        commit_all(sandbox, machine.repository);
    }

    /// Moves the output into a subdirectory of the dotfiles, and leaves a symlink in its place.
    fn move_behind_symlink(&self) {
        let machine = &self.machines[0];
        let path = machine.sandbox.path(machine.output_path);
        if self.layout != Layout::Dotfiles || path.is_symlink() {
            return;
        }
        fs::create_dir_all(path.with_file_name("stow")).unwrap();
        fs::rename(&path, path.with_file_name("stow/opencode.json")).unwrap();
        machine
            .sandbox
            .create_symlink(machine.output_path, "stow/opencode.json");
    }

    /// Asserts the invariants on the current machine, and returns whether the check passes.
    fn assert_invariants(&self) -> bool {
        let machine = &self.machines[0];
        let sandbox = &machine.sandbox;
        assert_eq!(find_stageable_secrets(sandbox, machine.repository), [""; 0]);

        let check = sandbox.run(CHECK);
        let doctor = sandbox.run(&["doctor", "--json"]);
        let has_drift = DRIFT_CODES.iter().any(|code| doctor.stdout.contains(code));
        assert_eq!(has_drift, check.status != 0, "{check}\n{doctor}");
        if check.status != 0 {
            check.assert_status(1).assert_stderr(&["error"]);
            return false;
        }

        for (pointer, expected) in OBSERVED_FIELDS.iter().zip(machine.read_expected_values()) {
            let actual = machine.read_effective_value(pointer);
            assert!(
                actual == expected || self.accepted_values.contains(&actual),
                "{pointer} is {actual}, but the config says {expected}"
            );
        }
        true
    }
}
