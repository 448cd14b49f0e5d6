//! What is wrong with a template, and what is wrong with a call.

use std::{cell::RefCell, fmt::Display, ops::RangeInclusive};

/// A rule that a template breaks. `path` starts inside the template: `parameters.id.max_length`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{path}: {rule}; {fix}")]
pub struct Fault {
    pub path: String,
    pub rule: String,
    pub fix: String,
}

/// Why a call's arguments are refused. It names the rule, and never a value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Rejection {
    #[error("invalid template arguments: {0}")]
    Malformed(String),
    #[error("parameter {name:.64}: {rule}")]
    Parameter { name: String, rule: String },
    #[error("parameter {0:.64}: is not a parameter of this target")]
    UnknownParameter(String),
    #[error("header {name:.128}: {rule}")]
    Header { name: String, rule: &'static str },
    #[error("body: {0}")]
    Body(String),
    #[error("{what} would exceed {limit} bytes")]
    TooLong { what: &'static str, limit: usize },
    #[error("the arguments would change the shape of the request")]
    Reshaped,
}

impl Rejection {
    /// The cause without any key that the caller chose, for the log.
    pub fn cause(&self) -> String {
        match self {
            Self::Malformed(_) => "invalid arguments".into(),
            Self::UnknownParameter(_) => "an argument is not a parameter of this target".into(),
            Self::Header { rule, .. } => format!("a header {rule}"),
            Self::Body(_) => "the body breaks this target's rules".into(),
            Self::Parameter { .. } | Self::TooLong { .. } | Self::Reshaped => self.to_string(),
        }
    }

    pub(crate) fn parameter(name: &str, rule: impl Into<String>) -> Self {
        Self::Parameter { name: name.escape_debug().collect(), rule: rule.into() }
    }

    pub fn header(name: &str, rule: &'static str) -> Self {
        Self::Header { name: name.escape_debug().collect(), rule }
    }
}

/// A position in a template. Its path is spelled out only when there is a fault to report.
#[derive(Clone, Copy)]
pub(crate) struct Place<'a> {
    parent: Option<&'a Place<'a>>,
    key: &'a str,
    faults: &'a RefCell<Vec<Fault>>,
}

/// Runs `check` to its end. What it builds is kept only if it reported nothing.
pub(crate) fn collect_faults<T>(check: impl FnOnce(Place) -> Option<T>) -> Result<T, Vec<Fault>> {
    let faults = RefCell::default();
    let built = check(Place { parent: None, key: "", faults: &faults });
    let faults = faults.into_inner();
    built.filter(|_| faults.is_empty()).ok_or(faults)
}

impl<'a> Place<'a> {
    pub(crate) fn key(&'a self, key: &'a str) -> Self {
        Self { parent: Some(self), key, faults: self.faults }
    }

    pub(crate) fn fault(&self, rule: impl Into<String>, fix: impl Into<String>) {
        self.faults.borrow_mut().push(Fault { path: self.path(), rule: rule.into(), fix: fix.into() });
    }

    pub(crate) fn at_most(&self, found: usize, limit: usize, unit: &str) {
        if found > limit {
            self.fault(format!("has {found} {unit}, and the limit is {limit}"), "shorten it");
        }
    }

    pub(crate) fn within<T: PartialOrd + Display>(&self, value: T, range: &RangeInclusive<T>) -> T {
        if !range.contains(&value) {
            self.fault(
                format!("must be from {} to {}", range.start(), range.end()),
                "choose a value in that range",
            );
        }
        value
    }

    /// Reports each key that is present.
    pub(crate) fn refuse(&self, keys: &[(&str, bool)], rule: &str, fix: &str) {
        for (key, _) in keys.iter().filter(|(_, present)| *present) {
            self.key(key).fault(rule, fix);
        }
    }

    pub(crate) fn refuse_in_version_1(&self, keys: &[(&str, bool)]) {
        self.refuse(
            keys,
            "is not part of template version 1",
            "remove it, or set the template's `version: 2`",
        );
    }

    fn path(&self) -> String {
        match self.parent {
            Some(parent) if parent.parent.is_some() => format!("{}.{}", parent.path(), self.key),
            _ => self.key.to_owned(),
        }
    }
}
