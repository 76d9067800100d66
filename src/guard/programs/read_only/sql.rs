//! Recognizes a subset of SQL that cannot write.

use super::scripts::split_identifiers;
use crate::guard::word_list::WordList;

/// The keywords with which a query may start.
const QUERY_KEYWORDS: WordList = WordList("select with explain show values table");
/// Keywords that may write, lock or run something.
const WRITE_KEYWORDS: WordList = WordList(
    "insert update delete merge into create drop alter truncate grant revoke copy call do set lock \
     attach vacuum analyze analyse execute share replace pragma refresh declare",
);
/// The names that may precede `(`: keywords, and functions without side effects.
const CALLABLE_NAMES: WordList = WordList(
    "select from where and or not in on as exists any all join using over filter by having union \
     values when then else between distinct count sum avg min max coalesce nullif lower upper \
     length trim round abs cast now date date_trunc extract substr substring concat row_number \
     rank string_agg array_agg group_concat strftime datetime to_char typeof version \
     current_database pg_size_pretty pg_database_size pg_total_relation_size",
);
const CREDENTIAL_TABLES: WordList = WordList("pg_shadow pg_authid pg_user_mappings");
const READ_ONLY_PRAGMAS: WordList =
    WordList("table_info table_xinfo table_list index_list index_info foreign_key_list");

/// Returns whether `sql` has at least one statement, and each is a query that calls only known
/// functions.
pub(super) fn is_read_only_query(sql: &str) -> bool {
    // Escapes, comments and other kinds of quoting could hide where a string ends.
    if sql.contains(['\\', '`', '$', '[']) || sql.contains("--") || sql.contains("/*") {
        return false;
    }
    let Some(code) = replace_quoted_text(&sql.to_lowercase()) else {
        return false;
    };

    let statements: Vec<_> = code
        .split(';')
        .filter(|statement| !statement.trim().is_empty())
        .collect();
    !statements.is_empty() && statements.into_iter().all(is_read_only_statement)
}

/// Replaces each string and quoted identifier in `sql` with the word `quoted`. Returns `None` if a
/// quote is not closed.
fn replace_quoted_text(sql: &str) -> Option<String> {
    let mut code = String::new();
    let mut open_quote = None;
    for c in sql.chars() {
        match open_quote {
            None if matches!(c, '\'' | '"') => open_quote = Some(c),
            None => code.push(c),
            Some(quote) if c == quote => {
                open_quote = None;
                code.push_str(" quoted ");
            }
            Some(_) => {}
        }
    }
    open_quote.is_none().then_some(code)
}

/// Returns whether `statement`, which is lowercase and has no quoted text, only reads.
fn is_read_only_statement(statement: &str) -> bool {
    // A leading dot starts a command of the SQLite shell.
    if statement.trim_start().starts_with('.') {
        return false;
    }

    let mut words = split_identifiers(statement);
    match words.next() {
        Some("pragma") => words
            .next()
            .is_some_and(|name| READ_ONLY_PRAGMAS.contains(name)),
        Some(keyword) if QUERY_KEYWORDS.contains(keyword) => {
            !words.any(|word| WRITE_KEYWORDS.contains(word) || CREDENTIAL_TABLES.contains(word))
                && calls_only_known_functions(statement)
        }
        _ => false,
    }
}

fn calls_only_known_functions(statement: &str) -> bool {
    statement.rsplit('(').skip(1).all(|before_parenthesis| {
        let name = before_parenthesis
            .trim_end()
            .rsplit(is_name_delimiter)
            .next()
            .unwrap_or_default();
        name.is_empty() || CALLABLE_NAMES.contains(name)
    })
}

/// Returns whether `c` cannot be part of a schema-qualified name.
fn is_name_delimiter(c: char) -> bool {
    c.is_ascii() && !c.is_alphanumeric() && !matches!(c, '_' | '.')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keyword_inside_string_is_ignored() {
        assert!(is_read_only_query(
            "SELECT count(*) FROM t WHERE a = 'drop';"
        ));
    }

    #[test]
    fn write_or_unknown_syntax_is_rejected() {
        for sql in [
            "",
            "select 1; drop table t",
            "select f(1)",
            "select 'a",
            "select 1 -- x",
        ] {
            assert!(!is_read_only_query(sql), "{sql}");
        }
    }
}
