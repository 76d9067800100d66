//! Reads sessions and model requests from OpenCode's SQLite database, without changing it.
//!
//! The file also holds credentials, so only the tables that are named here are queried.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::hash::BuildHasher;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OpenFlags};
use tracing::debug;
use url::Url;

use super::message::Message;
use crate::catalog::TokenCounts;
use crate::env::Env;
use crate::error::{Context, Error, Result};

const PATH_VARIABLE: &str = "OPENCODE_DB";
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);
/// The agent of a request that names none, which is how v2 stores a compaction.
const UNNAMED_AGENT: &str = "compaction";

/// The tables of one OpenCode version.
struct Schema {
    session_table: &'static str,
    message_table: &'static str,
    /// The SQL condition that selects the messages which can be model requests.
    message_filter: &'static str,
}

/// v2 copies v1's sessions under the same IDs and keeps the originals, so the first schema that has
/// a session owns it.
const SCHEMAS: [Schema; 2] = [
    Schema {
        session_table: "session_v2",
        message_table: "session_message",
        message_filter: "type IN ('assistant', 'compaction')",
    },
    Schema {
        session_table: "session",
        message_table: "message",
        message_filter: "TRUE",
    },
];

pub(super) struct Session {
    pub(super) parent_id: Option<String>,
    pub(super) directory: String,
    pub(super) title: String,
    created_ms: i64,
    /// The index of its schema in `Database::schemas`.
    schema_index: usize,
}

/// One model request.
pub(super) struct Request<'a> {
    pub(super) session_id: &'a str,
    pub(super) agent: &'a str,
    /// The provider and the name of the model. A failed compaction has none.
    pub(super) model: Option<(&'a str, &'a str)>,
    pub(super) created_ms: i64,
    pub(super) tokens: TokenCounts,
    /// In USD.
    pub(super) cost: f64,
}

pub(crate) struct Database {
    connection: Connection,
    schemas: Vec<&'static Schema>,
    pub(super) sessions: HashMap<String, Session>,
}

/// Returns the path of the database: the one that `OPENCODE_DB` names, the default one, or else the
/// most recently written one of another release channel. Fails if there is none.
pub(crate) fn find_database_path(env: &Env) -> Result<PathBuf> {
    let directory = env.data_home().join("opencode");
    let requested_name = env.non_empty_var(PATH_VARIABLE);
    let path = directory.join(requested_name.unwrap_or("opencode.db"));
    if path.is_file() {
        return Ok(path);
    }

    let channel_path = fs::read_dir(&directory)
        .into_iter()
        .flatten()
        .flatten()
        .filter(|entry| {
            let name = entry.file_name().to_string_lossy().into_owned();
            requested_name.is_none() && name.starts_with("opencode-") && name.ends_with(".db")
        })
        .max_by_key(|entry| {
            entry
                .metadata()
                .and_then(|metadata| metadata.modified())
                .ok()
        });
    channel_path.map(|entry| entry.path()).ok_or_else(|| {
        Error::fatal(format!(
            "OpenCode's database {} does not exist",
            env.display_path(&path)
        ))
        .with_hint(format!(
            "run OpenCode first, or set {PATH_VARIABLE} to the database's path"
        ))
    })
}

impl Database {
    /// Opens the database at `path` and reads its sessions. Fails if it has no known schema.
    pub(crate) fn open(path: &Path) -> Result<Self> {
        debug!(path = %path.display(), "opening OpenCode's database");
        let connection =
            connect_read_only(path).map_err(|error| Error::fatal(error.to_string()))?;
        // All queries see one snapshot, although OpenCode may be writing.
        connection.execute_batch("BEGIN")?;

        let mut database = Self {
            connection,
            schemas: Vec::new(),
            sessions: HashMap::new(),
        };
        for schema in &SCHEMAS {
            if database
                .connection
                .table_exists(None, schema.session_table)?
                && database
                    .connection
                    .table_exists(None, schema.message_table)?
            {
                database
                    .read_sessions(schema)
                    .map_err(report_unknown_schema)?;
                database.schemas.push(schema);
            }
        }
        if database.schemas.is_empty() {
            return Err(report_unknown_schema(
                "it has neither v1's nor v2's tables of sessions",
            ));
        }
        Ok(database)
    }

    fn read_sessions(&mut self, schema: &Schema) -> rusqlite::Result<()> {
        let query = format!(
            "SELECT id, parent_id, directory, title, time_created FROM {}",
            schema.session_table
        );
        let mut statement = self.connection.prepare(&query)?;
        let mut rows = statement.query([])?;
        while let Some(row) = rows.next()? {
            let session = Session {
                parent_id: row.get(1)?,
                directory: row.get::<_, Option<String>>(2)?.unwrap_or_default(),
                title: row.get::<_, Option<String>>(3)?.unwrap_or_default(),
                created_ms: row.get::<_, Option<i64>>(4)?.unwrap_or_default(),
                schema_index: self.schemas.len(),
            };
            self.sessions.entry(row.get(0)?).or_insert(session);
        }
        Ok(())
    }

    /// Calls `visit` once for each request since the Unix time `since_ms`. Returns the number of
    /// messages that were skipped because they cannot be parsed.
    pub(super) fn visit_requests(
        &self,
        since_ms: i64,
        mut visit: impl FnMut(&Request),
    ) -> Result<usize> {
        let mut invalid_count = 0;
        // A forked session starts with copies of another session's messages, times included.
        let mut fingerprints = HashSet::new();
        let mut visit_original = |request: &Request| {
            let identity = (request.created_ms, request.agent, request.tokens);
            let is_new = fingerprints.insert(self.sessions.hasher().hash_one(identity));
            let session = self.sessions.get(request.session_id);
            if is_new || session.is_none_or(|session| session.created_ms <= request.created_ms) {
                visit(request);
            }
        };
        for schema_index in 0..self.schemas.len() {
            invalid_count += self.visit_table(schema_index, since_ms, &mut visit_original)?;
        }
        Ok(invalid_count)
    }

    /// Like [`Self::visit_requests`] for the sessions of one schema, in the order of insertion.
    fn visit_table(
        &self,
        schema_index: usize,
        since_ms: i64,
        visit: &mut impl FnMut(&Request),
    ) -> Result<usize> {
        let Schema {
            message_table,
            message_filter,
            ..
        } = self.schemas[schema_index];
        let query = format!(
            "SELECT session_id, time_created, data FROM {message_table} NOT INDEXED \
             WHERE time_created >= ? AND {message_filter}"
        );
        let mut statement = self
            .connection
            .prepare(&query)
            .map_err(report_unknown_schema)?;
        let mut rows = statement.query([since_ms])?;

        let mut invalid_count = 0;
        let mut buffer = Vec::new();
        while let Some(row) = rows.next()? {
            let session_id = row
                .get_ref(0)?
                .as_str()
                .context("a message has no session")?;
            if self
                .sessions
                .get(session_id)
                .is_some_and(|session| session.schema_index < schema_index)
            {
                continue;
            }
            let json = row.get_ref(2)?.as_bytes().unwrap_or_default();
            let Ok(message) = Message::parse(json, &mut buffer) else {
                invalid_count += 1;
                continue;
            };
            if message
                .role
                .as_ref()
                .is_some_and(|role| role.0 != "assistant")
            {
                continue;
            }
            let agent = message.agent.as_ref().or(message.mode.as_ref());
            visit(&Request {
                session_id,
                agent: agent.map_or(UNNAMED_AGENT, |agent| &agent.0),
                model: message.model(),
                created_ms: row.get(1)?,
                tokens: message.count_tokens(),
                cost: message.cost.unwrap_or(0.0),
            });
        }
        Ok(invalid_count)
    }
}

fn report_unknown_schema(cause: impl std::fmt::Display) -> Error {
    Error::fatal(format!("omos does not know its schema: {cause}"))
        .with_hint("a newer omos may read the database of this OpenCode")
}

/// Opens the database at `path`, and checks that it can be queried.
fn connect_read_only(path: &Path) -> rusqlite::Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY;
    let connection = Connection::open_with_flags(path, flags)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    match (
        connection.query_row("PRAGMA schema_version", [], |_| Ok(())),
        Url::from_file_path(path),
    ) {
        // SQLite cannot create its index of the write-ahead log in a read-only directory.
        (Err(error), Ok(url)) if error.sqlite_error_code() == Some(ErrorCode::ReadOnly) => {
            Connection::open_with_flags(
                format!("{url}?immutable=1"),
                flags | OpenFlags::SQLITE_OPEN_URI,
            )
        }
        (result, _) => result.map(|()| connection),
    }
}
