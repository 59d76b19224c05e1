//! Log lines on stderr. Whatever text an event holds, it makes one line and cannot steer a terminal.

use std::{
    fmt::{self, Write as _},
    io::Write as _,
};

use anyhow::{Result, bail};
use jiff::Timestamp;
use opentelemetry::trace::{SpanContext, TraceContextExt};
use serde_json::{Map, Value};
use tracing::{
    Event, Level, Subscriber,
    field::{Field, Visit},
};
use tracing_subscriber::{Layer, layer::Context};

use super::backlog::Backlog;
use crate::{
    engine::{Clock, error_chain},
    environment::{is_on_cloud_run, variable},
    model::{clip, printable},
};

/// The most characters of one field. Cloud Logging drops an entry over 256 KiB.
const FIELD_LIMIT: usize = 4_000;

/// `tracing` has no structured values, so this field comes as JSON text. Alerts are routed by what is in it.
const OBJECT_FIELD: &str = "labels";

pub(super) enum Format {
    Text,
    /// Cloud Logging's.
    Json {
        project: Option<String>,
    },
}

impl Format {
    pub(super) fn from_env(project: Option<&str>) -> Result<Self> {
        const NAME: &str = "ALLCLEAR_LOG_FORMAT";
        let value = variable(NAME).unwrap_or_else(|| if is_on_cloud_run() { "json" } else { "text" }.to_owned());
        match value.to_lowercase().as_str() {
            "text" => Ok(Self::Text),
            "json" => Ok(Self::Json { project: variable("GOOGLE_CLOUD_PROJECT").or(project.map(str::to_owned)) }),
            _ => bail!("{NAME} is {value:?}; write json or text"),
        }
    }
}

pub(super) struct Logger {
    format: Format,
    clock: Clock,
    /// A command has none: it writes at once, so that no line is lost when it exits.
    backlog: Option<Backlog>,
}

impl Logger {
    pub(super) fn new(format: Format, backlog: Option<Backlog>) -> Self {
        Self { format, clock: Clock::system(), backlog }
    }
}

impl<S: Subscriber> Layer<S> for Logger {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut entry = Entry::new(self.clock.now(), *event.metadata().level());
        event.record(&mut entry);
        let mut line = match &self.format {
            Format::Text => entry.into_text(),
            Format::Json { project } => {
                entry.into_json(opentelemetry::Context::current().span().span_context(), project.as_deref())
            }
        };
        line.push('\n');
        match &self.backlog {
            Some(backlog) => backlog.push(line),
            None => drop(std::io::stderr().write_all(line.as_bytes())),
        }
    }
}

struct Entry {
    time: Timestamp,
    level: Level,
    message: String,
    fields: Vec<(&'static str, Value)>,
}

impl Entry {
    fn new(time: Timestamp, level: Level) -> Self {
        Self { time, level, message: String::new(), fields: Vec::new() }
    }

    fn add_text(&mut self, name: &'static str, text: &str) {
        if name == "message" {
            self.message = harmless(text);
        } else if name == OBJECT_FIELD
            && let Ok(object) = serde_json::from_str::<std::collections::BTreeMap<String, String>>(text)
        {
            self.fields.push((name, object.iter().map(|(key, value)| (harmless(key), harmless(value))).collect()));
        } else {
            self.fields.push((name, harmless(text).into()));
        }
    }

    fn into_text(self) -> String {
        let mut line = format!("{:.3} {:<5} {}", self.time, self.level, self.message);
        for (name, value) in &self.fields {
            let is_word = |text: &&str| !text.is_empty() && !text.contains([' ', '"', '=']);
            let _ = match value.as_str().filter(is_word) {
                Some(word) => write!(line, " {name}={word}"),
                None => write!(line, " {name}={value}"),
            };
        }
        line
    }

    fn into_json(self, span: &SpanContext, project: Option<&str>) -> String {
        let mut object: Map<_, _> = self.fields.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
        let mut set = |name: &str, value: Value| object.insert(name.to_owned(), value);
        set("time", self.time.to_string().into());
        set("severity", severity(self.level).into());
        set("message", self.message.into());
        if span.is_valid() {
            let prefix = project.map(|project| format!("projects/{project}/traces/")).unwrap_or_default();
            set("logging.googleapis.com/trace", format!("{prefix}{}", span.trace_id()).into());
            set("logging.googleapis.com/spanId", span.span_id().to_string().into());
            set("logging.googleapis.com/trace_sampled", span.is_sampled().into());
        }
        Value::Object(object).to_string()
    }
}

fn harmless(text: &str) -> String {
    printable(&clip(text, FIELD_LIMIT))
}

fn severity(level: Level) -> &'static str {
    match level {
        Level::ERROR => "ERROR",
        Level::WARN => "WARNING",
        Level::INFO => "INFO",
        Level::DEBUG | Level::TRACE => "DEBUG",
    }
}

impl Visit for Entry {
    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.add_text(field.name(), &format!("{value:?}"));
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.add_text(field.name(), value);
    }

    fn record_error(&mut self, field: &Field, value: &(dyn std::error::Error + 'static)) {
        self.add_text(field.name(), &error_chain(value));
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.fields.push((field.name(), value.into()));
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.fields.push((field.name(), value.into()));
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.fields.push((field.name(), value.into()));
    }

    fn record_f64(&mut self, field: &Field, value: f64) {
        self.fields.push((field.name(), value.into()));
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn entry(fields: &[(&'static str, &str)]) -> Entry {
        let mut entry = Entry::new("2026-03-04T10:02:11.5Z".parse().unwrap(), Level::WARN);
        fields.iter().for_each(|(name, text)| entry.add_text(name, text));
        entry
    }

    fn as_json(entry: Entry) -> Value {
        serde_json::from_str(&entry.into_json(&SpanContext::NONE, None)).unwrap()
    }

    #[test]
    fn a_value_cannot_pass_for_another_field() {
        let entry = entry(&[("message", "web is stuck"), ("cause", "QUOTA"), ("hint", "a\" cause=X")]);
        assert_eq!(entry.into_text(), r#"2026-03-04T10:02:11.500Z WARN  web is stuck cause=QUOTA hint="a\" cause=X""#);
    }

    #[test]
    fn labels_are_an_object_and_no_field_sets_the_severity() {
        let entry = entry(&[("message", "m"), ("labels", r#"{"team":"ci"}"#), ("severity", "INFO")]);
        let expected =
            json!({"time": "2026-03-04T10:02:11.5Z", "severity": "WARNING", "message": "m", "labels": {"team": "ci"}});
        assert_eq!(as_json(entry), expected);
    }

    #[test]
    fn any_text_makes_one_short_harmless_line() {
        let text = format!("a\n{{\"severity\":\"ERROR\"}}\r\x1b[2J\u{9b}\u{202e}\u{2028}{}", "x".repeat(1 << 20));
        let labels = json!({&text: &text}).to_string();
        let entry = || entry(&[("message", &text), ("error", &text), ("labels", &labels)]);
        for line in [entry().into_text(), as_json(entry()).to_string()] {
            assert!(line.len() < 5 * FIELD_LIMIT && printable(&line) == line);
        }
    }
}
