//! As much of DynamoDB's expression language as the store needs. Anything else fails the test.

use std::vec;

use serde_json::{Value, json};

struct Parser<'a> {
    tokens: std::iter::Peekable<vec::IntoIter<String>>,
    item: &'a Value,
    values: &'a Value,
}

/// `item` is null when there is none.
pub(super) fn holds(condition: &str, item: &Value, values: &Value) -> bool {
    let mut parser = Parser::new(condition, item, values);
    let holds = parser.any();
    assert_eq!(parser.tokens.next(), None, "in {condition}");
    holds
}

pub(super) fn update(expression: &str, item: &mut Value, values: &Value) {
    let before = item.clone();
    let mut parser = Parser::new(expression, &before, values);
    while let Some(action) = parser.tokens.next() {
        let name = parser.next();
        item[&name] = match action.as_str() {
            "SET" if parser.takes("=") => parser.operand(),
            "ADD" => {
                let sum = number(&before[&name]).unwrap_or(0) + number(&parser.operand()).unwrap();
                json!({"N": sum.to_string()})
            }
            _ => panic!("cannot run {expression}"),
        };
    }
}

pub(super) fn number(attribute: &Value) -> Option<i128> {
    attribute["N"].as_str()?.parse().ok()
}

impl<'a> Parser<'a> {
    fn new(text: &str, item: &'a Value, values: &'a Value) -> Self {
        let spaced = text.replace('(', " ( ").replace(')', " ) ").replace(',', " ");
        let tokens: Vec<_> = spaced.split_whitespace().map(str::to_owned).collect();
        Self { tokens: tokens.into_iter().peekable(), item, values }
    }

    fn any(&mut self) -> bool {
        self.all() | (self.takes("OR") && self.any())
    }

    fn all(&mut self) -> bool {
        self.test() & (!self.takes("AND") || self.all())
    }

    fn test(&mut self) -> bool {
        if self.takes("(") {
            let holds = self.any();
            assert_eq!(self.next(), ")");
            return holds;
        }
        if let Some([attribute]) = self.call("attribute_not_exists") {
            return attribute.is_null();
        }
        if let Some([text, prefix]) = self.call("begins_with") {
            return text["S"].as_str().is_some_and(|text| text.starts_with(prefix["S"].as_str().unwrap()));
        }
        let (left, operator, right) = (self.operand(), self.next(), self.operand());
        let numbers = number(&left).zip(number(&right));
        match operator.as_str() {
            "=" => left == right,
            ">" => numbers.is_some_and(|(left, right)| left > right),
            "<=" => numbers.is_some_and(|(left, right)| left <= right),
            _ => panic!("unknown operator {operator}"),
        }
    }

    fn operand(&mut self) -> Value {
        if let Some([attribute, default]) = self.call("if_not_exists") {
            return if attribute.is_null() { default } else { attribute };
        }
        let name = self.next();
        if name.starts_with(':') { self.values.get(name).unwrap().clone() } else { self.item[name].clone() }
    }

    fn call<const N: usize>(&mut self, function: &str) -> Option<[Value; N]> {
        (self.takes(function) && self.takes("(")).then(|| {
            let arguments = [(); N].map(|()| self.operand());
            assert_eq!(self.next(), ")");
            arguments
        })
    }

    fn takes(&mut self, token: &str) -> bool {
        self.tokens.next_if(|next| next == token).is_some()
    }

    fn next(&mut self) -> String {
        self.tokens.next().unwrap()
    }
}
