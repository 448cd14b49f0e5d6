//! Names for targets.

use std::collections::HashMap;

use aws_lc_rs::digest::{SHA256, digest};
use heck::ToSnakeCase;

use crate::document::OperationEntry;

const LONGEST: usize = 64;

/// Labels each operation with its id in snake case, or else its method and path.
///
/// A label that is too long, or that two operations would share, ends in a digest of the method
/// and path. No label depends on the order of operations, and none passes from one to another:
/// access rules refer to them.
pub(crate) fn assign(entries: Vec<OperationEntry<'_>>) -> Vec<(String, OperationEntry<'_>)> {
    let mut labelled: Vec<_> = entries.into_iter().map(|entry| (preferred(&entry), entry)).collect();
    let mut claims = HashMap::<String, usize>::new();
    for (label, _) in &labelled {
        *claims.entry(label.clone()).or_default() += 1;
    }
    for (label, entry) in &mut labelled {
        if label.len() > LONGEST || claims[label] > 1 {
            let hash = digest(&SHA256, route(entry).as_bytes());
            let short = hash.as_ref()[..4].iter().fold(0, |short, &byte| short << 8 | u32::from(byte));
            label.truncate(LONGEST - 9);
            *label = format!("{}_{short:08x}", label.trim_end_matches('_'));
        }
    }
    labelled
}

/// Only ASCII letters, digits and single underscores remain.
pub(crate) fn snake_case(text: &str) -> String {
    text.replace(|c: char| !c.is_ascii_alphanumeric(), "_").to_snake_case()
}

fn preferred(entry: &OperationEntry) -> String {
    let id = entry.operation["operationId"].as_str().map(snake_case);
    id.filter(|id| !id.is_empty()).unwrap_or_else(|| snake_case(&route(entry)))
}

fn route(entry: &OperationEntry) -> String {
    format!("{} {}", entry.method, entry.path)
}
