//! Reading the values that flags of several commands take.

use std::{
    net::{SocketAddr, ToSocketAddrs},
    str::FromStr,
};

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use jiff::Timestamp;

use crate::{
    app::StoreChoice,
    cli::exit::usage,
    engine::Clock,
    model::{checked_part, parse_past},
};

/// Takes one of `values`, and has the help list them.
pub fn one_of<T>(values: &[T], name: fn(T) -> &'static str) -> impl TypedValueParser<Value = T> + use<T>
where
    T: FromStr<Err = String> + Copy + Send + Sync + 'static,
{
    PossibleValuesParser::new(values.iter().copied().map(name)).try_map(|name| name.parse::<T>())
}

/// An age becomes a moment here, once, so that the range does not slide from page to page.
pub fn past(text: &str) -> Result<Timestamp, String> {
    parse_past(text, Clock::system().now())
}

/// Checks that `name` has the collections of `form`, each with an id.
pub fn resource_name(flag: &str, name: String, form: &str) -> Result<String> {
    let has_form = name.split('/').count() == form.split('/').count()
        && name.split('/').step_by(2).eq(form.split('/').step_by(2))
        && name.split('/').all(|part| !part.is_empty() && !part.contains(char::is_whitespace));
    if has_form { Ok(name) } else { Err(usage(format!("{flag} takes {form}, not {name:?}"))) }
}

/// Reads `HOST:PORT`.
pub fn parse_address(text: &str) -> Result<SocketAddr, String> {
    let addresses = text.trim().to_socket_addrs().into_iter().flatten();
    addresses.min_by_key(SocketAddr::is_ipv6).ok_or("write an address and a port, like 127.0.0.1:8080".to_owned())
}

/// Reads a `--store`.
pub fn parse_store(text: &str) -> Result<StoreChoice, String> {
    match text.trim().split_once(':') {
        Some(("sqlite", path)) if !path.is_empty() => Ok(StoreChoice::Sqlite(path.into())),
        Some(("firestore", name)) => {
            let (project, database) = name.split_once('/').unwrap_or((name, "(default)"));
            if database != "(default)" {
                checked_part("database", database).map_err(|error| error.to_string())?;
            }
            let project = checked_part("project", project).map_err(|error| error.to_string())?;
            Ok(StoreChoice::Firestore { project, database: database.to_owned() })
        }
        _ => Err("write sqlite:FILE or firestore:PROJECT[/DATABASE]".to_owned()),
    }
}
