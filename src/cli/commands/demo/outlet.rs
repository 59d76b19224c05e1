//! Sending the demo's notices to a subscriber that someone is trying out.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use backon::{ConstantBuilder, Retryable};
use reqwest::Url;

use crate::{
    cli::{args::values::resource_name, exit::usage},
    engine::Publisher,
    google::{Credentials, PubSubEndpoint, PubSubPublisher, client_builder, push_body},
    model::Notice,
};

/// Pub/Sub's default deadline for an acknowledgement.
const ACK_DEADLINE: Duration = Duration::from_secs(10);

/// Pub/Sub would go on for days.
const RETRIES: ConstantBuilder = ConstantBuilder::new().with_delay(Duration::from_millis(500)).with_max_times(4);

const SUBSCRIPTION: &str = "projects/demo/subscriptions/allclear";

#[derive(clap::Args)]
pub struct OutletArgs {
    /// POST each notice to this URL, as a push subscription would
    #[arg(long, value_name = "URL", value_parser = web_address)]
    push: Option<Url>,

    /// Publish each notice to projects/P/topics/T on the emulator at $PUBSUB_EMULATOR_HOST
    #[arg(long)]
    topic: Option<String>,
}

pub struct Outlet {
    push: Option<(reqwest::Client, Url)>,
    topic: Option<PubSubPublisher>,
}

fn web_address(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or("write a URL, such as http://127.0.0.1:8080/")
}

impl OutletArgs {
    pub async fn open(self) -> Result<Outlet> {
        let topic = match (self.topic, PubSubEndpoint::from_env()) {
            (None, _) => None,
            // Real subscribers would act on clusters that do not exist.
            (Some(_), PubSubEndpoint::Google(_)) => {
                return Err(usage(
                    "the demo's notices are made up, so --topic needs an emulator: set PUBSUB_EMULATOR_HOST",
                ));
            }
            (Some(topic), emulator) => {
                let topic = resource_name("--topic", topic, "projects/P/topics/T")?;
                Some(PubSubPublisher::at(emulator, &topic, None, &Credentials::from_env()).await?)
            }
        };
        let client = || client_builder().no_proxy().timeout(ACK_DEADLINE).build();
        Ok(Outlet { push: self.push.map(|url| client().map(|client| (client, url))).transpose()?, topic })
    }
}

impl Outlet {
    /// Returns once the notice is acknowledged, so that the next cannot overtake it.
    pub async fn send(&self, notice: &Notice) -> Result<()> {
        if let Some(topic) = &self.topic {
            let publish = || topic.publish(std::slice::from_ref(notice));
            publish.retry(RETRIES).await.context("--topic must exist on a running emulator")?;
        }
        if let Some((client, url)) = &self.push {
            let body = push_body(notice, SUBSCRIPTION)?;
            let push = || async {
                let status =
                    client.post(url.clone()).json(&body).send().await.map_err(reqwest::Error::without_url)?.status();
                ensure!(matches!(status.as_u16(), 200..=202 | 204), "it answered {status}");
                Ok(())
            };
            push.retry(RETRIES).await.with_context(|| {
                format!("--push: {} did not acknowledge a notice", url.origin().ascii_serialization())
            })?;
        }
        Ok(())
    }
}
