use fairlead_auth::{Caller, Reach};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{admit, attempt, gate};

fn caller(server: &str) -> Caller {
    let auth = "auth: {tokens: [{token: a, user: alice, groups: [temps]}]}";
    admit(&gate(&format!("{auth}\nserver: {{{server}}}")), "a", attempt("")).unwrap()
}

#[test]
fn deny_wins_and_rules_only_narrow() {
    let alice = caller(
        "allow: ['git__*', docs__find], deny: ['*__delete_*'], rules: [
            {for: ['group:temps'], allow: ['*__get_*', '*__delete_*', 'docs__*']},
            {for: ['group:temps'], unless: [alice], deny: ['*']},
            {unless: ['group:staff'], deny: [git__get_secret]},
            {for: [bob], deny: ['*']}]",
    );
    assert!(alice.check_call("git", "get_issue").is_ok() && alice.check_call("docs", "find").is_ok());
    for (provider, tool) in [
        ("git", "push"),
        ("git", "delete_repo"),
        ("git", "get_secret"),
        ("docs", "get_page"),
        ("gitlab", "get_issue"),
    ] {
        assert!(alice.check_call(provider, tool).is_err(), "{provider}__{tool}");
    }
    assert!(caller("allow: []").check_call("git", "push").is_err());
}

#[test]
fn a_denial_names_the_first_rule_that_refuses() {
    let server = "allow: ['git__*'], deny: ['prompt:git__*', '*__delete_*', git__delete_repo, git__push, '*__push'],
        rules: [{unless: [alice], deny: ['*']}, {for: [alice], allow: ['*__get_*'], deny: [git__get_secret]}]";
    let tenants = format!("tenants: {{acme: {{members: [alice], servers: {{support: {{{server}}}}}}}}}");
    let gate = gate(&format!("auth: {{tokens: [{{token: a, user: alice}}]}}\n{tenants}"));
    let in_tenant = admit(&gate, "a", attempt("acme/support")).unwrap();
    for (alice, place) in [(caller(server), "server"), (in_tenant, "tenants.acme.servers.support")] {
        for (provider, tool, rule) in [
            ("git", "get_issue", None),
            ("docs", "get_page", Some("allow")),
            ("git", "delete_repo", Some("deny[1]")),
            ("git", "push", Some("deny[3]")),
            ("git", "pull", Some("rules[1].allow")),
            ("git", "get_secret", Some("rules[1].deny[0]")),
        ] {
            let expected = rule.map(|rule| format!("{place}.{rule}"));
            assert_eq!(alice.check_call(provider, tool).err().map(|denial| denial.to_string()), expected);
            assert_eq!(alice.check_call(provider, tool).is_ok(), rule.is_none());
            let denied = alice.check_not_denied(provider, tool).err().map(|denial| denial.to_string());
            assert_eq!(denied, expected.filter(|rule| rule.contains("deny")));
        }
    }
}

#[test]
fn only_a_whole_provider_brings_its_prompts_and_resources() {
    let alice =
        caller("allow: ['a__*', 'b__get_*', 'prompt:c__review', 'resource:d__*', 'e__*'], deny: ['e*']");
    let granted = |provider| {
        (
            alice.check_prompt(provider, "review").is_ok(),
            alice.check_read(provider, "get_x://y").is_ok(),
            alice.reach(provider),
        )
    };
    let expected = [
        (true, true, Reach::All),
        (false, false, Reach::Part),
        (true, false, Reach::Part),
        (false, true, Reach::Part),
        (false, false, Reach::None),
        (false, false, Reach::None),
    ];
    assert_eq!(["a", "b", "c", "d", "e", "f"].map(granted), expected);
    assert!(alice.check_call("c", "review").is_err());
}

#[test]
fn no_spelling_of_a_uri_escapes_an_allow() {
    let alice =
        caller("allow: ['resource:p__file:///docs/*', 'resource:p__*.md', 'resource:p__db://rows?table=a*']");
    for uri in [
        "file:///docs/a%20b..c",
        "file:///docs/100%",
        "file:///docs/a?v=1",
        "repo://x/y.md",
        "db://rows?table=abc",
    ] {
        assert!(alice.check_read("p", uri).is_ok(), "{uri}");
    }
    for tail in [
        "../key",
        "%2e%2E/key",
        "..%2fkey",
        "%252e%252e/key",
        "..\\key",
        ".\t./key",
        "..;x/key",
        "%c0%ae%c0%ae/key",
        "..",
    ] {
        assert!(alice.check_read("p", &format!("file:///docs/{tail}")).is_err(), "{tail}");
    }
    for uri in ["file:///key?.md", "file:///key#.md", "file:///key%00.md", "db://rowsXtable=a"] {
        assert!(alice.check_read("p", uri).is_err(), "{uri}");
    }
}

#[test]
fn no_spelling_of_a_uri_escapes_a_deny() {
    let alice = caller("deny: ['resource:p__file:///etc/key', 'resource:p__file:///private/*']");
    for uri in [
        "file:///etc/key",
        "FILE:///ETC/Key",
        "file:///etc/%6bey",
        "file:/etc//key",
        "file:///etc/./key",
        "file:///etc/key/",
        "file:///etc/key?x",
        "file:///etc/key#x",
        " file:///etc/key",
        "file:///docs/../private/a",
        "file:///private\\a",
        "file:///private",
    ] {
        assert!(alice.check_read("p", uri).is_err(), "{uri}");
    }
    assert!(
        alice.check_read("p", "file:///etc/keys").is_ok()
            && alice.check_read("other", "file:///docs/../etc/key").is_ok()
    );
}

fn patterns() -> impl Strategy<Value = Vec<String>> {
    prop::collection::vec("(prompt:|resource:)?(\\*|[ab]\\*|(a|b|ab|\\*)__[ab*]{1,2})", 0..4)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn reach_never_contradicts_a_rule(allow in patterns(), deny in patterns(), names in prop::collection::vec("[ab]{1,3}", 8)) {
        let alice = caller(&format!("allow: {allow:?}, deny: {deny:?}"));
        for provider in ["a", "b", "ab"] {
            for name in &names {
                let granted = [alice.check_call(provider, name).is_ok(), alice.check_prompt(provider, name).is_ok(), alice.check_read(provider, name).is_ok()];
                prop_assert_eq!(alice.check_call(provider, name).is_ok(), granted[0]);
                match alice.reach(provider) {
                    Reach::None => prop_assert_eq!(granted, [false; 3]),
                    Reach::All => prop_assert_eq!(granted, [true; 3]),
                    Reach::Part => {}
                }
            }
        }
    }
}
