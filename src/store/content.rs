//! The content of a regular file. Content that is already on disk stays there, so that the memory
//! of a plan does not grow with the size of the files that it copies or removes.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::text::hash_bytes;

#[derive(Clone, Debug)]
pub(crate) enum Content {
    InMemory(Arc<Vec<u8>>),
    OnDisk(Arc<FileRange>),
}

/// A byte range of a file, with the hash that it had when it was first read.
#[derive(Debug)]
pub(crate) struct FileRange {
    path: PathBuf,
    offset: u64,
    length: u64,
    hash: String,
}

impl FileRange {
    fn read_bytes(&self) -> io::Result<Vec<u8>> {
        let mut file = File::open(&self.path)?;
        file.seek(SeekFrom::Start(self.offset))?;
        let available_length = file.metadata()?.len().saturating_sub(self.offset);
        if available_length < self.length {
            let message = format!("{} is truncated", self.path.display());
            return Err(io::Error::new(ErrorKind::UnexpectedEof, message));
        }
        let mut bytes = vec![0; self.length as usize];
        file.read_exact(&mut bytes)?;
        Ok(bytes)
    }
}

impl Content {
    /// Refers to the `length` bytes at `offset` of the file at `path`. Fails if they are unreadable.
    pub(super) fn from_file_range(path: &Path, offset: u64, length: u64) -> io::Result<Self> {
        let mut range = FileRange {
            path: path.to_owned(),
            offset,
            length,
            hash: String::new(),
        };
        range.hash = hash_bytes(&range.read_bytes()?);
        Ok(Self::OnDisk(Arc::new(range)))
    }

    pub(crate) fn byte_count(&self) -> u64 {
        match self {
            Self::InMemory(bytes) => bytes.len() as u64,
            Self::OnDisk(range) => range.length,
        }
    }

    /// Returns the hash that the lock file and the journal store.
    pub(crate) fn compute_hash(&self) -> String {
        match self {
            Self::InMemory(bytes) => hash_bytes(bytes),
            Self::OnDisk(range) => range.hash.clone(),
        }
    }

    pub(crate) fn read_bytes(&self) -> io::Result<Cow<'_, [u8]>> {
        match self {
            Self::InMemory(bytes) => Ok(bytes.as_slice().into()),
            Self::OnDisk(range) => Ok(range.read_bytes()?.into()),
        }
    }

    /// Returns the bytes, or none if the file is no longer readable. [`Self::copy_to`] reports that
    /// before anything is written.
    pub(crate) fn read_or_empty(&self) -> Cow<'_, [u8]> {
        self.read_bytes().unwrap_or_default()
    }

    /// Returns a function that reads the content as text, with replacement characters if it is not
    /// UTF-8.
    pub(crate) fn to_text_loader(&self) -> impl FnOnce() -> String + use<> {
        let content = self.clone();
        move || String::from_utf8_lossy(&content.read_or_empty()).into_owned()
    }

    /// Writes the bytes to `destination`. Fails if the file has changed since it was first read.
    pub(super) fn copy_to(&self, destination: &mut impl Write) -> io::Result<()> {
        let bytes = self.read_bytes()?;
        if let Self::OnDisk(range) = self
            && hash_bytes(&bytes) != range.hash
        {
            return Err(io::Error::other(format!(
                "{} changed while omos was working; run this again",
                range.path.display()
            )));
        }
        destination.write_all(&bytes)
    }
}

impl PartialEq for Content {
    fn eq(&self, other: &Self) -> bool {
        if let (Self::InMemory(left), Self::InMemory(right)) = (self, other) {
            return left == right;
        }
        self.byte_count() == other.byte_count() && self.compute_hash() == other.compute_hash()
    }
}

impl From<Vec<u8>> for Content {
    fn from(bytes: Vec<u8>) -> Self {
        Self::InMemory(Arc::new(bytes))
    }
}

impl From<String> for Content {
    fn from(text: String) -> Self {
        text.into_bytes().into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn copy_of_file_modified_after_hashing_fails() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(file.path(), "header:abc").unwrap();
        let content = Content::from_file_range(file.path(), 7, 3).unwrap();
        assert_eq!(content, Content::from("abc".to_owned()));

        std::fs::write(file.path(), "header:abd").unwrap();
        let error = content.copy_to(&mut Vec::new()).unwrap_err();
        assert!(error.to_string().contains("changed while omos was working"));
    }
}
