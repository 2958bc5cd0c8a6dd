//! The order in which nodes run. It follows the graph and not the file, so that the layers of a
//! network come out alike, and few values are alive at once.

use std::cmp::Reverse;

use crate::model::{Node, Slot, Work, post_order, producers};

/// Whether a node reads only its input's shape.
pub fn measures(node: &Node) -> bool {
    matches!(node.operator(), "Shape" | "Size")
}

/// Those of `nodes`, which are sorted, that `outputs` need.
pub fn ordered<'a>(
    nodes: &[&'a Node],
    outputs: &[Slot],
    is_heavy: impl Fn(&Node) -> bool,
) -> Vec<&'a Node> {
    let producers = producers(nodes.iter().copied());
    let places = |slots: &mut dyn Iterator<Item = Slot>| -> Vec<usize> {
        slots.filter_map(|slot| producers.get(&slot).copied()).collect()
    };
    let sources: Vec<_> = nodes.iter().map(|node| places(&mut node.sources())).collect();
    let mut depths = Vec::new();
    for sources in &sources {
        depths.push(1 + sources.iter().map(|&source| depths[source]).max().unwrap_or(0_usize));
    }
    // The longest path first: what a layer needs beside it then comes just before its use.
    let deepest_first = |mut places: Vec<usize>| {
        places.sort_by_key(|&place| Reverse(depths[place]));
        places
    };
    let roots = deepest_first(places(&mut outputs.iter().copied()));
    let mut order = post_order(nodes.len(), roots, |place| deepest_first(sources[place].clone()))
        .expect("the nodes are sorted");

    // A shape, and light work that only leads to outputs, come as soon as they can. What they read
    // then need not be stored for them.
    let mut leads_to_heavy = vec![false; nodes.len()];
    for &place in order.iter().rev() {
        let node = nodes[place];
        leads_to_heavy[place] |= is_heavy(node) || !matches!(node.work, Work::Call(_));
        if leads_to_heavy[place] {
            sources[place].iter().for_each(|&source| leads_to_heavy[source] = true);
        }
    }
    let mut positions = vec![0; nodes.len()];
    for (position, &place) in order.iter().enumerate() {
        let is_eager = measures(nodes[place]) || !leads_to_heavy[place];
        let earliest = sources[place].iter().map(|&source| positions[source]).max();
        positions[place] = earliest.filter(|_| is_eager).unwrap_or(position);
    }
    order.sort_by_key(|&place| positions[place]);
    order.into_iter().map(|place| nodes[place]).collect()
}
