//! Running a traversal's blocks on one thread. Every array is checked here, block by block, except those
//! of gathers, whose offsets a graph keeps in range.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ops::Range;

use isobit_ir::graph::Buffer;
use isobit_ir::plan::Stage;
use isobit_layout::Layout;
use isobit_simd::{LINE, Span};

use super::block::{self, Block};
use super::staging::{Kept, Staging};
use super::traversal::{Route, Traversal};
use crate::Memory;
use crate::fold::Words;
use crate::walk::Walk;

/// A row of so many bytes repays a short first turn that aligns its stores.
const ALIGNED_ROW: u64 = 2048;

thread_local! {
    /// The thread's arguments and tiles, kept between runs: one set for each order of a stage's places.
    static WORKSPACES: [Cell<Vec<u64>>; 2] = const { [const { Cell::new(Vec::new()) }; 2] };
}

/// What generated code does about arrays that the cache does not hold.
#[derive(Clone, Copy, Debug)]
pub struct Traffic {
    /// How many places ahead to prefetch, or 0.
    pub ahead: usize,
    /// Whether a map writes past the cache.
    pub streams: bool,
}

/// Whole rows, or a part of one.
#[derive(Clone, Copy)]
struct Rectangle {
    start: u64,
    rows: u64,
    columns: u64,
}

/// One thread's state for one run.
pub struct Cursor<'a> {
    traversal: &'a Traversal,
    stage: &'a Stage,
    layouts: &'a [Layout],
    memory: &'a Memory<'a>,
    streams: bool,
    /// The arguments, what each tile has [`Kept`], where each of a fold's results is, and then the tiles.
    words: Vec<u64>,
}

/// Takes a workspace of the thread's, grown to what a traversal needs.
#[inline]
fn workspace(traversal: &Traversal) -> Vec<u64> {
    let needed = traversal.header + (traversal.tiles[traversal.tiles.len() - 1] + LINE) / 8;
    let words = WORKSPACES.with(|[first, second]| first.replace(second.take()));
    if words.len() < needed { vec![0; needed] } else { words }
}

#[inline]
fn keep(words: Vec<u64>) {
    WORKSPACES.with(|[first, second]| second.set(first.replace(words)));
}

#[inline]
fn address(span: Span, element: i64, size: usize) -> u64 {
    (span.as_ptr() as u64).wrapping_add((element as u64).wrapping_mul(size as u64))
}

impl Drop for Cursor<'_> {
    #[inline]
    fn drop(&mut self) {
        keep(std::mem::take(&mut self.words));
    }
}

impl<'a> Cursor<'a> {
    /// Grows this thread's workspace now, so that a run need not.
    pub(super) fn reserve(traversal: &Traversal) {
        keep(workspace(traversal));
    }

    /// For a traversal of `stage` in the order of `layouts` that [is ready](Traversal::is_ready).
    #[inline]
    pub fn new(
        traversal: &'a Traversal,
        stage: &'a Stage,
        layouts: &'a [Layout],
        memory: &'a Memory<'a>,
        traffic: Traffic,
    ) -> Self {
        let block = traversal.block.key();
        let mut words = workspace(traversal);
        words[block.arguments()..traversal.header].fill(0);
        for (index, &parameter) in stage.parameters.iter().enumerate() {
            words[block.parameter_argument(index)] = memory.host[parameter];
        }
        for (index, &(buffer, element)) in stage.gathers.iter().enumerate() {
            let (span, origin) = memory.locate(buffer, element.size());
            words[block.gather_argument(index)] = address(span, origin, element.size());
        }
        words[block::AHEAD] = traffic.ahead as u64;
        Self { traversal, stage, layouts, memory, streams: traffic.streams, words }
    }

    /// Computes some places. A map stores them. A stage that folds asks for at most a tile, and finds
    /// them in [`Cursor::words`].
    pub fn evaluate(&mut self, places: Range<u64>) {
        if !self.traversal.plain_results.is_empty() {
            self.find_results(places.start, (places.end - places.start) as usize);
        }
        let mut start = places.start;
        while start < places.end && !self.traversal.block.key().stores.is_empty() {
            let rectangle =
                self.rectangle(start, (places.end - start).min(self.traversal.capacity));
            self.run(rectangle, (start - places.start) as usize);
            start += rectangle.rows * rectangle.columns;
        }
    }

    /// The first `count` words of a result of a stage that folds.
    #[inline]
    pub fn words(&self, index: usize, count: usize) -> Words<'_> {
        assert!(!self.result(index).is_empty(), "no places have been computed");
        let code = &self.stage.code;
        let width = code.steps[code.results[index]].width;
        // SAFETY: the bytes are an input's, which no stage that folds writes, or a tile's, which only
        // `&mut self` writes.
        Words::new(unsafe { self.result(index).part(0, count * width.size()).as_slice() }, width)
    }

    /// The address so many places past the first result that no generated code reads, and so prefetches.
    #[inline]
    pub fn ahead_of_plain_result(&self, places: usize) -> Option<*const u8> {
        let mut all = self.traversal.plain_results.iter().enumerate();
        let (index, load) = all.find_map(|(index, plain)| Some((index, plain.as_ref()?.0)))?;
        let bytes = self.result(index);
        Some(
            bytes
                .as_ptr()
                .cast_const()
                .wrapping_add(places * self.stage.loads[load].element.size()),
        )
    }

    /// The index of the words that hold the address and the length of a result.
    #[inline]
    fn result_words(&self, index: usize) -> usize {
        self.traversal.header - 2 * (index + 1)
    }

    /// The bytes of a result of the last places.
    #[inline]
    fn result(&self, index: usize) -> Span<'a> {
        assert!(index < self.traversal.plain_results.len());
        let [start, len] = [0, 1].map(|word| self.words[self.result_words(index) + word]);
        // SAFETY: `find_results` took them from a span of an input or a tile, or they are still 0.
        unsafe { Span::from_raw(start as *mut u8, len as usize, false) }
    }

    /// The tile with this index. It is valid until the cursor is dropped.
    #[inline]
    fn tile(&mut self, index: usize) -> Span<'a> {
        let Traversal { header, tiles, .. } = self.traversal;
        let rest = self.words.as_mut_ptr().wrapping_add(*header).cast::<u8>();
        let start = rest.wrapping_add(rest.align_offset(LINE) + tiles[index]);
        // SAFETY: `workspace` left room for the tiles after the header, and nothing else uses it.
        unsafe { Span::from_raw(start, tiles[index + 1] - tiles[index], true) }
    }

    #[inline]
    fn walk(&self, access: usize) -> Walk<'a> {
        let Stage { loads, stores, .. } = self.stage;
        let own = loads.get(access).unwrap_or_else(|| &stores[access - loads.len()]);
        Walk::new(self.memory, own, &self.layouts[access])
    }

    /// Copies places of a load into a tile, and gives their bytes.
    fn fetch(
        &mut self,
        staging: &Staging,
        load: usize,
        tile: usize,
        places: (u64, usize),
    ) -> Span<'a> {
        let at = self.traversal.block.key().arguments() + 2 * tile;
        let mut kept: Kept = [at, at + 1].map(|at| self.words[at]);
        let filled = staging.fill(
            self.traversal.compile,
            self.walk(load),
            places,
            self.tile(tile),
            &mut kept,
        );
        self.words[at..at + 2].copy_from_slice(&kept);
        filled
    }

    /// Notes where each result will be. One that is merely a load is read where it lies, if it can be.
    fn find_results(&mut self, start: u64, count: usize) {
        let traversal = self.traversal;
        assert!(count as u64 <= traversal.capacity);
        for (tile, plain) in (traversal.routes.len()..).zip(&traversal.plain_results) {
            let bytes = match *plain {
                None => self.tile(tile),
                Some((load, ref staging)) => {
                    let walk = self.walk(load);
                    match walk.adjacent(start, count) {
                        Some(byte) => walk.span.part(byte, count * walk.size),
                        None => self.fetch(staging, load, tile, (start, count)),
                    }
                }
            };
            let at = self.result_words(tile - traversal.routes.len());
            self.words[at..at + 2].copy_from_slice(&[bytes.as_ptr() as u64, bytes.len() as u64]);
        }
    }

    /// The largest block of at most so many places from `start`, in which all rows are evenly spaced.
    #[inline]
    fn rectangle(&self, start: u64, most: u64) -> Rectangle {
        let columns = self.traversal.columns;
        let (row, column) =
            if start < columns { (0, start) } else { (start / columns, start % columns) };
        if column > 0 || most <= columns {
            return Rectangle { start, rows: 1, columns: most.min(columns - column) };
        }
        let left = self.traversal.routes.iter().filter_map(|route| match route {
            Route::InPlace { rows, .. } => Some(rows.extent - row % rows.extent),
            _ => None,
        });
        Rectangle { start, rows: left.fold(most / columns, u64::min), columns }
    }

    /// Runs one block, which comes after so many places of a fold's tile.
    #[inline]
    fn run(&mut self, rectangle: Rectangle, before: usize) {
        let traversal = self.traversal;
        let block = traversal.block.key();
        let Rectangle { start, rows, columns } = rectangle;
        let count = (rows * columns) as usize;
        let dense = |tile: Span, size: usize| {
            [tile.part(0, count * size).as_ptr() as u64, columns * size as u64, 0]
        };
        for (access, route) in traversal.routes.iter().enumerate() {
            let arguments = match *route {
                Route::Unused => continue,
                Route::InPlace { step, rows } => {
                    self.in_place(access, rectangle, step, rows.stride)
                }
                Route::Load(ref staging) => dense(
                    self.fetch(staging, access, access, (start, count)),
                    block.loads[access].0.size(),
                ),
                Route::Store => dense(self.tile(access), self.walk(access).size),
            };
            self.words[Block::access_argument(access)..][..arguments.len()]
                .copy_from_slice(&arguments);
        }
        let computed = (0..traversal.plain_results.len())
            .filter(|&result| traversal.plain_results[result].is_none());
        for ((access, element), result) in (block.loads.len()..).zip(&block.stores).zip(computed) {
            let arguments =
                dense(self.result(result).skip(before * element.size()), element.size());
            self.words[Block::access_argument(access)..][..arguments.len()]
                .copy_from_slice(&arguments);
        }

        let is_long = columns * block.stores[0].size() as u64 >= ALIGNED_ROW;
        let has_tiles = traversal.capacity != u64::MAX;
        let stores = &traversal.routes[block.loads.len()..];
        let is_in_place = |route: &Route| matches!(route, Route::InPlace { .. });
        let can_stream = !has_tiles || !stores.is_empty() && stores.iter().all(is_in_place);
        // The short rows of tests have to meet every path.
        let is_aligned = is_long || self.streams && traversal.is_stressed;
        self.words[block::ROWS] = rows;
        self.words[block::COLUMNS] = columns;
        self.words[block::ALIGNMENT] = if is_aligned { LINE as u64 - 1 } else { 0 };
        self.words[block::CACHED] = u64::from(!(self.streams && is_aligned && can_stream));
        let function = traversal.function(0).expect("a cursor's traversal is ready");
        // SAFETY: each access of the block was checked against its array or its tile. A graph keeps its
        // gathers inside their arrays, which by the terms of `Memory::new` are whole.
        unsafe { function.call(&self.words[..block.arguments()]) };

        if !can_stream {
            for (access, _) in
                (block.loads.len()..).zip(stores).filter(|(_, route)| !is_in_place(route))
            {
                self.walk(access).transfer(start, count, self.tile(access), true);
            }
        }
    }

    /// The arguments of an access that has this step along a row and this pitch between rows.
    ///
    /// # Panics
    /// If the block would leave its array.
    #[inline]
    fn in_place(&self, access: usize, block: Rectangle, step: i64, pitch: i64) -> [u64; 3] {
        let walk = self.walk(access);
        let first = walk.first
            + match walk.layout.leaves() {
                [only] => only.stride * block.start as i64,
                _ => walk.layout.offset(block.start),
            };
        let load = self.stage.loads.get(access);
        if load.is_some_and(|load| load.buffer == Buffer::Offsets) {
            return [first, pitch, step].map(|number| number as u64);
        }
        let last_row = first + (block.rows - 1) as i64 * pitch;
        let highest = first.max(last_row) + (block.columns - 1) as i64 * step;
        let elements = (walk.span.len() >> walk.size.trailing_zeros()) as i64;
        assert!(first.min(last_row) >= 0 && highest < elements, "a span was left");
        assert!(load.is_some() || walk.span.is_writable());
        [address(walk.span, first, walk.size), pitch.wrapping_mul(walk.size as i64) as u64, 0]
    }
}
