//! ID tokens, which Cloud Run asks of its callers.

use google_cloud_auth::credentials::{external_account, idtoken};
use http::HeaderMap;
use serde_json::{Value, json};

use super::{
    error::{CredentialsError, within},
    source::{Source, gcloud_auth, headers_of},
};
use crate::{
    environment::variable,
    google::{endpoint, https::client_builder},
};

const IMPERSONATION_URL: &str = "service_account_impersonation_url";

/// The ID token of whoever `source` stands for. The library's one call leaves out logins and federation.
pub(super) async fn of(source: Source, audience: &str) -> Result<String, CredentialsError> {
    let mut file = source.file();
    let credentials = match (&source, file["type"].as_str()) {
        (Source::Gcloud, _) => return gcloud_auth("print-identity-token").await,
        (_, Some("authorized_user")) => idtoken::user_account::Builder::new(file).build()?,
        (_, Some("external_account")) if file[IMPERSONATION_URL].is_string() => {
            let url = file[IMPERSONATION_URL].take();
            let url = url.as_str().unwrap_or_default().replace(":generateAccessToken", ":generateIdToken");
            let federated = external_account::Builder::new(file).build()?;
            return generate(&url, audience, headers_of(&federated).await?).await;
        }
        (Source::Token(_), _) | (_, Some("external_account" | "external_account_authorized_user")) => {
            return Err(CredentialsError::denied("they have no ID token of their own").with_remedy(
                "Pass --impersonate-service-account with an account that may call the server, or --token.",
            ));
        }
        _ if source.eludes_the_library() => source.id_credentials(audience)?,
        _ => idtoken::Builder::new(audience).with_include_email().build()?,
    };
    Ok(credentials.id_token().await?)
}

/// The ID token of `account`. The library's own call cannot be sent to another endpoint, and retries for a minute.
pub(super) async fn by_impersonation(
    account: &str,
    audience: &str,
    caller: HeaderMap,
) -> Result<String, CredentialsError> {
    let token = async {
        if account.is_empty() || !account.bytes().all(|b| b.is_ascii_alphanumeric() || b"@.-_".contains(&b)) {
            return Err(CredentialsError::denied("it is not a service account")
                .with_remedy("Give its email address, such as waiter@PROJECT.iam.gserviceaccount.com."));
        }
        let base = variable("ALLCLEAR_IAM_ENDPOINT");
        let base = base.as_deref().unwrap_or("https://iamcredentials.googleapis.com");
        let base =
            endpoint::checked("ALLCLEAR_IAM_ENDPOINT", base).map_err(|e| CredentialsError::denied(e.to_string()))?;
        generate(&format!("{base}/v1/projects/-/serviceAccounts/{account}:generateIdToken"), audience, caller).await
    };
    within(4, token).await.map_err(|error| error.explained(&format!("cannot get an ID token for {account:?}"), ""))
}

async fn generate(url: &str, audience: &str, caller: HeaderMap) -> Result<String, CredentialsError> {
    let request = json!({"audience": audience, "includeEmail": true});
    let response = client_builder().build()?.post(url).headers(caller).json(&request).send().await?;
    let (status, body) = (response.status(), response.text().await?);
    if !status.is_success() {
        return Err(CredentialsError::from_answer(status, &body).with_remedy(
            "The caller needs valid credentials, and roles/iam.serviceAccountOpenIdTokenCreator on that service account.",
        ));
    }
    let answer: Value = serde_json::from_str(&body).unwrap_or_default();
    answer["token"].as_str().map(str::to_owned).ok_or_else(|| CredentialsError::transient("the answer holds no token"))
}

impl Source {
    /// Whether this is a file that already impersonates `account`, which may well not impersonate itself.
    pub(super) fn acts_as(&self, account: &str) -> bool {
        let ending = format!("/{account}:generateAccessToken");
        self.file()[IMPERSONATION_URL].as_str().is_some_and(|url| url.ends_with(&ending))
    }
}
