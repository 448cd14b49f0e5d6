//! Why a verifier could not be set up.

use fairlead_config::SettingError;

/// A setting under `auth` that cannot be used.
#[derive(Debug, Clone, thiserror::Error)]
#[error("auth.{place}: {error}")]
pub struct VerifierFault {
    pub(super) place: String,
    pub(super) error: SettingError,
}

impl VerifierFault {
    pub(crate) fn is_deletion(&self) -> bool {
        matches!(&self.error, SettingError::Reference(error) if error.deleted)
    }
}
