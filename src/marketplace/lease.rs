//! The plugin's lock on the store. While it holds the lock, the plugin deletes each package
//! directory that `lock.json` does not list, so every writer must take it.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{process, thread};

use uuid::Uuid;

use crate::error::{Context, Result, ensure};

const LOCK_DIRECTORY: &str = "marketplace.lock";
const RETRY_INTERVAL: Duration = Duration::from_millis(20);
/// The age at which an entry expires, unless it is the lease of a running process.
const MAX_ENTRY_AGE: Duration = Duration::from_secs(60);
/// Longer than [`MAX_ENTRY_AGE`], so that the lease of a killed process never causes a failure.
const TIMEOUT: Duration = Duration::from_secs(75);

/// The exclusive lock on a store. Dropping it releases the lock.
pub(crate) struct Lease {
    path: PathBuf,
}

impl Lease {
    /// Blocks until this process holds the lock of `store_directory`. Fails after [`TIMEOUT`].
    pub(crate) fn acquire(store_directory: &Path) -> Result<Self> {
        let directory = store_directory.join(LOCK_DIRECTORY);
        let error_context = || format!("cannot lock {}", directory.display());
        fs::create_dir_all(&directory).with_context(error_context)?;
        let start_time = Instant::now();
        loop {
            if let Some(lease) = Self::try_acquire(&directory).with_context(error_context)? {
                return Ok(lease);
            }
            ensure!(
                start_time.elapsed() < TIMEOUT,
                "{}: another process has held it for {} s",
                error_context(),
                TIMEOUT.as_secs()
            );
            thread::sleep(RETRY_INTERVAL);
        }
    }

    /// Creates a candidate in `directory`, and turns it into a lease if it is the only entry.
    fn try_acquire(directory: &Path) -> io::Result<Option<Self>> {
        let name = format!("{}.{}.candidate", process::id(), Uuid::new_v4());
        let mut entry = Self {
            path: directory.join(name),
        };
        File::create_new(&entry.path)?;

        for other_entry in fs::read_dir(directory)? {
            let path = other_entry?.path();
            if path == entry.path
                || path
                    .extension()
                    .is_none_or(|kind| kind != "candidate" && kind != "lease")
            {
                continue;
            }
            if !is_expired(&path) {
                return Ok(None);
            }
            // Another process may remove it first.
            let _ = fs::remove_file(path);
        }

        let lease_path = entry.path.with_extension("lease");
        fs::rename(&entry.path, &lease_path)?;
        entry.path = lease_path;
        Ok(Some(entry))
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        // An entry that remains expires.
        let _ = fs::remove_file(&self.path);
    }
}

fn is_expired(entry_path: &Path) -> bool {
    let modified_time = entry_path
        .symlink_metadata()
        .and_then(|metadata| metadata.modified());
    let is_old =
        modified_time.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > MAX_ENTRY_AGE));
    let name = entry_path.file_name().unwrap_or_default().to_string_lossy();
    let process_id = name.split('.').next().and_then(|id| id.parse().ok());
    is_old && (name.ends_with(".candidate") || process_id.is_none_or(has_exited))
}

/// Whether no process has `process_id`. Where that cannot be determined, the process counts as
/// running.
fn has_exited(process_id: i32) -> bool {
    cfg_select! {
        unix => {
            use rustix::process::{Pid, test_kill_process};
            Pid::from_raw(process_id.max(0)).is_none_or(|id| test_kill_process(id) == Err(rustix::io::Errno::SRCH))
        }
        _ => process_id <= 0,
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::time::SystemTime;

    use super::*;

    #[test]
    fn second_lease_is_refused_until_first_is_dropped() {
        let directory = tempfile::tempdir().unwrap();
        let first = Lease::try_acquire(directory.path()).unwrap();
        assert!(Lease::try_acquire(directory.path()).unwrap().is_none());

        drop(first);
        assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 0);
        assert!(Lease::try_acquire(directory.path()).unwrap().is_some());
    }

    #[test]
    fn old_lease_expires_only_if_its_process_has_exited() {
        for (process_id, expected) in [(process::id(), false), (i32::MAX as u32, true)] {
            let directory = tempfile::tempdir().unwrap();
            let path = directory
                .path()
                .join(format!("{process_id}.{}.lease", Uuid::new_v4()));
            File::create(path)
                .unwrap()
                .set_modified(SystemTime::now() - MAX_ENTRY_AGE * 2)
                .unwrap();
            assert_eq!(
                Lease::try_acquire(directory.path()).unwrap().is_some(),
                expected
            );
        }
    }
}
