//! The way from an HTTP request to an endpoint.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use fairlead_aggregate::Aggregate;
use fairlead_auth::{Attempt, Caller, ServerAddress};
use fairlead_base::BackgroundTasks;
use fairlead_config::Config;
use fairlead_mcp::{Body, Channel, Endpoint, MAX_REQUEST_BYTES, header};
use http::header::{AUTHORIZATION, CACHE_CONTROL, CONTENT_TYPE};
use http::request::Parts;
use http::{HeaderName, HeaderValue, Method, Request, Response};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use tokio::time::{Instant, timeout};

use crate::log::Record;
use crate::origin::Allowed;
use crate::refusal::Refusal;
use crate::rotation::Rotation;
use crate::route::{Leaf, METADATA_PATH, RAILGRID_PREFIX, Route, ServerRoute};
use crate::start::{Blueprint, Options, Services, StartError};
use crate::{Invocation, heap, page};

const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");
const BODY_TIMEOUT: Duration = Duration::from_secs(30);

/// Clones are cheap, and share everything.
#[derive(Clone)]
pub struct Gateway(Arc<Rotation>);

/// A request's body, which is read only once its caller has been admitted.
pub trait RequestBody:
    http_body::Body<Data = Bytes, Error: Into<Box<dyn Error + Send + Sync>>> + Send
{
}

impl<B: http_body::Body<Data = Bytes, Error: Into<Box<dyn Error + Send + Sync>>> + Send> RequestBody for B {}

/// Where the checks leave a request.
enum Verdict {
    Answered(Response<Body>),
    Aggregate(Arc<Aggregate>, Caller),
    Harpoon(Caller),
}

enum Denial {
    Request(Refusal),
    Caller(fairlead_auth::Refusal, Box<Response<Bytes>>),
}

impl Gateway {
    /// Reads the secrets. Nothing else is asked of the network before the first request.
    pub async fn start(config: Config, options: Options) -> Result<Self, StartError> {
        heap::keep_warm();
        for notice in &config.notices {
            tracing::warn!("{notice}");
        }
        for fault in &config.rule_faults {
            tracing::error!("{fault}");
        }
        Ok(Self(Arc::new(Rotation::start(Blueprint::new(config, options)?).await?)))
    }

    /// `None` while a secret is missing that nothing works without.
    pub async fn services(&self, deadline: Instant) -> Option<Arc<Services>> {
        self.0.services(deadline).await
    }

    /// Work that requests have left behind.
    pub fn tasks(&self) -> &BackgroundTasks {
        self.0.tasks()
    }

    pub async fn handle(&self, request: Request<impl RequestBody>, invocation: Invocation) -> Response<Body> {
        let record = Record::new(&invocation, request.headers());
        let mut response = match self.services(invocation.channel.deadline).await {
            Some(services) => match services.origins.check(request.headers()) {
                Ok(None) => services.answer(request, &invocation, record).await,
                Ok(Some(origin)) => {
                    Box::pin(services.answer_page(origin, request, &invocation, record)).await
                }
                Err(refusal) => refusal.answer(&record),
            },
            None => Refusal::NoSecrets.answer(&record),
        };
        response.headers_mut().insert(REQUEST_ID, invocation.id);
        response
    }
}

impl Services {
    async fn answer_page(
        &self,
        origin: Allowed,
        request: Request<impl RequestBody>,
        invocation: &Invocation,
        record: Record,
    ) -> Response<Body> {
        let mut response = match Allowed::preflight(&request) {
            Some(response) => served(response, &record),
            None => self.answer(request, invocation, record).await,
        };
        origin.grant(response.headers_mut());
        response
    }

    async fn answer(
        &self,
        request: Request<impl RequestBody>,
        invocation: &Invocation,
        mut record: Record,
    ) -> Response<Body> {
        let (head, body) = request.into_parts();
        let channel = invocation.channel;
        match self.check(&head, invocation, &mut record).await {
            Ok(Verdict::Aggregate(aggregate, caller)) => {
                let endpoint = aggregate.endpoint(caller, record.path.as_deref().unwrap_or_default());
                serve(endpoint, head, body, channel, record).await
            }
            Ok(Verdict::Harpoon(caller)) => {
                serve(Arc::clone(&self.harpoon).endpoint(caller), head, body, channel, record).await
            }
            Ok(Verdict::Answered(response)) => served(response, &record),
            Err(denial) => denial.answer(&record),
        }
    }

    async fn check(
        &self,
        head: &Parts,
        invocation: &Invocation,
        record: &mut Record,
    ) -> Result<Verdict, Denial> {
        let path = head.uri.path();
        let unknown =
            if path.starts_with(RAILGRID_PREFIX) { Refusal::InvalidRailgridPath } else { Refusal::NotFound };
        let route = Route::parse(path, &self.base_path).ok_or(unknown)?;
        record.path = Some(if let Route::Server(route) = &route { route.path } else { path }.into());

        let is_mcp = matches!(route, Route::Server(ServerRoute { leaf: Leaf::Mcp | Leaf::Harpoon, .. }));
        if !is_mcp && !matches!(head.method, Method::GET | Method::HEAD) {
            return Err(Refusal::OnlyGet.into());
        }
        let route = match route {
            Route::Health => return Ok(json(r#"{"status":"ok"}"#, "no-store")),
            Route::Jwks => return Ok(json(self.credentials.jwks(), "max-age=300")),
            Route::Metadata(resource) => return Ok(json(self.metadata(resource)?, "max-age=300")),
            Route::Server(route) => route,
        };
        let admit = self.admit(&route, head, invocation, record);
        match (route.leaf, &self.aggregate) {
            (Leaf::Harpoon, _) => Ok(Verdict::Harpoon(admit.await?)),
            (_, None) => Err(Refusal::OtherFunction.into()),
            (Leaf::Mcp, Some(aggregate)) => Ok(Verdict::Aggregate(Arc::clone(aggregate), admit.await?)),
            (Leaf::Federation, Some(aggregate)) => {
                Box::pin(federation(aggregate, &admit.await?, invocation.channel)).await
            }
            (Leaf::Status, _) => Ok(Verdict::Answered(page::response().map(Body::from))),
        }
    }

    async fn admit(
        &self,
        route: &ServerRoute<'_>,
        head: &Parts,
        invocation: &Invocation,
        record: &mut Record,
    ) -> Result<Caller, Denial> {
        let mut authorizations = head.headers.get_all(AUTHORIZATION).iter();
        let (authorization, None) = (authorizations.next(), authorizations.next()) else {
            return Err(Refusal::RepeatedAuthorization.into());
        };
        let path = route.endpoint_path();
        let address = route.address.as_ref();
        let attempt = Attempt {
            authorization,
            address: address.map_or(ServerAddress::Sole, |at| ServerAddress::Tenant {
                tenant: &at.tenant,
                server: &at.server,
            }),
            path: &path,
            client: invocation.client,
            iam_arn: invocation.iam_arn.as_deref(),
            deadline: invocation.channel.deadline,
        };
        let caller = self.gate.admit(attempt).await.map_err(|refusal| {
            // Below the public URL, which a client can reach even where a stage hides the origin's root.
            let metadata_url = self.public_url.as_ref().map(|url| format!("{url}{METADATA_PATH}{path}"));
            let response = self.gate.sign_in().refuse(&refusal, metadata_url.as_deref());
            Denial::Caller(refusal, Box::new(response))
        })?;
        Ok(record.caller.insert(caller).clone())
    }

    fn metadata(&self, resource: &str) -> Result<Bytes, Refusal> {
        let url = self.public_url.as_ref().ok_or(Refusal::NoMetadata)?;
        self.gate.sign_in().metadata(&format!("{url}{resource}")).ok_or(Refusal::NoMetadata)
    }
}

async fn serve(
    endpoint: impl Endpoint,
    head: Parts,
    body: impl RequestBody,
    channel: Channel,
    record: Record,
) -> Response<Body> {
    match read(body).await {
        Ok(body) => {
            let request = Request::from_parts(head, body);
            fairlead_mcp::serve(endpoint, request, channel, move |report| record.reported(report)).await
        }
        Err(refusal) => refusal.answer(&record),
    }
}

async fn read(body: impl RequestBody) -> Result<Bytes, Refusal> {
    if body.size_hint().lower() > MAX_REQUEST_BYTES as u64 {
        return Err(Refusal::LargeBody);
    }
    match timeout(BODY_TIMEOUT, Limited::new(body, MAX_REQUEST_BYTES).collect()).await {
        Ok(Ok(body)) => Ok(body.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Err(Refusal::LargeBody),
        Ok(Err(_)) => Err(Refusal::UnreadableBody),
        Err(_) => Err(Refusal::SlowBody),
    }
}

async fn federation(
    aggregate: &Arc<Aggregate>,
    caller: &Caller,
    channel: Channel,
) -> Result<Verdict, Denial> {
    let providers = aggregate.snapshot(caller, channel.deadline).await;
    let snapshot = serde_json::json!(providers).to_string();
    if channel.reply_limit.cost(&snapshot) > channel.reply_limit.bytes() {
        return Err(Refusal::LargeReply(channel.reply_limit.bytes()).into());
    }
    Ok(json(snapshot, "no-store"))
}

fn json(body: impl Into<Body>, cache_control: &'static str) -> Verdict {
    let mut response = Response::new(body.into());
    response.headers_mut().insert(CONTENT_TYPE, header::JSON);
    response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static(cache_control));
    Verdict::Answered(response)
}

fn served(response: Response<Body>, record: &Record) -> Response<Body> {
    record.served(response.status());
    response
}

impl Denial {
    fn answer(self, record: &Record) -> Response<Body> {
        match self {
            Self::Request(refusal) => refusal.answer(record),
            Self::Caller(refusal, response) => {
                record.refused(response.status(), &refusal);
                response.map(Body::from)
            }
        }
    }
}

impl From<Refusal> for Denial {
    fn from(refusal: Refusal) -> Self {
        Self::Request(refusal)
    }
}
