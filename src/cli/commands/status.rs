//! `allclear status`

use std::{
    io::{self, Write},
    process::ExitCode,
};

use anyhow::{Result, bail};

use crate::{
    cli::{
        args::{
            naming::{Naming, Scope, or_gcloud_project},
            source::{Source, SourceArgs},
            values::one_of,
        },
        direct::{Direct, Survey},
        exit::{self, usage},
        output::{Format, Paint, Table, harmless, json, remark, words},
    },
    client::Client,
    model::{Phase, Selector, State, Status, Target},
};

/// `history` has the rest.
const OPERATIONS_SHOWN: usize = 5;

#[derive(clap::Args)]
#[command(mut_arg("project", |project| project.help("The project of a bare name; with no target, the projects to list")))]
pub struct Args {
    #[command(flatten)]
    naming: Naming,

    /// List only the targets in this phase
    #[arg(long, conflicts_with_all = ["target", "context"], value_parser = one_of(&Phase::ALL, Phase::as_str))]
    phase: Option<Phase>,

    /// List only the targets whose labels match, as in env=prod,wave!=2,team,!canary
    #[arg(short = 'l', long, conflicts_with_all = ["target", "context"])]
    selector: Option<Selector>,

    #[arg(long, default_value = "text", help = "How to print it")]
    format: Format,

    #[command(flatten)]
    source: SourceArgs,
}

pub async fn run(Args { naming, phase, selector, format, source }: Args) -> Result<ExitCode> {
    let (scope, source) = (naming.scope()?, source.choose()?);
    match scope {
        Scope::One(name) => one(&name.resolve(&source).await?, source, format).await,
        Scope::Fleet(projects) => {
            fleet(or_gcloud_project(projects, &source)?, phase, selector.as_ref(), source, format).await
        }
    }
}

async fn one(target: &Target, source: Source, format: Format) -> Result<ExitCode> {
    let is_remembered = matches!(source, Source::Server(_));
    let found = match source {
        Source::Server(client) => client.status(target).await?,
        Source::Google(policy) => {
            let direct = Direct::connect(vec![target.project().to_owned()], *policy).await?;
            direct.look(target).await?
        }
    };
    let Some(status) = found else {
        remark(format!(
            "{target} was not found{}.",
            if is_remembered { ": no event or sweep has shown it" } else { "" }
        ));
        return Ok(exit::ABSENT.into());
    };
    let text = match format {
        Format::Json => json(&status)?,
        Format::Text => in_words(&status, is_remembered, Paint::for_stream(&io::stdout())).join("\n"),
    };
    writeln!(io::stdout(), "{text}")?;
    Ok(ExitCode::SUCCESS)
}

/// Only a server knows how long a target has been in its phase.
fn in_words(status: &Status, is_remembered: bool, paint: Paint) -> Vec<String> {
    let state = &status.state;
    let age = if is_remembered { format!(", for {}", age(state)) } else { String::new() };
    let muted = if state.muted { " (muted)" } else { "" };
    let mut lines = vec![format!("{} is {}{muted}{age}.", state.target, words::phase(state.phase, paint))];
    lines.extend(words::findings(state, paint));
    lines.extend(words::conditions(status, paint));
    lines.extend(status.pools.iter().map(|pool| {
        let size = pool.size.map(|size| format!("{size} node{}", if size == 1 { "" } else { "s" }));
        let facts: Vec<_> = [Some(pool.status.clone()), pool.version.clone(), size].into_iter().flatten().collect();
        words::field("Pool", &harmless(format!("{}: {}", pool.name, facts.join(", "))), paint)
    }));
    lines.extend(state.operations.iter().take(OPERATIONS_SHOWN).map(|operation| {
        let by = operation.actor_name().map(|actor| format!(" by {actor}")).unwrap_or_default();
        let what = harmless(format!("{}  {}{by}", words::moment(operation.time()), operation.title()));
        words::field("Operation", &format!("{what}: {}", words::outcome(operation.outcome, paint)), paint)
    }));
    let labels: Vec<_> = state.labels.iter().map(|(key, value)| format!("{key}={value}")).collect();
    let facts = [
        ("Muted", words::mute(state)),
        ("Version", state.version.clone()),
        ("Labels", (!labels.is_empty()).then(|| labels.join(", "))),
        ("Last read", state.checked_at.filter(|_| is_remembered).map(words::moment)),
        ("Next look", status.next_check.filter(|_| is_remembered).map(words::moment)),
    ];
    lines.extend(facts.into_iter().filter_map(|(label, fact)| Some(words::field(label, &harmless(fact?), paint))));
    lines.extend(words::caveat(state, paint));
    lines
}

async fn fleet(
    projects: Vec<String>,
    phase: Option<Phase>,
    selector: Option<&Selector>,
    source: Source,
    format: Format,
) -> Result<ExitCode> {
    let is_remembered = matches!(source, Source::Server(_));
    let Survey { mut statuses, gaps } = match source {
        Source::Server(client) => listed(&client, &projects, phase).await?,
        Source::Google(_) if projects.is_empty() => {
            return Err(usage("name a target, or pass --project to list a project, or --server to list its fleet"));
        }
        Source::Google(policy) => Direct::connect(projects, *policy).await?.survey().await?,
    };
    if statuses.is_empty() && !gaps.is_empty() {
        bail!("{}", gaps.join("; "));
    }
    statuses.retain(|status| phase.is_none_or(|phase| status.state.phase == phase));
    statuses.retain(|status| selector.is_none_or(|selector| selector.matches(&status.state.labels)));
    statuses.sort_by_cached_key(|Status { state, .. }| (state.phase, state.muted, state.target.clone()));
    match format {
        Format::Json => writeln!(io::stdout(), "{}", json(&statuses)?)?,
        Format::Text => table(&statuses, is_remembered)?,
    }
    match selector {
        Some(selector) if statuses.is_empty() => remark(format!("No target matches {selector}.")),
        _ => remark(tally(&statuses)),
    }
    if statuses.iter().any(|status| !status.state.verified) {
        remark(words::UNVERIFIED);
    }
    if !gaps.is_empty() {
        bail!("the list is not complete: {}", gaps.join("; "));
    }
    Ok(ExitCode::SUCCESS)
}

async fn listed(client: &Client, projects: &[String], phase: Option<Phase>) -> Result<Survey> {
    let mut statuses = Vec::new();
    let unwatched = client.statuses(projects, phase, |status| statuses.push(status)).await?;
    let gap = |project| format!("project {project} is not watched; add its id to the server's --project");
    Ok(Survey { statuses, gaps: unwatched.iter().map(gap).collect() })
}

fn table(statuses: &[Status], is_remembered: bool) -> io::Result<()> {
    let paint = Paint::for_stream(&io::stdout());
    let rows = statuses.iter().map(|Status { state, .. }| {
        vec![
            words::phase(state.phase, paint) + if state.muted { " (muted)" } else { "" },
            state.name.clone(),
            state.kind.as_str().to_owned(),
            state.project.clone(),
            state.location.clone(),
            if is_remembered { age(state) } else { "-".to_owned() },
            harmless(&state.summary),
        ]
    });
    Table::new(&["PHASE", "NAME", "KIND", "PROJECT", "LOCATION", "FOR", "SUMMARY"], paint)
        .write(&mut io::stdout(), rows)
}

fn tally(statuses: &[Status]) -> String {
    let phases = statuses.chunk_by(|a, b| a.state.phase == b.state.phase);
    let counts: Vec<_> = phases.map(|same| format!("{} {}", same.len(), same[0].state.phase.as_str())).collect();
    if counts.is_empty() {
        "No targets. A server lists only the projects that it watches, by id.".to_owned()
    } else {
        format!("{}.", counts.join(", "))
    }
}

fn age(state: &State) -> String {
    words::whole_seconds(state.time.duration_since(state.since))
}
