//! Parses Git URLs, which include forms that are not valid URLs.

use std::path::PathBuf;

use percent_encoding::percent_decode_str;
use url::Url;

/// What separates a repository from a ref in the address of a web page of GitLab, and of GitHub.
const TREE_SEPARATORS: [&str; 2] = ["/-/tree/", "/tree/"];

/// The number of slashes in `https://host/owner/repository`.
const MIN_REPOSITORY_SLASH_COUNT: usize = 4;

/// Whether `text` is `scheme://...` or SSH's `[user@]host:path`. A host of one letter is a Windows
/// drive.
pub(super) fn is_git_url(text: &str) -> bool {
    text.contains("://")
        || text
            .split_once(':')
            .is_some_and(|(authority, _)| authority.len() > 1 && !authority.contains(['/', '\\']))
}

/// A Git URL that selects a directory of the repository.
#[derive(Debug, PartialEq)]
pub(crate) struct SubdirectoryUrl {
    pub(crate) repository_url: String,
    pub(crate) reference: Option<String>,
    /// The directory's path in the repository. `None` is the top level.
    pub(crate) directory: Option<String>,
}

impl SubdirectoryUrl {
    /// Parses `URL//DIRECTORY[#REF]` or a web page's `URL/tree/REF[/DIRECTORY]`. `reference_flag`,
    /// the value of `--ref`, says where a ref that has a slash ends.
    pub(crate) fn parse(text: &str, reference_flag: Option<&str>) -> Option<Self> {
        if !is_git_url(text) {
            return None;
        }
        let (location, fragment) = text.split_once('#').unwrap_or((text, ""));
        let path_start = location.find("://").map_or(0, |index| index + "://".len());
        if let Some(distance) = location[path_start..].find("//") {
            let (repository_url, directory) = location.split_at(path_start + distance);
            return Some(Self::new(repository_url, fragment, directory));
        }
        if !location.starts_with("http") {
            return None;
        }

        let location = location.split('?').next()?;
        let (repository_url, subpath) = TREE_SEPARATORS.iter().find_map(|separator| {
            let (index, _) = location.match_indices(separator).find(|(index, _)| {
                location[..*index].matches('/').count() >= MIN_REPOSITORY_SLASH_COUNT
            })?;
            Some((&location[..index], &location[index + separator.len()..]))
        })?;
        let subpath = percent_decode_str(subpath).decode_utf8_lossy();
        let reference = reference_flag
            .filter(|name| format!("{subpath}/").starts_with(&format!("{name}/")))
            .or_else(|| subpath.split('/').next())?;
        Some(Self::new(
            repository_url,
            reference,
            &subpath[reference.len()..],
        ))
    }

    fn new(repository_url: &str, reference: &str, directory: &str) -> Self {
        let to_non_empty = |text: &str| (!text.is_empty()).then(|| text.to_owned());
        Self {
            repository_url: repository_url.to_owned(),
            reference: to_non_empty(reference),
            directory: to_non_empty(directory.trim_matches('/')),
        }
    }
}

/// Returns the local path that `url` names, if it is a `file://` URL.
pub(super) fn parse_file_url(url: &str) -> Option<PathBuf> {
    let url = Url::parse(url).ok().filter(|url| url.scheme() == "file")?;
    url.to_file_path().ok()
}

/// Splits `text` into a location and the ref that follows `#`, `.git@`, or an `@` in the last path
/// segment of a URL.
pub(super) fn split_git_reference(text: &str) -> (&str, Option<&str>) {
    let separator_index = text
        .rfind('#')
        .or_else(|| Some(text.rfind(".git@")? + ".git".len()))
        .or_else(|| find_at_sign_in_last_segment(text));
    match separator_index {
        Some(index) => (&text[..index], Some(&text[index + 1..])),
        None => (text, None),
    }
}

fn find_at_sign_in_last_segment(url: &str) -> Option<usize> {
    let (_, after_scheme) = url.split_once("://")?;
    let (_, path) = after_scheme.split_once('/')?;
    let path_start = url.len() - path.len();
    url.rfind('@')
        .filter(|index| *index > path_start && !url[*index..].contains('/'))
}

/// Removes the user name, password and query from `url`, since each can be a token. An SSH URL
/// keeps its user name, which it needs.
pub(super) fn strip_credentials(url: &str) -> String {
    let Some((scheme, after_scheme)) = url.split_once("://") else {
        return url.to_owned();
    };
    let path_start = after_scheme.find('/').unwrap_or(after_scheme.len());
    let (authority, path_and_query) = after_scheme.split_at(path_start);
    let (user_info, host) = authority.rsplit_once('@').unwrap_or(("", authority));
    let user = user_info.split(':').next().unwrap_or_default();
    let path = path_and_query.split('?').next().unwrap_or_default();
    let path = path.trim_end_matches('/');

    if scheme.contains("ssh") && !user.is_empty() {
        format!("{scheme}://{user}@{host}{path}")
    } else {
        format!("{scheme}://{host}{path}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn subdirectory_url_splits_into_repository_ref_and_directory() {
        let repository = "https://example.com/me/kit";
        for (suffix, flag, reference, directory) in [
            ("//a/b#v1", None, "v1", "a/b"),
            ("/tree/main/a/my%20skill/?tab=x", None, "main", "a/my skill"),
            ("/-/tree/main/a/tree/b", None, "main", "a/tree/b"),
            ("/tree/topic/x/a", Some("topic/x"), "topic/x", "a"),
            ("/tree/main", None, "main", ""),
        ] {
            let actual = SubdirectoryUrl::parse(&format!("{repository}{suffix}"), flag);
            assert_eq!(
                actual,
                Some(SubdirectoryUrl::new(repository, reference, directory))
            );
        }
    }

    #[test]
    fn url_without_subdirectory_is_not_split() {
        for text in [
            "https://example.com/tree/kit",
            "file:///a/kit",
            "a//b",
            "work:me/kit",
        ] {
            assert_eq!(SubdirectoryUrl::parse(text, None), None, "{text}");
        }
    }
}
