use std::ops::Deref;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, KeyPair};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use serde_json::{Value, json};

use crate::{Mock, Reply};

/// An OpenID provider over HTTPS, whose [`url`](crate::Server::url) is its issuer.
///
/// It serves discovery, `/jwks`, and a `/token` endpoint that grants `issued-1`, `issued-2` and so on to anyone.
pub struct Issuer {
    mock: Mock,
    key: Arc<Mutex<Key>>,
}

struct Key {
    generation: usize,
    pair: EcdsaKeyPair,
}

impl Issuer {
    pub fn start() -> Self {
        let key = Arc::new(Mutex::new(Key::generate(1)));
        let published = key.clone();
        let granted = AtomicUsize::new(1);
        let mock = Mock::https(move |request| match request.path() {
            "/.well-known/openid-configuration" => {
                let issuer = format!("https://{}", request.header("host").unwrap_or_default());
                Reply::json(json!({
                    "issuer": issuer,
                    "jwks_uri": format!("{issuer}/jwks"),
                    "token_endpoint": format!("{issuer}/token"),
                    "id_token_signing_alg_values_supported": ["ES256"],
                }))
            }
            "/jwks" => Reply::json(json!({"keys": [published.lock().unwrap().jwk()]})),
            "/token" => Reply::json(json!({
                "access_token": format!("issued-{}", granted.fetch_add(1, Ordering::Relaxed)),
                "token_type": "Bearer",
                "expires_in": 3600,
            })),
            _ => Reply::new(404),
        });
        Self { mock, key }
    }

    /// Signs `claims` with ES256, adding `iss`, `iat` and an `exp` in an hour. A null leaves a claim out.
    pub fn token(&self, claims: Value) -> String {
        self.token_with_header(json!({}), claims)
    }

    /// Like [`Self::token`], with `header` laid over the usual one.
    pub fn token_with_header(&self, header: Value, claims: Value) -> String {
        let encode = |mut defaults: Value, given: Value| {
            crate::lambda::merge(&mut defaults, given);
            BASE64.encode(defaults.to_string())
        };
        let key = self.key.lock().unwrap();
        let now = unix_time().as_secs();
        let header = encode(json!({"alg": "ES256", "typ": "JWT", "kid": key.id()}), header);
        let claims = encode(json!({"iss": self.url(), "iat": now, "exp": now + 3600}), claims);
        let signed = format!("{header}.{claims}");
        format!("{signed}.{}", BASE64.encode(key.pair.sign(&SystemRandom::new(), signed.as_bytes()).unwrap()))
    }

    /// Signs with a new key from now on, and withdraws the old one.
    pub fn rotate(&self) {
        let mut key = self.key.lock().unwrap();
        *key = Key::generate(key.generation + 1);
    }

    /// How many requests a path has had.
    pub fn hits(&self, path: &str) -> usize {
        self.requests().iter().filter(|request| request.path() == path).count()
    }
}

impl Key {
    fn generate(generation: usize) -> Self {
        Self { generation, pair: EcdsaKeyPair::generate(&ECDSA_P256_SHA256_FIXED_SIGNING).unwrap() }
    }

    fn id(&self) -> String {
        format!("key-{}", self.generation)
    }

    fn jwk(&self) -> Value {
        // An uncompressed point: one tag byte, then x and y.
        let (x, y) = self.pair.public_key().as_ref()[1..].split_at(32);
        let (x, y) = (BASE64.encode(x), BASE64.encode(y));
        json!({"kty": "EC", "crv": "P-256", "alg": "ES256", "use": "sig", "kid": self.id(), "x": x, "y": y})
    }
}

impl Deref for Issuer {
    type Target = Mock;

    fn deref(&self) -> &Mock {
        &self.mock
    }
}

pub fn unix_time() -> Duration {
    fairlead_base::clock::now().duration_since(SystemTime::UNIX_EPOCH).unwrap()
}
