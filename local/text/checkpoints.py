"""What transformers will make of a checkpoint, worked out from its config before the weights are fetched."""

from copy import deepcopy
from typing import Any, Literal

import torch
import transformers
from transformers.utils.import_utils import is_kernels_available

from ...common.text import first_line
from ...providers.errors import lane_error
from ..worker.messages import ModelChoice


def model_class(choice: ModelChoice, config: Any) -> Any:
    """The class that loads the model. A vision model that is given no image is a text model."""
    if choice.embeddings:
        return transformers.AutoModel
    own_classes = getattr(config, "auto_map", None) or ()
    if "AutoModelForCausalLM" in own_classes or type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING:
        return transformers.AutoModelForCausalLM
    if type(config) in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING and not config.is_encoder_decoder:
        return transformers.AutoModelForImageTextToText
    raise lane_error(
        f"{choice.model} is a {config.model_type} model, which transformers does not run as a chat model.",
        "Pick a decoder-only model. If it embeds text, race it as `local/embeddings:MODEL`.",
    )


def plan_quantization(name: str, config: Any, device: str) -> Literal["kept", "undone"] | None:
    """Whether a quantised model will stay so. If it cannot, `config` is changed to ask for full weights."""
    if not (stored := getattr(config, "quantization_config", None)):
        return None
    # Imported late, since most models would wait for it in vain.
    from transformers.quantizers.auto import AutoHfQuantizer

    if not AutoHfQuantizer.supports_quant_method(stored):
        return None
    try:
        quantizer: Any = AutoHfQuantizer.from_config(stored, pre_quantized=True)
        settings = quantizer.quantization_config
        # FP8 and MXFP4 need a GPU and the `kernels` package. FP8 would miss that only at its first step.
        if hasattr(settings, "dequantize") and not (device.startswith("cuda") and is_kernels_available()):
            settings.dequantize = True
        quantizer.validate_environment(device_map={"": torch.device(device)}, weights_only=True)
    except (ImportError, RuntimeError) as error:
        raise lane_error(
            f"{name} is quantised in a way that cannot run here: {first_line(error)}",
            "Install what it needs, or pick the model's original weights.",
        ) from error
    if not getattr(settings, "dequantize", False):
        return "kept"
    config.quantization_config = stored | {"dequantize": True}
    return "undone"


def unpacked_parameters(auto_class: Any, config: Any, trust_remote_code: bool) -> int:
    with torch.device("meta"):
        return auto_class.from_config(deepcopy(config), trust_remote_code=trust_remote_code).num_parameters()
