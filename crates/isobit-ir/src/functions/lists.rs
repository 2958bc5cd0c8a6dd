//! Lists that stand for arrays.

use crate::error::{Result, fail};
use crate::graph::{Builder, Real, TermValue};
use crate::show_shape;

/// The most numbers that one stage picks from. Each element tests them all.
const MOST_PICKED: usize = 64;
/// The most numbers that are picked anew at each use, which is quicker than a stage that stores them.
const MOST_FUSED: usize = 4;

/// NumPy's `array`: lists of numbers or of arrays as one array. Any other value stays as it is.
pub(crate) fn as_array<'g>(graph: &'g Builder, value: &TermValue<'g>) -> Result<TermValue<'g>> {
    if !matches!(value, TermValue::Tuple(_)) {
        return Ok(value.clone());
    }
    if graph.lacks_lengths(value.open()) {
        fail!(Shape, "a list of arrays needs the length of an axis, which is unknown");
    }
    let mut leaves = Vec::new();
    let shape = measure(value, &mut leaves)?;
    super::shapes::check_axes("[...]", shape.len())?;
    let dtype = match leaves.is_empty() {
        true => crate::DType::F64,
        false => TermValue::common_type(&leaves)?,
    };
    let are_numbers = leaves.iter().all(|leaf| leaf.shape().is_empty());
    let zero = TermValue::Integer(0, false).parts(graph, dtype)?;
    let mut parts = Vec::new();
    for (part, zero) in zero.into_iter().enumerate() {
        let of_leaf =
            |leaf: &TermValue<'g>| -> Result<Real<'g>> { Ok(leaf.parts(graph, dtype)?[part]) };
        parts.push(if shape.contains(&0) {
            zero.broadcast(&shape)
        } else if are_numbers {
            let numbers = leaves.iter().map(|leaf| of_leaf(leaf)).collect::<Result<Vec<_>>>()?;
            vector(&numbers)?.reshape(&shape)?
        } else {
            stacked(value, &of_leaf)?
        });
    }
    Ok(TermValue::from_parts(&parts).with_weakness(false))
}

/// The shape of nested lists, whose numbers and arrays are added to `leaves`.
fn measure<'a, 'g>(
    value: &'a TermValue<'g>,
    leaves: &mut Vec<&'a TermValue<'g>>,
) -> Result<Vec<u64>> {
    let TermValue::Tuple(items) = value else {
        leaves.push(value);
        return Ok(value.shape().to_vec());
    };
    let mut common = None;
    for item in items {
        let shape = measure(item, leaves)?;
        let first = common.get_or_insert_with(|| shape.clone());
        if *first != shape {
            let first = show_shape(first);
            let other = show_shape(&shape);
            fail!(
                Shape,
                "a list is an array only if its items have one shape, not {first} and {other}"
            );
        }
    }
    Ok([items.len() as u64].into_iter().chain(common.into_iter().flatten()).collect())
}

/// One or more numbers of one type.
pub fn vector<'g>(numbers: &[Real<'g>]) -> Result<Real<'g>> {
    let picked = |numbers: &[Real<'g>]| -> Result<Real<'g>> {
        let places = Real::positions(numbers[0].graph, numbers.len() as u64)?;
        let pick = |rest, (place, &number): (usize, &Real<'g>)| {
            places.eq(place as f64).select(number, rest)
        };
        Ok(numbers.iter().enumerate().skip(1).fold(numbers[0].broadcast_like(places), pick))
    };
    if numbers.len() <= MOST_FUSED {
        return picked(numbers);
    }
    Real::join(&numbers.chunks(MOST_PICKED).map(picked).collect::<Result<Vec<_>>>()?, 0)
}

fn stacked<'g>(
    value: &TermValue<'g>,
    of_leaf: &dyn Fn(&TermValue<'g>) -> Result<Real<'g>>,
) -> Result<Real<'g>> {
    let TermValue::Tuple(items) = value else { return of_leaf(value) };
    let rows = items.iter().map(|item| stacked(item, of_leaf)?.insert_axis(0));
    Real::join(&rows.collect::<Result<Vec<_>>>()?, 0)
}
