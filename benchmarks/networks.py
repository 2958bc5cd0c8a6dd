"""Networks from transformers, and their export to ONNX with dynamic batches and lengths.

`python -m benchmarks.networks FOLDER` downloads each by name, and writes FOLDER/NAME.onnx.
"""

import argparse
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

# Each axis is a length, or the name of one that a run chooses.
Shapes = dict[str, tuple[int | str, ...]]
TOKENS = ("batch_size", "sequence_length")
GPT2_LAYERS = 12
# Tracing takes lengths of 0 and 1 for special cases, and equal lengths for one.
TRACED_SIZES = {"batch_size": 2, "sequence_length": 5, "past_length": 3}


@dataclass(frozen=True)
class Network:
    checkpoint: str
    # The name of its class in transformers.
    architecture: str
    # Where the checkpoint's configuration differs from the defaults of its class.
    configuration: dict[str, Any]
    inputs: Shapes
    outputs: Shapes
    # Takes the model and the inputs, and gives the outputs.
    forward: Callable[..., tuple[Any, ...]]


def cache_shapes(prefix: str, length: str) -> Shapes:
    return {
        f"{prefix}.{layer}.{part}": ("batch_size", 12, length, 64)
        for layer in range(GPT2_LAYERS)
        for part in ("key", "value")
    }


def embed(model: Any, ids: Any, mask: Any, types: Any) -> tuple[Any, ...]:
    return (model(input_ids=ids, attention_mask=mask, token_type_ids=types).last_hidden_state,)


def classify(model: Any, pixels: Any) -> tuple[Any, ...]:
    return (model(pixels).logits,)


def continue_text(model: Any, ids: Any, mask: Any, positions: Any, *past: Any) -> tuple[Any, ...]:
    import transformers

    cache = transformers.DynamicCache(zip(past[::2], past[1::2], strict=True))
    result = model(ids, attention_mask=mask, position_ids=positions, past_key_values=cache)
    present = [part for layer in cache.layers for part in (layer.keys, layer.values)]
    return (result.logits, *present)


def encode_speech(model: Any, features: Any) -> tuple[Any, ...]:
    return (model.model.encoder(features).last_hidden_state,)


def decode_speech(model: Any, ids: Any, states: Any) -> tuple[Any, ...]:
    # With no mask, transformers looks for packed sequences, which the exporter cannot follow.
    mask = ids.new_ones(ids.shape)
    hidden = model.model.decoder(ids, mask, encoder_hidden_states=states, use_cache=False)
    return (model.proj_out(hidden.last_hidden_state),)


NETWORKS = {
    "minilm": Network(
        "sentence-transformers/all-MiniLM-L6-v2",
        "BertModel",
        {"hidden_size": 384, "num_hidden_layers": 6, "intermediate_size": 1536},
        {"input_ids": TOKENS, "attention_mask": TOKENS, "token_type_ids": TOKENS},
        {"last_hidden_state": (*TOKENS, 384)},
        embed,
    ),
    "resnet50": Network(
        "microsoft/resnet-50",
        "ResNetForImageClassification",
        {"num_labels": 1000},
        {"pixel_values": ("batch_size", 3, 224, 224)},
        {"logits": ("batch_size", 1000)},
        classify,
    ),
    "gpt2": Network(
        "openai-community/gpt2",
        "GPT2LMHeadModel",
        {},
        {
            "input_ids": TOKENS,
            "attention_mask": ("batch_size", "total_length"),
            "position_ids": TOKENS,
            **cache_shapes("past_key_values", "past_length"),
        },
        {"logits": (*TOKENS, 50257), **cache_shapes("present", "total_length")},
        continue_text,
    ),
    "whisper-encoder": Network(
        "openai/whisper-tiny",
        "WhisperForConditionalGeneration",
        {},
        {"input_features": ("batch_size", 80, 3000)},
        {"last_hidden_state": ("batch_size", 1500, 384)},
        encode_speech,
    ),
    "whisper-decoder": Network(
        "openai/whisper-tiny",
        "WhisperForConditionalGeneration",
        {},
        {"input_ids": TOKENS, "encoder_hidden_states": ("batch_size", 1500, 384)},
        {"logits": (*TOKENS, 51865)},
        decode_speech,
    ),
}


def feeds(network: Network, sizes: dict[str, int]) -> dict[str, Any]:
    """Seeded inputs, with the named lengths in `sizes`."""
    random = np.random.default_rng(1)
    past = sizes.get("past_length", 0)
    lengths = {**sizes, "total_length": past + sizes.get("sequence_length", 0)}

    def feed(name: str, shape: list[int]) -> Any:
        match name:
            case "input_ids":
                return random.integers(1000, 30000, shape)
            case "attention_mask":
                return np.ones(shape, np.int64)
            case "token_type_ids":
                return np.zeros(shape, np.int64)
            case "position_ids":
                return past + np.indices(shape)[1]
        return random.standard_normal(shape, np.float32)

    return {
        name: feed(name, [lengths[axis] if isinstance(axis, str) else axis for axis in axes])
        for name, axes in network.inputs.items()
    }


def module(network: Network, *, pretrained: bool) -> Any:
    """The network in PyTorch. Its weights are downloaded, or else seeded random numbers."""
    import torch
    import transformers

    architecture = getattr(transformers, network.architecture)
    torch.manual_seed(1)
    if pretrained:
        model = architecture.from_pretrained(network.checkpoint)
    else:
        model = architecture(architecture.config_class(**network.configuration))

    class Wrapper(torch.nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, *inputs: Any) -> tuple[Any, ...]:
            return network.forward(self.model, *inputs)

    return Wrapper().eval().requires_grad_(False)


def export(network: Network, twin: Any, path: Path) -> None:
    """Writes `twin`, which `module` made of `network`, as an ONNX file."""
    import torch

    named_axes = {
        name: {index: axis for index, axis in enumerate(axes) if isinstance(axis, str)}
        for name, axes in (network.inputs | network.outputs).items()
    }
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            twin,
            tuple(map(torch.from_numpy, feeds(network, TRACED_SIZES).values())),
            path,
            input_names=list(network.inputs),
            output_names=list(network.outputs),
            dynamic_axes=named_axes,
            opset_version=17,
            dynamo=False,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", default=NETWORKS, help=", ".join(NETWORKS))
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    for name in options.names:
        network = NETWORKS[name]
        export(network, module(network, pretrained=True), options.folder / f"{name}.onnx")


if __name__ == "__main__":
    main()
