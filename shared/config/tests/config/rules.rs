//! Access rules that can match nothing.

use fairlead_config::{Fault, Lock, LockedProvider, ToolPatterns};
use serde_json::{Value, json};

use crate::{STORED, load, source, stored_dir};

const FILE: &str = "
providers:
  - {name: gh, url: 'https://gh.example', tools: {remove_repo: {name: delete_repo}, a: {name: b}, b: {name: a}}}
  - {name: git, url: 'https://git.example'}
  - {name: git, org: acme, url: 'https://git.acme.example', auth: {type: none}}
  - {name: crm, org: acme, url: 'https://crm.acme.example', auth: {type: none}}
  - {name: mail, url: 'https://mail.example', auth: {type: caller}}
  - {name: old, url: 'https://old.example', enabled: false}
harpoon:
  targets:
    - {label: get_case, url: 'https://cases.example'}
    - {label: payroll, org: acme, url: 'https://pay.acme.example'}
";
const TOKENS: &str = "auth: {tokens: [{token: 'env:A', user: alice, groups: [temps]}]}";

fn lines(faults: &[Fault]) -> Vec<String> {
    faults.iter().map(ToString::to_string).collect()
}

fn paths(faults: &[Fault]) -> Vec<&str> {
    faults.iter().map(|fault| fault.path.as_str()).collect()
}

fn locked(name: &str, org: Option<&str>, tools: &[&str]) -> LockedProvider {
    let tools: Vec<Value> = tools.iter().map(|name| json!({"name": name})).collect();
    let entry = json!({
        "name": name, "org": org, "protocol_version": "2026-07-28", "sessions": false, "per_caller": false,
        "capabilities": {}, "tools": tools, "prompts": [{"name": "review"}],
    });
    serde_json::from_str(&entry.to_string()).unwrap()
}

/// What the file and a lock, between them, find wrong with `access`.
fn rule_faults(access: &str) -> Vec<Fault> {
    let config = load(&format!("{access}{FILE}"));
    let lock = [
        locked("git", None, &["comment", "git_commit", "v1.get"]),
        locked("git", Some("acme"), &["commit"]),
        locked("old", None, &[]),
    ];
    [ToolPatterns::of(&config).unmatched_in(&lock), config.rule_faults].concat()
}

#[track_caller]
fn assert_one(faults: &[Fault], path: &str, rule: &str, fix: &str) {
    let [fault] = faults else { panic!("{rule}: {faults:#?}") };
    assert!(fault.path == path && fault.rule.contains(rule) && fault.fix.contains(fix), "{fault}");
}

#[test]
fn a_pattern_that_can_match_nothing_is_reported_with_the_nearest_name() {
    for (pattern, rule, fix) in [
        ("gh_delete_*", "starts with `<provider>__`", "`gh__delete_*`"),
        ("delete_*", "starts with `<provider>__`", "`*__delete_*`"),
        ("prompt:review*", "starts with `<provider>__`", "`prompt:*__review*`"),
        ("mial*__send", "starts with `<provider>__`", "`mail__send`"),
        ("hg__*", "no provider is named `hg`", "`gh__*`"),
        ("resource:hg__repo://*", "no provider is named `hg`", "`resource:gh__repo://*`"),
        ("gh__", "no name after", "`gh__*`"),
        ("git__commit", "no tool of `git`", "`git__git_commit`"),
        ("git__commit*", "no tool of `git`", "`*__commit*`"),
        ("git__Git_Commit", "no tool of `git`", "`git__git_commit`"),
        ("git__v1_get_5f0c2a1e", "no tool of `git`", "`git__v1.get`"),
        ("git__review", "no tool of `git`", "nearest"),
        ("prompt:git__reveiw", "no prompt of `git`", "`prompt:git__review`"),
        ("gh__delete_repo", "the new name of `remove_repo`", "`gh__remove_repo`"),
        ("harpoon__get_cases", "no tool of `harpoon`", "`harpoon__get_case`"),
        ("harpoon__call_targets", "no tool of `harpoon`", "`harpoon__call_target`"),
        ("prompt:harpoon__get_case", "no prompt of `harpoon`", "remove it"),
        ("crm__*", "what an org owns", "tenant"),
        ("harpoon__payroll", "what an org owns", "tenant"),
    ] {
        let list = format!("['gh__*', '{pattern}']");
        let rules = |key| format!("rules: [{{unless: [operator], {key}: {list}}}]");
        for (keys, path) in [
            (format!("deny: {list}"), "server.deny[1]"),
            (format!("allow: {list}"), "server.allow[1]"),
            (rules("deny"), "server.rules[0].deny[1]"),
            (rules("allow"), "server.rules[0].allow[1]"),
        ] {
            assert_one(&rule_faults(&format!("server: {{{keys}}}")), path, rule, fix);
        }
    }
}

#[test]
fn guards_and_names_that_cannot_be_judged_pass() {
    let patterns = "['*', '*__delete_*', '*purge*', 'g*', 'gh_*', 'git__*', 'git__git_*', 'git__v1.get', gh__a, gh__unlocked, \
        gh__remove_repo, old__anything, 'prompt:git__*', 'prompt:git__review', 'resource:git__repo://x', 'harpoon__*', \
        'harpoon__get_*', harpoon__call_target_write]";
    assert_eq!(lines(&rule_faults(&format!("server: {{deny: {patterns}}}"))), [""; 0]);
}

#[test]
fn a_tenants_patterns_are_judged_by_the_providers_that_it_has() {
    let faults = rule_faults(
        "tenants:
  a: {org: acme, servers: &shared {s: {allow: ['crm__*', harpoon__payroll], deny: [git__commit, git__git_commit]}}}
  b: {org: beta, servers: *shared}",
    );
    assert_eq!(paths(&faults), ["tenants.a.servers.s.deny[1]", "tenants.b.servers.s.deny[0]"]);
}

#[test]
fn other_clusters_may_belong_to_any_org() {
    let faults = rule_faults(
        "auth: {kubernetes: {url: 'https://kcp.example', token: 'env:T', kcp: {other_clusters: {
            allow: ['crm__*', harpoon__payroll, git__commit, git__git_commit, git__push, 'hg__*'],
            rules: [{for: ['scope:kubernetes/write'], deny: ['*']}]}}}}",
    );
    let expected = ["allow[4]", "rules[0].for[0]", "allow[5]"];
    assert_eq!(paths(&faults), expected.map(|key| format!("auth.kubernetes.kcp.other_clusters.{key}")));
}

#[test]
fn a_rule_for_no_one_is_reported() {
    let faults = |auth, keys| rule_faults(&format!("{auth}\nserver: {{rules: [{{{keys}, deny: ['*']}}]}}"));
    for (auth, keys, path, rule, fix) in [
        (TOKENS, "for: [alice, alcie]", "for[1]", "no static token is `alcie`", "`alice`"),
        (TOKENS, "for: [temps]", "for[0]", "no static token is `temps`", "`group:temps`"),
        (TOKENS, "unless: ['group:temp']", "unless[0]", "no static token is `group:temp`", "`group:temps`"),
        (TOKENS, "for: [alice], unless: [alice]", "unless", "applies to no one", "take them out"),
        ("", "for: [alice]", "for[0]", "no static token is `alice`", "`auth.tokens`"),
    ] {
        assert_one(&faults(auth, keys), &format!("server.rules[0].{path}"), rule, fix);
    }
    assert_eq!(faults(TOKENS, "for: [operator, 'group:temps'], unless: [alice]"), []);
}

#[test]
fn an_unknown_member_and_a_wildcard_that_misses_a_renamed_tool_get_notices() {
    let config = |deny| load(&format!("{TOKENS}\nserver: {{members: [bob], deny: [{deny}]}}{FILE}"));
    let missed = config("'*__delete_*'");
    let [member, rename] = &missed.notices[..] else { panic!("{:?}", missed.notices) };
    assert!(member.starts_with("server.members[0]: no static token is `bob`"), "{member}");
    assert_eq!(
        rename,
        "server.deny: `*__delete_*` does not cover `gh__delete_repo`, which rules know as `gh__remove_repo`"
    );
    assert_eq!(missed.rule_faults, []);
    assert_eq!(config("'*__delete_*', gh__remove_repo").notices.len(), 1);
}

#[test]
fn a_live_list_is_judged_unless_it_is_one_callers() {
    let config = load(&format!("server: {{deny: [git__commit, 'prompt:git__x', mail__send]}}{FILE}"));
    let patterns = ToolPatterns::of(&config);
    assert_one(
        &patterns.unmatched("git", None, &["git_commit"]),
        "server.deny[0]",
        "no tool",
        "`git__git_commit`",
    );
    assert_eq!(patterns.unmatched("git", None, &["commit"]), []);
    assert_eq!(patterns.unmatched("git", Some("acme"), &[]), []);
    assert_eq!(patterns.unmatched("mail", None, &["read"]), []);
}

#[test]
fn a_fault_found_after_reading_gets_its_line() {
    let source = source("server:\n  deny:\n    - '*'\n    - hg__*\n");
    let faults = source.locate(source.load().unwrap().rule_faults).faults;
    assert_eq!(faults.iter().map(|fault| fault.line).collect::<Vec<_>>(), [Some(4)]);
}

#[test]
fn the_stored_configuration_and_lock_pass() {
    let (config, lock) = (load(STORED), Lock::load(stored_dir()).unwrap().unwrap());
    assert_eq!([ToolPatterns::of(&config).unmatched_in(&lock.providers), config.rule_faults].concat(), []);
}
