//! The publisher on Pub/Sub.

use std::time::Duration;

use async_trait::async_trait;
use futures::future::try_join_all;
use google_cloud_auth::credentials::anonymous;
use google_cloud_gax::retry_policy::{AlwaysRetry, RetryPolicyExt};
use google_cloud_pubsub::{client::BasePublisher, error::PublishError, model::Message};
use tokio::sync::Mutex;

use super::{Credentials, endpoint, failure::describe, message};
use crate::{
    engine::{Cause, PortError, Publisher, TraceContext},
    environment::variable,
    model::{Notice, TrailRow},
};

/// The client gives up first, so that nothing is left in flight when a call returns.
const CLIENT_LIMIT: Duration = Duration::from_millis(2_600);
const CALL_LIMIT: Duration = Duration::from_millis(2_900);

/// The most messages that Pub/Sub takes in one request.
const BATCH_LIMIT: u32 = 1_000;

/// Where Pub/Sub is.
#[derive(Clone, Debug)]
pub enum PubSubEndpoint {
    /// The real service, at this URL.
    Google(String),
    /// An emulator at this host and port: plain text, and no credentials.
    Emulator(String),
}

impl PubSubEndpoint {
    /// `PUBSUB_EMULATOR_HOST`, else `ALLCLEAR_PUBSUB_ENDPOINT`, else Google's global endpoint.
    pub fn from_env() -> Self {
        let google = || variable("ALLCLEAR_PUBSUB_ENDPOINT").unwrap_or("https://pubsub.googleapis.com".into());
        variable("PUBSUB_EMULATOR_HOST").map_or_else(|| Self::Google(google()), Self::Emulator)
    }

    pub(super) fn url(&self) -> Result<String, endpoint::EndpointError> {
        match self {
            Self::Google(url) => endpoint::checked("ALLCLEAR_PUBSUB_ENDPOINT", url),
            Self::Emulator(host) => {
                endpoint::checked("PUBSUB_EMULATOR_HOST", &format!("http://{}", host.trim_start_matches("http://")))
            }
        }
    }
}

/// Publishes notices to one topic and, if there is another, audit rows to that.
pub struct PubSubPublisher {
    topic: String,
    audit_topic: Option<String>,
    endpoint: PubSubEndpoint,
    credentials: Credentials,
    /// Dropped after a failure: a connection that died in silence would fail every later call too.
    connection: Mutex<Option<BasePublisher>>,
}

impl PubSubPublisher {
    /// Publishes to the endpoint that the environment names. Contacts nothing yet.
    pub async fn new(topic: &str, audit_topic: Option<&str>, credentials: &Credentials) -> Result<Self, PortError> {
        Self::at(PubSubEndpoint::from_env(), topic, audit_topic, credentials).await
    }

    /// As [`Self::new`], with the endpoint given.
    pub async fn at(
        endpoint: PubSubEndpoint,
        topic: &str,
        audit_topic: Option<&str>,
        credentials: &Credentials,
    ) -> Result<Self, PortError> {
        let publisher = Self {
            topic: topic.to_owned(),
            audit_topic: audit_topic.map(str::to_owned),
            endpoint,
            credentials: credentials.clone(),
            connection: Mutex::default(),
        };
        publisher.connection().await.map_err(|cause| PortError::new("set up the Pub/Sub client", cause))?;
        Ok(publisher)
    }

    async fn connection(&self) -> Result<BasePublisher, Cause> {
        let mut connection = self.connection.lock().await;
        if let Some(connection) = &*connection {
            return Ok(connection.clone());
        }
        let credentials = match self.endpoint {
            PubSubEndpoint::Google(_) => self.credentials.for_clients(),
            PubSubEndpoint::Emulator(_) => anonymous::Builder::new().build(),
        };
        let builder = BasePublisher::builder()
            .with_endpoint(self.endpoint.url()?)
            .with_credentials(credentials)
            .with_grpc_subchannel_count(1)
            // The second attempt is for a connection that was closed while idle. Timers do any further retrying.
            .with_retry_policy(AlwaysRetry.with_time_limit(CLIENT_LIMIT).with_attempt_limit(2));
        Ok(connection.insert(builder.build().await?).clone())
    }

    async fn send(&self, topic: &str, messages: serde_json::Result<Vec<Message>>) -> Result<(), PortError> {
        let attempt = async {
            let messages = messages?;
            // A failure pauses its ordering key within a publisher, so each call has its own, and starts unpaused.
            let publisher = self.connection().await?.publisher(topic).set_message_count_threshold(BATCH_LIMIT).build();
            let outcomes: Vec<_> = messages.into_iter().map(|message| publisher.publish(message)).collect();
            publisher.flush().await;
            try_join_all(outcomes).await.map_err(|error| match error {
                PublishError::Rpc(error) => Cause::from(describe(&error)),
                error => error.into(),
            })
        };
        let result =
            tokio::time::timeout(CALL_LIMIT, attempt).await.unwrap_or_else(|_| Err("no answer in time".into()));
        if result.is_err()
            && let Ok(mut connection) = self.connection.try_lock()
        {
            *connection = None;
        }
        result.map(drop).map_err(|cause| PortError::new(format!("publish to {topic}"), cause))
    }
}

#[async_trait]
impl Publisher for PubSubPublisher {
    async fn publish(&self, notices: &[Notice]) -> Result<(), PortError> {
        let trace = TraceContext::current().into_headers();
        self.send(&self.topic, notices.iter().map(|notice| message::of_notice(notice, &trace)).collect()).await
    }

    async fn export(&self, rows: &[TrailRow]) -> Result<(), PortError> {
        let topic = self.audit_topic.as_deref();
        let topic = topic.ok_or_else(|| PortError::new("export the audit trail", "--audit-topic is not set"))?;
        self.send(topic, rows.iter().map(message::of_row).collect()).await
    }
}
