//! Replaces retired models with their successors, and any model with one that the user names.

use std::collections::HashMap;

use indexmap::IndexMap;
use itertools::Itertools;

use super::model_sites::{ModelSite, find_model_sites};
use super::query::build_unknown_preset_error;
use crate::catalog::{self, Catalog, Succession};
use crate::config::{FileKind, Layer, find_preset_agents_path};
use crate::diagnostic::{Diagnostic, format_suggestion};
use crate::doctor;
use crate::error::{Context, Error, Result};
use crate::fs::OverlayFs;
use crate::host::ModelRef;
use crate::ops::edit::{ConfigEdit, EditOutcome};
use crate::ops::install::parse_model;
use crate::ops::scope::ScopeFilter;
use crate::resolve::{Resolution, ResolveOptions};
use crate::store::Plan;
use crate::syntax::Node;

const TITLE: &str = "preset upgrade";

/// The new model for each old model's ID. A new model without a variant gets the closest one to
/// that of each place where the old one is.
pub(crate) type Replacements = HashMap<String, ModelRef>;

/// The models that one upgrade can change.
pub(crate) struct Upgrade {
    pub(crate) catalog: Catalog,
    resolution: Resolution,
    filter: ScopeFilter,
    preset: Option<String>,
}

/// A model of the team's config, with the variants that it is used with.
pub(crate) struct UsedModel<'a> {
    pub(crate) id: String,
    pub(crate) variants: Vec<String>,
    /// `None` if the catalog lacks its provider.
    pub(crate) succession: Option<Succession<'a>>,
}

/// A variant that one preset's entry must set, so that it does not inherit another.
struct VariantPin {
    preset: String,
    agent: String,
    variant: String,
}

/// Writes those of `pins` for which `root` has an entry. Returns whether there was one.
fn pin_variants(root: &mut Node, pins: &[VariantPin]) -> bool {
    let mut has_entry = false;
    for pin in pins {
        let path = find_preset_agents_path(root, &pin.preset).join(&pin.agent);
        if let Some(entry) = root.get_path_mut(&path) {
            entry.insert("variant", Node::built_in(pin.variant.as_str()));
            has_entry = true;
        }
    }
    has_entry
}

/// Parses `OLD=NEW`, in which `NEW` may have a variant.
pub(crate) fn parse_replacement(text: &str) -> Result<(String, ModelRef), &'static str> {
    let (old_id, new_model) = text.split_once('=').ok_or("write it as OLD=NEW")?;
    Ok((old_id.to_owned(), parse_model(new_model)?))
}

impl Upgrade {
    /// Selects the files that `filter` names, and in them only `preset` and its ancestors if it is given. Fails if
    /// that preset does not exist, or if a selected file cannot be parsed.
    pub(crate) fn load(
        files: &OverlayFs,
        options: &ResolveOptions,
        filter: ScopeFilter,
        preset: Option<String>,
    ) -> Result<Self> {
        let search_scope = filter
            .to_search_scope(files, options.version)
            .persistent_only();
        let resolution = Resolution::load(files, options, search_scope);
        let upgrade = Self {
            catalog: Catalog::load(&files.env, &resolution.host),
            resolution,
            filter,
            preset,
        };

        let config = &upgrade.resolution.config;
        if upgrade
            .iter_layers()
            .any(|layer| layer.raw_root().is_none())
        {
            return Err(Error::blocked_write(config.diagnostics.clone()));
        }
        if let Some(name) = &upgrade.preset
            && config
                .layers
                .iter()
                .all(|layer| layer.find_raw_preset(name).is_none())
        {
            return Err(build_unknown_preset_error(config, name));
        }
        Ok(upgrade)
    }

    /// Returns the models that are retired or among `replacements`, in order of first use. Fails if
    /// the selected files do not use one of `replacements`.
    pub(crate) fn list_models(&self, replacements: &Replacements) -> Result<Vec<UsedModel<'_>>> {
        let mut sites_by_id = IndexMap::<String, Vec<ModelSite>>::new();
        for site in self
            .iter_layers()
            .filter_map(Layer::raw_root)
            .flat_map(|root| self.find_sites(root))
        {
            sites_by_id
                .entry(site.model.id.clone())
                .or_default()
                .push(site);
        }
        if let Some(id) = replacements
            .keys()
            .filter(|id| !sites_by_id.contains_key(*id))
            .min()
        {
            let hint = format_suggestion(id, sites_by_id.keys().map(String::as_str));
            return Err(
                Error::user(format!("the team's config does not use `{id}`")).with_hint(hint),
            );
        }

        let mut models = Vec::new();
        for (id, sites) in sites_by_id {
            if self.catalog.is_retired(&id) || replacements.contains_key(&id) {
                models.push(UsedModel {
                    variants: sites
                        .iter()
                        .filter_map(|site| site.model.variant.clone())
                        .unique()
                        .collect(),
                    succession: catalog::find_succession(&self.catalog, &id),
                    id,
                });
            }
        }
        Ok(models)
    }

    /// Returns the values in OpenCode's own files that are retired or among `replacements`. An
    /// upgrade does not edit those files.
    pub(crate) fn list_host_models(&self, replacements: &Replacements) -> Vec<Node> {
        let host = &self.resolution.host;
        let default_models = ["model", "small_model"]
            .into_iter()
            .filter_map(|key| host.find_setting(key))
            .cloned();
        let agent_models = host
            .agent_entries()
            .filter_map(|entry| entry.fields.get("model").cloned());
        let is_affected = |id: &str| self.catalog.is_retired(id) || replacements.contains_key(id);
        default_models
            .chain(agent_models)
            .filter(|node| {
                self.preset.is_none()
                    && node.as_text().is_some_and(|text| {
                        text.placeholders().is_empty() && is_affected(text.as_str())
                    })
            })
            .collect()
    }

    /// Returns `new_model` with the variant that replaces `old_variant`.
    pub(crate) fn select_variant(
        &self,
        old_variant: Option<&str>,
        new_model: &ModelRef,
    ) -> ModelRef {
        let variant = match (&new_model.variant, self.catalog.find_model(&new_model.id)) {
            (Some(variant), _) => Some(variant.as_str()),
            (None, Some(model)) => {
                old_variant.and_then(|variant| catalog::map_variant(variant, model))
            }
            (None, None) => old_variant,
        };
        ModelRef::new(&new_model.id, variant)
    }

    /// Stages `replacements` in each selected file, and regenerates the outputs.
    pub(crate) fn stage_replacements(
        &self,
        plan: &mut Plan,
        options: &ResolveOptions,
        replacements: &Replacements,
    ) -> Result<EditOutcome> {
        let variant_pins = self.list_variant_pins(replacements);
        let mut changed_paths = Vec::new();
        for layer in self.iter_layers() {
            if plan.edit_config(FileKind::Plugin, &layer.path, |root| {
                let has_site = self.replace_models(root, replacements)?;
                Ok(pin_variants(root, &variant_pins) || has_site)
            })? {
                changed_paths.push(&layer.path);
            }
        }

        let mut outcome = EditOutcome {
            title: TITLE.to_owned(),
            notes: Vec::new(),
            diagnostics: self.check_new_models(&plan.files, options, replacements),
            is_refresh_blocked: false,
        };
        for path in changed_paths {
            let edit =
                ConfigEdit::new(plan, options, FileKind::Plugin, ScopeFilter::Any, |layer| {
                    layer.path == *path
                });
            let refreshed = edit.finish_edit(String::new(), Vec::new())?;
            outcome.diagnostics.extend(refreshed.diagnostics);
            outcome.is_refresh_blocked |= refreshed.is_refresh_blocked;
        }
        Ok(outcome)
    }

    /// Applies `replacements` to `root`. Returns whether one applied.
    fn replace_models(&self, root: &mut Node, replacements: &Replacements) -> Result<bool> {
        let mut sites = self.find_sites(root);
        sites.retain(|site| replacements.contains_key(&site.model.id));
        for site in &sites {
            let model =
                self.select_variant(site.model.variant.as_deref(), &replacements[&site.model.id]);
            site.replace_model(root, &model)
                .with_context(|| format!("cannot replace `{}`", site.model.id))?;
        }
        for site in &sites {
            site.remove_repeated_items(root);
        }
        Ok(!sites.is_empty())
    }

    /// Returns the variants to write where a preset's entry has its model and its variant from
    /// different entries, and `replacements` change one of the two.
    fn list_variant_pins(&self, replacements: &Replacements) -> Vec<VariantPin> {
        let mut sites = Vec::new();
        for root in self.iter_layers().filter_map(Layer::raw_root) {
            sites.extend(self.find_sites(root).into_iter().map(|site| (root, site)));
        }
        let map_variant = |id: &str, variant: Option<&str>| match replacements.get(id) {
            Some(model) => self.select_variant(variant, model).variant,
            None => variant.map(str::to_owned),
        };

        let config = &self.resolution.config;
        let mut pins = Vec::new();
        for preset in config.preset_names() {
            for (name, agent) in config.resolve_preset(preset).unwrap_or_default().iter() {
                let model = agent
                    .model
                    .as_ref()
                    .and_then(|model| model.entries().first());
                let (Some(model), Some(variant)) = (
                    model.filter(|model| model.variant.is_none()),
                    &agent.variant,
                ) else {
                    continue;
                };
                let is_selected = sites.iter().any(|(root, site)| {
                    site.find_id_node(root)
                        .is_some_and(|node| node.origin == *model.id.origin())
                });
                let owner = sites.iter().find(|(root, site)| {
                    site.find_variant_node(root)
                        .is_some_and(|node| node.origin == *variant.origin())
                });
                let inherited =
                    map_variant(owner.map_or("", |(_, site)| &site.model.id), Some(variant));
                let expected = map_variant(if is_selected { &model.id } else { "" }, Some(variant));
                if expected != inherited {
                    pins.push(VariantPin {
                        preset: preset.to_owned(),
                        agent: name.clone(),
                        variant: expected.unwrap_or_else(|| "default".to_owned()),
                    });
                }
            }
        }
        pins
    }

    /// Returns doctor's warnings about the new models in the staged `files`.
    fn check_new_models(
        &self,
        files: &OverlayFs,
        options: &ResolveOptions,
        replacements: &Replacements,
    ) -> Vec<Diagnostic> {
        let resolution = Resolution::load(files, options, self.resolution.search_scope.clone());
        let new_ids: Vec<_> = replacements
            .values()
            .map(|model| model.id.as_str())
            .collect();
        doctor::check_model_ids(files, &resolution, &new_ids)
    }

    fn iter_layers(&self) -> impl Iterator<Item = &Layer> {
        self.resolution
            .config
            .layers
            .iter()
            .filter(|layer| match self.filter {
                ScopeFilter::Any | ScopeFilter::User => true,
                ScopeFilter::Project => layer.project.is_some() && !layer.is_local(),
                ScopeFilter::Local => layer.is_local(),
            })
    }

    fn find_sites(&self, root: &Node) -> Vec<ModelSite> {
        let mut sites = find_model_sites(root);
        if let Some(name) = &self.preset {
            let presets = self.resolution.config.list_extends_chain(name);
            sites.retain(|site| site.preset().is_some_and(|name| presets.contains(&name)));
        }
        sites
    }
}
