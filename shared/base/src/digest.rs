//! Keys made from several values, some of them secret.

use aws_lc_rs::digest::{Context, SHA256};

pub type Digest = [u8; 32];

/// SHA-256 of the parts. Each is preceded by its length, so `["ab", "c"]` differs from `["a", "bc"]`.
pub fn digest<Part: AsRef<[u8]>>(parts: impl IntoIterator<Item = Part>) -> Digest {
    let mut context = Context::new(&SHA256);
    for part in parts {
        context.update(&(part.as_ref().len() as u64).to_le_bytes());
        context.update(part.as_ref());
    }
    let mut bytes = [0; 32];
    bytes.copy_from_slice(context.finish().as_ref());
    bytes
}
