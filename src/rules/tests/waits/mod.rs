//! What each waiter is told.

mod goals;
mod repairs;
mod waiter;

use Verdict::{CannotTell, Deleted, Denied, Done, NotFound, Stuck};

use self::waiter::*;
use super::fixtures::*;

#[test]
fn an_old_ready_is_no_answer() {
    let case = Case::ready_cluster();
    assert_eq!(judge(&case, &unread(&plain())), (None, "Waiting for a read of Google's API".to_owned()));
    assert_eq!(judge(&case, &begun(&case, &plain())), (Some(Done), "Ready".to_owned()));
}

#[test]
fn background_activity_holds_a_wait_on_a_group_but_not_on_a_cluster() {
    assert_eq!(verdict(Case::ready_group().read(9, short_of(1), []), &plain()), None);
    let rescaling = cluster_of([pool_with("main", erring_at(&[8]))]);
    assert_eq!(verdict(Case::ready_cluster().read(9, rescaling, []), &plain()), Some(Done));
}

#[test]
fn a_missing_or_deleted_target_ends_a_wait_unless_it_is_expected() {
    let (missing, mut deleted) = (Case::new(web()), Case::ready_cluster());
    deleted.read(9, Resource::Missing, []);
    let patient = WaitOptions { allow_missing: true, ..plain() };
    assert_eq!(
        [&plain(), &patient, &for_deleted()].map(|options| verdict(&missing, options)),
        [Some(NotFound), None, Some(Done)]
    );
    assert_eq!(
        [&plain(), &patient, &for_deleted()].map(|options| verdict(&deleted, options)),
        [Some(Deleted), None, Some(Done)]
    );
    assert_eq!(verdict(&Case::ready_cluster(), &patient), Some(Done));
}

#[test]
fn a_wait_for_deletion_ends_on_a_namesake_and_on_trouble_with_the_delete_alone() {
    let mut case = Case::ready_cluster();
    let wait = begun(&case, &for_deleted());
    assert_eq!(judge(&case, &wait).0, None);
    assert_eq!(judge(Case::ready_cluster().read(9, born("new", 5), []), &wait).0, Some(Done));
    case.run(update("u", 1).on("main").failed(2, "")).read(3, cluster_in("ERROR"), []);
    assert_eq!(verdict(&case, &for_deleted()), None);
    assert_eq!(verdict(case.event(10, delete("a", 10)), &for_deleted()), None);
    assert_eq!(verdict(case.event(20, delete("a", 10).failed(20, "")), &for_deleted()), Some(Stuck));
    assert_eq!(verdict(case.event(30, delete("b", 30)), &for_deleted()), None);
    assert_eq!(verdict(case.read(1_830, cluster_in("ERROR"), [delete("b", 30)]), &for_deleted()), Some(Stuck));
}

#[test]
fn stuck_ends_a_wait_unless_it_is_to_be_sat_out() {
    let mut case = Case::ready_cluster();
    case.read(9, cluster_in("ERROR"), []);
    assert_eq!(verdict(&case, &plain()), Some(Stuck));
    assert_eq!(verdict(&case, &WaitOptions { through_stuck: true, ..plain() }), None);
    let waiting = WaitOptions { through_stuck: true, node_pools: vec!["gpu".to_owned()], ..plain() };
    assert_eq!(judge(&case, &begun(&case, &waiting)), (None, "The cluster is ERROR".to_owned()));
}

#[test]
fn an_outage_ends_a_wait_when_it_would_be_a_problem_even_on_a_ready_target() {
    let mut case = Case::ready_cluster();
    assert_eq!(judge(case.fail_read(100, false, "503").fail_read(699, false, "503"), &unread(&plain())).0, None);
    assert_eq!(explained(&case, &unread(&plain())).waiting_for.len(), 1);
    case.fail_read(700, false, "503");
    assert_eq!(judge(&case, &unread(&plain())), (Some(Stuck), "Reads have failed for 10m".to_owned()));
    let through = unread(&WaitOptions { through_stuck: true, ..plain() });
    assert_eq!(judge(&case, &through).0, None);
    let state = explained(case.fail_read(701, true, "403"), &through).state;
    assert_eq!((judge(&case, &through).0, state.phase, state.warnings.len()), (Some(Denied), Phase::Stuck, 0));
}

#[test]
fn a_wait_on_what_has_no_record_counts_its_own_failed_reads() {
    let mut wait = unread(&plain());
    for (at, expected) in [(100, None), (699, None), (700, Some(Stuck))] {
        let mut case = Case::new(web());
        wait.observe(&case.fail_read(at, false, "503").record.facts, false);
        assert_eq!(judge(&case, &wait).0, expected);
    }
}

#[test]
fn an_awaited_operation_must_have_ended_and_not_failed() {
    let mut case = Case::ready_cluster();
    let wait = begun(&case, &WaitOptions { operation: Some("a".to_owned()), through_stuck: true, ..plain() });
    let knowing = |op: Op| {
        let mut wait = wait.clone();
        wait.operation = Some(op.0);
        wait
    };
    assert_eq!(judge(&case, &wait), (None, "Waiting for a to end".to_owned()));
    assert_eq!(judge(&case, &knowing(update("a", 1))).0, None);
    assert_eq!(judge(&case, &knowing(update("a", 1).done(2))).0, Some(Done));
    let forgotten = Op(Operation { outcome: Outcome::Unknown, ..update("a", 1).done(2).0 }, Progress::default());
    assert_eq!(judge(&case, &knowing(forgotten)).0, Some(NotFound));
    let failure = update("a", 1).failed(2, "");
    assert_eq!(judge(&case, &knowing(failure.clone())), (Some(Stuck), "UPDATE_CLUSTER failed".to_owned()));
    case.run(failure.clone()).read(3, cluster_in("ERROR"), []);
    let reasons: Vec<_> =
        explained(&case, &knowing(failure)).state.problems.iter().map(|problem| problem.reason).collect();
    assert_eq!(reasons, [Reason::OperationFailed, Reason::ClusterUnhealthy]);
}

#[test]
fn the_api_overrules_the_log_on_whether_and_how_the_awaited_operation_ended() {
    for (ending, expected) in [(update("a", 1).done(2), Done), (update("a", 1).failed(12, ""), Stuck)] {
        let mut case = Case::ready_cluster();
        let mut wait = begun(&case, &WaitOptions { goal: Goal::Operation, operation: Some("a".to_owned()), ..plain() });
        wait.operation = Some(case.run(update("a", 1).done(2)).read(3, cluster(), [update("a", 1)]).row("a").clone());
        assert_eq!(judge(&case, &wait).0, None);
        assert_eq!(judge(case.read(13, cluster(), [ending]), &wait).0, Some(expected));
    }
}

#[test]
fn no_answer_about_the_awaited_operation_is_dropped() {
    let failure = |denied| Err(ReadFailure { denied, message: "no".to_owned() });
    for (answers, expected) in [
        (vec![(0, Ok(false)), (59, Ok(false))], None),
        (vec![(0, Ok(false)), (30, failure(false)), (60, Ok(false))], Some(NotFound)),
        (vec![(0, Ok(false)), (30, Ok(true)), (60, Ok(false))], None),
        (vec![(0, failure(true))], Some(CannotTell)),
        (vec![(0, failure(false)), (599, failure(false))], None),
        (vec![(0, failure(false)), (600, failure(false))], Some(Stuck)),
        (vec![(0, failure(false)), (300, Ok(true)), (600, failure(false))], None),
    ] {
        let case = Case::ready_cluster();
        let mut wait = begun(&case, &WaitOptions { operation: Some("a".to_owned()), ..plain() });
        answers.iter().for_each(|(at, is_known)| wait.observe_operation(t(*at), is_known.clone()));
        assert_eq!(judge(&case, &wait).0, expected, "{answers:?}");
    }
}

#[test]
fn a_lost_operation_ends_a_wait_on_a_stuck_target_as_not_found_whoever_knew_it_first() {
    let mut case = Case::ready_cluster();
    let broken = || cluster_in("ERROR");
    let options = WaitOptions { operation: Some("a".to_owned()), ..plain() };
    let mut wait = begun(case.read(10, broken(), []), &options);
    let verdicts = [(10, false), (20, true), (30, false), (90, false)].map(|(at, is_known)| {
        wait.observe_operation(t(at), Ok(is_known));
        judge(&case, &wait).0
    });
    assert_eq!(verdicts, [None, Some(Stuck), None, Some(NotFound)]);

    // Once the record holds the operation, its reads ask for it, and the wait's own old 404 counts for nothing.
    let mut wait = begun(&case, &options);
    wait.observe_operation(t(90), Ok(false));
    wait.operation = Some(update("a", -10).0);
    assert_eq!(judge(case.read(100, broken(), [update("a", -10)]), &wait).0, Some(Stuck));
    assert_eq!(judge(case.read(110, broken(), []), &wait).0, None);
    wait.operation = case.read(170, broken(), []).rows.pop().map(|row| row.operation);
    assert_eq!(judge(&case, &wait).0, Some(NotFound));
}

#[test]
fn a_problem_is_outwaited_only_while_later_work_is_under_way_and_within_its_deadline() {
    let broken = || cluster_of([pool("main", "ERROR")]);
    let mut case = Case::ready_cluster().with_deadline(100);
    assert_eq!(
        verdict(case.read(5, cluster(), [update("early", 1)]).read(10, broken(), [update("early", 1)]), &plain()),
        Some(Stuck)
    );
    let repair = update("repair", 20);
    assert_eq!(verdict(case.read(30, broken(), [update("early", 1).done(15), repair.clone()]), &plain()), None);
    assert_eq!(case.stands().0, "stuck");
    assert_eq!(verdict(case.read(120, broken(), [repair.clone()]), &plain()), Some(Stuck));
    assert_eq!(verdict(case.read(189, broken(), [repair.done(130)]), &plain()), None);
    assert_eq!(verdict(case.read(190, broken(), []), &plain()), Some(Stuck));
}

#[test]
fn a_failure_ends_the_waits_that_it_came_during_however_late_they_hear_of_it() {
    let mut case = Case::ready_cluster();
    let wait = begun(&case, &plain());
    case.read(200, cluster(), [update("a", 10).failed(20, ""), update("b", 21).done(30)]);
    assert_eq!((judge(&case, &wait).0, verdict(&case, &plain())), (Some(Stuck), None));
    case.read(210, cluster(), []);
    assert_eq!((judge(&case, &wait).0, verdict(&case, &plain())), (Some(Stuck), Some(Done)));
}

#[test]
fn a_cluster_found_in_an_upgrade_is_usable_though_its_first_read_was_overtaken() {
    let (mut case, upgrade) = (Case::new(web()), op("upgrade", "UPGRADE_NODES", 100).on("main"));
    let start = case.begin(200);
    case.event(200, upgrade.clone().first()).finish(201, start, born("old", -1_000), [upgrade.clone()]);
    case.read(202, born("old", -1_000), [upgrade]);
    assert!(case.record.facts.identity.is_established);
}

#[test]
fn an_old_failure_does_not_end_a_wait_that_other_work_holds() {
    let mut case = Case::ready_cluster();
    let operations = || [update("long", 5), update("failed", 10).failed(20, "")];
    assert_eq!(verdict(case.read(30, cluster(), operations()), &plain()), Some(Stuck));
    assert_eq!(verdict(case.read(200, cluster(), operations()), &plain()), None);
    assert_eq!(case.stands().0, "stuck");
}

#[test]
fn a_wait_for_ready_does_not_pass_to_a_namesake_unless_it_allows_for_a_missing_target() {
    let mut case = Case::ready_cluster();
    let waits = [plain(), WaitOptions { allow_missing: true, ..plain() }].map(|options| begun(&case, &options));
    case.read(200, born("new", 100), []);
    assert_eq!(waits.map(|wait| judge(&case, &wait).0), [Some(Deleted), Some(Done)]);
}

#[test]
fn a_create_or_delete_that_has_just_failed_ends_the_wait_for_it() {
    let patient = WaitOptions { allow_missing: true, ..plain() };
    let missing_after =
        |at, operations: &[Op]| verdict(Case::new(web()).read(at, Resource::Missing, operations.to_vec()), &patient);
    let failed = create("c", 1).failed(10, "quota");
    assert_eq!([310, 311].map(|at| missing_after(at, std::slice::from_ref(&failed))), [Some(Stuck), None]);
    assert_eq!(missing_after(100, &[failed, delete("d", 20).done(30)]), None);
    let there_after =
        |at| verdict(Case::new(web()).read(at, cluster(), [delete("d", -20).failed(-10, "")]), &for_deleted());
    assert_eq!([290, 291].map(there_after), [Some(Stuck), None]);
}

#[test]
fn named_pools_must_exist_and_they_and_the_control_plane_be_at_the_version() {
    let old = Pool { version: Some("1.32.0".to_owned()), ..pool("old", "RUNNING") };
    let case = Case::new(web()).adopting(cluster_of([pool("main", "RUNNING"), old]));
    for (pools, version, is_done) in [
        ("main old", None, true),
        ("main gpu", None, false),
        ("", Some("1.33"), false),
        ("", Some("1"), true),
        ("main", Some("v1.33.4"), true),
        ("main", Some("1.33.4-gke.1"), true),
        ("main", Some("1.3"), false),
        ("old", Some("1.32"), false),
    ] {
        let node_pools = pools.split_whitespace().map(str::to_owned).collect();
        let options = WaitOptions { node_pools, at_version: version.map(str::to_owned), ..plain() };
        assert_eq!(verdict(&case, &options), is_done.then_some(Done), "{pools} {version:?}");
    }
}

#[test]
fn a_groups_version_is_its_template_on_every_vm() {
    let at = |template: &str| WaitOptions { at_version: Some(template.to_owned()), ..plain() };
    assert_eq!(verdict(&Case::ready_group(), &at("projects/acme/global/instanceTemplates/v1")), Some(Done));
    assert_eq!(verdict(&Case::ready_group(), &at("v2")), None);
    let lagging = Case::new(mig("api")).adopting(Group { opportunistic: true, version_reached: false, ..group() });
    assert_eq!(verdict(&lagging, &at("v1")), None);
}

#[test]
fn options_that_could_never_be_met_are_refused() {
    let pools = |name: &str| WaitOptions { node_pools: vec![name.to_owned()], ..plain() };
    let version = || WaitOptions { at_version: Some("1".to_owned()), ..plain() };
    for (options, kind, verified, is_sound) in [
        (pools("gpu"), Kind::Gke, true, true),
        (pools("g p u"), Kind::Gke, true, false),
        (pools("gpu"), Kind::Mig, true, false),
        (version(), Kind::Mig, true, true),
        (version(), Kind::Gke, false, false),
        (WaitOptions { goal: Goal::Deleted, ..version() }, Kind::Gke, true, false),
        (plain(), Kind::Gke, false, true),
        (plain(), Kind::Mig, false, false),
        (for_deleted(), Kind::Mig, false, true),
    ] {
        assert_eq!(options.clone().checked(kind, verified).is_ok(), is_sound, "{options:?} {kind:?} {verified}");
    }
    let linked = WaitOptions { operation: Some("projects/1/zones/z/operations/a".to_owned()), ..plain() };
    assert_eq!(linked.checked(Kind::Gke, true).unwrap().operation.unwrap(), "a");
}
