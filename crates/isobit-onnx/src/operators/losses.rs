//! Losses of classification.

use super::arguments::{Types, typed, widened};
use super::prelude::*;

pub const OPERATORS: &[Operator] = &[
    Operator::new("NegativeLogLikelihoodLoss", 12, "ignore_index reduction", |node| {
        give_loss(node, widened(typed(node, 0, Types::Floats)?)?)
    })
    .checked(|attributes| reduction(attributes).map(drop)),
    Operator::new("SoftmaxCrossEntropyLoss", 12, "ignore_index reduction", |node| {
        let scores = typed(node, 0, Types::Floats)?;
        let logarithms = widened(scores)?.with("log_softmax", 1);
        give_loss(node, logarithms)?;
        node.give(logarithms.cast(scores.dtype()?))
    })
    .checked(|attributes| reduction(attributes).map(drop)),
];

#[derive(Clone, Copy)]
enum Reduction {
    Mean,
    Sum,
    None,
}

fn reduction(attributes: &Attributes) -> Result<Reduction> {
    let choices = [("mean", Reduction::Mean), ("sum", Reduction::Sum), ("none", Reduction::None)];
    attributes.choice("reduction", &choices)
}

/// `logarithms` are those of each class's probability, along axis 1.
fn give_loss<'g>(node: &Node<'g>, logarithms: Value<'g>) -> Result<()> {
    let labels = typed(node, 1, Types::Integers)?.cast(DType::I64);
    let shape = logarithms.shape()?;
    if shape.len() < 2 || *labels.shape()? != [&shape[..1], &shape[2..]].concat() {
        let labels = show_shape(&labels.shape()?);
        fail!(Node, "the labels are {labels}, but the scores are {}", show_shape(&shape));
    }
    let is_kept = match node.optional_int("ignore_index")? {
        Some(ignored) => labels.ne(ignored),
        None => call!(node, "ones", labels.shape()?, DType::Bool),
    };
    let classes = is_kept.select(labels, 0);
    let picked = call!(node, "take_along_axis", logarithms, classes.expand_dims(1), 1);
    let weights = match node.optional(2) {
        Some(weights) => is_kept.select(weights.reshape([shape[1]]).at([classes]), 0),
        None => is_kept,
    };
    let weights = weights.cast(logarithms.dtype()?);
    let losses = is_kept.select(-picked.with("squeeze", 1) * weights, 0);
    let loss = match reduction(node)? {
        Reduction::Mean => losses.apply("sum") / weights.apply("sum"),
        Reduction::Sum => losses.apply("sum"),
        Reduction::None => losses,
    };
    node.give(loss.cast(node.input_dtype(0)?))
}
