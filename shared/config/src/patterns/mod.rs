//! Finds the patterns in `allow` and `deny` that can match nothing. Such a `deny` silently denies nothing.
//!
//! A pattern that names one provider must match something that the provider has. One with a wildcard in the
//! provider's name, such as `*__delete_*`, may guard against tools that do not exist yet, so it only has to
//! fit some provider's name.

mod in_file;
mod lists;
mod scope;

pub(crate) use in_file::check;
pub use lists::ToolPatterns;
