//! Leases, and the pauses between tries.

use crate::rules::{outbox::Outbox, tests::fixtures::*};

fn apply(outbox: &mut Outbox, at: i64, input: &OutboxInput) -> Option<i64> {
    outbox.update(input.clone(), 1, &TargetPolicy::default(), t(at));
    outbox.next_due().map(|due| due.duration_since(t(0)).as_secs())
}

/// A page that is due at 0.
fn with_a_page() -> Outbox {
    let policy = Policy::parse("[[notify]]\nname = 'a'\nkind = 'slack'\nurl_env = 'U'", None).unwrap();
    let notice = Notice::new(Event::Stuck, State { sequence: 1, ..Case::new(web()).status().state });
    let mut outbox = Outbox::default();
    outbox.pages.add(&[notice], &policy.receivers, t(0));
    outbox
}

fn paged(lease: u64, outcome: PageOutcome) -> OutboxInput {
    OutboxInput::Paged(Lease(lease), "a".to_owned(), outcome)
}

#[test]
fn a_page_is_taken_by_one_instance_at_a_time_and_a_late_result_counts_for_nothing() {
    let (mut outbox, sent) = (with_a_page(), || PageOutcome::Passed { through: 1, reported: None, refusal: None });
    let take = |lease| OutboxInput::Take(Lease(lease));
    let inputs = [(0, take(1)), (19, take(2)), (19, paged(2, sent())), (20, take(3)), (31, paged(1, sent()))];
    assert_eq!(inputs.map(|(at, input)| apply(&mut outbox, at, &input)), [20, 20, 20, 40, 40].map(Some));
    assert_eq!((apply(&mut outbox, 32, &paged(3, sent())), outbox.is_empty()), (None, true));
}

#[test]
fn a_first_try_does_not_wait_for_a_clock_that_is_behind() {
    assert_eq!(apply(&mut with_a_page(), -300, &OutboxInput::Take(Lease(1))), Some(-280));
}

#[test]
fn the_pause_is_half_of_the_outage_or_what_the_receiver_asks() {
    let mut outbox = with_a_page();
    let mut fail = |at, not_before: Option<i64>| {
        apply(&mut outbox, at, &OutboxInput::Take(Lease(0)));
        let setback = Setback { why: "down".to_owned(), not_before: not_before.map(t) };
        apply(&mut outbox, at, &paged(0, PageOutcome::Failed(setback))).unwrap()
    };
    assert_eq!([fail(0, None), fail(1, Some(40)), fail(40, Some(41)), fail(7_000, None)], [1, 40, 60, 7_300]);
}

#[test]
fn a_change_during_a_look_brings_another_at_once_and_a_deadline_is_not_slept_through() {
    let (mut outbox, stage) = (Outbox::default(), Stage::Waiting(WaitMemory::default()));
    let (id, callback_url, options) = ("a".to_owned(), String::new(), WaitOptions::default());
    let wait = StoredWait { id, target: web(), options, callback_url, created: t(0), deadline: t(50), stage };
    assert_eq!(apply(&mut outbox, 0, &OutboxInput::WaitBegan(wait)), Some(10));
    let mut look = |at, is_stirred| {
        apply(&mut outbox, at, &OutboxInput::Take(Lease(0)));
        if is_stirred {
            outbox.waits.stir(t(at));
        }
        apply(&mut outbox, at, &OutboxInput::Looked(Lease(0), Vec::new())).unwrap()
    };
    assert_eq!([look(10, false), look(30, true), look(30, false)], [30, 30, 50]);
}
