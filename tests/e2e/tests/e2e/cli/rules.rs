//! What each command, and a start, does about an access rule that can match nothing.

use fairlead_testkit::{Door, Era, MockProvider, Provider, Setup};
use serde_json::json;

use super::has;

/// The pattern is on the file's third line.
fn denying(pattern: &str, git: &MockProvider, keys: &str) -> Setup {
    let auth = "auth: {tokens: [{token: 'env:TOKEN_ALICE', user: alice}]}";
    let providers = format!("providers: [{{name: git, url: '{}', {keys}}}]", git.url());
    let file = format!("server:\n  deny:\n    - {pattern}\n{auth}\n{providers}\nstate_key: env:KEY\n");
    Setup::new("").file("fairlead.yaml", file).env("KEY", "k".repeat(32))
}

async fn assert_refused(setup: &Setup, fault: &str) {
    for command in ["check", "bundle"] {
        let output = setup.run(&[command]).await;
        has(output.failure(), "has 1 fault\n\nfairlead.yaml:3: server.deny[0]");
        has(output.failure(), fault);
    }
}

#[tokio::test]
async fn it_fails_check_and_bundle_but_a_start_only_logs_it() {
    let git = Provider::modern().tools(["git_commit"]).start();
    let setup = denying("gti__*", &git, "");
    assert_refused(&setup, "`git__*`").await;
    has(&setup.run(&["tools"]).await.stderr, "no provider is named `gti`");
    for door in [Door::Serve, Door::FunctionUrl] {
        let gateway = setup.start(door).await;
        assert_eq!(gateway.client(Era::Modern).tool_names().await, ["git__git_commit"]);
        let line = gateway.log_with("no provider is named `gti`").await;
        assert_eq!(line["level"].as_str().map(str::to_lowercase).as_deref(), Some("error"));
    }
}

#[tokio::test]
async fn a_tools_name_is_judged_once_its_provider_has_listed_it() {
    let git = Provider::modern().tools(["git_commit"]).start();
    let setup = denying("git__commit", &git, "");
    setup.run(&["check"]).await.success();
    for command in ["status", "lock"] {
        let output = setup.run(&[command]).await;
        output.success();
        has(&output.stderr, "server.deny[0]: `git__commit` matches no tool of `git`");
    }
    assert_refused(&setup, "`git__git_commit`").await;
}

#[tokio::test]
async fn a_renamed_tool_is_reported_once() {
    let git = Provider::modern().tools(["git_commit"]).start();
    let setup = denying("git__commit", &git, "tools: {git_commit: {name: commit}}");
    setup.run(&["lock"]).await.success();
    assert_refused(&setup, "`commit` is the new name of `git_commit`").await;
}

#[tokio::test]
async fn one_callers_list_gives_only_a_note() {
    let git = Provider::modern().tools(["git_commit"]).start();
    let setup = denying("git__commit", &git, "per_caller: true");
    setup.run(&["lock", "--as", "env:TOKEN_ALICE"]).await.success();
    let output = setup.run(&["check"]).await;
    output.success();
    has(&output.stderr, "`git__git_commit`");
}

#[tokio::test]
async fn every_generic_harpoon_tool_may_be_named() {
    let setup = Setup::new("harpoon: {targets: [{label: ping, url: 'https://ping.example'}]}");
    let gateway = setup.serve().await;
    let tools = gateway.client(Era::Modern).path("/harpoon").tool_names().await;
    assert!(tools.contains(&"call_target".to_owned()), "{tools:?}");
    let patterns: Vec<_> = tools.iter().map(|tool| format!("harpoon__{tool}")).collect();
    Setup::new(format!("server: {{deny: {}}}", json!(patterns))).run(&["check"]).await.success();
}
