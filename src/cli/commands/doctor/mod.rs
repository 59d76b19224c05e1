//! `allclear doctor`: checks an installation with the settings of `serve`. It changes nothing and publishes nothing.

mod flow;
mod kubernetes;
mod receivers;
mod report;
mod store;

use std::process::ExitCode;

use anyhow::Result;
use futures::{StreamExt, stream};

use self::{
    flow::Flow,
    report::{Finding, Report},
};
use crate::cli::args::settings::SettingsArgs;
use crate::{
    app::{Settings, StoreChoice},
    engine::{Clock, error_chain},
    environment::variable,
    google::{Credentials, Endpoints, GoogleObserver, Inspector, PubSubEndpoint},
};

/// How many projects are checked at a time.
const CONCURRENCY: usize = 8;

pub async fn run(args: SettingsArgs) -> Result<ExitCode> {
    let mut report = Report::default();
    match args.load() {
        Ok(settings) => {
            report.add("settings", Finding::Sound("they and the policy are valid".to_owned()));
            examine(&settings, &mut report).await?;
        }
        Err(error) => report.add("settings", Finding::Fault(format!("{error:#}"))),
    }
    Ok(report.conclude())
}

async fn examine(settings: &Settings, report: &mut Report) -> Result<()> {
    let (credentials, pubsub) = (Credentials::from_env(), PubSubEndpoint::from_env());
    if needs_credentials(settings, &pubsub) {
        if let Err(error) = credentials.access_token().await {
            report.add("credentials", Finding::Fault(error.to_string()));
            report.add("the rest", Finding::unchecked("it needs credentials"));
            return Ok(());
        }
        report.add("credentials", Finding::Sound(format!("from {credentials}; what follows holds for them alone")));
    }
    let (finding, store) = store::check(settings, &credentials).await;
    report.add("store", finding);
    let inspector = Inspector::new(&credentials)?;
    check_topics(settings, &inspector, &pubsub, report).await;
    check_queue(settings, &inspector, report).await;
    receivers::check(&settings.config.policy, store.as_deref(), report).await;
    let flow = match store {
        Some(store) => Some(Flow::new(store, settings).await?),
        None => None,
    };
    check_projects(settings, &credentials, flow.as_ref(), report).await;
    Ok(())
}

fn needs_credentials(settings: &Settings, pubsub: &PubSubEndpoint) -> bool {
    let has_emulator = variable("FIRESTORE_EMULATOR_HOST").is_some();
    !settings.config.projects.is_empty()
        || settings.queue.is_some()
        || settings.topics.is_some() && matches!(pubsub, PubSubEndpoint::Google(_))
        || matches!(settings.store, StoreChoice::Firestore { .. }) && !has_emulator
}

async fn check_topics(settings: &Settings, inspector: &Inspector, pubsub: &PubSubEndpoint, report: &mut Report) {
    let Some(topics) = &settings.topics else {
        return report.add("topic", Finding::Note("none, so notices go to standard output".to_owned()));
    };
    let audit = topics.audit.iter().map(|topic| ("audit topic", topic));
    for (subject, topic) in [("topic", &topics.notices)].into_iter().chain(audit) {
        report.add(subject, Finding::of(inspector.topic(pubsub, topic).await, format!("can publish to {topic}")));
    }
}

async fn check_queue(settings: &Settings, inspector: &Inspector, report: &mut Report) {
    let Some(queue) = &settings.queue else {
        return report.add("queue", Finding::Note("none, so timers and the sweep run in process".to_owned()));
    };
    report.add("queue", Finding::of(inspector.queue(queue).await, format!("can add tasks to {}", queue.name)));
    report.add("invoker", Finding::of(inspector.invoker(queue).await, format!("can act as {}", queue.invoker)));
}

async fn check_projects(settings: &Settings, credentials: &Credentials, flow: Option<&Flow>, report: &mut Report) {
    let (mut ids, mut observer) = (settings.config.projects.clone(), None);
    if ids.is_empty() {
        report.add("projects", Finding::Note("none, so no Google API is read and no ready is verified".to_owned()));
        ids = flow.map(Flow::project_ids).unwrap_or_default();
    } else {
        match GoogleObserver::new(credentials, Endpoints::from_env(), Clock::system()) {
            Ok(built) => observer = Some(built),
            Err(error) => report.add("projects", Finding::Fault(error_chain(&error))),
        }
    }
    let mut checks =
        stream::iter(&ids).map(|id| check_project(id, settings, observer.as_ref(), flow)).buffered(CONCURRENCY);
    while let Some(findings) = checks.next().await {
        findings.into_iter().for_each(|(subject, finding)| report.add(&subject, finding));
    }
}

async fn check_project(
    id: &str,
    settings: &Settings,
    observer: Option<&GoogleObserver>,
    flow: Option<&Flow>,
) -> Vec<(String, Finding)> {
    let (mut findings, mut listing) = (Vec::new(), None);
    if let Some(observer) = observer {
        let finding = observer.survey(id).await.map_or_else(Finding::Fault, |listed| {
            let (clusters, groups) =
                (listed.clusters.len(), listed.groups.keys().filter(|g| !g.belongs_to_gke()).count());
            listing = Some(listed);
            Finding::Sound(format!("can read its clusters ({clusters}), standalone groups ({groups}) and operations"))
        });
        findings.push((format!("project {id}"), finding));
        if let Some(listing) = &listing {
            findings.extend(kubernetes::check(observer, listing, &settings.config.policy).await);
        }
    }
    let flowing = match flow {
        Some(flow) => flow.check(id, listing.as_ref()).await,
        None => Ok(vec![("events", Finding::unchecked("there is no store to look in"))]),
    };
    let flowing = flowing.unwrap_or_else(|error| vec![("events", Finding::Fault(error_chain(&error)))]);
    findings.extend(flowing.into_iter().map(|(subject, finding)| (format!("{subject} of {id}"), finding)));
    findings
}
