//! The cluster behind a kubectl context.

use std::{
    env,
    path::{Path, PathBuf},
};

use anyhow::{Context as _, Result};
use serde::Deserialize;

use crate::{
    cli::exit::usage,
    model::{Target, clip},
    text_file::read_text,
};

/// Enough for thousands of clusters, each with its certificate.
const LIMIT_IN_MIB: usize = 16;

/// As much of a file as names clusters. Its credentials are skipped.
#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Kubeconfig {
    current_context: Option<String>,
    contexts: Option<Vec<NamedContext>>,
}

#[derive(Deserialize)]
struct NamedContext {
    name: String,
    context: Option<Context>,
}

#[derive(Deserialize)]
struct Context {
    cluster: Option<String>,
}

/// The cluster of the context `name`, or of the current one. As with kubectl, the first file to set a value wins.
pub(super) fn cluster_of(name: Option<&str>) -> Result<Target> {
    let paths = paths();
    let read = |path: &PathBuf| read(path).with_context(|| format!("cannot use the kubeconfig {}", path.display()));
    let files = paths.iter().filter(|path| path.exists()).map(read).collect::<Result<Vec<_>>>()?;
    let place = paths.iter().map(|path| path.display().to_string()).collect::<Vec<_>>().join(", ");

    let current = files.iter().filter_map(|file| file.current_context.as_deref()).find(|name| !name.is_empty());
    let name = name.or(current).ok_or_else(|| {
        usage(format!("no context is current in {place}; name one, or run `gcloud container clusters get-credentials`"))
    })?;
    let contexts = || files.iter().flat_map(|file| file.contexts.iter().flatten());
    let found = contexts().find(|context| context.name == name).ok_or_else(|| {
        let names: Vec<_> = contexts().map(|context| context.name.as_str()).collect();
        let names = if names.is_empty() { "none".to_owned() } else { clip(&names.join(", "), 1_000) };
        usage(format!("there is no context {name:?} in {place}; the contexts are: {names}"))
    })?;
    // Renaming a context leaves its cluster under the name that gcloud gave it.
    let cluster = found.context.as_ref().and_then(|context| context.cluster.as_deref()).unwrap_or_default();
    Target::typed(cluster).map_err(|_| {
        usage(format!(
            "the context {name:?} is for the cluster {:?}, which is not named gke_PROJECT_LOCATION_NAME; name the target instead",
            clip(cluster, 200)
        ))
    })
}

fn paths() -> Vec<PathBuf> {
    match env::var_os("KUBECONFIG").filter(|list| !list.is_empty()) {
        Some(list) => env::split_paths(&list).filter(|path| !path.as_os_str().is_empty()).collect(),
        None => vec![env::home_dir().unwrap_or_default().join(".kube").join("config")],
    }
}

fn read(path: &Path) -> Result<Kubeconfig> {
    let options = serde_saphyr::options! {
        // The lines around a mistake may hold a token.
        with_snippet: false,
        budget: serde_saphyr::budget! { max_nodes: usize::MAX, max_events: usize::MAX },
    };
    let file: Option<_> = serde_saphyr::from_str_with_options(&read_text(path, LIMIT_IN_MIB)?, options)?;
    Ok(file.unwrap_or_default())
}
