//! Replaces the exact values of known secrets in a text.

use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};

use super::KnownSecrets;
use super::scan::{find_run_end, is_word_char};

const PLACEHOLDER_PREFIX: &str = "[REDACTED:";
const MAX_NAME_LENGTH: usize = 64;

pub(crate) struct Redactor {
    values: AhoCorasick,
    /// The placeholder of each pattern in `values`.
    placeholders: Vec<String>,
    /// The pattern of each secret that has more than one word.
    phrases: Vec<String>,
}

impl Redactor {
    pub(crate) fn new(secrets: KnownSecrets) -> Self {
        let (values, placeholders): (Vec<_>, _) = secrets
            .into_entries()
            .map(|(value, name)| (value, format_placeholder(&name)))
            .unzip();
        let mut phrases: Vec<String> = values.clone();
        phrases.retain(|value| value.contains(is_word_boundary));
        // Most outputs are short, so the automaton that is cheapest to build is the fastest.
        let values = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostLongest)
            .kind(Some(AhoCorasickKind::NoncontiguousNFA))
            .build(values)
            .expect("the limits on the files keep the automaton below 2^31 states");
        Self {
            values,
            placeholders,
            phrases,
        }
    }

    /// Whether `placeholder` stands for one of the secrets.
    pub(crate) fn has_placeholder(&self, placeholder: &str) -> bool {
        self.placeholders.iter().any(|known| known == placeholder)
    }

    /// Yields the byte range of each secret in `text`.
    pub(super) fn find_ranges(&self, text: &str) -> impl Iterator<Item = Range<usize>> {
        self.values.find_iter(text).map(|secret| secret.range())
    }

    /// Returns the length of the longest suffix of `text` that is the first words of a secret.
    pub(super) fn measure_incomplete_secret(&self, text: &str) -> usize {
        let mut max_length = 0;
        for phrase in &self.phrases {
            for (offset, boundary) in phrase.match_indices(is_word_boundary) {
                let prefix = &phrase[..offset + boundary.len()];
                if prefix.len() < phrase.len() && text.ends_with(prefix) {
                    max_length = max_length.max(prefix.len());
                }
            }
        }
        max_length
    }

    /// Returns `text` with a placeholder in place of each secret.
    pub(crate) fn redact_text(&self, text: &str) -> String {
        self.values.replace_all(text, &self.placeholders)
    }
}

/// Whether `character` ends a word. Scripts without spaces can break after any character.
pub(super) fn is_word_boundary(character: char) -> bool {
    character.is_whitespace() || !character.is_ascii()
}

/// Yields each part of `text` that has the form of a placeholder.
pub(crate) fn find_placeholders(text: &str) -> impl Iterator<Item = &str> {
    text.match_indices(PLACEHOLDER_PREFIX)
        .filter_map(|(start, prefix)| {
            let name_end = find_run_end(text, start + prefix.len(), is_word_char);
            text[name_end..]
                .starts_with(']')
                .then(|| &text[start..=name_end])
        })
}

/// Returns the placeholder for the secret `name`. It needs no escape in a string of any language.
fn format_placeholder(name: &str) -> String {
    let name: String = name
        .chars()
        .filter(|c| is_word_char(*c))
        .take(MAX_NAME_LENGTH)
        .collect();
    format!("{PLACEHOLDER_PREFIX}{name}]")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn redact_with_dotenv(dotenv: &str, text: &str) -> String {
        let mut secrets = KnownSecrets::default();
        secrets.add_dotenv(dotenv);
        Redactor::new(secrets).redact_text(text)
    }

    #[test]
    fn dotenv_secrets_are_replaced_and_settings_are_kept() {
        let dotenv = "\
API_KEY=made-up-key-value
KEY='made up phrase'
DB_PASSWORD=correcthorse
SECRET_KEY_BASE=madeupbasevalue
VENDOR=q7Zp2Lx9Vb4Nc8Rt5Yw1
DATABASE_URL=postgres://app:made0up0pass@db:5432/app
PEM=\"-----BEGIN PRIVATE KEY-----\\nTWFkZVVwS2V5TWFkZVVwS2V5\\n-----END PRIVATE KEY-----\"
DEBUG=true
NODE_ENV=production
JWT_SECRET=development
POSTGRES_PASSWORD=postgres
APP_URL=http://localhost:3000
S3_BUCKET=acme-assets-2026
LLM=acme/large-4.5
TOKEN_HEADER=x-auth-header
SSH_KEY=/home/me/.ssh/deploy
NEXT_PUBLIC_MAP=p7Zp2Lx9Vb4Nc8Rt5Yw2
";
        insta::assert_snapshot!(redact_with_dotenv(dotenv, dotenv), @r#"
        API_KEY=[REDACTED:API_KEY]
        KEY='[REDACTED:KEY]'
        DB_PASSWORD=[REDACTED:DB_PASSWORD]
        SECRET_KEY_BASE=[REDACTED:SECRET_KEY_BASE]
        VENDOR=[REDACTED:VENDOR]
        DATABASE_URL=postgres://app:[REDACTED:DATABASE_URL]@db:5432/app
        PEM="-----BEGIN PRIVATE KEY-----\n[REDACTED:private-key]\n-----END PRIVATE KEY-----"
        DEBUG=true
        NODE_ENV=production
        JWT_SECRET=development
        POSTGRES_PASSWORD=postgres
        APP_URL=http://localhost:3000
        S3_BUCKET=acme-assets-2026
        LLM=acme/large-4.5
        TOKEN_HEADER=x-auth-header
        SSH_KEY=/home/me/.ssh/deploy
        NEXT_PUBLIC_MAP=p7Zp2Lx9Vb4Nc8Rt5Yw2
        "#);
    }

    #[test]
    fn names_that_serve_as_keys_or_passwords_are_kept() {
        let dotenv = "CACHE_KEY=user_profile\nSHOPFRONT_PASSWORD=shopfront\nA_DB=myapp_dev\nA_PASSWORD=myapp_dev\n\
                      URL=postgres://myproject:myproject@db\nNEXT_PUBLIC_KEY=pk_test_4f9a77c1";
        assert_eq!(redact_with_dotenv(dotenv, dotenv), dotenv);
    }

    #[test]
    fn parts_of_values_are_replaced() {
        let dotenv = "A_PASSWORD=88127734\nB=postgres://a:made%40up%401@db\nC_KEYS=madeup4f9a77,madeup5e8b66\n\
                      D='{\"private_key\": \"made-up-inner\"}'";
        assert_eq!(
            redact_with_dotenv(dotenv, "88127734 made@up@1 madeup5e8b66 made-up-inner"),
            "[REDACTED:A_PASSWORD] [REDACTED:B] [REDACTED:C_KEYS] [REDACTED:private_key]"
        );
    }

    #[test]
    fn longer_secret_wins_over_its_prefix() {
        let dotenv = "A_TOKEN=made-up-1\nB_TOKEN=made-up-1-longer";
        assert_eq!(
            redact_with_dotenv(dotenv, "é made-up-1-longer, made-up-1"),
            "é [REDACTED:B_TOKEN], [REDACTED:A_TOKEN]"
        );
    }

    #[test]
    fn secret_inside_json_string_is_replaced() {
        let output = redact_with_dotenv(r#"PASSWORD='made"up\word'"#, r#""made\"up\\word""#);
        assert_eq!(output, r#""[REDACTED:PASSWORD]""#);
    }

    #[test]
    fn credential_file_not_strict_json_has_secrets_replaced() {
        for text in [
            "\u{feff}{\"a\": {\"refresh\": \"made-up-login\"}}",
            "// A \" comment\n{\"a\": {\"refresh\":\t\"made-up-login\",},}",
        ] {
            let mut secrets = KnownSecrets::default();
            secrets.add_credential_file("auth.json", text);

            let output = Redactor::new(secrets).redact_text("made-up-login");

            assert_eq!(output, "[REDACTED:refresh]", "{text}");
        }
    }
}
