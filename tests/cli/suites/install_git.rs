//! The forms of Git sources, and what a clone does not contain.

use crate::support::Sandbox;
use crate::support::packs::{AGENT, PACK_DIR, format_skill};

#[test]
fn url_with_subdirectory_installs_only_that_directory() {
    let sandbox = Sandbox::new();
    sandbox.write_pack(&[
        ("skills/pdf/SKILL.md", &format_skill("pdf")),
        ("agents/a.md", AGENT),
    ]);
    let url = sandbox.commit_directory(PACK_DIR);

    sandbox.run_ok(&["install", &format!("{url}//skills/pdf#main")]);

    assert_eq!(sandbox.list_installed_files(), ["skills/pdf/SKILL.md"]);
    sandbox
        .run_ok(&["install", "pdf", "--update"])
        .assert_stdout(&["Nothing to change"]);
}

#[test]
fn lfs_pointer_and_submodule_are_reported() {
    let sandbox = Sandbox::with_files(&[("home/packs/kit/vendor/lib/agents/b.md", AGENT)]);
    sandbox.commit_directory("home/packs/kit/vendor/lib");
    let pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n";
    sandbox.write_pack(&[
        ("skills/s/SKILL.md", &format_skill("s")),
        ("skills/s/logo.png", pointer),
    ]);
    let url = sandbox.commit_directory(PACK_DIR);

    sandbox.run_ok(&["install", &url]).assert_stdout(&[
        "Skipped submodule vendor/lib",
        "Skipped skills/s/logo.png: it is a Git LFS pointer",
    ]);

    assert_eq!(sandbox.list_installed_files(), ["skills/s/SKILL.md"]);
}

#[test]
fn sha256_repository_is_cloned_without_inherited_object_directory() {
    let mut sandbox = Sandbox::with_files(&[("objects/.keep", "")]);
    sandbox.write_pack(&[("agents/a.md", AGENT)]);
    sandbox.run_git(PACK_DIR, &["init", "-q", "--object-format=sha256"]);
    let url = sandbox.commit_directory(PACK_DIR);

    sandbox
        .set_var("GIT_OBJECT_DIRECTORY", "$ROOT/objects")
        .run_ok(&["install", &format!("{url}#main")]);

    assert_eq!(sandbox.list_installed_files(), ["agents/a.md"]);
    assert_eq!(sandbox.path("objects").read_dir().unwrap().count(), 1);
}

#[test]
fn warning_in_clone_has_path_in_repository() {
    let sandbox = Sandbox::new();
    let agent = "---\npermission:\n  bash:\n    \"rm *\": deny\n    \"*\": allow\n---\nHi.";
    let url = sandbox
        .write_pack(&[("agents/a.md", agent)])
        .commit_directory(PACK_DIR);

    sandbox
        .run_ok(&["install", &url])
        .assert_stderr(&["--> kit/agents/a.md:4"]);
}

#[cfg(unix)]
#[test]
fn ssh_alias_is_cloned_and_failure_has_ssh_message() {
    let mut sandbox = Sandbox::new();
    sandbox
        .write_pack(&[("agents/a.md", AGENT)])
        .commit_directory(PACK_DIR);
    // Git passes the host and the remote command, which this script runs locally.
    let script = "[ \"$1\" = work ] || { echo 'Permission denied (publickey).' >&2; exit 255; }\n\
                  cd && eval \"$2\"";
    sandbox.write("ssh.sh", script);
    sandbox
        .set_var("GIT_SSH_COMMAND", "sh $ROOT/ssh.sh")
        .set_var("GIT_SSH_VARIANT", "simple");

    sandbox
        .run(&["install", "other:packs/kit"])
        .assert_status(2)
        .assert_stderr(&["Permission denied (publickey)"]);
    sandbox.run_ok(&["install", "work:packs/kit"]);

    sandbox
        .run_ok(&["install", "--update"])
        .assert_stdout(&["Nothing to change for kit from work:packs/kit"]);
}
