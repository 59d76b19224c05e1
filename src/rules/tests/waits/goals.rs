//! What each goal and scope passes over, and what it does not.

use Verdict::{Done, Stuck};

use super::waiter::*;
use crate::rules::tests::fixtures::*;

fn goal(goal: Goal) -> WaitOptions {
    WaitOptions { goal, ..plain() }
}

fn only(pool: &str) -> WaitOptions {
    WaitOptions { only_pools: vec![pool.to_owned()], ..plain() }
}

fn control_plane() -> WaitOptions {
    WaitOptions { control_plane_only: true, ..plain() }
}

fn with_batch(batch: Pool) -> Cluster {
    cluster_of([pool("main", "RUNNING"), batch])
}

fn summary(case: &Case, options: &WaitOptions) -> String {
    judge(case, &begun(case, options)).1
}

fn empty(name: &str) -> Pool {
    pool_with(name, Group { target_size: 0, idle: 0, ..group() })
}

#[test]
fn a_pools_upgrade_and_its_window_hold_only_those_who_count_that_pool() {
    let (mut case, upgrade) = (Case::ready_cluster(), op("a", "UPGRADE_NODES", 10).on("batch").at_node(1));
    let waits = [plain(), goal(Goal::Idle), only("batch"), only("main"), control_plane(), goal(Goal::Usable)];
    let expected = [None, None, None, Some(Done), Some(Done), Some(Done)];
    case.read(
        20,
        Cluster { status: "RECONCILING".to_owned(), ..with_batch(pool("batch", "RUNNING")) },
        [upgrade.clone()],
    );
    assert_eq!(waits.each_ref().map(|options| verdict(&case, options)), expected);
    let said = summary(&case, &goal(Goal::Usable));
    assert!(said.starts_with("Usable; not waiting for UPGRADE_NODES") && said.ends_with(", 1 of 3"), "{said}");

    case.read(40, with_batch(pool("batch", "RUNNING")), [upgrade.done(30)]);
    assert_eq!(waits.each_ref().map(|options| verdict(&case, options)), expected);
    assert!(summary(&case, &only("main")).starts_with("Ready, as far as was asked; not waiting for"));
}

#[test]
fn a_broken_pool_ends_only_the_waits_that_count_it_and_do_not_accept_it() {
    let mut case = Case::ready_cluster();
    case.read(20, cluster_of([pool("main", "RUNNING"), pool("batch", "ERROR"), pool("gpu", "ERROR")]), []);
    let accepting = WaitOptions { accept: vec![Reason::NodePoolUnhealthy], ..plain() };
    let waits = [plain(), only("batch"), only("main"), accepting, goal(Goal::Idle), goal(Goal::Usable), only("later")];
    let expected = [Some(Stuck), Some(Stuck), Some(Done), Some(Done), Some(Done), Some(Done), None];
    assert_eq!(waits.map(|options| verdict(&case, &options)), expected);
    let said = summary(&case, &goal(Goal::Idle));
    assert!(said.starts_with("Idle; passed over: Node pool") && said.ends_with("(and 1 more)"), "{said}");
    assert_eq!(summary(&case, &only("later")), "Waiting for node pool later to exist");
    assert!(summary(&case, &WaitOptions { through_stuck: true, ..only("batch") }).starts_with("Node pool"));
    assert!(summary(&case, &only("gpu")).starts_with("Node pool gpu"));
}

#[test]
fn usable_needs_a_pool_in_scope_that_can_run_pods() {
    let usable = |options| WaitOptions { goal: Goal::Usable, ..options };
    let case = Case::new(web()).adopting(with_batch(empty("batch")));
    let patient = WaitOptions { through_stuck: true, ..only("batch") };
    let waits = [plain(), only("main"), only("batch"), patient, only("later")].map(usable);
    assert_eq!(waits.map(|options| verdict(&case, &options)), [Some(Done), Some(Done), Some(Stuck), None, None]);
    let problem = explained(&case, &begun(&case, &usable(only("batch")))).state.problems.remove(0);
    assert!(problem.hint.starts_with("Resize a node pool"));

    let mut case = Case::new(web()).adopting(cluster_of([empty("main")]));
    let waits = [usable(plain()), usable(control_plane()), plain()];
    assert_eq!(waits.each_ref().map(|options| verdict(&case, options)), [Some(Stuck), Some(Done), Some(Done)]);
    case.read(20, cluster_of([empty("main")]), [op("a", "SET_NODE_POOL_SIZE", 10).on("main")]);
    assert_eq!(waits.each_ref().map(|options| verdict(&case, options)), [None, Some(Done), None]);
    let autopilot = Case::new(web()).adopting(Cluster { autopilot: true, ..cluster_of([]) });
    assert_eq!(verdict(&autopilot, &usable(plain())), Some(Done));
}

#[test]
fn a_new_cluster_is_usable_only_once_it_has_been_ready() {
    let (mut case, created) = (Case::new(web()), || [create("a", 10).done(100)]);
    assert_eq!(verdict(case.read(110, born("new", 10), created()), &goal(Goal::Usable)), None);
    assert_eq!(verdict(case.read(170, born("new", 10), created()), &goal(Goal::Usable)), Some(Done));
}

#[test]
fn auto_provisioning_hides_no_quiet_window_in_which_a_cluster_has_been_ready() {
    for (pool_name, expected) in [("nap-1", Some(Done)), ("batch", None)] {
        let pool_create = Op(Operation { actor: None, ..op("b", "CREATE_NODE_POOL", -399).0 }, Progress::default());
        let listed = [
            create("a", -500).done(-400),
            pool_create.on(pool_name).done(-10),
            op("c", "UPGRADE_NODES", -9).on("batch"),
        ];
        let cluster = Cluster { pools: with_batch(pool("batch", "RUNNING")).pools, ..born("new", -500) };
        assert_eq!(verdict(Case::new(web()).read(10, cluster, listed), &goal(Goal::Usable)), expected);
    }
}

#[test]
fn a_wait_for_an_operation_heeds_no_other_and_ends_if_its_own_is_overdue() {
    let mut case = Case::ready_cluster().with_deadline(100);
    case.read(230, cluster(), [update("slow", 10), update("mine", 150).done(160)]);
    let ending = |case: &Case, id: &str| {
        let mut wait = begun(case, &WaitOptions { operation: Some(id.to_owned()), ..goal(Goal::Operation) });
        wait.operation = Some(case.row(id).clone());
        judge(case, &wait).0
    };
    assert_eq!(["mine", "slow"].map(|id| ending(&case, id)), [Some(Done), Some(Stuck)]);
    case.event(300, delete("gone", 240).done(250)).read(301, Resource::Missing, []);
    assert_eq!(ending(&case, "gone"), Some(Done));
}

#[test]
fn naming_the_pools_sets_the_declared_count_aside() {
    let mut case = Case::new(web());
    case.read(20, Cluster { labels: [("allclear-node-pools".into(), "2".into())].into(), ..cluster() }, []);
    assert_eq!([plain(), only("main")].map(|options| verdict(&case, &options)), [None, Some(Done)]);
}

#[test]
fn a_failure_during_a_wait_ends_it_unless_it_is_out_of_scope_accepted_or_no_matter_to_the_goal() {
    let mut case = Case::new(web()).adopting(with_batch(pool("batch", "RUNNING")));
    let accepting = WaitOptions { accept: vec![Reason::OperationFailed], ..plain() };
    let patient = WaitOptions { through_stuck: true, ..plain() };
    let waits = [plain(), only("batch"), only("main"), accepting, patient, goal(Goal::Idle), goal(Goal::Usable)];
    let waits = waits.map(|options| begun(&case, &options));
    for at in [200, 210] {
        case.read(at, with_batch(pool("batch", "RUNNING")), [op("a", "UPGRADE_NODES", 10).on("batch").failed(20, "")]);
    }
    assert_eq!(waits.map(|wait| judge(&case, &wait).0.unwrap()), [Stuck, Stuck, Done, Done, Done, Done, Done]);
}

#[test]
fn a_least_version_counts_the_pools_in_scope_and_what_the_control_plane_emulates() {
    let old = || Pool { version: Some("1.9.0".to_owned()), ..pool("batch", "RUNNING") };
    let least = |options| WaitOptions { min_version: Some("1.33.2".parse().unwrap()), ..options };
    let case = Case::new(web()).adopting(with_batch(old()));
    let waits = [plain(), only("batch"), only("main"), control_plane()].map(least);
    assert_eq!(waits.map(|options| verdict(&case, &options)), [None, None, Some(Done), Some(Done)]);
    let emulating =
        |version: &str| Case::new(web()).adopting(Cluster { emulated_version: Some(version.to_owned()), ..cluster() });
    assert_eq!(["1.32", "1.33"].map(|version| verdict(&emulating(version), &least(plain()))), [None, Some(Done)]);
}

#[test]
fn a_later_failure_out_of_scope_does_not_hide_one_within_it() {
    let mut case = Case::ready_cluster();
    let wait = begun(&case, &control_plane());
    for at in [200, 210] {
        let failures =
            [op("a", "UPGRADE_MASTER", 10).failed(20, ""), op("b", "CREATE_NODE_POOL", 21).on("gpu").failed(30, "")];
        case.read(at, with_batch(pool("gpu", "ERROR")), failures);
    }
    assert_eq!((judge(&case, &wait).0, verdict(&case, &control_plane())), (Some(Stuck), Some(Done)));
}

#[test]
fn a_failure_is_outlived_for_a_wait_once_nothing_else_holds_it_unless_it_is_the_delete_that_is_awaited() {
    let mut case = Case::ready_cluster();
    let waits = [only("main"), for_deleted()];
    for at in [200, 210] {
        case.read(at, with_batch(pool("batch", "ERROR")), [delete("a", 10).failed(20, "")]);
    }
    assert_eq!(waits.map(|options| verdict(&case, &options)), [Some(Done), Some(Stuck)]);
}

#[test]
fn a_wait_for_deletion_says_that_a_namesake_has_come() {
    let mut case = Case::ready_cluster();
    let wait = begun(&case, &for_deleted());
    assert_eq!(judge(case.read(200, born("new", 100), []), &wait).1, "Deleted, and another has its name");
}

#[test]
fn a_pool_whose_fault_is_left_out_of_a_huge_record_is_not_taken_for_ready() {
    let broken = |number| Pool { message: "x".repeat(900), ..pool(&format!("pool-{number:03}"), "ERROR") };
    let mut case = Case::ready_cluster();
    case.read(20, cluster_of((0..400).map(broken).chain([pool("main", "RUNNING")])), []);
    let waits = [only("pool-000"), only("pool-399"), only("main")];
    assert_eq!(waits.map(|options| verdict(&case, &options)), [Some(Stuck), None, Some(Done)]);
}

#[test]
fn a_wait_for_an_operation_goes_on_though_its_target_is_not_there_yet() {
    let mut case = Case::new(web());
    case.read(20, Resource::Missing, []);
    let mut wait = begun(&case, &WaitOptions { operation: Some("a".to_owned()), ..goal(Goal::Operation) });
    for (operation, unfinished, expected) in
        [(create("a", 10), Some("a"), None), (create("a", 10).done(15), None, Some(Done))]
    {
        wait.operation = Some(operation.0);
        assert_eq!((wait.unfinished_operation().map(String::as_str), judge(&case, &wait).0), (unfinished, expected));
    }
}

#[test]
fn a_wait_takes_its_first_uid_only_from_a_read_of_its_own() {
    let (mut case, mut wait) = (Case::ready_cluster(), unread(&for_deleted()));
    wait.observe(&case.record.facts, false);
    wait.observe(&case.read(200, born("new", 100), []).record.facts, true);
    assert_eq!(judge(&case, &wait).0, None);
    wait.observe(&case.read(400, born("newer", 300), []).record.facts, true);
    assert_eq!(judge(&case, &wait).0, Some(Done));
}

#[test]
fn nor_does_it_once_both_have_been_outlived_while_the_wait_was_away() {
    let mut case = Case::ready_cluster();
    let wait = begun(&case, &control_plane());
    let failures = || [op("a", "UPGRADE_MASTER", 10).failed(20, ""), update("b", 21).on("main").failed(30, "")];
    assert_eq!(case.read(200, cluster(), failures()).read(210, cluster(), failures()).stands().0, "ready");
    assert_eq!(judge(&case, &wait), (Some(Stuck), "UPGRADE_MASTER failed".to_owned()));
    assert_eq!(verdict(&case, &control_plane()), Some(Done));
    assert_eq!(case.read(7 * 86_400 + 25, cluster(), []).record.facts.operations.outlived.len(), 1);
}

#[test]
fn no_goal_takes_a_rollout_for_the_version_that_it_is_bound_for() {
    let rolling = || Group { version_reached: false, ..group() };
    let at_v1 = |options| WaitOptions { at_version: Some("v1".to_owned()), ..options };
    let accepting = at_v1(WaitOptions { accept: vec![Reason::GroupOverdue], ..plain() });
    let mut case = Case::ready_group();
    let verdicts = |case: &Case| [&at_v1(goal(Goal::Idle)), &accepting].map(|options| verdict(case, options));
    assert_eq!(verdicts(case.read(10, rolling(), []).read(1_000, rolling(), [])), [None; 2]);
    assert_eq!(verdicts(case.read(1_010, group(), [])), [Some(Done); 2]);
}

fn auto_provisioning() -> Op {
    Op(Operation { actor: None, ..op("a", "CREATE_NODE_POOL", 10).on("nap-1").0 }, Progress::default())
}

#[test]
fn auto_provisioning_that_hangs_ends_a_wait_for_idle_and_is_no_other_news() {
    let mut case = Case::ready_cluster();
    let read = |case: &mut Case, at| {
        let case = case.read(at, cluster(), [auto_provisioning()]);
        judge(case, &begun(case, &goal(Goal::Idle)))
    };
    assert_eq!(read(&mut case, 2_409), (None, "Waiting for node auto-provisioning to end".to_owned()));
    assert_eq!(read(&mut case, 2_410), (Some(Stuck), "Node auto-provisioning has run past its deadline".to_owned()));
    let accepting = WaitOptions { accept: vec![Reason::OperationOverdue], ..goal(Goal::Idle) };
    assert_eq!([accepting, plain()].map(|options| verdict(&case, &options)), [None, Some(Done)]);
    assert_eq!((case.said(), case.summary()), (vec![], "Ready".to_owned()));
    case.event(2_500, auto_provisioning().done(2_500));
    assert_eq!(verdict(&case, &goal(Goal::Idle)), None);
}

#[test]
fn so_it_does_on_events_alone_if_its_end_is_lost() {
    let mut case = Case::events_only();
    case.run(update("u", -100).done(-90)).event(10, auto_provisioning());
    assert_eq!([2_409, 2_410].map(|at| verdict(case.tick(at), &goal(Goal::Idle))), [None, Some(Stuck)]);
}

#[test]
fn a_group_is_not_taken_to_be_at_its_version_once_an_earlier_release_has_written_its_record() {
    let mut case = Case::new(mig("api")).adopting(Group { opportunistic: true, version_reached: false, ..group() });
    let mut stored = serde_json::json!(case.record);
    let standalone = stored.pointer_mut("/facts/last_read/resource/group/standalone").unwrap();
    standalone.as_object_mut().unwrap().remove("has_reached_version").unwrap();
    case.record = serde_json::from_value(stored).unwrap();
    assert_eq!(verdict(&case, &WaitOptions { at_version: Some("v1".to_owned()), ..plain() }), None);
}

#[test]
fn a_success_out_of_scope_is_no_repair() {
    let broken = || with_batch(pool("web", "ERROR"));
    let mut case = Case::ready_cluster();
    case.read(10, broken(), []).read(100, broken(), [update("a", 80).on("main").done(90)]);
    assert_eq!([plain(), only("web")].map(|options| verdict(&case, &options)), [None, Some(Stuck)]);
    case.read(130, broken(), [update("b", 101).on("web").done(110), update("c", 111).on("main").done(120)]);
    assert_eq!(verdict(&case, &only("web")), None);
}

#[test]
fn a_success_that_was_known_by_its_end_alone_is_no_repair_once_its_start_is() {
    let broken = || with_batch(pool("web", "ERROR"));
    let earlier = || update("a", 5).on("web").done(90);
    for (others, expected) in [(vec![], Some(Stuck)), (vec![update("b", 70).on("web").done(80)], None)] {
        for by_event in [true, false] {
            let mut case = Case::ready_cluster();
            case.read(8, with_batch(pool("web", "RUNNING")), []);
            case.read(10, broken(), []).event(91, earlier().last()).read(95, broken(), others.clone());
            if by_event {
                case.event(96, earlier().first());
            }
            case.read(100, broken(), (!by_event).then(earlier));
            assert_eq!([plain(), only("web")].map(|options| verdict(&case, &options)), [expected; 2], "{by_event}");
        }
    }
}

#[test]
fn a_repair_in_scope_counts_though_an_earlier_release_has_written_the_record() {
    let broken = || with_batch(pool("web", "ERROR"));
    let mut case = Case::ready_cluster();
    case.read(10, broken(), []).read(100, broken(), [update("a", 80).on("web").done(90)]);
    let mut stored = serde_json::json!(case.record);
    stored["facts"]["operations"].as_object_mut().unwrap().remove("success_starts").unwrap();
    case.record = serde_json::from_value(stored).unwrap();
    assert_eq!(verdict(&case, &only("web")), None);
}

#[test]
fn an_awaited_operation_that_is_overdue_ends_the_wait_whatever_its_goal_and_scope() {
    let upgrade = op("a", "UPGRADE_NODES", 10).on("batch");
    let another =
        Op(Operation { id: "earlier".to_owned(), started: Some(t(5)), ..auto_provisioning().0 }, Progress::default());
    for hung in [upgrade, auto_provisioning()] {
        let mut case = Case::ready_cluster();
        for (at, expected) in [(20, None), (20_000, Some(Stuck))] {
            case.read(at, with_batch(pool("batch", "RUNNING")), [another.clone(), hung.clone()]);
            for options in [goal(Goal::Usable), goal(Goal::Operation), only("main")] {
                assert_eq!(verdict(&case, &WaitOptions { operation: Some("a".to_owned()), ..options }), expected);
            }
        }
        assert_eq!(verdict(&case, &WaitOptions { operation: Some("b".to_owned()), ..goal(Goal::Operation) }), None);
    }
}
