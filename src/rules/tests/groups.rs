//! Groups, standalone and in pools.

use Health::{Failing, NotChecked, Passing, Pending};

use super::fixtures::*;

fn two_pools(a: Group, b: Group) -> Cluster {
    cluster_of([pool_with("a", a), pool_with("b", b)])
}

#[test]
fn each_of_a_clusters_groups_must_be_seen_stable_since_the_window_but_not_at_once() {
    let mut case = Case::ready_cluster();
    case.run(update("u", 10).done(20)).read(79, two_pools(group(), group()), []);
    assert_eq!(case.read(80, two_pools(group(), short_of(1)), []).summary(), "Waiting for node pool b to be stable");
    assert_eq!(case.read(90, two_pools(short_of(1), group()), []).said(), ["busy", "ready changed"]);
    assert_eq!(Case::new(web()).read(0, two_pools(group(), short_of(1)), []).stands().0, "settling");
}

#[test]
fn only_stability_is_asked_of_a_pools_group() {
    let lagging = Group { version_reached: false, configs_effective: false, ..checked([Failing; 3]) };
    let case = Case::new(web()).adopting(two_pools(Group { opportunistic: true, ..lagging.clone() }, lagging));
    assert_eq!((case.stands(), case.warnings()), (("ready", None), vec![]));
}

#[test]
fn a_pool_whose_group_is_gone_is_not_ready() {
    let mut orphan = pool("main", "RUNNING");
    orphan.groups[0].state = None;
    assert!(Case::new(web()).read(0, cluster_of([orphan]), []).summary().contains("to have its group gke-web-main"));
}

#[test]
fn a_standalone_group_must_meet_every_condition_or_become_overdue() {
    for (lacking, goal) in [
        (short_of(1), "be stable"),
        (Group { version_reached: false, ..group() }, "reach its version target"),
        (Group { configs_effective: false, ..group() }, "make its instance configs effective"),
        (checked([Passing, NotChecked, Pending]), "get a verdict from its health check"),
    ] {
        let mut case = Case::new(mig("api"));
        assert_eq!(case.read(0, lacking.clone(), []).summary(), format!("Waiting for the group to {goal}"));
        assert_eq!(case.read(899, lacking.clone(), []).stands(), ("settling", Some(900)));
        assert_eq!(case.read(900, lacking, []).said(), ["stuck GROUP_OVERDUE UNKNOWN"]);
        assert_eq!(case.read(910, group(), []).said(), ["ready recovered"]);
    }
}

#[test]
fn an_opportunistic_update_is_only_a_warning() {
    let warnings = |version_reached| {
        Case::new(mig("api")).adopting(Group { opportunistic: true, version_reached, ..group() }).warnings()
    };
    assert_eq!((warnings(false), warnings(true)), (vec!["VERSION_NOT_REACHED"], vec![]));
}

#[test]
fn only_a_new_best_is_progress() {
    let deadline_after = |later: &[Group]| {
        let mut case = Case::new(mig("api"));
        case.read(0, short_of(2), []);
        for (group, at) in later.iter().zip([100, 200]) {
            case.read(at, group.clone(), []);
        }
        case.status().waiting_for[0].until.unwrap()
    };
    assert_eq!(deadline_after(&[Group { idle: 2, ..short_of(2) }]), t(1_000));
    assert_eq!(deadline_after(&[Group { acting: 1, ..short_of(2) }]), t(1_000));
    assert_eq!(deadline_after(&[short_of(3), short_of(2)]), t(900));
    assert_eq!(deadline_after(&[Group { target_size: 9, ..short_of(2) }]), t(900));
}

#[test]
fn an_operation_sets_a_new_goal_but_clears_no_problem() {
    let mut case = Case::new(mig("api"));
    case.read(0, short_of(1), []).read(900, short_of(1), []).run(update("u", 910).done(920)).read(980, short_of(3), []);
    assert_eq!(case.said(), ["stuck GROUP_OVERDUE UNKNOWN"]);
    assert_eq!(case.read(990, short_of(2), []).said(), ["busy"]);
}

#[test]
fn a_ready_target_stays_ready_through_background_activity_until_that_stalls() {
    let sized = |target_size| cluster_of([pool_with("main", Group { target_size, ..short_of(1) })]);
    let mut case = Case::ready_cluster();
    assert_eq!(case.read(100, sized(3), []).stands(), ("ready", Some(110)));
    assert_eq!(case.read(1_000, sized(4), []).read(1_899, sized(4), []).said(), NOTHING);
    assert_eq!(case.read(1_900, sized(4), []).said(), ["stuck GROUP_OVERDUE UNKNOWN"]);
    assert_eq!(Case::ready_group().read(100, short_of(1), []).stands(), ("ready", Some(110)));
}

#[test]
fn a_template_that_changes_with_no_event_is_work() {
    let rolled = || Group { templates: vec!["v2".to_owned()], ..group() };
    let mut case = Case::ready_group();
    assert_eq!(case.read(100, rolled(), []).stands(), ("settling", Some(160)));
    assert_eq!(case.read(160, rolled(), []).said(), ["busy", "ready changed"]);
    assert_eq!(case.status().state.version.unwrap(), "v2");
    assert_eq!(Case::ready_group().run(update("u", 10).done(20)).read(80, rolled(), []).stands().0, "ready");
    assert_eq!(Case::ready_group().read(80, rolled(), [update("u", 10).done(20)]).stands().0, "ready");
}

#[test]
fn failing_to_create_vms_is_stuck_after_two_minutes_even_while_an_operation_is_open() {
    let erring = |times| cluster_of([pool_with("gpu", erring_at(times))]);
    let mut case = Case::ready_cluster();
    case.event(10, update("u", 10)).read(100, erring(&[90]), [update("u", 10)]);
    assert_eq!(case.read(209, erring(&[90, 200]), [update("u", 10)]).stands(), ("busy", Some(210)));
    assert_eq!(case.read(210, erring(&[90, 200]), [update("u", 10)]).said(), ["busy", "stuck INSTANCES_FAILING QUOTA"]);
    assert_eq!(case.summary(), "Node pool gpu cannot create VMs in europe-west1-b: a quota is used up");
    assert_eq!(case.read(2_000, erring(&[90, 200]), [update("u", 10)]).said(), NOTHING, "Compute backs off");
}

#[test]
fn only_an_unbroken_and_recent_run_of_errors_counts() {
    let phase = |state| Case::new(mig("api")).read(1_000, state, []).stands().0;
    assert_eq!(phase(erring_at(&[880, 999])), "stuck");
    assert_eq!(phase(erring_at(&[879, 999])), "settling");
    assert_eq!(phase(erring_at(&[700, 800, 880])), "settling");
    assert_eq!(phase(Group { creating: 0, ..erring_at(&[880, 999]) }), "settling");
    assert_eq!(phase(Group { stable: true, ..erring_at(&[880, 999]) }), "ready");
    assert_eq!(Case::ready_group().read(880, group(), []).read(1_000, erring_at(&[880, 999]), []).stands().0, "ready");
}

#[test]
fn a_failed_last_attempt_counts_with_no_errors_listed() {
    let mut refused = Group { stable: false, ..checked([NotChecked; 3]) };
    refused.instances[0].creation_error = Some("ZONE_RESOURCE_POOL_EXHAUSTED".to_owned());
    let mut case = Case::new(mig("api"));
    assert_eq!(case.read(0, refused.clone(), []).read(120, refused, []).said(), ["stuck INSTANCES_FAILING STOCKOUT"]);
}

#[test]
fn recovery_from_failing_needs_the_group_stable_again_and_gets_a_fresh_deadline() {
    let of = |state| cluster_of([pool_with("main", state)]);
    let mut case = Case::ready_cluster();
    assert_eq!(case.read(100, of(erring_at(&[90])), []).stands().0, "ready");
    case.read(210, of(erring_at(&[90, 200])), []).read(5_000, of(erring_at(&[])), []);
    let verifying = Group { creating: 0, ..short_of(1) };
    assert_eq!(case.read(6_000, of(verifying), []).said(), ["stuck INSTANCES_FAILING QUOTA", "busy"]);
    assert_eq!(case.read(6_010, of(group()), []).said(), ["ready recovered"]);
}

#[test]
fn errors_too_sparse_to_be_a_run_still_explain_an_overdue_group() {
    let overdue = |times| Case::new(mig("api")).read(0, short_of(1), []).read(900, erring_at(times), []).said();
    assert_eq!(overdue(&[1]), ["stuck GROUP_OVERDUE QUOTA"]);
    assert_eq!(overdue(&[0]), ["stuck GROUP_OVERDUE UNKNOWN"]);
    let mut case = Case::new(mig("api"));
    case.read(0, short_of(1), []).read(900, short_of(1), []).read(1_100, erring_at(&[900, 1_000]), []);
    assert_eq!(
        case.read(1_110, erring_at(&[900, 1_000]), []).record.problems().len(),
        1,
        "one stockout is one problem"
    );
}

#[test]
fn failing_health_is_stuck_in_time_re_created_or_not_and_clears_only_when_all_pass() {
    let mut case = Case::new(mig("api")).adopting(checked([Passing; 3]));
    assert_eq!(case.stands(), ("ready", Some(300)));
    case.read(300, checked([Passing, Passing, Failing]), []).read(600, checked([Passing, Passing, Pending]), []);
    assert_eq!(case.read(1_199, Group { has_health_check: true, ..short_of(1) }, []).stands(), ("ready", Some(1_200)));
    assert_eq!(
        case.read(1_200, checked([Passing, Failing, Failing]), []).said(),
        ["stuck INSTANCES_UNHEALTHY HEALTH_CHECK"]
    );
    assert_eq!(case.record.problems()[0].message, "2 of 3 instances fail their health check, among them vm-1");
    assert_eq!(
        (case.record.problems().len(), case.read(1_300, checked([Passing; 3]), []).said()),
        (1, vec!["ready recovered".into()])
    );
}

#[test]
fn more_healthy_vms_put_off_the_deadline_but_do_not_clear_the_problem() {
    let mut case = Case::new(mig("api"));
    let mut unsettled = checked([Passing, Passing, Failing]);
    unsettled.instances[1].settled = false;
    case.read(0, checked([Failing; 3]), []).read(800, unsettled, []);
    assert_eq!(case.status().waiting_for[0].progress, Some(Count { done: 1, total: 3 }));
    assert_eq!(case.read(1_699, checked([Passing, Failing, Failing]), []).stands(), ("settling", Some(1_700)));
    case.read(1_700, checked([Passing, Failing, Failing]), []);
    assert_eq!(case.read(1_710, checked([Passing, Passing, Failing]), []).stands().0, "stuck");
}

#[test]
fn an_autoscaler_puts_off_no_deadline_of_a_group_that_has_yet_to_settle_or_to_reach_its_version() {
    let unjudged = checked([Health::Pending; 3]);
    for (has_new_work, lacking) in [(true, unjudged), (false, Group { version_reached: false, ..group() })] {
        let mut case = Case::ready_group();
        if has_new_work {
            case.run(op("a", "compute.instanceGroupManagers.patch", 1).done(2));
        }
        for round in 1..=11 {
            case.read(i64::from(round) * 100, Group { target_size: 3 + round % 2, ..lacking.clone() }, []);
        }
        assert_eq!(case.record.problems().first().map(|problem| problem.reason), Some(Reason::GroupOverdue));
    }
}
