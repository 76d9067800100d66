//! Runs sequences of failures through a [`FallbackChain`].

use super::*;

fn parse_models(names: &str) -> Vec<ModelRef> {
    names.split_whitespace().map(ModelRef::parse).collect()
}

fn build_http_error(status: u16, body: &str) -> RequestError {
    RequestError {
        status: Some(status),
        body: body.to_owned(),
        ..RequestError::default()
    }
}

/// Returns the error for `name`, which is an HTTP status or one of the names below.
fn parse_error(name: &str) -> RequestError {
    match name {
        "unreachable" => RequestError::default(),
        "quota" => build_http_error(429, "quota exceeded"),
        "policy" => build_http_error(400, "content_policy_violation"),
        "long-delay" => RequestError {
            headers: [("retry-after".into(), "86400".into())].into(),
            ..build_http_error(429, "")
        },
        "final" => RequestError {
            is_final: true,
            ..build_http_error(503, "")
        },
        status => build_http_error(status.parse().unwrap(), ""),
    }
}

/// Applies the space-separated `errors` to a session that starts on `first_model`, and returns the
/// step that follows each.
fn simulate_failures(
    chain: &FallbackChain,
    first_model: &str,
    errors: &str,
    state: &mut FallbackState,
) -> String {
    let mut current_model = ModelRef::parse(first_model);
    let mut steps = Vec::new();
    for error in errors.split_whitespace().map(parse_error) {
        match chain.choose_next_step(&current_model, &error, state) {
            NextStep::Defer => steps.push("defer".to_owned()),
            NextStep::Stop => steps.push("stop".to_owned()),
            NextStep::Switch { model, .. } => {
                current_model = model.clone();
                steps.push(model.to_string());
            }
        }
    }
    steps.join(" ")
}

#[test]
fn failure_sequence_returns_expected_steps() {
    // Chain, `max_retries`, first model, errors, expected steps.
    #[rustfmt::skip]
    let cases = [
        ("a/1 b/1#high", 0, "a/1", "429", "b/1#high"),
        ("a/1 b/1 c/1", 2, "a/1", "503 503 503 unreachable", "defer defer b/1 c/1"),
        ("a/1 b/1", 0, "a/1", "429 429 429 429", "b/1 b/1 stop stop"),
        ("a/1 b/1 c/1", 0, "b/1", "429 429", "a/1 c/1"),
        ("a/1 a/2 b/1", 0, "a/1", "503", "a/2"),
        ("a/1 b/1 a/2 c/1", 0, "a/1", "503 503", "b/1 c/1"),
        ("a/1 b/1 a/2 c/1", 0, "a/1", "policy 503", "b/1 a/2"),
        ("a/1 b/1 a/2 c/1", 3, "a/1", "404 404", "b/1 a/2"),
        ("a/1 b/1 a/2", 0, "a/1", "503 503 503", "b/1 a/2 stop"),
        ("a/1 a/2 b/1", 3, "a/1", "quota", "b/1"),
        ("a/1 a/2", 3, "a/1", "quota", "stop"),
        ("a/1 b/1", 3, "a/1", "quota quota", "b/1 stop"),
        ("a/1 b/1", 3, "a/1", "long-delay", "b/1"),
        ("a/1 b/1", 3, "a/1", "final", "b/1"),
        ("a/1 b/1", 3, "a/1", "401", "b/1"),
        ("a/1 b/1", 0, "a/1", "400", "defer"),
        ("a/1", 0, "a/1#high", "429", "defer"),
        ("", 0, "a/1", "429", "defer"),
        // An agent that inherits its session's model starts outside its chain.
        ("a/1", 0, "s/1", "429 429 429", "a/1 a/1 stop"),
        ("s/1 a/1", 0, "s/1#low", "429", "a/1"),
    ];
    for (models, max_retries, first_model, errors, expected) in cases {
        let chain = FallbackChain {
            models: &parse_models(models),
            max_retries,
            parent_state: &FallbackState::default(),
            unix_time: 0,
            cooldown: None,
        };
        let steps = simulate_failures(&chain, first_model, errors, &mut FallbackState::default());
        assert_eq!(steps, expected, "{models} after {errors}");
    }
}

#[test]
fn child_session_avoids_abandoned_provider_for_30_minutes() {
    let models = parse_models("a/1 b/1 c/1");
    let parent_chain = FallbackChain {
        models: &models,
        max_retries: 0,
        parent_state: &FallbackState::default(),
        unix_time: 100,
        cooldown: None,
    };
    let mut parent_state = FallbackState::default();
    simulate_failures(&parent_chain, "a/1", "503", &mut parent_state);

    let cases = [(1899, Some(&models[1]), "c/1"), (1900, None, "a/1")];
    for (unix_time, expected_replacement, expected_step) in cases {
        let chain = FallbackChain {
            parent_state: &parent_state,
            unix_time,
            ..parent_chain
        };
        assert_eq!(
            chain.find_start_replacement(&models[0], |_| true),
            expected_replacement
        );
        assert_eq!(
            chain.find_start_replacement(&ModelRef::parse("a/chosen"), |_| false),
            None
        );

        let step = simulate_failures(&chain, "b/1", "503", &mut FallbackState::default());
        assert_eq!(step, expected_step);
    }
}

#[test]
fn long_delay_is_waited_for_if_no_other_model_is_healthy() {
    let chain = FallbackChain {
        models: &parse_models("a/1 b/1"),
        max_retries: 3,
        parent_state: &FallbackState::default(),
        unix_time: 0,
        cooldown: None,
    };
    let mut state = FallbackState::default();
    assert_eq!(
        simulate_failures(&chain, "a/1", "long-delay", &mut state),
        "b/1"
    );

    state.attempt = AttemptState::default();
    assert_eq!(
        simulate_failures(&chain, "b/1", "long-delay", &mut state),
        "defer"
    );
}
