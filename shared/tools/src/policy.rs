//! Who may use what. Only this module makes the proofs that executing takes.

use std::ops::Deref;

use fairlead_auth::{Caller, Denial};
use futures_util::future::Either;

use crate::call::{Dispatch, ToolCall};
use crate::error::CallError;
use crate::listing::{Entry, Section};
use crate::tool::{Access, Tool};

/// A call that the rules have allowed, with exactly the arguments that they saw.
pub struct PermittedCall<'a, H> {
    call: &'a ToolCall,
    handle: H,
}

/// A prompt, a resource, or the tool behind a task, that the rules give the caller.
pub struct PermittedItem(String);

pub(crate) fn permit<H>(call: &ToolCall, tool: Tool<H>) -> Result<PermittedCall<'_, H>, CallError> {
    check(&call.caller, &tool.access)?;
    if call.dispatch == Some(Dispatch::ReadOnly) && !tool.is_read_only {
        return Err(CallError::refused(format!(
            "{} is not known to be read-only. Use call_tool.",
            call.name
        )));
    }
    Ok(PermittedCall { call, handle: tool.handle })
}

/// `original` is the provider's own name or URI for the item.
pub fn permit_item(
    caller: &Caller,
    section: Section,
    provider: &str,
    original: &str,
) -> Result<PermittedItem, Denial> {
    check_item(caller, section, provider, original).map(|()| PermittedItem(original.into()))
}

/// The part of [`permit`] that needs only a name. A source asks first, so that a denied call contacts no one.
pub fn check(caller: &Caller, access: &Access) -> Result<(), Denial> {
    match access {
        Access::Allowed(tool) => caller.check_call(&tool.provider, &tool.name),
        Access::NotDenied(tool) => caller.check_not_denied(&tool.provider, &tool.name),
        Access::Open => Ok(()),
    }
}

/// Whether the rules give `caller` the item that `provider` knows as `original`.
pub fn check_item(caller: &Caller, section: Section, provider: &str, original: &str) -> Result<(), Denial> {
    match section {
        Section::Tools => caller.check_call(provider, original),
        Section::Prompts => caller.check_prompt(provider, original),
        Section::Resources | Section::Templates => caller.check_read(provider, original),
    }
}

pub fn allows(caller: &Caller, section: Section, provider: &str, original: &str) -> bool {
    check_item(caller, section, provider, original).is_ok()
}

/// Whether a list shows `entry` to `caller`.
pub fn shows(caller: &Caller, section: Section, provider: &str, entry: &Entry) -> bool {
    if entry.needs_allow {
        allows(caller, section, provider, &entry.original)
    } else {
        !caller.is_denied(provider, &entry.original)
    }
}

impl<H> PermittedCall<'_, H> {
    pub fn handle(&self) -> &H {
        &self.handle
    }
}

impl<'a, L, R> PermittedCall<'a, Either<L, R>> {
    /// The same call for one of the two sources that a combined source stands for.
    pub fn split(self) -> Either<PermittedCall<'a, L>, PermittedCall<'a, R>> {
        match self.handle {
            Either::Left(handle) => Either::Left(PermittedCall { call: self.call, handle }),
            Either::Right(handle) => Either::Right(PermittedCall { call: self.call, handle }),
        }
    }
}

impl<H> Deref for PermittedCall<'_, H> {
    type Target = ToolCall;

    fn deref(&self) -> &ToolCall {
        self.call
    }
}

impl PermittedItem {
    /// The provider's own name or URI.
    pub fn original(&self) -> &str {
        &self.0
    }
}
