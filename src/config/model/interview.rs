//! The `interview` section as typed values.

use super::lower::{FieldReader, FromNode};
use crate::config::schema::INTERVIEW;
use crate::syntax::Node;

#[derive(Clone, Debug, Default)]
pub(crate) struct InterviewConfig {
    pub(crate) enabled: bool,
    /// The maximum number of questions in one round.
    pub(crate) max_questions: u64,
    /// The directory of the specifications, relative to the project.
    pub(crate) output_directory: String,
}

impl FromNode for InterviewConfig {
    fn from_node(node: &Node) -> Option<Self> {
        let fields = FieldReader::new(node, &INTERVIEW);
        Some(Self {
            enabled: fields.read_or_default("enabled"),
            max_questions: fields.read_or_default("maxQuestions"),
            output_directory: fields.read_or_default("outputFolder"),
        })
    }
}
