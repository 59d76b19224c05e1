//! Compute Engine's entries: operations on managed instance groups, and the background activity of their VMs.

use super::{
    audit::Call,
    entry::{Audit, Entry, Metadata, location_in, segment_after},
    lenient,
    reading::Skip,
};
use crate::model::{Activity, Fact, Kind, Place, Signal, Target, checked_part};

const READ_ONLY_VERBS: [&str; 4] = ["get", "list", "aggregatedList", "testIamPermissions"];
const GROUPS: &str = "instanceGroupManagers";

/// Reads an audit entry. Its method is `[VERSION.]compute.COLLECTION.VERB`.
pub fn read(entry: &Entry, audit: &Audit) -> Result<Signal, Skip> {
    let method = audit.method_name.get().unwrap_or_default();
    let method = method.find("compute.").map_or("", |start| &method[start..]);
    let (collection, verb) = method.trim_start_matches("compute.").split_once('.').unwrap_or_default();
    let path = audit.resource_name.get().unwrap_or_default();
    match (collection, verb) {
        _ if READ_ONLY_VERBS.iter().any(|read| verb.starts_with(read)) => Err(Skip::Irrelevant("read-only call")),
        (GROUPS | "regionInstanceGroupManagers", _) => read_group_call(entry, audit, method),
        // Their type keeps this collection, so that a request's insert or delete is never taken for its group's.
        ("instanceGroupManagerResizeRequests" | "regionInstanceGroupManagerResizeRequests", _) => {
            read_group_call(entry, audit, method)
        }
        ("autoscalers" | "regionAutoscalers", "resize") => read_group_event(entry),
        ("instances" | "regionInstances", "insert" | "bulkInsert") => match audit.status.error() {
            Some(_) => vm_activity(entry, path),
            None => Err(Skip::Irrelevant("routine VM call")),
        },
        ("instances", "preempted" | "hostError" | "guestTerminate" | "automaticRestart") => vm_activity(entry, path),
        ("instances", _) if verb.starts_with("repair.") => read_repair(entry, audit),
        ("instances", _) => Err(Skip::Irrelevant("routine VM call")),
        _ => Err(Skip::Irrelevant("another Compute resource")),
    }
}

/// Reads an entry that names its group in its labels: the autoscaler's, or a change of a VM's health.
pub fn read_group_event(entry: &Entry) -> Result<Signal, Skip> {
    let group = entry.labels().instance_group_manager_name.get().ok_or(Skip::Irrelevant("names no group or VM"))?;
    activity(entry, None, Place::Group, group)
}

fn read_group_call(entry: &Entry, audit: &Audit, kind: &str) -> Result<Signal, Skip> {
    let call = Call::new(entry, audit)?;
    let name = call.named(&entry.labels().instance_group_manager_name, GROUPS);
    let (Some(name), Some(location)) = (name, call.location()) else {
        return Err(Skip::Unusable("neither resource.labels nor resourceName names a group".to_owned()));
    };
    let group = Target::new(Kind::Mig, &entry.project()?, location, name)?;
    if group.belongs_to_gke() {
        return activity(entry, Some(location), Place::Group, name);
    }
    call.report(group, None, Some(kind))
}

/// A repair names its group in its metadata, or only in its message (by name or by path), or not at all.
fn read_repair(entry: &Entry, audit: &Audit) -> Result<Signal, Skip> {
    let metadata: Metadata = lenient::part(audit.metadata);
    let quoted = audit.status.message.get().and_then(|text| text.split_once("Manager '")?.1.split('\'').next());
    let group = metadata.group_name.get().or_else(|| quoted?.rsplit('/').next());
    match group.filter(|group| checked_part("name", group).is_ok()) {
        Some(group) => activity(entry, quoted.and_then(location_in), Place::Group, group),
        None => vm_activity(entry, audit.resource_name.get().unwrap_or_default()),
    }
}

fn vm_activity(entry: &Entry, path: &str) -> Result<Signal, Skip> {
    // A VM that was refused for its name belongs to no group.
    let vm = segment_after(path, "instances").filter(|vm| checked_part("name", vm).is_ok());
    activity(entry, None, Place::Vm, vm.ok_or(Skip::Irrelevant("names no group or VM"))?)
}

fn activity(entry: &Entry, location: Option<&str>, place: fn(String) -> Place, name: &str) -> Result<Signal, Skip> {
    let labels = entry.labels();
    let in_path = || location_in(entry.proto_payload.as_ref()?.resource_name.get()?);
    let location = location.or(labels.location.get()).or(labels.zone.get()).or_else(in_path);
    let activity = Activity {
        project: checked_part("project", &entry.project()?)?,
        location: checked_part("location", location.unwrap_or_default())?,
        place: place(checked_part("name", name)?),
    };
    Ok(Signal { time: entry.time()?, project_number: entry.project_number(None), fact: Fact::Activity(activity) })
}
