//! Where a server is.

use std::{fmt, net::IpAddr, str::FromStr};

use reqwest::Url;

/// The URL of a server. It may have a path, if a proxy serves allclear below one.
#[derive(Clone, Debug)]
pub struct Server(Url);

/// It does not repeat the text, which may hold a password.
const NOT_A_URL: &str =
    "write a URL such as https://allclear.example.com or http://127.0.0.1:8080, with no user, query or fragment";

impl Server {
    /// Whether it is on this machine.
    pub fn is_loopback(&self) -> bool {
        let host = self.0.host_str().unwrap_or_default();
        host == "localhost" || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
    }

    /// Whether it speaks TLS.
    pub fn is_https(&self) -> bool {
        self.0.scheme() == "https"
    }

    /// What Cloud Run expects as the audience of an ID token.
    pub(super) fn audience(&self) -> String {
        self.0.origin().ascii_serialization()
    }
}

impl FromStr for Server {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let url = Url::parse(text.trim()).map_err(|_| NOT_A_URL)?;
        let has_extras =
            !url.username().is_empty() || url.password().is_some() || url.query().is_some() || url.fragment().is_some();
        if matches!(url.scheme(), "http" | "https") && !has_extras { Ok(Self(url)) } else { Err(NOT_A_URL) }
    }
}

impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.as_str().trim_end_matches('/'))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_machine_is_loopback() {
        for (text, expected) in [
            ("http://localhost:1", true),
            ("http://127.0.0.2", true),
            ("http://[::1]:8080/", true),
            ("http://localhost.example.com", false),
            ("http://127.0.0.1.example.com", false),
            ("http://192.0.2.1", false),
        ] {
            assert_eq!(text.parse::<Server>().unwrap().is_loopback(), expected, "{text}");
        }
    }

    #[test]
    fn the_audience_leaves_out_the_path() {
        let server: Server = " https://example.com/allclear/\n".parse().unwrap();
        assert_eq!(server.to_string(), "https://example.com/allclear");
        assert_eq!(server.audience(), "https://example.com");
    }

    #[test]
    fn what_is_not_a_plain_web_address_is_refused() {
        for text in ["", "localhost:8080", "example.com", "ftp://a", "https://u:p@a", "https://a?b", "https://a#b"] {
            assert!(text.parse::<Server>().is_err(), "{text}");
        }
    }
}
