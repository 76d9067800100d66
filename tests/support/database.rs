//! Writes databases that have the columns of OpenCode's which a usage report reads.

use std::fs;
use std::path::Path;

use rusqlite::{Connection, params};
use serde_json::{Value, json};

const SESSION_COLUMNS: &str = "id PRIMARY KEY, parent_id, directory, title, time_created";

/// A database in WAL mode, with the tables of one OpenCode version.
pub struct UsageDatabase {
    pub connection: Connection,
    is_v2: bool,
}

impl UsageDatabase {
    /// Adds the tables of `host`, which is `v1` or `v2`, to the database at `path`.
    pub fn create(path: &Path, host: &str) -> Self {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let is_v2 = host == "v2";
        let schema = if is_v2 {
            format!("CREATE TABLE session_v2 ({SESSION_COLUMNS});")
        } else {
            format!(
                "CREATE TABLE session ({SESSION_COLUMNS}); CREATE TABLE message (session_id, time_created, data);"
            )
        };
        let connection = Connection::open(path).unwrap();
        connection
            .pragma_update(None, "journal_mode", "WAL")
            .unwrap();
        connection.execute_batch(&schema).unwrap();
        let shared_table =
            "CREATE TABLE IF NOT EXISTS session_message (session_id, type, time_created, data)";
        connection.execute_batch(shared_table).unwrap();
        Self { connection, is_v2 }
    }

    pub fn add_session(&self, id: &str, parent_id: Option<&str>, directory: &str, time_ms: i64) {
        let table = if self.is_v2 { "session_v2" } else { "session" };
        let values = params![id, parent_id, directory, format!("Title of {id}"), time_ms];
        self.connection
            .execute(
                &format!("INSERT INTO {table} VALUES (?, ?, ?, ?, ?)"),
                values,
            )
            .unwrap();
    }

    /// Adds a request to `acme/MODEL` that costs `scale` USD, with token counts in proportion.
    pub fn add_request(
        &self,
        session_id: &str,
        time_ms: i64,
        agent: &str,
        model: &str,
        scale: u64,
    ) {
        let cache = json!({"read": 600_000 * scale, "write": 100_000 * scale});
        let tokens = json!({"input": 300_000 * scale, "output": 40_000 * scale, "reasoning": 10_000 * scale, "cache": cache});
        let data = if self.is_v2 {
            let content = json!([{"type": "text", "text": "a \"quoted\" line\n".repeat(100)}]);
            json!({"agent": agent, "model": {"id": model, "providerID": "acme"}, "content": content, "cost": scale, "tokens": tokens})
        } else {
            json!({"role": "assistant", "agent": agent, "providerID": "acme", "modelID": model, "cost": scale, "tokens": tokens})
        };
        self.add_message(session_id, time_ms, "assistant", &data);
    }

    pub fn add_message(&self, session_id: &str, time_ms: i64, kind: &str, data: &Value) {
        let data = data.to_string();
        let result = if self.is_v2 {
            self.connection.execute(
                "INSERT INTO session_message VALUES (?, ?, ?, ?)",
                params![session_id, kind, time_ms, data],
            )
        } else {
            self.connection.execute(
                "INSERT INTO message VALUES (?, ?, ?)",
                params![session_id, time_ms, data],
            )
        };
        result.unwrap();
    }
}
