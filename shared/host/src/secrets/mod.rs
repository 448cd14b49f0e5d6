//! Reading the secrets that a function uses, and remembering them through an outage.

mod manager;
mod state_keys;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

use fairlead_base::clock;
use fairlead_config::{SecretError, SecretRef, Secrets};
use fairlead_outbound::Outbound;
use futures_util::{StreamExt, stream};
use secrecy::{ExposeSecret, SecretString};
use tokio::time::{Instant, timeout_at};

use self::manager::{SecretsManager, Unread, Version};
pub(crate) use self::state_keys::StateKeys;

const CONCURRENT_READS: usize = 32;
/// For all secrets together, however many there are.
pub(crate) const TIME_LIMIT: Duration = Duration::from_secs(6);

/// Reads one reference of any kind. A relative path starts at `base_dir`.
pub async fn read_secret(
    reference: &SecretRef,
    base_dir: &Path,
    outbound: &Outbound,
) -> Result<SecretString, SecretError> {
    let mut vault = Vault::new(
        Sources::new(base_dir.into(), outbound.clone()),
        [reference.clone()].into(),
        Duration::ZERO,
    );
    vault.read(clock::now()).await.secrets.get(reference)
}

/// Where references lead.
pub(crate) struct Sources {
    base_dir: PathBuf,
    outbound: Outbound,
    manager: OnceLock<SecretsManager>,
}

/// The values of a fixed set of references.
pub(crate) struct Vault {
    sources: Arc<Sources>,
    references: BTreeSet<SecretRef>,
    /// How long after it was read a value may stand in for an answer.
    max_age: Duration,
    last_good: BTreeMap<String, Reading>,
}

pub(crate) struct Snapshot {
    pub secrets: Secrets,
    /// Whether Secrets Manager left any read unanswered.
    pub outage: bool,
    /// When its oldest value must no longer be used.
    pub expires: SystemTime,
}

struct Reading {
    text: SecretString,
    at: SystemTime,
}

impl Sources {
    pub(crate) fn new(base_dir: PathBuf, outbound: Outbound) -> Arc<Self> {
        Arc::new(Self { base_dir, outbound, manager: OnceLock::new() })
    }

    async fn read(&self, id: &str, version: Version) -> Result<SecretString, Unread> {
        self.manager.get_or_init(|| SecretsManager::from_environment(&self.outbound)).read(id, version).await
    }

    async fn read_all(&self, ids: BTreeSet<String>) -> Vec<(String, Result<SecretString, Unread>)> {
        let deadline = Instant::now() + TIME_LIMIT;
        let reads = stream::iter(ids).map(|id| async move {
            let read = timeout_at(deadline, self.read(&id, Version::Current)).await;
            (id, read.unwrap_or_else(|_| Err(Unread::Outage("was not read in time".into()))))
        });
        reads.buffer_unordered(CONCURRENT_READS).collect().await
    }
}

impl Vault {
    pub(crate) fn new(sources: Arc<Sources>, references: BTreeSet<SecretRef>, max_age: Duration) -> Self {
        Self { sources, references, max_age, last_good: BTreeMap::new() }
    }

    /// A process's environment is fixed, so variables need no second look.
    pub(crate) fn can_change(&self) -> bool {
        self.references.iter().any(|reference| !matches!(reference, SecretRef::Env(_)))
    }

    /// Reads everything afresh: concurrently, and each secret once however many keys are taken from it.
    pub(crate) async fn read(&mut self, now: SystemTime) -> Snapshot {
        let ids = self.references.iter().filter_map(secret_id).map(Into::into).collect();
        let reads = self.sources.read_all(ids).await;
        self.absorb(reads, now)
    }

    fn absorb(&mut self, reads: Vec<(String, Result<SecretString, Unread>)>, now: SystemTime) -> Snapshot {
        let mut unread = BTreeMap::new();
        for (id, read) in reads {
            match read {
                Ok(text) => _ = self.last_good.insert(id, Reading { text, at: now }),
                Err(why) => {
                    let in_grace = self.last_good.get(&id).is_some_and(|last| now < last.at + self.max_age);
                    if in_grace && matches!(why, Unread::Outage(_)) {
                        tracing::warn!("secretsmanager:{id} {}; its last value stays in use", why.reason());
                    } else {
                        self.last_good.remove(&id);
                    }
                    unread.insert(id, why);
                }
            }
        }

        let mut secrets = Secrets::read_local(&self.references, &self.sources.base_dir);
        for reference in &self.references {
            let Some(id) = secret_id(reference) else { continue };
            let value = match self.last_good.get(id) {
                Some(reading) => reference.select(reading.text.expose_secret()),
                None => Err(reference.error(unread.get(id).map_or("was not read", Unread::reason))),
            };
            secrets.insert(reference.clone(), value);
        }
        Snapshot {
            secrets,
            outage: unread.values().any(|why| matches!(why, Unread::Outage(_))),
            expires: self.last_good.values().map(|reading| reading.at).min().unwrap_or(now) + self.max_age,
        }
    }
}

fn secret_id(reference: &SecretRef) -> Option<&str> {
    match reference {
        SecretRef::SecretsManager { id, .. } => Some(id),
        SecretRef::Env(_) | SecretRef::File(_) => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The value that `secretsmanager:key` has after each read, each made that many minutes from the start.
    fn values(reads: &[(u64, Result<&str, Unread>)]) -> Vec<Option<String>> {
        let reference: SecretRef = "secretsmanager:key".parse().unwrap();
        let mut vault = Vault::new(
            Sources::new(".".into(), Outbound::default()),
            [reference.clone()].into(),
            Duration::from_hours(1),
        );
        let value = |(minutes, read): &(u64, Result<&str, Unread>)| {
            let now = SystemTime::UNIX_EPOCH + Duration::from_mins(*minutes);
            let snapshot = vault.absorb(vec![("key".into(), read.clone().map(Into::into))], now);
            snapshot.secrets.get(&reference).ok().map(|value| value.expose_secret().to_owned())
        };
        reads.iter().map(value).collect()
    }

    #[test]
    fn an_outage_keeps_the_last_value_for_a_bounded_time() {
        let outage = || Err(Unread::Outage(String::new()));
        let values = values(&[(0, Ok("a")), (59, outage()), (60, outage()), (61, Ok("b"))]);
        assert_eq!(values, [Some("a".into()), Some("a".into()), None, Some("b".into())]);
    }

    #[test]
    fn a_refused_secret_is_dropped_and_no_outage_brings_it_back() {
        let reads =
            [(0, Ok("a")), (1, Err(Unread::Refused(String::new()))), (2, Err(Unread::Outage(String::new())))];
        assert_eq!(values(&reads), [Some("a".into()), None, None]);
    }
}
