//! State that travels with the client: encrypted, and good for one caller, one purpose and a limited time.

use std::sync::Arc;
use std::time::Duration;

use aws_lc_rs::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use aws_lc_rs::hkdf::{HKDF_SHA256, Salt};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};

use crate::{Digest, clock, random_bytes};

/// Finds the keys from just before and after a rotation, with which other instances may have sealed.
pub type KeySource = Arc<dyn Fn() -> BoxFuture<'static, Vec<SecretString>> + Send + Sync>;

#[derive(Clone, Copy, Debug)]
pub enum Purpose {
    Session = 1,
    /// The id of a provider's request to the client.
    Question = 2,
    RequestState = 3,
    Task = 4,
}

/// A sealed value is `nonce | AES-256-GCM(expiry | text)`, in URL-safe Base64.
pub struct Sealer {
    current: LessSafeKey,
    others: Mutex<Arc<[LessSafeKey]>>,
    source: KeySource,
}

impl Purpose {
    fn lifetime(self) -> Duration {
        match self {
            Self::Session | Self::Task => Duration::from_hours(30 * 24),
            Self::Question | Self::RequestState => Duration::from_hours(1),
        }
    }

    /// What a sealed value is bound to.
    fn with(self, caller: &Digest) -> Aad<[u8; 33]> {
        let mut bound = [self as u8; 33];
        bound[1..].copy_from_slice(caller);
        Aad::from(bound)
    }
}

impl Sealer {
    pub fn new(current: &str, source: KeySource) -> Self {
        Self { current: derive(current), others: Mutex::default(), source }
    }

    /// `caller` is the id of a caller at one tenant and server.
    pub fn seal(&self, purpose: Purpose, caller: &Digest, text: &str) -> String {
        let expiry = clock::unix_seconds(clock::now() + purpose.lifetime());
        let nonce: [_; NONCE_LEN] = random_bytes();
        let mut body = [&expiry.to_be_bytes(), text.as_bytes()].concat();
        (self.current.seal_in_place_append_tag(
            Nonce::assume_unique_for_key(nonce),
            purpose.with(caller),
            &mut body,
        ))
        .expect("AES-GCM takes up to 64 GiB");
        BASE64_URL_SAFE_NO_PAD.encode([&nonce[..], &body].concat())
    }

    /// `None` for a value that is forged, expired, another caller's or for another purpose.
    pub async fn open(&self, purpose: Purpose, caller: &Digest, sealed: &str) -> Option<String> {
        let bytes = BASE64_URL_SAFE_NO_PAD.decode(sealed).ok()?;
        let (nonce, body) = bytes.split_first_chunk()?;
        let decrypt = |key: &LessSafeKey| {
            let mut body = body.to_vec();
            let plain =
                key.open_in_place(Nonce::assume_unique_for_key(*nonce), purpose.with(caller), &mut body);
            let length = plain.ok()?.len();
            body.truncate(length);
            Some(body)
        };
        let mut plain = decrypt(&self.current).or_else(|| self.others.lock().iter().find_map(decrypt));
        if plain.is_none() {
            let keys: Arc<[_]> =
                (self.source)().await.iter().map(|key| derive(key.expose_secret())).collect();
            plain = keys.iter().find_map(decrypt);
            *self.others.lock() = keys;
        }
        let (expiry, text) = plain.as_ref()?.split_first_chunk()?;
        let is_live = clock::unix_seconds(clock::now()) < u64::from_be_bytes(*expiry);
        str::from_utf8(text).ok().filter(|_| is_live).map(str::to_owned)
    }
}

fn derive(secret: &str) -> LessSafeKey {
    let material = Salt::new(HKDF_SHA256, b"fairlead state key").extract(secret.as_bytes());
    LessSafeKey::new(UnboundKey::from(
        material.expand(&[b"v1"], &AES_256_GCM).expect("one key is not too long"),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    const ALICE: &Digest = &[1; 32];

    fn sealer(current: &str, others: &'static [&str]) -> Sealer {
        Sealer::new(current, Arc::new(|| Box::pin(async { others.iter().map(|&key| key.into()).collect() })))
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
