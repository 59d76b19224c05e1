//! `allclear doctor`: checks an installation with the settings of `serve`. It changes nothing and publishes nothing.

mod checklist;
mod flow;
mod kubernetes;
mod receivers;
mod store;

use std::process::ExitCode;

use anyhow::Result;
use futures::{StreamExt, stream};

use self::{
    checklist::{Checklist, Diagnosis},
    flow::Flow,
};
use crate::{
    app::{Settings, StoreChoice},
    cli::args::settings::SettingsArgs,
    engine::{Clock, error_chain},
    environment::variable,
    google::{Credentials, Endpoints, GoogleObserver, Inspector, PubSubEndpoint},
};

/// How many projects are checked at a time.
const CONCURRENCY: usize = 8;

pub async fn run(args: SettingsArgs) -> Result<ExitCode> {
    let mut checklist = Checklist::default();
    match args.load() {
        Ok(settings) => {
            checklist.add("settings", Diagnosis::Sound("they and the policy are valid".to_owned()));
            examine(&settings, &mut checklist).await?;
        }
        Err(error) => checklist.add("settings", Diagnosis::Fault(format!("{error:#}"))),
    }
    Ok(checklist.conclude())
}

async fn examine(settings: &Settings, checklist: &mut Checklist) -> Result<()> {
    let (credentials, pubsub) = (Credentials::from_env(), PubSubEndpoint::from_env());
    if needs_credentials(settings, &pubsub) {
        if let Err(error) = credentials.access_token().await {
            checklist.add("credentials", Diagnosis::Fault(error.to_string()));
            checklist.add("the rest", Diagnosis::unchecked("it needs credentials"));
            return Ok(());
        }
        checklist
            .add("credentials", Diagnosis::Sound(format!("from {credentials}; what follows holds for them alone")));
    }
    let (diagnosis, store) = store::check(settings, &credentials).await;
    checklist.add("store", diagnosis);
    let inspector = Inspector::new(&credentials)?;
    check_topics(settings, &inspector, &pubsub, checklist).await;
    check_queue(settings, &inspector, checklist).await;
    receivers::check(&settings.config.policy, store.as_deref(), checklist).await;
    let flow = match store {
        Some(store) => Some(Flow::new(store, settings).await?),
        None => None,
    };
    check_projects(settings, &credentials, flow.as_ref(), checklist).await;
    Ok(())
}

fn needs_credentials(settings: &Settings, pubsub: &PubSubEndpoint) -> bool {
    let has_emulator = variable("FIRESTORE_EMULATOR_HOST").is_some();
    !settings.config.projects.is_empty()
        || settings.queue.is_some()
        || settings.topics.is_some() && matches!(pubsub, PubSubEndpoint::Google(_))
        || matches!(settings.store, StoreChoice::Firestore { .. }) && !has_emulator
}

async fn check_topics(settings: &Settings, inspector: &Inspector, pubsub: &PubSubEndpoint, checklist: &mut Checklist) {
    let Some(topics) = &settings.topics else {
        return checklist.add("topic", Diagnosis::Note("none, so notices go to standard output".to_owned()));
    };
    let audit = topics.audit.iter().map(|topic| ("audit topic", topic));
    for (subject, topic) in [("topic", &topics.notices)].into_iter().chain(audit) {
        checklist.add(subject, Diagnosis::of(inspector.topic(pubsub, topic).await, format!("can publish to {topic}")));
    }
}

async fn check_queue(settings: &Settings, inspector: &Inspector, checklist: &mut Checklist) {
    let Some(queue) = &settings.queue else {
        return checklist.add("queue", Diagnosis::Note("none, so timers and the sweep run in process".to_owned()));
    };
    checklist.add("queue", Diagnosis::of(inspector.queue(queue).await, format!("can add tasks to {}", queue.name)));
    checklist.add("invoker", Diagnosis::of(inspector.invoker(queue).await, format!("can act as {}", queue.invoker)));
}

async fn check_projects(
    settings: &Settings,
    credentials: &Credentials,
    flow: Option<&Flow>,
    checklist: &mut Checklist,
) {
    let (mut ids, mut observer) = (settings.config.projects.clone(), None);
    if ids.is_empty() {
        checklist
            .add("projects", Diagnosis::Note("none, so no Google API is read and no ready is verified".to_owned()));
        ids = flow.map(Flow::project_ids).unwrap_or_default();
    } else {
        match GoogleObserver::new(credentials, Endpoints::from_env(), Clock::system()) {
            Ok(built) => observer = Some(built),
            Err(error) => checklist.add("projects", Diagnosis::Fault(error_chain(&error))),
        }
    }
    let mut checks =
        stream::iter(&ids).map(|id| check_project(id, settings, observer.as_ref(), flow)).buffered(CONCURRENCY);
    while let Some(diagnoses) = checks.next().await {
        diagnoses.into_iter().for_each(|(subject, diagnosis)| checklist.add(&subject, diagnosis));
    }
}

async fn check_project(
    id: &str,
    settings: &Settings,
    observer: Option<&GoogleObserver>,
    flow: Option<&Flow>,
) -> Vec<(String, Diagnosis)> {
    let (mut diagnoses, mut listing) = (Vec::new(), None);
    if let Some(observer) = observer {
        let diagnosis = observer.survey(id).await.map_or_else(Diagnosis::Fault, |listed| {
            let (clusters, groups) =
                (listed.clusters.len(), listed.groups.keys().filter(|g| !g.belongs_to_gke()).count());
            listing = Some(listed);
            Diagnosis::Sound(format!("can read its clusters ({clusters}), standalone groups ({groups}) and operations"))
        });
        diagnoses.push((format!("project {id}"), diagnosis));
        if let Some(listing) = &listing {
            diagnoses.extend(kubernetes::check(observer, listing, &settings.config.policy).await);
        }
    }
    let flowing = match flow {
        Some(flow) => flow.check(id, listing.as_ref()).await,
        None => Ok(vec![("events", Diagnosis::unchecked("there is no store to look in"))]),
    };
    let flowing = flowing.unwrap_or_else(|error| vec![("events", Diagnosis::Fault(error_chain(&error)))]);
    diagnoses.extend(flowing.into_iter().map(|(subject, diagnosis)| (format!("{subject} of {id}"), diagnosis)));
    diagnoses
}
