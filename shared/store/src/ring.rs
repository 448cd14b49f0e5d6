//! The text of the store's key ring.

use fairlead_base::MIN_KEY_BYTES;
use secrecy::SecretString;

/// Keys are separated by white space, oldest first. The last one seals, and all of them open.
pub fn parse_ring(text: &str) -> Result<Vec<SecretString>, String> {
    let keys = text.split_whitespace();
    if text.trim().is_empty() || keys.clone().any(|key| key.len() < MIN_KEY_BYTES) {
        return Err(format!("a key ring has one key to a line, each of {MIN_KEY_BYTES} bytes or more"));
    }
    Ok(keys.map(Into::into).collect())
}
