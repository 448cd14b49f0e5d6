use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::Body;
use bytes::Bytes;
use futures_util::StreamExt;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::sync::{self, oneshot, watch};

use crate::process::PATIENCE;
use crate::{Process, Reply, Request, Server, Transport, unix_time};

/// The most that Lambda takes as one buffered response.
const RESPONSE_LIMIT: usize = 6 * 1024 * 1024;
const MEMORY_SIZE: &str = "AWS_LAMBDA_FUNCTION_MEMORY_SIZE";

/// One process of a function, with a Runtime API of its own. It takes one event at a time.
pub struct Instance {
    process: Arc<Process>,
    events: UnboundedSender<Invocation>,
    api: Arc<Api>,
    _server: Server,
}

/// A function's response.
pub enum Posted {
    Buffered(Bytes),
    /// The prelude, its separator and the body, as they come.
    Streamed(UnboundedReceiver<Bytes>),
}

type Outcome = Result<Posted, String>;

struct Invocation {
    event: Bytes,
    deadline: Duration,
    outcome: oneshot::Sender<Outcome>,
}

struct Api {
    events: sync::Mutex<UnboundedReceiver<Invocation>>,
    invoked: AtomicU64,
    fixed_trace_id: Option<String>,
    current: Mutex<Option<oneshot::Sender<Outcome>>>,
    init: watch::Sender<Option<Result<(), String>>>,
    /// Whether the function has asked for an event, and has not been given one.
    is_idle: watch::Sender<bool>,
}

impl Instance {
    /// Starts `command` with Lambda's variables added. If it sets `_X_AMZN_TRACE_ID`, every event has that trace id.
    pub fn start(command: &mut Command) -> Self {
        let (events, queue) = unbounded_channel();
        let api = Arc::new(Api {
            events: sync::Mutex::new(queue),
            invoked: AtomicU64::new(0),
            fixed_trace_id: variable(command, "_X_AMZN_TRACE_ID"),
            current: Mutex::default(),
            init: watch::Sender::new(None),
            is_idle: watch::Sender::new(false),
        });
        let shared = api.clone();
        let server = Server::start(Transport::Http, move |request| shared.clone().handle(request));
        command
            .env("AWS_LAMBDA_RUNTIME_API", server.address().to_string())
            .env("AWS_LAMBDA_FUNCTION_NAME", "fairlead")
            .env("AWS_LAMBDA_FUNCTION_VERSION", "$LATEST");
        if variable(command, MEMORY_SIZE).is_none() {
            command.env(MEMORY_SIZE, "128");
        }
        Self { process: Arc::new(Process::spawn(command)), events, api, _server: server }
    }

    pub fn process(&self) -> &Arc<Process> {
        &self.process
    }

    /// Waits for the first request for an event. Fails with any init error and the process's output.
    pub async fn ready(&self) -> Result<(), String> {
        let mut init = self.api.init.subscribe();
        let init = async { init.wait_for(Option::is_some).await.unwrap().clone().unwrap() };
        let outcome = self.race(init, PATIENCE).await;
        outcome.map_err(|cause| format!("{cause}\n{}{}", self.process.stdout(), self.process.stderr()))
    }

    /// Whether it asks for an event within `limit`. After a reply it may still be doing background work.
    pub(super) async fn becomes_idle(&self, limit: Duration) -> bool {
        tokio::time::timeout(limit, self.api.is_idle.subscribe().wait_for(|is_idle| *is_idle)).await.is_ok()
    }

    /// Fails with the error that the function posted, or with the reason why it posted nothing.
    pub async fn invoke(&self, event: Bytes, timeout: Duration) -> Result<Posted, String> {
        let (outcome, posted) = oneshot::channel();
        self.events.send(Invocation { event, deadline: unix_time() + timeout, outcome }).ok();
        self.race(async { posted.await.unwrap_or_else(|_| Err("Runtime.InvalidResponse".into())) }, timeout)
            .await
    }

    async fn race<T>(
        &self,
        work: impl Future<Output = Result<T, String>>,
        limit: Duration,
    ) -> Result<T, String> {
        let exit = async {
            while self.process.exit_status().is_none() {
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        };
        tokio::select! {
            biased;
            outcome = work => outcome,
            () = exit => Err("Runtime.ExitError".into()),
            () = tokio::time::sleep(limit) => {
                self.process.kill();
                Err("Sandbox.Timedout".into())
            }
        }
    }
}

fn variable(command: &Command, name: &str) -> Option<String> {
    Some(command.get_envs().find(|(set, _)| *set == name)?.1?.to_str()?.into())
}

impl Api {
    async fn handle(
        self: Arc<Self>,
        request: http::Request<Incoming>,
    ) -> std::io::Result<http::Response<Body>> {
        let path = request.uri().path().trim_start_matches("/2018-06-01/runtime/").to_owned();
        let reply = match path.split('/').collect::<Vec<_>>()[..] {
            ["invocation", "next"] => self.next().await,
            ["invocation", _, "response"]
                if request.headers().contains_key("lambda-runtime-function-response-mode") =>
            {
                let (chunks, stream) = unbounded_channel();
                let reply = self.settle(Ok(Posted::Streamed(stream)));
                let mut body = request.into_body().into_data_stream();
                // As on Lambda, a client that goes away does not stop the function.
                while let Some(Ok(chunk)) = body.next().await {
                    chunks.send(chunk).ok();
                }
                reply
            }
            ["invocation", _, "response"] => match Request::read(request).await?.body {
                body if body.len() > RESPONSE_LIMIT => {
                    self.settle(Err("Function.ResponseSizeTooLarge".into())).status(413)
                }
                body => self.settle(Ok(Posted::Buffered(body))),
            },
            ["invocation", _, "error"] => self.settle(Err(Request::read(request).await?.text().into())),
            ["init", "error"] => {
                let error = format!("init error: {}", Request::read(request).await?.text());
                self.init.send_replace(Some(Err(error)));
                Reply::new(202)
            }
            _ => Reply::new(404),
        };
        reply.send().await
    }

    async fn next(&self) -> Reply {
        self.is_idle.send_replace(true);
        self.init.send_replace(Some(Ok(())));
        let Some(invocation) = self.events.lock().await.recv().await else { return Reply::dropped() };
        self.is_idle.send_replace(false);
        *self.current.lock().unwrap() = Some(invocation.outcome);
        let number = self.invoked.fetch_add(1, Ordering::Relaxed) + 1;
        let trace_id = format!("Root=1-6b000000-{number:024x};Parent={number:016x};Sampled=0");
        Reply::bytes("application/json", invocation.event)
            .header("lambda-runtime-aws-request-id", format_args!("00000000-0000-4000-8000-{number:012x}"))
            .header("lambda-runtime-deadline-ms", invocation.deadline.as_millis())
            .header(
                "lambda-runtime-invoked-function-arn",
                "arn:aws:lambda:us-east-1:123456789012:function:fairlead",
            )
            .header("lambda-runtime-trace-id", self.fixed_trace_id.as_ref().unwrap_or(&trace_id))
    }

    fn settle(&self, outcome: Outcome) -> Reply {
        let Some(invoker) = self.current.lock().unwrap().take() else { return Reply::new(400) };
        invoker.send(outcome).ok();
        Reply::new(202)
    }
}
