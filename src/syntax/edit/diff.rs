//! Matches the members of a modified container with those in the source, and orders the result.

use std::collections::{HashMap, HashSet};

use super::layout::{SourceMember, get_member_start};
use crate::syntax::node::Node;

/// A member of the output, or a removed member whose comments are preserved.
#[derive(Clone, Copy)]
pub(super) enum MemberEdit<'a> {
    /// The source member at `old_index` remains, with this key and value.
    Keep {
        old_index: usize,
        key: Option<&'a str>,
        node: &'a Node,
    },
    Remove {
        old_index: usize,
    },
    Add {
        key: Option<&'a str>,
        node: &'a Node,
    },
}

/// A member of the modified container.
struct NewMember<'a> {
    key: Option<&'a str>,
    node: &'a Node,
    /// The index of the matching source member, or `None` if the member is added.
    old_index: Option<usize>,
}

impl<'a> NewMember<'a> {
    fn to_edit(&self) -> MemberEdit<'a> {
        let Self {
            key,
            node,
            old_index,
        } = *self;
        match old_index {
            Some(old_index) => MemberEdit::Keep {
                old_index,
                key,
                node,
            },
            None => MemberEdit::Add { key, node },
        }
    }
}

/// Returns the edits that turn `old_members` into the members of `new_container`, in output order.
///
/// A shadowed duplicate is kept as long as its key is, unless the keys are reordered.
pub(super) fn diff_members<'a>(
    old_members: &[SourceMember<'a>],
    new_container: &'a Node,
) -> Vec<MemberEdit<'a>> {
    let new_members = match_members(old_members, new_container);
    let first_occurrences = find_first_occurrences(old_members);

    let has_duplicates = old_members.iter().any(|member| member.is_shadowed);
    let is_order_unchanged = new_members
        .iter()
        .filter_map(|member| member.old_index)
        .is_sorted_by_key(|old_index| first_occurrences[old_index]);
    if has_duplicates && is_order_unchanged {
        arrange_in_source_order(old_members, &new_members, &first_occurrences)
    } else {
        arrange_in_new_order(old_members.len(), &new_members)
    }
}

/// Returns, for each of `members`, the index of the first member with its key. That index
/// determines the position of the key in the parsed object. An array item maps to its own index.
fn find_first_occurrences(members: &[SourceMember]) -> Vec<usize> {
    let mut index_by_key = HashMap::new();
    let mut first_occurrences = Vec::new();
    for (index, member) in members.iter().enumerate() {
        first_occurrences.push(match member.key {
            Some(key) => *index_by_key.entry(key).or_insert(index),
            None => index,
        });
    }
    first_occurrences
}

/// Orders the edits as in `new_members`. A removal follows the kept member that preceded it.
fn arrange_in_new_order<'a>(
    old_count: usize,
    new_members: &[NewMember<'a>],
) -> Vec<MemberEdit<'a>> {
    let retained_indexes: HashSet<_> = new_members
        .iter()
        .filter_map(|member| member.old_index)
        .collect();
    let find_removals_from = |start: usize| {
        (start..old_count)
            .take_while(|old_index| !retained_indexes.contains(old_index))
            .map(|old_index| MemberEdit::Remove { old_index })
    };

    let mut edits: Vec<_> = find_removals_from(0).collect();
    for member in new_members {
        edits.push(member.to_edit());
        if let Some(old_index) = member.old_index {
            edits.extend(find_removals_from(old_index + 1));
        }
    }
    edits
}

/// Orders the edits as in `old_members`, and keeps the shadowed duplicates of the remaining keys.
/// An addition precedes the first occurrence of the next kept key.
fn arrange_in_source_order<'a>(
    old_members: &[SourceMember<'a>],
    new_members: &[NewMember<'a>],
    first_occurrences: &[usize],
) -> Vec<MemberEdit<'a>> {
    let mut retained_edits = HashMap::new();
    let mut unchanged_keys = HashSet::new();
    let mut additions_before: HashMap<usize, Vec<_>> = HashMap::new();
    let mut pending_additions = Vec::new();
    for member in new_members {
        let Some(old_index) = member.old_index else {
            pending_additions.push(member.to_edit());
            continue;
        };
        retained_edits.insert(old_index, member.to_edit());
        if member.key == old_members[old_index].key {
            unchanged_keys.insert(member.key);
        }
        let additions = additions_before
            .entry(first_occurrences[old_index])
            .or_default();
        additions.append(&mut pending_additions);
    }

    let mut edits = Vec::new();
    for (old_index, member) in old_members.iter().enumerate() {
        edits.extend(additions_before.remove(&old_index).unwrap_or_default());
        if let Some(edit) = retained_edits.remove(&old_index) {
            edits.push(edit);
        } else if member.is_shadowed && unchanged_keys.contains(&member.key) {
            edits.push(MemberEdit::Keep {
                old_index,
                key: member.key,
                node: member.node,
            });
        } else {
            edits.push(MemberEdit::Remove { old_index });
        }
    }
    edits.append(&mut pending_additions);
    edits
}

/// Matches each member of `new_container` with at most one of `old_members`: first by origin, and
/// otherwise by key in an object or by value in an array.
fn match_members<'a>(
    old_members: &[SourceMember<'a>],
    new_container: &'a Node,
) -> Vec<NewMember<'a>> {
    let mut is_available: Vec<_> = old_members
        .iter()
        .map(|member| !member.is_shadowed)
        .collect();
    let mut index_by_offset = HashMap::new();
    let mut index_by_key = HashMap::new();
    for (index, member) in old_members.iter().enumerate() {
        if !member.is_shadowed {
            index_by_offset.insert(get_member_start(member.node), index);
            index_by_key.insert(member.key, index);
        }
    }

    let mut new_members = Vec::new();
    for (key, node) in new_container.members() {
        let origin = node.key_origin();
        let old_index = origin
            .span()
            .and_then(|span| index_by_offset.get(&span.start).copied())
            .filter(|index| {
                is_available[*index] && old_members[*index].node.key_origin() == origin
            });
        if let Some(index) = old_index {
            is_available[index] = false;
        }
        new_members.push(NewMember {
            key,
            node,
            old_index,
        });
    }

    for member in new_members
        .iter_mut()
        .filter(|member| member.old_index.is_none())
    {
        member.old_index = if member.key.is_some() {
            index_by_key
                .get(&member.key)
                .copied()
                .filter(|index| is_available[*index])
        } else {
            (0..old_members.len())
                .find(|index| is_available[*index] && old_members[*index].node == member.node)
        };
        if let Some(index) = member.old_index {
            is_available[index] = false;
        }
    }
    new_members
}
