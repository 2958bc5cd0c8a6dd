//! Large transfers, pipelined through two pieces of pinned memory: the host copies one while the
//! device moves the other.
#![allow(unsafe_code)]

use crate::driver::Handle;
use crate::{Buffer, Gpu, Result, lock};

/// The bytes of each piece.
const PIECE: usize = 16 << 20;

/// A copy between two slices of one length, on as many threads as the caller likes.
pub type HostCopy<'a> = &'a dyn Fn(&mut [u8], &[u8]);

/// Host memory for both pieces that the device can reach by itself: its handle and its address.
#[derive(Clone, Copy)]
pub(crate) struct Pinned(pub Handle, pub usize);

impl Gpu {
    /// The length of the pieces for a transfer of `bytes`, if it is worth them.
    fn piece(&self, bytes: usize) -> Option<usize> {
        let piece =
            if self.is_stressed() { 1000 } else { (bytes / 4).next_multiple_of(4096).min(PIECE) };
        (self.is_stressed() && bytes > 0 || self.info().is_gpu && bytes >= PIECE / 4)
            .then_some(piece)
    }

    /// Calls `work` with the address of each piece by turn. They are this thread's meanwhile.
    fn with_pinned(
        &self,
        work: impl FnOnce(&dyn Fn(usize) -> *mut u8) -> Result<()>,
    ) -> Result<()> {
        let mut kept = lock(&self.context().pinned);
        let pinned = match *kept {
            Some(pinned) => pinned,
            // SAFETY: `self` keeps the queue alive.
            None => *kept.insert(unsafe { self.driver()?.pin(self.driver_queue(), 2 * PIECE) }?),
        };
        let outcome = work(&|turn| (pinned.1 + turn % 2 * PIECE) as *mut u8);
        self.finish().and(outcome)
    }

    /// [`Gpu::write`], several times as fast for large arrays.
    pub fn write_pipelined(
        &self,
        to: &Buffer,
        offset: u64,
        from: &[u8],
        copy: HostCopy,
    ) -> Result<()> {
        let Some(piece) = self.piece(from.len()) else { return self.write(to, offset, from) };
        let (handle, _) = to.checked(self, offset, from.len() as u64)?;
        self.with_pinned(|place| {
            from.chunks(piece).enumerate().try_for_each(|(turn, part)| {
                // SAFETY: the last move from this piece ended at the previous turn's `finish`.
                let staged = unsafe { std::slice::from_raw_parts_mut(place(turn), part.len()) };
                copy(staged, part);
                self.finish()?;
                // SAFETY: the range is checked, and the piece is left alone until a `finish`.
                self.making_room(|| unsafe {
                    self.driver()?.write(
                        self.driver_queue(),
                        (handle, offset + (turn * piece) as u64),
                        staged,
                    )
                })
            })
        })?;
        to.note_finished(self);
        Ok(())
    }

    /// [`Gpu::read`], several times as fast for large arrays.
    pub fn read_pipelined(
        &self,
        from: &Buffer,
        offset: u64,
        to: &mut [u8],
        copy: HostCopy,
    ) -> Result<()> {
        let Some(piece) = self.piece(to.len()) else { return self.read(from, offset, to) };
        let (handle, _) = from.checked(self, offset, to.len() as u64)?;
        let len = to.len();
        self.with_pinned(|place| {
            let fetch = |turn: usize| match len.saturating_sub(turn * piece).min(piece) {
                0 => Ok(()),
                // SAFETY: the range is checked, and the piece is left alone until a `finish`.
                bytes => unsafe {
                    self.driver()?.read(
                        self.driver_queue(),
                        (handle, offset + (turn * piece) as u64),
                        place(turn),
                        bytes,
                    )
                },
            };
            fetch(0)?;
            to.chunks_mut(piece).enumerate().try_for_each(|(turn, part)| {
                self.finish()?;
                fetch(turn + 1)?;
                // SAFETY: this turn's piece has arrived, and the next one goes to the other.
                copy(part, unsafe { std::slice::from_raw_parts(place(turn), part.len()) });
                Ok(())
            })
        })
    }
}
