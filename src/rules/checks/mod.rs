//! The conditions for ready. A check that is met says nothing. One that is not says what it is waiting for and
//! until when, or that there is a problem; so whatever is not ready has a deadline.

mod auto_provisioning;
mod case;
mod churn;
mod failed_operations;
mod groups;
mod kubernetes;
mod labels;
mod node_pools;
mod open_operations;
mod outage;
mod quiet_window;
mod standalone;
mod statuses;

pub(super) use self::{
    case::Case, failed_operations::failure_problem, outage::outage_problem, standalone::failed_growth_problem,
};
use super::{
    facts::Evidence::{self, Api, EventsAlone},
    finding::Finding,
};

type Check = fn(Case<'_>) -> Vec<Finding>;

/// Each with the evidence that it needs, if it needs a kind. None sees what another found, or what was said before.
/// Findings are told in this order, so a failure comes ahead of the status that it led to.
pub(super) const CHECKS: &[(Option<Evidence>, Check)] = &[
    (None, failed_operations::none_has_failed),
    (None, open_operations::none_is_open),
    (None, churn::operations_stop),
    (None, quiet_window::has_passed),
    (Some(EventsAlone), groups::can_be_read),
    (Some(Api), outage::google_answers),
    (Some(Api), statuses::cluster_is_running),
    (Some(Api), node_pools::are_enough),
    (Some(Api), statuses::pools_are_running),
    (Some(Api), groups::create_their_vms),
    (Some(Api), groups::have_no_failed_topology),
    (Some(Api), standalone::has_not_given_up_on_vms),
    (Some(Api), standalone::is_not_queued),
    (Some(Api), standalone::has_no_vm_down),
    (Some(Api), groups::pass_their_health_check),
    (Some(Api), groups::have_converged),
    (Some(Api), groups::have_no_update_pending),
    (Some(Api), kubernetes::answers),
    (Some(Api), kubernetes::works),
    (Some(Api), statuses::have_no_conditions),
    (None, auto_provisioning::is_at_rest),
    (None, auto_provisioning::has_not_failed),
    (Some(Api), standalone::can_be_read_in_full),
    (Some(Api), labels::can_be_read),
];
