//! Finds the providers in a catalog file without parsing them or holding the file in memory.
//!
//! Parsing a catalog of 6 MB takes several times as long as the rest of `omos doctor`.

use std::io::{BufRead, BufReader, Read};
use std::ops::Range;

use crate::error::{Result, ensure};

const BUFFER_BYTES: usize = 64 << 10;

/// Returns the byte range of each object that is directly inside the JSON object in `reader`. Fails
/// if the braces are unbalanced; no other syntax is checked.
pub(super) fn find_nested_objects(reader: impl Read) -> Result<Vec<Range<usize>>> {
    let mut reader = BufReader::with_capacity(BUFFER_BYTES, reader);
    let mut scanner = Scanner::default();
    while let chunk @ [_, ..] = reader.fill_buf()? {
        scanner.scan_chunk(chunk);
        let length = chunk.len();
        reader.consume(length);
    }
    ensure!(
        scanner.depth == 0 && !scanner.is_in_string,
        "it is not complete JSON"
    );
    Ok(scanner.objects)
}

#[derive(Default)]
struct Scanner {
    objects: Vec<Range<usize>>,
    depth: isize,
    is_in_string: bool,
    /// The offset in the file of the current chunk.
    chunk_offset: usize,
    /// The index in the current chunk of the first byte that is neither scanned nor escaped.
    next_index: usize,
}

impl Scanner {
    fn scan_chunk(&mut self, chunk: &[u8]) {
        for index in memchr::memchr3_iter(b'{', b'}', b'\\', chunk) {
            if index < self.next_index {
                continue;
            }
            self.track_quotes(&chunk[self.next_index..index]);
            self.next_index = index + 1;
            match chunk[index] {
                b'\\' => self.next_index += 1,
                _ if self.is_in_string => {}
                brace => self.track_brace(brace, self.chunk_offset + index),
            }
        }
        self.track_quotes(chunk.get(self.next_index..).unwrap_or_default());
        self.next_index = self.next_index.saturating_sub(chunk.len());
        self.chunk_offset += chunk.len();
    }

    /// `text` has no escapes, so each quote in it opens or closes a string.
    fn track_quotes(&mut self, text: &[u8]) {
        self.is_in_string ^= memchr::memchr_iter(b'"', text).count() % 2 == 1;
    }

    fn track_brace(&mut self, brace: u8, offset: usize) {
        self.depth += if brace == b'{' { 1 } else { -1 };
        match (brace, self.depth) {
            (b'{', 2) => self.objects.push(offset..offset),
            (b'}', 1) if let Some(object) = self.objects.last_mut() => object.end = offset + 1,
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn objects_are_found_at_any_chunk_boundary() {
        let text = r#"{"a}": {"b": {"c": "\"}\\"}}, "d": {}}"#;
        for index in 0..text.len() {
            let (first, second) = text.as_bytes().split_at(index);
            let ranges = find_nested_objects(first.chain(second)).unwrap();
            let objects: Vec<_> = ranges.into_iter().map(|range| &text[range]).collect();
            assert_eq!(objects, [r#"{"b": {"c": "\"}\\"}}"#, "{}"], "{index}");
            assert!(index == 0 || find_nested_objects(first).is_err(), "{index}");
        }
    }
}
