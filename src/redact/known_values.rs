//! Selects the values that count as secrets in the user's files and variables.
//!
//! A selected value is replaced wherever it occurs, so one that ordinary code could contain is
//! never selected.

use std::collections::HashSet;

use indexmap::IndexMap;
use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::keys::{classify_key, is_password_key, is_public_key};
use super::scan::{contains_any, ends_with_any, has_digit, has_only_digits, starts_with_any};
use super::values::{DUMMY_VALUES, is_random, is_secret_location, is_vendor_token};
use super::{dotenv, find_secrets, is_secret_key, private_keys, urls};

const MIN_SECRET_LENGTH: usize = 8;
/// The minimum length of a secret whose name does not indicate one.
const MIN_UNNAMED_LENGTH: usize = 12;
/// The minimum length of a key that has no name at all, and of a line of a private key.
const MIN_TOKEN_LENGTH: usize = 20;

/// Values of a secret's variable that are also words of ordinary code.
#[rustfmt::skip]
const COMMON_VALUES: &[&str] = &[
    "changeme", "development", "production", "localhost", "disabled", "required", "optional",
    "undefined", "placeholder", "not-needed", "authorization", "access_token", "12345678",
    "keycloak", "rabbitmq", "minioadmin", "wordpress", "id_ed25519",
];
/// Words that indicate a secret anywhere in an uppercase name.
const SECRET_WORDS: &[&str] = &[
    "SECRET", "PASSWORD", "PASSWD", "TOKEN", "API_KEY", "SALT", "MNEMONIC",
];
/// Suffixes of uppercase names whose values identify or configure something.
#[rustfmt::skip]
const PUBLIC_NAME_SUFFIXES: &[&str] = &[
    "ID", "URL", "URI", "HOST", "DOMAIN", "ENDPOINT", "NAME", "USER", "EMAIL", "PATH", "DIR",
    "FILE", "REGION", "ZONE", "BUCKET", "MODEL", "VERSION", "IMAGE", "TAG", "ENV", "PROJECT",
    "PREFIX", "HEADER", "TYPE", "ALGORITHM", "TTL", "EXPIRY", "BRANCH", "SHA", "DB", "DATABASE",
    "HASHER",
];

/// The secrets that were added so far.
#[derive(Default)]
pub(crate) struct KnownSecrets {
    /// The name of each secret, by its value.
    names: IndexMap<String, String>,
    /// The values that a template publishes.
    public_values: HashSet<String>,
}

impl KnownSecrets {
    /// Adds the environment variable or setting `name`, if its name or a URL in it marks a secret.
    pub(crate) fn add_setting(&mut self, name: &str, value: &str) {
        let is_named_secret =
            is_secret_key(name) || (has_secret_word(name) && looks_like_key(value));
        if (is_named_secret && !is_public_setting(name, value)) || is_vendor_token(value) {
            self.add_value(name, value);
        }
        self.add_embedded_secrets(name, value);
    }

    /// Adds the secrets of the `.env` file `text`. There, any value that looks like a key counts.
    pub(crate) fn add_dotenv(&mut self, text: &str) {
        for (name, value) in dotenv::parse_assignments(text) {
            self.add_setting(name, value);
            let has_secret_name = has_secret_word(name) || classify_key(name, None).is_some();
            if is_public_name(name) && !is_random(value) {
                // A development password is often the name of the user or the database.
                self.public_values.insert(value.to_owned());
            } else if !is_public_setting(name, value) && (has_secret_name || looks_like_key(value))
            {
                self.add_value(name, value);
                for item in value.split(',').filter(|item| looks_like_key(item.trim())) {
                    self.add_value(name, item);
                }
            }
        }
        self.add_private_keys(text);
    }

    /// Marks the values of the `.env` template `text` as public, unless they look random.
    pub(crate) fn add_template(&mut self, text: &str) {
        for (_, value) in dotenv::parse_assignments(text) {
            if !is_random(value) {
                self.public_values.insert(value.to_owned());
            }
        }
    }

    /// Adds the secrets in `text`, a config file of any format.
    pub(crate) fn add_config(&mut self, text: &str) {
        for secret in find_secrets(text) {
            if secret.is_certain {
                self.add_value(
                    secret.name.as_deref().unwrap_or("secret"),
                    &text[secret.range],
                );
            }
        }
    }

    /// Adds the private keys and named secrets in `text`, a file that may also have none.
    pub(crate) fn add_sensitive_file(&mut self, text: &str) {
        self.add_private_keys(text);
        self.add_config(text);
    }

    /// Adds the secrets in `text`, the content of the credential file `file_name`.
    pub(crate) fn add_credential_file(&mut self, file_name: &str, text: &str) {
        if let Ok(root) = serde_json::from_str(text) {
            return self.add_credential_json(file_name, &root);
        }
        if self.add_private_keys(text) {
            return;
        }
        self.add_config(text);
        self.add_string_members(text);

        let words: Vec<_> = text
            .split(|c: char| c.is_whitespace() || "\"'=,".contains(c))
            .filter(|word| !word.is_empty())
            .collect();
        for (index, word) in words.iter().enumerate() {
            let is_password = index > 0 && words[index - 1] == "password";
            if is_password || is_unnamed_token(word) {
                self.add_value(file_name, word);
            }
        }
        if file_name == ".pgpass" {
            for line in text.lines().filter(|line| !line.starts_with('#')) {
                self.add_value(file_name, line.splitn(5, ':').nth(4).unwrap_or_default());
            }
        }
    }

    /// Returns each secret as `(value, name)`.
    pub(super) fn into_entries(self) -> impl Iterator<Item = (String, String)> {
        let public_values = self.public_values;
        self.names
            .into_iter()
            .filter(move |(value, _)| !public_values.contains(value))
    }

    fn add_credential_json(&mut self, name: &str, value: &Value) {
        match value {
            Value::Object(members) => {
                for (key, member) in members {
                    self.add_credential_json(key, member);
                }
            }
            Value::Array(items) => {
                for item in items {
                    self.add_credential_json(name, item);
                }
            }
            Value::String(text) => {
                let is_credential = matches!(name, "access" | "refresh")
                    || classify_key(name, None).is_some()
                    || (is_unnamed_token(text) && !is_public_name(name));
                if is_credential {
                    self.add_value(name, text);
                }
            }
            _ => {}
        }
    }

    /// Adds the credentials among the `"name": "value"` pairs of `text`, which is not strict JSON.
    /// It may have a byte order mark, a comment or a trailing comma.
    fn add_string_members(&mut self, text: &str) {
        let parts: Vec<_> = text.split('"').collect();
        for [name, separator, value] in parts.array_windows() {
            if separator.trim() == ":" {
                self.add_credential_json(name, &Value::from(*value));
            }
        }
    }

    /// Adds each line of each private key in `text`, since tools print a prefix before each line.
    /// Returns whether there is a key.
    fn add_private_keys(&mut self, text: &str) -> bool {
        let keys = private_keys::find_private_keys(text);
        for key in &keys {
            for line in text[key.range.clone()]
                .replace(
                    "\\n", "
",
                )
                .split_whitespace()
            {
                if line.len() >= MIN_TOKEN_LENGTH {
                    self.names.insert(line.to_owned(), "private-key".to_owned());
                }
            }
        }
        !keys.is_empty()
    }

    /// Adds the passwords and tokens inside the URL, JSON object or connection string `value`.
    fn add_embedded_secrets(&mut self, name: &str, value: &str) {
        for secret in urls::find_url_secrets(value) {
            let password = &value[secret.range];
            let is_also_name = value.matches(password).count() > 1;
            if !is_also_name {
                self.add_value(name, password);
                self.add_value(name, &percent_decode_str(password).decode_utf8_lossy());
            }
        }
        if let Ok(root @ Value::Object(_)) = serde_json::from_str(value) {
            self.add_credential_json(name, &root);
        } else if value.contains('=') {
            self.add_config(value);
        }
    }

    fn add_value(&mut self, name: &str, value: &str) {
        if self.add_private_keys(value) {
            return;
        }
        let value = value.trim();
        let value = value.strip_prefix("Bearer ").unwrap_or(value);
        let is_count =
            has_only_digits(value) && value.len() < MIN_UNNAMED_LENGTH && !is_password_key(name);
        if is_count || is_ordinary_value(value) {
            return;
        }
        // The value can also be printed with its escapes resolved, or inside a JSON string.
        let unescaped: Option<String> = serde_json::from_str(&format!("\"{value}\"")).ok();
        let escaped = value.replace('\\', "\\\\").replace('"', "\\\"");
        for form in [Some(value.to_owned()), unescaped, Some(escaped)]
            .into_iter()
            .flatten()
        {
            if form.len() >= MIN_SECRET_LENGTH {
                self.names.entry(form).or_insert_with(|| name.to_owned());
            }
        }
    }
}

/// Whether `value` is too short or too common to replace, or only refers to a secret.
fn is_ordinary_value(value: &str) -> bool {
    let lowercase = value.to_lowercase();
    let is_path = starts_with_any(value, &["~/", "./", "../"])
        || (value.starts_with('/')
            && !value.contains(['+', '='])
            && (value.contains(['.', '-', '_']) || !is_random(value)));
    let is_variable = value.starts_with('$') && !value.contains(char::is_lowercase);
    value.len() < MIN_SECRET_LENGTH
        || DUMMY_VALUES.contains(&lowercase.as_str())
        || COMMON_VALUES.contains(&lowercase.as_str())
        || starts_with_any(&lowercase, &["your_", "your-", "<"])
        || value.chars().all(|c| value.starts_with(c))
        || is_path
        || is_variable
        || is_secret_location(value)
        || starts_with_any(value, &["${", "$(", "{env:", "{file:", "op://", "-----"])
}

fn has_secret_word(name: &str) -> bool {
    contains_any(&name.to_uppercase(), SECRET_WORDS)
}

/// Whether `value` is a name or an ID, whatever else the variable `name` suggests.
fn is_public_setting(name: &str, value: &str) -> bool {
    let is_identifier = value.chars().all(|c| c.is_ascii_lowercase() || c == '_');
    // Such as `CACHE_KEY=user_profile`.
    let is_lookup_key =
        is_identifier && value.contains('_') && name.ends_with("_KEY") && !has_secret_word(name);
    is_public_name(name)
        || is_public_key(name)
        || is_lookup_key
        || name.to_lowercase().contains(value)
}

fn is_public_name(name: &str) -> bool {
    let name = name.to_uppercase();
    contains_any(&name, &["PUBLIC", "PUBLISHABLE"]) || ends_with_any(&name, PUBLIC_NAME_SUFFIXES)
}

/// Whether `value` mixes letters and digits, and is not an address or a phrase.
fn looks_like_key(value: &str) -> bool {
    let is_address = value.contains("://")
        || (value.contains(['.', '/', '@', ':']) && !value.contains(char::is_uppercase));
    value.len() >= MIN_UNNAMED_LENGTH
        && !is_address
        && !value.contains([' ', ','])
        && (is_random(value) || (has_digit(value) && value.contains(char::is_alphabetic)))
}

fn is_unnamed_token(word: &str) -> bool {
    word.len() >= MIN_TOKEN_LENGTH && is_random(word) && !word.contains([':', '@', '['])
}
