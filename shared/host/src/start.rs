//! From a configuration and one snapshot of its secrets to the parts that answer requests.

use std::collections::BTreeSet;
use std::env::{self, VarError};
use std::fmt::Display;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use fairlead_aggregate::{Aggregate, Parts};
use fairlead_auth::Gate;
use fairlead_base::{BackgroundTasks, KeySource, Sealer};
use fairlead_config::{Config, Faults, Lock, Role, SecretRef, Secrets, Setting, SettingUse, endpoint};
use fairlead_credentials::Credentials;
use fairlead_harpoon::Harpoon;
use fairlead_outbound::{Outbound, Roots};
use url::Url;

use crate::origin::{Exposure, OriginPolicy};
use crate::secrets::{Sources, StateKeys};

/// What the way of running the gateway adds to its configuration.
pub struct Options {
    /// The aggregate has the Harpoon endpoint too, since it needs every target anyway.
    pub role: Role,
    pub admission: Admission,
    pub exposure: Exposure,
    /// The public URL when neither the file nor `FAIRLEAD_EXTERNAL_URL` gives one.
    pub default_url: Option<String>,
    /// What is trusted besides the public roots and `ca_bundle`.
    pub roots: Roots,
    pub lock: Option<Lock>,
}

pub enum Admission {
    /// Whoever the `auth` section admits.
    Configured,
    /// The local operator: whoever has this token, or with none, anyone. No secret of `auth` is read.
    Operator(Option<String>),
}

/// Every reason why the gateway cannot start, one to a line.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct StartError(String);

/// Built together, and replaced together when a secret changes.
pub struct Services {
    pub gate: Gate,
    pub harpoon: Arc<Harpoon>,
    /// Absent in the Harpoon function.
    pub aggregate: Option<Arc<Aggregate>>,
    pub(crate) credentials: Credentials,
    pub(crate) origins: OriginPolicy,
    /// With no final slash.
    pub(crate) public_url: Option<String>,
    pub(crate) base_path: String,
}

/// All that stays the same when a secret changes.
pub(crate) struct Blueprint {
    pub config: Config,
    pub sources: Arc<Sources>,
    pub tasks: BackgroundTasks,
    role: Role,
    admission: Admission,
    exposure: Exposure,
    lock: Option<Arc<Lock>>,
    outbound: Outbound,
    public_url: Option<Setting>,
    state_key: Setting,
}

impl Blueprint {
    pub(crate) fn new(config: Config, options: Options) -> Result<Self, StartError> {
        let Options { role, admission, exposure, default_url, roots, lock } = options;
        let roots = match config.ca_bundle_pem().map_err(at("ca_bundle"))? {
            Some(pem) => roots.with_bundle(pem.as_bytes()).map_err(at("ca_bundle"))?,
            None => roots,
        };
        let outbound = Outbound::new(roots);
        let deployed_url = variable("FAIRLEAD_EXTERNAL_URL", endpoint::external)?.or(default_url);
        let public_url = config.external_url.clone().or(deployed_url.map(|url| Setting::Literal(url.into())));
        let deployed_key = variable("FAIRLEAD_STATE_KEY", str::parse)?.map(Setting::Reference);
        let state_key = match config.state_key.clone().or(deployed_key).filter(|_| role == Role::Aggregate) {
            Some(key) => key,
            None => passing_state_key(&config, role, exposure)?,
        };
        Ok(Self {
            sources: Sources::new(config.base_dir.clone(), outbound.clone()),
            tasks: BackgroundTasks::default(),
            lock: lock.map(Arc::new),
            config,
            role,
            admission,
            exposure,
            outbound,
            public_url,
            state_key,
        })
    }

    pub(crate) fn references(&self) -> BTreeSet<SecretRef> {
        let settings = self.setting_uses().map(|mention| &mention.setting).chain([&self.state_key]);
        settings.filter_map(Setting::reference).cloned().collect()
    }

    /// Also returns each fault that the services can run without, but that a start should not pass over.
    pub(crate) fn build(&self, secrets: &Secrets) -> Result<(Services, Vec<String>), StartError> {
        let Self { config, outbound, .. } = self;
        let public_url = self.public_url.as_ref().map(|url| secrets.parse(url, endpoint::external));
        let public_url = public_url.transpose().map_err(at("external_url"))?;
        let parsed_url = public_url.as_deref().map(Url::parse).transpose().map_err(at("external_url"))?;

        let gate = match &self.admission {
            Admission::Configured => Gate::new(config, secrets, outbound),
            Admission::Operator(token) => Gate::for_operator(config, token.as_deref()),
        };
        let credentials = Credentials::new(config, secrets, outbound, public_url.as_deref());
        let harpoon = Arc::new(Harpoon::new(config, secrets, outbound, &credentials));
        let aggregate = match self.role {
            Role::Harpoon => None,
            Role::Aggregate => Some(Arc::new(Aggregate::new(Parts {
                config,
                secrets,
                lock: self.lock.clone(),
                outbound,
                credentials: &credentials,
                harpoon: Arc::clone(&harpoon),
                sealer: self.sealer(secrets)?,
                tasks: self.tasks.clone(),
                external_url: public_url.clone(),
            }))),
        };
        let faults = [texts(gate.faults()), texts(credentials.faults()), texts(harpoon.faults())].concat();
        let services = Services {
            origins: OriginPolicy::new(self.exposure, &config.allowed_origins, parsed_url.as_ref()),
            base_path: parsed_url.map(|url| url.path().trim_end_matches('/').into()).unwrap_or_default(),
            harpoon,
            aggregate,
            gate,
            credentials,
            public_url,
        };
        Ok((services, faults))
    }

    /// Each unreadable secret, with its place in the file. A provider's own takes out that provider alone.
    pub(crate) fn missing(&self, secrets: &Secrets) -> Vec<String> {
        let vital = self.setting_uses().filter(|mention| !mention.provider_only);
        let missing = |mention: &SettingUse| {
            Some(format!("{}: {}", mention.path, secrets.get(mention.setting.reference()?).err()?))
        };
        vital.filter_map(missing).collect()
    }

    fn setting_uses(&self) -> impl Iterator<Item = &SettingUse> {
        let verifies = matches!(self.admission, Admission::Configured);
        self.config.setting_uses.iter().filter(move |SettingUse { path, roles, .. }| {
            roles.contains(&self.role) && path != "state_key" && (verifies || !path.starts_with("auth."))
        })
    }

    fn sealer(&self, secrets: &Secrets) -> Result<Sealer, StartError> {
        let others = Arc::new(StateKeys::new(Arc::clone(&self.sources), self.state_key.reference().cloned()));
        let others: KeySource = Arc::new(move || Box::pin(Arc::clone(&others).look_up()));
        let sealer = |key: &str| Config::state_key_rule(key).map(|()| Sealer::new(key, others));
        secrets.parse(&self.state_key, sealer).map_err(at("state_key"))
    }
}

/// A key that lasts as long as this process.
fn passing_state_key(config: &Config, role: Role, exposure: Exposure) -> Result<Setting, StartError> {
    if role == Role::Aggregate && exposure == Exposure::FrontDoor && !config.providers.is_empty() {
        tracing::warn!(
            "there is no state_key, so a session or task works only on the instance that began it"
        );
    }
    let mut key = [0; 32];
    aws_lc_rs::rand::fill(&mut key).map_err(|_| at("state_key")("the system gave no random bytes"))?;
    Ok(Setting::Literal(BASE64_STANDARD.encode(key).into()))
}

fn texts(faults: &[impl Display]) -> Vec<String> {
    faults.iter().map(ToString::to_string).collect()
}

fn at<E: Display>(place: &str) -> impl Fn(E) -> StartError {
    move |error| StartError(format!("{place}: {error}"))
}

/// A blank variable is an unset one.
pub(crate) fn variable<T, E: Display>(
    name: &str,
    parse: impl FnOnce(&str) -> Result<T, E>,
) -> Result<Option<T>, StartError> {
    match env::var(name) {
        Ok(text) if !text.trim().is_empty() => parse(text.trim()).map(Some).map_err(at(name)),
        Ok(_) | Err(VarError::NotPresent) => Ok(None),
        Err(VarError::NotUnicode(_)) => Err(at(name)("it is not UTF-8")),
    }
}

impl StartError {
    pub(crate) fn if_any(faults: &[String]) -> Result<(), Self> {
        if faults.is_empty() { Ok(()) } else { Err(Self(faults.join("\n"))) }
    }
}

impl From<Faults> for StartError {
    fn from(faults: Faults) -> Self {
        Self(faults.to_string())
    }
}
