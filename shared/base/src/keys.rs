//! Encryption keys that are known by an id, and the look-up of one that this instance has not seen.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use aws_lc_rs::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use aws_lc_rs::hkdf::{HKDF_SHA256, Salt};
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};
use tokio::time::timeout;

use crate::{clock, digest, random_bytes};

/// A secret that keys are derived from has at least this many bytes.
pub const MIN_KEY_BYTES: usize = 32;

/// The first byte of a sealed value. Stored values have it, so what it stands for can never change.
const FORMAT: u8 = 1;
const HEADER_LEN: usize = 9;

/// Anyone can make up a key id, so only this many look-ups in a row may find nothing.
const MAX_MISSES: u32 = 4;
/// After that, one more is allowed each time this has passed.
const MISS_INTERVAL: Duration = Duration::from_secs(5);
/// How long a caller waits for a newer key when the one at hand will do.
const REFRESH_TIMEOUT: Duration = Duration::from_secs(1);

/// Reads secrets afresh, oldest first. It bounds its own time, and its error names no secret's value.
pub type KeySource = Arc<dyn Fn() -> BoxFuture<'static, Result<Vec<SecretString>, String>> + Send + Sync>;

/// Seals to `format | key id | nonce | AES-256-GCM(plain)`.
pub struct SealingKey {
    /// The format and the key id.
    header: [u8; HEADER_LEN],
    cipher: LessSafeKey,
}

/// The keys of a [`KeySource`], which is not read until one is needed.
pub struct KeyRing {
    label: &'static str,
    source: KeySource,
    known: Mutex<Known>,
    /// Held during a look-up, so that those who need the same key wait for one read.
    misses: tokio::sync::Mutex<Misses>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum KeyError {
    #[error("{0}")]
    Source(String),
    #[error("it was sealed with a key that is not in the key ring")]
    UnknownKey,
    #[error("it is damaged, or was sealed for another use")]
    NotAuthentic,
}

struct Known {
    keys: Vec<Arc<SealingKey>>,
    /// When the source was last asked, and why it gave nothing.
    asked: SystemTime,
    failure: Option<String>,
}

struct Misses {
    count: u32,
    since: SystemTime,
}

impl SealingKey {
    /// One secret gives unrelated keys under different labels.
    pub fn derive(label: &str, secret: &str) -> Self {
        let material = Salt::new(HKDF_SHA256, label.as_bytes()).extract(secret.as_bytes());
        let expand = |info: &[&[u8]]| {
            let mut bytes = [0; 32];
            let filled = material.expand(info, HKDF_SHA256).and_then(|output| output.fill(&mut bytes));
            filled.expect("SHA-256 gives 32 bytes");
            bytes
        };
        let mut header = [FORMAT; HEADER_LEN];
        header[1..].copy_from_slice(&expand(&[b"id"])[..HEADER_LEN - 1]);
        let key = UnboundKey::new(&AES_256_GCM, &expand(&[b"key"])).expect("AES-256 takes 32 bytes");
        Self { header, cipher: LessSafeKey::new(key) }
    }

    /// The result opens only with the same `context`.
    pub fn seal(&self, context: &[&[u8]], mut plain: Vec<u8>) -> Vec<u8> {
        let nonce: [_; NONCE_LEN] = random_bytes();
        let context = Aad::from(digest(context));
        (self.cipher.seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), context, &mut plain))
            .expect("AES-GCM takes up to 64 GiB");
        [&self.header[..], &nonce, &plain].concat()
    }

    pub fn open(&self, context: &[&[u8]], sealed: &[u8]) -> Result<Vec<u8>, KeyError> {
        let rest = sealed.strip_prefix(&self.header).ok_or(KeyError::UnknownKey)?;
        let (nonce, body) = rest.split_first_chunk().ok_or(KeyError::NotAuthentic)?;
        let (nonce, mut body) = (Nonce::assume_unique_for_key(*nonce), body.to_vec());
        let plain = self.cipher.open_in_place(nonce, Aad::from(digest(context)), &mut body);
        let length = plain.map_err(|_| KeyError::NotAuthentic)?.len();
        body.truncate(length);
        Ok(body)
    }
}

impl KeyRing {
    /// `label` is as for [`SealingKey::derive`].
    pub fn new(label: &'static str, source: KeySource) -> Self {
        let never = SystemTime::UNIX_EPOCH;
        Self {
            label,
            source,
            known: Mutex::new(Known { keys: Vec::new(), asked: never, failure: None }),
            misses: Misses { count: 0, since: never }.into(),
        }
    }

    /// Reads the source only for a key id that is not known.
    pub async fn open(&self, context: &[&[u8]], sealed: &[u8]) -> Result<Vec<u8>, KeyError> {
        let header = sealed.first_chunk::<HEADER_LEN>().filter(|header| header[0] == FORMAT);
        let header = header.ok_or(KeyError::NotAuthentic)?;
        self.find(|key| key.header == *header).await?.open(context, sealed)
    }

    /// The source's last key, as of at most `max_age` ago. While the source fails, the last one that it gave.
    pub async fn newest(&self, max_age: Duration) -> Result<Arc<SealingKey>, KeyError> {
        let is_due = {
            let known = self.known.lock();
            !known.keys.is_empty() && clock::age(known.asked) >= max_age
        };
        if is_due && let Ok(_reading) = self.misses.try_lock() {
            _ = timeout(REFRESH_TIMEOUT, self.read()).await;
        }
        self.find(|_| true).await
    }

    /// The last key that is `wanted`.
    async fn find(&self, wanted: impl Fn(&SealingKey) -> bool) -> Result<Arc<SealingKey>, KeyError> {
        let known = || self.known.lock().keys.iter().rfind(|key| wanted(key)).cloned();
        if let Some(key) = known() {
            return Ok(key);
        }
        let mut misses = self.misses.lock().await;
        // The miss is counted first, because the caller may give up during the read.
        if known().is_none() && misses.try_add() {
            self.read().await;
            misses.count -= u32::from(known().is_some());
        }
        known()
            .ok_or_else(|| self.known.lock().failure.clone().map_or(KeyError::UnknownKey, KeyError::Source))
    }

    async fn read(&self) {
        self.known.lock().asked = clock::now();
        let derive = |secret: &SecretString| Arc::new(SealingKey::derive(self.label, secret.expose_secret()));
        let read = (self.source)().await.map(|secrets| secrets.iter().map(derive).collect());
        let mut known = self.known.lock();
        known.failure = read.map(|keys| known.keys = keys).err();
    }
}

impl Misses {
    fn try_add(&mut self) -> bool {
        let intervals = clock::age(self.since).as_secs() / MISS_INTERVAL.as_secs();
        if intervals > 0 {
            self.count = self.count.saturating_sub(intervals.try_into().unwrap_or(u32::MAX));
            self.since = clock::now();
        }
        let is_allowed = self.count < MAX_MISSES;
        self.count += u32::from(is_allowed);
        is_allowed
    }
}

#[cfg(test)]
mod tests {
    use futures_util::future::join_all;

    use super::*;

    const HOUR: Duration = Duration::from_hours(1);

    /// What the source holds (`None` in an outage), and how often it was read.
    #[derive(Default)]
    struct Secret {
        keys: Option<Vec<&'static str>>,
        reads: u32,
    }

    fn ring(keys: &[&'static str]) -> (KeyRing, Arc<Mutex<Secret>>) {
        let secret = Arc::new(Mutex::new(Secret { keys: Some(keys.into()), reads: 0 }));
        let shared = Arc::clone(&secret);
        let source: KeySource = Arc::new(move || {
            let shared = Arc::clone(&shared);
            Box::pin(async move {
                tokio::task::yield_now().await;
                let mut secret = shared.lock();
                secret.reads += 1;
                Ok(secret.keys.as_ref().ok_or("down")?.iter().map(|&key| key.into()).collect())
            })
        });
        (KeyRing::new("test", source), secret)
    }

    fn sealed(secret: &str) -> Vec<u8> {
        SealingKey::derive("test", secret).seal(&[b"here"], b"text".into())
    }

    #[tokio::test]
    async fn only_an_unknown_id_causes_a_read() {
        let (ring, secret) = ring(&["a", "b"]);
        let value = sealed("a");
        for opened in join_all((0..20).map(|_| ring.open(&[b"here"], &value))).await {
            assert_eq!(opened.unwrap(), b"text");
        }
        assert_eq!(ring.open(&[b"there"], &sealed("b")).await, Err(KeyError::NotAuthentic));
        assert_eq!(ring.open(&[b"here"], &value[..20]).await, Err(KeyError::NotAuthentic));
        assert_eq!(ring.open(&[b"here"], &[7; 64]).await, Err(KeyError::NotAuthentic));
        assert_eq!(secret.lock().reads, 1);

        for key in ["c", "d", "e", "f", "g", "h"] {
            secret.lock().keys = Some(vec![key]);
            assert_eq!(ring.open(&[b"here"], &sealed(key)).await.unwrap(), b"text");
        }
        assert_eq!(secret.lock().reads, 7);
    }

    #[tokio::test]
    async fn made_up_ids_cause_few_reads_and_keep_a_new_key_out_only_briefly() {
        let (ring, secret) = ring(&["a"]);
        for n in 0..100 {
            assert_eq!(ring.open(&[b"here"], &sealed(&n.to_string())).await, Err(KeyError::UnknownKey));
        }
        assert_eq!(secret.lock().reads, MAX_MISSES);
        assert_eq!(ring.open(&[b"here"], &sealed("a")).await.unwrap(), b"text");

        secret.lock().keys = Some(vec!["a", "b"]);
        clock::advance(MISS_INTERVAL);
        assert_eq!(ring.open(&[b"here"], &sealed("b")).await.unwrap(), b"text");
    }

    #[tokio::test]
    async fn the_newest_key_is_learnt_in_time_and_kept_through_an_outage() {
        let (ring, secret) = ring(&["a"]);
        let is_newest = async |key| ring.newest(HOUR).await.unwrap().open(&[b"here"], &sealed(key)).is_ok();
        assert!(is_newest("a").await);
        secret.lock().keys = Some(vec!["a", "b"]);
        assert!(is_newest("a").await);
        clock::advance(HOUR);
        assert!(is_newest("b").await);

        secret.lock().keys = None;
        clock::advance(HOUR);
        assert!(is_newest("b").await && is_newest("b").await);
        assert_eq!(secret.lock().reads, 3);
        assert_eq!(ring.open(&[b"here"], &sealed("c")).await, Err(KeyError::Source("down".into())));
    }

    #[tokio::test]
    async fn a_source_that_hangs_does_not_keep_a_known_key_from_sealing() {
        let (mut ring, _) = ring(&["a"]);
        let first = ring.newest(HOUR).await.unwrap();
        ring.source = Arc::new(|| Box::pin(std::future::pending()));
        clock::advance(HOUR);
        assert!(Arc::ptr_eq(&first, &ring.newest(HOUR).await.unwrap()));
    }
}
