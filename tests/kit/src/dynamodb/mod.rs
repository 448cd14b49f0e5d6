//! DynamoDB with one table, which can be told to fail as the real one does.

mod expression;
mod table;

use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};

use self::table::Table;
use crate::{Mock, Reply, Request};

/// As unhelpful as DynamoDB may be: expired items linger, pages are short, and a read that does not ask
/// to be consistent finds nothing. Clones share one server.
#[derive(Clone)]
pub struct DynamoDb {
    mock: Arc<Mock>,
    state: Arc<Mutex<State>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StoreFault {
    /// Refuses the request for now.
    Throttle,
    /// Refuses it as a missing permission does.
    Deny,
    /// Answers 500 without running it.
    Fail,
    /// Runs it, then answers 500.
    FailAfterRunning,
    /// Runs it, then drops the connection.
    LoseReply,
    /// Neither runs it nor answers.
    Hang,
    /// Runs it, and answers late.
    Delay(Duration),
}

type Script = Box<dyn FnMut(&str) -> Option<StoreFault> + Send>;

#[derive(Default)]
struct State {
    table: Table,
    script: Option<Script>,
}

impl DynamoDb {
    pub const TABLE: &str = "fairlead";

    pub fn start() -> Self {
        let state = Arc::<Mutex<State>>::default();
        let served = state.clone();
        Self { mock: Arc::new(Mock::http(move |request| served.lock().answer(request))), state }
    }

    /// From now on `script` picks each request's fault, given its operation, such as `PutItem`.
    pub fn script(&self, script: impl FnMut(&str) -> Option<StoreFault> + Send + 'static) {
        self.state.lock().script = Some(Box::new(script));
    }

    /// The next requests meet these faults, one each.
    pub fn fail_next(&self, faults: impl IntoIterator<Item = StoreFault, IntoIter: Send + 'static>) {
        let mut faults = faults.into_iter();
        self.script(move |_| faults.next());
    }

    pub fn recover(&self) {
        self.state.lock().script = None;
    }

    /// The operation of each request since the last call.
    pub fn take_operations(&self) -> Vec<String> {
        self.take_requests().iter().map(|request| operation(request).to_owned()).collect()
    }

    /// Every item in DynamoDB's JSON, expired ones too.
    pub fn items(&self) -> Vec<Value> {
        self.state.lock().table.items()
    }

    /// Writes an item behind the gateway's back.
    pub fn insert(&self, item: Value) {
        self.state.lock().table.run("PutItem", &json!({"Item": item})).unwrap();
    }

    /// Removes what has expired by `now`, in Unix seconds, as the table's TTL does some time later.
    pub fn sweep(&self, now: u64) {
        self.state.lock().table.sweep(now);
    }
}

impl State {
    fn answer(&mut self, request: &Request) -> Reply {
        let fault = self.script.as_mut().and_then(|script| script(operation(request)));
        match fault {
            None => self.run(request),
            Some(StoreFault::Throttle) => error("ThrottlingException"),
            Some(StoreFault::Deny) => error("AccessDeniedException"),
            Some(StoreFault::Fail) => error("InternalServerError").status(500),
            Some(StoreFault::Hang) => Reply::never(),
            Some(StoreFault::Delay(delay)) => self.run(request).after(delay),
            Some(StoreFault::FailAfterRunning) => {
                self.run(request);
                error("InternalServerError").status(500)
            }
            Some(StoreFault::LoseReply) => {
                self.run(request);
                Reply::dropped()
            }
        }
    }

    fn run(&mut self, request: &Request) -> Reply {
        let input = request.json();
        if !request.header("authorization").is_some_and(|value| value.contains("/dynamodb/aws4_request")) {
            error("MissingAuthenticationTokenException")
        } else if input["TableName"] != DynamoDb::TABLE {
            error("ResourceNotFoundException")
        } else {
            self.table.run(operation(request), &input).map_or_else(error, reply)
        }
    }
}

fn operation(request: &Request) -> &str {
    request
        .header("x-amz-target")
        .and_then(|target| target.strip_prefix("DynamoDB_20120810."))
        .unwrap_or_default()
}

fn reply(body: Value) -> Reply {
    Reply::bytes("application/x-amz-json-1.0", body.to_string())
}

fn error(code: &str) -> Reply {
    reply(json!({"__type": format!("com.amazonaws.dynamodb.v20120810#{code}"), "message": code})).status(400)
}

impl Deref for DynamoDb {
    type Target = Mock;

    fn deref(&self) -> &Mock {
        &self.mock
    }
}
