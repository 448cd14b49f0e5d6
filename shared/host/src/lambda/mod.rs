//! The gateway as a Lambda function. No other module knows of Lambda.

mod event;
mod reply;
mod runtime;
mod settings;

use std::cell::Cell;
use std::panic::resume_unwind;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;
use std::{env, thread};

use fairlead_config::{Config, Faults, Lock, LogLevel, Overrides, Role};
use fairlead_outbound::{Outbound, Request, Roots, Route};
use http::{HeaderMap, HeaderValue, Method};

use lambda_runtime::{Error, LambdaEvent, Runtime, service_fn};
use serde_json::json;
use serde_json::value::RawValue;
use tokio::time::{Instant, timeout, timeout_at};

use self::event::{Envelope, Event};
use self::reply::Reply;
use self::settings::Settings;
use crate::log::{self, Record};
use crate::{Admission, Exposure, Gateway, Invocation, Options, StartError};

/// How long an instance stays awake after its reply, for the work that requests have left behind.
const TASK_BUDGET: Duration = Duration::from_secs(1);
const INIT_ERROR_TIMEOUT: Duration = Duration::from_secs(2);

/// Runs a function until Lambda ends it.
pub fn run_lambda(role: Role) -> ExitCode {
    // An instance has one request at a time, and worker threads would lengthen every cold start.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let Err(error) = runtime.map_err(Error::from).and_then(|runtime| runtime.block_on(run(role))) else {
        return ExitCode::SUCCESS;
    };
    init_log(LogLevel::Error);
    tracing::error!("{error}");
    ExitCode::FAILURE
}

struct Function {
    gateway: Gateway,
    settings: Settings,
    /// The first request's front door has been waiting since the start began.
    start_time: Cell<Duration>,
    /// Of the latest invocation.
    deadline: Cell<Instant>,
}

async fn run(role: Role) -> Result<(), Error> {
    let runtime_api = env::var("AWS_LAMBDA_RUNTIME_API")
        .map_err(|_| "this program is a Lambda function; `fairlead serve` runs the gateway anywhere else")?;
    let function = &match Function::start(role).await {
        Ok(function) => function,
        Err(error) => {
            // Lambda may end the process as soon as it has the report.
            init_log(LogLevel::Error);
            tracing::error!("the function cannot start: {error}");
            report_init_error(&runtime_api, &error).await?;
            return Err("the start failed".into());
        }
    };
    runtime::run(Runtime::new(service_fn(|event| function.invoke(event))), || function.finish_tasks()).await
}

impl Function {
    async fn start(role: Role) -> Result<Self, StartError> {
        let started = Instant::now();
        let settings = Settings::from_environment()?;
        let (config, lock) = load(role)?;
        init_log(config.log.level);
        let options = Options {
            role,
            admission: Admission::Configured,
            exposure: Exposure::FrontDoor,
            default_url: None,
            roots: Roots::default(),
            lock,
        };
        let gateway = Gateway::start(config, options).await?;
        Ok(Self { gateway, settings, start_time: started.elapsed().into(), deadline: started.into() })
    }

    async fn invoke(
        &self,
        LambdaEvent { payload, context }: LambdaEvent<Box<RawValue>>,
    ) -> Result<Reply, Error> {
        let Event { envelope, request } = Event::parse(payload.get()).ok_or("this is not an HTTP event")?;
        drop(payload);
        let Envelope { front_door, client, iam_arn } = envelope;
        let channel = self.settings.channel(front_door, context.deadline(), self.start_time.take());
        self.deadline.set(channel.deadline);
        let invocation = Invocation { id: context.request_id.try_into()?, client, iam_arn, channel };

        let response = match request {
            Ok(mut request) => {
                // Lambda's own segment is the parent of whatever providers do.
                if let Some(Ok(trace)) = context.xray_trace_id.map(HeaderValue::try_from) {
                    request.headers_mut().insert("x-amzn-trace-id", trace);
                }
                self.gateway.handle(request, invocation).await
            }
            Err(refusal) => refusal.answer(&Record::new(&invocation, &HeaderMap::new())),
        };
        Ok(if channel.streaming {
            reply::streamed(response)
        } else {
            reply::buffered(response, front_door).await
        })
    }

    async fn finish_tasks(&self) {
        let tasks = self.gateway.tasks();
        if !tasks.is_idle() {
            _ = timeout_at(self.deadline.get(), timeout(TASK_BUDGET, tasks.idle())).await;
        }
    }
}

/// In a large bundle the two files take about as long to read, so they are read side by side.
fn load(role: Role) -> Result<(Config, Option<Lock>), Faults> {
    let name =
        env::var_os("FAIRLEAD_CONFIG").filter(|name| !name.is_empty()).unwrap_or("fairlead.yaml".into());
    let path = PathBuf::from(env::var_os("LAMBDA_TASK_ROOT").unwrap_or_default()).join(name);
    thread::scope(|scope| {
        let folder = path.parent().filter(|_| role == Role::Aggregate);
        let lock = folder.map(|folder| scope.spawn(|| Lock::load(folder)));
        let config = Config::load(&path, Overrides::from_env())?;
        Ok((config, lock.map_or(Ok(None), |lock| lock.join().unwrap_or_else(|panic| resume_unwind(panic)))?))
    })
}

fn init_log(level: LogLevel) {
    log::init_lambda(level, env::var("AWS_LAMBDA_FUNCTION_NAME").ok());
}

/// `lambda_runtime` has no call for this, and Lambda would show a bare exit as `Runtime.ExitError`.
async fn report_init_error(runtime_api: &str, error: &StartError) -> Result<(), Error> {
    const KIND: &str = "Runtime.ConfigInvalid";
    let mut request =
        Request::new(Method::POST, format!("http://{runtime_api}/2018-06-01/runtime/init/error").parse()?);
    request.headers.insert("lambda-runtime-function-error-type", HeaderValue::from_static(KIND));
    request.body = json!({"errorType": KIND, "errorMessage": error.to_string()}).to_string().into();
    let client = Outbound::default().client(&request.url, Route::Direct);
    client.send(request, Instant::now() + INIT_ERROR_TIMEOUT).await?;
    Ok(())
}
