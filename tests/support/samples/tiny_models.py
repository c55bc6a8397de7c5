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

    shape = {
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
    torch.manual_seed(0)
    network = AutoModelForCausalLM.from_config(AutoConfig.for_model(family, **shape | changes)).eval()
    with torch.no_grad():
        for name, weight in network.named_parameters():
            weight.normal_(mean=float("norm" in name), std=0.12)
    return network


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
