"""Keeps int8 chat models in the cache folder, ready to run with neither torch nor transformers.

A model is one file, replaced atomically: a line with a checksum, a line of JSON, then the arrays' bytes.
"""

import math
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import BinaryIO

import msgspec
import numpy as np
from huggingface_hub import constants
from xxhash import xxh3_64, xxh3_64_hexdigest

from ...common.files import atomic_write, user_path
from ...common.paths import cache_folder
from ..decoders.base import Array, Decoder
from ..decoders.int8.layout import Model, PackedWeights, new_model
from ..decoders.llama_shape import Shape
from ..devices import place
from ..worker.messages import ModelChoice
from .chat import ChatModel
from .saved_tokenizer import SavedTokenizer

UNUSED_MODEL_LIFE_S = 30 * 24 * 3600
# A worker that is killed while it writes leaves its temporary file behind.
PARTIAL_FILE_LIFE_S = 600
# Enough tokens for each of the kernels' loops.
TRIAL_TOKENS = range(9)
TRIAL_LOGITS = 64
# Kernels compiled for another processor round differently.
TRIAL_TOLERANCE = 0.01


class _Header(msgspec.Struct):
    shape: Shape
    tokenizer: SavedTokenizer
    context: int
    end_tokens: set[int]
    table_types: list[str]
    """The number type of the embedding, and of the head unless it is tied to that."""
    trial_logits: list[float]
    """Taken just after the kernels passed their self-check. Giving them again stands in for that check."""
    checksum: str


class CachedModel:
    """One model's place in the cache."""

    def __init__(self, choice: ModelChoice) -> None:
        self._choice = choice
        self._folder = _source_folder(choice.model).resolve()
        self._path = cache_folder() / "models" / f"{xxh3_64_hexdigest(bytes(self._folder))}.int8"

    def load(self) -> ChatModel | None:
        """The model, or None if it is missing, stale or damaged, or the kernels give other results."""
        with suppress(OSError), self._path.open("rb") as file:
            checksum, line = file.readline(), file.readline()
            if checksum == self._header_checksum(line):
                return self._read_model(file, msgspec.json.decode(line, type=_Header))
        return None

    def save(
        self,
        weights: PackedWeights,
        decoder: Decoder,
        tokenizer: SavedTokenizer,
        context: int,
        end_tokens: set[int],
    ) -> None:
        tables = (
            [weights.embedding] if weights.head is weights.embedding else [weights.embedding, weights.head]
        )
        arrays = [*_arrays(weights.model), *tables]
        types, trial = [table.dtype.str for table in tables], _trial_logits(decoder)
        header = _Header(weights.shape, tokenizer, context, end_tokens, types, trial, _checksum(arrays))
        line = msgspec.json.encode(header) + b"\n"
        _remove_unused(self._path.parent)
        with atomic_write(self._path) as file:
            file.writelines([self._header_checksum(line), line, *(array.data for array in arrays)])

    def _read_model(self, file: BinaryIO, header: _Header) -> ChatModel | None:
        weight_count = sum(math.prod(each) for each in header.shape.matrices())
        placement = place(self._choice.model, weight_count, ["cpu"], "int8")
        with ThreadPoolExecutor(1) as background:
            reading = background.submit(_read_weights, file, header)
            try:
                # These two take as long as the reading, so they are done meanwhile.
                from ..decoders.int8.decoder import Int8Decoder

                header.tokenizer.encode("")
                decoder = Int8Decoder(reading.result())
                difference = np.subtract(_trial_logits(decoder), header.trial_logits)
            except Exception:
                # Loading from the original files runs the self-check, which mends or reports the fault.
                return None
        if not np.linalg.norm(difference) <= TRIAL_TOLERANCE * np.linalg.norm(header.trial_logits):
            return None
        with suppress(OSError):
            self._path.touch()
        return ChatModel(decoder, header.tokenizer, placement, header.context, header.end_tokens)

    def _header_checksum(self, line: bytes) -> bytes:
        """Also covers all that the model was made from, so that a stale file fails as a damaged one does."""
        stamps = [(str(path), (stat := path.stat()).st_size, stat.st_mtime_ns) for path in self._sources()]
        origin = repr((stamps, self._choice.trust_remote_code)).encode()
        return f"{xxh3_64_hexdigest(line + origin)}\n".encode()

    def _sources(self) -> Iterator[Path]:
        for pattern in ("*.json", "*.jinja", "*.model", "*.txt", "*.safetensors", "*_chat_templates/*"):
            yield from sorted(self._folder.glob(pattern))
        yield from sorted(Path(__file__).resolve().parents[1].rglob("*.py"))
        for library in ("transformers", "tokenizers"):
            yield Path(getattr(find_spec(library), "origin", ""))


def _source_folder(name: str) -> Path:
    """Where `find_model` finds a model that is on disk. Importing that would add a fifth to the start."""
    folder, repository = user_path(name), Path(constants.HF_HUB_CACHE, f"models--{name.replace('/', '--')}")
    if not folder.is_dir():
        with suppress(OSError):
            return repository / "snapshots" / (repository / "refs" / "main").read_text().strip()
    return folder


def _arrays(model: Model) -> list[Array]:
    return [array for array in (*model.matrices, model.norms, model.qkv_bias, model.qk_norm) if array.size]


def _checksum(arrays: list[Array]) -> str:
    checksum = xxh3_64()
    for array in arrays:
        checksum.update(array.data)
    return checksum.hexdigest()


def _read_weights(file: BinaryIO, header: _Header) -> PackedWeights:
    shape, (embedding_type, *head_types) = header.shape, header.table_types
    # What every token reads is copied onto huge pages, where no reply can wait for the disk.
    model, table_shape = new_model(shape), (shape.vocabulary, shape.hidden)
    tables = [np.empty(table_shape, embedding_type)]
    for array in (*_arrays(model), *tables):
        file.readinto(array.data)  # pyright: ignore[reportAttributeAccessIssue]
    tables += [np.asarray(np.memmap(file, kind, "r", file.tell(), table_shape)) for kind in head_types]
    if _checksum([*_arrays(model), *tables]) != header.checksum:
        raise ValueError("the cached weights are damaged")
    return PackedWeights(shape, model, tables[0], tables[-1])


def _trial_logits(decoder: Decoder) -> list[float]:
    decoder.reserve(len(TRIAL_TOKENS), threads=1)
    logits = decoder.feed(TRIAL_TOKENS)[-TRIAL_LOGITS:].tolist()
    decoder.rewind(0)
    return logits


def _remove_unused(folder: Path) -> None:
    for path in folder.glob("*"):
        life_s = UNUSED_MODEL_LIFE_S if path.suffix == ".int8" else PARTIAL_FILE_LIFE_S
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > life_s:
                path.unlink()
