//! Indices, and the functions that are composed of gathers, groups and products, on every device.

use isobit::{Expr, Kernel, Options, Program, View};

use crate::support::{everywhere, reference, values};

#[test]
fn every_device_gives_the_same_bits() {
    let x: Vec<f32> = (0..120).map(|place| (place * place % 37) as f32 / 7.0 - 2.0).collect();
    let i = [2_i32, -1, 0, 2];
    let inputs = [("x", View::new(&x, &[3, 40]).unwrap().into()), ("i", (&i).into())];
    for formula in [
        "x[i, None, i * 9] + x[1:, ::-13][-1] * [1, 2, 3, 4] + linspace(0, 1, 4) + diagonal(x)[i]",
        "a = scatter_add(x[0], i, x[1, :4]); b = scatter(x[0], i, x[1, :4])",
        "a = convolve(x, x[0, :5], 'same'); b = correlate(x[0], x[1, :35])",
        "einsum('ij,kj,k', x, roll(x, 3), arange(3, dtype=f32))",
        "interp(x, [-1, 0, 2], x[:, 5])",
    ] {
        everywhere(formula, &inputs);
    }
}

#[test]
fn an_expression_takes_indices() {
    let x: Vec<f64> = (0..12).map(f64::from).collect();
    let inputs = [View::new(&x, &[4, 3]).unwrap().into()];
    let options = Options { device: reference(), relaxed: false };
    let run = |expr: Expr| {
        let kernel = Kernel::unconfigured(&expr.into(), &["x"], &options);
        let result = kernel.evaluate(&inputs).unwrap().remove(0);
        (result.shape().to_vec(), result.to_vec::<f64>().unwrap())
    };
    let x = Expr::input("x");
    let middle = x.at([Expr::slice(1, -1, 1), Expr::none(), 2.into()]);
    assert_eq!(run(middle), (vec![2, 1], vec![5.0, 8.0]));
    assert_eq!(run(x.at([-1]).at([Expr::slice(None, None, -2)])), (vec![2], vec![11.0, 9.0]));
    let columns = x.at([0]).at([Expr::ellipsis(), Expr::tuple([2, 2, 1])]);
    assert_eq!(run(columns), (vec![3], vec![2.0, 2.0, 1.0]));
    assert_eq!(values::<i64>("arange(9)[[1, -1]]", &[]), [1, 8]);
}

#[test]
fn the_parameters_of_a_lambda_are_not_inputs() {
    let inner = |a: Expr| Expr::lambda(|[b]| a * b + Expr::input("y"));
    let outer = Expr::lambda(|[a]| Expr::call("f", [inner(a), Expr::input("x").apply("mean")]));
    let program = Program::from(outer);
    assert_eq!(program.names().collect::<Vec<_>>(), ["y", "x"]);
}
