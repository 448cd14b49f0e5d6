//! A setting that names a file or a socket.

use std::path::Path;

use serde::Deserialize;

use crate::fault::Invalid;
use crate::place::Place;
use crate::secret::{SecretRef, Setting};

/// A path, or a variable that holds one. As in the tunnel client, `file:PATH` is the path itself.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct PathSetting(pub(crate) Setting);

impl PathSetting {
    /// The path as written, unless a variable holds it.
    pub fn literal(&self) -> Option<&Path> {
        self.0.literal().map(Path::new)
    }

    pub(crate) fn declare(&self, at: Place) {
        at.setting(&self.0);
    }
}

impl TryFrom<String> for PathSetting {
    type Error = Invalid;

    fn try_from(text: String) -> Result<Self, Invalid> {
        match text.parse()? {
            Setting::Reference(SecretRef::File(path)) => {
                Ok(Self(Setting::Literal(path.to_string_lossy().into())))
            }
            Setting::Reference(SecretRef::SecretsManager { .. }) => {
                Err(Invalid::new("a path cannot come from Secrets Manager", "write the path, or `env:NAME`"))
            }
            setting => Ok(Self(setting)),
        }
    }
}
