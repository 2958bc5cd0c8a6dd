//! Which chains the CPU takes, and the extents of their blocks. None of it changes a result.

use isobit_ir::plan::Work;
use isobit_ir::plan::chain::{Chain, Role};

use crate::Cpu;
use crate::convolution::blocks;

/// Local temporaries of fewer bytes than this stay in the cache even when they are whole.
const WORTHWHILE: u64 = 512 << 10;
/// Those of more bytes than this are worth not allocating, even if that takes longer.
const HUGE: u64 = 1 << 30;
/// The bytes of a block's local temporaries, which stay in the second-level cache.
const LOCAL: u64 = 512 << 10;
/// The most of them in any block.
const MOST_LOCAL: u64 = 12 << 20;
/// The columns of a block, if they can be cut, and the multiple that fills every kernel's tiles.
const COLUMNS: u64 = 256;
const COLUMN_UNIT: u64 = 64;
/// Each block packs the right operands anew. So many rows make that cost little, and so many, with
/// long sums, next to nothing.
const ROWS: u64 = 128;
const MANY_ROWS: u64 = 1024;
/// The terms from which a sum takes so long that its result may as well go to the last cache.
const LONG_SUM: u64 = 256;
/// The fewest rows, and columns, into which blocks are cut to give each thread its share.
const SMALLEST: u64 = 64;

/// The extents of the blocks, if the chain is worth taking.
pub fn cut(chain: &Chain, cpu: Cpu) -> Option<Vec<u64>> {
    let extents = match chain.convolution() {
        Some(convolution) => blocks(convolution, cpu)?.0.to_vec(),
        None if cpu.stressed => chain.axes().map(|(_, extent)| extent).collect(),
        None => return of_products(chain, cpu.threads as u64),
    };
    // Every other axis gets a shorter last block.
    let stressed = |(index, extent): (usize, u64)| {
        if (extent + index as u64) % 2 == 1 { extent / 2 + 1 } else { extent }
    };
    Some(if cpu.stressed {
        extents.into_iter().enumerate().map(stressed).collect()
    } else {
        extents
    })
}

/// The most positions of a block for each role.
#[derive(Clone, Copy)]
struct Target {
    columns: u64,
    rows: u64,
    matrices: u64,
}

impl Target {
    /// Whole axes, fastest first, while they fit; then even pieces of one; then single positions.
    fn extents(mut self, chain: &Chain) -> Vec<u64> {
        let extent = |(role, extent): (Role, u64)| {
            let (left, unit) = match role {
                Role::Column => (&mut self.columns, COLUMN_UNIT),
                Role::Row => (&mut self.rows, 1),
                Role::Batch | Role::Combined => (&mut self.matrices, 1),
            };
            let even = extent.div_ceil(extent.div_ceil((*left).max(1)));
            let own = if *left >= unit { even.next_multiple_of(unit).min(extent) } else { even };
            *left /= extent;
            own
        };
        chain.axes().map(extent).collect()
    }
}

/// The number of blocks.
pub fn count(chain: &Chain, extents: &[u64]) -> u64 {
    chain.axes().zip(extents).map(|((_, all), &own)| all.div_ceil(own)).product()
}

fn of_products(chain: &Chain, threads: u64) -> Option<Vec<u64>> {
    let local = Some(chain.local_bytes()).filter(|&bytes| bytes >= WORTHWHILE)?;
    let all =
        |role: Role| chain.axes().filter(|axis| axis.0 == role).map(|axis| axis.1).product::<u64>();
    let [columns, rows, matrices] = [Role::Column, Role::Row, Role::Batch].map(all);
    let place = local.div_ceil(columns * rows * matrices);
    let products = chain.stages().filter_map(|stage| match &stage.work {
        Work::Product(product) => Some(product),
        _ => None,
    });
    let mut right_operands = 0_u64;
    let mut terms = 0;
    for product in products {
        let [_, _, n, k] = product.shape();
        right_operands =
            right_operands.saturating_add((n * k).saturating_mul(product.b.storage.size() as u64));
        terms = terms.max(k);
    }

    let has_columns = columns > 1;
    let width = columns.min(COLUMNS.max(LOCAL / place.saturating_mul(rows)));
    let row = place.saturating_mul(width);
    let least = if has_columns && terms >= LONG_SUM { MANY_ROWS } else { ROWS };
    let height = rows.min(least.max(LOCAL / row)).min(MOST_LOCAL / row);
    let bytes = row.saturating_mul(height);
    // Blocks of whole rows each read all the right operands, which can cost more than they save.
    let rereads = !has_columns && height < rows.min(2 * ROWS) && right_operands / 2 > bytes;
    if height == 0 || rereads && local < HUGE {
        return None;
    }
    let mut target =
        Target { columns: width, rows: height, matrices: matrices.min(LOCAL / 2 / bytes) };
    loop {
        let extents = target.extents(chain);
        let blocks = count(chain, &extents);
        if blocks.is_multiple_of(threads) || blocks >= 8 * threads {
            return Some(extents);
        } else if target.matrices > 1 {
            target.matrices /= 2;
        } else if target.columns >= 2 * SMALLEST && 4 * target.columns >= target.rows {
            target.columns = target.columns.div_ceil(2);
        } else if target.rows >= 2 * SMALLEST {
            target.rows = target.rows.div_ceil(2);
        } else {
            return (blocks >= 3 * threads).then_some(extents);
        }
    }
}
