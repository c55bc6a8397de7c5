"""Tiny random models, made with no download. torch is imported only when one is made."""

from pathlib import Path

WORDS = (
    "the sky is blue because air scatters short waves of light more than long ones and so a red sun sets "
    "over green hills while small birds sing to every quiet river that runs down from cold white mountains"
)
SPECIAL_TOKENS = ["<|end|>", "<|system|>", "<|user|>", "<|assistant|>"]
TEMPLATE = (
    "{% for message in messages %}<|{{ message.role }}|>{{ message.content }}<|end|>{% endfor %}"
    "{% if add_generation_prompt %}<|assistant|>{% endif %}"
)
SHAPE = {
    "vocab_size": 421,
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 8192,
    "tie_word_embeddings": False,
    "bos_token_id": None,
    "pad_token_id": None,
    "eos_token_id": 0,
}
ROPE = {"rope_theta": 500.0, "factor": 8.0}
LLAMA3 = {"rope_type": "llama3", "low_freq_factor": 1.0, "high_freq_factor": 4.0}
WINDOWED = {"use_sliding_window": True, "sliding_window": 9, "max_window_layers": 1}
VARIANTS = {
    "llama": ("llama", {}),
    "tied head": ("llama", {"tie_word_embeddings": True}),
    "no grouped queries": ("llama", {"num_key_value_heads": 4}),
    "three heads per KV head": ("llama", {"hidden_size": 96, "num_attention_heads": 6}),
    "llama3 rope": ("llama", {"rope_parameters": ROPE | LLAMA3 | {"original_max_position_embeddings": 32}}),
    "linear rope": ("llama", {"rope_parameters": ROPE | {"rope_type": "linear"}}),
    "yarn": (
        "qwen2",
        {"rope_parameters": ROPE | {"rope_type": "yarn", "original_max_position_embeddings": 1024}},
    ),
    "mistral": ("mistral", {"sliding_window": None}),
    "mistral window": ("mistral", {"sliding_window": 21}),
    "qwen2": ("qwen2", {}),
    "qwen2 window": ("qwen2", WINDOWED),
    "qwen3": ("qwen3", {"head_dim": 32}),
}
SLIDING = {"head_dim": 16, "sliding_window": 9, "layer_types": ["sliding_attention", "full_attention"]}
LONG_ROPE = {"rope_type": "longrope", "short_factor": [1.0] * 8, "long_factor": [3.0] * 8}
# Families that run through transformers, with what is unusual in each switched on.
OTHERS = {
    "gemma3_text": SLIDING,
    "gemma4_text": SLIDING
    | {"num_hidden_layers": 3, "layer_types": [*SLIDING["layer_types"], "full_attention"]}
    | {"num_kv_shared_layers": 1, "global_head_dim": 32, "vocab_size_per_layer_input": 421},
    "phi3": {"original_max_position_embeddings": 256, "rope_parameters": ROPE | LONG_ROPE},
    "qwen3_5_text": {"head_dim": 16, "layer_types": ["linear_attention", "full_attention"]}
    | {"linear_key_head_dim": 16, "linear_value_head_dim": 16},
    "gpt_oss": SLIDING | {"num_local_experts": 4, "num_experts_per_tok": 2},
    "lfm2": {"layer_types": ["conv", "full_attention"]},
}


def tiny_tokenizer(template: str | None = TEMPLATE):
    """A tokenizer with one token for each of WORDS after a space, and byte tokens for everything else."""
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
    from transformers import PreTrainedTokenizerFast

    core = Tokenizer(models.BPE())
    core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        special_tokens=SPECIAL_TOKENS, initial_alphabet=alphabet, show_progress=False
    )
    core.train_from_iterator([f" {WORDS}"], trainer)
    return PreTrainedTokenizerFast(tokenizer_object=core, eos_token="<|end|>", chat_template=template)


def tiny_network(family: str = "llama", **changes):
    """A causal model with every weight random, norms and biases too."""
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM

    torch.manual_seed(0)
    network = AutoModelForCausalLM.from_config(AutoConfig.for_model(family, **SHAPE | changes)).eval()
    with torch.no_grad():
        for name, weight in network.named_parameters():
            weight.normal_(mean=float("norm" in name), std=0.12)
    return network


def loaded_weights(network, device, dtype):
    """A Llama-family network's weights as the tuned decoders take them."""
    from streamrace.local.decoders.llama_weights import Weights, read_shape

    tied = network.config.tie_word_embeddings
    return Weights(read_shape(network.config), network.state_dict().__getitem__, tied).load(device, dtype)


def tiny_chat_model(folder: Path, family: str = "llama", template: str | None = TEMPLATE, **changes) -> Path:
    """Saves a chat model whose greedy output is one of WORDS per token, up to the token cap."""
    import torch

    tokenizer = tiny_tokenizer(template)
    network = tiny_network(family, **{"vocab_size": len(tokenizer)} | changes)
    silent = torch.ones(network.config.vocab_size, dtype=torch.bool)
    silent[tokenizer.encode(f" {WORDS}")] = False
    with torch.no_grad():
        network.get_output_embeddings().weight[silent] = 0
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return Path(folder)
