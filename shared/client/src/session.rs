//! What a handshake agreed.

use std::fmt::{self, Display};
use std::str::FromStr;
use std::sync::Arc;

use fairlead_mcp::Version;

use crate::error::ClientError;

const MAX_ID_LENGTH: usize = 2048;

/// The protocol version to speak, and the server's session id if it issued one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Session {
    pub version: Version,
    pub id: Option<SessionId>,
}

/// Visible ASCII, so it is safe in a header and has no blank.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SessionId(Arc<str>);

impl Session {
    pub fn stateless(version: Version) -> Self {
        Self { version, id: None }
    }
}

/// One line of text, which `parse` reads back.
impl Display for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.version, self.id.as_ref().map_or("", SessionId::as_str))
    }
}

impl FromStr for Session {
    type Err = ClientError;

    fn from_str(text: &str) -> Result<Self, ClientError> {
        let (version, id) = text.split_once(' ').unwrap_or((text, ""));
        let version = Version::parse(version).ok_or(ClientError::Version)?;
        Ok(Self { version, id: SessionId::new(id.as_bytes())? })
    }
}

impl SessionId {
    /// An empty id is no id.
    pub(crate) fn new(id: &[u8]) -> Result<Option<Self>, ClientError> {
        if id.len() > MAX_ID_LENGTH || !id.iter().all(u8::is_ascii_graphic) {
            return Err(ClientError::Malformed(
                "issued a session id that is too long, or is not visible ASCII",
            ));
        }
        Ok((!id.is_empty()).then(|| Self(String::from_utf8_lossy(id).into())))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}
