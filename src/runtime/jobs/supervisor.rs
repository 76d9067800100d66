//! Follows the running subagents: admits them, cancels those that time out, and decides when a
//! parent needs a message.

use std::collections::HashMap;
use std::time::Duration;

use indexmap::IndexMap;
use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::scheduler::Scheduler;
use crate::config::model::JobsConfig;
use crate::host::{ModelRef, Version};
use crate::runtime::context::HookContext;
use crate::runtime::live::{RunningTeam, TeamSource};

/// One run of a subagent. The bridge keeps a copy, from which a restarted server continues.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(in crate::runtime) struct JobRecord {
    /// The subagent's session.
    id: String,
    parent: String,
    agent: String,
    model: String,
    #[serde(default, rename = "background")]
    is_background: bool,
    /// When the job first received a slot.
    started_at: Option<Timestamp>,
    #[serde(default, rename = "running")]
    holds_slot: bool,
    /// Whether it was cancelled for its timeout.
    #[serde(skip)]
    has_timed_out: bool,
}

/// What the bridge reports about sessions.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub(in crate::runtime) enum JobEvent {
    /// The subagent is about to send a model request, and waits for [`JobAction::Admit`].
    Request(JobRecord),
    /// The subagent starts a subagent of its own, which may need its slot.
    Suspend { id: String },
    /// The subagent's parent does not wait for it.
    Background { id: String },
    /// The subagent has asked `question`.
    Question { id: String, question: String },
    /// The subagent's run has ended. `stopped` says that the user cancelled it.
    End { id: String, stopped: bool },
    /// A parent of background jobs has ended its turn, with these open `todos`.
    Idle { id: String, todos: Vec<String> },
    /// That parent has received a prompt, or was deleted.
    Busy { id: String },
}

/// What the bridge does to the session `id`.
#[derive(Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub(in crate::runtime) enum JobAction {
    Admit {
        id: String,
        #[serde(rename = "startedAt")]
        started_at: Timestamp,
    },
    Cancel {
        id: String,
    },
    /// Adds `text` as a message. `wake` starts a turn for it.
    Tell {
        id: String,
        text: String,
        wake: bool,
    },
}

struct IdleParent {
    wake_time: Timestamp,
    open_todos: Vec<String>,
}

pub(in crate::runtime) struct Supervisor {
    version: Version,
    is_headless: bool,
    config: JobsConfig,
    jobs: IndexMap<String, JobRecord>,
    scheduler: Scheduler,
    idle_parents: HashMap<String, IdleParent>,
    /// The text of each parent's last periodic wake-up, which is not sent twice.
    last_reminders: HashMap<String, String>,
}

impl Supervisor {
    /// Creates a supervisor that continues with `jobs`.
    pub(in crate::runtime) fn new(context: &HookContext, jobs: Vec<JobRecord>) -> Self {
        let mut supervisor = Self::for_version(context.version);
        supervisor.is_headless = super::is_headless(context);
        if !jobs.is_empty() {
            supervisor.reload_config(context);
        }
        for job in jobs {
            if job.holds_slot {
                let model = ModelRef::parse(&job.model);
                supervisor.scheduler.restore_slot(&job.id, model);
            }
            supervisor.jobs.insert(job.id.clone(), job);
        }
        supervisor
    }

    pub(in crate::runtime) fn handle_event(
        &mut self,
        context: &HookContext,
        event: JobEvent,
    ) -> Option<JobAction> {
        match event {
            JobEvent::Request(job) => self.queue_job(context, job),
            JobEvent::Suspend { id } => self.scheduler.release_slot(&id),
            JobEvent::Background { id } => self.jobs.get_mut(&id)?.is_background = true,
            JobEvent::Question { id, question } => return self.forward_question(&id, &question),
            JobEvent::End { id, stopped } => return self.end_job(&id, stopped),
            JobEvent::Idle { id, todos } => self.schedule_reminder(id, todos),
            JobEvent::Busy { id } => {
                self.idle_parents.remove(&id);
            }
        }
        None
    }

    /// Returns the time until [`Self::collect_due_actions`] has an action without a further event.
    pub(in crate::runtime) fn find_next_timeout(&self) -> Option<Duration> {
        let job_deadlines = self.jobs.values().filter_map(|job| self.find_deadline(job));
        let wake_times = self.idle_parents.values().map(|parent| parent.wake_time);
        let remaining = Timestamp::now().duration_until(job_deadlines.chain(wake_times).min()?);
        Some(remaining.try_into().unwrap_or_default())
    }

    /// Returns the admissions, cancellations and wake-ups that are due.
    pub(in crate::runtime) fn collect_due_actions(&mut self) -> Vec<JobAction> {
        let now = Timestamp::now();
        let mut actions = Vec::new();
        for id in self.scheduler.grant_slots() {
            let started_at = *self.jobs[&id].started_at.get_or_insert(now);
            actions.push(JobAction::Admit { id, started_at });
        }
        actions.extend(self.cancel_expired_jobs(now));

        let due_parents = self
            .idle_parents
            .extract_if(|_, idle| idle.wake_time <= now);
        for (id, parent) in due_parents.collect_vec() {
            actions.extend(self.remind_parent(id, &parent));
        }
        actions
    }

    fn for_version(version: Version) -> Self {
        Self {
            version,
            is_headless: false,
            config: JobsConfig::default(),
            jobs: IndexMap::new(),
            scheduler: Scheduler::default(),
            idle_parents: HashMap::new(),
            last_reminders: HashMap::new(),
        }
    }

    fn schedule_reminder(&mut self, id: String, open_todos: Vec<String>) {
        if let Some(wake) = self.config.periodic_wake {
            let wake_time = add_duration(Timestamp::now(), wake.interval);
            self.idle_parents.insert(
                id,
                IdleParent {
                    wake_time,
                    open_todos,
                },
            );
        }
    }

    fn reload_config(&mut self, context: &HookContext) {
        let team = RunningTeam::load(context);
        // A broken config must not lift the limits.
        if team.source != TeamSource::Previous {
            self.config = team.resolution.config.values.jobs;
            self.scheduler.limits = self.config.limits.clone();
        }
    }

    fn queue_job(&mut self, context: &HookContext, mut job: JobRecord) {
        match self.jobs.get(&job.id) {
            Some(previous) => job.has_timed_out = previous.has_timed_out,
            None => self.reload_config(context),
        }
        self.scheduler
            .request_slot(&job.id, ModelRef::parse(&job.model));
        self.jobs.insert(job.id.clone(), job);
    }

    fn end_job(&mut self, id: &str, is_stopped: bool) -> Option<JobAction> {
        self.scheduler.release_slot(id);
        let job = self.jobs.shift_remove(id)?;
        if !job.is_background || self.version.reports_cancelled_subagents() {
            return None;
        }
        if job.has_timed_out {
            return Some(tell_parent(&job, self.describe_timeout(), true));
        }
        // The user has stopped the work, so no turn starts that could resume it.
        is_stopped.then(|| tell_parent(&job, "was stopped by the user, without a result", false))
    }

    fn forward_question(&self, id: &str, question: &str) -> Option<JobAction> {
        let job = self.jobs.get(id)?;
        let message = format!(
            "waits for an answer. Send it with task_reply, unless only the user can know it.\n\
             {question}"
        );
        (job.is_background && self.config.wakes_on_question)
            .then(|| tell_parent(job, message, true))
    }

    /// Returns when `job` times out. The user can interrupt a foreground job, unless OpenCode is
    /// headless.
    fn find_deadline(&self, job: &JobRecord) -> Option<Timestamp> {
        if job.has_timed_out || !(job.is_background || self.is_headless) {
            return None;
        }
        Some(add_duration(job.started_at?, self.config.timeout?))
    }

    fn cancel_expired_jobs(&mut self, now: Timestamp) -> Vec<JobAction> {
        let mut actions = Vec::new();
        for index in 0..self.jobs.len() {
            let job = &self.jobs[index];
            if self
                .find_deadline(job)
                .is_none_or(|deadline| deadline > now)
            {
                continue;
            }
            // OpenCode's own report of the cancellation starts the turn, but gives no reason.
            if self.version.reports_cancelled_subagents() {
                actions.push(tell_parent(job, self.describe_timeout(), false));
            }
            actions.push(JobAction::Cancel { id: job.id.clone() });
            self.jobs[index].has_timed_out = true;
        }
        actions
    }

    fn describe_timeout(&self) -> String {
        let seconds = self.config.timeout.unwrap_or_default().as_secs();
        format!("was cancelled after its timeout of {seconds} s, without a result")
    }

    /// Wakes the idle parent `id` if it has unfinished work of which it was not reminded yet.
    fn remind_parent(&mut self, id: String, parent: &IdleParent) -> Option<JobAction> {
        let children = self.jobs.values().filter(|job| job.parent == id);
        let child_ids = children.map(|job| &job.id).join(", ");
        let text = match (self.config.periodic_wake?.counts_children, &*child_ids) {
            (true, "") => return None,
            (true, _) => format!(
                "omos: these tasks are still running: {child_ids}. Cancel any that is no longer \
                 needed, or else keep waiting."
            ),
            (false, "") if !parent.open_todos.is_empty() => format!(
                "omos: no task is running, and these todos are open. Continue, unless you are \
                 waiting for the user.\n- {}",
                parent.open_todos.join("\n- ")
            ),
            (false, _) => return None,
        };
        let previous_text = self.last_reminders.insert(id.clone(), text.clone());
        (previous_text.as_ref() != Some(&text)).then_some(JobAction::Tell {
            id,
            text,
            wake: true,
        })
    }
}

/// Returns a message for the parent of `job`, whose sentence ends with `predicate`.
fn tell_parent(job: &JobRecord, predicate: impl AsRef<str>, wake: bool) -> JobAction {
    JobAction::Tell {
        id: job.parent.clone(),
        text: format!(
            "omos: task {} (@{}) {}",
            job.id,
            job.agent,
            predicate.as_ref()
        ),
        wake,
    }
}

fn add_duration(time: Timestamp, duration: Duration) -> Timestamp {
    let duration = SignedDuration::try_from(duration).unwrap_or(SignedDuration::MAX);
    time.checked_add(duration).unwrap_or(Timestamp::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::model::PeriodicWake;

    #[test]
    fn idle_parent_is_woken_once_for_same_open_todos() {
        let mut supervisor = Supervisor::for_version(Version::V1);
        supervisor.config.periodic_wake = Some(PeriodicWake {
            interval: Duration::ZERO,
            counts_children: false,
        });

        let wake_counts = [&["test"][..], &["test"], &[], &["ship"]].map(|todos| {
            let todos = todos.iter().map(|todo| todo.to_string()).collect();
            supervisor.schedule_reminder("parent".to_owned(), todos);
            supervisor.collect_due_actions().len()
        });

        assert_eq!(wake_counts, [1, 0, 0, 1]);
    }
}
