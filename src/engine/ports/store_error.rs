//! How a call to a store fails.

use super::outside::Cause;

/// Why a store call failed.
#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    /// The record is not at the expected version. Load and step again.
    #[error("the record was changed by another writer")]
    Conflict,
    /// The page token is not one that this list gave out.
    #[error("page_token is not one that this list gave out")]
    BadPageToken,
    /// What is stored was written by a later release. It is left as it is.
    #[error("{what} has format {found}, and this release reads up to {}: upgrade allclear", crate::rules::FORMAT)]
    NewerFormat {
        /// The file or document.
        what: String,
        /// Its format.
        found: u32,
    },
    /// Anything else. A commit that ends this way may still have been applied.
    #[error("cannot {step}")]
    Failed {
        /// What was being done, and to what.
        step: String,
        /// What went wrong.
        #[source]
        cause: Cause,
    },
}

impl StoreError {
    /// `step` follows "cannot", and names its subject.
    pub fn failed(step: impl Into<String>, cause: impl Into<Cause>) -> Self {
        Self::Failed { step: step.into(), cause: cause.into() }
    }
}
