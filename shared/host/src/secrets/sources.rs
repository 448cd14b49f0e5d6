//! The three places that a secret can be in: a variable, a file, or Secrets Manager.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use fairlead_config::{SecretError, SecretRef};
use fairlead_outbound::Outbound;
use futures_util::{StreamExt, stream};
use secrecy::SecretString;
use tokio::time::{Instant, timeout_at};

use super::manager::{FetchError, SecretsManager, Version};
use crate::environment::Environment;

const CONCURRENT_FETCHES: usize = 32;
/// For all secrets together, however many there are.
pub(crate) const TIME_LIMIT: Duration = Duration::from_secs(6);

pub(super) type Fetched = Result<SecretString, FetchError>;

pub(crate) struct Sources {
    base_dir: PathBuf,
    environment: Environment,
    outbound: Outbound,
    manager: OnceLock<SecretsManager>,
}

impl Sources {
    pub(crate) fn new(base_dir: PathBuf, environment: Environment, outbound: Outbound) -> Arc<Self> {
        Arc::new(Self { base_dir, environment, outbound, manager: OnceLock::new() })
    }

    /// `None` for a secret in Secrets Manager.
    pub(super) fn read_local(&self, reference: &SecretRef) -> Option<Result<SecretString, SecretError>> {
        reference.read_local_with(&self.base_dir, |name| self.environment.get(name))
    }

    pub(super) async fn fetch(&self, id: &str, version: Version) -> Fetched {
        let manager = self.manager.get_or_init(|| SecretsManager::new(&self.environment, &self.outbound));
        manager.fetch(id, version).await
    }

    pub(super) async fn fetch_all(&self, ids: BTreeSet<String>) -> Vec<(String, Fetched)> {
        let deadline = Instant::now() + TIME_LIMIT;
        let fetches = stream::iter(ids).map(|id| async move {
            let fetched = timeout_at(deadline, self.fetch(&id, Version::Current)).await;
            (id, fetched.unwrap_or_else(|_| Err(FetchError::Outage("was not read in time".into()))))
        });
        fetches.buffer_unordered(CONCURRENT_FETCHES).collect().await
    }
}

/// The secret's id in Secrets Manager, if it is there.
pub(super) fn secret_id(reference: &SecretRef) -> Option<&str> {
    match reference {
        SecretRef::SecretsManager { id, .. } => Some(id),
        SecretRef::Env(_) | SecretRef::File(_) => None,
    }
}
