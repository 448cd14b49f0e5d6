//! Reads a text file of bounded size.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// Reads UTF-8 text without its byte order mark. Fails as soon as it has read more than `limit` bytes.
pub fn read(path: &Path, limit: usize) -> io::Result<String> {
    let file = File::open(path)?;
    let size = usize::try_from(file.metadata()?.len()).unwrap_or(usize::MAX);
    let mut bytes = Vec::with_capacity(size.min(limit) + 1);
    file.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > limit {
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, format!("it is over {} MiB", limit >> 20)));
    }
    let mut text = String::from_utf8(bytes)
        .map_err(|_| io::Error::new(io::ErrorKind::InvalidData, "it is not UTF-8"))?;
    text.drain(..text.len() - without_bom(&text).len());
    Ok(text)
}

pub(crate) fn without_bom(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}
