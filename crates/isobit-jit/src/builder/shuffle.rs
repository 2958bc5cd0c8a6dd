//! Moving words between lanes: look-ups, permutations, transpositions and reductions.

use isobit_ir::graph::word;
use isobit_math::Width;

use super::vector::{Parts, bytes_of};
use super::{Builder, Vector};
use crate::instruction::{Comparison, Node, Operation, Parity, Shift};

impl Builder {
    /// Each register of a vector, as a vector of its own.
    pub fn split(&mut self, vector: Vector) -> Vec<Vector> {
        let lanes = vector.lanes().min(self.target.lanes(vector.width()));
        let parts = Parts::from_slice(self.parts_of(vector));
        parts.iter().map(|&part| self.like(vector, lanes, |_, _| part)).collect()
    }

    /// Vectors of whole registers, one after the other.
    pub fn join(&mut self, vectors: &[Vector]) -> Vector {
        let first = vectors[0];
        let register = self.target.lanes(first.width());
        let is_alike = |vector: &Vector| {
            vector.width() == first.width() && vector.is_mask() == first.is_mask()
        };
        assert!(vectors.iter().all(|each| is_alike(each) && each.lanes().is_multiple_of(register)));
        let parts: Parts = vectors.iter().flat_map(|&each| self.parts_of(each)).copied().collect();
        self.like(first, parts.len() * register, |_, at| parts[at])
    }

    /// The words of `entries`, a power of two of them, at `index` modulo that number.
    pub fn lookup(&mut self, entries: &[u64], index: Vector) -> Vector {
        assert!(entries.len().is_power_of_two());
        let width = index.width();
        let backend = self.target.backend;
        let is_long = self.part_count(width, entries.len()) > backend.most_permuted();
        // One lane is quicker to load than to pick from several registers.
        if index.lanes() > 1 || entries.len() <= self.target.lanes(width) {
            if let Some(found) = backend.lookup(self, entries, index) {
                return found;
            }
            if !is_long {
                let table = self.constants(width, entries);
                return self.permute(table, index);
            }
        }
        let table = self.table(bytes_of(entries.iter().copied(), width));
        let index = self.each_with(Operation::And, index, entries.len() as u64 - 1);
        self.gather(table, word(width), index)
    }

    /// The lanes of `table`, a power of two of them, at `index` modulo that number. Each register of
    /// the table takes an instruction or two for each of the result.
    pub fn permute(&mut self, table: Vector, index: Vector) -> Vector {
        assert!(table.lanes().is_power_of_two() && table.width() == index.width());
        if table.lanes() == 1 {
            return self.repeated(table, index.lanes());
        }
        let width = table.width();
        let table = Parts::from_slice(self.parts_of(table));
        self.words_from(width, index.lanes(), |builder, at| {
            builder.permuted(width, &table, builder.part(index, at))
        })
    }

    /// [`Builder::permute`] for one register of indices.
    pub(crate) fn permuted(&mut self, width: Width, table: &[Node], index: Node) -> Node {
        match *table {
            [only] if self.known(only, width).is_some() => only,
            [only] if self.supports(Operation::Permute, width) => {
                self.node(Operation::Permute, width, &[index, only])
            }
            [only] => {
                let halves = self.indices_of_halves(index);
                self.node(Operation::Permute, Width::W32, &[halves, only])
            }
            [low, high] if self.supports(Operation::PermuteTwo, width) => {
                self.node(Operation::PermuteTwo, width, &[index, low, high])
            }
            _ => {
                let (low, high) = table.split_at(table.len() / 2);
                let bit = self.splat_node(width, (low.len() * self.target.lanes(width)) as u64);
                let set = self.node(Operation::And, width, &[index, bit]);
                let is_high = self.node(Operation::Compare(Comparison::IntEq), width, &[set, bit]);
                let low = self.permuted(width, low, index);
                let high = self.permuted(width, high, index);
                self.node(Operation::Select, width, &[is_high, high, low])
            }
        }
    }

    /// `2 i` and `2 i + 1` in the halves of each 64-bit index `i`.
    fn indices_of_halves(&mut self, index: Node) -> Node {
        let doubled = self.node(Operation::ShiftBy(Shift::Left, 1), Width::W64, &[index]);
        let both = self.interleave(4, Parity::Even, doubled, doubled);
        let odd = self.splat_node(Width::W64, 1 << 32);
        self.node(Operation::Or, Width::W64, &[both, odd])
    }

    /// [`Operation::Interleave`].
    pub(super) fn interleave(&mut self, bytes: usize, parity: Parity, a: Node, b: Node) -> Node {
        let width = Width::W32;
        let operation = Operation::Interleave(bytes as u8, parity);
        if self.supports(operation, width) {
            return self.node(operation, width, &[a, b]);
        }
        let lanes = self.target.lanes(width);
        let block = bytes / width.size();
        let skipped = if parity == Parity::Odd { block } else { 0 };
        let source =
            |lane: usize| (lane & !block) + skipped + if lane & block == 0 { 0 } else { lanes };
        let indices: Vec<_> = (0..lanes).map(|lane| source(lane) as u64).collect();
        let indices = self.constants(width, &indices);
        self.node(Operation::PermuteTwo, width, &[self.part(indices, 0), a, b])
    }

    /// Cuts each register of `a` and `b` into blocks of so many lanes, a power of two up to half a
    /// register. Gives `a0 b0 a2 b2 ..` and `a1 b1 a3 b3 ..`: one step of a transposition, or of
    /// reducing several vectors at once.
    pub fn exchange(&mut self, a: Vector, b: Vector, block: usize) -> [Vector; 2] {
        let width = a.width();
        let register = self.target.lanes(width);
        assert!(!a.is_mask() && !b.is_mask() && width == b.width());
        assert!(block.is_power_of_two() && block < register);
        let lanes = Self::lanes_of(&[a, b]).max(2 * block);
        [Parity::Even, Parity::Odd].map(|parity| {
            self.words_from(width, lanes, |builder, at| {
                builder.interleave(
                    block * width.size(),
                    parity,
                    builder.part(a, at),
                    builder.part(b, at),
                )
            })
        })
    }

    /// Every other lane of an even number of registers, from lane 0 or 1.
    pub fn alternate_lanes(&mut self, vector: Vector, first: usize) -> Vector {
        let lanes = self.target.lanes(vector.width());
        let indices: Vec<_> = (0..lanes).map(|lane| (2 * lane + first) as u64).collect();
        let indices = self.constants(vector.width(), &indices);
        let registers = self.split(vector);
        let pick = |pair: &[Vector]| {
            let pair = self.join(pair);
            self.permute(pair, indices)
        };
        let picked: Vec<_> = registers.chunks(2).map(pick).collect();
        self.join(&picked)
    }

    /// `a0 b0 a1 b1 ..`, of two vectors of as many whole registers.
    pub fn zip(&mut self, a: Vector, b: Vector) -> Vector {
        let lanes = self.target.lanes(a.width());
        let indices: Vec<_> = (0..2 * lanes).map(|at| (at / 2 + at % 2 * lanes) as u64).collect();
        let indices = self.constants(a.width(), &indices);
        let pairs = self.split(a).into_iter().zip(self.split(b));
        let zip = |(a, b)| {
            let pair = self.join(&[a, b]);
            self.permute(pair, indices)
        };
        let zipped: Vec<_> = pairs.map(zip).collect();
        self.join(&zipped)
    }

    /// Transposes a square of words whose rows are one register each.
    pub fn transpose(&mut self, rows: &mut [Vector]) {
        let side = self.target.lanes(rows[0].width());
        assert!(rows.len() == side && rows.iter().all(|row| row.lanes() == side));
        for block in (0..side.ilog2()).map(|power| 1 << power) {
            for row in (0..side).filter(|row| row & block == 0) {
                [rows[row], rows[row + block]] = self.exchange(rows[row], rows[row + block], block);
            }
        }
    }

    /// Combines all lanes into one, in an order that depends on the target.
    pub fn reduce(
        &mut self,
        vector: Vector,
        mut combine: impl FnMut(&mut Self, Vector, Vector) -> Vector,
    ) -> Vector {
        let mut registers = self.split(vector);
        while registers.len() > 1 {
            let pair = |pair: &[Vector]| match *pair {
                [a, b] => combine(self, a, b),
                _ => pair[0],
            };
            registers = registers.chunks(2).map(pair).collect();
        }
        let mut total = registers[0];
        for power in 0..total.lanes().ilog2() {
            let [even, odd] = self.exchange(total, total, 1 << power);
            total = combine(self, even, odd);
        }
        self.like(total, 1, |builder, _| builder.part(total, 0))
    }
}
