//! What the library's one call for Application Default Credentials misses: gcloud's moved folder, a blank variable,
//! and a file as PowerShell saves it.

use std::{env, fs};

use google_cloud_auth::credentials::{
    Credentials, external_account, external_account_authorized_user, idtoken, impersonated, mds, service_account,
    user_account,
};
use serde_json::Value;

use super::{
    error::CredentialsError,
    source::{NAMED_FILE, SCOPES, Source},
};
use crate::{environment::variable, text_file::read_text};

/// A key takes a few kilobytes.
const LIMIT_IN_MIB: usize = 1;

impl Source {
    /// Null if there is no file, or one with a fault.
    pub(super) fn file(&self) -> Value {
        let Self::File(path) = self else { return Value::Null };
        read_text(path, LIMIT_IN_MIB).ok().and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
    }

    /// Whether the library would look elsewhere, or could not decode the file.
    pub(super) fn eludes_the_library(&self) -> bool {
        let has_mark = |path| fs::read(path).is_ok_and(|bytes| !bytes.first().is_none_or(u8::is_ascii));
        variable(NAMED_FILE).is_none() && (env::var_os(NAMED_FILE).is_some() || variable("CLOUDSDK_CONFIG").is_some())
            || matches!(self, Self::File(path) if has_mark(path))
    }

    pub(super) fn credentials(&self) -> Result<Credentials, CredentialsError> {
        let file = self.file();
        Ok(match (self, file["type"].as_str()) {
            (Self::Metadata, _) => mds::Builder::default().with_scopes(SCOPES).build()?,
            (_, Some("service_account")) => service_account::Builder::new(file)
                .with_access_specifier(service_account::AccessSpecifier::from_scopes(SCOPES))
                .build()?,
            (_, Some("authorized_user")) => user_account::Builder::new(file).with_scopes(SCOPES).build()?,
            (_, Some("external_account")) => external_account::Builder::new(file).with_scopes(SCOPES).build()?,
            (_, Some("external_account_authorized_user")) => {
                external_account_authorized_user::Builder::new(file).build()?
            }
            (_, Some("impersonated_service_account")) => {
                impersonated::Builder::new(file).with_scopes(SCOPES).build()?
            }
            _ => return Err(not_credentials()),
        })
    }

    pub(super) fn id_credentials(&self, audience: &str) -> Result<idtoken::IDTokenCredentials, CredentialsError> {
        let file = self.file();
        Ok(match (self, file["type"].as_str()) {
            (Self::Metadata, _) => {
                idtoken::mds::Builder::new(audience).with_format(idtoken::mds::Format::Full).build()?
            }
            (_, Some("service_account")) => idtoken::service_account::Builder::new(audience, file).build()?,
            (_, Some("impersonated_service_account")) => {
                idtoken::impersonated::Builder::new(audience, file).with_include_email().build()?
            }
            _ => return Err(not_credentials()),
        })
    }
}

fn not_credentials() -> CredentialsError {
    CredentialsError::denied("the file is not JSON with a known type of credentials")
}
