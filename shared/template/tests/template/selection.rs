use super::*;

fn selecting(paths: Value) -> Value {
    v2(json!({"response": {"select": paths}}))
}

fn select(paths: &[&str], json: &str) -> Option<String> {
    accepted(selecting(json!(paths))).selection().unwrap().apply(json.as_bytes()).ok()
}

#[test]
fn chosen_fields_keep_their_place_and_their_bytes() {
    let issues = r#"{"total":2,"items":[{"id":12345678901234567890123,"x":1,"user":{"login":"\u0061","y":2}},{"user":null}]}"#;
    let cases: &[(&[&str], &str, &str)] = &[
        (
            &["items.user.login", "items.id"],
            issues,
            r#"{"items":[{"id":12345678901234567890123,"user":{"login":"\u0061"}},{"user":null}]}"#,
        ),
        (&["absent"], issues, "{}"),
        (&["a"], "\u{feff}[ [{\"a\":1.50}],\r\n 7, {} ]\n", r#"[[{"a":1.50}],{}]"#),
        (&["a.b", "a"], r#"{"a":{"b":1,"c":2}}"#, r#"{"a":{"b":1,"c":2}}"#),
        (&["a.b", "c"], r#"{"c":1,"a":"not an object"}"#, r#"{"c":1}"#),
        (&[r"@odata\.next"], r#"{"@odata.next":1,"@odata":{"next":2}}"#, r#"{"@odata.next":1}"#),
    ];
    for (paths, json, expected) in cases {
        assert_eq!(select(paths, json).as_deref(), Some(*expected));
    }
}

#[test]
fn what_is_not_json_is_never_passed_on() {
    for bad in ["<html>", r#""text""#, r#"{"a":1} more"#, r#"{"a":1"#, &"[".repeat(100_000)] {
        assert_eq!(select(&["a"], bad), None);
    }
}

#[test]
fn a_selection_is_bounded_and_plain() {
    limit(256, "response.select", "has 257 paths", |count| selecting(json!(words(count))));
    limit(32, "response.select", "1 to 32 field names", |depth| selecting(json!([words(depth).join(".")])));
    limit(16 << 20, "response.max_read_bytes", "from 1 to 16777216", |most| {
        v2(json!({"response": {"select": ["a"], "max_read_bytes": most}}))
    });
    refused(selecting(json!([])), "response.select", "is empty");
    for bad in [json!([""]), json!(["a..b"]), json!(["a.*"]), json!(["a[0].b"])] {
        refused(selecting(bad), "response.select", "1 to 32 field names");
    }
}
