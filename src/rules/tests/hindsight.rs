//! Operations that failed before a command without a server began to watch.

use super::fixtures::*;

const DAY: i64 = 86_400;

fn with_hindsight() -> Case {
    let hindsight = Some(jiff::SignedDuration::from_secs(DAY));
    Case { watch: Watch::Verified { since: t(0), hindsight }, ..Case::new(web()) }
}

/// The first read of a cluster that is two days old and has the pool `main`.
fn first_read(operations: impl IntoIterator<Item = Op>) -> Case {
    let mut case = with_hindsight();
    case.read(0, born("old", -2 * DAY), operations);
    case
}

fn failed_pool(name: &str, ended: i64) -> Op {
    op("p", "CREATE_NODE_POOL", ended - 10).on(name).failed(ended, "Permission denied")
}

#[test]
fn a_create_that_failed_within_a_day_is_stuck_though_its_subject_is_running() {
    for failure in
        [failed_pool("main", -100), failed_pool("main", -DAY), create("p", -200).failed(-100, "Permission denied")]
    {
        let mut case = first_read([failure]);
        assert_eq!(case.said(), ["stuck OPERATION_FAILED PERMISSION"]);
        assert_eq!(case.listed(), ["p"]);
    }
}

#[test]
fn a_failure_that_is_older_mended_or_of_no_create_is_history() {
    for (why, operations) in [
        ("too old", vec![failed_pool("main", -DAY - 1)]),
        ("its pool is gone", vec![failed_pool("gpu", -100)]),
        ("mended", vec![failed_pool("main", -100), update("u", -90).on("main").done(-80)]),
        ("no create", vec![update("u", -200).failed(-100, "quota")]),
    ] {
        assert_eq!(first_read(operations).stands(), ("ready", None), "{why}");
    }
}

#[test]
fn any_failure_counts_until_its_quiet_window_has_passed_as_it_does_on_a_server() {
    let mut case = first_read([update("u", -200).failed(-59, "quota")]);
    assert_eq!(case.stands(), ("stuck", Some(1)));
    assert_eq!(case.read(1, born("old", -2 * DAY), [update("u", -200).failed(-59, "quota")]).stands().0, "ready");
    assert_eq!(first_read([update("u", -200).failed(-60, "quota")]).stands().0, "ready");
    let beside_a_success = [update("u", -300).failed(-30, "quota"), update("v", -200).on("main").done(-10)];
    assert_eq!(first_read(beside_a_success).stands().0, "stuck");
    let by_gke = Operation { actor: None, ..failed_pool("nap-1", -1).0 };
    assert_eq!(first_read([Op(by_gke, Progress::default())]).stands().0, "ready");
}

#[test]
fn a_predecessors_failed_create_is_history() {
    let mut case = with_hindsight();
    assert_eq!(case.read(0, born("new", -99), [failed_pool("main", -100)]).stands(), ("ready", None));
}

#[test]
fn a_server_has_no_hindsight() {
    assert_eq!(Case::new(web()).read(0, cluster(), [failed_pool("main", -100)]).stands(), ("ready", None));
}
