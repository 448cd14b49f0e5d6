//! Where lines go, and in what form.

use std::fmt::{Debug, Write as _};
use std::io::{self, Write as _};
use std::sync::OnceLock;
use std::time::SystemTime;

use fairlead_base::clock;
use fairlead_config::{LogFormat, LogLevel};
use serde::{Serialize, Serializer};
use serde_json::{Map, Value};
use tracing::field::Field;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::util::SubscriberInitExt;

pub(super) static SINK: OnceLock<Sink> = OnceLock::new();

pub(super) struct Sink {
    pub level: Level,
    pub format: LogFormat,
    pub to_stderr: bool,
    /// The Lambda function that metrics are filed under.
    pub function: Option<String>,
}

#[derive(Serialize)]
struct Line<T> {
    #[serde(serialize_with = "rfc3339")]
    time: SystemTime,
    level: &'static str,
    #[serde(flatten)]
    fields: T,
}

impl Sink {
    pub(super) fn stdout(level: LogLevel, format: LogFormat, function: Option<String>) -> Self {
        let level = match level {
            LogLevel::Debug => Level::DEBUG,
            LogLevel::Info => Level::INFO,
            LogLevel::Warn => Level::WARN,
            LogLevel::Error => Level::ERROR,
        };
        Self { level, format, to_stderr: false, function }
    }

    /// The first sink of a process stays.
    pub(super) fn install(self) {
        let ours = Targets::new().with_target("fairlead", self.level);
        if SINK.set(self).is_ok() {
            tracing_subscriber::registry().with(Diagnostics).with(ours).init();
        }
    }

    /// One unbuffered write, as a frozen function would never flush. A log that fails stops no request.
    pub(super) fn write(&self, time: SystemTime, level: Level, fields: impl Serialize) {
        let line = Line { time, level: level.as_str(), fields };
        let mut bytes = Vec::with_capacity(1024);
        _ = match self.format {
            LogFormat::Json => serde_json::to_writer(&mut bytes, &line),
            LogFormat::Text => serde_json::to_value(&line).map(|line| bytes = text(&line).into()),
        };
        bytes.push(b'\n');
        _ = if self.to_stderr { io::stderr().write_all(&bytes) } else { io::stdout().write_all(&bytes) };
    }
}

fn rfc3339<S: Serializer>(time: &SystemTime, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&humantime::format_rfc3339_millis(*time))
}

/// `12:00:00.000 INFO  message key=value`. No control character gets through to the terminal.
fn text(line: &Value) -> String {
    let mut text = String::new();
    for (key, value) in line.as_object().into_iter().flatten() {
        _ = match (key.as_str(), value.as_str()) {
            ("time", Some(time)) => write!(text, "{}", time.get(11..23).unwrap_or(time)),
            ("level", Some(level)) => write!(text, " {level:5}"),
            ("message", Some(message)) => write!(text, " {message}"),
            (_, Some(word)) if !word.contains([' ', '"']) => write!(text, " {key}={word}"),
            _ => write!(text, " {key}={value}"),
        };
    }
    text.replace(char::is_control, " ")
}

struct Diagnostics;

impl<S: Subscriber> Layer<S> for Diagnostics {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut fields = Fields::default();
        event.record(&mut fields);
        if let Some(sink) = SINK.get() {
            sink.write(clock::now(), *event.metadata().level(), fields.0);
        }
    }
}

#[derive(Default)]
struct Fields(Map<String, Value>);

impl tracing::field::Visit for Fields {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.0.insert(field.name().into(), value.into());
    }

    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        self.record_str(field, &format!("{value:?}"));
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn a_text_line_is_one_readable_line() {
        let line = json!({
            "time": "2027-01-02T03:04:05.678Z", "level": "INFO", "message": "two\nlines",
            "tool": "a__b", "caller": "x y=\u{1b}[0m", "status": 200,
        });
        assert_eq!(
            super::text(&line),
            r#"03:04:05.678 INFO  two lines tool=a__b caller="x y=\u001b[0m" status=200"#
        );
    }
}
