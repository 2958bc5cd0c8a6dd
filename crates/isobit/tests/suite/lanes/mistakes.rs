//! A program that breaks a rule gets an error.

use isobit::DType;
use isobit::ir::lane::{self, Array, Num, Tracer, repeat};

#[track_caller]
fn refused(cause: &str, program: impl FnOnce(&Tracer)) {
    let message = lane::build(8, program).map(|_| ()).unwrap_err().to_string();
    assert!(message.contains(cause), "{message}");
}

#[test]
fn a_node_serves_only_its_own_graph_and_block() {
    let (_, foreign) = lane::build(8, |tracer| tracer.lane().to_num()).unwrap();
    assert_eq!((foreign + 1.0).known(), None);
    assert_eq!(repeat(foreign.to_int(), Num::ONE, |_, x| x).known(), None);
    refused("outside the graph", |tracer| tracer.output("y", foreign + 1.0));
    refused("outside the graph", |tracer| {
        let mut leaked = Num::ZERO;
        repeat(tracer.lane(), (), |turn, ()| leaked = turn.to_num());
        tracer.output("y", leaked);
    });
}

#[test]
fn memory_and_states_are_checked() {
    let array = Array::new(4, Num::ZERO);
    refused("made outside", |tracer| tracer.output("y", array.get(tracer.lane())));
    refused("made outside", |_| repeat(2, (), |turn, ()| array.set(turn, Num::ONE)));
    refused("the most is", |_| drop(Array::new(lane::MAX_ARRAY + 1, Num::ZERO)));
    refused("f64 or integers", |tracer| _ = tracer.integers(DType::F32, 8));
    refused("a state of 1 values", |tracer| {
        repeat(tracer.lane(), vec![Num::ZERO], |_, state| state.repeat(2));
    });
}
