//! Where each receiver is. These are secrets: they come from the environment, and no message repeats them.

use std::collections::BTreeMap;

use reqwest::Url;
use secrecy::SecretString;

use crate::{
    environment,
    policy::{Channel, Receiver},
};

const PAGERDUTY: &str = "https://events.pagerduty.com/v2/enqueue";

/// The secrets of some receivers, by name.
#[derive(Clone, Debug, Default)]
pub struct Addresses(pub(super) BTreeMap<String, Address>);

#[derive(Clone, Debug)]
pub(super) enum Address {
    Slack { url: SecretString },
    PagerDuty { url: SecretString, key: SecretString },
    Webhook { url: SecretString },
}

/// A receiver whose secret cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("the receiver {receiver:?} cannot be used: the variable {variable} {fault}")]
pub struct AddressError {
    receiver: String,
    variable: String,
    fault: &'static str,
}

impl Addresses {
    /// Reads the variables that these receivers name.
    pub fn from_env<'a>(receivers: impl IntoIterator<Item = &'a Receiver>) -> Result<Self, AddressError> {
        let read = |receiver: &Receiver| Ok((receiver.name.clone(), Address::from_env(receiver)?));
        receivers.into_iter().map(read).collect::<Result<_, _>>().map(Self)
    }
}

impl Address {
    fn from_env(receiver: &Receiver) -> Result<Self, AddressError> {
        let error =
            |variable: &str, fault| AddressError { receiver: receiver.name.clone(), variable: variable.into(), fault };
        let text = |variable: &str| environment::variable(variable).ok_or_else(|| error(variable, "is not set"));
        let url = |variable: &str| {
            let url = Url::parse(&text(variable)?).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
            url.map(|url| url.as_str().into()).ok_or_else(|| error(variable, "does not hold an http or https URL"))
        };
        Ok(match &receiver.channel {
            Channel::Slack { url_env } => Self::Slack { url: url(url_env)? },
            Channel::Webhook { url_env } => Self::Webhook { url: url(url_env)? },
            Channel::PagerDuty { url_env, key_env } => Self::PagerDuty {
                url: url_env.as_deref().map_or(Ok(PAGERDUTY.into()), url)?,
                key: text(key_env)?.into(),
            },
        })
    }
}
