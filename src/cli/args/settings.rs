//! The flags of the service, and the combinations of them that are refused.

use std::net::{Ipv4Addr, SocketAddr};

use anyhow::{Result, bail};
use jiff::SignedDuration;

use super::{
    policy::PolicyArgs,
    values::{parse_address, parse_store, resource_name},
};
use crate::{
    app::{Settings, StoreChoice, Topics},
    cli::exit::usage,
    client::Server,
    engine::Config,
    environment::{is_on_cloud_run, not_blank, variable},
    google::Queue,
    http::{Access, Muters, Role},
    model::{checked_part, is_project_number, parse_duration},
    notify::{Addresses, CallbackOrigins, Origin},
};

const DEFAULT_PORT: u16 = 8080;

#[derive(clap::Args)]
pub struct SettingsArgs {
    /// Where to listen [default: 127.0.0.1:8080; on Cloud Run, 0.0.0.0:$PORT]
    #[arg(long, env = "ALLCLEAR_LISTEN", value_name = "ADDR", value_parser = parse_address)]
    listen: Option<SocketAddr>,

    /// Where to keep state: sqlite:FILE or firestore:PROJECT[/DATABASE]
    #[arg(long, env = "ALLCLEAR_STORE", default_value = "sqlite:allclear.db", value_parser = parse_store)]
    store: StoreChoice,

    /// A project to watch and verify; repeat it or use commas. With none, no Google API is read
    #[arg(long, env = "ALLCLEAR_PROJECT", value_name = "ID", value_delimiter = ',')]
    project: Vec<String>,

    /// Publish notices to projects/P/topics/T, instead of standard output
    #[arg(long, env = "ALLCLEAR_TOPIC")]
    topic: Option<String>,

    /// Also publish each finished or rejected operation to projects/P/topics/T
    #[arg(long, env = "ALLCLEAR_AUDIT_TOPIC", value_name = "TOPIC")]
    audit_topic: Option<String>,

    /// Keep timers in projects/P/locations/L/queues/Q, instead of in process
    #[arg(long, env = "ALLCLEAR_QUEUE")]
    queue: Option<String>,

    /// The URL at which tasks reach the ingest routes
    #[arg(long, env = "ALLCLEAR_SELF_URL", value_name = "URL")]
    self_url: Option<String>,

    /// The service account that tasks call as
    #[arg(long, env = "ALLCLEAR_INVOKER", value_name = "EMAIL")]
    invoker: Option<String>,

    /// Which routes to serve
    #[arg(long, env = "ALLCLEAR_ROLE", value_enum, default_value_t)]
    role: Role,

    /// A bearer token that callers must send; needed to listen beyond loopback outside Cloud Run
    #[arg(long, env = "ALLCLEAR_TOKEN", value_name = "SECRET", hide_env_values = true)]
    token: Option<String>,

    /// How long the audit trail is kept, from when each row is written
    #[arg(long, env = "ALLCLEAR_RETENTION", default_value = "400d", value_name = "DURATION", value_parser = parse_duration)]
    retention: SignedDuration,

    /// Where people reach the status page, for the links in notices and pages
    #[arg(long, env = "ALLCLEAR_PUBLIC_URL", value_name = "URL")]
    public_url: Option<Server>,

    /// The origins that stored waits may have called [default: that of Cloud Workflows]
    #[arg(long, env = "ALLCLEAR_CALLBACK_ORIGINS", value_name = "URL,…", value_delimiter = ',')]
    callback_origins: Vec<Origin>,

    /// Where Cloud Workflows is, and so the one origin that is sent Google's access token
    #[arg(long, env = "ALLCLEAR_WORKFLOWS_ENDPOINT", value_name = "URL", hide = true)]
    workflows_endpoint: Option<Origin>,

    /// Who may mute and unmute, on Cloud Run; elsewhere every caller may
    #[arg(long, env = "ALLCLEAR_MUTERS", value_name = "EMAIL,…", value_delimiter = ',')]
    muters: Vec<String>,

    #[command(flatten)]
    policy: PolicyArgs,
}

impl SettingsArgs {
    /// Checks the flags against each other and against where we run.
    pub fn load(self) -> Result<Settings> {
        let on_cloud_run = is_on_cloud_run();
        let listen = match self.listen {
            Some(address) => address,
            None if on_cloud_run => (Ipv4Addr::UNSPECIFIED, cloud_run_port()?).into(),
            None => (Ipv4Addr::LOCALHOST, DEFAULT_PORT).into(),
        };
        let (policy, muters) = (self.policy.load()?, muters(self.muters, on_cloud_run)?);
        let [queue, self_url, invoker, topic, audit_topic, token] =
            [self.queue, self.self_url, self.invoker, self.topic, self.audit_topic, self.token]
                .map(|flag| flag.and_then(not_blank));
        let queue = checked_queue(queue, self_url, invoker)?;
        let (projects, topics) = (projects(self.project)?, topics(topic, audit_topic)?);
        let gets_timers = self.role != Role::Api || queue.is_none();
        let export_trail = topics.as_ref().is_some_and(|topics| topics.audit.is_some());
        let settings = Settings {
            listen,
            access: Access { role: self.role, token: token.map(Into::into), muters },
            store: self.store,
            topics,
            queue,
            addresses: Addresses::from_env(policy.receivers.iter().filter(|_| gets_timers))?,
            callback_origins: CallbackOrigins::new(self.callback_origins, self.workflows_endpoint),
            public_url: self.public_url.map(|url| url.to_string()),
            config: Config { policy, projects, retention: self.retention, export_trail },
        };
        if settings.config.projects.is_empty() && settings.config.policy.reads_kubernetes() {
            return Err(usage(
                "looking inside Kubernetes needs --project, since only GKE's API says where a cluster is",
            ));
        }
        if self.retention.is_zero() {
            return Err(usage("--retention must be longer than 0s"));
        }
        if settings.queue.is_some() && settings.access.token.is_some() && self.role != Role::Api {
            return Err(usage(
                "--token cannot go with --queue: Cloud Tasks sends an ID token, so every timer would be refused",
            ));
        }
        if on_cloud_run {
            refuse_to_lose_state(&settings)?;
        } else if !listen.ip().is_loopback() && settings.access.token.is_none() {
            bail!("listening on {listen} needs --token, or anyone who can reach it could forge a ready");
        }
        Ok(settings)
    }
}

fn refuse_to_lose_state(settings: &Settings) -> Result<()> {
    let needs = [
        (settings.config.projects.is_empty(), "--project, or no ready is verified"),
        (matches!(settings.store, StoreChoice::Sqlite(_)), "--store firestore:PROJECT, since its disk does not last"),
        (settings.topics.is_none(), "--topic, since nobody reads its standard output"),
        (settings.queue.is_none(), "--queue, --self-url and --invoker, since it has no CPU between requests"),
    ];
    let missing: Vec<_> = needs.iter().filter(|(is_missing, _)| *is_missing).map(|(_, what)| *what).collect();
    if !missing.is_empty() {
        bail!("on Cloud Run allclear needs {}", missing.join("; and "));
    }
    Ok(())
}

fn cloud_run_port() -> Result<u16> {
    let Some(port) = variable("PORT") else { return Ok(DEFAULT_PORT) };
    port.parse().map_err(|_| usage(format!("PORT is {port:?}, which is not a port")))
}

/// Checks the ids that were given to `--project`.
pub fn projects(written: Vec<String>) -> Result<Vec<String>> {
    let mut projects = Vec::new();
    for project in written.into_iter().filter_map(not_blank) {
        if is_project_number(&project) {
            return Err(usage(format!("--project takes a project's id, and {project} is a number")));
        }
        let project = checked_part("project", &project).map_err(|error| usage(format!("--project: {error}")))?;
        projects.push(project.to_ascii_lowercase());
    }
    projects.sort_unstable();
    projects.dedup();
    Ok(projects)
}

fn muters(written: Vec<String>, on_cloud_run: bool) -> Result<Muters> {
    let muters: Vec<_> = written.into_iter().filter_map(not_blank).collect();
    match muters.iter().find(|muter| !muter.contains('@') || muter.contains([':', '*', ' '])) {
        Some(muter) => Err(usage(format!("--muters takes plain email addresses, not {muter:?}"))),
        None if on_cloud_run => Ok(Muters::OnCloudRun(muters)),
        None if muters.is_empty() => Ok(Muters::AnyCaller),
        None => Err(usage("--muters works only on Cloud Run, which checks who is calling; elsewhere use --token")),
    }
}

fn topics(notices: Option<String>, audit: Option<String>) -> Result<Option<Topics>> {
    let checked = |flag, name| resource_name(flag, name, "projects/P/topics/T");
    match (notices, audit) {
        (None, None) => Ok(None),
        (None, Some(_)) => Err(usage("--audit-topic needs --topic")),
        (Some(notices), audit) => Ok(Some(Topics {
            notices: checked("--topic", notices)?,
            audit: audit.map(|audit| checked("--audit-topic", audit)).transpose()?,
        })),
    }
}

fn checked_queue(queue: Option<String>, self_url: Option<String>, invoker: Option<String>) -> Result<Option<Queue>> {
    match (queue, self_url, invoker) {
        (None, None, None) => Ok(None),
        (Some(_), Some(_), Some(invoker)) if !invoker.contains('@') => {
            Err(usage(format!("--invoker takes a service account's email, not {invoker:?}")))
        }
        (Some(queue), Some(self_url), Some(invoker)) => {
            let queue = resource_name("--queue", queue, "projects/P/locations/L/queues/Q")?;
            Ok(Some(Queue::from_env(&queue, &self_url, &invoker)))
        }
        _ => Err(usage("--queue, --self-url and --invoker go together: give all three, or none")),
    }
}
