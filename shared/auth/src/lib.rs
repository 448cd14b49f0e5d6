//! Turns a bearer into a caller, and decides who may use what.
//!
//! Only a [`Gate`] makes a [`Caller`], and everything that reaches a provider or a target takes one.
//! So code that skips verification does not compile.

mod address;
mod caller;
mod denial;
mod directory;
mod fingerprint;
mod gate;
mod limiter;
mod policy;
mod refusal;
mod resource;
mod sign_in;
mod tenancy;
mod verify;

pub use fairlead_config::access::{ToolMode, is_route_name};

pub use crate::address::ServerAddress;
pub use crate::caller::Caller;
pub use crate::denial::Denial;
pub use crate::directory::Directory;
pub use crate::gate::{Attempt, Gate};
pub use crate::policy::Reach;
pub use crate::refusal::Refusal;
pub use crate::sign_in::SignIn;
pub use crate::verify::VerifierFault;
