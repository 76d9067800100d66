//! The responses that the mock model keeps open, so that a test controls when a subagent ends.

use std::io::{self, Write};
use std::net::TcpStream;
use std::sync::Mutex;
use std::thread;

use serde_json::Value;

use super::process::{POLL_INTERVAL, wait_until};

#[derive(Default)]
pub struct HeldResponses(Mutex<Counts>);

#[derive(Default)]
struct Counts {
    open: usize,
    max_open: usize,
    started: usize,
    released: usize,
}

impl HeldResponses {
    /// Lets the next `count` responses end, in the order in which they start.
    pub fn release(&self, count: usize) {
        self.0.lock().unwrap().released += count;
    }

    /// The highest number of responses that were open at once.
    pub fn max_open_count(&self) -> usize {
        self.0.lock().unwrap().max_open
    }

    /// Waits until `started_count` responses have started, of which `open_count` are still open.
    #[track_caller]
    pub fn wait_for_counts(&self, started_count: usize, open_count: usize) {
        let read_counts = || {
            let counts = self.0.lock().unwrap();
            (counts.started, counts.open)
        };
        wait_until(|| (read_counts() == (started_count, open_count)).then_some(()));
        assert_eq!(read_counts(), (started_count, open_count));
    }

    /// Sends the event `content`, and then `ending` once the response is released.
    pub(super) fn stream_events(
        &self,
        mut stream: &TcpStream,
        content: &Value,
        ending: &Value,
    ) -> io::Result<()> {
        let headers = "content-type: text/event-stream\r\nconnection: close";
        write!(
            stream,
            "HTTP/1.1 200 -\r\n{headers}\r\n\r\ndata: {content}\n\n"
        )?;
        let index = {
            let mut counts = self.0.lock().unwrap();
            counts.started += 1;
            counts.open += 1;
            counts.max_open = counts.max_open.max(counts.open);
            counts.started
        };

        // Writing a comment fails once the host has cancelled the request.
        while self.0.lock().unwrap().released < index && stream.write_all(b":\n\n").is_ok() {
            thread::sleep(POLL_INTERVAL);
        }
        self.0.lock().unwrap().open -= 1;
        write!(stream, "data: {ending}\n\ndata: [DONE]\n\n")
    }
}
