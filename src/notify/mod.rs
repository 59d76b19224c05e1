//! Pages and callbacks over HTTP: to Slack, PagerDuty, webhooks, and whoever has stored a wait.

mod address;
mod answer;
mod origins;
mod pagerduty;
mod slack;
mod summary;

use std::{collections::BTreeMap, sync::LazyLock};

use async_trait::async_trait;
use reqwest::{Client, RequestBuilder};
use secrecy::ExposeSecret;
use serde::Serialize;

use self::{address::Address, answer::for_now};
pub use self::{
    address::Addresses,
    origins::{CallbackOrigins, Origin},
};
use crate::{
    api::CallbackBody,
    engine::{Clock, Courier, PortError, Undelivered, error_chain},
    google::{Credentials, client_builder},
    model::Notice,
    rules::Ending,
};

/// The [`Courier`] of a real service. It follows no redirect.
pub struct HttpCourier {
    /// Built when it is needed, since reading the certificate roots would be much of a start.
    http: LazyLock<reqwest::Result<Client>>,
    addresses: BTreeMap<String, Address>,
    origins: CallbackOrigins,
    credentials: Credentials,
    clock: Clock,
}

impl HttpCourier {
    /// Contacts nothing yet. `credentials` are for callbacks to Workflows alone.
    pub fn new(
        Addresses(addresses): Addresses,
        origins: CallbackOrigins,
        credentials: Credentials,
        clock: Clock,
    ) -> Result<Self, PortError> {
        // HTTP/2 would put every request to a host on one connection, where a stalled one holds up the rest.
        let http: LazyLock<_> = LazyLock::new(|| client_builder().http1_only().build());
        // A service that must page someone does not start unless it can.
        if !addresses.is_empty()
            && let Err(error) = &*http
        {
            return Err(PortError::new("set up a client", error_chain(error)));
        }
        Ok(Self { http, addresses, origins, credentials, clock })
    }

    fn request(&self, url: &str, body: &impl Serialize) -> Result<RequestBuilder, Undelivered> {
        let http =
            self.http.as_ref().map_err(|error| for_now(format!("cannot set up a client: {}", error_chain(error))))?;
        Ok(http.post(url).json(body))
    }
}

#[async_trait]
impl Courier for HttpCourier {
    async fn page(&self, receiver: &str, notice: &Notice) -> Result<(), Undelivered> {
        let address = self.addresses.get(receiver).ok_or_else(|| for_now("this instance was not given its secrets"))?;
        let request = match address {
            Address::Slack { url } => self.request(url.expose_secret(), &slack::message(notice))?,
            Address::PagerDuty { url, key } => {
                self.request(url.expose_secret(), &pagerduty::event(notice, key.expose_secret()))?
            }
            Address::Webhook { url } => {
                let request = self.request(url.expose_secret(), notice)?;
                let headers = notice.cloud_event_attributes().into_iter();
                headers.fold(request, |request, (name, value)| request.header(name, value))
            }
        };
        answer::read(request.send().await, Some(address), &self.clock).await
    }

    fn allowed_origin(&self, callback_url: &str) -> Result<String, String> {
        self.origins.allow(callback_url).map(|url| url.origin().ascii_serialization())
    }

    async fn call_back(&self, callback_url: &str, wait_id: &str, ending: &Ending) -> Result<(), Undelivered> {
        // The settings may have changed since the wait was stored, or differ between instances during a deploy.
        let url = self.origins.allow(callback_url).map_err(for_now)?;
        let body = CallbackBody { wait_id, verdict: &ending.verdict, status: &ending.status };
        let mut request = self.request(url.as_str(), &body)?;
        if self.origins.is_workflows(&url) {
            let token = self.credentials.access_token().await.map_err(for_now)?;
            request = request.bearer_auth(token.expose_secret());
        }
        answer::read(request.send().await, None, &self.clock).await
    }
}
