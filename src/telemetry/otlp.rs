//! Export of traces and metrics as OTLP over HTTP, set up by the standard `OTEL_*` variables.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use anyhow::{Context, Result, anyhow};
use opentelemetry::KeyValue;
use opentelemetry_otlp::{MetricExporter, SpanExporter};
use opentelemetry_sdk::{
    Resource,
    error::OTelSdkResult,
    metrics::{SdkMeterProvider, Temporality, data::ResourceMetrics, exporter::PushMetricExporter},
    resource::{EnvResourceDetector, TelemetryResourceDetector},
    trace::{self, Sampler, SdkTracerProvider, SpanData},
};

use crate::environment::variable;

const REFUSED: &str = "cannot export with these OTEL_* settings";

/// Each is `None`, with no thread and no client, unless it was asked for.
#[derive(Clone)]
pub(super) struct Exporters {
    pub traces: Option<SdkTracerProvider>,
    pub metrics: Option<SdkMeterProvider>,
}

impl Exporters {
    pub(super) fn from_env() -> Result<Self> {
        // One identity for both signals.
        let resource = std::cell::LazyCell::new(resource);
        let mut exporters = Self { traces: None, metrics: None };
        if is_wanted("TRACES", variable)? {
            let exporter = Reporting::new("traces", SpanExporter::builder().with_http().build().context(REFUSED)?);
            let mut builder =
                SdkTracerProvider::builder().with_resource(resource.clone()).with_batch_exporter(exporter);
            if variable("OTEL_TRACES_SAMPLER").is_none() {
                // The usual default follows the caller, and Cloud Run samples only one request in ten seconds.
                builder = builder.with_sampler(Sampler::AlwaysOn);
            }
            exporters.traces = Some(builder.build());
        }
        if is_wanted("METRICS", variable)? {
            let exporter = Reporting::new("metrics", MetricExporter::builder().with_http().build().context(REFUSED)?);
            let builder = SdkMeterProvider::builder().with_resource(resource.clone());
            exporters.metrics = Some(builder.with_periodic_exporter(exporter).build());
        }
        Ok(exporters)
    }

    pub(super) fn is_any(&self) -> bool {
        self.traces.is_some() || self.metrics.is_some()
    }

    /// Blocks. [`Reporting`] logs any failure.
    pub(super) fn shutdown(&self) {
        let _ = self.traces.as_ref().map(SdkTracerProvider::shutdown);
        let _ = self.metrics.as_ref().map(SdkMeterProvider::shutdown);
    }
}

/// `signal` is `TRACES` or `METRICS`.
fn is_wanted(signal: &str, variable: impl Fn(&str) -> Option<String>) -> Result<bool> {
    let setting = |name: String| Some((variable(&name)?, name));
    let otlp_setting = |what: &str| {
        setting(format!("OTEL_EXPORTER_OTLP_{signal}_{what}")).or_else(|| setting(format!("OTEL_EXPORTER_OTLP_{what}")))
    };
    let refuse = |(value, name): (String, String), advice| Err(anyhow!("{name} is {value:?}; {advice}"));
    if variable("OTEL_SDK_DISABLED").is_some_and(|value| value.eq_ignore_ascii_case("true")) {
        return Ok(false);
    }
    let endpoint = otlp_setting("ENDPOINT");
    match setting(format!("OTEL_{signal}_EXPORTER")) {
        Some((value, _)) if value.eq_ignore_ascii_case("none") => return Ok(false),
        Some(other) if !other.0.eq_ignore_ascii_case("otlp") => return refuse(other, "write otlp or none"),
        None if endpoint.is_none() => return Ok(false),
        _ => {}
    }
    if let Some(endpoint) = endpoint.filter(|(url, _)| !url.starts_with("http://") && !url.starts_with("https://")) {
        return refuse(endpoint, "write a URL, such as http://localhost:4318");
    }
    match otlp_setting("PROTOCOL") {
        Some(other) if other.0 != "http/protobuf" => {
            refuse(other, "allclear sends only http/protobuf, usually to port 4318")
        }
        _ => Ok(true),
    }
}

/// The variables override our own attributes. Without an instance id, instances would overwrite each other's metrics.
fn resource() -> Resource {
    let ours = [
        KeyValue::new("service.name", "allclear"),
        KeyValue::new("service.version", env!("CARGO_PKG_VERSION")),
        KeyValue::new("service.instance.id", format!("{:032x}", fastrand::u128(..))),
    ];
    Resource::builder_empty()
        .with_attributes(ours)
        .with_detector(Box::new(TelemetryResourceDetector))
        .with_detector(Box::new(EnvResourceDetector::new()))
        .with_attributes(variable("OTEL_SERVICE_NAME").map(|name| KeyValue::new("service.name", name)))
        .build()
}

/// An exporter that says when it starts to fail and when it recovers. The SDK drops data in silence.
#[derive(Debug)]
struct Reporting<E> {
    exporter: E,
    signal: &'static str,
    is_failing: AtomicBool,
}

impl<E> Reporting<E> {
    fn new(signal: &'static str, exporter: E) -> Self {
        Self { exporter, signal, is_failing: AtomicBool::new(false) }
    }

    fn report(&self, result: OTelSdkResult) -> OTelSdkResult {
        match (self.is_failing.swap(result.is_err(), Ordering::Relaxed), &result) {
            (false, Err(error)) => tracing::warn!(%error, "{} do not reach the collector", self.signal),
            (true, Ok(())) => tracing::info!("{} reach the collector again", self.signal),
            _ => {}
        }
        result
    }
}

impl trace::SpanExporter for Reporting<SpanExporter> {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        self.report(self.exporter.export(batch).await)
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.exporter.set_resource(resource);
    }
}

impl PushMetricExporter for Reporting<MetricExporter> {
    async fn export(&self, metrics: &ResourceMetrics) -> OTelSdkResult {
        self.report(self.exporter.export(metrics).await)
    }

    fn force_flush(&self) -> OTelSdkResult {
        self.exporter.force_flush()
    }

    fn shutdown_with_timeout(&self, timeout: Duration) -> OTelSdkResult {
        self.exporter.shutdown_with_timeout(timeout)
    }

    fn temporality(&self) -> Temporality {
        self.exporter.temporality()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn export_is_on_only_where_the_variables_ask_for_it() {
        let endpoint = ("OTEL_EXPORTER_OTLP_ENDPOINT", "http://localhost:4318");
        for (variables, expected) in [
            (vec![], Ok(false)),
            (vec![("OTEL_SERVICE_NAME", "x"), ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")], Ok(false)),
            (vec![("OTEL_EXPORTER_OTLP_METRICS_ENDPOINT", endpoint.1)], Ok(false)),
            (vec![("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", endpoint.1)], Ok(true)),
            (vec![("OTEL_TRACES_EXPORTER", "otlp")], Ok(true)),
            (vec![endpoint], Ok(true)),
            (vec![endpoint, ("OTEL_TRACES_EXPORTER", "none")], Ok(false)),
            (vec![endpoint, ("OTEL_SDK_DISABLED", "TRUE")], Ok(false)),
            (vec![endpoint, ("OTEL_TRACES_EXPORTER", "zipkin")], Err("OTEL_TRACES_EXPORTER")),
            (vec![endpoint, ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")], Err("OTEL_EXPORTER_OTLP_PROTOCOL")),
            (vec![(endpoint.0, "localhost:4318")], Err(endpoint.0)),
        ] {
            let wanted = is_wanted("TRACES", |name| variables.iter().find(|v| v.0 == name).map(|v| v.1.to_owned()));
            let first_word = |error: anyhow::Error| error.to_string().split(' ').next().unwrap().to_owned();
            assert_eq!(wanted.map_err(first_word), expected.map_err(str::to_owned), "{variables:?}");
        }
    }
}
