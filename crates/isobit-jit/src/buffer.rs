//! Machine code that is being written, with its labels and its listing.

use std::fmt::Write;

use asmkit::{Arch, AsmError, CodeBuffer, Environment};

use crate::Error;
use crate::machine::Label;

/// The first instruction that is refused fails the whole.
pub struct Buffer<'a> {
    code: CodeBuffer,
    labels: Vec<asmkit::Label>,
    listing: Option<&'a mut String>,
    error: Option<Error>,
}

impl<'a> Buffer<'a> {
    pub fn new(arch: Arch, labels: Label, listing: Option<&'a mut String>) -> Self {
        let mut code = CodeBuffer::new(Environment::new(arch));
        let labels = (0..labels).map(|_| code.get_label()).collect();
        Self { code, labels, listing, error: None }
    }

    fn list(&mut self, line: impl FnOnce() -> String) {
        if let Some(listing) = &mut self.listing {
            writeln!(listing, "{}", line()).expect("a string takes any text");
        }
    }

    /// Has `encode` add the instruction that reads as `text`.
    #[inline]
    pub fn emit(
        &mut self,
        text: impl Fn() -> String,
        encode: impl FnOnce(&mut CodeBuffer) -> Result<(), AsmError>,
    ) {
        self.list(|| format!("    {}", text()));
        if let Err(error) = encode(&mut self.code) {
            self.error.get_or_insert_with(|| Error::Encoding(format!("`{}`: {error}", text())));
        }
    }

    pub fn label(&self, label: Label) -> asmkit::Label {
        self.labels[label as usize]
    }

    /// A label beyond the function's own.
    #[cfg(target_arch = "aarch64")]
    pub fn new_label(&mut self) -> Label {
        self.labels.push(self.code.get_label());
        self.labels.len() as Label - 1
    }

    pub fn bind(&mut self, label: Label) {
        self.list(|| format!(".L{label}:"));
        self.code.bind_label(self.label(label));
    }

    #[cfg(target_arch = "x86_64")]
    pub fn align(&mut self, bytes: u32) {
        self.code.align_to(bytes);
    }

    pub fn finish(mut self) -> Result<Vec<u8>, Error> {
        if let Some(error) = self.error {
            return Err(error);
        }
        let code = self.code.finish().map_err(|error| Error::Encoding(error.to_string()))?;
        Ok(code.data().to_vec())
    }
}
