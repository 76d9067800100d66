//! How the config shapes `/interview` and `/implement`.

use crate::support::packs::join_user_dir;
use crate::support::{Sandbox, USER_CONFIG};

#[test]
fn commands_follow_interview_settings() {
    let config = r#"{"interview": {"maxQuestions": 5, "outputFolder": "specs/!`id` $1"}}"#;
    let sandbox = Sandbox::with_files(&[(USER_CONFIG, config)]);
    let [interview_path, implement_path] =
        ["commands/interview.md", "commands/implement.md"].map(join_user_dir);

    sandbox.run_ok(&["install"]);

    assert!(
        sandbox
            .read(&interview_path)
            .contains("at most 5 questions")
    );
    assert!(
        sandbox
            .read(&implement_path)
            .contains(r#""specs/!\u0060id\u0060 \u00241""#)
    );
    sandbox
        .run_ok(&["doctor", "--strict"])
        .assert_stdout(&["No problems"]);

    sandbox.run_ok(&["config", "set", "interview.enabled", "false"]);
    assert!(!sandbox.exists(&interview_path) && !sandbox.exists(&implement_path));
}
