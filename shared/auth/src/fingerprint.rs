//! What caches and maps hold in place of a token.

use std::hash::{Hash, Hasher};

use fairlead_base::digest;
use subtle::ConstantTimeEq;

/// A token's digest, for use as a map key. Comparison takes constant time.
#[derive(Clone, Copy, Eq)]
pub(crate) struct Fingerprint([u8; 32]);

impl Fingerprint {
    pub(crate) fn of<const N: usize>(parts: [&str; N]) -> Self {
        Self(digest(parts))
    }
}

impl PartialEq for Fingerprint {
    fn eq(&self, other: &Self) -> bool {
        self.0.ct_eq(&other.0).into()
    }
}

impl Hash for Fingerprint {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write(&self.0[..8]);
    }
}
