//! The Unix socket between `omos serve` and the viewer in a pane. No output is stored on disk, and
//! the viewer sees the end of its input however the server exits.

use std::io::{self, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Weak};
use std::thread;

use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::host_client::ClientCommand;
use crate::process::POLL_INTERVAL;

const SOCKET_NAME: &str = "pane";

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum PaneMessage {
    /// The line that stays at the top of the pane.
    Heading { agent: String, details: String },
    /// Text to print. Its secrets are masked.
    Text { style: PaneStyle, text: String },
    /// OpenCode's own client, to run until the input ends.
    Client(ClientCommand),
}

#[derive(Clone, Copy, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum PaneStyle {
    Note,
    Tool,
    Plain,
}

/// The server's end. Sending never blocks, and dropping it ends the viewer's input.
pub(super) struct PaneChannel {
    /// The private directory that holds the socket.
    directory: Arc<TempDir>,
    sender: Sender<PaneMessage>,
}

impl PaneChannel {
    pub(super) fn listen() -> io::Result<Self> {
        let directory = Arc::new(socket::create_private_directory()?);
        let listener = socket::Listener::bind(&directory.path().join(SOCKET_NAME))?;
        let (sender, receiver) = mpsc::channel();
        let owner = Arc::downgrade(&directory);
        thread::spawn(move || forward_messages(&listener, &owner, receiver));
        Ok(Self { directory, sender })
    }

    pub(super) fn path(&self) -> PathBuf {
        self.directory.path().join(SOCKET_NAME)
    }

    /// Queues `message`. It is discarded if the user has closed the pane.
    pub(super) fn send_message(&self, message: PaneMessage) {
        let _ = self.sender.send(message);
    }
}

/// Waits for the viewer while `directory` exists, deletes that, and sends the viewer `messages`.
fn forward_messages(
    listener: &socket::Listener,
    directory: &Weak<TempDir>,
    messages: Receiver<PaneMessage>,
) -> io::Result<()> {
    let mut stream = loop {
        let Some(directory) = directory.upgrade() else {
            return Ok(());
        };
        if let Some(stream) = listener.try_accept()? {
            std::fs::remove_dir_all(directory.path())?;
            break stream;
        }
        drop(directory);
        thread::sleep(POLL_INTERVAL);
    };
    for message in messages {
        stream.write_all(&serde_json::to_vec(&message)?)?;
    }
    Ok(())
}

/// Connects to the socket at `path`, and yields its messages until the server closes it.
pub(crate) fn connect_to_pane(path: &Path) -> io::Result<impl Iterator<Item = PaneMessage>> {
    let reader = BufReader::new(socket::connect(path)?);
    let messages = serde_json::Deserializer::from_reader(reader).into_iter();
    Ok(messages.map_while(Result::ok))
}

#[cfg(unix)]
mod socket {
    use std::fs::Permissions;
    use std::os::unix::fs::PermissionsExt;
    use std::os::unix::net::{UnixListener, UnixStream};

    use super::*;

    pub(super) struct Listener(UnixListener);

    impl Listener {
        pub(super) fn bind(path: &Path) -> io::Result<Self> {
            let listener = UnixListener::bind(path)?;
            listener.set_nonblocking(true)?;
            Ok(Self(listener))
        }

        /// Returns a blocking connection, or `None` if no client is waiting.
        pub(super) fn try_accept(&self) -> io::Result<Option<impl Write + use<>>> {
            match self.0.accept() {
                Ok((stream, _)) => stream.set_nonblocking(false).map(|()| Some(stream)),
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(None),
                Err(error) => Err(error),
            }
        }
    }

    pub(super) fn create_private_directory() -> io::Result<TempDir> {
        tempfile::Builder::new()
            .prefix("omos-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir()
    }

    pub(super) fn connect(path: &Path) -> io::Result<impl Read + use<>> {
        UnixStream::connect(path)
    }
}

/// None of the supported multiplexers runs on other systems.
#[cfg(not(unix))]
mod socket {
    use super::*;

    pub(super) struct Listener;

    impl Listener {
        pub(super) fn bind(_path: &Path) -> io::Result<Self> {
            Err(io::ErrorKind::Unsupported.into())
        }

        pub(super) fn try_accept(&self) -> io::Result<Option<io::Sink>> {
            Err(io::ErrorKind::Unsupported.into())
        }
    }

    pub(super) fn create_private_directory() -> io::Result<TempDir> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub(super) fn connect(_path: &Path) -> io::Result<impl Read + use<>> {
        Err::<io::Empty, _>(io::ErrorKind::Unsupported.into())
    }
}
