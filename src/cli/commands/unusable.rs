//! `allclear unusable`

use std::{
    io::{self, Write},
    process::ExitCode,
};

use anyhow::Result;
use serde_json::Value;

use crate::{
    cli::{
        args::connection::Connection,
        exit,
        output::{Format, JsonArray, Paint, Table, harmless, json, remark, words},
    },
    client::Client,
    engine::Unusable,
};

#[derive(clap::Args)]
pub struct Args {
    /// Print this payload; without it, list them all
    #[arg(value_parser = hexadecimal)]
    id: Option<String>,

    /// How to print it
    #[arg(long, default_value = "text")]
    format: Format,

    #[command(flatten)]
    connection: Connection,
}

fn hexadecimal(text: &str) -> Result<String, &'static str> {
    let id = text.trim();
    let is_id = (1..=64).contains(&id.len()) && id.bytes().all(|b| b.is_ascii_hexdigit());
    if is_id { Ok(id.to_ascii_lowercase()) } else { Err("an id is hexadecimal, as `allclear unusable` lists it") }
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let client = args.connection.required_client("unusable payloads")?;
    let Some(id) = args.id else { return list(&client, args.format).await };
    let Some(unusable) = client.unusable(&id).await? else {
        remark(format!("The server keeps no payload {id}."));
        return Ok(exit::ABSENT.into());
    };
    let text = match args.format {
        Format::Json => json(&unusable)?,
        Format::Text => in_words(&unusable)?,
    };
    writeln!(io::stdout(), "{text}")?;
    Ok(ExitCode::SUCCESS)
}

fn in_words(Unusable { id, received, reason, payload }: &Unusable) -> io::Result<String> {
    let paint = Paint::for_stream(&io::stdout());
    let payload = match serde_json::from_str::<Value>(payload) {
        Ok(value) => json(&value)?.replace('\n', "\n            "),
        Err(_) => harmless(payload),
    };
    Ok([
        format!("Unusable payload {}", harmless(id)),
        words::field("Received", &words::moment(*received), paint),
        words::field("Reason", &harmless(reason), paint),
        words::field("Payload", &payload, paint),
    ]
    .join("\n"))
}

async fn list(client: &Client, format: Format) -> Result<ExitCode> {
    let out = &mut io::stdout();
    let (mut table, mut array) =
        (Table::new(&["RECEIVED", "ID", "REASON"], Paint::for_stream(out)), JsonArray::default());
    let cells = |kept: &Unusable| vec![words::moment(kept.received), harmless(&kept.id), harmless(&kept.reason)];
    let mut count = 0;
    let print = |payloads: Vec<Unusable>| {
        count += payloads.len();
        match format {
            Format::Text => table.write(out, payloads.iter().map(cells))?,
            Format::Json => array.write(out, &payloads)?,
        }
        Ok(())
    };
    client.unusables(print).await?;
    match format {
        Format::Text if count == 0 => remark("The server keeps no unusable payloads."),
        Format::Text => {}
        Format::Json => array.finish(out)?,
    }
    Ok(ExitCode::SUCCESS)
}
