//! When a problem ends a wait, and when it is outwaited.

use Verdict::{Done, Stuck};

use super::waiter::*;
use crate::rules::tests::fixtures::*;

#[test]
fn a_failure_ends_a_wait_that_begins_within_a_quiet_window_of_it() {
    let mut case = Case::ready_cluster();
    let verdicts = [25, 79, 80].map(|at| {
        verdict(case.read(at, cluster(), [update("long", 5), update("failed", 10).failed(20, "")]), &plain())
    });
    assert_eq!(verdicts, [Some(Stuck), Some(Stuck), None]);
}

#[test]
fn only_a_create_that_failed_ends_a_wait_for_a_missing_target() {
    let mut case = Case::ready_cluster();
    case.read(30, cluster(), [update("a", 10).failed(20, "")]).read(100, Resource::Missing, []);
    assert_eq!(verdict(&case, &WaitOptions { allow_missing: true, ..plain() }), None);
}

#[test]
fn an_overdue_operation_is_no_repair_even_to_a_wait_that_accepts_it() {
    let (mut case, broken) = (Case::ready_cluster().with_deadline(100), || cluster_of([pool("main", "ERROR")]));
    let accepting = WaitOptions { accept: vec![Reason::OperationOverdue], ..plain() };
    case.read(10, broken(), []);
    assert_eq!(
        [30, 130].map(|at| verdict(case.read(at, broken(), [update("a", 20)]), &accepting)),
        [None, Some(Stuck)]
    );
}

#[test]
fn a_group_gets_its_whole_deadline_to_follow_a_repair() {
    let (mut case, sick) = (Case::ready_group(), || Group { stable: false, ..checked([Health::Failing; 3]) });
    assert_eq!(verdict(case.read(100, sick(), []).read(1_100, sick(), []), &plain()), Some(Stuck));
    let repair = || [op("a", "compute.instanceGroupManagers.patch", 1_200).done(1_210)];
    let verdicts = [1_300, 2_109, 2_110].map(|at| verdict(case.read(at, sick(), repair()), &plain()));
    assert_eq!(verdicts, [None, None, Some(Stuck)]);
}

#[test]
fn an_old_failure_ends_no_wait_however_the_news_comes_in() {
    let operations = || [update("long", 5), update("failed", 10).failed(20, "")];
    let mut case = Case::ready_cluster();
    let wait = begun(case.read(30, cluster(), operations()).read(100, cluster(), operations()), &plain());
    assert_eq!(judge(case.event(200, update("long", 5).done(200).last()), &wait).0, None);
    assert_eq!(judge(case.read(260, cluster(), []), &wait).0, Some(Done));

    let mut unlogged = Case::ready_cluster();
    let verdicts =
        [200, 210].map(|at| verdict(unlogged.read(at, cluster(), [update("a", 10).failed(20, "")]), &plain()));
    assert_eq!(verdicts, [None, Some(Done)]);
}

#[test]
fn a_group_that_stirs_long_after_a_success_or_out_of_scope_is_no_repair() {
    let with_main = |group| cluster_of([pool("broken", "ERROR"), pool_with("main", group)]);
    let repair = || [update("a", 20).done(30)];
    let mut case = Case::ready_cluster();
    case.read(10, with_main(group()), []).read(100, with_main(group()), repair());
    assert_eq!(verdict(case.read(5_000, with_main(short_of(1)), []), &plain()), Some(Stuck));

    let mut case = Case::ready_cluster();
    case.read(10, with_main(group()), []).read(100, with_main(short_of(1)), repair());
    let only_broken = WaitOptions { only_pools: vec!["broken".to_owned()], ..plain() };
    assert_eq!([plain(), only_broken].map(|options| verdict(&case, &options)), [None, Some(Stuck)]);
}

#[test]
fn a_group_that_gave_up_on_vms_during_a_wait_ends_it_however_long_the_wait_was_away() {
    let mut case = Case::ready_group();
    let wait = begun(&case, &plain());
    let error = CreationError { time: t(20), message: "QUOTA_EXCEEDED: CPUS".to_owned() };
    let shrunk = || Group { final_errors: vec![error.clone()], ..group() };
    assert_eq!(case.read(30, shrunk(), []).read(400, shrunk(), []).stands().0, "ready");
    assert_eq!((judge(&case, &wait).0, verdict(&case, &plain())), (Some(Stuck), Some(Done)));
}

#[test]
fn a_wait_names_the_failure_that_ends_it_and_not_an_older_one() {
    let (mut case, failed) = (Case::ready_group(), || [update("old", 1).failed(10, "")]);
    let error = CreationError { time: t(190), message: String::new() };
    case.read(20, short_of(1), failed()).read(200, Group { final_errors: vec![error], ..short_of(1) }, []);
    assert_eq!(case.summary(), "UPDATE_CLUSTER failed");
    assert_eq!(judge(&case, &begun(&case, &plain())), (Some(Stuck), "The group gave up on creating a VM".to_owned()));
}
