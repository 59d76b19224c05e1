//! A record stays small, and keeps its spellings.

use super::fixtures::*;

#[test]
fn a_record_stops_growing_however_long_its_target_churns() {
    let mut case = Case::events_only();
    let mut size_after = |rounds: std::ops::Range<i64>| {
        for n in rounds {
            let on = |id: &str| update(&format!("{id}{n}"), n).on(&format!("{id}{n}"));
            case.event(n, on("open")).event(n, on("failed").failed(n, "no")).event(n, on("done").done(n));
            case.rows.clear();
        }
        serde_json::to_string(&case.record).unwrap().len()
    };
    let (some, more) = (size_after(1_000..1_140), size_after(1_140..1_180));
    assert!(some == more && some < 120_000, "{some} {more}");
    assert_eq!((case.record.open_operations().len(), case.record.open_operations()[127].as_str()), (128, "open1179"));
    assert_eq!((case.listed().len(), case.status().waiting_for.len(), case.record.problems().len()), (20, 50, 33));
}

#[test]
fn a_deleted_target_keeps_the_latest_20_ends_for_a_namesake() {
    let mut case = Case::ready_cluster();
    case.read(100, Resource::Missing, []);
    for n in (110..140).rev() {
        case.event(200, update(&format!("u{n}"), n).done(n).last());
    }
    let kept = &case.record.facts.operations.unclaimed;
    assert_eq!((kept.len(), kept[0].id.as_str()), (20, "u120"));
}

#[test]
fn a_read_is_trimmed_to_what_is_open_or_new_and_to_the_newest_400() {
    let mut case = Case::ready_cluster();
    case.read(1_000, cluster(), []).event(1_001, update("doubted", 1));
    let kept = |operations: Vec<Op>| {
        let observe = |op: Op| ObservedOperation { row: TrailRow::new(op.0, Source::Api), progress: op.1 };
        let operations = operations.into_iter().map(observe).collect();
        let mut observation = Observation { resource: Resource::Missing, operations, vanished: vec![] };
        case.record.trim(&mut observation);
        observation.operations.into_iter().map(|observed| observed.row.operation.id).collect::<Vec<_>>()
    };
    let few =
        vec![update("old", 1).done(699), update("new", 1).done(700), update("doubted", 1).done(2), update("open", 1)];
    assert_eq!(kept(few), ["new", "doubted", "open"]);
    let many = kept((0..500).map(|n| update(&n.to_string(), 1).done(1_000 + n)).chain([update("open", 1)]).collect());
    assert_eq!((many.len(), many[399].as_str()), (401, "100"));
}

#[test]
fn attributes_are_spelt_as_the_json_is() {
    use serde_json::json;
    for outcome in [Outcome::Running, Outcome::Unknown, Outcome::Succeeded, Outcome::Failed, Outcome::Rejected] {
        assert_eq!(json!(outcome), outcome.as_str());
    }
    for kind in [Kind::Gke, Kind::Mig] {
        assert_eq!(json!(kind), kind.as_str());
    }
    for phase in Phase::ALL {
        assert_eq!(json!(phase), phase.as_str());
    }
    assert_eq!(json!(web()), "projects/acme/locations/europe-west1/clusters/web");
}

#[test]
fn successes_are_remembered_for_the_newest_128_subjects() {
    let mut case = Case::events_only();
    for n in 0..=128 {
        case.event(n * 100, update(&format!("u{n}"), n * 100).on(&format!("p{n}")).done(n * 100)).tick(n * 100 + 60);
    }
    let late_failure = |name| op(name, "CREATE_NODE_POOL", -20).on(name).failed(-10, "");
    assert_eq!(case.event(13_000, late_failure("p1")).stands().0, "ready");
    assert_eq!(case.event(13_000, late_failure("p0")).stands().0, "stuck");
}

#[test]
fn a_pattern_may_have_512_bytes_and_16_pairs_of_braces() {
    let is_taken = |pattern: String| Policy::parse(&format!("[[override]]\nmatch = \"*{pattern}\""), None).is_ok();
    assert_eq!([511, 512].map(|bytes| is_taken("a".repeat(bytes))), [true, false]);
    assert_eq!([16, 17].map(|pairs| is_taken("{a,b}".repeat(pairs))), [true, false]);
}

/// Far more pools than GKE supports in a cluster, each in four zones, and as many operations as it runs at once.
#[test]
fn the_largest_cluster_fits_a_firestore_document_however_it_fails() {
    // Each of these letters takes three bytes.
    let message = "語".repeat(2_000);
    let name = |number: i64| format!("{number:p>40}");
    let failing = |number| {
        let state = Group { errors: vec![CreationError { time: t(990), message: message.clone() }], ..short_of(3) };
        let group =
            |zone| PoolGroup { name: mig(&format!("gke-{}-{zone:08}-grp", name(number))), state: Some(state.clone()) };
        let status = ["ERROR", "RUNNING", "RECONCILING"][number as usize % 3];
        Pool { message: message.clone(), groups: (0..4).map(group).collect(), ..pool(&name(number), status) }
    };
    let on_pool = |number| op(&format!("operation-{number:o>50}"), "UPGRADE_NODES", 10).on(&name(number));
    let open =
        |number| Op(on_pool(number).0, Progress { detail: clip(&message, MESSAGE_LIMIT), ..Progress::default() });
    let operations = || (0..100).map(open).chain((100..200).map(|number| on_pool(number).failed(20, &message)));
    let mut case = Case::ready_cluster();
    case.policy.accept = vec![Reason::NodePoolUnhealthy];
    for at in [1_000, 1_100, 9_000] {
        case.read(at, cluster_of((0..1_000).map(failing)), operations());
        let record = serde_json::to_vec(&case.record).unwrap().len();
        let notice = serde_json::to_vec(case.notices.last().unwrap()).unwrap().len();
        assert!(record < 950_000 && notice < 400_000, "{record} and {notice} bytes");
    }
    assert_eq!((case.record.problems().len(), case.stands().0), (50, "stuck"));
}

#[test]
fn what_is_left_out_of_a_large_record_still_holds_back_ready() {
    let mut case = Case::ready_cluster();
    case.policy.accept = vec![Reason::NodePoolUnhealthy];
    let broken = |number| Pool { message: "x".repeat(1_000), ..pool(&format!("p{number}"), "ERROR") };
    let with_last = |last| cluster_of((0..1_000).map(broken).chain([last]));
    case.run(update("u", 10).done(20));
    assert_eq!(case.read(100, with_last(pool_with("last", short_of(1))), []).stands().0, "settling");
    assert_eq!(case.read(110, with_last(pool("last", "RECONCILING")), []).stands().0, "settling");
    assert_eq!(case.read(120, with_last(pool("last", "RUNNING")), []).stands().0, "ready");
}
