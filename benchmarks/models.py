"""Whole ONNX models: on the CPU beside ONNX Runtime, and on a GPU beside eager PyTorch.

On the CPU each side opens each model in a process of its own, so that its memory can be measured.
MiniLM is Xenova/all-MiniLM-L6-v2, and the others are exported by `benchmarks.networks`. A GPU's run
needs no network: it exports PyTorch's twins with random weights, and checks the CPU's bits too.
"""

import argparse
import hashlib
import multiprocessing
import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import networks
from benchmarks.common import ROOT, batch, geometric_mean, header, processor, row

PUBLISHED = {"minilm": "onnx/model.onnx", "minilm-int8": "onnx/model_quantized.onnx"}
# Each row is timed for at least so long and so often, since its first runs fault memory in.
LEAST_SECONDS = 2
LEAST_RUNS = 9


@dataclass(frozen=True)
class Case:
    model: str
    batch_size: int
    sequence_length: int = 0
    past_length: int = 0

    def network(self) -> networks.Network:
        return networks.NETWORKS[self.model.removesuffix("-int8")]

    def feeds(self, step: int = 0) -> dict[str, Any]:
        """A cache grows by a token at each step, as it does while a text is generated."""
        sizes = {"batch_size": self.batch_size, "sequence_length": self.sequence_length}
        past = self.past_length + step if self.past_length else 0
        return networks.feeds(self.network(), sizes | {"past_length": past})

    def __str__(self) -> str:
        tokens = f" x {self.sequence_length}" if self.sequence_length else ""
        past = f" after {self.past_length}" if self.past_length else ""
        return f"{self.model}, {self.batch_size}{tokens}{past}"


ON_CPU = [
    *(Case(model, *shape) for model in PUBLISHED for shape in ((1, 16), (32, 128))),
    *(Case("resnet50", size) for size in (1, 8)),
    *(Case("gpt2", *shape) for shape in ((1, 1, 128), (8, 1, 128), (1, 128))),
    *(Case("whisper-encoder", size) for size in (1, 4)),
    *(Case("whisper-decoder", size, 16) for size in (1, 4)),
]
ON_GPU = [
    Case(model, size, *lengths)
    for model, *lengths in (
        ("minilm", 128),
        ("minilm-int8", 128),
        ("resnet50",),
        ("gpt2", 1, 128),
        ("gpt2", 32),
        ("whisper-encoder",),
        ("whisper-decoder", 16),
    )
    for size in (1, 64)
]


def digest(outputs: Sequence[Any]) -> str:
    """The start of the SHA-256 of the outputs' bytes."""
    whole = hashlib.sha256()
    for output in outputs:
        whole.update(output)
    return whole.hexdigest()[:12]


def difference(ours: Any, theirs: Any) -> str:
    """The largest difference, as a fraction of the largest result."""
    return f"{np.abs(ours - theirs).max() / np.abs(theirs).max():.0e}"


def median_seconds(call_for_step: Callable[[int], Callable[[], object]]) -> float:
    times: list[float] = []
    end = time.perf_counter() + LEAST_SECONDS
    while len(times) < LEAST_RUNS or time.perf_counter() < end:
        times.append(batch(call_for_step(len(times) + 1), 1))
    return statistics.median(times)


def peak_megabytes() -> float:
    """The most memory that this process has held, on Linux."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) / 1024


@dataclass
class Measured:
    opening_seconds: float
    seconds: float
    megabytes: float
    first_output: Any
    digest: str


def measure(side: str, path: Path, case: Case, device: str, threads: int) -> Measured:
    if side == "isobit":
        from isobit.onnx import InferenceSession

        opener = partial(InferenceSession, path, device=device, threads=threads)
    else:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        opener = partial(onnxruntime.InferenceSession, path, options)
    before = peak_megabytes()
    start = time.perf_counter()
    session = opener()
    opening = time.perf_counter() - start
    outputs = session.run(None, case.feeds())
    seconds = median_seconds(lambda step: partial(session.run, None, case.feeds(step)))
    return Measured(opening, seconds, peak_megabytes() - before, outputs[0], digest(outputs))


def model_file(case: Case, folder: Path) -> Path:
    """The model, which is downloaded or exported unless the folder has it."""
    path = folder / f"{case.model}.onnx"
    if path.exists():
        return path
    if case.model in PUBLISHED:
        from huggingface_hub import hf_hub_download

        return Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", PUBLISHED[case.model]))
    folder.mkdir(parents=True, exist_ok=True)
    networks.export(case.network(), networks.module(case.network(), pretrained=True), path)
    return path


def beside_onnx_runtime(cases: Sequence[Case], options: argparse.Namespace) -> list[float]:
    print(f"{processor()}, {options.threads} threads. Each pair is isobit, then ONNX Runtime.")
    header("Model, batch", "Run, ms", "Ratio", "Open, s", "Memory, MB", "Difference", "Hash")
    ratios = []
    spawning = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawning, max_tasks_per_child=1) as processes:
        for case in cases:
            path = processes.submit(model_file, case, options.folder).result()
            ours, theirs = (
                processes.submit(
                    measure, side, path, case, options.device, options.threads
                ).result()
                for side in ("isobit", "onnxruntime")
            )
            ratios.append(theirs.seconds / ours.seconds)
            row(
                case,
                f"{ours.seconds * 1e3:.2f}, {theirs.seconds * 1e3:.2f}",
                f"{ratios[-1]:.2f}x",
                f"{ours.opening_seconds:.2f}, {theirs.opening_seconds:.2f}",
                f"{ours.megabytes:.0f}, {theirs.megabytes:.0f}",
                difference(ours.first_output, theirs.first_output),
                ours.digest,
            )
    return ratios


def random_twin(case: Case, folder: Path) -> tuple[Any, Path]:
    """PyTorch's module with random weights, in f32, and the model's file."""
    twin = networks.module(case.network(), pretrained=False)
    plain = folder / f"{case.model.removesuffix('-int8')}.onnx"
    path = folder / f"{case.model}.onnx"
    if not plain.exists():
        networks.export(case.network(), twin, plain)
    if not path.exists():
        from onnxruntime.quantization import quantize_dynamic

        quantize_dynamic(plain, path, per_channel=True)
    return twin, path


def gpu_row(case: Case, twin: Any, path: Path, device: str) -> float:
    import torch

    from benchmarks.gpu import torch_seconds
    from isobit.onnx import InferenceSession

    arrays = case.feeds()
    tensors = {name: torch.from_numpy(array).to(device) for name, array in arrays.items()}
    start = time.perf_counter()
    run = partial(InferenceSession(path, device=device).run, None, tensors)
    outputs = [output.cpu().numpy() for output in run()]
    first = time.perf_counter() - start
    on_cpu = InferenceSession(path, device="cpu").run(None, arrays)
    ours = torch_seconds(run)
    with torch.inference_mode():
        eager = partial(twin, *tensors.values())
        theirs = torch_seconds(eager)
        wanted = eager()[0].cpu().numpy()
    row(
        case,
        f"{ours * 1e3:.2f}, {theirs * 1e3:.2f}",
        f"{theirs / ours:.2f}x",
        f"{first:.1f}",
        difference(outputs[0], wanted),
        digest(outputs),
        "same" if digest(on_cpu) == digest(outputs) else "DIFFERENT",
    )
    return theirs / ours


def beside_pytorch(cases: Sequence[Case], options: argparse.Namespace) -> list[float]:
    import torch

    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.allow_tf32 = False
    print(f"{torch.cuda.get_device_name()}. Each pair is isobit, then eager PyTorch in f32.")
    header("Model, batch", "Run, ms", "Ratio", "First run, s", "Difference", "Hash", "On the CPU")
    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        for model in dict.fromkeys(case.model for case in cases):
            own = [case for case in cases if case.model == model]
            twin, path = random_twin(own[0], Path(folder))
            twin.to(options.device)
            ratios += [gpu_row(case, twin, path, options.device) for case in own]
    return ratios


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", default=["*"], help="patterns such as 'gpt2*'")
    parser.add_argument("--device", default="cpu", help="cuda compares with PyTorch")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--folder", type=Path, default=ROOT / "target/models", help="for exports")
    options = parser.parse_args()
    is_cuda = options.device.startswith("cuda")
    known = ON_GPU if is_cuda else ON_CPU
    cases = [case for case in known if any(fnmatch(str(case), each) for each in options.rows)]
    if not cases:
        parser.error(f"no row matches; the rows are {'; '.join(map(str, known))}")
    ratios = (beside_pytorch if is_cuda else beside_onnx_runtime)(cases, options)
    row("**geometric mean**", "", f"{geometric_mean(ratios):.2f}x")
    row("**least**", "", f"{min(ratios):.2f}x")


if __name__ == "__main__":
    main()
