//! A response to `webfetch`, and the decoding of its text.

use std::io::Read;

use encoding_rs::{Encoding, UTF_8};
use ureq::Body;
use ureq::http::{self, StatusCode};
use url::Url;

use crate::error::{Result, ensure};
use crate::text::truncate_to_width;

pub(super) const MAX_BODY_BYTES: usize = 10 << 20;
const MAX_EXCERPT_WIDTH: usize = 2000;
/// How far into a page its `<meta>` element can declare a charset.
const MAX_DECLARATION_OFFSET: usize = 4096;

pub(super) struct Response {
    pub(super) url: Url,
    pub(super) status: StatusCode,
    /// The target of a redirect.
    pub(super) location: Option<String>,
    /// In lowercase, without parameters.
    pub(super) media_type: String,
    charset: Option<String>,
    pub(super) body: Vec<u8>,
    pub(super) is_truncated: bool,
}

impl Response {
    /// Reads `response`, which `url` has sent. A redirect has no body.
    pub(super) fn read(url: Url, mut response: http::Response<Body>) -> Result<Self> {
        let status = response.status();
        let location = response
            .headers()
            .get("location")
            .filter(|_| status.is_redirection());
        let location = location.map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned());

        let mut body = Vec::new();
        if location.is_none() {
            let reader = response.body_mut().as_reader();
            reader
                .take(MAX_BODY_BYTES as u64 + 1)
                .read_to_end(&mut body)?;
        }
        let is_truncated = body.len() > MAX_BODY_BYTES;
        body.truncate(MAX_BODY_BYTES);
        Ok(Self {
            url,
            status,
            location,
            media_type: response
                .body()
                .mime_type()
                .unwrap_or_default()
                .trim()
                .to_lowercase(),
            charset: response.body().charset().map(|name| name.replace('"', "")),
            body,
            is_truncated,
        })
    }

    pub(super) fn is_html(&self) -> bool {
        matches!(&*self.media_type, "text/html" | "application/xhtml+xml")
    }

    /// Describes a failed response, with the start of its body unless that is a page.
    pub(super) fn describe_failure(&self) -> String {
        let text = self.decode_text().ok().filter(|_| !self.is_html());
        let excerpt = truncate_to_width(text.unwrap_or_default().trim(), MAX_EXCERPT_WIDTH);
        let message = format!("{} responded with {}\n{excerpt}", self.url, self.status);
        message.trim_end().to_owned()
    }

    /// Decodes the body in the charset that it declares, or else as UTF-8. Fails for binary data.
    pub(super) fn decode_text(&self) -> Result<String> {
        let header_encoding = self
            .charset
            .as_ref()
            .and_then(|name| Encoding::for_label(name.as_bytes()));
        let encoding = header_encoding.or_else(|| self.find_meta_encoding());
        let (text, ..) = encoding.unwrap_or(UTF_8).decode(&self.body);
        ensure!(
            !text.contains('\0') && self.media_type != "application/pdf",
            "it is not text but `{}`; download it with the shell if you need it",
            self.media_type
        );
        Ok(text.into_owned())
    }

    fn find_meta_encoding(&self) -> Option<&'static Encoding> {
        if !self.is_html() {
            return None;
        }
        let start = &self.body[..self.body.len().min(MAX_DECLARATION_OFFSET)];
        let start = String::from_utf8_lossy(start).to_lowercase();
        let mut elements = start
            .split("<meta")
            .skip(1)
            .filter_map(|text| text.split('>').next());
        let (_, value) = elements.find_map(|element| element.split_once("charset="))?;
        let name = value
            .split(['"', '\'', ' ', ';', '/'])
            .find(|word| !word.is_empty())?;
        // A page whose declaration can be read as ASCII is not in UTF-16.
        Some(Encoding::for_label(name.as_bytes())?.output_encoding())
    }
}
