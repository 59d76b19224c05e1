//! One request, and what its answer means.

use std::time::Duration;

use backon::{ConstantBuilder, Retryable};
use bytes::Bytes;
use reqwest::{Method, RequestBuilder, StatusCode, header::CONTENT_TYPE};
use secrecy::ExposeSecret;
use serde::de::{DeserializeOwned, IgnoredAny};
use tokio::time::Instant;

use super::{error::ClientError, identity::Identity, server::Server};
use crate::{
    api::{
        MuteRequest, NO_SUCH_ROUTE, ProblemDetails, Query, ReportQuery, SearchQuery, UnmuteQuery, VERSION_HEADER,
        WAIT_HEADER,
    },
    engine::{Grouping, Report, TrailSearch, Unusable},
    google::client_builder,
    model::{Status, Target, clip},
};

const CONNECT_LIMIT: Duration = Duration::from_secs(3);

/// For any request but a wait or a report. It leaves room for a cold start.
const REQUEST_LIMIT: Duration = Duration::from_secs(20);

/// A report reads every row in its range, and Firestore gives some thousands a second.
const REPORT_LIMIT: Duration = Duration::from_mins(5);

/// A few quick tries ride out a blip, and still report a wrong URL within seconds.
const RETRIES: ConstantBuilder = ConstantBuilder::new().with_delay(Duration::from_millis(400)).with_max_times(2);
const RETRY_WITHIN: Duration = Duration::from_secs(4);

/// Talks to one server.
#[derive(Debug)]
pub struct Client {
    http: reqwest::Client,
    pub server: Server,
    identity: Identity,
}

/// An answer from allclear itself.
pub(super) struct Answer {
    pub status: StatusCode,
    version: String,
    pub is_problem: bool,
    /// What a wait is to send back.
    pub memory: Option<String>,
    body: Bytes,
}

impl Client {
    /// Contacts nothing yet.
    pub fn new(server: Server, identity: Identity) -> Result<Self, ClientError> {
        let builder = client_builder()
            .connect_timeout(CONNECT_LIMIT)
            // HTTP/2 would put all of a fleet's waits on one connection, and queue those past its limit of streams.
            .http1_only()
            // A wait is silent for minutes, and a NAT may forget it without a word.
            .tcp_keepalive(Duration::from_secs(15));
        let builder = if server.is_loopback() { builder.no_proxy() } else { builder };
        let http = builder.build().map_err(|error| ClientError::unreachable(&server, &error))?;
        Ok(Self { http, server, identity })
    }

    /// One target as the server last saw it, if it ever did. This reads no Google API.
    pub async fn status(&self, target: &Target) -> Result<Option<Status>, ClientError> {
        found(self.fetch(|| self.get(&format!("/v1/{target}"))).await)
    }

    /// One payload that the server could not use.
    pub async fn unusable(&self, id: &str) -> Result<Option<Unusable>, ClientError> {
        found(self.fetch(|| self.get(&format!("/v1/unusable/{id}"))).await)
    }

    /// A report on the trail.
    pub async fn report(&self, search: TrailSearch, by: Grouping) -> Result<Report, ClientError> {
        let (search, target) = SearchQuery::of(search);
        let query = ReportQuery { by, target, search }.to_pairs();
        self.fetch(|| self.get("/v1/report").query(&query).timeout(REPORT_LIMIT)).await
    }

    /// Mutes a target, and gives its status if the server knows it.
    pub async fn mute(&self, target: &Target, request: &MuteRequest) -> Result<Option<Status>, ClientError> {
        found(self.fetch(|| self.request(Method::PUT, &format!("/v1/{target}/mute")).json(request)).await)
    }

    /// Ends a target's mute, and gives its status if the server knows it.
    pub async fn unmute(&self, target: &Target, query: &UnmuteQuery) -> Result<Option<Status>, ClientError> {
        found(self.fetch(|| self.request(Method::DELETE, &format!("/v1/{target}/mute")).query(&query.to_pairs())).await)
    }

    /// Fails unless allclear answers there.
    pub async fn reach(&self) -> Result<(), ClientError> {
        self.fetch::<IgnoredAny>(|| self.get("/health")).await.map(drop)
    }

    pub(super) fn get(&self, path: &str) -> RequestBuilder {
        self.request(Method::GET, path)
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.server)).timeout(REQUEST_LIMIT)
    }

    /// The request must be safe to repeat.
    pub(super) async fn fetch<T: DeserializeOwned>(
        &self,
        request: impl Fn() -> RequestBuilder,
    ) -> Result<T, ClientError> {
        let began = Instant::now();
        let attempt = || async {
            let answer = self.send(&request).await?;
            if answer.status.is_success() { self.parse(&answer) } else { Err(self.refusal(&answer)) }
        };
        attempt.retry(RETRIES).when(|error| error.is_passing() && began.elapsed() < RETRY_WITHIN).await
    }

    pub(super) async fn send(&self, request: impl Fn() -> RequestBuilder) -> Result<Answer, ClientError> {
        match self.send_once(request()).await {
            Err(ClientError::Proxy { status: StatusCode::UNAUTHORIZED, .. }) if self.identity.renew().await => {
                self.send_once(request()).await
            }
            outcome => outcome,
        }
    }

    async fn send_once(&self, mut request: RequestBuilder) -> Result<Answer, ClientError> {
        let unreachable = |error| ClientError::unreachable(&self.server, &error);
        if let Some(token) = self.identity.bearer().await.map_err(ClientError::Credentials)? {
            request = request.bearer_auth(token.expose_secret());
        }
        let response = request.send().await.map_err(unreachable)?;
        let header = |name: &str| response.headers().get(name).and_then(|value| value.to_str().ok());
        let status = response.status();
        let Some(version) = header(VERSION_HEADER).map(str::to_owned) else {
            return Err(ClientError::proxy(&self.server, status, &self.identity));
        };
        let is_problem = header(CONTENT_TYPE.as_str()).is_some_and(|kind| kind.starts_with("application/problem"));
        let memory = header(WAIT_HEADER).map(str::to_owned);
        Ok(Answer { status, version, is_problem, memory, body: response.bytes().await.map_err(unreachable)? })
    }

    pub(super) fn parse<T: DeserializeOwned>(&self, answer: &Answer) -> Result<T, ClientError> {
        serde_json::from_slice(&answer.body).map_err(|error| ClientError::Unreadable {
            server: self.server.to_string(),
            version: answer.version.clone(),
            why: clip(&error.to_string(), 300),
        })
    }

    pub(super) fn refusal(&self, answer: &Answer) -> ClientError {
        let problem = match serde_json::from_slice(&answer.body).ok() {
            Some(ProblemDetails { untracked: true, detail, .. }) => return ClientError::Untracked(detail),
            problem => problem,
        };
        let detail = match (answer.status, &self.identity) {
            (StatusCode::UNAUTHORIZED, Identity::Token(_)) => "the --token is not the one that the server was given",
            (StatusCode::UNAUTHORIZED, _) => "it has a token of its own; pass it as --token or ALLCLEAR_TOKEN",
            _ => problem.as_ref().map_or("it gave no reason", |problem| &problem.detail),
        };
        ClientError::Api { server: self.server.to_string(), status: answer.status, detail: detail.to_owned() }
    }
}

fn found<T>(outcome: Result<T, ClientError>) -> Result<Option<T>, ClientError> {
    match outcome {
        // The ingest service has none of these routes, and its 404 says nothing of what was asked for.
        Err(ClientError::Api { status: StatusCode::NOT_FOUND, detail, .. }) if detail != NO_SUCH_ROUTE => Ok(None),
        other => other.map(Some),
    }
}
