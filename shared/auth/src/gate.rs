//! The one way in: from a request's credentials to a caller or a refusal.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use fairlead_base::clock;
use fairlead_config::access::Auth;
use fairlead_config::{Config, Secrets};
use fairlead_outbound::Outbound;
use http::HeaderValue;
use quick_cache::Weighter;
use quick_cache::sync::Cache;
use tokio::time::Instant;

use crate::address::ServerAddress;
use crate::caller::{Caller, Grant};
use crate::fingerprint::Fingerprint;
use crate::limiter::{Limiter, Toll};
use crate::refusal::Refusal;
use crate::sign_in::SignIn;
use crate::tenancy::Tenancy;
use crate::verify::{Proof, VerifierFault, Verifiers};

/// Room for about 16,000 callers.
const CACHE_BYTES: u64 = 8 << 20;
/// For all that one verification asks of an issuer or a cluster.
const VERIFY_TIMEOUT: Duration = Duration::from_secs(5);

/// Everything about a request that bears on admitting it.
#[derive(Clone, Copy)]
pub struct Attempt<'a> {
    pub authorization: Option<&'a HeaderValue>,
    pub address: ServerAddress<'a>,
    /// The endpoint's path below the gateway's public URL, such as `/acme/support/mcp`.
    /// A token may have that URL as its audience.
    pub path: &'a str,
    /// From the front door's request context or the socket, never from a header that a client can set.
    pub client: Option<IpAddr>,
    /// The caller's ARN, from the front door's request context.
    pub iam_arn: Option<&'a str>,
    pub deadline: Instant,
}

pub struct Gate {
    verifiers: Verifiers,
    tenancy: Tenancy,
    sign_in: SignIn,
    limiter: Limiter,
    verified: Cache<Fingerprint, Verified, BySize>,
    ttl: Duration,
}

#[derive(Clone)]
struct Verified {
    grant: Arc<Grant>,
    from: SystemTime,
    until: SystemTime,
}

#[derive(Clone)]
struct BySize;

impl Gate {
    /// A verifier whose secret is unusable admits no one, and is listed in [`faults`](Self::faults).
    pub fn new(config: &Config, secrets: &Secrets, outbound: &Outbound) -> Self {
        Self::with(config, Verifiers::new(config, secrets, outbound), config.auth.as_ref())
    }

    /// Admits the local operator to every server, under that server's rules: whoever has `token`,
    /// or with none, anyone. The `auth` section's verifiers play no part.
    pub fn for_operator(config: &Config, token: Option<&str>) -> Self {
        Self::with(config, Verifiers::for_operator(token), None)
    }

    fn with(config: &Config, verifiers: Verifiers, auth: Option<&Auth>) -> Self {
        let defaults = Auth::default();
        let auth = auth.unwrap_or(&defaults);
        Self {
            verifiers,
            tenancy: Tenancy::new(config),
            sign_in: SignIn::new(&auth.oidc),
            limiter: Limiter::new(),
            verified: Cache::with_weighter(1024, CACHE_BYTES, BySize),
            ttl: Duration::from_millis(auth.verify_cache_ttl_ms),
        }
    }

    pub fn faults(&self) -> &[VerifierFault] {
        self.verifiers.faults()
    }

    pub fn sign_in(&self) -> &SignIn {
        &self.sign_in
    }

    pub async fn admit(&self, attempt: Attempt<'_>) -> Result<Caller, Refusal> {
        let proof = self.verifiers.proof(&attempt)?;
        let (tenant, server) = match attempt.address {
            ServerAddress::Sole => ("", ""),
            ServerAddress::Tenant { tenant, server } => (tenant, server),
        };
        let (kind, text) = proof.kind_and_text();
        let key = Fingerprint::of([kind, text, tenant, server, attempt.path]);
        let now = clock::now();
        let grant = match self.verified.get(&key) {
            Some(Verified { grant, from, until }) if (from..until).contains(&now) => grant,
            // Boxed, so that the usual request does not carry room for the unusual one.
            _ => Box::pin(self.verify_and_keep(key, proof, attempt, now)).await?,
        };
        Ok(Caller::new(grant, proof.bearer().and(attempt.authorization).cloned()))
    }

    async fn verify_and_keep(
        &self,
        key: Fingerprint,
        proof: Proof<'_>,
        attempt: Attempt<'_>,
        from: SystemTime,
    ) -> Result<Arc<Grant>, Refusal> {
        let attempt = Attempt { deadline: attempt.deadline.min(Instant::now() + VERIFY_TIMEOUT), ..attempt };
        let mut toll = self.limiter.toll(attempt.client);
        match self.verify(proof, &attempt, &mut toll).await {
            Ok((grant, expiry)) => {
                let (grant, until) = (Arc::new(grant), from + self.ttl);
                let until = expiry.map_or(until, |expiry| expiry.min(until));
                self.verified.insert(key, Verified { grant: Arc::clone(&grant), from, until });
                Ok(grant)
            }
            // An outage is not the caller's doing.
            Err(refusal @ (Refusal::Unavailable(_) | Refusal::RateLimited)) => Err(refusal),
            Err(refusal) => toll.pay().and(Err(refusal)),
        }
    }

    /// Who comes first and where second, so that a stranger's answer cannot depend on the tenant.
    async fn verify(
        &self,
        proof: Proof<'_>,
        attempt: &Attempt<'_>,
        toll: &mut Toll<'_>,
    ) -> Result<(Grant, Option<SystemTime>), Refusal> {
        let address = attempt.address;
        if !address.is_well_formed() {
            return Err(Refusal::MalformedAddress);
        }
        let principal = self.verifiers.identify(proof, attempt, toll).await?;
        let path = match self.tenancy.cluster_to_look_up(address) {
            Some(cluster) => self.verifiers.workspace_path(cluster, attempt.deadline, toll).await?,
            None => None,
        };
        match self.tenancy.seat(&principal, address, path.as_deref()) {
            Some(seat) => Ok((Grant::new(&principal, proof.bearer(), address, seat), principal.expiry)),
            None => Err(Refusal::Forbidden(principal.name)),
        }
    }
}

impl Weighter<Fingerprint, Verified> for BySize {
    fn weight(&self, _: &Fingerprint, verified: &Verified) -> u64 {
        (size_of::<(Fingerprint, Verified)>() + verified.grant.size()) as u64
    }
}
