//! Tables of 64-bit words on AVX2, which permutes only 32-bit ones by a variable index.

use isobit_math::Width;

use crate::instruction::Operation;
use crate::{Builder, Vector};

/// `vshufps`: the low halves of the words of `a` and `b`, two from each in turn.
pub const PACK_LOW_HALVES: Operation = Operation::Special(0);
/// `vunpcklps` and `vunpckhps`: the words that were `a`'s and `b`'s, from their low and high halves.
pub const UNPACK: [Operation; 2] = [Operation::Special(1), Operation::Special(2)];

/// The longest table that is faster to permute than to gather from.
const LONGEST: usize = 16;

/// Looks up the low halves and the high halves apart, for two registers of indices at once.
pub fn by_halves(builder: &mut Builder, entries: &[u64], index: Vector) -> Option<Vector> {
    if index.width() == Width::W32 || entries.len() > LONGEST {
        return None;
    }
    let tables = [0, 32].map(|shift| {
        let halves: Vec<_> =
            entries.iter().map(|entry| Width::W32.truncate(entry >> shift)).collect();
        let table = builder.constants(Width::W32, &halves);
        builder.parts_of(table).to_vec()
    });
    let indices = builder.parts_of(index).to_vec();
    let mut parts = Vec::new();
    for pair in indices.chunks(2) {
        let packed = builder.node(PACK_LOW_HALVES, Width::W32, &[pair[0], pair[pair.len() - 1]]);
        let halves = tables.each_ref().map(|table| builder.permuted(Width::W32, table, packed));
        for &unpack in &UNPACK[..pair.len()] {
            parts.push(builder.node(unpack, Width::W32, &halves));
        }
    }
    Some(builder.words_in(Width::W64, index.lanes(), &parts))
}
