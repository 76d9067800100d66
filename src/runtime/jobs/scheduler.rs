//! Grants subagents the right to send model requests, within the concurrency limits.

use indexmap::IndexMap;

use crate::config::model::ConcurrencyLimits;
use crate::host::ModelRef;

/// The subagents that share one limit. Only the most specific limit applies to a model.
#[derive(PartialEq)]
enum LimitGroup<'a> {
    Model(&'a str),
    Provider(&'a str),
    Default,
}

#[derive(Default)]
pub(super) struct Scheduler {
    pub(super) limits: ConcurrencyLimits,
    /// The model of each session that holds a slot.
    running: IndexMap<String, ModelRef>,
    /// The model of each session that waits for a slot, oldest first.
    queue: IndexMap<String, ModelRef>,
}

impl Scheduler {
    /// Queues `session` for `model`. A session whose slot also covers `model` goes first.
    pub(super) fn request_slot(&mut self, session: &str, model: ModelRef) {
        let held_model = self.running.shift_remove(session);
        if held_model.is_some_and(|held| self.find_limit(&held).0 == self.find_limit(&model).0) {
            self.queue.shift_insert(0, session.to_owned(), model);
        } else {
            self.queue.insert(session.to_owned(), model);
        }
    }

    /// Records a slot that an earlier process granted.
    pub(super) fn restore_slot(&mut self, session: &str, model: ModelRef) {
        self.running.insert(session.to_owned(), model);
    }

    /// Frees the slot of `session`, or removes it from the queue.
    pub(super) fn release_slot(&mut self, session: &str) {
        self.running.shift_remove(session);
        self.queue.shift_remove(session);
    }

    /// Grants the free slots in order, and returns the sessions that received one.
    pub(super) fn grant_slots(&mut self) -> Vec<String> {
        let mut granted_sessions = Vec::new();
        for (session, model) in std::mem::take(&mut self.queue) {
            if self.has_free_slot(&model) {
                granted_sessions.push(session.clone());
                self.running.insert(session, model);
            } else {
                self.queue.insert(session, model);
            }
        }
        granted_sessions
    }

    fn has_free_slot(&self, model: &ModelRef) -> bool {
        let (group, limit) = self.find_limit(model);
        let running_models = self.running.values();
        let running_count = running_models
            .filter(|running| self.find_limit(running).0 == group)
            .count();
        limit == 0 || (running_count as u64) < limit
    }

    fn find_limit<'a>(&self, model: &'a ModelRef) -> (LimitGroup<'a>, u64) {
        if let Some(limit) = self.limits.by_model.get(&model.id) {
            (LimitGroup::Model(&model.id), *limit)
        } else if let Some(limit) = self.limits.by_provider.get(model.provider()) {
            (LimitGroup::Provider(model.provider()), *limit)
        } else {
            (LimitGroup::Default, self.limits.default)
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const MODELS: [&str; 4] = ["a/small", "a/large", "b/one", "c/one"];

    fn create_scheduler() -> Scheduler {
        Scheduler {
            limits: ConcurrencyLimits {
                default: 2,
                by_provider: [("a".to_owned(), 1)].into(),
                by_model: [("a/small".to_owned(), 3)].into(),
            },
            ..Scheduler::default()
        }
    }

    #[test]
    fn grant_slots_full_group_does_not_block_other_groups() {
        let mut scheduler = create_scheduler();
        for (session, model) in [("1", "a/large"), ("2", "a/large"), ("3", "a/small")] {
            scheduler.request_slot(session, ModelRef::parse(model));
        }
        assert_eq!(scheduler.grant_slots(), ["1", "3"]);

        scheduler.request_slot("1", ModelRef::parse("a/large#high"));
        assert_eq!(scheduler.grant_slots(), ["1"]);

        scheduler.request_slot("1", ModelRef::parse("b/one"));
        assert_eq!(scheduler.grant_slots(), ["2", "1"]);
    }

    proptest! {
        #![proptest_config(crate::test_support::build_proptest_config(200))]

        #[test]
        fn grant_slots_any_sequence_fills_but_never_exceeds_limits(
            steps in prop::collection::vec((0..9_u8, 0..=MODELS.len()), 0..60),
        ) {
            let mut scheduler = create_scheduler();
            for (session, model_index) in steps {
                match MODELS.get(model_index) {
                    Some(model) => scheduler.request_slot(&session.to_string(), ModelRef::parse(model)),
                    None => scheduler.release_slot(&session.to_string()),
                }
                scheduler.grant_slots();

                for (ids, limit) in [(&MODELS[..1], 3), (&MODELS[1..2], 1), (&MODELS[2..], 2)] {
                    let is_in_group = |model: &&ModelRef| ids.contains(&model.id.as_str());
                    let running_count = scheduler.running.values().filter(is_in_group).count();
                    let queued_count = scheduler.queue.values().filter(is_in_group).count();
                    prop_assert_eq!(running_count, limit.min(running_count + queued_count));
                }
            }
        }
    }
}
