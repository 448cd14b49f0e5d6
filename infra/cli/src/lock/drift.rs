//! How two locks differ, one definition at a time.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::time::Duration;

use anyhow::Result;
use fairlead_config::{Lock, LockedProvider, printable};
use serde_json::Value;
use similar::TextDiff;

/// After this long, the diff gives a coarser result instead of taking more time.
const DIFF_TIME_LIMIT: Duration = Duration::from_secs(1);

/// The JSON of each thing that is reviewed, under its heading.
type Parts = BTreeMap<String, String>;

/// Empty when nothing differs.
pub(super) fn report(old: &Lock, new: &Lock) -> Result<String> {
    let (old, new) = (parts(&old.providers)?, parts(&new.providers)?);
    let mut report = String::new();
    for (heading, change, before, after) in changes(&old, &new) {
        let diff = TextDiff::configure().timeout(DIFF_TIME_LIMIT).diff_lines(before, after);
        writeln!(report, "{}: {change}\n{}", printable(heading), diff.unified_diff())?;
    }
    Ok(report)
}

pub(super) fn is_unchanged(old: &LockedProvider, new: &LockedProvider) -> Result<bool> {
    Ok(changes(&parts([old])?, &parts([new])?).next().is_none())
}

fn parts<'a>(providers: impl IntoIterator<Item = &'a LockedProvider>) -> Result<Parts> {
    let mut parts = Parts::new();
    for provider in providers {
        let label = crate::local::label(&provider.name, provider.org.as_deref());
        for (part, json) in provider.parts()? {
            // Appended, so that a repeated name hides nothing.
            parts.entry(format!("{label}, {part}")).or_default().push_str(&json);
        }
    }
    Ok(parts)
}

fn changes<'a>(old: &'a Parts, new: &'a Parts) -> impl Iterator<Item = (&'a str, &'a str, &'a str, &'a str)> {
    let headings: BTreeSet<_> = old.keys().chain(new.keys()).map(String::as_str).collect();
    headings.into_iter().filter_map(|heading| match (old.get(heading), new.get(heading)) {
        (Some(before), Some(after)) => {
            (!is_same(before, after)).then_some((heading, "changed", &**before, &**after))
        }
        (Some(before), None) => Some((heading, "removed", before, "")),
        (None, after) => Some((heading, "added", "", after?)),
    })
}

/// Equal but for the order of keys. The lines are compared too, since parsing rounds long numbers.
fn is_same(before: &str, after: &str) -> bool {
    fn lines(json: &str) -> Vec<&str> {
        let mut lines: Vec<_> = json.lines().map(|line| line.trim_end_matches(',')).collect();
        lines.sort_unstable();
        lines
    }
    let value = |json| serde_json::from_str::<Value>(json).ok();
    before == after
        || lines(before) == lines(after)
            && value(before).is_some_and(|value_before| value(after) == Some(value_before))
}
