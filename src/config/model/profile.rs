//! A profile's definition as typed values.

use super::lower::{FieldReader, FromNode, Sourced};
use crate::config::schema::{POLICY, PROFILE};
use crate::host::canonicalize_rules;
use crate::permission::{self, Rule};
use crate::syntax::{Node, Origin};

/// The text that a flag under `policy` adds to the model's prompt.
#[derive(Debug)]
pub(crate) struct Instruction {
    pub(crate) key: &'static str,
    pub(crate) text: &'static str,
}

impl Instruction {
    const fn new(key: &'static str, text: &'static str) -> Self {
        Self { key, text }
    }
}

/// Every instruction, in the order that they have in a prompt.
const INSTRUCTIONS: &[Instruction] = &[
    Instruction::new(
        "reportOnly",
        "Change nothing. Read, think, and report what you found and would do.",
    ),
    Instruction::new(
        "requireExplanation",
        "Before a change, say what you are about to do and why.",
    ),
    Instruction::new(
        "requireTests",
        "Write or update the test before the code that makes it pass.",
    ),
    Instruction::new(
        "requireDiffReview",
        "Show each change as a diff or a summary before you apply it.",
    ),
    Instruction::new(
        "checkpointBeforeChanges",
        "Before a change, sum up how things stand.",
    ),
    Instruction::new(
        "requireCheckpoint",
        "Before a change, save a checkpoint that can be restored, and say where it is.",
    ),
    Instruction::new(
        "requireRollback",
        "Before a change, say how to roll it back.",
    ),
    Instruction::new(
        "requireSecurityReview",
        "Review each change for security, and report what you checked.",
    ),
    Instruction::new(
        "trackDecisions",
        "Record each technical decision with its reason.",
    ),
    Instruction::new("documentAllChanges", "Record each change with its reason."),
];

/// The content of one profile's definition.
#[derive(Clone, Debug)]
pub(crate) struct ProfileValues {
    /// Empty if the profile has no description.
    pub(crate) description: String,
    /// The rules under `permission`, with canonical action names.
    pub(crate) rules: Vec<Rule>,
    pub(crate) policy: ProfilePolicy,
}

impl ProfileValues {
    /// Reads a validated `definition`.
    pub(crate) fn new(definition: &Node) -> Self {
        let fields = FieldReader::new(definition, &PROFILE);
        let permission: Option<Node> = fields.read("permission");
        Self {
            description: fields.read_or_default("description"),
            rules: canonicalize_rules(permission.iter().flat_map(permission::parse_rules)),
            policy: fields.read_or_default("policy"),
        }
    }
}

/// A profile's `policy`.
#[derive(Clone, Debug, Default)]
pub(crate) struct ProfilePolicy {
    /// The location of `reportOnly: true`.
    pub(crate) report_only: Option<Origin>,
    /// The location of `allowEnvEdit: false`.
    pub(crate) env_protection: Option<Origin>,
    /// Whether the profile's `ask` does not apply to a shell line that the guard finds safe.
    pub(crate) allows_safe_calls: bool,
    /// An integer, which has no upper bound in the schema.
    pub(crate) max_files_per_iteration: Option<f64>,
    /// The instructions whose flag is `true`.
    pub(crate) instructions: Vec<&'static Instruction>,
}

impl FromNode for ProfilePolicy {
    fn from_node(node: &Node) -> Option<Self> {
        let fields = FieldReader::new(node, &POLICY);
        let report_only: Option<Sourced<bool>> = fields.read("reportOnly");
        let allow_env_edit: Option<Sourced<bool>> = fields.read("allowEnvEdit");
        Some(Self {
            report_only: report_only
                .filter(|flag| flag.value)
                .map(|flag| flag.node.origin),
            env_protection: allow_env_edit
                .filter(|flag| !flag.value)
                .map(|flag| flag.node.origin),
            allows_safe_calls: fields.read_or_default("allowSafeCalls"),
            max_files_per_iteration: fields.read("maxFilesPerIteration"),
            instructions: INSTRUCTIONS
                .iter()
                .filter(|instruction| fields.read_or_default(instruction.key))
                .collect(),
        })
    }
}
