//! The one rule on sending a request again: only on proof that it did not run, and once for each cause.
//!
//! A timeout, a dropped connection and a server error prove nothing, so they have no variant here.

/// The ways in which a provider or target turns a request away before running it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NotRun {
    /// It refused an access token, and the gateway can get another.
    TokenRefused,
    /// It does not know the session, and the gateway can open another.
    SessionLost,
    /// It does not speak the request's protocol version.
    VersionRefused,
    /// The `Mcp-Param-*` headers were made from a schema that it has since changed.
    HeadersRefused,
}

/// The repeats that one request has used.
#[derive(Debug, Default)]
pub struct Retries {
    used: [bool; 4],
}

impl Retries {
    /// Whether the request may be sent again. `proof` is `None` for any failure after which it may have run.
    pub fn allow(&mut self, proof: Option<NotRun>) -> bool {
        proof.is_some_and(|cause| !std::mem::replace(&mut self.used[cause as usize], true))
    }
}

#[cfg(test)]
mod tests {
    use super::NotRun::{SessionLost, TokenRefused};
    use super::*;

    #[test]
    fn each_cause_allows_one_repeat_and_no_proof_allows_none() {
        let mut retries = Retries::default();
        let proofs = [None, Some(SessionLost), Some(SessionLost), Some(TokenRefused), None];
        assert_eq!(proofs.map(|proof| retries.allow(proof)), [false, true, false, true, false]);
    }
}
