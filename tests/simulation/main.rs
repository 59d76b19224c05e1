//! Deterministic simulation: several real engines watch a seeded fleet in virtual time while everything around them
//! fails, and are held to the five promises against what was really the case. `docs/testing.md` says how to run it.

#[path = "../support"]
#[allow(dead_code, unused_imports, reason = "the simulation uses a part of what the tests share")]
mod support {
    pub mod cloud;
    pub mod routed;
    pub mod shortcut;
    pub mod time;
}

mod api;
mod deployment;
mod dice;
mod forecast;
mod incidents;
mod judge;
mod on_call;
mod run;
mod waits;
mod weather;

use std::{
    ops::Range,
    sync::{
        Mutex,
        atomic::{AtomicU64, Ordering},
    },
};

use judge::{Promise, Tally};
use run::{Sabotage, Simulation};

const QUICK_SET: Range<u64> = 0..80;

/// `SEEDS` is one seed, which is then narrated, or a range such as `0..100000`.
fn chosen_seeds() -> Range<u64> {
    let Ok(text) = std::env::var("SEEDS") else { return QUICK_SET };
    let number = |text: &str| text.parse::<u64>().expect("SEEDS is a seed, or a range such as 0..100000");
    text.split_once("..").map_or_else(|| number(&text)..number(&text) + 1, |(from, to)| number(from)..number(to))
}

#[test]
fn the_promises_hold() {
    let seeds = chosen_seeds();
    let (next, is_narrated) = (AtomicU64::new(seeds.start), seeds.end - seeds.start == 1);
    let (total, failures) = (Mutex::new(Tally::default()), Mutex::new(Vec::new()));
    let work = || {
        while let seed = next.fetch_add(1, Ordering::Relaxed)
            && seed < seeds.end
        {
            let failure = match std::panic::catch_unwind(|| Simulation { seed, is_narrated, sabotage: None }.run()) {
                Ok(Ok(tally)) => {
                    total.lock().unwrap().add(&tally);
                    continue;
                }
                Ok(Err(breach)) => breach.to_string(),
                Err(_) => "it panicked".to_owned(),
            };
            println!("SEEDS={seed} cargo test --test simulation the_promises_hold\n    {failure}");
            failures.lock().unwrap().push(seed);
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(work);
        }
    });
    let (total, failures) = (total.into_inner().unwrap(), failures.into_inner().unwrap());
    println!("{seeds:?}: {:#?}", total.counts);
    assert!(failures.is_empty(), "{} seeds failed: {failures:?}", failures.len());
    if seeds == QUICK_SET {
        for what in [
            "cluster-ready",
            "cluster-stuck",
            "cluster-deleted",
            "crashes",
            "dropped calls",
            "waits done",
            "reconnects",
            "401s",
            "pages",
            "mutes",
            "callbacks",
        ] {
            assert!(total.counts.contains_key(what), "the quick set has no {what}");
        }
    }
}

#[test]
fn a_seed_always_plays_out_the_same() {
    for seed in 0..5 {
        let run = || Simulation { seed, is_narrated: false, sabotage: None }.run();
        assert_eq!(run(), run(), "seed {seed}");
    }
}

#[test]
fn each_promise_is_seen_to_break_when_its_ground_is_taken_away() {
    for (sabotage, promise) in [
        (Sabotage::ShortWindow, Promise::NoFalseReady),
        (Sabotage::NoTimers, Promise::NoSilentHang),
        (Sabotage::LostNotices, Promise::NothingLost),
        (Sabotage::AlteredRepeats, Promise::OrderDoesNotMatter),
    ] {
        let breach = |seed| Simulation { seed, is_narrated: false, sabotage: Some(sabotage) }.run().err();
        assert!(QUICK_SET.filter_map(breach).any(|breach| breach.promise == promise), "{sabotage:?} went unnoticed");
    }
}
