//! The certificate authorities that a configuration adds.

use fairlead_config::Config;
use fairlead_outbound::Roots;

use crate::error::StartError;

pub fn with_ca_bundle(roots: Roots, config: &Config) -> Result<Roots, StartError> {
    match config.ca_bundle_pem().map_err(StartError::at("ca_bundle"))? {
        Some(pem) => roots.with_bundle(pem.as_bytes()).map_err(StartError::at("ca_bundle")),
        None => Ok(roots),
    }
}
