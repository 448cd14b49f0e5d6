//! The log: one line for each request, and the diagnostics of Fairlead's own crates.
//!
//! Other crates' diagnostics are dropped at every level, since they quote URLs, headers and bodies.

mod metrics;
mod request;
mod sink;

use std::io::{self, IsTerminal};

use fairlead_config::{Log, LogFormat, LogLevel};
use tracing::Level;

pub(crate) use self::request::Record;
use self::sink::Sink;

/// Logs to standard output: as text on a terminal and as JSON elsewhere, unless `log` says which.
pub fn init(log: Log) {
    let usual = if io::stdout().is_terminal() { LogFormat::Text } else { LogFormat::Json };
    Sink::stdout(log.level, log.format.unwrap_or(usual), None).install();
}

/// Logs only warnings, to standard error, for a command whose output is something else.
pub fn init_warnings() {
    Sink { level: Level::WARN, format: LogFormat::Text, to_stderr: true, function: None }.install();
}

/// Logs JSON to standard output, with metrics for CloudWatch filed under `function`.
pub fn init_with_metrics(level: LogLevel, function: Option<String>) {
    Sink::stdout(level, LogFormat::Json, function).install();
}
