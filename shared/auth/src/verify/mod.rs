//! Sends a credential to the one verifier that can judge it.

mod claims;
mod fault;
mod fetch;
mod jwks;
mod kubernetes;
mod oidc;
mod principal;
mod tokens;

use std::sync::Arc;

use fairlead_config::{Config, Secrets};
use fairlead_outbound::Outbound;
use tokio::time::Instant;

use self::claims::Claims;
pub use self::fault::VerifierFault;
use self::jwks::KeySource;
use self::kubernetes::Cluster;
use self::oidc::Issuer;
pub(crate) use self::principal::Principal;
use self::tokens::StaticTokens;
use crate::attempt::{Attempt, bearer_token};
use crate::limiter::RateCharge;
use crate::refusal::Refusal;

/// More than API Gateway or a load balancer lets through, and far more than any real token.
const MAX_TOKEN_BYTES: usize = 32 << 10;

/// What a request offers as proof of who sent it.
#[derive(Clone, Copy)]
pub(crate) enum Credential<'a> {
    Bearer(&'a str),
    Iam(&'a str),
    /// Accepted only by a local gate that admits anyone as the operator.
    Nothing,
}

#[derive(Default)]
pub(crate) struct Verifiers {
    configured: bool,
    admits_anyone: bool,
    iam: bool,
    tokens: StaticTokens,
    unreadable_token: Option<VerifierFault>,
    deleted_tokens: Vec<VerifierFault>,
    issuers: Vec<(String, Result<Issuer, VerifierFault>)>,
    cluster: Option<Result<Cluster, VerifierFault>>,
    faults: Vec<VerifierFault>,
}

impl<'a> Credential<'a> {
    pub(crate) fn bearer(self) -> Option<&'a str> {
        if let Self::Bearer(token) = self { Some(token) } else { None }
    }

    pub(crate) fn kind_and_text(self) -> (&'static str, &'a str) {
        match self {
            Self::Bearer(token) => ("bearer", token),
            Self::Iam(arn) => ("iam", arn),
            Self::Nothing => ("", ""),
        }
    }
}

impl Verifiers {
    pub(crate) fn new(config: &Config, secrets: &Secrets, outbound: &Outbound) -> Self {
        let Some(auth) = &config.auth else { return Self::default() };
        let (tokens, faults) = StaticTokens::new(&auth.tokens, secrets);
        let (deleted_tokens, mut faults): (_, Vec<_>) =
            faults.into_iter().partition(VerifierFault::is_deletion);
        let unreadable_token = faults.first().cloned();
        let at = |place: String| |error| VerifierFault { place, error };
        let route = || fetch::route(config, secrets);
        let issuers = auth.oidc.iter().enumerate().map(|(index, oidc)| {
            let issuer =
                route().and_then(|route| Issuer::new(oidc, secrets, KeySource::new(oidc, outbound, route)));
            (oidc.issuer.clone(), issuer.map_err(at(format!("oidc[{index}]"))))
        });
        let issuers: Vec<_> = issuers.collect();
        let cluster = auth.kubernetes.as_ref().map(|kubernetes| {
            route()
                .and_then(|route| Cluster::new(kubernetes, config.tenants.as_ref(), secrets, outbound, route))
                .map_err(at("kubernetes".into()))
        });
        faults.extend(issuers.iter().filter_map(|(_, issuer)| issuer.as_ref().err()).cloned());
        faults.extend(cluster.iter().filter_map(|cluster| cluster.as_ref().err()).cloned());
        Self {
            configured: !auth.is_empty(),
            admits_anyone: false,
            iam: auth.iam,
            tokens,
            unreadable_token,
            deleted_tokens,
            issuers,
            cluster,
            faults,
        }
    }

    pub(crate) fn for_operator(token: Option<&str>) -> Self {
        let tokens = token.map(StaticTokens::for_operator).unwrap_or_default();
        Self { configured: true, admits_anyone: token.is_none(), tokens, ..Self::default() }
    }

    pub(crate) fn faults(&self) -> &[VerifierFault] {
        &self.faults
    }

    pub(crate) fn deleted_tokens(&self) -> &[VerifierFault] {
        &self.deleted_tokens
    }

    pub(crate) fn credential<'a>(&self, attempt: &Attempt<'a>) -> Result<Credential<'a>, Refusal> {
        match (attempt.iam_arn, attempt.authorization.and_then(bearer_token)) {
            _ if !self.configured => Err(Refusal::NotConfigured),
            (Some(arn), _) if self.iam => Ok(Credential::Iam(arn)),
            (_, Some(token)) if token.len() > MAX_TOKEN_BYTES => Err(Refusal::InvalidToken("it is too long")),
            (_, Some(token)) => Ok(Credential::Bearer(token)),
            _ if self.admits_anyone => Ok(Credential::Nothing),
            _ => Err(Refusal::NoBearer),
        }
    }

    /// Only one verifier is asked. Falling back to another would report an outage as an invalid token.
    pub(crate) async fn identify(
        &self,
        credential: Credential<'_>,
        attempt: &Attempt<'_>,
        charge: &mut RateCharge<'_>,
    ) -> Result<Principal, Refusal> {
        let token = match credential {
            _ if self.admits_anyone => return Ok(Principal::operator()),
            Credential::Nothing => return Err(Refusal::NoBearer),
            Credential::Iam(arn) => return Ok(Principal::iam(arn)),
            Credential::Bearer(token) => token,
        };
        if let Some(principal) = self.tokens.identify(token, charge)? {
            return Ok(principal);
        }
        let claims = Claims::unverified(token);
        let named_issuer = claims.as_ref().and_then(|claims| claims.text("iss"));
        if let Some((_, issuer)) =
            self.issuers.iter().find(|(issuer, _)| Some(issuer.as_str()) == named_issuer)
        {
            return usable(issuer)?.identify(token, attempt).await;
        }
        let reviewed = match &self.cluster {
            Some(cluster) => usable(cluster)?.identify(token, attempt, charge).await,
            None if self.deleted_tokens.is_empty() => Err(Refusal::InvalidToken("no verifier knows it")),
            None => {
                Err(Refusal::InvalidToken("no verifier knows it, and a static token's secret is deleted"))
            }
        };
        match reviewed {
            // `exp` is unverified here, which is safe: it can only shorten the time that the result is cached.
            Ok(principal) => {
                Ok(Principal { expiry: claims.and_then(|claims| claims.time("exp")), ..principal })
            }
            // It may be the static token whose secret could not be read, so answer 503 rather than 401.
            Err(Refusal::InvalidToken(_)) if let Some(fault) = &self.unreadable_token => {
                charge.pay().and(Err(Refusal::Unavailable(fault.to_string())))
            }
            Err(refusal) => Err(refusal),
        }
    }

    /// `None` where there is no such cluster.
    pub(crate) async fn workspace_path(
        &self,
        name: &str,
        deadline: Instant,
        charge: &mut RateCharge<'_>,
    ) -> Result<Option<Arc<str>>, Refusal> {
        match &self.cluster {
            Some(cluster) => usable(cluster)?.workspace_path(name, deadline, charge).await,
            None => Ok(None),
        }
    }
}

fn usable<T>(verifier: &Result<T, VerifierFault>) -> Result<&T, Refusal> {
    verifier.as_ref().map_err(|fault| Refusal::Unavailable(fault.to_string()))
}
