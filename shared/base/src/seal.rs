//! State that travels with the client: encrypted, and good for one caller, one purpose and a limited time.

use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};

use crate::{Digest, KeyError, KeyRing, KeySource, SealingKey, clock};

const LABEL: &str = "fairlead state key";

#[derive(Clone, Copy, Debug)]
pub enum Purpose {
    Session = 1,
    /// The id of a provider's request to the client.
    Question = 2,
    RequestState = 3,
    Task = 4,
}

/// Seals `expiry | text`, and writes the result in URL-safe Base64. Clones share the keys that they look up.
#[derive(Clone)]
pub struct Sealer {
    current: Arc<SealingKey>,
    others: Arc<KeyRing>,
}

impl Purpose {
    fn lifetime(self) -> Duration {
        match self {
            Self::Session | Self::Task => Duration::from_hours(30 * 24),
            Self::Question | Self::RequestState => Duration::from_hours(1),
        }
    }
}

impl Sealer {
    /// `others` finds the keys from just before and after a rotation, with which other instances may have sealed.
    pub fn new(current: &str, others: KeySource) -> Self {
        Self {
            current: SealingKey::derive(LABEL, current).into(),
            others: KeyRing::new(LABEL, others).into(),
        }
    }

    /// `caller` is the id of a caller at one tenant and server.
    pub fn seal(&self, purpose: Purpose, caller: &Digest, text: &str) -> String {
        let expiry = clock::unix_seconds(clock::now() + purpose.lifetime());
        let plain = [&expiry.to_be_bytes(), text.as_bytes()].concat();
        BASE64_URL_SAFE_NO_PAD.encode(self.current.seal(&[&[purpose as u8], caller], plain))
    }

    /// `None` for a value that is forged, expired, another caller's or for another purpose.
    pub async fn open(&self, purpose: Purpose, caller: &Digest, sealed: &str) -> Option<String> {
        let sealed = BASE64_URL_SAFE_NO_PAD.decode(sealed).ok()?;
        let context: &[&[u8]] = &[&[purpose as u8], caller];
        let plain = match self.current.open(context, &sealed) {
            Err(KeyError::UnknownKey) => self.others.open(context, &sealed).await.ok()?,
            opened => opened.ok()?,
        };
        let (expiry, text) = plain.split_first_chunk()?;
        let is_live = clock::unix_seconds(clock::now()) < u64::from_be_bytes(*expiry);
        str::from_utf8(text).ok().filter(|_| is_live).map(str::to_owned)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ALICE: &Digest = &[1; 32];

    fn sealer(current: &str, others: &'static [&str]) -> Sealer {
        Sealer::new(
            current,
            Arc::new(|| Box::pin(async { Ok(others.iter().map(|&key| key.into()).collect()) })),
        )
    }

    #[tokio::test]
    async fn a_value_opens_only_for_its_caller_and_purpose() {
        let sealed = sealer("key", &[]).seal(Purpose::Task, ALICE, "state");
        let other_instance = sealer("key", &[]);
        assert_eq!(other_instance.open(Purpose::Task, ALICE, &sealed).await.unwrap(), "state");
        assert_eq!(other_instance.open(Purpose::Task, &[2; 32], &sealed).await, None);
        assert_eq!(other_instance.open(Purpose::Session, ALICE, &sealed).await, None);
        for cut in 0..sealed.len() {
            assert_eq!(other_instance.open(Purpose::Task, ALICE, &sealed[..cut]).await, None);
        }
    }

    #[tokio::test]
    async fn a_value_expires() {
        let instance = sealer("key", &[]);
        let sealed = instance.seal(Purpose::Question, ALICE, "state");
        clock::advance(Duration::from_mins(59));
        assert_eq!(instance.open(Purpose::Question, ALICE, &sealed).await.unwrap(), "state");
        clock::advance(Duration::from_mins(1));
        assert_eq!(instance.open(Purpose::Question, ALICE, &sealed).await, None);
    }

    #[tokio::test]
    async fn a_value_outlives_the_rotation_of_its_key() {
        let sealed = sealer("old", &[]).seal(Purpose::Session, ALICE, "state");
        assert_eq!(sealer("new", &["old"]).open(Purpose::Session, ALICE, &sealed).await.unwrap(), "state");
        assert_eq!(sealer("new", &["other"]).open(Purpose::Session, ALICE, &sealed).await, None);
    }
}
