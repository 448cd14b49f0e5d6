use http::HeaderMap;
use serde_json::Value;

/// A whole HTTP response. Accessors that find something else fail the test and show it.
#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: String,
}

impl Answer {
    /// Sends any request.
    pub async fn to(request: reqwest::RequestBuilder) -> Self {
        Self::try_to(request).await.expect("the request failed")
    }

    /// For a server that may be killed meanwhile.
    pub async fn try_to(request: reqwest::RequestBuilder) -> reqwest::Result<Self> {
        let response = request.send().await?;
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Ok(Self { status, headers, body: response.text().await? })
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// Every JSON message in the body, be it one document or an event stream.
    #[track_caller]
    pub fn messages(&self) -> Vec<Value> {
        if is_stream(&self.headers) {
            return self.body.lines().filter_map(event_data).collect();
        }
        match serde_json::from_str(&self.body) {
            Ok(message) => vec![message],
            Err(error) => panic!("{error} in {self:?}"),
        }
    }

    /// The JSON body, or a stream's last message.
    #[track_caller]
    pub fn json(&self) -> Value {
        let Some(last) = self.messages().pop() else { panic!("no message in {self:?}") };
        last
    }

    #[track_caller]
    pub fn result(&self) -> Value {
        assert_eq!(self.status, 200, "{self:?}");
        self.member("result")
    }

    /// The JSON-RPC error object.
    #[track_caller]
    pub fn error(&self) -> Value {
        self.member("error")
    }

    /// The text of a tool result that is not an error.
    #[track_caller]
    pub fn text(&self) -> String {
        self.content(false)
    }

    /// The gateway's own remark on a tool result, which the two texts leave out.
    #[track_caller]
    pub fn notice(&self) -> Option<String> {
        Some(
            self.result()["content"].as_array()?.iter().find(|block| is_notice(block))?["text"]
                .as_str()?
                .into(),
        )
    }

    /// The text of a tool result that is an error.
    #[track_caller]
    pub fn tool_error(&self) -> String {
        self.content(true)
    }

    #[track_caller]
    fn member(&self, key: &str) -> Value {
        let Some(value) = self.json().get_mut(key).map(Value::take) else { panic!("no {key} in {self:?}") };
        value
    }

    #[track_caller]
    fn content(&self, is_error: bool) -> String {
        let result = self.result();
        assert_eq!(result["isError"] == true, is_error, "isError of {result}");
        let Some(blocks) = result["content"].as_array() else { panic!("no content in {result}") };
        blocks
            .iter()
            .filter(|block| !is_notice(block))
            .filter_map(|block| block["text"].as_str())
            .collect::<Vec<_>>()
            .join("\n")
    }
}

/// The messages of a response, as they arrive. Dropping it closes the connection.
pub struct Events {
    pub response: reqwest::Response,
    unread: Vec<u8>,
}

impl Events {
    pub(crate) fn new(response: reqwest::Response) -> Self {
        Self { response, unread: Vec::new() }
    }

    pub async fn next(&mut self) -> Option<Value> {
        let streamed = is_stream(self.response.headers());
        loop {
            if streamed && let Some(end) = self.unread.iter().position(|&byte| byte == b'\n') {
                let line = String::from_utf8(self.unread.drain(..=end).collect()).unwrap();
                if let Some(message) = event_data(&line) {
                    return Some(message);
                }
            } else if let Some(chunk) = self.response.chunk().await.expect("the stream broke") {
                self.unread.extend(chunk);
            } else {
                return serde_json::from_slice(&std::mem::take(&mut self.unread)).ok();
            }
        }
    }
}

fn is_notice(block: &Value) -> bool {
    block["_meta"]["dev.fairlead/notice"] == true
}

fn is_stream(headers: &HeaderMap) -> bool {
    headers.get("content-type").is_some_and(|value| value.as_bytes().starts_with(b"text/event-stream"))
}

/// The gateway writes each message on one `data:` line, and a test should notice if it stops.
fn event_data(line: &str) -> Option<Value> {
    let data = line.strip_prefix("data:").filter(|data| !data.trim().is_empty())?;
    Some(serde_json::from_str(data).unwrap_or_else(|error| panic!("{error} in the event {line:?}")))
}
