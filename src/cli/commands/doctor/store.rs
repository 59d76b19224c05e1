//! Whether the store can be used.

use std::{path::Path, sync::Arc};

use super::checklist::Diagnosis;
use crate::{
    app::{Settings, StoreChoice},
    engine::{Clock, Commit, PageRequest, RecordFilter, Store, StoreError, TrailFilter, Version, error_chain},
    google::{Credentials, FirestoreStore},
    local::SqliteStore,
    model::{Kind, Target},
    rules::Record,
};

/// Also gives the store, if it can be read.
pub(super) async fn check(settings: &Settings, credentials: &Credentials) -> (Diagnosis, Option<Arc<dyn Store>>) {
    match &settings.store {
        StoreChoice::Sqlite(path) if !path.exists() => (absent_file(path), None),
        StoreChoice::Sqlite(path) => match sqlite(path).await {
            Ok(store) => (Diagnosis::Sound(format!("can read {}", path.display())), Some(store)),
            Err(error) => (Diagnosis::Fault(error_chain(&*error)), None),
        },
        StoreChoice::Firestore { project, database } => {
            let name = format!("projects/{project}/databases/{database}");
            let open = async {
                let store =
                    FirestoreStore::connect(project, database, credentials, Clock::system(), settings.config.retention);
                let store: Arc<dyn Store> = Arc::new(store.await?);
                try_reads(&*store).await?;
                try_write(&*store).await?;
                Ok::<_, anyhow::Error>(store)
            };
            match open.await {
                Ok(store) => (Diagnosis::Sound(format!("can read and write {name}")), Some(store)),
                Err(error) => (Diagnosis::Fault(with_remedy(&error_chain(&*error), &name)), None),
            }
        }
    }
}

fn absent_file(path: &Path) -> Diagnosis {
    match path.parent().filter(|folder| !folder.as_os_str().is_empty() && !folder.is_dir()) {
        Some(folder) => Diagnosis::Fault(format!("the folder {} does not exist. Create it.", folder.display())),
        None => Diagnosis::Note(format!("{} does not exist yet; serve will create it", path.display())),
    }
}

async fn sqlite(path: &Path) -> anyhow::Result<Arc<dyn Store>> {
    let store = SqliteStore::open_read_only(path, Clock::system())?;
    try_reads(&store).await?;
    Ok(Arc::new(store))
}

fn nobody() -> anyhow::Result<Target> {
    Ok(Target::new(Kind::Gke, "allclear-doctor", "nowhere", "nothing")?)
}

/// One query of each kind, since Firestore refuses a query whose index is missing even where it would find nothing.
async fn try_reads(store: &dyn Store) -> anyhow::Result<()> {
    let (target, page) = (nobody()?, PageRequest::first(1));
    store.projects().await?;
    store.records(&RecordFilter::default(), &page).await?;
    store.records_written_since(target.project(), Clock::system().now(), &page).await?;
    for filter in [
        TrailFilter { target: Some(target.clone()), ..TrailFilter::default() },
        TrailFilter { projects: vec![target.project().to_owned()], ..TrailFilter::default() },
    ] {
        store.operations(&filter, &page).await?;
    }
    store.notices(&target, &page).await?;
    store.notices_after(&target, 0, 1).await?;
    Ok(())
}

/// A commit on condition of a version from 1970. It changes nothing, and to be told so needs leave to write.
async fn try_write(store: &dyn Store) -> anyhow::Result<()> {
    let record = Record::new(nobody()?, Clock::system().now());
    match store.commit(Commit { record: Some((record, Some(Version(1)))), ..Commit::default() }).await {
        Err(StoreError::Conflict) => Ok(()),
        Err(error) => Err(error.into()),
        Ok(()) => anyhow::bail!("it took a commit whose condition was false, so instances would overwrite each other"),
    }
}

/// Firestore's errors reach us as text that holds their gRPC code.
fn with_remedy(error: &str, database: &str) -> String {
    let remedy = if error.contains("PermissionDenied") {
        format!("Enable the Firestore API, and grant roles/datastore.user on {database}.")
    } else if error.contains("NotFound") {
        format!("Create {database}, in Native mode.")
    } else if error.contains("FailedPrecondition") {
        "Create the indexes in infra/firestore.json, and let them finish building.".to_owned()
    } else {
        return error.to_owned();
    };
    format!("{}. {remedy}", error.trim_end_matches('.'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_refusal_that_the_emulator_never_gives_has_its_remedy() {
        use gcloud_sdk::tonic::Code;
        for (code, remedy) in [
            (Code::PermissionDenied, "roles/datastore.user on DB"),
            (Code::NotFound, "Create DB"),
            (Code::FailedPrecondition, "indexes"),
        ] {
            assert!(with_remedy(&format!("cannot list: {code:?}: no"), "DB").contains(remedy));
        }
    }
}
