//! Keys that differ here, and that a lenient parser takes for the same.

/// A key without what some parser ignores in it: punctuation, and case in Unicode's wide sense.
///
/// Go reads `Name` as `name` and `taſkId` as `taskId`, and Pydantic can read `task_id` as `taskId`.
pub fn fold_key(key: &str) -> impl Iterator<Item = char> {
    key.chars().flat_map(char::to_uppercase).flat_map(char::to_lowercase).filter(|c| c.is_alphanumeric())
}
