//! Giving each element the fold of its group.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use isobit_ir::Fold;

use super::{CpuKind, CpuStage, tiles_of};
use crate::fold::{Groups, Word, on_words};
use crate::tiles::Tiles;
use crate::{Memory, Stopped, TILE, Team};

pub struct CpuGroup {
    pub fold: Fold,
    pub bins: Option<u64>,
}

impl CpuKind for CpuGroup {
    #[inline]
    fn run(
        &self,
        stage: &CpuStage,
        memory: &Memory,
        _units: Range<u64>,
        team: Team,
    ) -> Result<(), Stopped> {
        match self.bins.and_then(|count| u32::try_from(count).ok()) {
            Some(count) if !stage.cpu.stressed => stage.bins(self.fold, count, memory, team),
            _ => stage.group(self.fold, memory, team),
        }
    }
}

impl CpuStage {
    /// Feeds every place to clones of `empty`, and merges them.
    fn fed(
        &self,
        fold: Fold,
        empty: Groups,
        memory: &Memory,
        team: Team,
    ) -> Result<Groups, Stopped> {
        let key = fold.operands();
        let total = Mutex::new(None::<Groups>);
        let ordered = matches!(fold, Fold::Product | Fold::ArgMax);
        let first_pass = if ordered { Team { threads: 1, ..team } } else { team };
        first_pass.try_share(memory, 0..self.stage.length, self.grain, |memory, pieces| {
            let watch = pieces.watch(self.grain);
            let mut groups = empty.clone();
            Tiles::with(self, memory, |tiles| {
                for (start, count) in pieces.flat_map(tiles_of) {
                    tiles.along(start, count);
                    groups.feed(
                        tiles.words(key, count),
                        tiles.words(0, count),
                        tiles.words(key - 1, count),
                    )?;
                }
                Ok(())
            })?;
            match &mut *total.lock().unwrap_or_else(PoisonError::into_inner) {
                Some(total) => total.merge(&groups, &watch)?,
                first => *first = Some(groups),
            }
            Ok(())
        })?;
        Ok(total.into_inner().unwrap_or_else(PoisonError::into_inner).unwrap_or(empty))
    }

    /// [`CpuStage::group`] where the keys are the numbers of `count` bins, whose results are stored in order.
    fn bins(&self, fold: Fold, count: u32, memory: &Memory, team: Team) -> Result<(), Stopped> {
        /// A thread clears and merges a copy of the bins, which fewer rows for each bin do not repay.
        const ROWS_PER_BIN: u64 = 4;
        let rows = self.stage.length;
        let empty = Tiles::with(self, memory, |tiles| {
            // The first rows are the bins' own, and often zeros.
            let sample = rows.min(TILE as u64);
            tiles.along(rows - sample, sample as usize);
            Groups::for_bins(fold, self.width(0), count, tiles.words(0, sample as usize))
        });
        let repaid = rows / (ROWS_PER_BIN * u64::from(count.max(1)));
        let threads = team.threads.min(repaid.max(1) as usize);
        let total = self.fed(fold, empty, memory, Team { threads, ..team })?;
        team.share(memory, 0..count.into(), self.grain, |memory, pieces| {
            let store = self.store(memory, 0);
            let mut out = [0; TILE];
            for (start, count) in pieces.flat_map(tiles_of) {
                for (out, number) in out[..count].iter_mut().zip(start as u32..) {
                    *out = total.result(number);
                }
                store.store_words(start, &mut out[..count]);
            }
        })
    }

    fn group(&self, fold: Fold, memory: &Memory, team: Team) -> Result<(), Stopped> {
        let places = 0..self.stage.length;
        let key = fold.operands();
        let empty = match self.cpu.stressed {
            true => Groups::plain(fold, self.width(0)),
            false => Tiles::with(self, memory, |tiles| {
                let count = self.stage.length.min(TILE as u64) as usize;
                tiles.along(0, count);
                Groups::for_rows(fold, self.width(0), self.stage.length, tiles.words(0, count))
            }),
        };
        let total = self.fed(fold, empty, memory, team)?;
        let result = total.results_unless(team.interrupt)?;
        team.share(memory, places, self.grain, |memory, pieces| {
            let store = self.store(memory, 0);
            let mut out = [0; TILE];
            Tiles::with(self, memory, |tiles| {
                for (start, count) in pieces.flat_map(tiles_of) {
                    tiles.along(start, count);
                    on_words!(tiles.words(key, count), keys => for (out, key) in out.iter_mut().zip(keys) {
                        *out = result(key.integer());
                    });
                    store.store_words(start, &mut out[..count]);
                }
            });
        })
    }
}
