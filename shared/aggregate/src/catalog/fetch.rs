//! Reading every page of a provider's list.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use fairlead_base::digest;
use fairlead_mcp::RpcError;
use fairlead_mcp::json::{self, Object};
use tokio::time::Instant;

use super::{Listing, Section};
use crate::Trouble;
use crate::upstream::{Call, Upstream};

const MAX_PAGES: usize = 1_000;
const MAX_ITEMS: usize = 20_000;
const MAX_BYTES: usize = 12 << 20;

/// A list as the provider sent it.
#[derive(Default)]
pub(crate) struct Pages {
    /// JSON arrays.
    arrays: Vec<String>,
    ttl: Option<Duration>,
}

impl Pages {
    pub(crate) fn items(&self) -> impl Iterator<Item = &str> {
        self.arrays.iter().filter_map(|array| json::items(array)).flatten()
    }
}

impl Upstream {
    pub(crate) async fn fetch_listing(
        &self,
        section: Section,
        deadline: Instant,
    ) -> Result<Arc<Listing>, Trouble> {
        let reviewed = self.reviewed()?;
        let pages = self.pages(section, deadline).await?;
        let reviewed = reviewed.and_then(|reviewed| reviewed.among(section, pages.items()));
        let (pages, ttl) = (reviewed.map_or(pages.arrays, |array| vec![array]), pages.ttl);
        let whose = format!("{} {section:?} {:?}", self.provider.id, ttl.map(|ttl| ttl.as_secs()));
        let digest = digest(pages.iter().chain([&whose]));
        Ok(self.aggregate.catalog.listings.share_with(digest, || {
            let mut listing = Listing::new(&self.provider, section, Pages { arrays: pages, ttl }.items());
            (listing.digest, listing.ttl) = (digest, ttl);
            listing
        }))
    }

    /// The whole list or none of it: a part would pass for the whole.
    pub(crate) async fn pages(&self, section: Section, deadline: Instant) -> Result<Pages, Trouble> {
        let mut pages = Pages::default();
        let mut params = Object::new();
        let mut cursors = HashSet::new();
        let (mut bytes, mut items) = (0, 0);
        let meter = self.aggregate.allowance.meter(deadline);
        for _ in 0..MAX_PAGES {
            // An empty cursor is a cursor, but some providers end a list with one.
            let may_be_over = params.get("cursor") == Some("\"\"");
            let call = Call { meter: Some(&meter), ..Call::new(section.method(), params, deadline) };
            let mut page = match self.request(&call, None).await? {
                (_, Err(error))
                    if may_be_over
                        || error.code() == RpcError::METHOD_NOT_FOUND && pages.arrays.is_empty() =>
                {
                    return Ok(pages);
                }
                (_, answer) => answer?,
            };
            // An empty list is `null` to some encoders.
            let has_list = page.iter().any(|(key, _)| key == section.member());
            let array = json::compact(&page.remove(section.member()).unwrap_or("[]".into()));
            if may_be_over && pages.arrays.first() == Some(&array) {
                return Ok(pages);
            }
            items += json::count(&array)
                .filter(|_| has_list)
                .ok_or(Trouble::Malformed("answered a list request with no list"))?;
            bytes += array.len() + page.size();
            if items > MAX_ITEMS || bytes > MAX_BYTES {
                return Err(Trouble::Malformed("has a list of over 20,000 items or 12 MiB"));
            }
            pages.arrays.push(array);
            let ttl = page.get("ttlMs").map(|ttl| Duration::from_millis(ttl.parse().unwrap_or(0)));
            pages.ttl = pages.ttl.into_iter().chain(ttl).min();

            let Some(cursor) = page.remove("nextCursor") else { return Ok(pages) };
            if !cursors.insert(cursor.clone()) {
                return Err(Trouble::Malformed("has a list whose pages go round in a circle"));
            }
            params = Object::new().with("cursor", cursor);
        }
        Err(Trouble::Malformed("has a list of over 1,000 pages"))
    }
}
