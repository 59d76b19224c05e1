//! The conditions for ready. A check that is met says nothing. One that is not says what it is waiting for and
//! until when, or that there is a problem; so whatever is not ready has a deadline.

mod case;
mod cluster;
mod groups;
mod labels;
mod operations;
mod quiet_window;
mod readability;

pub(super) use self::{
    case::Case, groups::creating_vms::failed_growth_problem, operations::failed::failure_problem,
    readability::outage_problem,
};
use self::{
    cluster::{kubernetes, pool_count, statuses},
    groups::{convergence, creating_vms, health},
    operations::{auto_provisioning, failed, never_settles, open_or_overdue},
};
use super::{
    facts::Evidence::{self, Api, EventsAlone},
    finding::Finding,
};

type Check = fn(Case<'_>) -> Vec<Finding>;

/// Each with the evidence that it needs, if it needs a kind. None sees what another found, or what was said before.
/// Findings are told in this order, so a failure comes ahead of the status that it led to.
pub(super) const CHECKS: &[(Option<Evidence>, Check)] = &[
    (None, failed::none_has_failed),
    (None, open_or_overdue::none_is_open),
    (None, never_settles::operations_stop),
    (None, quiet_window::has_passed),
    (Some(EventsAlone), readability::group_can_be_read),
    (Some(Api), readability::google_answers),
    (Some(Api), statuses::cluster_is_running),
    (Some(Api), pool_count::is_enough),
    (Some(Api), statuses::pools_are_running),
    (Some(Api), creating_vms::create_their_vms),
    (Some(Api), creating_vms::have_no_failed_topology),
    (Some(Api), creating_vms::has_not_given_up_on_vms),
    (Some(Api), creating_vms::is_not_queued),
    (Some(Api), health::has_no_vm_down),
    (Some(Api), health::pass_their_health_check),
    (Some(Api), convergence::have_converged),
    (Some(Api), convergence::have_no_update_pending),
    (Some(Api), kubernetes::answers),
    (Some(Api), kubernetes::works),
    (Some(Api), statuses::have_no_conditions),
    (None, auto_provisioning::is_at_rest),
    (None, auto_provisioning::has_not_failed),
    (Some(Api), readability::group_can_be_read_in_full),
    (Some(Api), labels::can_be_read),
];
