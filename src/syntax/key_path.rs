//! A path of keys in a tree. It is never a dotted string, because names can contain dots.

use std::borrow::Cow;
use std::ops::Deref;
use std::{fmt, mem};

use super::MAX_DEPTH;

/// A sequence of object keys and array indexes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct KeyPath(Vec<String>);

impl KeyPath {
    /// Parses `a.b`, `a."b.c"` or `a.b\.c`. The error is a message for the user.
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let mut characters = text.chars();
        let mut keys = Vec::new();
        let mut key = String::new();
        let mut is_in_quotes = false;
        let mut has_quotes = false;
        loop {
            match characters.next() {
                Some('\\') => key.push(characters.next().ok_or("the key ends in a backslash")?),
                Some('"') => {
                    is_in_quotes = !is_in_quotes;
                    has_quotes = true;
                }
                Some(character) if is_in_quotes || character != '.' => key.push(character),
                None if is_in_quotes => return Err("a quote in the key is never closed".into()),
                _ if key.is_empty() && !has_quotes => {
                    return Err(
                        "the key has an empty part; put a name that contains dots in double quotes"
                            .into(),
                    );
                }
                Some(_) => {
                    keys.push(mem::take(&mut key));
                    has_quotes = false;
                }
                None => break,
            }
        }
        keys.push(key);

        if keys.len() > MAX_DEPTH {
            return Err(format!("the key has more than {MAX_DEPTH} parts"));
        }
        Ok(Self(keys))
    }

    /// Parses a JSON Pointer (RFC 6901).
    pub(crate) fn from_pointer(pointer: &str) -> Self {
        split_pointer(pointer).collect()
    }

    /// Formats the path as a JSON Pointer (RFC 6901).
    pub(crate) fn to_pointer(&self) -> String {
        let mut pointer = String::new();
        for key in self.iter() {
            extend_pointer(&mut pointer, key);
        }
        pointer
    }

    pub(crate) fn push(&mut self, key: impl Into<String>) {
        self.0.push(key.into());
    }

    pub(crate) fn pop(&mut self) -> Option<String> {
        self.0.pop()
    }

    /// Returns a copy with `key` appended.
    pub(crate) fn join(&self, key: &str) -> Self {
        let mut path = self.clone();
        path.push(key);
        path
    }
}

/// Escapes `key` and appends it to the JSON Pointer `pointer`.
pub(crate) fn extend_pointer(pointer: &mut String, key: &str) {
    pointer.push('/');
    if key.contains(['~', '/']) {
        pointer.push_str(&key.replace('~', "~0").replace('/', "~1"));
    } else {
        pointer.push_str(key);
    }
}

/// Yields the unescaped keys of the JSON Pointer `pointer`.
pub(crate) fn split_pointer(pointer: &str) -> impl Iterator<Item = Cow<'_, str>> {
    pointer.split('/').skip(1).map(|key| {
        if key.contains('~') {
            key.replace("~1", "/").replace("~0", "~").into()
        } else {
            key.into()
        }
    })
}

impl Deref for KeyPath {
    type Target = [String];

    fn deref(&self) -> &[String] {
        &self.0
    }
}

impl<S: Into<String>> FromIterator<S> for KeyPath {
    fn from_iter<I: IntoIterator<Item = S>>(keys: I) -> Self {
        Self(keys.into_iter().map(Into::into).collect())
    }
}

/// Prints the syntax that [`KeyPath::parse`] accepts.
impl fmt::Display for KeyPath {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        for (index, key) in self.iter().enumerate() {
            if index > 0 {
                formatter.write_str(".")?;
            }
            if key.is_empty() || key.contains(['.', '"', '\\', ' ']) {
                let escaped_key = key.replace('\\', "\\\\").replace('"', "\\\"");
                write!(formatter, "\"{escaped_key}\"")?;
            } else {
                formatter.write_str(key)?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::test_support::build_proptest_config;

    #[test]
    fn parse_rejects_malformed_path() {
        for text in ["", "a.", ".a", "a..b", "\"a\"..b", "a.\"b", "a\\"] {
            assert!(KeyPath::parse(text).is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(build_proptest_config(2000))]

        #[test]
        fn formatted_path_round_trips(keys in prop::collection::vec("[a.\"\\\\ é~/]{0,4}", 1..4)) {
            let path: KeyPath = keys.into_iter().collect();
            prop_assert_eq!(KeyPath::parse(&path.to_string()), Ok(path.clone()));
            prop_assert_eq!(KeyPath::from_pointer(&path.to_pointer()), path);
        }
    }
}
