//! Lets a 2025-era client answer a 2026-era provider's questions.
//!
//! Such a provider ends its reply with the questions, and wants the request again with the answers. Such a
//! client expects each question as a request on the open stream, and posts its answer to whichever instance it
//! reaches. That instance puts the answer in the store, where this one finds it.

use std::time::Duration;

use fairlead_auth::Caller;
use fairlead_json::{Json, Object};
use fairlead_mcp::{ClientContext, Message, RpcError};
use fairlead_store::{Condition, Key, Record, Store, StoreError};
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep_until};

use super::question::{Question, capability_for};
use crate::conversation::{Conversation, RandomId, random_id};
use crate::scope::Scope;

/// How long a person has to answer, unless the front door ends the request first.
const ANSWER_TIMEOUT: Duration = Duration::from_mins(10);
/// The pause between two looks at the store doubles from the first to the second.
const POLL: (Duration, Duration) = (Duration::from_millis(20), Duration::from_millis(320));

pub(super) struct Bridge<'a> {
    scope: &'a Scope<'a>,
    client: &'a ClientContext,
    conversation: &'a Conversation,
    store: &'a Store,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StoredAnswer {
    /// The text of a JSON object.
    Result(String),
    Error(i64),
    TooLarge,
}

impl Record for StoredAnswer {
    const VERSION: u16 = 1;
}

/// Its presence says that the client has cancelled a request.
#[derive(Serialize, Deserialize)]
struct Cancellation;

impl Record for Cancellation {
    const VERSION: u16 = 1;
}

impl<'a> Bridge<'a> {
    /// `None` unless the client can be asked, and its answer can get back here.
    pub(super) fn new(scope: &'a Scope, client: &'a ClientContext) -> Option<Self> {
        let conversation = scope
            .client
            .conversation()
            .filter(|it| client.outbox.is_streaming() && it.answers_questions())?;
        Some(Self { scope, client, conversation, store: scope.aggregate.sessions.storage.common_store()? })
    }

    pub(super) fn capabilities(&self) -> &'a Json<'static> {
        &self.conversation.capabilities
    }

    /// From a result's `inputRequests` to the `inputResponses` of the next request. An error gives the cause.
    pub(super) async fn ask(&self, requests: &Object<'_>) -> Result<Json<'static>, String> {
        let questions: Vec<_> =
            requests.iter().map(|(_, request)| self.prepare(request)).collect::<Result<_, _>>()?;
        let ids: Vec<_> = questions.iter().map(|(id, _)| *id).collect();
        for (_, message) in questions {
            self.client.outbox.send(message);
        }

        let deadline = self.scope.deadline.min(Instant::now() + ANSWER_TIMEOUT);
        let mut responses = Object::new();
        for (key, id) in requests.keys().zip(ids) {
            responses.set(key, self.wait_for_answer(id, deadline).await?);
        }
        Ok(responses.into())
    }

    fn prepare(&self, request: &Json) -> Result<(RandomId, Json<'static>), String> {
        let request = request.as_object().unwrap_or_default();
        let method = request.string("method").unwrap_or_default();
        if !capability_for(&method).is_some_and(|capability| self.conversation.declares(capability)) {
            return Err("it asked for a kind of input that the client did not declare".into());
        }
        let (id, mut params) = (random_id(), request.object("params").unwrap_or_default());
        // Only the 2025 era requires this.
        if params.string("mode").as_deref() == Some("url") && !params.has("elicitationId") {
            params.set("elicitationId", &*format!("{id:x}"));
        }
        Ok((id, Message::request(&Question::Bridged(id).seal(self.scope), &method, &params)))
    }

    async fn wait_for_answer(&self, id: RandomId, deadline: Instant) -> Result<Json<'static>, String> {
        let (key, (mut pause, longest_pause)) = (key(self.scope.caller, id), POLL);
        let cancellation = cancellation_key(self.conversation, &self.client.request_id);
        let mut cause = String::new();
        while Instant::now() + pause < deadline {
            sleep_until(Instant::now() + pause).await;
            pause = longest_pause.min(pause * 2);
            // An outage of the store may be over before the person has answered.
            let answer = self.store.get::<StoredAnswer>(&key, deadline).await;
            if let Ok(Some(_)) = self.store.get::<Cancellation>(&cancellation, deadline).await {
                return Err("the client cancelled the request".into());
            }
            match answer {
                Ok(Some(stored)) => return stored.value.into_json(),
                Ok(None) => cause.clear(),
                Err(error) => cause = format!(" ({error})"),
            }
        }
        Err(format!("the client's answer to its question did not arrive in time{cause}"))
    }
}

impl StoredAnswer {
    fn into_json(self) -> Result<Json<'static>, String> {
        match self {
            Self::Result(text) => Json::parse(&text)
                .map(Json::into_owned)
                .ok_or_else(|| "the client's answer is not JSON".into()),
            Self::Error(code) => Err(format!("the client answered its question with JSON-RPC error {code}")),
            Self::TooLarge => Err("the client's answer to its question is too large for the store".into()),
        }
    }
}

/// Leaves a client's answer for the instance that waits for it. The first answer stands.
pub(crate) async fn store_answer(
    scope: &Scope<'_>,
    id: RandomId,
    answer: Result<&Object<'_>, &RpcError>,
) -> Result<(), StoreError> {
    let store = scope.aggregate.sessions.storage.common_store();
    let store = store.ok_or_else(|| StoreError::Unavailable("this instance has none".into()))?;
    let key = key(scope.caller, id);
    let put = async |answer| {
        store.put(&key, &answer, Condition::Absent, Some(ANSWER_TIMEOUT), scope.deadline).await
    };
    let answer = answer.map_or_else(
        |error| StoredAnswer::Error(error.code()),
        |result| StoredAnswer::Result(result.to_json().into_text()),
    );
    match put(answer).await {
        Err(StoreError::TooLarge { .. }) => put(StoredAnswer::TooLarge).await.map(drop),
        Ok(_) | Err(StoreError::Conflict) => Ok(()),
        Err(error) => Err(error),
    }
}

/// Leaves word for the instance that may be waiting for an answer on behalf of `request`.
pub(crate) async fn store_cancellation(scope: &Scope<'_>, request: &Json<'_>) -> Result<(), StoreError> {
    let conversation = scope.client.conversation().filter(|it| it.answers_questions());
    if let Some((conversation, store)) = conversation.zip(scope.aggregate.sessions.storage.common_store()) {
        let key = cancellation_key(conversation, request);
        store.put(&key, &Cancellation, Condition::Any, Some(ANSWER_TIMEOUT), scope.deadline).await?;
    }
    Ok(())
}

fn cancellation_key(conversation: &Conversation, request: &Json) -> Key {
    Key::new([&b"cancellation"[..], &conversation.id.to_be_bytes(), request.text().as_bytes()], "")
}

fn key(caller: &Caller, id: RandomId) -> Key {
    Key::new([&b"answer"[..], caller.id(), &id.to_be_bytes()], "")
}
