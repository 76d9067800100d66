//! Constraints on string and number values.

use crate::host::Version;
use crate::host::entry::is_color;

/// The maximum length of the publisher or the name in a [`StringFormat::PackageId`].
const MAX_PACKAGE_ID_PART_BYTES: usize = 64;

/// The colors that only the sidebar has.
pub(super) const SIDEBAR_COLORS: &[&str] = &["agent", "text", "muted"];

/// The syntax of a string value.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum StringFormat {
    Plain,
    NonEmpty,
    /// A non-empty pattern for a shell command or a URL, in which a comma separates nothing.
    Pattern,
    /// Text for a model or a program. omos does not interpret it, so `{env:X}` is not expanded.
    Passthrough,
    NonEmptyPassthrough,
    /// `#RRGGBB` or a theme color.
    Color,
    /// A [`Self::Color`], or one of [`SIDEBAR_COLORS`].
    SidebarColor,
    /// `provider/model`.
    ModelId,
    /// A relative path without `..`.
    RelativePath,
    /// `publisher/name`, in lowercase.
    PackageId,
    /// `v1`, `v2`, or an exact version of OpenCode.
    HostVersion,
}

impl StringFormat {
    pub(crate) fn accepts(self, text: &str) -> bool {
        match self {
            Self::Plain | Self::Passthrough => true,
            Self::NonEmpty | Self::Pattern | Self::NonEmptyPassthrough => !text.is_empty(),
            Self::Color => is_color(text),
            Self::HostVersion => Version::parse(text).is_some(),
            Self::SidebarColor => is_color(text) || SIDEBAR_COLORS.contains(&text),
            Self::ModelId => is_model_id(text),
            Self::RelativePath => is_contained_path(text.trim()),
            Self::PackageId => text.split_once('/').is_some_and(|(publisher, name)| {
                is_package_id_part(publisher) && is_package_id_part(name)
            }),
        }
    }

    /// Whether placeholders are left for OpenCode to expand.
    pub(crate) fn is_passthrough(self) -> bool {
        matches!(self, Self::Passthrough | Self::NonEmptyPassthrough)
    }

    /// Returns a noun phrase for the strings that this format accepts.
    pub(super) fn describe(self) -> &'static str {
        match self {
            Self::Plain | Self::Passthrough => "a string",
            Self::NonEmpty | Self::Pattern | Self::NonEmptyPassthrough => {
                "a string that is not empty"
            }
            Self::Color => {
                "`#RRGGBB`, or one of `primary`, `secondary`, `accent`, `success`, `warning`, \
                 `error`, `info`"
            }
            Self::HostVersion => Version::SYNTAX,
            Self::SidebarColor => "`#RRGGBB`, a theme colour, `agent`, `text` or `muted`",
            Self::ModelId => "a model written as `provider/model`",
            Self::RelativePath => "a path inside the project, without `..`",
            Self::PackageId => "a package written as `publisher/name`, in lower case",
        }
    }
}

fn is_model_id(text: &str) -> bool {
    let Some((provider, model)) = text.split_once('/') else {
        return false;
    };
    !provider.is_empty() && !provider.contains(char::is_whitespace) && !model.is_empty()
}

/// Whether `path` stays inside its base directory, on both Unix and Windows.
fn is_contained_path(path: &str) -> bool {
    const SEPARATORS: [char; 2] = ['/', '\\'];

    let has_drive_letter = path.as_bytes().get(1) == Some(&b':');
    let is_absolute = path.starts_with(SEPARATORS) || has_drive_letter;
    !path.is_empty() && !is_absolute && path.split(SEPARATORS).all(|component| component != "..")
}

fn is_package_id_part(part: &str) -> bool {
    part.len() <= MAX_PACKAGE_ID_PART_BYTES
        && part.starts_with(is_lowercase_alphanumeric)
        && part
            .chars()
            .all(|character| is_lowercase_alphanumeric(character) || "._-".contains(character))
}

fn is_lowercase_alphanumeric(character: char) -> bool {
    character.is_ascii_lowercase() || character.is_ascii_digit()
}

/// The valid values of a number. Both bounds are inclusive, and can be infinite.
#[derive(Clone, Copy)]
pub(crate) struct NumberRange {
    pub(crate) min: f64,
    pub(crate) max: f64,
    pub(crate) is_integer: bool,
    /// Whether 0 is valid outside the bounds, where it disables the feature.
    pub(crate) allows_zero: bool,
}

impl NumberRange {
    pub(crate) fn accepts(self, number: f64) -> bool {
        if self.allows_zero && number == 0.0 {
            return true;
        }
        (self.min..=self.max).contains(&number) && (!self.is_integer || number.fract() == 0.0)
    }

    /// Returns a noun phrase for the numbers in this range.
    pub(super) fn describe(self) -> String {
        let Self { min, max, .. } = self;
        let prefix = if self.allows_zero { "0, or " } else { "" };
        let noun = if self.is_integer {
            "a whole number"
        } else {
            "a number"
        };
        match (min.is_finite(), max.is_finite()) {
            (true, true) => format!("{prefix}{noun} from {min} to {max}"),
            (true, false) if min == f64::MIN_POSITIVE => format!("{prefix}{noun} above 0"),
            (true, false) => format!("{prefix}{noun} of {min} or more"),
            (false, _) => format!("{prefix}{noun}"),
        }
    }
}
