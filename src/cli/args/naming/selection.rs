//! Finding the targets that a selector stands for. One that is missed would not be waited for, so a gap is an error.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use futures::{StreamExt, TryStreamExt, stream};

use crate::{
    cli::{
        args::source::Source,
        direct::Direct,
        exit::{not_found, usage},
    },
    client::Client,
    model::{Kind, Phase, Selector, State, Target, WaitOptions},
    policy::Policy,
};

/// How many clusters a server is asked to read at a time.
const CONCURRENCY: usize = 32;

/// The targets that exist in `projects` and match. With a server, no projects means all that it watches.
pub async fn select(selector: &Selector, projects: Vec<String>, source: &Source) -> Result<BTreeSet<Target>> {
    let place = if projects.is_empty() { "on the server".to_owned() } else { format!("in {}", projects.join(", ")) };
    let targets = match source {
        Source::Server(client) => on_server(selector, projects, client).await?,
        Source::Google(_) if projects.is_empty() => {
            return Err(usage("say where to select: pass --project or --server, or set CLOUDSDK_CORE_PROJECT"));
        }
        Source::Google(policy) => at_google(selector, projects, policy).await?,
    };
    if targets.is_empty() {
        return Err(not_found(format!("no target {place} matches {selector}")));
    }
    Ok(targets)
}

async fn at_google(selector: &Selector, projects: Vec<String>, policy: &Policy) -> Result<BTreeSet<Target>> {
    let (direct, mut targets) = (Direct::connect(projects.clone(), policy.clone()).await?, BTreeSet::new());
    for project in &projects {
        let listing = direct.list(project).await?;
        if !listing.gaps.is_empty() {
            bail!("cannot tell what matches {selector}, since the list is not complete ({})", listing.gaps.join("; "));
        }
        let clusters = listing.clusters.into_iter().map(|(target, cluster)| (target, cluster.labels));
        for (target, mut labels) in clusters.chain(listing.groups.into_keys().map(|group| (group, Default::default())))
        {
            labels.extend(policy.for_target(&target).labels.clone());
            if direct.engine.config().tracks(&target) && selector.matches(&labels) {
                targets.insert(target);
            }
        }
    }
    Ok(targets)
}

async fn on_server(selector: &Selector, projects: Vec<String>, client: &Client) -> Result<BTreeSet<Target>> {
    let mut states = Vec::new();
    if let Some(project) = client.statuses(&projects, None, |status| states.push(status.state)).await?.first() {
        bail!("cannot tell what matches {selector}, since the server does not watch project {project}");
    }
    let labelled = stream::iter(states).map(|state| with_labels(state, client)).buffer_unordered(CONCURRENCY);
    let mut states: Vec<_> = labelled.try_collect().await?;
    states.retain(|state| state.phase != Phase::Deleted && selector.matches(&state.labels));
    Ok(states.into_iter().map(|state| state.target).collect())
}

/// A cluster that the server has only just heard of has no labels until it is read.
async fn with_labels(state: State, client: &Client) -> Result<State> {
    let is_unread = |state: &State| {
        state.kind == Kind::Gke && state.verified && state.uid.is_none() && state.phase != Phase::Deleted
    };
    if !is_unread(&state) {
        return Ok(state);
    }
    let state = client.wait(&state.target, &WaitOptions::default(), Default::default(), |_| ()).await?.status.state;
    if is_unread(&state) {
        bail!(
            "cannot tell the labels of {}, which the server has not been able to read: {}",
            state.target,
            state.summary
        );
    }
    Ok(state)
}
