"""Static sentence embeddings, from the two files that ship inside the `wordllama` package.

The package itself is never imported: that is slow, reconfigures logging, and its loader may download.
"""

import threading
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file
from tokenizers import CompiledTokenizer, Tokenizer

from loreboard import memory

Vectors = NDArray[np.int8]

# The model is trained so that a prefix of each vector works alone. Half ranks as well as the whole.
DIMENSIONS = 128
_MAX_TEXT_CHARS = 2_000
# Components of a unit vector stay under 0.4 or so, which this stretches over a signed byte.
_SCALE = 300

_loading = threading.Lock()


def embed(text: str) -> Vectors:
    """Return the direction of the text's mean token vector; zeros for an empty text."""
    with _loading:
        tokenizer, table = _model()
    encodable = text[:_MAX_TEXT_CHARS].encode(errors="replace").decode()
    tokens = tokenizer.encode(encodable, add_special_tokens=False).ids
    total = table.take(tokens, axis=0).astype(np.float32).sum(axis=0)
    total *= _SCALE / (float(total @ total) ** 0.5 or 1)
    vector: Vectors = np.rint(total).clip(-127, 127).astype(np.int8)
    return vector


def cosines(vectors: Vectors, vector: Vectors) -> NDArray[np.float64]:
    # Integer arithmetic is exact, so a score never depends on a row's position, and it wakes no BLAS threads.
    products: NDArray[np.int32] = vectors.astype(np.int32) @ vector.astype(np.int32)
    return products / _SCALE**2


@cache
def _model() -> tuple[CompiledTokenizer, NDArray[np.float16]]:
    spec = find_spec("wordllama")
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError("Search needs the wordllama package", name="wordllama")
    folder = Path(spec.origin).parent
    tokenizer = Tokenizer.from_file(folder / "tokenizers" / "l2_supercat_tokenizer_config.json").compile()
    table = load_file(folder / "weights" / "l2_supercat_256.safetensors")["embedding.weight"]
    table = np.ascontiguousarray(table[:, :DIMENSIONS])
    memory.release()
    return tokenizer, table
