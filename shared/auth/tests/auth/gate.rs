use fairlead_auth::{Attempt, Caller, Directory, Gate};
use futures_util::FutureExt;
use http::HeaderValue;

use crate::{admit, attempt, config, gate, status};

const LONG: &str = "0123456789abcdef0123456789abcdef";
const FILE: &str = "
auth:
  iam: true
  tokens:
    - {token: a1, user: alice}
    - {token: a2, user: alice}
    - {token: 0123456789abcdef0123456789abcdef, user: alice}
    - {token: o, user: olga, groups: [admins]}
    - {token: d, service_account: alice}
tenants:
  acme: {org: acme, members: ['group:admins'], servers: &servers {s: {allow: ['*']}, t: {allow: ['*'], members: [olga]}}}
  prod: {org: acme, workspace: prod, members: [alice, 'service_account:alice', 'iam:arn:aws:iam::123456789012:role/ops/agent'], servers: *servers}
  dev: {org: acme, workspace: dev, servers: *servers}
  beta: {org: beta, workspace: prod, members: [alice], servers: *servers}
";

#[test]
fn an_org_covers_its_workspaces_and_a_workspace_only_itself() {
    let gate = gate(FILE);
    let places = ["acme/s", "prod/s", "prod/t", "dev/s", "beta/s", "prod/none", "none/s", ""];
    let statuses = |token| places.map(|at| status(&admit(&gate, token, attempt(at))));
    assert_eq!(statuses("a1"), [403, 200, 403, 403, 200, 403, 403, 403]);
    assert_eq!(statuses("o"), [200, 200, 200, 200, 403, 403, 403, 403]);
    assert_eq!(statuses("d"), [403, 200, 403, 403, 403, 403, 403, 403]);
    assert_eq!(statuses("wrong"), [401; 8]);
    assert_eq!(status(&admit(&gate, "a1", attempt("../s"))), 400);
}

#[test]
fn the_scheme_is_read_in_any_case_and_spacing() {
    let gate = gate(FILE);
    let status_of = |header| {
        let header = HeaderValue::from_static(header);
        status(
            &gate
                .admit(Attempt { authorization: Some(&header), ..attempt("prod/s") })
                .now_or_never()
                .unwrap(),
        )
    };
    assert_eq!(["bearer a1", "BEARER \t a1 "].map(status_of), [200; 2]);
    assert_eq!(
        ["a1", "Bearer", "Bearer ", "Bearera1", "Basic a1", "Bearer A1", "Bearer a1, Bearer o"]
            .map(status_of),
        [401; 7]
    );
}

#[test]
fn an_id_survives_a_new_token_and_nothing_else() {
    let gate = gate(FILE);
    let caller = |token, at| admit(&gate, token, attempt(at)).unwrap();
    let (first, second) = (caller("a1", "prod/s"), caller("a2", "prod/s"));
    assert_eq!(first.id(), second.id());
    assert_ne!(first.credential_id(), second.credential_id());
    assert_ne!(first.id(), caller("a1", "beta/s").id());
    assert_ne!(first.id(), caller("d", "prod/s").id());
    assert_ne!(caller("o", "prod/s").id(), caller("o", "prod/t").id());
    assert_eq!(format!("{first:?}"), "alice at prod/s");
}

#[test]
fn an_orgs_entry_shadows_the_platforms_even_for_those_who_cannot_use_it() {
    let entries = [(None, "a"), (None, "c"), (Some("acme"), "c"), (Some("acme"), "b"), (Some("other"), "d")];
    let directory =
        Directory::new(entries.map(|(org, name)| (org, name, format!("{}/{name}", org.unwrap_or_default()))));
    let seen = |caller: Caller| {
        let found: Vec<_> =
            ["a", "b", "c", "d"].iter().filter_map(|name| directory.get(&caller, name)).cloned().collect();
        assert!(directory.visible(&caller).eq(&found));
        found.join(" ")
    };
    let gate = gate(FILE);
    let caller = |token, at| admit(&gate, token, attempt(at)).unwrap();
    assert_eq!(seen(caller("a1", "prod/s")), "/a acme/b acme/c");
    assert_eq!(seen(caller("a1", "beta/s")), "/a /c");
    assert_eq!(seen(caller("d", "prod/s")), "/a", "a service account");
    assert_eq!(seen(caller("o", "acme/s")), "/a", "an org-scope tenant");
    assert_eq!(seen(admit(&Gate::for_operator(&config(""), None), "", attempt("")).unwrap()), "/a /c");

    let owned = [(None, "c"), (Some("acme"), "c"), (Some("acme"), "a"), (Some("none"), "a"), (None, "b")];
    let owned = owned.map(|(org, name)| directory.owned_by(org, name).map(String::as_str));
    assert_eq!(owned, [Some("/c"), Some("acme/c"), None, None, None]);
}

#[test]
fn an_iam_session_is_a_member_through_its_role() {
    let gate = gate(FILE);
    let signed =
        |arn| gate.admit(Attempt { iam_arn: Some(arn), ..attempt("prod/s") }).now_or_never().unwrap();
    let one = signed("arn:aws:sts::123456789012:assumed-role/agent/one").unwrap();
    assert!(!one.is_person() && one.bearer().is_none());
    assert_ne!(one.id(), signed("arn:aws:sts::123456789012:assumed-role/agent/two").unwrap().id());
    for arn in [
        "arn:aws:sts::999999999999:assumed-role/agent/one",
        "arn:aws:sts::123456789012:assumed-role/other/agent",
        "arn:aws:iam::123456789012:user/agent",
        "arn:aws:iam::123456789012:root",
    ] {
        assert_eq!(status(&signed(arn)), 403, "{arn}");
    }
    let as_bearer = admit(&gate, "arn:aws:sts::123456789012:assumed-role/agent/one", attempt("prod/s"));
    assert_eq!(status(&as_bearer), 401);
}

#[test]
fn failures_exhaust_an_address_for_guessable_tokens_alone() {
    let gate = gate(FILE);
    let from = |token, address: &str| {
        status(&admit(&gate, token, Attempt { client: address.parse().ok(), ..attempt("prod/s") }))
    };
    assert_eq!(from("a1", "2001:db8::1"), 200);
    let allowed = (0..1000).take_while(|host| from("wrong", &format!("2001:db8::{host}")) == 401).count();
    assert!((60..100).contains(&allowed), "{allowed}");
    assert_eq!(["a2", "a1", LONG].map(|token| from(token, "2001:db8::1")), [429, 200, 200]);
    assert_eq!(["wrong", "a2"].map(|token| from(token, "2001:db8:0:1::1")), [401, 200]);
}

#[test]
fn an_unusable_token_admits_no_one_and_spoils_no_other() {
    let gate = gate("auth: {tokens: [{token: 'env:GONE', user: a}, {token: b, user: b}]}");
    assert_eq!(gate.faults()[0].to_string(), "auth.tokens[0].token: env:GONE was not fetched");
    assert_eq!(["env:GONE", "b"].map(|token| status(&admit(&gate, token, attempt("")))), [503, 200]);
    assert_eq!(status(&admit(&crate::gate("auth: {}"), "b", attempt(""))), 503);
}

#[test]
fn the_operator_enters_every_server_that_exists() {
    let gate = Gate::for_operator(&config(FILE), Some("made-up"));
    let statuses = [("made-up", "dev/t"), ("made-up", "none/s"), ("a1", "prod/s")];
    assert_eq!(statuses.map(|(token, at)| status(&admit(&gate, token, attempt(at)))), [200, 403, 401]);
    let open = Gate::for_operator(&config(FILE), None);
    assert_eq!(open.admit(attempt("dev/t")).now_or_never().unwrap().unwrap().name(), "operator");
}
