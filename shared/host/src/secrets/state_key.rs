//! The key that seals the state which clients carry, and the versions of it that other instances may be using.

use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use fairlead_base::{KeySource, Sealer, random_bytes};
use fairlead_config::{Config, SecretRef, Secrets, Setting};
use futures_util::future::join;
use secrecy::{ExposeSecret, SecretString};
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep_until};

use super::manager::{FetchError, Version};
use super::sources::{Sources, secret_id};
use crate::error::StartError;

/// Any verified caller can present a value that no key opens, so lookups are paced.
const PAUSE_BETWEEN_LOOKUPS: Duration = Duration::from_millis(250);

pub struct StateKey {
    setting: Setting,
    sources: Arc<Sources>,
}

/// Asked only about a value that no known key opens, so it costs a cold start nothing.
struct OtherVersions {
    sources: Arc<Sources>,
    /// `None` for a key that cannot change.
    reference: Option<SecretRef>,
    latest: Mutex<Option<Lookup>>,
}

struct Lookup {
    started: Instant,
    keys: Vec<SecretString>,
}

impl StateKey {
    /// With no setting, the key is random and lasts as long as this process.
    pub(crate) fn new(setting: Option<Setting>, sources: Arc<Sources>) -> Self {
        let random = || Setting::Literal(BASE64_STANDARD.encode(random_bytes::<32>()).into());
        Self { setting: setting.unwrap_or_else(random), sources }
    }

    /// Seals with the key's value in `secrets`, and also opens what was sealed just before or after a rotation.
    pub fn sealer(&self, secrets: &Secrets) -> Result<Sealer, StartError> {
        let versions = Arc::new(OtherVersions {
            sources: Arc::clone(&self.sources),
            reference: self.reference().cloned(),
            latest: Mutex::default(),
        });
        let others: KeySource = Arc::new(move || Box::pin(Arc::clone(&versions).look_up()));
        let sealer = |key: &str| Config::state_key_rule(key).map(|()| Sealer::new(key, others));
        secrets.parse(&self.setting, sealer).map_err(StartError::at("state_key"))
    }

    pub(crate) fn reference(&self) -> Option<&SecretRef> {
        self.setting.reference()
    }
}

impl OtherVersions {
    /// The key as it is now, which may be newer than this instance's, and the one before it.
    async fn look_up(self: Arc<Self>) -> Vec<SecretString> {
        let Some(reference) = &self.reference else { return Vec::new() };
        let asked = Instant::now();
        let mut latest = self.latest.lock().await;
        match &*latest {
            Some(lookup) if lookup.started > asked => return lookup.keys.clone(),
            Some(lookup) => sleep_until(lookup.started + PAUSE_BETWEEN_LOOKUPS).await,
            None => {}
        }
        let started = Instant::now();
        let keys = match self.read(reference).await {
            Some(keys) => keys,
            None => latest.take().map(|lookup| lookup.keys).unwrap_or_default(),
        };
        latest.insert(Lookup { started, keys }).keys.clone()
    }

    /// `None` in an outage, when the keys that were found before stay in use.
    async fn read(&self, reference: &SecretRef) -> Option<Vec<SecretString>> {
        let Some(id) = secret_id(reference) else {
            return Some(self.sources.read_local(reference).into_iter().flatten().collect());
        };
        let fetch = |version| self.sources.fetch(id, version);
        let versions: [_; 2] = join(fetch(Version::Current), fetch(Version::Previous)).await.into();
        if versions.iter().any(|fetched| fetched.as_ref().is_err_and(FetchError::is_outage)) {
            return None;
        }
        Some(versions.into_iter().flatten().flat_map(|text| reference.select(text.expose_secret())).collect())
    }
}
