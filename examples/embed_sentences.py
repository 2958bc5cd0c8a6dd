"""Embeds sentences with all-MiniLM-L6-v2, and finds the nearest other one to each.

An embedding has the same bits on every device, whichever sentences share its batch.
This needs `pip install huggingface_hub tokenizers`.
"""

import argparse
import hashlib
from pathlib import Path

import numpy as np

import isobit
from isobit.onnx import InferenceSession

FILES = ["onnx/model.onnx", "tokenizer.json"]
# The longest text, in tokens, that the model was made for.
MOST_TOKENS = 256
SENTENCES = [
    "The cat sleeps on the sofa.",
    "Shares fell sharply after the bank raised its interest rates.",
    "A kitten is napping on the couch.",
    "The stock market dropped today.",
]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("sentences", nargs="*", default=SENTENCES)
parser.add_argument(
    "--model",
    default="Xenova/all-MiniLM-L6-v2",
    help=f"a name on Hugging Face, or a folder with {' and '.join(FILES)}",
)
parser.add_argument("--device", help="a name from `isobit devices`")
options = parser.parse_args()

from tokenizers import Tokenizer  # noqa: E402

if Path(options.model).is_dir():
    model_file, tokenizer_file = (Path(options.model, name) for name in FILES)
else:
    from huggingface_hub import hf_hub_download

    model_file, tokenizer_file = (Path(hf_hub_download(options.model, name)) for name in FILES)

tokenizer = Tokenizer.from_file(str(tokenizer_file))
tokenizer.enable_padding()
tokenizer.enable_truncation(MOST_TOKENS)
encoded = tokenizer.encode_batch(options.sentences)
feeds = {
    "input_ids": np.array([each.ids for each in encoded], np.int64),
    "attention_mask": np.array([each.attention_mask for each in encoded], np.int64),
    "token_type_ids": np.array([each.type_ids for each in encoded], np.int64),
}

session = InferenceSession(model_file, device=options.device)
[states] = session.run(["last_hidden_state"], feeds)

# The mean of a sentence's own tokens, at length 1. Sums are exact, so padding changes no bit.
results = isobit.evaluate(
    """
    _is_token = mask[:, :, None] == 1
    embedding = l2_normalize(sum(where(_is_token, states, 0), axis=1) / f32(sum(_is_token, axis=1)))
    similarity = embedding @ transpose(embedding)
    """,
    {"states": states, "mask": feeds["attention_mask"]},
    device=options.device,
)

for index, sentence in enumerate(options.sentences):
    print(f"{hashlib.sha256(results['embedding'][index]).hexdigest()[:12]}  {sentence}")
    similarity = results["similarity"][index]
    for other in [each for each in np.argsort(-similarity) if each != index][:1]:
        print(f"{similarity[other]:12.3f}  {options.sentences[other]}")
