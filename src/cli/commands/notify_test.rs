//! `allclear notify-test`: pages one receiver about a cluster that does not exist, and then says that it is over.

use std::{
    io::{self, Write},
    process::ExitCode,
};

use anyhow::{Context, Result, anyhow};
use jiff::Timestamp;

use crate::{
    cli::{args::policy::PolicyArgs, exit::usage},
    engine::{Clock, Courier, Undelivered},
    google::Credentials,
    model::{Event, Kind, Notice, Phase, Problem, Reason, State, Target, Trigger},
    notify::{Addresses, CallbackOrigins, HttpCourier},
    policy::{Channel, Policy},
    rules::{Record, SEND_LIMIT},
};

#[derive(clap::Args)]
pub struct Args {
    /// The name of a [[notify]] entry in the policy
    name: String,

    #[command(flatten)]
    policy: PolicyArgs,
}

pub async fn run(Args { name, policy }: Args) -> Result<ExitCode> {
    let (policy, clock) = (policy.load()?, Clock::system());
    let Some(receiver) = policy.receivers.iter().find(|receiver| receiver.name == name) else {
        let names: Vec<_> = policy.receivers.iter().map(|receiver| receiver.name.as_str()).collect();
        let known = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
        return Err(usage(format!("the policy has no [[notify]] entry named {name:?}; it has {known}")));
    };
    let (addresses, origins) = (Addresses::from_env([receiver])?, CallbackOrigins::new(Vec::new(), None));
    let courier = HttpCourier::new(addresses, origins, Credentials::from_env(), clock.clone())?;
    let [stuck, ready] = samples(&policy, clock.now())?;
    send(&courier, &name, &stuck).await.with_context(|| format!("cannot reach {name}"))?;
    let mut said = format!("{name} has taken a sample {}", stuck.event.as_str());
    if matches!(receiver.channel, Channel::PagerDuty { .. }) {
        send(&courier, &name, &ready).await.context("the sample's incident is open, and must be resolved by hand")?;
        said.push_str(", and its incident has been resolved");
    }
    writeln!(io::stdout(), "{said}.")?;
    Ok(ExitCode::SUCCESS)
}

async fn send(courier: &HttpCourier, name: &str, notice: &Notice) -> Result<()> {
    let answer = tokio::time::timeout(SEND_LIMIT.unsigned_abs(), courier.page(name, notice)).await;
    answer.map_err(|_| anyhow!("it gave no answer in {SEND_LIMIT:#}"))?.map_err(|undelivered| match undelivered {
        Undelivered::ForGood(why) => anyhow!(why),
        Undelivered::ForNow(setback) => anyhow!(setback.why),
    })
}

fn samples(policy: &Policy, now: Timestamp) -> Result<[Notice; 2]> {
    let target = Target::new(Kind::Gke, "example", "us-central1", "allclear-notify-test")?;
    let blank = State { muted: false, ..Record::new(target, now).status(&policy.base, now).state };
    let problem = Problem {
        hint: "Nothing needs doing: allclear notify-test sent this.".to_owned(),
        ..Problem::new(Reason::InstancesFailing, None, "This is a test", "ZONE_RESOURCE_POOL_EXHAUSTED")
    };
    let summary = problem.summary.clone();
    let stuck = State { sequence: 1, phase: Phase::Stuck, summary, problems: vec![problem], ..blank.clone() };
    let ready = State { sequence: 2, phase: Phase::Ready, trigger: Some(Trigger::Recovered), ..blank };
    Ok([Notice::new(Event::Stuck, stuck), Notice::new(Event::Ready, ready)])
}
