//! Profiles: named restrictions that apply to every agent.

mod definition;
mod discovery;
mod selection;

pub(crate) use definition::{NON_ENV_EXTENSIONS, Profile};
pub(crate) use discovery::{
    NO_PROFILE, find_profile_files, is_built_in, load_definitions, read_profile_file,
};
pub(crate) use selection::PROFILE_VARIABLE;
pub(super) use selection::load_active_profiles;
