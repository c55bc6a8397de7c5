"""Embedding models, pooled and normalised as their sentence-transformers files specify."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from ...providers.conversation import gathered, text_to_embed
from ...providers.errors import lane_error
from ...providers.events import Embedding, End, Facts, Ready, ServerTimings, Usage
from ...providers.lane import Emit, now
from ...providers.request import Passage, Request, asking, bad_request
from ..devices import Placement
from ..hub import read_json
from .prompt import tokenize_passage

Stage = Callable[[Tensor], Tensor]

# Keyed by a mode's name and its flag in older files. Several modes are concatenated in this order.
POOLINGS: dict[tuple[str, str], Stage] = {
    ("cls", "cls_token"): lambda states: states[0],
    ("max", "max_tokens"): lambda states: states.amax(0),
    ("mean", "mean_tokens"): lambda states: states.mean(0),
    ("mean_sqrt_len_tokens", "mean_sqrt_len_tokens"): lambda states: states.sum(0) / len(states) ** 0.5,
    ("weightedmean", "weightedmean_tokens"): lambda states: _weighted_by_position(states),
    ("lasttoken", "lasttoken"): lambda states: states[-1],
}


class EmbeddingModel:
    def __init__(self, model: Any, tokenizer: Any, placement: Placement, context: int, folder: Path) -> None:
        self.placement = placement
        self._model = model
        self._tokenizer = tokenizer
        config = read_json(folder / "sentence_bert_config.json", {})
        self._context = config.get("max_seq_length") or min(context, tokenizer.model_max_length)
        self._lower_case = config.get("do_lower_case", False)
        self._stages = read_stages(folder)
        self._vocabulary = model.get_input_embeddings().num_embeddings
        self._dimensions = len(self._embed([0]))

    def warm_up(self, threads: int) -> None:
        self.prepare(Request(asking("Warm.")), threads, lambda at, event: None, lambda: False)()

    def prepare(
        self, request: Request, threads: int, emit: Emit, cancelled: Callable[[], bool]
    ) -> Callable[[], None]:
        request = gathered(request)
        passages = request.inputs or (text_to_embed(request),)
        inputs = [self._tokens(passage) for passage in passages]
        count = sum(map(len, inputs))
        if (request.dimensions or 0) > self._dimensions:
            raise bad_request(
                "dimensions", f"This model has only {self._dimensions} dimensions.", "Ask for fewer."
            )
        torch.set_num_threads(threads)
        dropped = tuple(name for name in request.settings.given() if name != "max_tokens")
        shown = {"input": request.inputs or passages[0]}
        emit(now(), Ready(self.placement.label, self.placement.device, shown, dropped))

        def embed() -> None:
            at = began = now()
            emit(began, Usage(input_tokens=count, source="tokenizer"))
            for tokens in inputs:
                if cancelled():
                    return
                vector = _truncate(self._embed(tokens), request.dimensions)
                at = now()
                if not vector.isfinite().all():
                    raise self.placement.overflow()
                emit(at, Embedding(tuple(vector.tolist())))
            emit(at, Facts({"prefill_tokens_per_s": round(count / (at - began), 1)}))
            emit(at, ServerTimings(total_ms=(at - began) * 1000))
            emit(at, End())

        return embed

    def _tokens(self, passage: Passage) -> list[int]:
        if isinstance(passage, str) and self._lower_case:
            passage = passage.lower()
        tokens = tokenize_passage(self._tokenizer, passage, self._vocabulary)
        if len(tokens) > self._context:
            message = f"The text is {len(tokens):,} tokens, and this model reads at most {self._context:,}."
            raise bad_request("prompt", message, "Shorten the text, or pick a model with a longer context.")
        return tokens

    @torch.inference_mode()
    def _embed(self, tokens: list[int]) -> Tensor:
        ids = torch.tensor([tokens], device=self._model.device)
        states = self._model(input_ids=ids, attention_mask=torch.ones_like(ids)).last_hidden_state
        values = states[0].float().cpu()
        for stage in self._stages:
            values = stage(values)
        return values


def _truncate(vector: Tensor, dimensions: int | None) -> Tensor:
    """Keep the first `dimensions` values and restore the norm, so that a unit vector stays one."""
    return functional.normalize(vector[:dimensions], dim=-1) * vector.norm() if dimensions else vector


def read_stages(folder: Path) -> list[Stage]:
    """The stages that run after the transformer. The default is mean pooling."""
    stages: list[Stage] = []
    for module in read_json(folder / "modules.json", []):
        kind, directory = module["type"].rpartition(".")[2], folder / module["path"]
        if kind == "Pooling":
            stages.append(_pooling(read_json(directory / "config.json")))
        elif kind == "Dense":
            stages.append(_dense(directory))
        elif kind == "Normalize":
            stages.append(lambda vector: functional.normalize(vector, dim=-1))
        elif kind != "Transformer":
            message = f"This model has a {kind} stage, which a local lane cannot run."
            raise lane_error(message, "Serve it at an OpenAI-compatible address, and race that.")
    return stages or [POOLINGS["mean", "mean_tokens"]]


def _pooling(config: dict[str, Any]) -> Stage:
    named = config.get("pooling_mode") or ()
    modes = [named] if isinstance(named, str) else named
    chosen = [
        pool for (mode, flag), pool in POOLINGS.items() if mode in modes or config.get(f"pooling_mode_{flag}")
    ]
    return lambda states: torch.cat([pool(states) for pool in chosen])


def _dense(directory: Path) -> Stage:
    weights = {name: tensor.float() for name, tensor in load_file(directory / "model.safetensors").items()}
    weight, bias = weights["linear.weight"], weights.get("linear.bias")
    class_name = read_json(directory / "config.json")["activation_function"].rpartition(".")[2]
    activation = getattr(torch.nn, class_name)()
    return lambda vector: activation(functional.linear(vector, weight, bias))


def _weighted_by_position(states: Tensor) -> Tensor:
    weights = torch.arange(1.0, len(states) + 1)
    return weights @ states / weights.sum()
