//! `einsum` and `outer`. The order of a contraction follows from its subscripts alone.

use std::collections::BTreeMap;

use isobit_layout::Layout;

use super::casts::converted;
use super::diagonals::diagonal;
use super::shapes::{check_rank, flattened};
use super::{Definition, FunctionCall};
use crate::error::{Result, fail};
use crate::graph::{Real, TermValue};
use crate::{Kind, show_shape};

pub const FUNCTIONS: &[Definition] = &[
    ("einsum", "subscripts, *operands, optimize=False", einsum),
    ("outer", "x, y", |call| {
        let vector = |index: usize, new_axis: usize| {
            call.value(index).map_parts(call.graph, |x| {
                x.need_closed()?;
                flattened(Real { weak: false, ..x })?.insert_axis(new_axis)
            })
        };
        call.other("multiply", [vector(0, 1)?, vector(1, 0)?])
    }),
];

/// What names an axis. An implicit result has its labels in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Label {
    /// An axis of `...`, where -1 is the last.
    Ellipsis(isize),
    Letter(char),
}

/// An array with a label for each axis.
struct Operand<'g> {
    value: TermValue<'g>,
    labels: Vec<Label>,
}

/// The letters before and after the `...` of one array's subscripts, or all its letters and `None`.
fn letters(text: &str) -> Result<(&str, Option<&str>)> {
    let (before, after) = text.split_once("...").map_or((text, None), |(a, b)| (a, Some(b)));
    let mut all = before.chars().chain(after.into_iter().flat_map(str::chars));
    if let Some(other) = all.find(|letter| !letter.is_ascii_alphabetic()) {
        fail!(
            Value,
            "the subscripts of an array are letters and one `...`, but {text:?} has {other:?}"
        );
    }
    Ok((before, after))
}

/// The labels of some subscripts whose `...`, if they have one, stands for `hidden` axes.
fn labels((before, after): (&str, Option<&str>), hidden: usize) -> Vec<Label> {
    let middle = after.into_iter().flat_map(|_| -(hidden as isize)..0).map(Label::Ellipsis);
    let after = after.into_iter().flat_map(str::chars).map(Label::Letter);
    before.chars().map(Label::Letter).chain(middle).chain(after).collect()
}

/// The operands in their common type, and the labels of the result.
fn parse<'g>(call: &FunctionCall<'_, 'g>) -> Result<(Vec<Operand<'g>>, Vec<Label>)> {
    let TermValue::Tuple(values) = call.value(1) else { unreachable!("`*operands` is a tuple") };
    let text = call.text("subscripts")?.replace(' ', "");
    let (inputs, output) = text.split_once("->").map_or((&*text, None), |(a, b)| (a, Some(b)));
    let count = inputs.split(',').count();
    if count != values.len() {
        fail!(Value, "{text:?} has subscripts for {count} arrays, but {} are given", values.len());
    }
    let dtype = TermValue::common_type(&values.iter().collect::<Vec<_>>())?;
    let mut operands = Vec::new();
    let mut uses = BTreeMap::<Label, usize>::new();
    for (own, value) in inputs.split(',').zip(values) {
        let written = letters(own)?;
        let shape = value.shape();
        let labels = labels(written, shape.len().saturating_sub(labels(written, 0).len()));
        if labels.len() != shape.len() {
            fail!(
                Shape,
                "the subscripts {own:?} do not fit an array that is {}",
                show_shape(&shape)
            );
        }
        labels.iter().for_each(|&label| *uses.entry(label).or_default() += 1);
        let value = converted(call, value, dtype)?.with_weakness(false);
        let value = value.map_parts(call.graph, |x| x.need_closed().map(|()| x))?;
        operands.push(Operand { value, labels });
    }
    let is_hidden = |label: &Label| matches!(label, Label::Ellipsis(_));
    let Some(output) = output else {
        uses.retain(|label, count| is_hidden(label) || *count == 1);
        return Ok((operands, uses.into_keys().collect()));
    };
    let hidden = uses.keys().filter(|label| is_hidden(label)).count();
    let written = letters(output)?;
    if hidden > 0 && written.1.is_none() {
        fail!(Value, "the result of {text:?} needs its `...` too");
    }
    let result = labels(written, hidden);
    if result.iter().any(|label| uses.remove(label).is_none()) {
        fail!(
            Value,
            "each letter after the `->` of {text:?} must be there once, and before it too"
        );
    }
    Ok((operands, result))
}

/// The length of each label's axes. One of length 1 broadcasts.
fn lengths(operands: &[Operand]) -> Result<BTreeMap<Label, u64>> {
    let mut lengths = BTreeMap::new();
    for operand in operands {
        for (&label, len) in operand.labels.iter().zip(operand.value.shape()) {
            let known = lengths.entry(label).or_insert(len);
            if *known == 1 {
                *known = len;
            } else if len != 1 && len != *known {
                let name = if let Label::Letter(letter) = label {
                    letter.into()
                } else {
                    "...".to_string()
                };
                fail!(Shape, "the subscript `{name}` stands for the lengths {known} and {len}");
            }
        }
    }
    Ok(lengths)
}

fn einsum<'g>(call: &FunctionCall<'_, 'g>) -> Result<TermValue<'g>> {
    let (operands, result) = parse(call)?;
    check_rank(call, result.len())?;
    let contraction = Contraction { call, lengths: lengths(&operands)? };
    let mut rest =
        operands.into_iter().map(|x| contraction.simplified(x)).collect::<Result<Vec<_>>>()?;
    let needed = |others: &mut dyn Iterator<Item = &Operand>| -> Vec<Label> {
        others.flat_map(|other| &other.labels).chain(&result).copied().collect()
    };
    for place in 0..rest.len() {
        let kept = needed(&mut rest[..place].iter().chain(&rest[place + 1..]));
        rest[place] = contraction.summed(&rest[place], &kept)?;
    }
    let mut product = rest.remove(0);
    while !rest.is_empty() {
        // An outer product is the last resort, since it is the largest.
        let meets =
            |other: &Operand| other.labels.iter().any(|label| product.labels.contains(label));
        let next = rest.remove(rest.iter().position(meets).unwrap_or(0));
        product = contraction.times(&product, &next, &needed(&mut rest.iter()))?;
    }
    contraction.arranged(&product, &result.chunks(1).collect::<Vec<_>>())
}

struct Contraction<'a, 'c, 'g> {
    call: &'a FunctionCall<'c, 'g>,
    lengths: BTreeMap<Label, u64>,
}

impl<'g> Contraction<'_, '_, 'g> {
    /// The operand with a diagonal for each repeated label, and without the axes that broadcast.
    fn simplified(&self, Operand { mut value, mut labels }: Operand<'g>) -> Result<Operand<'g>> {
        let graph = self.call.graph;
        let repeated = |labels: &[Label]| {
            let earlier =
                |second: usize| labels[..second].iter().position(|&x| x == labels[second]);
            (0..labels.len()).find_map(|second| Some([earlier(second)?, second]))
        };
        while let Some(axes @ [first, second]) = repeated(&labels) {
            let shape = value.shape();
            if shape[first] != shape[second] {
                fail!(Shape, "a diagonal needs equal axes, but an array is {}", show_shape(&shape));
            }
            value = value.map_parts(graph, |x| diagonal(x, axes, 0))?;
            labels.remove(second);
            labels[first..].rotate_left(1);
        }
        let shape = value.shape();
        let (own, broadcast): (Vec<usize>, Vec<usize>) =
            (0..labels.len()).partition(|&axis| shape[axis] == self.lengths[&labels[axis]]);
        let value = value.map_parts(graph, |x| x.squeeze(&broadcast))?;
        Ok(Operand { value, labels: own.into_iter().map(|axis| labels[axis]).collect() })
    }

    /// The operand summed along the axes whose labels are not `kept`.
    fn summed(&self, operand: &Operand<'g>, kept: &[Label]) -> Result<Operand<'g>> {
        let labelled = (0..).zip(&operand.labels).filter(|(_, label)| !kept.contains(label));
        let axes: Vec<_> = labelled.map(|(axis, _)| TermValue::Integer(axis, false)).collect();
        let mut value = operand.value.clone();
        if !axes.is_empty() {
            let sum = self.call.other("sum", [value, TermValue::Tuple(axes)])?;
            value = converted(self.call, &sum, operand.value.dtype()?)?;
        }
        let labels = operand.labels.iter().copied().filter(|label| kept.contains(label)).collect();
        Ok(Operand { value, labels })
    }

    /// The operand with one axis for each group of its labels.
    fn arranged(&self, operand: &Operand<'g>, groups: &[&[Label]]) -> Result<TermValue<'g>> {
        let axis = |label: &Label| operand.labels.iter().position(|own| own == label);
        let order: Vec<_> = groups.iter().flat_map(|group| group.iter().filter_map(axis)).collect();
        let size =
            |group: &&[Label]| -> Result<u64> { Ok(Layout::row_major(&self.shape(group))?.size()) };
        let shape = groups.iter().map(size).collect::<Result<Vec<_>>>()?;
        operand.value.map_parts(self.call.graph, |x| x.permute(&order)?.reshape(&shape))
    }

    fn shape(&self, labels: &[Label]) -> Vec<u64> {
        labels.iter().map(|label| self.lengths[label]).collect()
    }

    /// The product of two operands, summed along the shared axes whose labels are not `kept`.
    fn times(&self, a: &Operand<'g>, b: &Operand<'g>, kept: &[Label]) -> Result<Operand<'g>> {
        let call = self.call;
        let (shared, rows): (Vec<Label>, Vec<Label>) =
            a.labels.iter().partition(|x| b.labels.contains(x));
        let (batch, inner): (Vec<Label>, Vec<Label>) =
            shared.iter().partition(|x| kept.contains(x));
        let columns: Vec<_> = b.labels.iter().copied().filter(|x| !shared.contains(x)).collect();
        let labels = [&batch[..], &rows, &columns].concat();
        let shape = self.shape(&labels);
        check_rank(call, shape.len())?;
        Layout::row_major(&shape)?;
        let batched = |x: &Operand<'g>, groups: &[&[Label]]| {
            self.arranged(x, &batch.chunks(1).chain(groups.iter().copied()).collect::<Vec<_>>())
        };
        let is_float = a.value.dtype()?.kind() >= Kind::Float;
        let value =
            match (&rows[..], &inner[..], &columns[..]) {
                (rows, [], columns) => call
                    .other("multiply", [batched(a, &[rows, &[]])?, batched(b, &[&[], columns])?]),
                ([], inner, []) => {
                    call.along_last("dot", [batched(a, &[inner])?, batched(b, &[inner])?])
                }
                (rows, inner, []) if is_float => {
                    call.other("gemv", [batched(a, &[rows, inner])?, batched(b, &[inner])?])
                }
                ([], inner, columns) if is_float => {
                    call.other("gemv", [batched(b, &[columns, inner])?, batched(a, &[inner])?])
                }
                (rows, inner, columns) => call
                    .other("matmul", [batched(a, &[rows, inner])?, batched(b, &[inner, columns])?]),
            }?;
        Ok(Operand { value: value.map_parts(call.graph, |x| x.reshape(&shape))?, labels })
    }
}
