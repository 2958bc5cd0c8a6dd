"""Ordinary NumPy programs, run with `numpy` and with `isobit.numpy`.

Each takes the namespace, makes its data, and returns the work to time. The time includes fetching
every result. Patterns such as 'k-means*' choose rows.
"""

import argparse
from collections.abc import Callable
from fnmatch import fnmatch
from functools import partial
from typing import Any

import numpy

import isobit.numpy
from benchmarks.common import batch, geometric_mean, header, processor, row

Work = Callable[[], tuple[Any, ...]]


def normal(np: Any, *shape: int, seed: int = 1) -> Any:
    """The same numbers in either namespace."""
    return np.array(numpy.random.default_rng(seed).normal(size=shape))


def heat(np: Any, size: int, steps: int) -> Work:
    start = normal(np, size, size)

    def work() -> tuple[Any, ...]:
        u = start.copy()
        for _ in range(steps):
            u[1:-1, 1:-1] += 0.2 * (
                u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1]
            )
            u[0, :] = 1.0
        return (u,)

    return work


def laplace(np: Any, size: int, steps: int) -> Work:
    def work() -> tuple[Any, ...]:
        u = np.zeros((size, size))
        u[0] = 100.0
        for _ in range(steps):
            new = u.copy()
            new[1:-1, 1:-1] = 0.25 * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2])
            change = np.abs(new - u).max()
            u = new
            if change < 1e-9:
                break
        return u, change

    return work


def gray_scott(np: Any, size: int, steps: int) -> Work:
    seed = np.abs(normal(np, size, size)) / 10

    def laplacian(x: Any) -> Any:
        return np.roll(x, 1, 0) + np.roll(x, -1, 0) + np.roll(x, 1, 1) + np.roll(x, -1, 1) - 4 * x

    def work() -> tuple[Any, ...]:
        u = 1 - seed
        v = seed.copy()
        for _ in range(steps):
            reaction = u * v * v
            u += 0.16 * laplacian(u) - reaction + 0.035 * (1 - u)
            v += 0.08 * laplacian(v) + reaction - 0.1 * v
        return u, v

    return work


def life(np: Any, size: int, steps: int) -> Work:
    start = (normal(np, size, size) > 0.5).astype(np.uint8)

    def work() -> tuple[Any, ...]:
        grid = start
        for _ in range(steps):
            padded = np.pad(grid, 1)
            count = sum(padded[i : i + size, j : j + size] for i in range(3) for j in range(3))
            grid = ((count == 3) | (grid == 1) & (count == 4)).astype(np.uint8)
        return (grid,)

    return work


def n_body(np: Any, count: int, steps: int) -> Work:
    start = normal(np, count, 3)
    mass = np.abs(normal(np, count, seed=2)) / count

    def work() -> tuple[Any, ...]:
        position = start.copy()
        velocity = np.zeros_like(position)
        for _ in range(steps):
            offset = position[None, :, :] - position[:, None, :]
            squared = (offset**2).sum(axis=-1) + 0.01
            pull = mass[None, :] / (squared * np.sqrt(squared))
            velocity += 0.01 * (offset * pull[:, :, None]).sum(axis=1)
            position += 0.01 * velocity
        return position, velocity

    return work


def n_body_by_axis(np: Any, count: int, steps: int) -> Work:
    start = normal(np, 3, count)
    mass = np.abs(normal(np, count, seed=2)) / count

    def acceleration(x: Any, y: Any, z: Any) -> list[Any]:
        offsets = [each - each[:, None] for each in (x, y, z)]
        dx, dy, dz = offsets
        pull = mass * (dx**2 + dy**2 + dz**2 + 0.01) ** -1.5
        return [np.sum(offset * pull, axis=1) for offset in offsets]

    def work() -> tuple[Any, ...]:
        position = [each.copy() for each in start]
        velocity = [np.zeros(count) for _ in range(3)]
        for _ in range(steps):
            for x, v, a in zip(position, velocity, acceleration(*position), strict=True):
                v += 0.01 * a
                x += 0.01 * v
        return tuple(position)

    return work


def k_means(np: Any, count: int, features: int, k: int) -> Work:
    points = normal(np, count, features)

    def work() -> tuple[Any, ...]:
        centres = points[:k].copy()
        for _ in range(8):
            distances = ((points[:, None, :] - centres[None, :, :]) ** 2).sum(axis=2)
            labels = distances.argmin(axis=1)
            for j in range(k):
                centres[j] = points[labels == j].mean(axis=0)
        return (centres,)

    return work


def logistic_regression(np: Any, count: int, features: int, steps: int) -> Work:
    x = normal(np, count, features)
    y = (x @ normal(np, features, seed=2) + normal(np, count, seed=3) > 0).astype(np.float64)

    def work() -> tuple[Any, ...]:
        weights = np.zeros(features)
        bias = 0.0
        losses = []
        for _ in range(steps):
            p = 1 / (1 + np.exp(-(x @ weights + bias)))
            losses.append(-np.mean(y * np.log(p + 1e-12) + (1 - y) * np.log(1 - p + 1e-12)))
            weights -= 0.5 * (x.T @ (p - y)) / count
            bias -= 0.5 * np.mean(p - y)
        return weights, np.array(losses)

    return work


def perceptron(np: Any, count: int, hidden: int, steps: int) -> Work:
    x = normal(np, count, 32)
    labels = np.eye(10)[normal(np, count, 10, seed=2).argmax(axis=1)]
    start = [normal(np, 32, hidden, seed=3) / 6, normal(np, hidden, 10, seed=4) / 12]

    def work() -> tuple[Any, ...]:
        first, second = (each.copy() for each in start)
        for _ in range(steps):
            h = np.tanh(x @ first)
            scores = h @ second
            e = np.exp(scores - scores.max(axis=1, keepdims=True))
            error = (e / e.sum(axis=1, keepdims=True) - labels) / count
            back = (error @ second.T) * (1 - h**2)
            second -= h.T @ error
            first -= x.T @ back
        return first, second

    return work


def adam(np: Any, count: int, steps: int) -> Work:
    start = normal(np, count) / 2

    def work() -> tuple[Any, ...]:
        x = start.copy()
        m = np.zeros(count)
        v = np.zeros(count)
        for t in range(1, steps + 1):
            gradient = np.zeros_like(x)
            valley = x[1:] - x[:-1] ** 2
            gradient[:-1] = -400 * x[:-1] * valley - 2 * (1 - x[:-1])
            gradient[1:] += 200 * valley
            m = 0.9 * m + 0.1 * gradient
            v = 0.999 * v + 0.001 * gradient**2
            x = x - 0.01 * (m / (1 - 0.9**t)) / (np.sqrt(v / (1 - 0.999**t)) + 1e-8)
        return (x,)

    return work


def regression(np: Any, count: int, features: int) -> Work:
    x = normal(np, count, features)
    y = x @ normal(np, features, seed=2) + normal(np, count, seed=3)

    def work() -> tuple[Any, ...]:
        design = np.column_stack([np.ones(count), (x - x.mean(axis=0)) / x.std(axis=0)])
        gram = design.T @ design
        coefficients = np.linalg.solve(gram, design.T @ y)
        residuals = y - design @ coefficients
        explained = 1 - np.sum(residuals**2) / np.sum((y - y.mean()) ** 2)
        errors = np.sqrt(np.diag(np.linalg.inv(gram)) * residuals.var())
        return coefficients, explained, errors

    return work


def principal_components(np: Any, count: int, features: int) -> Work:
    x = normal(np, count, features) * np.linspace(1, 5, features)

    def work() -> tuple[Any, ...]:
        centred = x - x.mean(axis=0)
        values, vectors = np.linalg.eigh(np.cov(centred, rowvar=False))
        leading = vectors[:, np.argsort(values)[::-1][:5]]
        scores = centred @ leading
        return values, np.abs(scores), np.mean((centred - scores @ leading.T) ** 2)

    return work


def spectrum(np: Any, count: int, window: int) -> Work:
    noise = normal(np, count)

    def work() -> tuple[Any, ...]:
        t = np.arange(count) / 1000
        signal = np.sin(2 * np.pi * 50 * t) + 0.5 * np.sin(2 * np.pi * 120 * t) + noise
        frames = signal.reshape(-1, window)
        frames = (frames - frames.mean(axis=1, keepdims=True)) * np.hanning(window)
        power = (np.abs(np.fft.rfft(frames, axis=1)) ** 2).mean(axis=0)
        return 10 * np.log10(power), np.fft.rfftfreq(window, 1e-3)[power.argmax()]

    return work


def kalman(np: Any, states: int, steps: int) -> Work:
    observed = states // 2
    transition = np.eye(states) * 0.9 + 0.05 * np.eye(states, k=1)
    sensor = np.eye(observed, states)
    measurements = normal(np, steps, observed)

    def work() -> tuple[Any, ...]:
        x = np.zeros(states)
        p = np.eye(states)
        estimates = np.zeros((steps, states))
        for t in range(steps):
            x = transition @ x
            p = transition @ p @ transition.T + 0.01 * np.eye(states)
            gain = p @ sensor.T @ np.linalg.inv(sensor @ p @ sensor.T + np.eye(observed))
            x = x + gain @ (measurements[t] - sensor @ x)
            p = (np.eye(states) - gain @ sensor) @ p
            estimates[t] = x
        return (estimates,)

    return work


def mandelbrot(np: Any, size: int, steps: int) -> Work:
    def work() -> tuple[Any, ...]:
        c = np.linspace(-2, 0.6, size) + 1j * np.linspace(-1.2, 1.2, size)[:, None]
        z = np.zeros_like(c)
        turns = np.zeros(c.shape, np.int32)
        for _ in range(steps):
            stays = np.abs(z) < 2
            z = np.where(stays, z * z + c, z)
            turns += stays
        return (turns.mean(),)

    return work


def option_paths(np: Any, paths: int, steps: int) -> Work:
    shocks = normal(np, steps, paths)

    def work() -> tuple[Any, ...]:
        price = np.full(paths, 100.0)
        total = np.zeros(paths)
        for shock in shocks:
            price = price * np.exp(0.01 / steps + 0.2 * np.sqrt(1 / steps) * shock)
            total += price
        payoff = np.maximum(total / steps - 100, 0)
        return payoff.mean(), payoff.std()

    return work


PROGRAMS: dict[str, Callable[[Any], Work]] = {
    "heat, 100 x 100": partial(heat, size=100, steps=500),
    "heat, 1000 x 1000": partial(heat, size=1000, steps=10),
    "Laplace, 400 x 400": partial(laplace, size=400, steps=60),
    "Gray-Scott, 256 x 256": partial(gray_scott, size=256, steps=60),
    "life, 512 x 512": partial(life, size=512, steps=50),
    "n-body, 500": partial(n_body, count=500, steps=5),
    "n-body by axis, 1000": partial(n_body_by_axis, count=1000, steps=3),
    "k-means, 20000 x 2": partial(k_means, count=20_000, features=2, k=8),
    "k-means, 10000 x 16": partial(k_means, count=10_000, features=16, k=10),
    "logistic regression, 1000 x 10": partial(
        logistic_regression, count=1000, features=10, steps=500
    ),
    "logistic regression, 50000 x 20": partial(
        logistic_regression, count=50_000, features=20, steps=25
    ),
    "perceptron, 4000 x 128": partial(perceptron, count=4000, hidden=128, steps=6),
    "Adam, 100000": partial(adam, count=100_000, steps=50),
    "regression, 100000 x 20": partial(regression, count=100_000, features=20),
    "principal components, 20000 x 100": partial(principal_components, count=20_000, features=100),
    "spectrum, 2^20": partial(spectrum, count=1 << 20, window=1024),
    "Kalman filter, 4 states": partial(kalman, states=4, steps=1000),
    "Kalman filter, 64 states": partial(kalman, states=64, steps=200),
    "Mandelbrot, 400 x 400": partial(mandelbrot, size=400, steps=30),
    "option paths, 50000": partial(option_paths, paths=50_000, steps=100),
}


def measure(work: Work, runs: int) -> tuple[list[Any], float, float]:
    """The results, the time of the first run, and that of the best."""
    results: list[Any] = []

    def run() -> None:
        results[:] = [numpy.array(result) for result in work()]

    times = [batch(run, 1) for _ in range(runs)]
    return results, times[0], min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"])
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    names = [name for name in PROGRAMS if any(fnmatch(name, each) for each in options.patterns)]
    # All of ours first, since the threads of NumPy's BLAS go on spinning after a call.
    ours = [measure(PROGRAMS[name](isobit.numpy), options.runs) for name in names]
    print(processor())
    header("Program", "isobit's first run, ms", "isobit, ms", "NumPy, ms", "Ratio")
    ratios = []
    for name, (results, first, best) in zip(names, ours, strict=True):
        wanted, _, theirs = measure(PROGRAMS[name](numpy), options.runs)
        for got, expected in zip(results, wanted, strict=True):
            numpy.testing.assert_allclose(got, expected, rtol=1e-6, atol=1e-9, err_msg=name)
        ratios.append(theirs / best)
        row(name, *(f"{1e3 * time:.1f}" for time in (first, best, theirs)), f"{ratios[-1]:.2f}")
    row("Geometric mean", "", "", "", f"{geometric_mean(ratios):.2f}")


if __name__ == "__main__":
    main()
