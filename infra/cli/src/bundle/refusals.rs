//! What works under `fairlead serve` and would fail, or silently do less, on Lambda.

use fairlead_config::access::Auth;
use fairlead_config::{Config, Fault, Lock, SecretRef, SettingError, StoreConfig, TargetKind};
use fairlead_outbound::Roots;

use super::fault;

pub(super) fn find(config: &Config, lock: Option<&Lock>, has_generated_state_key: bool) -> Vec<Fault> {
    let mut faults = Vec::new();
    if config.auth.as_ref().is_none_or(Auth::is_empty) {
        faults.push(fault(
            "auth",
            "with no way to verify a caller, a function answers 503 to everyone",
            "add `auth` with `tokens`, `oidc`, `kubernetes` or `iam`",
        ));
    }
    let has_providers = config.providers.iter().any(|provider| provider.enabled);
    if has_providers && config.state_key.is_none() && !has_generated_state_key {
        faults.push(fault(
            "state_key",
            "without a state key, one instance cannot continue a provider's session that another began",
            "add `state_key: secretsmanager:ID`; or pass `--generated-state-key` if the Terraform module deploys this",
        ));
    }
    faults.extend(store(&config.store, has_generated_state_key));
    faults.extend(lock.into_iter().flat_map(|lock| unlocked(config, lock)));
    faults.extend(secret_files(config));
    faults.extend(sockets(config));
    faults.extend(certificates(config).err());
    faults
}

/// Loopback is not refused: a Lambda extension may listen there.
pub(super) fn warnings(config: &Config) -> impl Iterator<Item = String> {
    let is_local = |text: &str| text.parse().is_ok_and(|url| fairlead_base::is_loopback(&url));
    (config.setting_uses.iter())
        .filter(move |usage| !usage.roles.is_empty() && usage.setting.literal().is_some_and(is_local))
        .map(|usage| {
            format!("{} is a loopback URL, which on Lambda is the function's own sandbox", usage.path)
        })
}

fn store(store: &StoreConfig, has_generated_keys: bool) -> Option<Fault> {
    if store.file.is_some() {
        let fix = "remove it, and let the Terraform module make a table; or name yours with `dynamodb`";
        return Some(fault("store.file", "a function's instances share no files", fix));
    }
    let lacks_keys = store.dynamodb.is_some() && store.keys.is_none() && !has_generated_keys;
    let fix =
        "add `keys: secretsmanager:ID`; or pass `--generated-state-key` if the Terraform module deploys this";
    lacks_keys.then(|| fault("store", "a function does not start with a table and no key ring", fix))
}

fn unlocked(config: &Config, lock: &Lock) -> impl Iterator<Item = Fault> {
    (config.providers.iter().enumerate())
        .filter(|(_, provider)| {
            provider.enabled && lock.provider(provider.org.as_deref(), &provider.name).is_none()
        })
        .map(|(index, provider)| {
            fault(
                format!("providers[{index}]"),
                format!(
                    "`{}` is not in {}, so none of its tools could be used",
                    provider.name,
                    Lock::FILE_NAME
                ),
                "run `fairlead lock`, and review what it adds",
            )
        })
}

fn secret_files(config: &Config) -> impl Iterator<Item = Fault> {
    config.setting_uses.iter().filter(|usage| !usage.roles.is_empty()).filter_map(|usage| {
        let file @ SecretRef::File(_) = usage.setting.reference()? else { return None };
        Some(fault(
            &usage.path,
            format!("{file} will not be on Lambda: a file that may hold a secret is never zipped"),
            "keep the value in Secrets Manager, and write `secretsmanager:ID`",
        ))
    })
}

fn sockets(config: &Config) -> impl Iterator<Item = Fault> {
    (config.harpoon.targets.iter().enumerate())
        .filter(|(_, target)| matches!(&target.kind, TargetKind::Exact(exact) if exact.unix_socket.is_some()))
        .map(|(index, _)| {
            fault(
                format!("harpoon.targets[{index}].unix_socket"),
                "this socket will not be on Lambda",
                "reach the service over the network, or run this file with `fairlead serve`",
            )
        })
}

fn certificates(config: &Config) -> Result<(), Fault> {
    let unusable =
        |rule: String| fault("ca_bundle", rule, "name a PEM file that holds certificates and nothing else");
    let pem = match config.ca_bundle_pem() {
        Ok(Some(pem)) => pem,
        Ok(None) => return Ok(()),
        Err(SettingError::Literal(invalid)) => return Err(fault("ca_bundle", invalid.rule, invalid.fix)),
        Err(error) => return Err(unusable(error.to_string())),
    };
    if pem.contains("PRIVATE KEY") {
        return Err(unusable("the file holds a private key, and a secret is never zipped".into()));
    }
    Roots::default().with_bundle(pem.as_bytes()).map(drop).map_err(|error| unusable(error.to_string()))
}
