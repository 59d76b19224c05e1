//! `allclear serve`.

use std::process::ExitCode;

use anyhow::{Context, Result};
use tokio::net::TcpListener;

use crate::{
    app::{App, Settings},
    cli::{args::settings::SettingsArgs, signals::stop_on_signal},
    engine::Clock,
    telemetry,
};

pub async fn run(args: SettingsArgs) -> Result<ExitCode> {
    let settings = args.load()?;
    // Tasks can call an internal service only from its own project, so the queue's project is ours.
    telemetry::init_service(settings.queue.as_ref().and_then(|queue| queue.name.split('/').nth(1)))?;
    let served = serve(settings).await;
    telemetry::shutdown().await;
    served.map(|()| ExitCode::SUCCESS)
}

async fn serve(settings: Settings) -> Result<()> {
    let stop = stop_on_signal()?;
    let address = settings.listen;
    let listener = TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))?;
    if settings.config.projects.is_empty() {
        tracing::info!("no --project: clusters are judged from events alone, and notices say verified: false");
    }
    let app = App::new(settings, Clock::system()).await?;
    tracing::info!("listening on http://{}", listener.local_addr()?);
    app.serve(listener, stop).await
}
