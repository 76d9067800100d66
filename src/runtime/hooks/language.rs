//! Tells a model that tends to drift into Chinese which language to write in.

use itertools::Itertools;
use serde::Deserialize;

use crate::permission::matches_pattern;
use crate::runtime::context::HookContext;

/// This many Han characters are drift in a text of any length.
const DRIFT_COUNT: usize = 12;
/// This many are drift if they are also [`DRIFT_PERCENT`] of the letters and digits.
const MIN_DRIFT_COUNT: usize = 4;
const DRIFT_PERCENT: usize = 3;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(in crate::runtime) struct LanguageEvent {
    model: String,
    /// The text of the latest message from the user.
    user_text: String,
    /// The latest text that the model has written.
    model_text: String,
    /// Whether an earlier request of the session had the stronger rule.
    drifted: bool,
}

/// Returns the rule for the system prompt, and the stronger one that ends a request after drift.
pub(super) fn format_rules(
    context: &HookContext,
    event: &LanguageEvent,
) -> (Option<String>, Option<String>) {
    let evaluator = context.load_evaluator();
    let model = event.model.to_lowercase();
    let rule = evaluator.settings().language_rule.as_ref().filter(|rule| {
        let mut patterns = rule.model_patterns.iter();
        patterns.any(|pattern| matches_pattern(&pattern.to_lowercase(), &model))
    });
    let Some(language) = rule.map(|rule| &rule.language) else {
        return (None, None);
    };

    let uses_han = ["chinese", "japanese", "mandarin"]
        .iter()
        .any(|name| language.to_lowercase().contains(name))
        || language.contains(is_han)
        || event.user_text.contains(is_han);
    let has_drifted = !uses_han && (event.drifted || has_drift(&event.model_text));
    let reminder = has_drifted.then(|| {
        format!(
            "You have drifted into another language in this session. Write every sentence in \
             {language} from here on, including your reasoning, comments and commit messages."
        )
    });
    let rule = format!(
        "Reason and write in {language}, unless the user writes in another language or asks for \
         one. Leave quoted text and code as they are."
    );
    (Some(rule), reminder)
}

fn is_han(character: char) -> bool {
    matches!(character, '\u{3400}'..='\u{4dbf}' | '\u{4e00}'..='\u{9fff}')
}

/// Whether the prose of `text`, without its code, is partly Chinese.
fn has_drift(text: &str) -> bool {
    let outside_blocks = text.split("```").step_by(2).join(" ");
    let prose = outside_blocks.split('`').step_by(2).join(" ");
    let is_japanese = prose.contains(|c| matches!(c, '\u{3040}'..='\u{30ff}'));
    let han_count = prose.chars().filter(|c| is_han(*c)).count();
    let letter_count = prose.chars().filter(|c| c.is_alphanumeric()).count();
    let is_large_share =
        han_count >= MIN_DRIFT_COUNT && han_count * 100 >= letter_count * DRIFT_PERCENT;
    !is_japanese && (han_count >= DRIFT_COUNT || is_large_share)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn has_drift_counts_only_chinese_prose() {
        assert!(has_drift("Done. 我已经修改了文件"));
        assert!(!has_drift("The label 保存 is missing."));
        assert!(!has_drift(
            "It prints `无法打开这个文件`:\n```\n错误：无法打开这个文件，请重试\n```"
        ));
        assert!(!has_drift("設定画面の表示内容を変更しました"));
        assert!(!has_drift(&format!("{} 用户设置", "word ".repeat(100))));
    }
}
