//! Timers on Cloud Tasks.

use std::time::Duration;

use async_trait::async_trait;
use google_cloud_gax::{
    error::rpc::Code,
    exponential_backoff::ExponentialBackoffBuilder,
    options::RequestOptionsBuilder,
    retry_policy::{Aip194Strict, RetryPolicyExt},
};
use google_cloud_tasks_v2::{
    client,
    model::{HttpMethod, HttpRequest, OidcToken, Task},
};
use jiff::{RoundMode, SignedDuration, Timestamp, TimestampRound, Unit};
use serde_json::{Value, json};

use super::{Credentials, endpoint, failure::describe};
use crate::{
    engine::{Cause, Clock, PortError, Timers, TraceContext, digest},
    environment::variable,
    model::{Target, Timer},
};

const GOOGLE: &str = "https://cloudtasks.googleapis.com";

const CALL_LIMIT: Duration = Duration::from_millis(2_900);

/// Cloud Tasks refuses a time over 30 days ahead by its own clock. A timer that comes early is set again.
const FURTHEST: SignedDuration = SignedDuration::from_hours(30 * 24 - 1);

/// A queue, and where its tasks go.
#[derive(Clone, Debug)]
pub struct Queue {
    /// Where the Cloud Tasks API is.
    pub endpoint: String,
    /// `projects/P/locations/L/queues/Q`.
    pub name: String,
    /// The URL of the service that takes `/check` and `/sweep`.
    pub self_url: String,
    /// The service account whose ID token each task carries.
    pub invoker: String,
}

impl Queue {
    /// A queue at Google, unless `ALLCLEAR_TASKS_ENDPOINT` says otherwise.
    pub fn from_env(name: &str, self_url: &str, invoker: &str) -> Self {
        Self {
            endpoint: variable("ALLCLEAR_TASKS_ENDPOINT").unwrap_or(GOOGLE.into()),
            name: name.to_owned(),
            self_url: self_url.to_owned(),
            invoker: invoker.to_owned(),
        }
    }

    pub(super) fn is_at_google(&self) -> bool {
        self.endpoint == GOOGLE
    }
}

/// [`Timers`] as tasks that call this service back.
pub struct CloudTasks {
    client: client::CloudTasks,
    queue: Queue,
    clock: Clock,
}

impl CloudTasks {
    /// Contacts nothing yet.
    pub async fn new(mut queue: Queue, credentials: &Credentials, clock: Clock) -> Result<Self, PortError> {
        let build = async {
            queue.self_url = endpoint::checked("--self-url", &queue.self_url)?;
            let builder = client::CloudTasks::builder()
                .with_endpoint(endpoint::checked("ALLCLEAR_TASKS_ENDPOINT", &queue.endpoint)?)
                .with_credentials(credentials.for_clients())
                .with_retry_policy(Aip194Strict.with_attempt_limit(2))
                .with_backoff_policy(
                    ExponentialBackoffBuilder::new().with_initial_delay(Duration::from_millis(100)).build()?,
                );
            Ok::<_, Cause>(builder.build().await?)
        };
        let client = build.await.map_err(|cause| PortError::new("set up the Cloud Tasks client", cause))?;
        Ok(Self { client, queue, clock })
    }

    fn task(&self, path: &str, body: &Value) -> Task {
        let Queue { self_url, invoker, .. } = &self.queue;
        let mut headers = TraceContext::for_timer().into_headers();
        headers.push(("Content-Type".to_owned(), "application/json".to_owned()));
        let request = HttpRequest::new()
            .set_http_method(HttpMethod::Post)
            .set_url(format!("{self_url}{path}"))
            .set_headers(headers)
            .set_body(body.to_string())
            // Cloud Run wants the service's URL as the audience, and the default has the path too.
            .set_oidc_token(OidcToken::new().set_service_account_email(invoker).set_audience(self_url));
        Task::new().set_http_request(request)
    }

    async fn create(&self, task: Task) -> Result<(), Cause> {
        // Safe to repeat: a timer has a name, and a second sweep does no harm.
        let request = self.client.create_task().set_parent(&self.queue.name).set_task(task).with_idempotency(true);
        match tokio::time::timeout(CALL_LIMIT, request.send()).await.map_err(|_| "no answer in time")? {
            Ok(_) => Ok(()),
            Err(error) if error.status().is_some_and(|status| status.code == Code::AlreadyExists) => Ok(()),
            Err(error) => Err(describe(&error).into()),
        }
    }

    /// Cloud Tasks keeps microseconds. Rounding down would wake a timer just before it is due.
    fn schedule_time(&self, at: Timestamp) -> Result<google_cloud_wkt::Timestamp, Cause> {
        let at = at.min(self.clock.now().checked_add(FURTHEST)?);
        let at = at.round(TimestampRound::new().smallest(Unit::Microsecond).mode(RoundMode::Ceil))?;
        Ok(google_cloud_wkt::Timestamp::clamp(at.as_second(), at.subsec_nanosecond()))
    }
}

#[async_trait]
impl Timers for CloudTasks {
    async fn set(&self, target: &Target, timer: Timer) -> Result<(), PortError> {
        // Hashed, since ids with a common prefix slow the queue. The time is in it because a rebuilt store
        // counts generations from 1 again, and a used name stays blocked for a day.
        let id = digest(format!("{target} {} {}", timer.generation, timer.at).as_bytes());
        let task = self.task("/check", &json!({"target": target, "generation": timer.generation}));
        let task = task.set_name(format!("{}/tasks/{id}", self.queue.name));
        let create = async {
            // With no time it runs at once, even if our clock is ahead of Google's.
            let later = (timer.at > self.clock.now()).then(|| self.schedule_time(timer.at)).transpose()?;
            self.create(task.set_or_clear_schedule_time(later)).await
        };
        create.await.map_err(|cause| PortError::new(format!("set a timer for {target} on {}", self.queue.name), cause))
    }

    async fn start_sweep(&self, project: &str) -> Result<(), PortError> {
        let created = self.create(self.task("/sweep", &json!({"project": project}))).await;
        created.map_err(|cause| PortError::new(format!("start a sweep of {project} on {}", self.queue.name), cause))
    }
}
