//! `allclear mute` and `allclear unmute`

use std::{
    io::{self, Write},
    process::ExitCode,
};

use anyhow::Result;
use jiff::SignedDuration;

use crate::{
    api::{MuteRequest, UnmuteQuery},
    cli::{
        args::{connection::Connection, naming::Naming},
        exit,
        output::{Format, json, remark, words},
    },
    client::Client,
    model::{Status, Target},
};

#[derive(clap::Args)]
pub struct MuteArgs {
    /// How long nobody is paged for it; at most 90d
    #[arg(long = "for", value_name = "DURATION", value_parser = MuteRequest::parse_length)]
    length: SignedDuration,

    /// Why, for whoever looks next
    #[arg(long, value_name = "TEXT", value_parser = MuteRequest::parse_reason)]
    reason: String,

    #[command(flatten)]
    common: UnmuteArgs,
}

#[derive(clap::Args)]
pub struct UnmuteArgs {
    #[command(flatten)]
    naming: Naming,

    /// Who you are, for the trail; on Cloud Run your token says so instead
    #[arg(long, env = "USER", value_name = "NAME")]
    by: Option<String>,

    /// How to print the status
    #[arg(long, default_value = "text")]
    format: Format,

    #[command(flatten)]
    connection: Connection,
}

pub async fn mute(MuteArgs { length, reason, common }: MuteArgs) -> Result<ExitCode> {
    let (client, target) = locate(&common.naming, common.connection).await?;
    let request = MuteRequest { length: Some(length), reason: Some(reason), by: common.by };
    conclude(&target, client.mute(&target, &request).await?, common.format)
}

pub async fn unmute(UnmuteArgs { naming, by, format, connection }: UnmuteArgs) -> Result<ExitCode> {
    let (client, target) = locate(&naming, connection).await?;
    conclude(&target, client.unmute(&target, &UnmuteQuery { by }).await?, format)
}

async fn locate(naming: &Naming, connection: Connection) -> Result<(Client, Target)> {
    let (name, client) = (naming.one()?, connection.required_client("mutes")?);
    let target = name.resolve_on(&client).await?;
    Ok((client, target))
}

fn conclude(target: &Target, status: Option<Status>, format: Format) -> Result<ExitCode> {
    let Some(status) = status else {
        remark(format!("{target} was not found: no event or sweep has shown it."));
        return Ok(exit::ABSENT.into());
    };
    let text = match (format, words::mute(&status.state)) {
        (Format::Json, _) => json(&status)?,
        (Format::Text, Some(how)) => format!("{target} is muted {how}"),
        (Format::Text, None) => format!("{target} is not muted."),
    };
    writeln!(io::stdout(), "{text}")?;
    Ok(ExitCode::SUCCESS)
}
