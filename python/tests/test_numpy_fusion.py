"""What `isobit.numpy` fuses, stores and keeps waiting; and its threads, signals and forks."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy
import pytest
from support import EACH_GPU, assert_same, awkward, in_new_interpreter

import isobit.numpy as np
from isobit._arrays import call
from isobit.numpy import fusion

SIZE = 100_000


def data(*shape, seed=1):
    return np.array(numpy.random.default_rng(seed).uniform(0.5, 2, shape or SIZE))


def calls(programs, function):
    return sum(program.count(f" = {function}(") for program in programs)


def stores(programs):
    return sum(program.count("# stored") for program in programs)


def test_an_expression_is_one_program_that_stores_no_temporary():
    x, y = data(), data(seed=2)
    with fusion.log() as programs:
        z = np.exp(-x * y) + np.sqrt(x) / 3
        assert fusion.is_pending(z) and "6 calls pending" in fusion.explain(z)
        fusion.compute(z)
        total = np.log(x + y).sum()
    assert (len(programs), stores(programs)) == (2, 2)
    with fusion.stepwise():
        assert not fusion.is_pending(x * y)
        assert_same(z, np.exp(-x * y) + np.sqrt(x) / 3)
        assert_same(total, np.log(x + y).sum())


def test_a_costly_value_that_is_held_or_shared_is_computed_once():
    x = data(300, 300)
    with fusion.log() as programs:
        held = np.sin(x)
        first = held * 2 + 1
        fusion.compute(first)
        fusion.compute(held * 3, held @ held)
    assert calls(programs, "sin") == 1


def test_reductions_that_share_work_take_one_pass():
    def forces(x):
        offset = x - x[:, None]
        pull = (offset**2 + 0.1) ** -1.5
        return (offset * pull).sum(axis=1), pull.sum(axis=1)

    with fusion.log() as programs:
        for result in forces(data(700)):
            fusion.compute(result)
    assert (len(programs), stores(programs)) == (1, 2)


def test_a_stencil_is_one_program_a_step_and_reuses_its_plans():
    def run(np, a, steps):
        b = np.zeros_like(a)
        for step in range(steps):
            b[1:-1] = (a[:-2] + a[2:]) / (2 + step)
            a[1:-1] += step * (b[:-2] - b[2:]) - a[2:]
        return a

    with fusion.log():
        run(np, data(), 3)
    plans = fusion.statistics()["plans_made"]
    start = data()
    fusion.compute(start)
    with fusion.log() as programs:
        got = run(np, start, 20)
    assert (len(programs), fusion.statistics()["plans_made"]) == (40, plans)
    assert_same(got, run(numpy, numpy.array(data()), 20))


def test_a_periodic_stencil_and_a_masked_update_store_only_their_results():
    def run(np, x):
        for _ in range(3):
            x = 0.25 * (np.roll(x, 1, 0) + np.roll(x, -1, 0) + np.roll(x, 1, 1) + np.roll(x, -2, 1))
        x[x > 1.2] = np.sqrt(x[x > 1.2]) * x[x > 1.2]
        return numpy.array(x)

    start = data(150, 170)
    fusion.compute(start)
    with fusion.log() as programs:
        got = run(np, start)
    assert calls(programs, "where") == 1 and calls(programs, "roll") == 12
    assert_same(got, run(numpy, numpy.array(start)))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("rows, length", [(63, 1100), (64, 1023), (64, 1024), (101, 4200)])
def test_a_matrix_times_its_transpose_has_the_bits_of_any_product(rows, length, dtype):
    x = np.array(awkward((rows, length), dtype)) * 2
    for a in x, np.asfortranarray(x), x[::-1, 1:]:
        assert_same(a @ a.T, a @ a.T.copy())


@pytest.mark.parametrize("rows", [523, 525, 1001])
@pytest.mark.parametrize("columns", [(), (1,), (8,), (9,)])
def test_a_pending_matrix_times_vectors_has_the_bits_of_a_stored_one(rows, columns):
    x, y, vectors = data(rows, 1), data(rows, 1000), data(1000, *columns, seed=2)
    got = np.sqrt(x + y * y[0]) @ vectors
    with fusion.stepwise():
        assert_same(got, np.sqrt(x + y * y[0]) @ vectors)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", ["sum", "mean", "var", "std"])
def test_slices_that_grow_need_no_plans_and_have_the_same_bits(name, dtype):
    def run(x):
        return [getattr(np, name)(x[:k] * 3 - x[-k:]) for k in range(4200, 6000, 97)]

    for special in 1, -0.0, numpy.inf, numpy.nan:
        x = np.array(awkward(6000, dtype))
        x[5000] = special
        plans = fusion.statistics()["plans_made"]
        unplanned = run(x)
        assert special != 1 or fusion.statistics()["plans_made"] - plans < 4
        with fusion.log():
            assert_same(unplanned, run(x))


def _recurrence(state, step):
    state["x"] = np.sin(state["x"]) * 0.5 + step


def _two_recurrences(state, step):
    state["x"], state["y"] = state["x"] + np.sin(state["y"]), state["y"] - state["x"] / 9


def _watched(state, step):
    state["x"] = np.sin(state["x"]) + state["y"]
    assert (state["x"] * state["y"]).max() < 100


def _shifted(state, step):
    x = np.sin(state["x"])
    state["x"] = np.concatenate([x[:1], x[:-2] + x[2:], x[-1:]])


def _normalised(state, step):
    x = np.sin(state["x"]).reshape(20, -1)
    state["x"] = x - x.mean(axis=0)


def _history(state, step):
    state["x"][step] = 0
    state[step] = np.sin(state["x"]).reshape(-1, 1000).sum(axis=0)


@pytest.mark.parametrize(
    "body", [_recurrence, _two_recurrences, _watched, _shifted, _normalised, _history]
)
def test_a_long_loop_neither_grows_nor_recomputes(body):
    steps = 600

    def run():
        state = {"x": data(20_000), "y": data(20_000, seed=2)}
        for step in range(steps):
            body(state, step)
            assert fusion.statistics()["pending"] < 400
        return [numpy.array(value) for value in state.values()]

    plans = fusion.statistics()["plans_made"]
    with fusion.log() as programs:
        results = run()
    assert calls(programs, "sin") <= 1.1 * steps
    assert fusion.statistics()["plans_made"] - plans < 40
    with fusion.stepwise():
        for got, wanted in zip(results, run(), strict=True):
            assert_same(got, wanted)


def test_pending_results_keep_little_memory_alive():
    pytest.importorskip("resource")
    script = """
import resource, sys, isobit.numpy as np
def peak():
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
before, sums, total = peak(), [], np.zeros((1000, 1000))
for step in range(100):
    frame = np.zeros((1000, 1000))
    frame[step] = 1
    sums.append((frame * 2).sum(axis=0))
    total = total + frame
print(total.sum() + np.stack(sums).sum(), (peak() - before) >> 20)
"""
    total, mebibytes = in_new_interpreter(script).split()
    assert float(total) == 300_000 and int(mebibytes) < 150


def test_calls_that_run_at_once_and_round_trips_through_numpy_keep_no_memory():
    pytest.importorskip("resource")
    script = """
import resource, sys, numpy, isobit.numpy as np
def peak_after(steps):
    x, shared = np.ones(50), np.asarray(numpy.ones(2100))
    for _ in range(steps):
        np.cumsum(x), shared + 1
        x = np.asarray(numpy.asarray(x)[:])
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
before = peak_after(1000)
print((peak_after(40_000) - before) >> 20)
"""
    assert int(in_new_interpreter(script)) < 5


def test_memory_stays_shared_after_a_round_trip_through_numpy():
    x = np.ones(SIZE)
    again = np.asarray(numpy.asarray(np.asarray(numpy.asarray(x)[1:])))
    doubled = x * 2
    again[:] = 5
    assert (doubled.max(), x[0], x[1]) == (2, 1, 5)
    del x
    assert again.min() == 5


def test_an_array_that_is_too_large_to_store_fails_only_where_it_is_needed():
    huge = np.broadcast_to(data(1), (1 << 29, 1 << 29)) + 1
    x = np.ones(3000)
    assert sum([x + step for step in range(600)])[0] == 600 * 601 // 2
    with pytest.raises(MemoryError):
        numpy.asarray(huge)


def test_work_on_shared_memory_is_never_left_pending():
    theirs = numpy.ones(SIZE)
    doubled = np.asarray(theirs) * 2
    pairs = np.asarray(theirs[:300, None]) + np.asarray(theirs[:400])
    theirs[:] = 5
    assert (doubled.max(), pairs.max()) == (2, 2)

    ours = np.ones(SIZE)
    earlier, copy = ours + 1, ours.copy()
    lent = numpy.asarray(ours)
    later = ours + 1
    lent[:] = 5
    assert (earlier.max(), copy.max(), later.max(), ours.min()) == (2, 1, 2, 5)
    ours[:] = ours * 2
    assert lent.min() == 10
    del lent
    assert fusion.is_pending(ours + 1)


def test_a_fault_in_the_data_is_raised_at_its_line_and_spoils_nothing():
    x = data(200, 200)
    shared = x * 0
    other = shared + 1
    with pytest.raises(numpy.linalg.LinAlgError):
        np.linalg.solve(shared * 2, x)
    with pytest.raises(IndexError):
        np.take(other, np.arange(SIZE))
    with pytest.raises(ValueError):
        np.arange(SIZE) ** (np.arange(SIZE) - 5)
    with pytest.raises(ValueError):
        np.arange(SIZE) ** np.int64(-1)
    assert other.sum() == 200 * 200


def test_ctrl_c_stops_long_work_and_leaves_every_array_as_it_was():
    x = data(1 << 20)
    target = np.ones(1 << 20)
    timer = threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        target[1:] += np.sin(x[1:, None] * x).sum(axis=1)
    assert_same(target, numpy.ones(1 << 20))
    assert_same(x, data(1 << 20))


def test_threads_read_and_write_shared_arrays():
    x = data(8, 1 << 17)
    waves = np.sin(x)
    rows = np.zeros(x.shape)

    def work(index):
        for _ in range(5):
            rows[index] += np.cos(waves).sum(axis=0) * x[index]
            assert np.exp(rows).max() > 1

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))
    wanted = np.zeros(x.shape)
    for _ in range(5):
        wanted += np.cos(np.sin(x)).sum(axis=0) * x
    assert_same(rows, wanted)


MASKED_WRITES = {
    "number": lambda x, mask, values: x.__setitem__(mask, 1),
    "selection": lambda x, mask, values: x.__setitem__(mask, values[mask] * 1),
    "copyto": lambda x, mask, values: np.copyto(x, values, where=mask),
    "putmask": np.putmask,
    "ufunc": lambda x, mask, values: np.add(values, 0, out=x, where=mask),
}


@pytest.mark.parametrize("write", MASKED_WRITES)
@pytest.mark.parametrize("make", [np.array, np.asarray], ids=["own", "shared"])
def test_threads_that_write_through_different_masks_lose_nothing(make, write):
    size = 1 << 18
    scores = data(size, 4)
    x = make(numpy.zeros(size))

    def work(label):
        MASKED_WRITES[write](x, np.log(scores).argmax(axis=1) == label, np.ones(size))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert x.min() == 1


def test_values_can_be_scattered_while_another_thread_writes_them():
    values = data(1 << 18)
    places = np.arange(values.size)

    def work(_):
        for _ in range(10):
            target = np.sin(np.exp(values))
            target[places] = values
            values[...] = np.cos(values[::-1])
            assert abs(target).max() <= 2

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")
def test_a_child_that_is_forked_during_a_run_computes_what_was_pending():
    script = """
import os, threading, isobit.numpy as np
x = np.arange(3000.0)
sums = np.sin(x[:, None] * x).sum(axis=1)
thread = threading.Thread(target=np.fusion.compute, args=(sums,))
thread.start()
child = os.fork()
x[0] = 1
print(float(sums.sum()), flush=True)
if not child:
    os._exit(0)
os.waitpid(child, 0)
"""
    first, second = in_new_interpreter(script).split()
    assert first == second


@pytest.mark.parametrize("device", EACH_GPU)
def test_a_gpu_takes_large_work_and_leaves_small_work_to_the_host(device):
    def run(device):
        x = np.array(awkward((600, 600)), device=device)
        x[1:-1] = x[:-2] * 0.5 + x[2:]
        x[3, 4] = x[5, 6]
        x[7, :100] += 1
        return x, (x * x).sum(axis=0).to_device("cpu"), np.sin(x[9, :600] * 2)

    with fusion.log() as programs:
        results = run(device)
    assert results[0].device.startswith(device) and device in programs[0]
    for got, wanted in zip(results, run("cpu"), strict=True):
        assert_same(got, wanted)


@pytest.mark.parametrize("size", [2**15 - 1, 2**15])
@pytest.mark.parametrize(
    ("bins", "ends"), [(1, (0, 1)), (7, (-0.3, 0.9)), (1000, (0.1, 0.7)), (50, (1, 1 + 3e-14))]
)
def test_equal_bins_hold_what_a_search_of_their_edges_finds(bins, ends, size):
    edges = numpy.linspace(*ends, bins + 1)
    near = [edges, numpy.nextafter(edges, -9), numpy.nextafter(edges, 9)]
    odd = [numpy.nan, numpy.inf, -numpy.inf, 1e308, -0.0]
    x = numpy.concatenate([*near, odd, numpy.random.default_rng(1).uniform(-0.5, 1.1, size)])[:size]
    weights = awkward(size)
    assert_same(np.histogram(x, bins, ends)[0], numpy.histogram(x, edges)[0])
    searched, _ = call("histogram", x, edges, weights=weights)
    assert_same(np.histogram(x, bins, ends, weights=weights)[0], searched)
