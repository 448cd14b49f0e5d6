//! The items of a table with the string keys `pk` and `sk`, and the operations on them.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::expression::{holds, number, update};

const PAGE_ITEMS: usize = 3;

#[derive(Default)]
pub(super) struct Table(BTreeMap<(String, String), Value>);

impl Table {
    /// Fails with an error's code.
    pub(super) fn run(&mut self, operation: &str, input: &Value) -> Result<Value, &'static str> {
        let values = &input["ExpressionAttributeValues"];
        let is_consistent = input["ConsistentRead"] == true;
        if operation == "Query" {
            return Ok(if is_consistent { self.query(input, values) } else { json!({"Items": []}) });
        }
        let named = input.get("Item").unwrap_or(&input["Key"]);
        let key = key(named).ok_or("ValidationException")?;
        let found = self.0.get(&key);
        let condition = input["ConditionExpression"].as_str();
        if condition.is_some_and(|condition| !holds(condition, found.unwrap_or(&Value::Null), values)) {
            return Err("ConditionalCheckFailedException");
        }
        match operation {
            "GetItem" => {
                return Ok(found.filter(|_| is_consistent).map_or(json!({}), |item| json!({"Item": item})));
            }
            "PutItem" => _ = self.0.insert(key, named.clone()),
            "DeleteItem" => _ = self.0.remove(&key),
            "UpdateItem" => {
                let item = self.0.entry(key).or_insert_with(|| named.clone());
                update(input["UpdateExpression"].as_str().ok_or("ValidationException")?, item, values);
                if input["ReturnValues"] == "ALL_NEW" {
                    return Ok(json!({"Attributes": item}));
                }
            }
            _ => return Err("UnknownOperationException"),
        }
        Ok(json!({}))
    }

    pub(super) fn items(&self) -> Vec<Value> {
        self.0.values().cloned().collect()
    }

    pub(super) fn sweep(&mut self, now: u64) {
        self.0.retain(|_, item| number(&item["expires_at"]).is_none_or(|expires| expires > now.into()));
    }

    /// A full page names its last key, even when nothing follows.
    fn query(&self, input: &Value, values: &Value) -> Value {
        let condition = input["KeyConditionExpression"].as_str().unwrap();
        let after = key(&input["ExclusiveStartKey"]).unwrap_or_default();
        let found = self.0.iter().filter(|(key, item)| **key > after && holds(condition, item, values));
        let items: Vec<_> = found.map(|(_, item)| item).take(PAGE_ITEMS).collect();
        match items.get(PAGE_ITEMS - 1) {
            Some(last) => json!({"Items": items, "LastEvaluatedKey": {"pk": last["pk"], "sk": last["sk"]}}),
            None => json!({"Items": items}),
        }
    }
}

fn key(item: &Value) -> Option<(String, String)> {
    let part = |name: &str, limit| item[name]["S"].as_str().filter(|text| (1..=limit).contains(&text.len()));
    Some((part("pk", 2048)?.into(), part("sk", 1024)?.into()))
}
