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
        stage.group(self.fold, memory, team)
    }
}

impl CpuStage {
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
        let total = Mutex::new(None::<Groups>);
        let ordered = matches!(fold, Fold::Product | Fold::ArgMax);
        let first_pass = if ordered { Team { threads: 1, ..team } } else { team };
        first_pass.try_share(memory, places.clone(), self.grain, |memory, pieces| {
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
        let total = total.into_inner().unwrap_or_else(PoisonError::into_inner).unwrap_or(empty);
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
