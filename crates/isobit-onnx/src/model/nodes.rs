//! A node's operator is looked up, and its attributes are checked.

use std::sync::Arc;

use isobit::DType;

use super::graph::{Call, Control, Graph, Node, Phase, ScanAxes, ScanAxis, Work};
use super::messages::{AttributeValue, GraphMessage};
use super::resolve::{Resolver, Site};
use super::scope::Scope;
use super::tensor::Initializer;
use crate::attributes::{Attribute, Attributes};
use crate::error::{ErrorKind, Result, fail};
use crate::operators::{self, CONTRIBUTED, CONTROL, LATEST_OPSET, Operator};

const SCAN_ATTRIBUTES: &str = "body num_scan_inputs scan_input_axes scan_input_directions \
                               scan_output_axes scan_output_directions";

impl Site<'_, '_> {
    fn node(&self, work: Work) -> Node {
        Node {
            label: self.label.clone(),
            work,
            inputs: self.inputs.clone(),
            hidden: Vec::new(),
            outputs: self.outputs.clone(),
        }
    }

    fn opset(&self) -> Result<u32> {
        let domain = self.callee.domain;
        // Some of ONNX Runtime's tools do not import its operators, which have one version.
        let implied = (domain == CONTRIBUTED).then_some(1);
        let Some(version) = self.frame.opset(domain).or(implied) else {
            fail!(Model, "the model names no version of the operator set {domain:?}")
        };
        match u32::try_from(version) {
            Ok(opset) if opset <= LATEST_OPSET || !domain.is_empty() => Ok(opset),
            _ => {
                fail!(Unsupported, "opset {version} is not supported; the latest is {LATEST_OPSET}")
            }
        }
    }

    /// Refuses an attribute that is not among `names`, which are separated by spaces.
    fn allow_only(&self, names: &str) -> Result<()> {
        match self.attributes.iter().find(|each| !names.split(' ').any(|name| name == each.0)) {
            Some((name, _)) => fail!(Unsupported, "the attribute `{name}` is not supported"),
            None => Ok(()),
        }
    }
}

impl<'a> Resolver<'_, 'a> {
    /// Adds the nodes for one that calls no function.
    pub fn operator(&mut self, site: &Site<'_, 'a>, nodes: &mut Vec<Node>) -> Result<()> {
        let control =
            CONTROL.iter().find(|each| (site.callee.domain, site.callee.name) == ("", each.0));
        let outcome = match control {
            Some(("Constant", _)) => self.constant(site),
            Some(&(_, since)) => {
                // An error in an inner graph has its own place.
                let graphs = self.inner_graphs(site)?;
                self.control(site, since, graphs).map(|node| nodes.push(node))
            }
            None => self.call(site, nodes),
        };
        match outcome {
            Err(error) if error.kind != ErrorKind::Unsupported => Err(error.at(&site.label)),
            outcome => {
                let outcome = outcome.map_err(|error| error.at(&site.label.operator));
                self.tolerate(outcome, &format!("node `{}`", site.label.name)).map(drop)
            }
        }
    }

    /// The attributes that are not graphs.
    fn attributes(&mut self, site: &Site<'_, 'a>) -> Result<Attributes> {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let mut all = Vec::new();
        for &(name, bound) in &site.attributes {
            let attribute = match self.attribute(bound.message)? {
                AttributeValue::Int(int) => Attribute::Int(int),
                AttributeValue::Float(bits) => Attribute::Float(bits),
                AttributeValue::Text(bytes) => Attribute::Text(text(bytes)),
                AttributeValue::Ints(ints) => Attribute::Ints(ints),
                AttributeValue::Floats(bits) => Attribute::Floats(bits),
                AttributeValue::Texts(all) => Attribute::Texts(all.into_iter().map(text).collect()),
                AttributeValue::Tensor(tensor) => {
                    Attribute::Tensor(self.tensors.dense(tensor)?.into_known()?)
                }
                AttributeValue::Graph(_) if name == "body" => continue,
                _ => {
                    fail!(Unsupported, "the attribute `{name}` is of a kind that is not supported")
                }
            };
            all.push((name.to_owned(), attribute));
        }
        all.sort_by(|a, b| a.0.cmp(&b.0));
        if let Some(pair) = all.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            fail!(Model, "the attribute `{}` is given twice", pair[0].0);
        }
        Ok(Attributes { opset: site.opset()?, all })
    }

    fn call(&mut self, site: &Site<'_, 'a>, nodes: &mut Vec<Node>) -> Result<()> {
        let operator = row(site)?;
        site.allow_only(operator.attributes)?;
        let attributes = self.attributes(site)?;
        (operator.check)(&attributes)?;
        let call =
            |phase| Work::Call(Arc::new(Call { operator, phase, attributes: attributes.clone() }));
        let mut node = site.node(call(Phase::Main));
        if let Some(derivation) = operator.derivation {
            node.hidden.extend((0..derivation.count).map(|_| self.new_slot()));
            let mut derived = site.node(call(Phase::Derivation));
            for (index, input) in derived.inputs.iter_mut().enumerate() {
                input.take_if(|_| !derivation.inputs.contains(&index));
            }
            derived.outputs = node.hidden.iter().copied().map(Some).collect();
            nodes.push(derived);
        }
        if operator.is_random {
            let slot = self.new_slot();
            self.random_nodes += 1;
            // The top bit keeps a node with no seed apart from any with one.
            let stream = match attributes.all.iter().find(|each| each.0 == "seed") {
                Some((_, Attribute::Float(bits))) => u64::from(*bits),
                Some((_, Attribute::Int(int))) => *int as u64,
                _ => 1 << 63 | self.random_nodes,
            };
            let outputs = vec![Some(slot)];
            nodes.push(Node { inputs: Vec::new(), outputs, ..site.node(Work::Seed(stream)) });
            node.hidden.push(slot);
        }
        nodes.push(node);
        Ok(())
    }

    fn constant(&mut self, site: &Site<'_, 'a>) -> Result<()> {
        site.allow_only("value sparse_value value_float value_floats value_int value_ints")?;
        let ([(_, bound)], [output]) = (&site.attributes[..], &site.outputs[..]) else {
            fail!(Model, "it must have one value and one output")
        };
        let floats = |shape: &[u64], bits: &[u32]| {
            Initializer::copied(DType::F32, shape, bytemuck::cast_slice(bits))
        };
        let ints = |shape: &[u64], ints: &[i64]| {
            Initializer::copied(DType::I64, shape, bytemuck::cast_slice(ints))
        };
        let value = match self.attribute(bound.message)? {
            AttributeValue::Tensor(tensor) => self.tensors.dense(tensor),
            AttributeValue::SparseTensor(tensor) => self.tensors.sparse(tensor),
            AttributeValue::Float(bits) => floats(&[], &[bits]),
            AttributeValue::Floats(bits) => floats(&[bits.len() as u64], &bits),
            AttributeValue::Int(int) => ints(&[], &[int]),
            AttributeValue::Ints(all) => ints(&[all.len() as u64], &all),
            _ => fail!(Model, "its value is not a tensor or numbers"),
        }?;
        self.initializers.extend(output.map(|slot| (slot, value)));
        Ok(())
    }

    /// An `If`'s two branches, or a loop's body.
    fn inner_graphs(&mut self, site: &Site<'_, 'a>) -> Result<Vec<Graph>> {
        let names: &[_] =
            if site.callee.name == "If" { &["then_branch", "else_branch"] } else { &["body"] };
        let mut graphs = Vec::new();
        for name in names {
            let bound = site.attributes.iter().find(|each| each.0 == *name).map(|each| each.1);
            let value = bound.map(|bound| self.attribute(bound.message)).transpose()?;
            let (Some(bound), Some(AttributeValue::Graph(message))) = (bound, value) else {
                fail!(Model, "{}: the graph `{name}` is missing", site.label)
            };
            let scope = Scope::new(bound.scope.frame, Some(bound.scope));
            graphs.push(self.graph(&GraphMessage::read(message)?, scope)?);
        }
        Ok(graphs)
    }

    fn control(&mut self, site: &Site<'_, 'a>, since: u32, graphs: Vec<Graph>) -> Result<Node> {
        let opset = site.opset()?;
        if opset < since {
            fail!(Unsupported, "it is supported from opset {since} on, and the model has {opset}");
        }
        let mut inputs = site.inputs.clone();
        // The inputs that a graph takes, the outputs that are not the node's, and the node's inputs
        // that may be left out.
        let (control, taken, extra, optional) = match site.callee.name {
            "If" => {
                site.allow_only("then_branch else_branch")?;
                if inputs.len() != 1 {
                    fail!(Model, "it must have one input");
                }
                (Control::If, 0, 0, 0)
            }
            "Loop" => {
                site.allow_only("body")?;
                inputs.resize(inputs.len().max(2), None);
                if graphs[0].outputs.len() + 1 < inputs.len() {
                    fail!(Model, "its body gives fewer values than the loop carries");
                }
                (Control::Loop, inputs.len(), 1, 2)
            }
            _ => {
                site.allow_only(SCAN_ATTRIBUTES)?;
                let axes = scan_axes(&self.attributes(site)?, inputs.len(), &graphs[0])?;
                (Control::Scan(axes), inputs.len(), 0, 0)
            }
        };
        if let Some(index) = inputs[optional..].iter().position(Option::is_none) {
            fail!(Model, "input {} is missing", optional + index);
        }
        for graph in &graphs {
            if graph.inputs.len() != taken {
                fail!(Model, "its graph must have {taken} inputs, but has {}", graph.inputs.len());
            } else if graph.outputs.len() < site.outputs.len() + extra {
                fail!(Model, "its graph has too few outputs for the node's {}", site.outputs.len());
            }
        }
        let hidden = graphs.iter().flat_map(Graph::captures).collect();
        Ok(Node { inputs, hidden, ..site.node(Work::Control(control, graphs)) })
    }
}

/// The row that serves a node.
fn row(site: &Site) -> Result<&'static Operator> {
    let rows = || operators::rows(site.callee.domain, site.callee.name);
    let Some(first) = rows().last() else { fail!(Unsupported, "the operator is not supported") };
    let opset = site.opset()?;
    match rows().find(|row| row.since <= opset) {
        Some(row) => Ok(row),
        None => {
            let since = first.since;
            fail!(Unsupported, "it is supported from opset {since} on, and the model has {opset}")
        }
    }
}

fn scan_axes(attributes: &Attributes, inputs: usize, body: &Graph) -> Result<ScanAxes> {
    let scanned = usize::try_from(attributes.required_int("num_scan_inputs")?).ok();
    let states = scanned.filter(|&count| count > 0).and_then(|count| inputs.checked_sub(count));
    let Some(states) = states.filter(|&states| states <= body.outputs.len()) else {
        fail!(Model, "`num_scan_inputs` does not fit its {inputs} inputs and its body")
    };
    let axes = |side: &str, count: usize| {
        let list = |kind: &str| match attributes.ints(&format!("scan_{side}_{kind}"))? {
            None => Ok(vec![0; count]),
            Some(given) if given.len() == count => Ok(given.to_vec()),
            Some(_) => fail!(Model, "`scan_{side}_{kind}` must have {count} items"),
        };
        let axis = |(axis, direction)| ScanAxis { axis, is_reversed: direction != 0 };
        Ok::<_, crate::Error>(
            list("axes")?.into_iter().zip(list("directions")?).map(axis).collect(),
        )
    };
    Ok(ScanAxes {
        inputs: axes("input", inputs - states)?,
        outputs: axes("output", body.outputs.len() - states)?,
    })
}
