//! Items as DynamoDB's JSON has them. The attributes' names are stored, so they can never change.

use std::fmt::Display;
use std::str::FromStr;

use base64::prelude::{BASE64_STANDARD, Engine};
use fairlead_store::Revision;
use fairlead_store::backend::{Item, Page, RawKey};
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

pub(crate) fn key(key: &RawKey) -> Value {
    json!({"pk": {"S": key.partition}, "sk": {"S": key.item}})
}

pub(crate) fn record(at: &RawKey, item: &Item) -> Value {
    let mut attributes = key(at);
    attributes["sealed"] = binary(&item.sealed);
    attributes["revision"] = binary(&item.revision.0);
    if let Some(expires) = item.expires {
        attributes["expires_at"] = number(expires);
    }
    attributes
}

pub(crate) fn counter(at: &RawKey, total: i32, expires: u64) -> Value {
    let mut attributes = key(at);
    attributes["running_total"] = number(total);
    attributes["expires_at"] = number(expires);
    attributes
}

pub(crate) fn number(number: impl Display) -> Value {
    json!({"N": format!("{number}")})
}

pub(crate) fn binary(bytes: &[u8]) -> Value {
    json!({"B": BASE64_STANDARD.encode(bytes)})
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct GetOutput {
    item: Option<Record>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct QueryOutput {
    items: Vec<Record>,
    last_evaluated_key: Option<SortKey>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct UpdateOutput {
    attributes: Counter,
}

#[derive(Deserialize)]
struct Record {
    sk: Text,
    sealed: Binary<Vec<u8>>,
    revision: Binary<[u8; 16]>,
    expires_at: Option<Number<u64>>,
}

#[derive(Deserialize)]
struct SortKey {
    sk: Text,
}

#[derive(Deserialize)]
struct Counter {
    running_total: Number<i64>,
}

#[derive(Deserialize)]
struct Text {
    #[serde(rename = "S")]
    value: String,
}

#[derive(Deserialize)]
#[serde(bound = "T: FromStr")]
struct Number<T> {
    #[serde(rename = "N", deserialize_with = "parse")]
    value: T,
}

#[derive(Deserialize)]
#[serde(bound = "T: TryFrom<Vec<u8>>")]
struct Binary<T> {
    #[serde(rename = "B", deserialize_with = "decode")]
    value: T,
}

impl From<GetOutput> for Option<Item> {
    fn from(output: GetOutput) -> Self {
        output.item.map(|record| record.into_named_item().1)
    }
}

impl From<QueryOutput> for Page {
    fn from(output: QueryOutput) -> Self {
        let items = output.items.into_iter().map(Record::into_named_item).collect();
        Self { items, next: output.last_evaluated_key.map(|key| key.sk.value) }
    }
}

impl UpdateOutput {
    pub(crate) fn total(&self) -> i64 {
        self.attributes.running_total.value
    }
}

impl Record {
    fn into_named_item(self) -> (String, Item) {
        let expires = self.expires_at.map(|number| number.value);
        (self.sk.value, Item { sealed: self.sealed.value, revision: Revision(self.revision.value), expires })
    }
}

fn parse<'de, D: Deserializer<'de>, T: FromStr>(input: D) -> Result<T, D::Error> {
    String::deserialize(input)?.parse().map_err(|_| Error::custom("not a whole number"))
}

fn decode<'de, D: Deserializer<'de>, T: TryFrom<Vec<u8>>>(input: D) -> Result<T, D::Error> {
    let bytes = BASE64_STANDARD.decode(String::deserialize(input)?).map_err(Error::custom)?;
    bytes.try_into().map_err(|_| Error::custom("the wrong length"))
}
