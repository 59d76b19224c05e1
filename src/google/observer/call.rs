//! One request to GKE or Compute, and how it can fail.
//!
//! These are plain REST calls, since Google's generated clients hide the `Date` of an answer.

use std::{fmt::Display, time::Duration};

use backon::{ConstantBuilder, Retryable};
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use google_cloud_gax::error::Error;
use http::{Method, header};
use jiff::fmt::rfc2822::DateTimeParser;
use serde::de::DeserializeOwned;

use crate::{
    engine::Clock,
    google::{
        Credentials, client_builder,
        failure::{Asked, Fault, body_of, describe, is_momentary},
    },
    model::ReadFailure,
};

/// What Google's own clients allow a read.
const ATTEMPT_LIMIT: Duration = Duration::from_secs(20);

/// One more try gets past a dead connection or a bad backend. Anything longer is for the rules to wait out.
const RETRY: ConstantBuilder =
    ConstantBuilder::new().with_delay(Duration::from_millis(10)).with_jitter().with_max_times(1);

/// Pages hold 500 items, and a group at most a few thousand VMs.
const PAGE_LIMIT: usize = 100;

/// How many groups, or operations, one read fetches at a time.
const CONCURRENCY: usize = 16;

pub(super) async fn concurrently<T>(calls: Vec<impl Future<Output = Result<T, Failure>>>) -> Result<Vec<T>, Failure> {
    stream::iter(calls).buffered(CONCURRENCY).try_collect().await
}

/// A request, and what it is for.
#[derive(Clone)]
pub(super) struct Call<'a> {
    /// Follows "cannot".
    pub step: String,
    /// What Google asks of its caller.
    permission: &'static str,
    project: &'a str,
    /// The resource whose absence a 404 would show.
    name: Option<&'a str>,
    method: Method,
    url: String,
    query: Vec<(&'static str, String)>,
}

impl<'a> Call<'a> {
    pub(super) fn new(step: String, permission: &'static str, project: &'a str, url: String) -> Self {
        Self { step, permission, project, name: None, method: Method::GET, url, query: Vec::new() }
    }

    pub(super) fn about(self, name: &'a str) -> Self {
        Self { name: Some(name), ..self }
    }

    pub(super) fn by_post(self) -> Self {
        Self { method: Method::POST, ..self }
    }

    pub(super) fn with(mut self, parameter: &'static str, value: String) -> Self {
        self.query.push((parameter, value));
        self
    }

    /// The failure of a good answer that does not parse.
    pub(super) fn unreadable(&self, error: serde_json::Error) -> Failure {
        Failure::transient(&self.step, describe(&Error::deser(error)))
    }
}

/// Sends requests, and keeps the clock by their answers.
#[derive(Clone)]
pub(super) struct Caller {
    http: reqwest::Client,
    credentials: Credentials,
    clock: Clock,
}

impl Caller {
    pub(super) fn new(credentials: &Credentials, clock: Clock) -> reqwest::Result<Self> {
        Ok(Self { http: client_builder().build()?, credentials: credentials.clone(), clock })
    }

    pub(super) async fn answer<T: DeserializeOwned>(&self, call: &Call<'_>) -> Result<T, Failure> {
        serde_json::from_slice(&self.body(call).await?).map_err(|error| call.unreadable(error))
    }

    pub(super) async fn body(&self, call: &Call<'_>) -> Result<Bytes, Failure> {
        let is_worth_retrying = |(error, fault): &(Error, Fault)| {
            *fault == Fault::Unauthenticated || *fault == Fault::Transient && is_momentary(error)
        };
        (|| self.attempt(call)).retry(RETRY).when(is_worth_retrying).await.map_err(|(error, fault)| {
            let mut message = format!("cannot {}: {}", call.step, describe(&error));
            if fault == Fault::Unauthenticated {
                let (what, remedy) = (message.trim_end_matches('.'), self.credentials.remedy());
                message = format!("{what}. The credentials were refused. {remedy}");
            }
            Failure { fault, message, permission: call.permission }
        })
    }

    /// `None` only if the API says that the resource that the call is about does not exist.
    pub(super) async fn found<T: DeserializeOwned>(&self, call: &Call<'_>) -> Result<Option<T>, Failure> {
        match self.answer(call).await {
            Err(failure) if failure.fault == Fault::Absent => Ok(None),
            result => result.map(Some),
        }
    }

    /// Follows a list to its end. `open` gives a page's items and the next page's token.
    pub(super) async fn pages<P: DeserializeOwned, T>(
        &self,
        call: Call<'_>,
        open: impl Fn(P) -> (Vec<T>, Option<String>),
    ) -> Result<Vec<T>, Failure> {
        let (mut items, mut next) = (Vec::new(), call.clone());
        for _ in 0..PAGE_LIMIT {
            let (page, token) = open(self.answer(&next).await?);
            items.extend(page);
            match token.filter(|token| !token.is_empty()) {
                Some(token) => next = call.clone().with("pageToken", token),
                None => return Ok(items),
            }
        }
        Err(Failure::transient(call.step, format!("it has over {PAGE_LIMIT} pages")))
    }

    async fn attempt(&self, call: &Call<'_>) -> Result<Bytes, (Error, Fault)> {
        let mut quota_project = None;
        let exchange = async {
            let headers = self.credentials.headers().await.map_err(Error::io)?;
            quota_project = headers.get("x-goog-user-project").cloned();
            let mut request = self.http.request(call.method.clone(), &call.url).headers(headers).query(&call.query);
            if call.method == Method::POST {
                // Google's front end answers 411 to a POST without a length.
                request = request.header(header::CONTENT_LENGTH, 0);
            }
            tokio::time::timeout(ATTEMPT_LIMIT, self.send(request)).await.map_err(Error::timeout)?
        };
        exchange.await.map_err(|error| {
            let quota_project = quota_project.as_ref().and_then(|value| value.to_str().ok());
            let fault = Fault::of(&error, Asked { project: call.project, name: call.name, quota_project });
            if fault == Fault::Unauthenticated {
                self.credentials.forget_token();
            }
            (error, fault)
        })
    }

    async fn send(&self, request: reqwest::RequestBuilder) -> Result<Bytes, Error> {
        let sent = self.clock.mark();
        let response = request.send().await.map_err(Error::io)?;
        if let Some(date) = response.headers().get(header::DATE)
            && let Ok(date) = DateTimeParser::new().parse_timestamp(date.as_bytes())
        {
            self.clock.check_against(sent, date);
        }
        body_of(response).await
    }
}

/// A request that failed.
#[derive(Clone, Debug)]
pub(super) struct Failure {
    pub fault: Fault,
    pub message: String,
    pub permission: &'static str,
}

impl Failure {
    pub(super) fn transient(step: impl Display, why: impl Display) -> Self {
        Self { fault: Fault::Transient, message: format!("cannot {step}: {why}"), permission: "" }
    }

    pub(super) fn is_shared_by_the_whole_api(&self) -> bool {
        self.fault.is_lasting() && self.fault != Fault::Forbidden
    }
}

/// Adds what to do, where Google's words do not say.
impl From<Failure> for ReadFailure {
    fn from(Failure { fault, message, permission }: Failure) -> Self {
        let advice = match fault {
            Fault::Forbidden => {
                let service = permission.split('.').next().unwrap_or_default();
                &format!("Grant {permission} on the project: the observer role and roles/{service}.viewer have it.")
            }
            Fault::DisabledForQuota => {
                "The API must be enabled in the quota project, which is charged for the call. Enable it there, or set \
                 GOOGLE_CLOUD_QUOTA_PROJECT to a project that has it."
            }
            Fault::QuotaProjectDenied => {
                "Grant roles/serviceusage.serviceUsageConsumer on the quota project, or set GOOGLE_CLOUD_QUOTA_PROJECT \
                 to another."
            }
            Fault::Unbilled => "Link the project to an open billing account.",
            Fault::OutOfScope => {
                "No role will help: the token needs the cloud-platform scope. On a VM or a node pool, change its access \
                 scopes."
            }
            Fault::OutsidePerimeter => {
                "No role will help: VPC Service Controls refused it. Call from inside the project's perimeter, or add an \
                 ingress rule for this caller."
            }
            Fault::WrongPlace => "Check the project and the location.",
            _ => return Self { denied: fault.is_lasting(), message },
        };
        Self { denied: fault.is_lasting(), message: format!("{}. {advice}", message.trim_end_matches('.')) }
    }
}
