//! `allclear demo`: the example incidents, posted over HTTP to a real service whose clock is wound forward.

mod incident;
mod outlet;
mod server;

use std::{
    io::{self, IsTerminal, Write},
    net::SocketAddr,
    process::ExitCode,
    time::Duration,
};

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use self::{
    incident::{Beat, Incident},
    outlet::{Outlet, OutletArgs},
    server::DemoServer,
};
use crate::{
    cli::{args::values::parse_address, exit::usage, signals::stop_on_signal},
    engine::Clock,
    model::{Notice, Outcome, show_duration},
    policy::Policy,
};

/// Between lines on a terminal, so that the story can be followed.
const PAUSE: Duration = Duration::from_millis(150);

#[derive(clap::Args)]
pub struct DemoArgs {
    /// Keep serving afterwards, so that you can open the status page
    #[arg(long)]
    keep: bool,

    /// Where to listen, on loopback [default: a free port]
    #[arg(long, value_name = "ADDR", value_parser = parse_address)]
    listen: Option<SocketAddr>,

    #[command(flatten)]
    outlet: OutletArgs,
}

pub async fn run(args: DemoArgs) -> Result<ExitCode> {
    let address = args.listen.unwrap_or(([127, 0, 0, 1], 0).into());
    if !address.ip().is_loopback() {
        return Err(usage("the demo has no token, so --listen must be a loopback address such as 127.0.0.1:8080"));
    }
    let outlet = args.outlet.open().await?;
    let incidents = incident::ending_at(Clock::system().now())?;
    let mut server = DemoServer::open(address, incidents[0].start()).await?;
    let quiet = Policy::default().base.quiet;
    say(&format!(
        "allclear is serving on {}. The demo posts it GKE audit-log entries, and winds its clock forward.\n\
         Beside it stands a poller, which says ready whenever the last operation is done.",
        server.url
    ))?;
    for (number, incident) in (1..).zip(&incidents) {
        say(&format!("\n{number}. {}\n", incident.title))?;
        play(incident, &mut server, &outlet, quiet).await?;
        say(&format!("\n   {}", incident.moral))?;
    }
    say("\nThat was judged from events alone. With --project, every ready also rests on a read of Google's API.")?;
    if args.keep {
        let stop = stop_on_signal()?;
        say(&format!("The status page is at {}/ until you press Ctrl-C.", server.url))?;
        server.keep_serving(stop).await?;
    } else {
        say("Next: `allclear demo --keep` shows this on the status page, and `allclear replay` takes your own logs.")?;
    }
    Ok(ExitCode::SUCCESS)
}

async fn play(incident: &Incident, server: &mut DemoServer, outlet: &Outlet, quiet: SignedDuration) -> Result<()> {
    let script = Script { start: incident.start(), outlet };
    for (index, beat) in incident.beats.iter().enumerate() {
        script.notices(server.wind_to(beat.time, &beat.operation.target).await?).await?;
        script.line(beat.time, "GKE", &beat.telling()).await?;
        let notices = server.post(&beat.entry, &beat.operation.target).await?;
        if let Some(remark) = poller_remark(beat, incident.beats.get(index + 1), quiet) {
            script.line(beat.time, "poller", &remark).await?;
        }
        script.notices(notices).await?;
        if index + 1 == incident.beats.len() {
            script.notices(server.wind_to(beat.time + quiet, &beat.operation.target).await?).await?;
        }
    }
    Ok(())
}

fn poller_remark(beat: &Beat, next: Option<&Beat>, quiet: SignedDuration) -> Option<String> {
    Some(match (beat.operation.outcome, next) {
        (Outcome::Succeeded, Some(next)) => {
            format!("ready! Wrong: more work starts {} later", show_duration(next.time.duration_since(beat.time)))
        }
        (Outcome::Succeeded, None) => {
            format!("ready! Right at last, but only {} of quiet can show that", show_duration(quiet))
        }
        (Outcome::Failed, _) => "ready! Wrong: an operation that fails is DONE too".to_owned(),
        _ => return None,
    })
}

/// Prints lines with the time since the incident began, and sends each notice on.
struct Script<'a> {
    outlet: &'a Outlet,
    start: Timestamp,
}

impl Script<'_> {
    async fn line(&self, time: Timestamp, speaker: &str, text: &str) -> Result<()> {
        if io::stdout().is_terminal() {
            tokio::time::sleep(PAUSE).await;
        }
        let seconds = time.duration_since(self.start).as_secs();
        say(&format!("   {:02}:{:02}  {speaker:<8}  {text}", seconds / 60, seconds % 60))
    }

    async fn notices(&self, notices: Vec<Notice>) -> Result<()> {
        for notice @ Notice { event, state, .. } in &notices {
            self.line(state.time, "allclear", &format!("==> {}: {}", event.as_str(), state.summary)).await?;
            for problem in &state.problems {
                let (reason, cause) = (problem.reason.as_str(), problem.cause.as_str());
                say(&format!("{:24}{reason}, cause {cause}\n{:24}{}", "", "", problem.hint))?;
            }
            self.outlet.send(notice).await?;
        }
        Ok(())
    }
}

fn say(text: &str) -> Result<()> {
    Ok(writeln!(io::stdout(), "{text}")?)
}
