//! Reports each `extends` that names an undefined preset or closes a cycle.

use std::collections::HashMap;

use indexmap::IndexSet;

use crate::diagnostic::{Diagnostic, Severity, codes};
use crate::syntax::Node;
use crate::text::format_list;

/// With more broken chains than this, no names are suggested, because each suggestion compares a
/// name with every preset.
const MAX_CHAINS_WITH_SUGGESTIONS: usize = 100;

/// How many names at the end of a cycle its message shows.
const MAX_DISPLAYED_CHAIN_LENGTH: usize = 12;

/// An `extends` chain that cannot be resolved.
struct BrokenChain<'a> {
    /// The names from a preset up to and including the undefined or repeated name.
    names: Vec<&'a str>,
    /// Every preset whose chain leads to that name.
    unusable_presets: Vec<&'a str>,
}

/// Returns one diagnostic for each broken `extends` in the map `presets`. It is an error if it
/// makes the preset `selected_name` unusable, and otherwise a warning.
pub(crate) fn check_extends(presets: &Node, selected_name: Option<&str>) -> Vec<Diagnostic> {
    let chains = find_broken_chains(presets, selected_name);
    let suggestable_names = if chains.len() > MAX_CHAINS_WITH_SUGGESTIONS {
        Vec::new()
    } else {
        presets.entries().map(|(name, _)| name).collect()
    };

    let mut diagnostics = Vec::new();
    for chain in chains {
        let Some(diagnostic) = diagnose_chain(presets, &chain, &suggestable_names) else {
            continue;
        };
        if selected_name.is_some_and(|name| chain.unusable_presets.contains(&name)) {
            diagnostics.push(diagnostic.mark_blocking());
        } else {
            diagnostics.push(diagnostic.with_severity(Severity::Warning));
        }
    }
    diagnostics
}

/// Returns the broken chains in `presets`, visiting each preset once.
fn find_broken_chains<'a>(
    presets: &'a Node,
    selected_name: Option<&'a str>,
) -> Vec<BrokenChain<'a>> {
    // The selected preset is first, so that a diagnostic shows the chain that starts at it.
    let start_names = selected_name
        .filter(|name| presets.get(name).is_some())
        .into_iter()
        .chain(presets.entries().map(|(name, _)| name));

    let mut chains = Vec::new();
    // For each visited preset, its index in `chains`, or `None` if it is usable.
    let mut chain_indexes = HashMap::<&str, Option<usize>>::new();
    for start_name in start_names {
        let mut visited = IndexSet::new();
        let mut next_name = Some(start_name);
        let chain_index = loop {
            let Some(name) = next_name else { break None };
            if let Some(&index) = chain_indexes.get(name) {
                break index;
            }
            match presets.get(name) {
                Some(preset) if visited.insert(name) => next_name = preset.get_str("extends"),
                _ => {
                    chains.push(BrokenChain {
                        names: visited.iter().copied().chain([name]).collect(),
                        unusable_presets: Vec::new(),
                    });
                    break Some(chains.len() - 1);
                }
            }
        };

        if let Some(index) = chain_index {
            chains[index].unusable_presets.extend(&visited);
        }
        chain_indexes.extend(visited.into_iter().map(|name| (name, chain_index)));
    }
    chains
}

/// Returns the diagnostic for the last `extends` of `chain`. For an undefined preset, it suggests
/// one of `suggestable_names`.
fn diagnose_chain(
    presets: &Node,
    chain: &BrokenChain,
    suggestable_names: &[&str],
) -> Option<Diagnostic> {
    let [.., child, parent] = chain.names[..] else {
        return None;
    };
    let origin = &presets.get_path(&[child, "extends"])?.origin;

    let diagnostic = if presets.get(parent).is_some() {
        let start = chain.names.len().saturating_sub(MAX_DISPLAYED_CHAIN_LENGTH);
        let cycle = chain.names[start..].join(" -> ");
        codes::BROKEN_EXTENDS
            .report_at(
                origin,
                format!("presets extend each other in a cycle: {cycle}"),
            )
            .with_help("remove one `extends`")
    } else {
        let candidates = suggestable_names
            .iter()
            .copied()
            .filter(|name| *name != child);
        let message = format!("preset `{child}` extends `{parent}`, which is not defined");
        codes::BROKEN_EXTENDS
            .report_at(origin, message)
            .with_suggestion(parent, candidates, "define that preset, or extend another")
    };

    let unusable_presets = format_list(chain.unusable_presets.iter().copied());
    Some(diagnostic.with_consequence(format!("unusable as a result: {unusable_presets}")))
}
