//! What is wrong with a file: each fault's place, rule and fix.

use std::cell::RefCell;
use std::fmt::{self, Display};
use std::ops::RangeInclusive;
use std::path::PathBuf;

use crate::endpoint;
use crate::secret::{Role, Setting, SettingUse};
use crate::text::printable;

/// Reading stops at this many faults: past it they are mostly one mistake repeated.
pub(crate) const MAX_FAULTS: usize = 100;

/// Every fault found in one file, in the order of its lines.
#[derive(Debug, Clone, thiserror::Error)]
pub struct Faults {
    pub file: Option<PathBuf>,
    pub faults: Vec<Fault>,
}

/// One broken rule. It never quotes a value that could be a secret.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fault {
    /// The keys that lead to it, as in `providers[0].url`, or the flag or variable that set it.
    pub path: String,
    pub line: Option<usize>,
    pub rule: String,
    pub fix: String,
}

/// A broken rule, before its place is known.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{rule}{SEPARATOR}{fix}")]
pub struct Invalid {
    pub rule: String,
    pub fix: String,
}

const SEPARATOR: &str = ". To fix: ";

impl Invalid {
    pub fn new(rule: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { rule: rule.into(), fix: fix.into() }
    }

    /// Reverses `Display`, which is all that serde passes on of an error.
    pub(crate) fn from_message(message: &str) -> Self {
        let (rule, fix) = message.split_once(SEPARATOR).unwrap_or((message, "correct this value"));
        Self::new(rule, fix)
    }

    pub fn at(self, path: impl Into<String>, line: Option<usize>) -> Fault {
        Fault { path: path.into(), line, rule: self.rule, fix: self.fix }
    }
}

impl From<Fault> for Faults {
    fn from(fault: Fault) -> Self {
        Self { file: None, faults: vec![fault] }
    }
}

impl Faults {
    #[must_use]
    pub fn in_file(self, file: impl Into<PathBuf>) -> Self {
        Self { file: Some(file.into()), ..self }
    }
}

impl Display for Faults {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let file = self.file.as_ref().map_or("configuration".into(), |file| file.to_string_lossy());
        match self.faults.len() {
            1 => write!(f, "{file} has 1 fault")?,
            MAX_FAULTS.. => write!(f, "{file} has {MAX_FAULTS} faults or more")?,
            count => write!(f, "{file} has {count} faults")?,
        }
        for Fault { path, line, rule, fix } in &self.faults {
            write!(f, "\n\n{file}")?;
            if let Some(line) = line {
                write!(f, ":{line}")?;
            }
            if !path.is_empty() {
                write!(f, ": {}", printable(path))?;
            }
            write!(f, "\n  {}\n  fix: {}", printable(rule), printable(fix))?;
        }
        Ok(())
    }
}

/// What one walk over a configuration gathers.
#[derive(Debug, Default)]
pub(crate) struct Findings {
    pub(crate) faults: Vec<Fault>,
    pub(crate) notices: Vec<String>,
    pub(crate) settings: Vec<SettingUse>,
    /// The paths of values that could not be read.
    unread: Vec<String>,
    /// Whether to make the checks that a cold start puts off.
    thorough: bool,
}

impl Findings {
    pub(crate) fn new(thorough: bool) -> Self {
        Self { thorough, ..Self::default() }
    }
}

/// A position in the file, at which findings are recorded. Stepping into it allocates nothing.
#[derive(Clone, Copy)]
pub(crate) struct Place<'a> {
    findings: &'a RefCell<Findings>,
    parent: Option<&'a Place<'a>>,
    step: Step<'a>,
}

#[derive(Clone, Copy)]
enum Step<'a> {
    Key(&'a str),
    Index(usize),
    /// Any number of steps, spelled out: `.query.id`.
    Path(&'a str),
}

impl<'a> Place<'a> {
    pub(crate) fn root(findings: &'a RefCell<Findings>) -> Self {
        Self { findings, parent: None, step: Step::Key("") }
    }

    pub(crate) fn key<'b>(&'b self, key: &'b str) -> Place<'b> {
        Place { findings: self.findings, parent: Some(self), step: Step::Key(key) }
    }

    pub(crate) fn index(&self, index: usize) -> Place<'_> {
        Place { findings: self.findings, parent: Some(self), step: Step::Index(index) }
    }

    pub(crate) fn below<'b>(&'b self, path: &'b str) -> Place<'b> {
        Place { findings: self.findings, parent: Some(self), step: Step::Path(path) }
    }

    pub(crate) fn fault(&self, rule: impl Into<String>, fix: impl Into<String>) {
        self.report(Invalid::new(rule, fix));
    }

    /// Records a fault, unless it only follows from a value here or further out that could not be read.
    pub(crate) fn report(&self, invalid: Invalid) {
        let findings = &mut *self.findings.borrow_mut();
        if findings.faults.len() < MAX_FAULTS {
            let fault = invalid.at(self.to_string(), None);
            if !findings.faults.contains(&fault)
                && !findings.unread.iter().any(|unread| holds(unread, &fault.path))
            {
                findings.faults.push(fault);
            }
        }
    }

    /// Records that the value here could not be read at all.
    pub(crate) fn give_up(&self, invalid: Invalid) {
        self.report(invalid);
        let unread = &mut self.findings.borrow_mut().unread;
        if unread.len() < MAX_FAULTS {
            unread.push(self.to_string());
        }
    }

    /// Records the fault, if there is one.
    pub(crate) fn ok<T>(&self, result: Result<T, Invalid>) -> Option<T> {
        result.map_err(|invalid| self.report(invalid)).ok()
    }

    /// Records a template's faults, whose paths start here.
    pub(crate) fn all_ok<T>(&self, result: Result<T, Vec<fairlead_template::Fault>>) -> Option<T> {
        let report = |fairlead_template::Fault { path, rule, fix }| {
            if path.is_empty() { self.fault(rule, fix) } else { self.key(&path).fault(rule, fix) }
        };
        result.map_err(|faults| faults.into_iter().for_each(report)).ok()
    }

    pub(crate) fn within<T: PartialOrd + Display>(&self, value: &T, range: &RangeInclusive<T>) {
        if !range.contains(value) {
            let fix = format!("give a value from {} to {}", range.start(), range.end());
            self.fault(format!("{value} is out of range"), fix);
        }
    }

    /// Whether no fault has been found here or further in.
    pub(crate) fn is_sound(&self) -> bool {
        !self.findings.borrow().faults.iter().any(|fault| holds(&self.to_string(), &fault.path))
    }

    pub(crate) fn is_thorough(&self) -> bool {
        self.findings.borrow().thorough
    }

    /// Something that the operator should know, and that does not stop the start.
    pub(crate) fn notice(&self, text: impl Into<String>) {
        self.findings.borrow_mut().notices.push(text.into());
    }

    /// Declares a value that may be a reference.
    pub(crate) fn setting(&self, setting: &Setting) {
        self.mention(setting, false);
    }

    /// Declares a value that may be a reference, and is a secret when it is not.
    pub(crate) fn secret(&self, setting: &Setting) {
        self.mention(setting, true);
    }

    /// Declares a URL or a reference to one. A literal is held to `rule`, and is a secret if it has a password.
    pub(crate) fn url<T>(&self, setting: &Setting, rule: impl FnOnce(&str) -> Result<T, Invalid>) {
        let url = setting.literal().filter(|text| text.contains('@')).and_then(|text| text.parse().ok());
        self.mention(setting, url.as_ref().is_some_and(endpoint::has_credentials));
        self.literal(setting, rule);
    }

    /// Holds a literal to the rule that a reference's value will meet at the start.
    pub(crate) fn literal<T>(&self, setting: &Setting, rule: impl FnOnce(&str) -> Result<T, Invalid>) {
        setting.literal().map(|text| self.ok(rule(text)));
    }

    /// Runs `check`, whose settings only these functions read.
    pub(crate) fn used_by(&self, roles: &'static [Role], check: impl FnOnce()) {
        self.with_settings(|mention| mention.roles = roles, check);
    }

    pub(crate) fn mention(&self, setting: &Setting, secret: bool) {
        if setting.expects_interpolation() {
            self.notice(format!(
                "{self} is used exactly as written: a reference such as `env:NAME` is the whole value"
            ));
        }
        let mention = SettingUse::new(self.to_string(), setting.clone(), secret);
        self.findings.borrow_mut().settings.push(mention);
    }

    /// Runs `check`, then lets `adjust` revise the settings that it declared.
    pub(crate) fn with_settings<T>(&self, adjust: impl Fn(&mut SettingUse), check: impl FnOnce() -> T) -> T {
        let before = self.findings.borrow().settings.len();
        let checked = check();
        self.findings.borrow_mut().settings[before..].iter_mut().for_each(adjust);
        checked
    }
}

impl Display for Place<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(parent) = self.parent else { return Ok(()) };
        match self.step {
            Step::Key(key) if parent.parent.is_none() => f.write_str(key),
            Step::Key(key) => write!(f, "{parent}.{key}"),
            Step::Path(path) => write!(f, "{parent}{path}"),
            Step::Index(index) => write!(f, "{parent}[{index}]"),
        }
    }
}

fn holds(outer: &str, path: &str) -> bool {
    path.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
}

/// The candidate that `word` is most likely a slip for.
pub(crate) fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.get(..64).unwrap_or(word).to_ascii_lowercase();
    candidates
        .into_iter()
        .map(|candidate| (strsim::osa_distance(&word, &candidate.to_ascii_lowercase()), candidate))
        .filter(|(distance, candidate)| *distance <= candidate.len().div_ceil(4))
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}
