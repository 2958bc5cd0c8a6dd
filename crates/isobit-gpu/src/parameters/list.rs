//! Parameters that a printer adds one by one.

use std::marker::PhantomData;

use smallvec::SmallVec;

use super::signatures::struct_definition;
use super::{ArgumentWords, CType, Parameter};
use crate::print::Target;
use crate::{Buffer, Gpu, Result, refuse};

/// The arguments that are left for a kernel's own struct. A product's is the longest.
const RESERVED: usize = 32;
/// The buffers of a copy, which is what takes arrays out of one buffer again.
const COPY_BUFFERS: usize = 2;

/// How a list reaches its kernels. Where it is not as arguments, a macro stands for each name.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Passing {
    Arguments,
    /// The words are in a table.
    WordsInTable,
    /// The buffers' addresses are there too, after the words.
    AllInTable,
    /// The words are in a table, and all the numbered pointers are one.
    OneBuffer,
}

/// Parameters whose number is known only once the code is printed, such as a formula's arrays and
/// their strides. Each has a binding, `B` or `W`, which says where its value comes from at a launch.
pub(crate) struct ParameterList<B, W> {
    /// Pointers that are always arguments.
    named: Vec<(String, B)>,
    buffers: Vec<B>,
    words: Vec<W>,
    passing: Passing,
}

/// The values of a source's list of parameters. A kernel takes them as a field of its struct.
pub(crate) struct ListArguments<'a> {
    words: SmallVec<[u64; 64]>,
    buffers: PhantomData<&'a Buffer>,
    /// It has to outlive the launches' enqueuing.
    _table: Option<Buffer>,
}

impl Parameter for &ListArguments<'_> {
    fn c_type() -> CType {
        CType::List
    }

    fn bind(&self, words: &mut ArgumentWords) -> Result<()> {
        words.words.extend_from_slice(&self.words);
        Ok(())
    }
}

impl<B: Copy + PartialEq, W: Copy + PartialEq> ParameterList<B, W> {
    pub fn new() -> Self {
        Self {
            named: Vec::new(),
            buffers: Vec::new(),
            words: Vec::new(),
            passing: Passing::Arguments,
        }
    }

    /// Adds a pointer with a name of the caller's.
    pub fn add_named_buffer(&mut self, name: &str, binding: B) {
        self.named.push((name.into(), binding));
    }

    /// The name of the pointer with this binding, which is added if it is new.
    pub fn buffer(&mut self, binding: B) -> String {
        if let Some((name, _)) = self.named.iter().find(|known| known.1 == binding) {
            return name.clone();
        }
        buffer_name(self.buffers.iter().position(|&known| known == binding).unwrap_or_else(|| {
            self.buffers.push(binding);
            self.buffers.len() - 1
        }))
    }

    /// The name of the word with this binding, which is added if it is new.
    pub fn word(&mut self, binding: W) -> String {
        match self.words.iter().position(|&known| known == binding) {
            Some(index) => word_name(index),
            None => self.add_word(binding),
        }
    }

    /// Adds a word even if another has its binding, and gives its name. Sizes are added so, lest the
    /// source depend on which of them happen to be equal.
    pub fn add_word(&mut self, binding: W) -> String {
        self.words.push(binding);
        word_name(self.words.len() - 1)
    }

    /// Moves as much of the complete list to a table as the target's limit on arguments calls for.
    pub fn fit(&mut self, target: Target) {
        let room = target.arguments.saturating_sub(RESERVED + self.named.len());
        self.passing = match self.buffers.len() {
            buffers if buffers + self.words.len() <= room => Passing::Arguments,
            buffers if buffers < room || buffers <= COPY_BUFFERS => Passing::WordsInTable,
            _ if target.has_addresses => Passing::AllInTable,
            _ => Passing::OneBuffer,
        };
    }

    pub(super) fn needs_one_buffer(&self) -> bool {
        self.passing == Passing::OneBuffer
    }

    /// The fields of `Arguments`, in the order in which [`ParameterList::bind`] gives their values.
    pub(super) fn fields(&self) -> Vec<(String, CType)> {
        let mut fields: Vec<_> =
            self.named.iter().map(|(name, _)| (name.clone(), CType::Pointer)).collect();
        match self.passing {
            Passing::Arguments | Passing::WordsInTable => {
                fields.extend(
                    (0..self.buffers.len()).map(|index| (buffer_name(index), CType::Pointer)),
                );
            }
            Passing::AllInTable => fields.push(("addresses".into(), CType::Pointers)),
            Passing::OneBuffer => fields.push(("arrays".into(), CType::Pointer)),
        }
        if self.passing == Passing::Arguments {
            fields.extend((0..self.words.len()).map(|index| (word_name(index), CType::Word)));
        } else {
            fields.push(("words".into(), CType::Words));
        }
        fields
    }

    /// The definition of `Arguments` in C.
    pub fn definition(&self) -> String {
        let mut text = struct_definition("Arguments", &self.fields());
        if self.passing != Passing::Arguments {
            let words = 0..self.words.len();
            text.extend(
                words.map(|index| format!("#define {} words[{index}]\n", word_name(index))),
            );
        }
        for index in 0..self.buffers.len() {
            let place = match self.passing {
                Passing::Arguments | Passing::WordsInTable => break,
                Passing::AllInTable => format!("addresses[{}]", self.words.len() + index),
                Passing::OneBuffer => "arrays".into(),
            };
            text += &format!("#define {} {place}\n", buffer_name(index));
        }
        text
    }

    /// The values for launches on `gpu`, given what each binding stands for. Uploading a table waits
    /// for the queue.
    pub fn bind<'a>(
        &self,
        gpu: &Gpu,
        buffer: impl Fn(B) -> Result<&'a Buffer>,
        word: impl Fn(W) -> Result<u64>,
    ) -> Result<ListArguments<'a>> {
        let mut bound = ArgumentWords::new(gpu);
        self.named.iter().try_for_each(|&(_, binding)| buffer(binding)?.bind(&mut bound))?;
        self.buffers.iter().try_for_each(|&binding| buffer(binding)?.bind(&mut bound))?;
        self.words.iter().try_for_each(|&binding| word(binding)?.bind(&mut bound))?;
        let table = (self.passing != Passing::Arguments).then(|| self.tabulate(gpu, &mut bound));
        Ok(ListArguments { words: bound.words, buffers: PhantomData, _table: table.transpose()? })
    }

    /// Moves what is not an argument from `bound` to a new table, and adds the pointers to that.
    #[cold]
    fn tabulate(&self, gpu: &Gpu, bound: &mut ArgumentWords) -> Result<Buffer> {
        let first_buffer = self.named.len();
        let mut entries: Vec<_> = bound.words.drain(first_buffer + self.buffers.len()..).collect();
        match self.passing {
            Passing::Arguments | Passing::WordsInTable => {}
            Passing::AllInTable => entries.extend(bound.words.drain(first_buffer..)),
            Passing::OneBuffer => {
                if bound.words[first_buffer..].windows(2).any(|pair| pair[0] != pair[1]) {
                    refuse!("on {}, this kernel's arrays have to be in one buffer", gpu.name());
                }
                bound.words.truncate(first_buffer + 1);
            }
        }
        let table = gpu.upload(bytemuck::cast_slice(&entries))?;
        if self.passing == Passing::AllInTable {
            (&table).bind(bound)?;
        }
        (&table).bind(bound)?;
        Ok(table)
    }
}

fn buffer_name(index: usize) -> String {
    format!("buffer{index}")
}

fn word_name(index: usize) -> String {
    format!("word{index}")
}
