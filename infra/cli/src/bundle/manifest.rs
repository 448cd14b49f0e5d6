//! `bundle.json`, from which the Terraform module makes roles and checks its own settings.

use std::collections::BTreeSet;
use std::fmt::{self, Display};

use fairlead_config::{Config, Role, SecretRef, endpoint};
use serde::Serialize;

#[derive(Serialize)]
pub(super) struct Manifest<'a> {
    bundle_version: u32,
    architecture: &'static str,
    external_url: Option<String>,
    tenants: bool,
    verifiers: Vec<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    store: Option<Store<'a>>,
    functions: Functions<'a>,
}

/// A table that the file names, in place of the deployment's.
#[derive(Serialize)]
struct Store<'a> {
    table: &'a str,
    has_keys: bool,
}

#[derive(Serialize)]
struct Functions<'a> {
    aggregate: Function<'a>,
    harpoon: Function<'a>,
}

#[derive(Serialize)]
pub(super) struct Function<'a> {
    #[serde(skip)]
    pub(super) name: &'static str,
    /// Where `cargo lambda deploy --lambda-dir` looks for it.
    pub(super) zip: String,
    secrets: BTreeSet<&'a str>,
    environment: BTreeSet<&'a str>,
}

impl<'a> Manifest<'a> {
    pub(super) fn new(config: &'a Config, architecture: &'static str, functions: [Function<'a>; 2]) -> Self {
        let [aggregate, harpoon] = functions;
        let verifiers = config.auth.iter().flat_map(|auth| {
            [
                ("tokens", !auth.tokens.is_empty()),
                ("oidc", !auth.oidc.is_empty()),
                ("kubernetes", auth.kubernetes.is_some()),
                ("iam", auth.iam),
            ]
        });
        Self {
            bundle_version: 1,
            architecture,
            external_url: config
                .external_url
                .as_ref()
                .and_then(|url| endpoint::external(url.literal()?).ok()),
            tenants: config.tenants.is_some(),
            verifiers: verifiers.filter_map(|(name, is_on)| is_on.then_some(name)).collect(),
            store: config
                .store
                .dynamodb
                .as_deref()
                .map(|table| Store { table, has_keys: config.store.keys.is_some() }),
            functions: Functions { aggregate, harpoon },
        }
    }
}

impl<'a> Function<'a> {
    pub(super) fn new(config: &'a Config, role: Role) -> Self {
        let name = match role {
            Role::Aggregate => "fairlead-aggregate",
            Role::Harpoon => "fairlead-harpoon",
        };
        let (mut secrets, mut environment) = (BTreeSet::new(), BTreeSet::new());
        for reference in config.references(role) {
            match reference {
                SecretRef::SecretsManager { id, .. } => secrets.insert(id.as_str()),
                SecretRef::Env(variable) => environment.insert(variable.as_str()),
                SecretRef::File(_) => continue,
            };
        }
        Self { name, zip: format!("{name}/bootstrap.zip"), secrets, environment }
    }
}

impl Display for Function<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = |names: &BTreeSet<&str>| {
            if names.is_empty() {
                "none".into()
            } else {
                names.iter().copied().collect::<Vec<_>>().join(", ")
            }
        };
        write!(f, "  secrets:   {}\n  variables: {}", list(&self.secrets), list(&self.environment))
    }
}
