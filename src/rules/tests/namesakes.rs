//! Which bearer of a name an operation belongs to, when its entries come late.

use super::fixtures::*;

fn deleted_at_100(mut case: Case) -> Case {
    assert_eq!(case.read(100, Resource::Missing, []).said().last().unwrap(), "deleted");
    case
}

fn resize(started: i64) -> Op {
    op("r", "compute.instanceGroupManagers.resize", started)
}

fn successor_group() -> Group {
    Group { uid: Some("2".to_owned()), created: Some(t(50)), ..group() }
}

#[test]
fn a_successor_keeps_its_own_failures_and_none_of_its_predecessors() {
    let failure = |name, at| op(name, "CREATE_NODE_POOL", at - 1).on(name).failed(at, "");
    let mut case = Case::ready_cluster();
    case.run(failure("main", 20)).run(failure("gpu", 300));
    let pools = vec![pool("main", "RUNNING"), pool("gpu", "RUNNING")];
    case.read(310, Cluster { pools, ..born("new", 200) }, []);
    assert_eq!(case.summary(), "CREATE_NODE_POOL on nodePools/gpu failed");
}

#[test]
fn a_read_that_a_404_overtook_does_not_revive_the_target() {
    let mut case = Case::ready_cluster();
    let start = case.begin(9);
    case.read(10, Resource::Missing, []).finish(11, start, cluster(), []);
    assert_eq!(case.said(), ["deleted"]);
}

#[test]
fn a_further_entry_of_what_a_deletion_cut_short_does_not_hold_back_a_successor() {
    let mut case = Case::ready_cluster();
    case.event(90, update("u", 90));
    let mut case = deleted_at_100(case);
    case.read(200, born("new", 190), []).event(210, update("u", 90).on("main"));
    assert_eq!((case.stands(), case.record.open_operations()), (("settling", Some(250)), vec![]));
}

#[test]
fn a_namesake_that_came_and_went_between_reads_is_not_announced() {
    let mut case = deleted_at_100(Case::ready_cluster());
    case.read(300, Resource::Missing, [create("c", 110).done(120), delete("d", 130).done(140)]);
    assert_eq!((case.said(), case.stands().0), (vec![], "deleted"));
}

#[test]
fn an_open_operation_on_a_deleted_group_is_kept_for_a_successor_but_is_no_work_yet() {
    let mut case = deleted_at_100(Case::ready_group());
    case.event(110, resize(90)).event(111, resize(89));
    assert_eq!((case.said(), case.listed(), case.stands().0), (vec![], vec![], "deleted"));
    assert_eq!(case.record.open_operations(), ["r"]);
    assert_eq!(case.read(200, successor_group(), [resize(89)]).stands().0, "busy");
    assert_eq!(case.listed(), ["r"]);
}

#[test]
fn such_an_operation_is_not_kept_if_a_list_will_show_it_or_nothing_can_ask_for_it() {
    assert_eq!(deleted_at_100(Case::ready_cluster()).event(110, update("u", 90)).record.open_operations(), NOTHING);
    let mut case = Case { watch: Watch::EventsOnly, ..Case::new(mig("api")) };
    case.run(op("d", "compute.instanceGroupManagers.delete", 95).done(100)).event(110, resize(90));
    assert_eq!((case.stands().0, case.record.open_operations()), ("deleted", vec![]));
}

#[test]
fn a_successors_window_counts_from_an_end_that_came_before_it_was_seen() {
    let mut case = deleted_at_100(Case::ready_group());
    case.event(150, resize(90).done(150).last());
    assert_eq!(case.read(160, successor_group(), []).stands(), ("settling", Some(210)));
}

#[test]
fn on_events_alone_a_successor_lists_its_own_work_and_not_the_delete() {
    let mut case = Case::events_only();
    case.event(400, update("old", 90)).event(400, update("new", 300)).event(400, delete("d", 100).done(200));
    assert_eq!(case.listed(), ["new"]);
}

#[test]
fn on_events_alone_a_predecessors_late_create_is_not_the_successors() {
    let mut case = Case::events_only();
    case.event(400, update("new", 300)).event(400, delete("d", 100).done(200)).event(400, create("c", 0).done(10));
    assert_eq!(case.event(400, update("new", 300).done(310).last()).tick(460).said(), ["busy", "ready changed"]);
    assert_eq!(case.listed(), ["new"]);
}

#[test]
fn on_events_alone_a_life_begins_with_its_create_whichever_entry_comes_first() {
    let mut case = Case::events_only();
    case.event(100, create("c", 0).done(100).last()).event(101, create("c", 0));
    assert_eq!(case.event(102, update("u", 50)).stands().0, "busy");
}

fn failed_create() -> Op {
    create("c", 110).failed(120, "")
}

#[test]
fn a_successors_failed_create_counts_when_its_end_comes_before_its_start() {
    let mut events_only = Case::events_only();
    events_only.run(delete("d", 90).done(100));
    for mut case in [deleted_at_100(Case::ready_cluster()), events_only] {
        case.event(121, failed_create().last()).event(122, failed_create().first());
        assert_eq!((case.summary(), case.listed()), ("CREATE_CLUSTER failed".to_owned(), vec!["c".to_owned()]));
    }
}

#[test]
fn a_successor_is_not_ready_after_a_failed_create_that_was_reported_before_it_was_seen() {
    for failure in [failed_create(), op("c", "CREATE_NODE_POOL", 115).on("main").failed(120, "")] {
        let mut case = deleted_at_100(Case::ready_cluster());
        case.event(121, failure.clone().last()).read(200, born("new", 110), [failure.clone()]);
        assert_eq!(case.read(400, born("new", 110), [failure]).said(), ["stuck OPERATION_FAILED UNKNOWN"]);
    }
}

#[test]
fn the_same_holds_for_a_group_whose_operations_no_list_shows() {
    let mut case = deleted_at_100(Case::ready_group());
    case.event(121, op("c", "compute.instanceGroupManagers.insert", 110).failed(120, "").last());
    let successor = Group { created: Some(t(110)), ..successor_group() };
    assert_eq!(case.read(200, successor.clone(), []).read(400, successor, []).stands().0, "stuck");
}

#[test]
fn a_repair_that_was_reported_before_the_successor_was_seen_counts_too() {
    let mut case = deleted_at_100(Case::ready_cluster());
    case.event(121, op("c", "CREATE_NODE_POOL", 115).on("main").failed(120, "").last());
    case.event(141, op("again", "CREATE_NODE_POOL", 130).on("main").done(140).last());
    assert_eq!(case.read(200, born("new", 110), []).read(400, born("new", 110), []).stands().0, "ready");
}

#[test]
fn a_failed_create_that_left_nothing_is_not_held_against_the_next() {
    let after_it = || {
        let mut case = deleted_at_100(Case::ready_cluster());
        case.event(121, failed_create().last());
        case
    };
    assert_eq!(after_it().event(300, create("next", 300)).said(), ["busy"]);
    assert_eq!(after_it().read(310, born("new", 300), []).said(), ["busy"]);
    assert_eq!(after_it().read(130, Resource::Missing, []).event(300, update("u", 300)).said(), ["busy"]);
}
