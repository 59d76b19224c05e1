//! Logs, traces and metrics. `docs/settings.md` is the manual.

mod backlog;
mod flush;
mod log;
mod otlp;
mod request;

use std::{sync::OnceLock, time::Duration};

use anyhow::{Context, Result};
use axum::{Router, middleware};
use opentelemetry::trace::TracerProvider;
use opentelemetry_sdk::trace::{Sampler, SdkTracerProvider};
use tracing::Level;
use tracing_subscriber::{
    EnvFilter, Layer,
    filter::{FilterExt, Targets, filter_fn},
    layer::SubscriberExt,
    util::SubscriberInitExt,
};

use self::{
    backlog::Backlog,
    flush::Flusher,
    log::{Format, Logger},
    otlp::Exporters,
};
use crate::environment::{is_on_cloud_run, variable};

/// What is left of Cloud Run's ten seconds once requests have drained.
const SHUTDOWN_LIMIT: Duration = Duration::from_secs(1);

/// Set once the service's telemetry has started. Like the subscriber, it belongs to the process.
static SERVICE: OnceLock<Service> = OnceLock::new();

struct Service {
    exporters: Exporters,
    traces_requests: bool,
    backlog: Backlog,
}

/// Starts logging for a command other than the service. It says nothing unless `RUST_LOG` asks.
pub fn init_command() -> Result<()> {
    install("off", Logger::new(Format::from_env(None)?, None), None)
}

/// Starts the service's logs and, if `OTEL_*` asks for them, traces and metrics. Call it before the engine is built.
/// `project` is the one that the service runs in, which Cloud Logging wants in a trace's name.
pub fn init_service(project: Option<&str>) -> Result<()> {
    let format = Format::from_env(project)?;
    let exporters = Exporters::from_env()?;
    // Cloud Logging groups lines by trace, exported or not.
    let ids_only = || SdkTracerProvider::builder().with_sampler(Sampler::AlwaysOff).build();
    let tracer = exporters.traces.clone().or_else(|| matches!(format, Format::Json { .. }).then(ids_only));
    let traces_requests = tracer.is_some();
    let report = |lines| tracing::warn!(lines, "log lines were dropped, because standard error did not take them");
    let backlog = Backlog::start(std::io::stderr(), report);
    // The usual hook writes to standard error itself, and could block there.
    std::panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));
    install("warn,gcp_auth=off,allclear=info", Logger::new(format, Some(backlog.clone())), tracer)?;
    if let Some(metrics) = &exporters.metrics {
        opentelemetry::global::set_meter_provider(metrics.clone());
        let backlog = backlog.clone();
        opentelemetry::global::meter("allclear")
            .u64_observable_counter("allclear.dropped_log_lines")
            .with_description("Log lines that standard error did not take")
            .with_callback(move |counter| counter.observe(backlog.dropped_lines(), &[]))
            .build();
    }
    SERVICE.get_or_init(|| Service { exporters, traces_requests, backlog });
    Ok(())
}

/// Gives each request a span in its caller's trace. On Cloud Run, which gives no CPU between requests,
/// it also exports before answering. Where nothing would use them, it adds nothing.
pub fn observe(mut router: Router) -> Router {
    let Some(Service { exporters, traces_requests, .. }) = SERVICE.get() else { return router };
    if *traces_requests {
        router = router.layer(middleware::from_fn(request::trace));
    }
    if is_on_cloud_run() && exporters.is_any() {
        router = router.layer(middleware::from_fn_with_state(Flusher::start(exporters.clone()), request::flush));
    }
    router
}

/// Exports and logs what is left, for at most a second.
pub async fn shutdown() {
    let Some(service) = SERVICE.get() else { return };
    let (done, finished) = tokio::sync::oneshot::channel::<()>();
    // Not `spawn_blocking`: the runtime would wait for a collector or a reader that hangs.
    std::thread::spawn(move || {
        service.exporters.shutdown();
        while !service.backlog.is_empty() {
            std::thread::sleep(Duration::from_millis(2));
        }
        drop(done);
    });
    let _ = tokio::time::timeout(SHUTDOWN_LIMIT, finished).await;
}

fn install(default_filter: &str, logger: Logger, tracer: Option<SdkTracerProvider>) -> Result<()> {
    let directives = variable("RUST_LOG").unwrap_or_else(|| default_filter.to_owned());
    // With no layer interested in spans, they cost nothing.
    let wanted = EnvFilter::builder().parse_lossy(directives).and(filter_fn(|metadata| metadata.is_event()));
    let spans = tracer.map(|provider| {
        let layer = tracing_opentelemetry::layer().with_tracer(provider.tracer("allclear"));
        let layer = layer.with_location(false).with_threads(false).with_target(false).with_tracked_inactivity(false);
        layer.with_filter(Targets::new().with_target("allclear", Level::INFO))
    });
    tracing_subscriber::registry()
        .with(logger.with_filter(wanted))
        .with(spans)
        .try_init()
        .context("cannot start logging")
}
