//! Tasks reach the workers' mailboxes, and end before their call does.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Barrier, Mutex, PoisonError};
use std::time::Duration;

use isobit_threads::{in_ranks, join, limit, polling};

/// Tests take turns: two that each hold workers at a barrier would wait for each other's.
static TURN: Mutex<()> = Mutex::new(());

#[test]
fn every_rank_comes_once_whether_its_worker_is_awake_or_asleep() {
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let meet = |helpers: usize| {
        let all = Barrier::new(helpers + 1);
        let ranks = Mutex::new(Vec::new());
        let help = |rank| {
            all.wait();
            ranks.lock().unwrap().push(rank);
        };
        in_ranks(helpers, &help, &|| _ = all.wait());
        let mut ranks = ranks.into_inner().unwrap();
        ranks.sort_unstable();
        assert!(ranks.into_iter().eq(1..=helpers));
    };
    for pause in [0, 0, 150, 200, 250, 5_000] {
        for helpers in [1, 17, 3] {
            std::thread::sleep(Duration::from_micros(pause));
            meet(helpers);
        }
    }
    limit(4, || join(|| meet(2), || ()));
}

#[test]
fn no_rank_outlives_its_call() {
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let calls = || {
        for call in 0..5_000 {
            let working = AtomicUsize::new(0);
            let linger = |turns| (0..turns).for_each(|_| std::hint::spin_loop());
            let help = |_| {
                working.fetch_add(1, SeqCst);
                linger(call % 31);
                working.fetch_sub(1, SeqCst);
            };
            in_ranks(1 + call % 3, &help, &|| linger(call % 53));
            assert_eq!(working.load(SeqCst), 0);
        }
    };
    std::thread::scope(|scope| {
        scope.spawn(calls);
        calls();
    });
}

#[test]
fn a_caller_that_waits_for_a_rank_polls_and_gets_its_panic() {
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let begun = Barrier::new(2);
    let polls = AtomicUsize::new(0);
    let fail_once_polled = |_| {
        begun.wait();
        while polls.load(SeqCst) < 2 {
            std::thread::sleep(Duration::from_millis(1));
        }
        panic!("in a rank")
    };
    let poll = || _ = polls.fetch_add(1, SeqCst);
    let run = || polling(&poll, || in_ranks(1, &fail_once_polled, &|| _ = begun.wait()));
    assert_eq!(std::panic::catch_unwind(run).unwrap_err().downcast_ref(), Some(&"in a rank"));
}
