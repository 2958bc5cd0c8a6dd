//! Matrix products. `MatMul` and `Gemm` always have gemm's order, so a row's bits depend on no other
//! row, nor on whether there is one.

use super::arguments::{Types, common_type, pair, size, typed};
use super::prelude::*;

pub const OPERATORS: &[Operator] = &[
    Operator::new("MatMul", 1, "", |node| {
        let [a, b] = pair(node, Types::Numbers)?;
        node.give(matmul(a, b)?)
    }),
    Operator::new("Gemm", 1, "alpha beta transA transB broadcast", gemm),
    Operator::new("GroupedMatMul", 29, "transB", grouped),
    Operator::new("Einsum", 12, "equation", |node| {
        let dtype = common_type(node, 0..node.input_count())?;
        let equation = node.value(required("equation", node.optional_text("equation")?)?);
        let arguments: Vec<_> =
            [equation].into_iter().chain(node.inputs()).map(|x| (None, x)).collect();
        node.give(node.builder().call("einsum", &arguments).cast(dtype))
    }),
    Operator::new("Det", 11, "", |node| {
        let x = typed(node, 0, Types::Floats)?;
        node.give(x.cast(DType::F64).apply("det").cast(x.dtype()?))
    }),
];

/// All the rows of `a` as one matrix, and the shape of their product with the matrix `b`.
pub fn stacked_rows<'g>(a: Value<'g>, b: Value<'g>) -> Result<(Value<'g>, Vec<u64>)> {
    let ours = a.shape()?;
    let theirs = b.shape()?;
    match (ours.split_last(), &theirs[..]) {
        (Some((&depth, outer)), &[inner, columns]) if depth == inner => {
            Ok((a.reshape([size(outer), depth]), [outer, &[columns]].concat()))
        }
        _ => fail!(Node, "{} cannot be multiplied by {}", show_shape(&ours), show_shape(&theirs)),
    }
}

pub fn matmul<'g>(a: Value<'g>, b: Value<'g>) -> Result<Value<'g>> {
    let by_matrix = |b| {
        let (rows, shape) = stacked_rows(a, b)?;
        Result::Ok(rows.with("@", b).reshape(shape))
    };
    Ok(match (a.rank()?, b.rank()?) {
        (_, 1) => by_matrix(b.expand_dims(1))?.with("squeeze", -1),
        (_, 2) => by_matrix(b)?,
        (1, _) => a.expand_dims(0).with("@", b).with("squeeze", -2),
        _ => a.with("@", b),
    })
}

/// `x`, or its matrices transposed if a flag says so.
pub fn transposed_if<'g>(node: &Node<'g>, flag: &str, x: Value<'g>) -> Result<Value<'g>> {
    Ok(if node.flag(flag, false)? && x.rank()? > 1 { x.apply("matrix_transpose") } else { x })
}

fn gemm(node: &Node) -> Result<()> {
    let dtype = common_type(node, 0..3)?;
    let [a, b] = pair(node, Types::Numbers)?;
    let b = transposed_if(node, "transB", b)?;
    let (a, shape) = stacked_rows(transposed_if(node, "transA", a)?, b)?;
    let flat = [a.shape()?[0], b.shape()?[1]];
    let c = node.optional(2).map(|c| c.broadcast_to(&shape).reshape(flat));
    let alpha = node.float("alpha", 1.0)?;
    let beta = if c.is_some() { node.float("beta", 1.0)? } else { 0.0 };
    let product = if dtype.is_float() {
        call!(node, "gemm", a, b, alpha, beta, c)
    } else {
        let product = scaled_integers(a.with("@", b), alpha)?;
        c.map_or(Ok(product), |c| Result::Ok(product + scaled_integers(c, beta)?))?
    };
    node.give(product.cast(dtype).reshape(shape))
}

/// Integers times a factor. A whole one keeps them exact.
fn scaled_integers(x: Value, factor: f32) -> Result<Value> {
    let whole = x.builder().value(factor as i64).cast(DType::I64).cast(x.dtype()?);
    Ok(if factor.fract() == 0.0 { x * whole } else { x * factor })
}

/// The selections are sorted by group, so that each group is one product of its own rows.
fn grouped(node: &Node) -> Result<()> {
    let [x, weights] = pair(node, Types::Floats)?;
    let weights = transposed_if(node, "transB", weights)?;
    let indices = typed(node, 2, Types::Integers)?;
    let shapes = [x.shape()?, weights.shape()?, indices.shape()?];
    let (&[tokens, _], &[groups, _, columns], &[rows, selections]) =
        (&shapes[0][..], &shapes[1][..], &shapes[2][..])
    else {
        fail!(Node, "the inputs must be (M, K), (G, K, N) and (M, S)")
    };
    if rows != tokens {
        fail!(Node, "there are {tokens} tokens, but indices for {rows}");
    }
    let shape = [tokens, selections, columns];
    if shape.contains(&0) {
        return node.give(call!(node, "zeros", shape, x.dtype()?));
    }
    let flat = indices.apply("ravel");
    let counts = node.read(call!(node, "bincount", flat, minlength = groups))?.ints()?;
    let order = flat.apply("argsort");
    let sorted = x.at([order.with("//", selections)]).stored();
    let mut start = 0;
    let mut products = Vec::new();
    for (group, &count) in counts.iter().enumerate().filter(|each| *each.1 > 0) {
        let own_rows = sorted.narrow(0, start, count as u64, 1);
        let bias = node.optional(3).map(|bias| bias.at([group]));
        products.push(call!(node, "gemm", own_rows, weights.at([group]), c = bias));
        start += count as u64;
    }
    let products = call!(node, "concatenate", products).cast(x.dtype()?);
    node.give(products.at([order.apply("argsort")]).reshape(shape))
}
