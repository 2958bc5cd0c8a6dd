//! Reading and checking a model.

mod files;
mod graph;
mod info;
mod messages;
mod nodes;
mod resolve;
mod scope;
mod tensor;
mod wire;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::{fmt, fs};

use files::{ExternalFiles, Stamp, io_error};
use foldhash::{HashMap, HashSet};
pub(crate) use graph::{
    Call, Control, Graph, Label, Node, ScanAxes, ScanAxis, Slot, Work, post_order, producers,
};
pub use info::{Dimension, Metadata, ValueInfo};
use messages::{GraphMessage, ModelMessage, Unread, name_of};
use resolve::Resolver;
use scope::{Frame, Scope};
use tensor::TensorReader;
pub(crate) use tensor::{Initializer, dtype_of};

use crate::error::{Result, fail};

/// The deepest nesting of graphs and of calls of functions.
pub const MAX_NESTING: usize = 64;
/// The most nodes in a model, once its functions are inlined.
pub const MAX_NODES: usize = 1 << 20;
/// A smaller model's file is read and let go, so that it can be replaced while the model lives.
const LEAST_MAPPED: u64 = 16 << 20;

/// A model that has been read and checked. A clone shares it.
#[derive(Clone)]
pub struct Model(pub(crate) Arc<Contents>);

pub(crate) struct Contents {
    pub graph: Graph,
    pub initializers: Vec<(Slot, Initializer)>,
    /// The number of values.
    pub slots: usize,
    /// The inputs that need a feed, and then those that have a default.
    pub inputs: Vec<ValueInfo>,
    pub input_slots: Vec<Slot>,
    pub required: usize,
    /// The place in `inputs` for each name.
    pub input_places: HashMap<String, usize>,
    opsets: Vec<(String, i64)>,
    metadata: Metadata,
    stamps: Vec<Stamp>,
}

impl Model {
    /// Reads a model. Every operator, attribute and type that is not supported is named in the error.
    ///
    /// External data, and a model's own file of 16 MiB or more, are mapped into memory. They may
    /// be removed or renamed. Once one is written, every later run is an error; and nothing may
    /// write to it during a run.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let unreadable = |error| io_error(path, &error);
        let mut tensors =
            TensorReader { external: ExternalFiles::beside(path), ..Default::default() };
        if fs::metadata(path).map_err(unreadable)?.len() < LEAST_MAPPED {
            return Self::read(&fs::read(path).map_err(unreadable)?, tensors);
        }
        let file = tensors.external.map(path).map_err(unreadable)?;
        let model = Self::read(file.bytes(), TensorReader { file: Some(file.clone()), ..tensors });
        file.release(0..file.bytes().len());
        model
    }

    /// [`Model::open`] for a model with no external data. It keeps nothing of the bytes.
    pub fn from_bytes(bytes: impl AsRef<[u8]>) -> Result<Self> {
        Self::read(bytes.as_ref(), TensorReader::default())
    }

    fn read(bytes: &[u8], tensors: TensorReader) -> Result<Self> {
        if bytes.starts_with(b"version https://git-lfs") {
            fail!(
                Model,
                "the file is a Git LFS pointer and not the model; `git lfs pull` fetches it"
            );
        }
        let ModelMessage { graph, opsets, functions, mut metadata } = ModelMessage::read(bytes)?;
        let Some(message) = graph.filter(|_| !opsets.is_empty()) else {
            fail!(Model, "the model is damaged or is not an ONNX file: it has no graph or no opset")
        };
        let message = GraphMessage::read(message)?;
        let mut resolver = Resolver::new(&functions, tensors, bytes.len());
        let frame = Frame {
            opsets: &opsets,
            attributes: HashMap::default(),
            prefix: "".into(),
            call: None,
        };
        let graph = resolver.graph(&message, Scope::new(&frame, None))?;
        let mut info = |side: &str, message: Unread| {
            let name = name_of(message)?;
            let info = resolver.tolerate(ValueInfo::read(message), &format!("{side} `{name}`"))?;
            Ok(info.unwrap_or_else(|| ValueInfo::open(name)))
        };
        let inputs = message.inputs.iter().map(|input| info("input", input));
        let inputs = inputs.collect::<Result<Vec<_>>>()?;
        message.outputs.iter().try_for_each(|output| info("output", output).map(drop))?;
        resolver.check_support()?;

        let has_default: HashSet<_> = resolver.initializers.iter().map(|each| each.0).collect();
        let mut inputs: Vec<_> = inputs.into_iter().zip(graph.inputs.iter().copied()).collect();
        inputs.sort_by_key(|(_, slot)| has_default.contains(slot));
        let (inputs, input_slots): (Vec<_>, Vec<_>) = inputs.into_iter().unzip();
        metadata.graph_name = message.name;
        metadata.graph_description = message.description;
        Ok(Self(Arc::new(Contents {
            graph,
            initializers: resolver.initializers,
            slots: resolver.slots,
            required: input_slots.partition_point(|slot| !has_default.contains(slot)),
            input_places: inputs.iter().map(|info| info.name.clone()).zip(0..).collect(),
            inputs,
            input_slots,
            opsets: opsets.iter().map(|&(domain, version)| (domain.into(), version)).collect(),
            metadata,
            stamps: resolver.tensors.external.stamps,
        })))
    }

    /// Fails if a file that holds its weights has been written since it was opened.
    pub(crate) fn check_files(&self) -> Result<()> {
        self.0.stamps.iter().try_for_each(Stamp::check)
    }

    /// The inputs that every run has to feed.
    pub fn inputs(&self) -> &[ValueInfo] {
        &self.0.inputs[..self.0.required]
    }

    /// The inputs that have an initializer, which a feed replaces.
    pub fn overridable(&self) -> &[ValueInfo] {
        &self.0.inputs[self.0.required..]
    }

    /// The outputs, as the model declares them.
    pub fn outputs(&self) -> &[ValueInfo] {
        &self.0.graph.output_infos
    }

    /// What its maker has noted in it.
    pub fn metadata(&self) -> &Metadata {
        &self.0.metadata
    }
}

/// Each operator's name with the number of its nodes, the most frequent first: `MatMul 4, Add 2`.
pub(crate) fn census<'a>(labels: impl IntoIterator<Item = &'a Label>) -> String {
    let mut counts = BTreeMap::<_, usize>::new();
    labels.into_iter().for_each(|label| *counts.entry(&label.operator).or_default() += 1);
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    counts.iter().map(|(name, count)| format!("{name} {count}")).collect::<Vec<_>>().join(", ")
}

impl fmt::Display for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Contents { graph, initializers, opsets, metadata, .. } = &*self.0;
        let producer = format!("{} {}", metadata.producer_name, metadata.producer_version);
        if !producer.trim().is_empty() {
            writeln!(f, "producer: {}", producer.trim())?;
        }
        let opset = |(domain, version): &(String, i64)| {
            format!("{} {version}", if domain.is_empty() { "ai.onnx" } else { domain })
        };
        writeln!(f, "opsets: {}", opsets.iter().map(opset).collect::<Vec<_>>().join(", "))?;
        self.inputs().iter().try_for_each(|info| writeln!(f, "input {info}"))?;
        self.outputs().iter().try_for_each(|info| writeln!(f, "output {info}"))?;
        let bytes: u64 = initializers.iter().map(|each| each.1.bytes()).sum();
        writeln!(f, "constants: {}, with {bytes} bytes", initializers.len())?;
        let mut labels = Vec::new();
        graph.for_each_node(&mut |node| {
            if !node.operator().is_empty() || matches!(node.work, Work::Control(..)) {
                labels.push(&node.label);
            }
        });
        write!(f, "nodes: {} ({})", labels.len(), census(labels.iter().copied()))
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut model = f.debug_struct("Model");
        model.field("inputs", &self.inputs()).field("outputs", &self.outputs());
        model.finish_non_exhaustive()
    }
}
