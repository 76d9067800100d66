//! Splits a diff that is too large for a model's context.

const FILE_HEADER_PREFIX: &str = "diff --";

/// Splits `diff` between lines into parts of about `max_bytes`, and between files where a file fits
/// in one part. A part that starts inside a file repeats that file's first line.
pub(crate) fn split_diff(diff: &str, max_bytes: usize) -> Vec<String> {
    let lines: Vec<_> = diff.split_inclusive('\n').collect();
    let mut parts = Vec::new();
    let mut part = String::new();
    for file_lines in lines.chunk_by(|_, next_line| !next_line.starts_with(FILE_HEADER_PREFIX)) {
        let file_bytes: usize = file_lines.iter().map(|line| line.len()).sum();
        if !part.is_empty() && part.len() + file_bytes > max_bytes {
            parts.push(std::mem::take(&mut part));
        }
        let (header, body_lines) = (file_lines[0], &file_lines[1..]);
        part += header;
        for line in body_lines {
            if part.len() + line.len() > max_bytes && part != header {
                parts.push(std::mem::replace(&mut part, header.to_owned()));
            }
            part += line;
        }
    }
    parts.push(part);
    parts
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::test_support::build_proptest_config;

    fn list_changed_lines(diff: &str) -> Vec<&str> {
        diff.lines().filter(|line| line.starts_with('+')).collect()
    }

    proptest! {
        #![proptest_config(build_proptest_config(200))]

        #[test]
        fn parts_have_every_line_once_under_a_header(diff in "(diff --git [a-z]\n(\\+[a-zé]{0,9}\n){0,12}){1,6}") {
            let parts = split_diff(&diff, 60);

            let joined_parts = parts.concat();
            prop_assert_eq!(list_changed_lines(&joined_parts), list_changed_lines(&diff));
            prop_assert!(parts.iter().all(|part| part.len() <= 60 && part.starts_with(FILE_HEADER_PREFIX)));
        }
    }
}
