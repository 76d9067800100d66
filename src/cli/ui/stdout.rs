//! Writes to stdout so that every failure is reported.

use std::io;

/// Writes to the file descriptor directly, because `io::Stdout` reports `EBADF` as success.
#[cfg(unix)]
pub(super) fn write_bytes(mut bytes: &[u8]) -> io::Result<()> {
    let stdout = io::stdout().lock();
    while !bytes.is_empty() {
        match rustix::io::retry_on_intr(|| rustix::io::write(&stdout, bytes))? {
            0 => return Err(io::ErrorKind::WriteZero.into()),
            byte_count => bytes = &bytes[byte_count..],
        }
    }
    Ok(())
}

#[cfg(not(unix))]
pub(super) fn write_bytes(bytes: &[u8]) -> io::Result<()> {
    io::Write::write_all(&mut io::stdout(), bytes)
}
