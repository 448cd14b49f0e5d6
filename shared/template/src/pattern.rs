//! The subset of regular expressions that means the same in RE2, JavaScript and Rust.
//!
//! Their syntaxes differ in details (`[a&&b]`, `a++`, a bare `{`), so a pattern is parsed as RE2 reads it and written
//! out twice: for `regex-lite`, and for clients' JSON Schema validators.

use std::{fmt::Write, ops::RangeInclusive};

use regex_lite::{Regex, RegexBuilder};

use crate::limits::{PATTERN_BYTES, PATTERN_REPEATS};

/// The characters that are special in every dialect.
pub(crate) const SYNTAX: &str = r"\.^$|?*+()[]{}/";

/// A pattern that a whole value must match.
#[derive(Debug)]
pub struct Pattern {
    published: String,
    matcher: Matcher,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PatternError {
    #[error("a pattern is at most {PATTERN_BYTES} printable ASCII characters")]
    Alphabet,
    #[error(r"only \d \D \s \S \w \W and punctuation with a meaning can be escaped")]
    Escape,
    #[error("a group is (...) or (?:...), without flags, names or lookaround")]
    Group,
    #[error("the parentheses do not balance")]
    Unbalanced,
    #[error("a character class must be closed and not empty, with its ranges in order")]
    Class,
    #[error("POSIX classes such as [:digit:] are not portable")]
    Posix,
    #[error("a quantifier must follow something that is not a quantifier")]
    Quantifier,
    #[error("repeat counts go in order and up to {PATTERN_REPEATS}, nested ones multiplied")]
    Count,
    #[error("the pattern is too complex")]
    Complex,
}

#[derive(Debug)]
enum Matcher {
    /// One repeated class, as most patterns are. It costs nothing to build at a cold start.
    RepeatedClass(Set, RangeInclusive<usize>),
    Regex(Regex),
}

impl Pattern {
    pub fn new(source: &str) -> Result<Self, PatternError> {
        if source.len() > PATTERN_BYTES || !source.bytes().all(|byte| (b' '..=b'~').contains(&byte)) {
            return Err(PatternError::Alphabet);
        }
        let mut parser = Parser { rest: source, tokens: Vec::new(), published: "^(?:".into() };
        while let Some(first) = parser.next() {
            parser.token(first)?;
        }
        check_nesting(&parser.tokens)?;
        Ok(Self { published: parser.published + ")$", matcher: Matcher::new(&parser.tokens)? })
    }

    pub fn matches(&self, text: &str) -> bool {
        match &self.matcher {
            Matcher::RepeatedClass(set, count) => {
                text.chars().all(|c| set.contains(c)) && count.contains(&text.chars().count())
            }
            Matcher::Regex(regex) => regex.is_match(text),
        }
    }

    /// The pattern for the published schema: anchored, and rewritten only where the dialects differ.
    pub fn published(&self) -> &str {
        &self.published
    }
}

impl Matcher {
    fn new(tokens: &[Token]) -> Result<Self, PatternError> {
        let inner = tokens.strip_prefix(&[Token::Start]).unwrap_or(tokens);
        if let [Token::Set(set), Token::Repeat(min, max)] =
            *inner.strip_suffix(&[Token::End]).unwrap_or(inner)
        {
            return Ok(Self::RepeatedClass(set, min..=max.unwrap_or(usize::MAX)));
        }
        let mut source = String::from("^(?:");
        for token in tokens {
            let _ = match token {
                Token::Set(set) => write!(source, "{set}"),
                Token::Repeat(min, None) => write!(source, "{{{min},}}"),
                Token::Repeat(min, Some(max)) => write!(source, "{{{min},{max}}}"),
                Token::Open => source.write_str("(?:"),
                Token::Close => source.write_char(')'),
                Token::Or => source.write_char('|'),
                Token::Start => source.write_char('^'),
                Token::End => source.write_char('$'),
            };
        }
        let regex = RegexBuilder::new(&(source + ")$")).nest_limit(200).build();
        regex.map(Self::Regex).map_err(|_| PatternError::Complex)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Token {
    Set(Set),
    Repeat(usize, Option<usize>),
    Open,
    Close,
    Or,
    Start,
    End,
}

fn check_nesting(tokens: &[Token]) -> Result<(), PatternError> {
    // Nested counts multiply. These are the products for the latest atom, the current group and each enclosing group.
    let (mut atom, mut most, mut outer) = (1, 1, Vec::new());
    for token in tokens {
        atom = match *token {
            Token::Open => {
                outer.push(std::mem::replace(&mut most, 1));
                1
            }
            Token::Close => std::mem::replace(&mut most, outer.pop().ok_or(PatternError::Unbalanced)?),
            Token::Repeat(min, max) if max.is_some_and(|max| max < min) => return Err(PatternError::Count),
            Token::Repeat(min, max) => max.unwrap_or(min).max(1).saturating_mul(atom),
            _ => 1,
        };
        if atom > PATTERN_REPEATS {
            return Err(PatternError::Count);
        }
        most = most.max(atom);
    }
    if outer.is_empty() { Ok(()) } else { Err(PatternError::Unbalanced) }
}

struct Parser<'a> {
    rest: &'a str,
    tokens: Vec<Token>,
    published: String,
}

impl Parser<'_> {
    fn next(&mut self) -> Option<u8> {
        let first = self.rest.bytes().next()?;
        self.rest = &self.rest[1..];
        Some(first)
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn token(&mut self, first: u8) -> Result<(), PatternError> {
        let before = self.rest;
        let token = match first {
            b'(' if !self.eat("?:") && self.eat("?") => return Err(PatternError::Group),
            b'(' => Token::Open,
            b')' => Token::Close,
            b'|' => Token::Or,
            b'^' => Token::Start,
            b'$' => Token::End,
            b'*' => Token::Repeat(0, None),
            b'+' => Token::Repeat(1, None),
            b'?' => Token::Repeat(0, Some(1)),
            b'{' => self.count().unwrap_or(Token::Set(Set::one(first))),
            b'.' => Token::Set(Set::of(b"\n\r").negated()),
            b'[' => Token::Set(self.class()?),
            _ => Token::Set(self.member(first)?),
        };
        if let Token::Repeat(..) = token {
            self.quantify()?;
        }
        let tail = &before[..before.len() - self.rest.len()];
        let _ = match (token, first, tail) {
            (Token::Set(_), b'{' | b'}' | b']', _) => write!(self.published, r"\{}", char::from(first)),
            (_, b'\\', "-") => self.published.write_char('-'),
            (Token::Set(set), b'[', _) if !is_portable_class(tail) => write!(self.published, "{set}"),
            _ => write!(self.published, "{}{tail}", char::from(first)),
        };
        self.tokens.push(token);
        Ok(())
    }

    fn quantify(&mut self) -> Result<(), PatternError> {
        match self.tokens.last() {
            None | Some(Token::Open | Token::Or | Token::Repeat(..)) => return Err(PatternError::Quantifier),
            // JavaScript repeats an anchor only inside a group.
            Some(Token::Start | Token::End) => {
                self.published.insert_str(self.published.len() - 1, "(?:");
                self.published.push(')');
            }
            Some(Token::Set(_) | Token::Close) => {}
        }
        // Laziness changes what is captured, not whether the whole value matches.
        self.eat("?");
        Ok(())
    }

    /// `{n}`, `{n,}` or `{n,m}`. Any other brace is an ordinary character.
    fn count(&mut self) -> Option<Token> {
        let number = |digits: &str| {
            let plain = digits.bytes().all(|byte| byte.is_ascii_digit()) && !digits.starts_with('0');
            (digits == "0" || plain && !digits.is_empty()).then(|| digits.parse().unwrap_or(usize::MAX))
        };
        let (inside, rest) = self.rest.split_once('}')?;
        let (min, max) = inside.split_once(',').unwrap_or((inside, inside));
        let token = Token::Repeat(number(min)?, if max.is_empty() { None } else { Some(number(max)?) });
        self.rest = rest;
        Some(token)
    }

    fn class(&mut self) -> Result<Set, PatternError> {
        let negated = self.eat("^");
        let mut set = Set::default();
        loop {
            let low = match self.next() {
                Some(b']') if set != Set::default() => return Ok(if negated { set.negated() } else { set }),
                Some(b']') | None => return Err(PatternError::Class),
                Some(b'[') if self.rest.starts_with(':') && self.rest.contains(":]") => {
                    return Err(PatternError::Posix);
                }
                Some(first) => self.member(first)?,
            };
            set = set.union(match low.only() {
                Some(low) if !self.rest.starts_with("-]") && self.eat("-") => {
                    let first = self.next().ok_or(PatternError::Class)?;
                    let high = self.member(first)?.only().filter(|high| *high >= low);
                    Set::range(low, high.ok_or(PatternError::Class)?)
                }
                _ => low,
            });
        }
    }

    /// One character, or the escape that it begins.
    fn member(&mut self, first: u8) -> Result<Set, PatternError> {
        if first != b'\\' {
            return Ok(Set::one(first));
        }
        let escaped = self.next().ok_or(PatternError::Escape)?;
        let digits = Set::range(b'0', b'9');
        let set = match escaped.to_ascii_lowercase() {
            b'd' => digits,
            b's' => Set::of(b" \t\n\x0C\r"),
            b'w' => digits.union(Set::range(b'A', b'Z')).union(Set::range(b'a', b'z')).union(Set::one(b'_')),
            _ if escaped == b'-' || SYNTAX.as_bytes().contains(&escaped) => Set::one(escaped),
            _ => return Err(PatternError::Escape),
        };
        Ok(if escaped.is_ascii_uppercase() { set.negated() } else { set })
    }
}

/// Whether a class, given without its `[`, has nothing that any dialect reads as an operator.
fn is_portable_class(class: &str) -> bool {
    let inside = class.strip_suffix("-]").unwrap_or(class);
    !["[", "&&", "~~", "||", "--"].iter().any(|operator| class.contains(operator))
        && ![r"\d-", r"\D-", r"\s-", r"\S-", r"\w-", r"\W-"].iter().any(|range| inside.contains(range))
}

/// A character class: a set of ASCII characters, plus either all non-ASCII characters or none.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Set {
    ascii: u128,
    others: bool,
}

impl Set {
    fn one(byte: u8) -> Self {
        Self::range(byte, byte)
    }

    fn of(bytes: &[u8]) -> Self {
        bytes.iter().copied().map(Self::one).fold(Self::default(), Self::union)
    }

    fn range(low: u8, high: u8) -> Self {
        Self { ascii: (u128::MAX << low) & (u128::MAX >> (127 - high)), others: false }
    }

    fn union(self, other: Self) -> Self {
        Self { ascii: self.ascii | other.ascii, others: self.others || other.others }
    }

    fn negated(self) -> Self {
        Self { ascii: !self.ascii, others: !self.others }
    }

    fn only(self) -> Option<u8> {
        u8::try_from(self.ascii.trailing_zeros()).ok().filter(|_| self.ascii.is_power_of_two())
    }

    fn contains(self, character: char) -> bool {
        if character.is_ascii() { self.ascii >> u32::from(character) & 1 == 1 } else { self.others }
    }
}

/// Writes the class as hexadecimal ranges, which every dialect reads alike.
impl std::fmt::Display for Set {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let (open, mut left) = if self.others { ("[^", !self.ascii) } else { ("[", self.ascii) };
        if left == 0 {
            return f.write_str(if self.others { r"[\s\S]" } else { r"[^\s\S]" });
        }
        f.write_str(open)?;
        while left != 0 {
            let low = left.trailing_zeros();
            let end = low + (left >> low).trailing_ones();
            write!(f, r"\x{low:02X}-\x{:02X}", end - 1)?;
            left &= u128::MAX.unbounded_shl(end);
        }
        f.write_char(']')
    }
}
