//! Whether pages and callbacks are getting through, by what the store says of their last tries. It sends nothing.

use std::collections::BTreeMap;

use futures::TryStreamExt;

use super::checklist::{Checklist, Diagnosis};
use crate::{
    cli::output::words::moment,
    engine::{Clock, PAGE_LIMIT, RecordFilter, Store, StoreError, error_chain, pages},
    model::Target,
    policy::Policy,
    rules::DeliveryFailure,
};

/// No receiver's name holds a space.
const CALLBACKS: &str = "of callbacks";

/// How many deliveries to one receiver are failing, and the one that has done so longest.
struct Failing {
    count: usize,
    target: Target,
    oldest: DeliveryFailure,
}

pub(super) async fn check(policy: &Policy, store: Option<&dyn Store>, checklist: &mut Checklist) {
    let mut failing = match failing(store).await {
        Ok(failing) => failing,
        Err(error) => return checklist.add("receivers", Diagnosis::Fault(error_chain(&error))),
    };
    for name in policy.receivers.iter().map(|receiver| &receiver.name) {
        let sound = || Diagnosis::Sound(format!("no page to it is failing; `allclear notify-test {name}` sends one"));
        let diagnosis = failing.remove(name).map_or_else(sound, |failing| Diagnosis::Fault(failing.words()));
        checklist.add(&format!("receiver {name}"), diagnosis);
    }
    // A caller's server, or a receiver that has left the policy, is no fault of the installation.
    for (name, failing) in failing {
        checklist.add(&format!("receiver {name}"), Diagnosis::Note(failing.words()));
    }
}

async fn failing(store: Option<&dyn Store>) -> Result<BTreeMap<String, Failing>, StoreError> {
    let mut failing = BTreeMap::<String, Failing>::new();
    let Some(store) = store else { return Ok(failing) };
    let now = Clock::system().now();
    let mut records = pages(PAGE_LIMIT, |page| async move { store.records(&RecordFilter::default(), &page).await });
    while let Some(records) = records.try_next().await? {
        for record in &records {
            let callbacks = record.outbox.waits.callbacks().filter_map(|(_, attempt)| attempt.failure.as_ref());
            let callbacks = callbacks.map(|failure| (CALLBACKS, failure));
            for (name, failure) in record.outbox.pages.failures(now).chain(callbacks) {
                let this = |count| Failing { count, target: record.target().clone(), oldest: failure.clone() };
                let entry = failing.entry(name.to_owned()).or_insert_with(|| this(0));
                entry.count += 1;
                if failure.since < entry.oldest.since {
                    *entry = this(entry.count);
                }
            }
        }
    }
    Ok(failing)
}

impl Failing {
    fn words(&self) -> String {
        let Self { count, target, oldest } = self;
        let more = if *count > 1 { format!(" (and {} more)", count - 1) } else { String::new() };
        format!("it has not been told of {target}{more} since {}: {}", moment(oldest.since), oldest.why)
    }
}
