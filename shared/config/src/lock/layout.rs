//! Lays JSON out for review without parsing it into a tree, which would round its numbers.

use std::fmt::Write;

use fairlead_json::{Token, tokens};

use crate::text::is_invisible;

/// Indentation stops growing here, so that deep nesting cannot make the file quadratic in size.
const MAX_INDENT: usize = 32;

/// Rewrites the spacing of well-formed JSON: a value on each line, two spaces to a level.
pub(super) fn indent(json: &str) -> String {
    let mut out = String::with_capacity(json.len() * 2);
    let mut depth = 0_usize;
    let new_line = |out: &mut String, depth: usize| {
        out.push('\n');
        out.extend(std::iter::repeat_n("  ", depth.min(MAX_INDENT)));
    };
    for token in tokens(json) {
        match token {
            Token::String(span) => push_visible(&mut out, &json[span]),
            Token::Byte(at, bracket @ (b'{' | b'[')) => {
                out.push(bracket.into());
                depth += 1;
                if !json[at + 1..].trim_start().starts_with(['}', ']']) {
                    new_line(&mut out, depth);
                }
            }
            Token::Byte(_, bracket @ (b'}' | b']')) => {
                depth = depth.saturating_sub(1);
                if !out.ends_with(['{', '[']) {
                    new_line(&mut out, depth);
                }
                out.push(bracket.into());
            }
            Token::Byte(_, b',') => {
                out.push(',');
                new_line(&mut out, depth);
            }
            Token::Byte(_, b':') => out.push_str(": "),
            Token::Byte(_, byte) if byte.is_ascii_whitespace() => {}
            Token::Byte(_, byte) => out.push(byte.into()),
        }
    }
    out.push('\n');
    out
}

/// Copies a JSON string, and writes what a reviewer could not see as `\u` escapes.
fn push_visible(out: &mut String, string: &str) {
    for character in string.chars() {
        if is_invisible(character) {
            for unit in character.encode_utf16(&mut [0; 2]) {
                let _ = write!(out, "\\u{unit:04x}");
            }
        } else {
            out.push(character);
        }
    }
}
