//! Reduces an HTML page to its main content, as Markdown or plain text.

use dom_query::Document;
use dom_smoothie::{Config, Readability};
use htmd::element_handler::{HandlerResult, Handlers};
use htmd::options::{BulletListMarker, Options};
use htmd::{Element, HtmlToMarkdown};
use url::Url;

use super::simplify;
use crate::error::{Result, ensure};

/// Finding the main content takes too long in a larger page.
const MAX_READABLE_ELEMENTS: usize = 15_000;
const MAX_DEPTH: usize = 256;
const INVISIBLE_ELEMENTS: &str = "head, script, style, noscript, template, svg, iframe";
const NAVIGATION_ELEMENTS: &str = "nav, body > footer, body > aside, [role=navigation]";

pub(super) struct Content {
    pub(super) title: Option<String>,
    pub(super) text: String,
}

/// Returns the content of `html`, the page at `url`. Fails if it is nested too deeply.
pub(super) fn extract_content(html: &str, url: &Url, is_markdown: bool) -> Result<Content> {
    let document = Document::from(html);
    ensure!(
        !is_too_deep(&document),
        "the page is nested more than {MAX_DEPTH} levels deep; fetch it as `html`"
    );

    let title = document.select_single("title").text();
    let title = title.split_whitespace().collect::<Vec<_>>().join(" ");
    resolve_links(&document, url);
    document.select(INVISIBLE_ELEMENTS).remove();
    // An embedded image would fill the output with Base64.
    document.select("img[src^='data:']").remove();

    let content = select_main_content(document);
    simplify::simplify_markup(&content);
    let text = if is_markdown {
        convert_to_markdown(&content.html())?
    } else {
        content.formatted_text().to_string()
    };
    Ok(Content {
        title: (!title.is_empty()).then_some(title),
        text,
    })
}

fn is_too_deep(document: &Document) -> bool {
    let root = document.root();
    let mut nodes = root.descendants_it();
    nodes.any(|node| node.ancestors_it(Some(MAX_DEPTH)).count() == MAX_DEPTH)
}

/// Makes each link and image of `document`, the page at `url`, absolute.
fn resolve_links(document: &Document, url: &Url) {
    let base = document.base_uri().and_then(|base| url.join(&base).ok());
    let base = base.as_ref().unwrap_or(url);
    for (selector, attribute) in [("a[href]", "href"), ("img[src]", "src")] {
        for node in document.select(selector).nodes() {
            if let Some(target) = node.attr(attribute)
                && !target.starts_with('#')
                && let Ok(absolute) = base.join(&target)
            {
                node.set_attr(attribute, absolute.as_str());
            }
        }
    }
}

/// Returns the part of `document` that its author marks as the main one. Without such a mark, it
/// is the article that Readability finds, or else the whole page without its navigation.
fn select_main_content(document: Document) -> Document {
    document.select(NAVIGATION_ELEMENTS).remove();
    let main = document.select("main, [role=main]");
    if main.length() == 1 && !main.text().trim().is_empty() {
        return Document::from(main.html());
    }
    find_article(document.clone()).unwrap_or(document)
}

fn find_article(document: Document) -> Option<Document> {
    let config = Config {
        max_elements_to_parse: MAX_READABLE_ELEMENTS,
        // A class names the language of a code block.
        keep_classes: true,
        ..Config::default()
    };
    let mut readability = Readability::with_document(document, None, Some(config)).ok()?;
    if !readability.is_probably_readable() {
        return None;
    }
    Some(Document::from(readability.parse().ok()?.content))
}

fn convert_to_markdown(html: &str) -> Result<String> {
    let options = Options {
        bullet_list_marker: BulletListMarker::Dash,
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        pad_table_cells: false,
        bare_pre_as_code_block: true,
        ..Options::default()
    };
    Ok(HtmlToMarkdown::builder()
        .options(options)
        .add_handler(vec!["a"], convert_link)
        .build()
        .convert(html)?)
}

/// Converts a link without escaping its URL, which a model copies into its next call. A link within
/// the page keeps only its text.
fn convert_link(handlers: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    let content = handlers.walk_children(element.node, element.context);
    let text = content.content.trim();
    match element.node.attr("href").as_deref() {
        Some(url) if url.starts_with("http") && !text.is_empty() && !text.contains('\n') => Some(
            content
                .content
                .replacen(text, &format!("[{text}]({url})"), 1)
                .into(),
        ),
        Some(url) if url.starts_with("http") && !text.is_empty() => {
            Some(format!("\n\n{text}\n<{url}>\n\n").into())
        }
        _ => Some(content),
    }
}
