//! The keys that the protocol reserves in `_meta` and among capabilities.

pub const PROTOCOL_VERSION: &str = "io.modelcontextprotocol/protocolVersion";
pub const CLIENT_CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
pub const CLIENT_INFO: &str = "io.modelcontextprotocol/clientInfo";
pub const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";
pub const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";
pub const TASKS: &str = "io.modelcontextprotocol/tasks";
pub const APPS: &str = "io.modelcontextprotocol/ui";

/// The keys in which a 2026-era request describes its sender. A gateway replaces them with its own.
pub const PER_HOP: [&str; 4] = [PROTOCOL_VERSION, CLIENT_CAPABILITIES, CLIENT_INFO, LOG_LEVEL];
