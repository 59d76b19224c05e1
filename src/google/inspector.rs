//! Asks whether we may use a topic, a queue and a service account, without using them.
//!
//! `testIamPermissions` itself needs no permission. It is called over REST, since not every client crate has it.

use std::time::Duration;

use google_cloud_gax::error::Error;
use reqwest::RequestBuilder;
use serde_json::{Value, json};

use super::{
    Credentials, PubSubEndpoint, Queue, endpoint,
    failure::{body_of, describe},
    https::client_builder,
};
use crate::{engine::Cause, environment::variable};

const CALL_LIMIT: Duration = Duration::from_secs(10);

/// What was learnt of a resource.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Inspection {
    /// We may use it.
    Usable,
    /// We may not, or it did not answer. The text names what is missing.
    Unusable(String),
    /// It could not be told, for this reason, and the service may work all the same.
    Unknown(String),
}

/// A permission on a resource, and the role that grants it.
struct Need<'a> {
    resource: &'a str,
    permission: &'static str,
    role: &'static str,
}

/// Makes only calls that change nothing.
pub struct Inspector {
    http: reqwest::Client,
    credentials: Credentials,
}

impl Inspector {
    /// Contacts nothing yet.
    pub fn new(credentials: &Credentials) -> reqwest::Result<Self> {
        Ok(Self { http: client_builder().timeout(CALL_LIMIT).build()?, credentials: credentials.clone() })
    }

    /// Whether we may publish to a topic.
    pub async fn topic(&self, endpoint: &PubSubEndpoint, topic: &str) -> Inspection {
        let need = Need { resource: topic, permission: "pubsub.topics.publish", role: "roles/pubsub.publisher" };
        let inspect = async {
            let url = format!("{}/v1/{topic}", endpoint.url()?);
            match endpoint {
                PubSubEndpoint::Google(_) => self.test(&url, &need).await,
                // The emulator has no IAM.
                PubSubEndpoint::Emulator(_) => need.judge(send(self.http.get(url)).await.map(|_| true)),
            }
        };
        inspect.await.unwrap_or_else(|cause| Inspection::Unusable(format!("cannot inspect {topic}: {cause}")))
    }

    /// Whether we may add tasks to a queue and, if we may look, whether it is running.
    pub async fn queue(&self, queue: &Queue) -> Inspection {
        let name = &queue.name;
        let need = Need { resource: name, permission: "cloudtasks.tasks.create", role: "roles/cloudtasks.enqueuer" };
        let inspect = async {
            endpoint::checked("--self-url", &queue.self_url)?;
            let url = format!("{}/v2/{name}", endpoint::checked("ALLCLEAR_TASKS_ENDPOINT", &queue.endpoint)?);
            let access = self.test(&url, &need).await?;
            // The enqueuer role does not allow this.
            let described = send(self.http.get(url).headers(self.credentials.headers().await?)).await;
            Ok::<_, Cause>(match described.unwrap_or_default()["state"].as_str() {
                Some(state @ ("PAUSED" | "DISABLED")) => {
                    Inspection::Unusable(format!("{name} is {state}, so no timer fires. Resume it."))
                }
                _ => access,
            })
        };
        inspect.await.unwrap_or_else(|cause| Inspection::Unusable(format!("cannot inspect {name}: {cause}")))
    }

    /// Whether we may give tasks the invoker's identity.
    pub async fn invoker(&self, queue: &Queue) -> Inspection {
        let account = &queue.invoker;
        let base = match variable("ALLCLEAR_IAM_ENDPOINT") {
            Some(base) => base,
            None if queue.is_at_google() => "https://iam.googleapis.com".to_owned(),
            None => return Inspection::Unknown("the queue is not at Google's usual endpoint".to_owned()),
        };
        let need =
            Need { resource: account, permission: "iam.serviceAccounts.actAs", role: "roles/iam.serviceAccountUser" };
        let inspect = async {
            let base = endpoint::checked("ALLCLEAR_IAM_ENDPOINT", &base)?;
            self.test(&format!("{base}/v1/projects/-/serviceAccounts/{account}"), &need).await
        };
        // The service itself never calls this API, so it may well be disabled.
        inspect.await.unwrap_or_else(|cause| Inspection::Unknown(format!("cannot inspect {account}: {cause}")))
    }

    async fn test(&self, url: &str, need: &Need<'_>) -> Result<Inspection, Cause> {
        let request = self.http.post(format!("{url}:testIamPermissions")).headers(self.credentials.headers().await?);
        let answer = send(request.json(&json!({"permissions": [need.permission]}))).await;
        need.judge(answer.map(|answer| answer["permissions"][0] == need.permission))
    }
}

impl Need<'_> {
    fn judge(&self, is_held: Result<bool, Error>) -> Result<Inspection, Cause> {
        let Self { resource, permission, role } = self;
        match is_held {
            Ok(true) => Ok(Inspection::Usable),
            // Some services give the same empty answer for a resource that is not there.
            Ok(false) => Ok(Inspection::Unusable(format!(
                "lacks {permission} on {resource}. Check that it exists, and grant {role} on it."
            ))),
            Err(error) if error.status().is_some() && error.http_status_code() == Some(404) => {
                Ok(Inspection::Unusable(format!("{resource} does not exist. Create it, or correct its name.")))
            }
            Err(error) => Err(describe(&error).into()),
        }
    }
}

/// Fails as Google's client crates do.
async fn send(request: RequestBuilder) -> Result<Value, Error> {
    let response = request.send().await.map_err(Error::io)?;
    serde_json::from_slice(&body_of(response).await?).map_err(Error::deser)
}
