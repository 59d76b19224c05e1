//! Where Google's services are reached.

use reqwest::Url;

/// Text that is not the address of a service.
#[derive(Debug, thiserror::Error)]
#[error("{setting} is {value:?}; write a scheme, a host and any port, such as https://example.googleapis.com")]
pub(super) struct EndpointError {
    setting: &'static str,
    value: String,
}

/// Checks an address, and gives it without a final slash. `setting` is where it came from.
pub(super) fn checked(setting: &'static str, value: &str) -> Result<String, EndpointError> {
    match Url::parse(value) {
        Ok(url) if matches!(url.scheme(), "http" | "https") && url.query().is_none() && url.fragment().is_none() => {
            Ok(url.as_str().trim_end_matches('/').to_owned())
        }
        _ => Err(EndpointError { setting, value: value.to_owned() }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_endpoint_needs_a_scheme_and_a_host() {
        assert_eq!(checked("X", "http://127.0.0.1:9/").unwrap(), "http://127.0.0.1:9");
        for value in ["localhost:9", "127.0.0.1:9", "https://", "ftp://host", "http://host?x"] {
            assert!(checked("X", value).unwrap_err().to_string().starts_with("X is"), "{value}");
        }
    }
}
