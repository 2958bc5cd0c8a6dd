"""A 360-month loan (examples/loan.xlsx, 1,082 formulas): set the rate, read the total interest.

By default, a million scenarios on the CPU beside set-and-evaluate in IronCalc and formualizer.
With `--device cuda`, ten million that are on the card already, beside two CPU cores; that needs
PyTorch and neither peer.
"""

import argparse
import importlib
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import isobit
from benchmarks.common import ROOT, header, processor, row, seconds

LOAN = str(ROOT / "examples" / "loan.xlsx")
RESULT = "total_interest"


def random_rates(count: int) -> Any:
    return np.random.default_rng(0).uniform(0.01, 0.1, count)


def ironcalc() -> Callable[[float], float]:
    model = importlib.import_module("ironcalc").load_from_xlsx(LOAN)

    def scenario(rate: float) -> float:
        model.set_user_input(0, 2, 2, repr(rate))
        model.evaluate()
        return float(model.get_cell_value(0, 4, 2))

    return scenario


def formualizer() -> Callable[[float], float]:
    book = importlib.import_module("formualizer").Workbook.from_path(LOAN)

    def scenario(rate: float) -> float:
        book.set_value("Loan", 2, 2, rate)
        return float(book.evaluate_cell("Loan", 4, 2))

    return scenario


def swept(book: isobit.Workbook, rates: Any) -> tuple[Any, float]:
    """The results, and the scenarios a second of a warm sweep. It ends when the device does."""

    def run() -> Any:
        return book.sweep({"rate": rates}, RESULT)[RESULT]

    return run(), len(rates) / seconds(run)


def one_at_a_time(scenario: Callable[[float], float], rates: list[float], wanted: Any) -> float:
    """A peer's scenarios a second. Its results must be ours."""
    np.testing.assert_allclose([scenario(rate) for rate in rates], wanted, rtol=1e-9)
    return len(rates) / seconds(lambda: [scenario(rate) for rate in rates])


def beside_peers() -> None:
    rates = random_rates(1_000_000)
    results, ours = swept(isobit.Workbook(LOAN, device="cpu"), rates)
    start = time.perf_counter()
    isobit.sweep(LOAN, {"rate": rates}, RESULT, device="cpu")
    whole = time.perf_counter() - start
    header("A million scenarios", "Scenarios a second", "isobit's, over that")
    row("isobit", f"{ours:,.0f}", "")
    row("isobit, with opening and compiling", f"{len(rates) / whole:,.0f}", "")
    for name, peer, count in (("IronCalc", ironcalc, 400), ("formualizer", formualizer, 50)):
        theirs = one_at_a_time(peer(), rates[:count].tolist(), results[:count])
        row(name, f"{theirs:,.0f}", f"{ours / theirs:,.0f}x")


def beside_two_cores(device: str) -> None:
    torch, rates = importlib.import_module("torch"), random_rates(10_000_000)
    resident = torch.from_numpy(rates).to(device)
    book = isobit.Workbook(LOAN, device="cpu", threads=2)
    book.sweep({"rate": rates[:100_000]}, RESULT)
    start = time.perf_counter()
    wanted = book.sweep({"rate": rates}, RESULT)[RESULT]
    on_cpu = len(rates) / (time.perf_counter() - start)
    results, on_gpu = swept(isobit.Workbook(LOAN, device=device), resident)
    assert results.cpu().numpy().tobytes() == wanted.tobytes(), "the devices' bits differ"
    header("Ten million scenarios", "Scenarios a second", "Over two cores")
    row("two CPU cores", f"{on_cpu:,.0f}", "")
    row(torch.cuda.get_device_name(resident.device), f"{on_gpu:,.0f}", f"{on_gpu / on_cpu:,.0f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", help="cuda or cuda:N")
    device = parser.parse_args().device
    print(f"{processor()}.")
    if device:
        beside_two_cores(device)
    else:
        beside_peers()


if __name__ == "__main__":
    main()
