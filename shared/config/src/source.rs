//! Reads a configuration's text into a checked `Config`, an export, or the compact form for a bundle.

use std::cell::RefCell;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use crate::config::Config;
use crate::fault::{Fault, Faults, Invalid};
use crate::overrides::Overrides;
use crate::place::{Findings, Place};
use crate::tree::{self, Node};
use crate::{export, file, patterns, tunnel};

pub const MAX_FILE_BYTES: usize = 16 << 20;

/// The unread text of a configuration.
pub struct Source {
    text: String,
    path: Option<PathBuf>,
    overrides: Overrides,
}

impl Config {
    pub fn load(path: &Path, overrides: Overrides) -> Result<Self, Faults> {
        Source::open(path, overrides)?.load()
    }

    /// Reads text that has no file and no overrides, with every check.
    pub fn parse(text: &str) -> Result<Self, Faults> {
        Source::new(text, Overrides::default()).check()
    }
}

impl Source {
    pub fn open(path: &Path, overrides: Overrides) -> Result<Self, Faults> {
        let text = file::read(path, MAX_FILE_BYTES).map_err(|error| {
            let fix = match error.kind() {
                ErrorKind::NotFound => "write one with `fairlead init`, or name another with `--config`",
                _ => "name a readable YAML file, saved as UTF-8",
            };
            Faults::from(Invalid::new(format!("the file cannot be read: {error}"), fix).at("", None))
                .in_file(path)
        })?;
        Ok(Self { text, path: Some(path.into()), overrides })
    }

    /// Text with no file: relative paths start at the working directory.
    pub fn new(text: &str, overrides: Overrides) -> Self {
        Self { text: file::without_bom(text).into(), path: None, overrides }
    }

    /// Reads the configuration quickly, for a cold start: body schemas are compiled at their first call instead.
    pub fn load(&self) -> Result<Config, Faults> {
        self.read(false).map(|(config, _)| config)
    }

    /// The configuration, after every check that needs no secret.
    pub fn check(&self) -> Result<Config, Faults> {
        self.read(true).map(|(config, _)| config)
    }

    /// The effective configuration as YAML, with every credential and fixed value redacted.
    pub fn export(&self) -> Result<String, Faults> {
        let (config, root) = self.read(false)?;
        export::redacted(&config, &root).map_err(|error| unwritable(&error))
    }

    /// JSON that loads to the same configuration in a fraction of the time, with `ca_bundle` set if one is
    /// given. Comments and the tunnel client's sections are left out.
    pub fn compact(&self, ca_bundle: Option<&str>) -> Result<String, Faults> {
        let (_, mut root) = self.read(false)?;
        if let Some(path) = ca_bundle
            && let Some(slot) = root.slot("ca_bundle")
        {
            *slot = Node::Text(path.into());
        }
        serde_json::to_string(&root).map_err(|error| unwritable(&error))
    }

    /// Gives each of `faults`, which were found after reading, its line in this file.
    pub fn locate(&self, faults: Vec<Fault>) -> Faults {
        let root = self.read(false).map(|(_, root)| root).unwrap_or_default();
        self.with_lines(faults, &root)
    }

    fn read(&self, thorough: bool) -> Result<(Config, Node<'_>), Faults> {
        let findings = RefCell::new(Findings::new(thorough));
        let at = Place::root(&findings);

        let mut document = tree::parse(&self.text, at)
            .map_err(|fault| Faults { file: self.path.clone(), faults: vec![fault] })?;
        tunnel::remove(&mut document.root, at);
        self.overrides.apply(&mut document.root, at);
        let config = Config::read(&document, at);

        // A provider or a target with a fault is left out, and the patterns for it would then seem wrong too.
        if findings.borrow().faults.is_empty() {
            patterns::check(&config, at);
        }

        let Findings { faults, rule_faults, notices, setting_uses, .. } = findings.into_inner();
        if !faults.is_empty() {
            return Err(self.with_lines(faults, &document.root));
        }
        let base_dir = self.path.as_deref().and_then(Path::parent).map(Into::into).unwrap_or_default();
        Ok((Config { base_dir, notices, rule_faults, setting_uses, ..config }, document.root))
    }

    fn with_lines(&self, mut faults: Vec<Fault>, root: &Node) -> Faults {
        for fault in &mut faults {
            if !self.overrides.attribute(fault) {
                fault.line = root.line(&fault.path, &self.text);
            }
        }
        faults.sort_by_key(|fault| fault.line);
        Faults { file: self.path.clone(), faults }
    }
}

/// Reads any YAML or JSON document by the same rules and bounds as a configuration.
pub fn read_document(text: &str) -> Result<serde_json::Value, Faults> {
    let text = file::without_bom(text);
    let findings = RefCell::new(Findings::default());
    let root = tree::parse(text, Place::root(&findings))?.root;
    let mut faults = findings.into_inner().faults;
    if faults.is_empty() {
        return serde_json::to_value(root).map_err(|error| unwritable(&error));
    }
    for fault in &mut faults {
        fault.line = root.line(&fault.path, text);
    }
    Err(Faults { file: None, faults })
}

fn unwritable(error: &dyn std::error::Error) -> Faults {
    Invalid::new(format!("the configuration cannot be written out: {error}"), "simplify it")
        .at("", None)
        .into()
}
