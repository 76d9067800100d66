//! Minimal HTTP/1.1 for both ends of a loopback connection that carries one exchange.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;

/// A request or a response.
pub struct Message {
    /// The words of the first line: method, path and version, or version and status.
    pub start_line: Vec<String>,
    /// The names are in lowercase.
    pub headers: BTreeMap<String, String>,
    pub body: String,
}

/// Reads one message, whose body is chunked or has a `content-length`.
pub fn read_message(stream: &TcpStream) -> io::Result<Message> {
    let mut reader = BufReader::new(stream);
    let start_line = read_line(&mut reader)?
        .split(' ')
        .map(str::to_owned)
        .collect();

    let mut headers = BTreeMap::new();
    while let Some((name, value)) = read_line(&mut reader)?.split_once(':') {
        headers.insert(name.to_lowercase(), value.trim().to_owned());
    }

    let mut body = Vec::new();
    if headers.contains_key("transfer-encoding") {
        while let Ok(chunk_size @ 1..) = u64::from_str_radix(&read_line(&mut reader)?, 16) {
            reader.by_ref().take(chunk_size).read_to_end(&mut body)?;
            read_line(&mut reader)?;
        }
    } else if let Some(length) = headers.get("content-length") {
        reader
            .take(length.parse().unwrap())
            .read_to_end(&mut body)?;
    }

    let body = String::from_utf8_lossy(&body).into_owned();
    Ok(Message {
        start_line,
        headers,
        body,
    })
}

/// Returns the next line without its line ending. The end of the stream is an error.
fn read_line(reader: &mut impl BufRead) -> io::Result<String> {
    let mut line = String::new();
    if reader.read_line(&mut line)? == 0 {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(line.trim_end().to_owned())
}

/// Writes one message, adding `connection: close` and `content-length` to `headers`.
pub fn write_message(
    mut stream: &TcpStream,
    start_line: &str,
    headers: &[(&str, &str)],
    body: &str,
) -> io::Result<()> {
    let mut message = format!("{start_line}\r\n");
    for (name, value) in headers {
        message += &format!("{name}: {value}\r\n");
    }
    message += &format!(
        "connection: close\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    );
    stream.write_all(message.as_bytes())
}

pub fn write_response(
    stream: &TcpStream,
    status: u16,
    headers: &[(&str, &str)],
    body: &str,
) -> io::Result<()> {
    write_message(stream, &format!("HTTP/1.1 {status} -"), headers, body)
}
