"""Finds a model's files in a folder or the Hugging Face cache, or downloads them."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from huggingface_hub import (
    HfApi,
    errors,
    get_hf_file_metadata,
    hf_hub_download,
    hf_hub_url,
    try_to_load_from_cache,
)
from tqdm import tqdm

from ..common.files import user_path
from ..common.text import first_line
from ..providers.errors import LaneError, lane_error
from ..providers.events import Progress
from ..providers.lane import Emit, now
from .worker.messages import ModelChoice

PROGRESS_INTERVAL_S = 0.1
HUB_TIMEOUT_S = 30
VOICES = "rhasspy/piper-voices"
WEIGHT_FORMATS = ("model.safetensors", "pytorch_model.bin")
SMALL_FILES = ("*.json", "*.jinja", "*.model", "*.tiktoken", "merges.txt", "vocab.txt")
SMALL_FOLDERS = ("additional_chat_templates/*", "*_Pooling/*.json", "*_Dense/*.json", "*_Dense/*.safetensors")


@dataclass(frozen=True)
class ModelFiles:
    """A model's files. The weights are fetched last, so that an unusable model is rejected before that."""

    name: str
    folder: Path
    weight_sizes: dict[str, int]

    @property
    def safetensors(self) -> bool:
        return all(name.endswith(".safetensors") for name in self.weight_sizes)

    def fetch_weights(self, emit: Emit) -> None:
        missing = {
            name: size for name, size in self.weight_sizes.items() if not (self.folder / name).is_file()
        }
        with _hub_errors(self.name):
            # A snapshot's folder is named after its commit.
            _download(self.name, missing, emit, revision=self.folder.name)


def find_model(choice: ModelChoice, emit: Emit) -> ModelFiles:
    name = choice.model
    folder = user_path(name)
    if folder.is_dir():
        if not (folder / "config.json").is_file() or not weight_files(folder):
            raise _not_a_model(name)
        return _on_disk(name, folder)
    if folder.is_absolute() or name.startswith((".", "~")):
        raise lane_error(f"There is no folder {name}.", "Give the folder that contains config.json.")
    with _hub_errors(name):
        cached = _cached_folder(choice)
        return _on_disk(name, cached) if cached else _from_hub(choice, emit)


def find_voice(name: str, emit: Emit) -> Path:
    """The path of a Piper voice's .onnx file, with its .onnx.json next to it. Both are fetched if needed."""
    advice = f"Use a voice from {VOICES}, such as en_US-john-medium, or an .onnx file with its .onnx.json."
    unknown = lane_error(f"There is no Piper voice {name}.", advice)
    model = user_path(name)
    if model.is_file() and Path(f"{model}.json").is_file():
        return model
    if not (parts := re.fullmatch(r"(([a-z]+)_[A-Z]+)-(\w+)-(\w+)", name)):
        raise unknown
    path = f"{parts[2]}/{parts[1]}/{parts[3]}/{parts[4]}/{name}.onnx"
    cached = try_to_load_from_cache(VOICES, path)
    if isinstance(cached, str) and Path(f"{cached}.json").is_file():
        return Path(cached)
    emit(now(), Progress("downloading"))
    with _hub_errors(name):
        try:
            size = get_hf_file_metadata(hf_hub_url(VOICES, path)).size or 0
        except errors.HfHubHTTPError as error:
            raise (unknown if error.response.status_code in (401, 403, 404) else error) from None
        description = Path(hf_hub_download(VOICES, f"{path}.json"))
        _download(VOICES, {path: size}, emit, revision=description.parents[path.count("/")].name)
    return description.with_suffix("")


def weight_files(folder: Path) -> list[Path]:
    """The model's weight files, or an empty list if any is missing."""
    for single in WEIGHT_FORMATS:
        if (folder / single).is_file():
            return [folder / single]
        shards = [folder / name for name in _shard_names(folder, single)]
        if shards and all(shard.is_file() for shard in shards):
            return shards
    return []


def read_json(path: Path, default: Any = None) -> Any:
    return json.loads(path.read_bytes()) if path.is_file() else default


def _shard_names(folder: Path, single: str) -> list[str]:
    index = read_json(folder / f"{single}.index.json", {"weight_map": {}})
    return sorted(set(index["weight_map"].values()))


def _on_disk(name: str, folder: Path) -> ModelFiles:
    return ModelFiles(
        name, folder, {str(path.relative_to(folder)): path.stat().st_size for path in weight_files(folder)}
    )


def _cached_folder(choice: ModelChoice) -> Path | None:
    """The model's folder in the cache, if complete. Another program may have fetched only part of it."""
    config = try_to_load_from_cache(choice.model, "config.json")
    if not isinstance(config, str):
        return None
    folder = Path(config).parent
    required = ["tokenizer_config.json", *(["modules.json"] if choice.embeddings else [])]
    complete = (
        weight_files(folder)
        # This is also true for a file that the cache knows the hub does not have.
        and all(try_to_load_from_cache(choice.model, name) for name in required)
        and (not choice.trust_remote_code or any(folder.glob("*.py")) or not _has_custom_code(folder))
    )
    return folder if complete else None


def _has_custom_code(folder: Path) -> bool:
    return any(
        "auto_map" in read_json(folder / f"{name}.json", {}) for name in ("config", "tokenizer_config")
    )


def _from_hub(choice: ModelChoice, emit: Emit) -> ModelFiles:
    name = choice.model
    emit(now(), Progress("downloading"))
    listing = HfApi().model_info(name, timeout=HUB_TIMEOUT_S)
    paths = {file.rfilename for file in listing.siblings or ()}
    single = next((each for each in WEIGHT_FORMATS if paths & {each, f"{each}.index.json"}), None)
    if not single or "config.json" not in paths:
        raise _not_a_model(name)

    at_top = (*SMALL_FILES, "*.py") if choice.trust_remote_code else SMALL_FILES
    for path in sorted(paths):
        if any(fnmatch(path, pattern) for pattern in (SMALL_FOLDERS if "/" in path else at_top)):
            hf_hub_download(name, path)
    for path in {"tokenizer_config.json", "modules.json"} - paths:
        # Requesting a missing file makes the cache record its absence, so the next load needs no network.
        with suppress(errors.EntryNotFoundError, errors.HfHubHTTPError):
            hf_hub_download(name, path)

    folder = Path(hf_hub_download(name, "config.json")).parent
    names = [single] if single in paths else _shard_names(folder, single)
    weights = {path: get_hf_file_metadata(hf_hub_url(name, path)).size or 0 for path in names}
    return ModelFiles(name, folder, weights)


def _download(name: str, sizes: dict[str, int], emit: Emit, revision: str) -> None:
    total = sum(sizes.values())
    finished = furthest = 0

    class ProgressBar(tqdm):
        def __init__(self, *_: Any, initial: int = 0, **__: Any) -> None:
            super().__init__(initial=initial, mininterval=PROGRESS_INTERVAL_S, miniters=1, disable=False)

        def display(self, msg: str | None = None, pos: int | None = None) -> None:
            # The hub may report one file's progress twice: as received and as written.
            nonlocal furthest
            furthest = max(furthest, min(finished + int(self.n), total))
            emit(now(), Progress("downloading", furthest, total))

    for path, size in sizes.items():
        hf_hub_download(name, path, revision=revision, tqdm_class=ProgressBar)
        finished += size


def _not_a_model(name: str) -> LaneError:
    return lane_error(
        f"{name} is not a transformers model: it needs config.json and safetensors or PyTorch weights.",
        "Use the original model. For a GGUF file, serve it with Ollama and race `ollama:MODEL`.",
    )


@contextmanager
def _hub_errors(name: str) -> Iterator[None]:
    try:
        yield
    except LaneError:
        raise
    except Exception as error:
        raise _explain(name, error) from error


def _explain(name: str, error: Exception) -> LaneError:
    status = error.response.status_code if isinstance(error, errors.HfHubHTTPError) else None
    if isinstance(error, errors.GatedRepoError):
        return lane_error(
            f"{name} is gated: its owner must grant you access.",
            "Ask for access on its Hugging Face page, then run `hf auth login` or set HF_TOKEN.",
        )
    if isinstance(error, errors.HFValidationError) or status in (401, 403, 404):
        return lane_error(
            f"{name} is neither a folder nor a model on Hugging Face.",
            "Check the spelling: the form is OWNER/NAME. For a private model, run `hf auth login`.",
        )
    return lane_error(
        f"Could not download {name}: {first_line(error) or type(error).__name__}",
        "Check the network and the free disk space, or give a folder that contains the model.",
    )
