"""The table of vendors. A vendor that speaks a known protocol needs a row here and no code."""

import re
from functools import partial
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

MediaKind = Literal["image", "audio", "video", "pdf"]
ALL_MEDIA: tuple[MediaKind, ...] = ("image", "audio", "video", "pdf")
FEATURES = (
    *("strict", "forced_tool_choice", "json_object", "json_schema", "json_with_tools"),
    *("tool_messages", "late_system", "speaker_names"),
)
"""What a vendor may lack, other than whole settings."""


class RejectedSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Settings that some of a vendor's models reject, and that are therefore omitted for them."""

    models: str
    """A regular expression, searched for in the model's name."""
    settings: tuple[str, ...]
    when: Literal["always", "effort_given", "unless_effort_none", "temperature_given"] = "always"


class Vendor(msgspec.Struct, frozen=True, kw_only=True):
    """One row of the table. The field names are also the keys of `[vendors.NAME]` in a config file."""

    base_url: str = ""
    """May contain `{name}` placeholders, which `blanks` fills."""
    base_url_env: tuple[str, ...] = ()
    base_path: str = ""
    """Added to an address that has no path of its own."""
    blanks: dict[str, tuple[str, ...]] = {}
    """For each placeholder in `base_url`, the environment variables that can fill it."""
    hosts: tuple[str, ...] = ()
    """Other hosts that may receive the key, over TLS. A `*` matches within one DNS label."""
    key_env: tuple[str, ...] = ()
    key_required: bool = True
    key_header: str = "Authorization"
    token_env: tuple[str, ...] = ()
    """Bearer tokens, used when no key is set."""
    protocol: str = "openai"
    """A family in `protocols/registry.py`."""
    platform: Literal["azure", "vertex"] | None = None
    """A cloud platform with its own URL layout for the protocol."""
    default_api: str = "chat"
    api_by_model: dict[str, str] = {}
    """API to regular expression. The first one found in the model's name overrides `default_api`."""
    tools_need_responses: str = ""
    """A regular expression for the models that take tools only over Responses. Others may prove to."""
    aliases: tuple[str, ...] = ()
    bare_models: str = ""
    """A regular expression. A model name that starts with a match needs no `provider:` prefix."""
    price_id: str | None = None
    """The vendor's id in genai-prices."""
    price_id_by_host: dict[str, str] = {}
    """For those of its hosts that have prices of their own."""
    warm_path: str | None = None
    headers: dict[str, str] = {}
    extra_body: dict[str, Any] = {}
    renamed: dict[str, str] = {}
    """Maps standard chat request fields to this vendor's names for them."""
    thinking_off: dict[str, Any] = {}
    """Chat fields to send in place of `reasoning_effort = "none"`."""
    assistant_fields: dict[str, Any] = {}
    """Chat fields that each of the assistant's earlier messages must have."""
    ask_usage: bool = True
    """Send `stream_options.include_usage`."""
    takes_ignore_eos: bool = False
    attachments: tuple[MediaKind, ...] = ALL_MEDIA
    audio_part: Literal["input_audio", "audio_url", "data_uri", "bare"] = "input_audio"
    pdf_part: Literal["file", "document_url"] = "file"
    unsupported: tuple[str, ...] = ()
    """Settings to leave out; also the `FEATURES` that it lacks."""
    refusals: tuple[RejectedSettings, ...] = ()
    tiers: dict[str, Annotated[int, Meta(ge=1)]] = {}
    """The models that `auto` chooses from, with the context size of each in tokens."""

    def claims(self, model: str) -> bool:
        return bool(self.bare_models and re.match(self.bare_models, model))

    def model_for(self, model: str, tokens: int) -> str:
        """The model itself or, for `auto`, the smallest whose context holds this many tokens."""
        by_size = sorted(self.tiers, key=self.tiers.__getitem__) if model == "auto" else []
        return next(
            (each for each in by_size if self.tiers[each] >= tokens), by_size[-1] if by_size else model
        )


# The efforts that each model takes are in thinking.py, because they are the same whoever serves it.
_PENALTIES = ("presence_penalty", "frequency_penalty")
_SAMPLING = ("temperature", "top_p", *_PENALTIES, "logit_bias", "logprobs")
_OPENAI_REJECTS = (
    RejectedSettings(r"^(o\d|gpt-5($|-(?!chat))|gpt-5\.[5-9]|gpt-[6-9])", _SAMPLING, "unless_effort_none"),
    RejectedSettings(r"^gpt-5\.([1-4]-(pro|chat)|1-codex)", _SAMPLING),
    RejectedSettings(r"^gpt-5\.[1-4]", _SAMPLING, "effort_given"),
    RejectedSettings(r"^(o[3-9]|gpt-[5-9])", ("stop",)),
    RejectedSettings(r"^(ft:)?(gpt-([34]|audio|5-(chat|search))|chatgpt)", ("reasoning_effort",)),
)
_CLAUDE_REJECTS = (
    RejectedSettings(r"claude-(opus-4-[7-9]|[a-z]+-[5-9])", ("temperature", "top_p")),
    RejectedSettings(r"claude", ("temperature", "top_p"), "effort_given"),
    RejectedSettings(r"claude-[a-z]+-4-[156](?!\d)", ("top_p",), "temperature_given"),
    RejectedSettings(r"claude-(v2|instant|3|[a-z]+-4(-0|-\d{8}|@|$))", ("json_schema",)),
)
# Some refuse JSON output beside tools. Worse, the servers that people run obey it, and so never make a call.
_JSON_OR_TOOLS = ("json_with_tools",)
_OLDER_GEMINI = RejectedSettings(r"gemini-[12]|gemma", _JSON_OR_TOOLS)
# These take the settings and then ignore them, so they are reported as dropped.
_GEMINI_IGNORES = RejectedSettings(r"gemini-(3\.[6-9]-flash|[4-9])", ("temperature", "top_p"))
_THINKING_DISABLED = {"thinking": {"type": "disabled"}}
# While thinking, these models refuse an earlier reply without its reasoning. Kimi refuses an empty one too.
_BLANK_REASONING = {"reasoning_content": " "}
_COMPLETION_TOKENS = {"max_tokens": "max_completion_tokens"}
_OPENAI_APIS = {"realtime": r"realtime", "live": r"^gpt-live-\d", "embeddings": r"^text-embedding-"}
_GEMINI_APIS = {"live": r"-live(-|$)|native-audio"}
_SelfHosted = partial(Vendor, key_required=False, takes_ignore_eos=True, unsupported=_JSON_OR_TOOLS)

PRESETS: dict[str, Vendor] = {
    "openai": Vendor(
        base_url="https://api.openai.com/v1",
        base_url_env=("OPENAI_BASE_URL", "OPENAI_API_BASE"),
        hosts=("*.api.openai.com",),
        key_env=("OPENAI_API_KEY",),
        default_api="responses",
        api_by_model={
            **_OPENAI_APIS,
            "completions": r"^(ft:)?(gpt-3\.5-turbo-instruct|davinci-|babbage-)",
            "chat": r"^gpt-.*(audio|search)",
        },
        aliases=("gpt",),
        bare_models=r"(ft:)?(gpt-(?!oss)|chatgpt-|o\d(-|$)|davinci-|babbage-)|text-embedding-",
        price_id="openai",
        renamed=_COMPLETION_TOKENS,
        attachments=("image", "audio", "pdf"),
        refusals=_OPENAI_REJECTS,
    ),
    "azure": Vendor(
        base_url_env=("AZURE_OPENAI_ENDPOINT",),
        hosts=("*.openai.azure.com", "*.cognitiveservices.azure.com", "*.services.ai.azure.com"),
        key_env=("AZURE_OPENAI_API_KEY",),
        key_header="api-key",
        token_env=("AZURE_OPENAI_AD_TOKEN",),
        platform="azure",
        api_by_model=_OPENAI_APIS,
        tools_need_responses=r"gpt-(5\.[5-9]|[6-9](?!\d))",
        price_id="azure",
        renamed=_COMPLETION_TOKENS,
        attachments=("image", "audio", "pdf"),
        refusals=_OPENAI_REJECTS,
    ),
    "anthropic": Vendor(
        base_url="https://api.anthropic.com",
        base_url_env=("ANTHROPIC_BASE_URL",),
        key_env=("ANTHROPIC_API_KEY",),
        key_header="x-api-key",
        protocol="anthropic",
        bare_models=r"claude-",
        price_id="anthropic",
        refusals=_CLAUDE_REJECTS,
    ),
    "gemini": Vendor(
        base_url="https://generativelanguage.googleapis.com",
        base_url_env=("GOOGLE_GEMINI_BASE_URL",),
        key_env=("GOOGLE_API_KEY", "GEMINI_API_KEY", "GOOGLE_GEMINI_API_KEY"),
        key_header="x-goog-api-key",
        protocol="gemini",
        api_by_model=_GEMINI_APIS,
        aliases=("google",),
        bare_models=r"gemini-",
        price_id="google",
        unsupported=_PENALTIES,
        refusals=(
            _GEMINI_IGNORES,
            RejectedSettings(r"gemini-3\.5-flash", _GEMINI_IGNORES.settings),
            _OLDER_GEMINI,
        ),
    ),
    "vertex": Vendor(
        base_url="https://{location}-aiplatform.googleapis.com"
        "/v1/projects/{project}/locations/{location}/publishers/google",
        blanks={"project": ("GOOGLE_CLOUD_PROJECT", "GCP_PROJECT"), "location": ("GOOGLE_CLOUD_LOCATION",)},
        hosts=("aiplatform.googleapis.com", "*-aiplatform.googleapis.com", "aiplatform.*.rep.googleapis.com"),
        token_env=("GOOGLE_OAUTH_ACCESS_TOKEN",),
        protocol="gemini",
        platform="vertex",
        api_by_model=_GEMINI_APIS,
        price_id="google",
        refusals=(
            _GEMINI_IGNORES,
            RejectedSettings(r"gemini-(3\.5-flash-lite|3\.[6-9]|[4-9]|3.*image|nano|helium)", _PENALTIES),
            _OLDER_GEMINI,
        ),
    ),
    "cohere": Vendor(
        base_url="https://api.cohere.com",
        base_url_env=("CO_API_URL",),
        hosts=("api.cohere.ai",),
        key_env=("CO_API_KEY", "COHERE_API_KEY"),
        protocol="cohere",
        api_by_model={"embeddings": r"^embed-"},
        bare_models=r"command(-|$)|embed-",
        price_id="cohere",
        unsupported=_JSON_OR_TOOLS,
    ),
    "cloudflare": Vendor(
        base_url="https://api.cloudflare.com/client/v4/accounts/{account}/ai",
        blanks={"account": ("CLOUDFLARE_ACCOUNT_ID", "CF_ACCOUNT_ID")},
        key_env=("CLOUDFLARE_API_TOKEN", "CF_API_KEY"),
        protocol="cloudflare",
        bare_models=r"@(cf|hf)/",
        price_id="cloudflare",
        assistant_fields={"content": ""},
    ),
    "bedrock": Vendor(
        base_url="https://bedrock-runtime.{region}.amazonaws.com",
        blanks={"region": ("AWS_REGION", "AWS_DEFAULT_REGION")},
        hosts=("bedrock-runtime.[a-z][a-z]-*.amazonaws.com",),
        key_env=("AWS_BEARER_TOKEN_BEDROCK",),
        protocol="bedrock",
        price_id="aws",
        warm_path="/async-invoke",
        refusals=(*_CLAUDE_REJECTS, RejectedSettings(r"claude-(opus-4-1|fable-5)", ("json_schema",))),
    ),
    "ollama": Vendor(
        base_url="http://127.0.0.1:11434",
        base_url_env=("OLLAMA_HOST",),
        hosts=("ollama.com",),
        key_env=("OLLAMA_API_KEY",),
        key_required=False,
        protocol="ollama",
        unsupported=_JSON_OR_TOOLS,
    ),
    "groq": Vendor(
        base_url="https://api.groq.com/openai/v1",
        key_env=("GROQ_API_KEY",),
        price_id="groq",
        renamed=_COMPLETION_TOKENS,
        ask_usage=False,
        attachments=("image",),
        unsupported=("logit_bias", "logprobs", *_JSON_OR_TOOLS),
    ),
    "cerebras": Vendor(
        base_url="https://api.cerebras.ai/v1",
        key_env=("CEREBRAS_API_KEY",),
        price_id="cerebras",
        warm_path="/tcp_warming",
        ask_usage=False,
        unsupported=("logit_bias", *_JSON_OR_TOOLS),
    ),
    "together": Vendor(
        base_url="https://api.together.xyz/v1",
        hosts=("api.together.ai", "api-inference.together.ai"),
        key_env=("TOGETHER_API_KEY",),
        price_id="together",
        ask_usage=False,
    ),
    "fireworks": Vendor(
        base_url="https://api.fireworks.ai/inference/v1",
        key_env=("FIREWORKS_API_KEY",),
        price_id="fireworks",
        extra_body={"perf_metrics_in_response": True},
        takes_ignore_eos=True,
        audio_part="audio_url",
        unsupported=_JSON_OR_TOOLS,
    ),
    "mistral": Vendor(
        base_url="https://api.mistral.ai/v1",
        key_env=("MISTRAL_API_KEY",),
        api_by_model={"embeddings": r"-embed(-|$)"},
        bare_models=r"(mistral|ministral|magistral|codestral|pixtral)-[^:]*$",
        price_id="mistral",
        renamed={"seed": "random_seed"},
        ask_usage=False,
        attachments=("image", "audio", "pdf"),
        audio_part="bare",
        pdf_part="document_url",
        unsupported=("logit_bias", "speaker_names"),
    ),
    "deepseek": Vendor(
        base_url="https://api.deepseek.com",
        key_env=("DEEPSEEK_API_KEY",),
        bare_models=r"deepseek-(chat|reasoner|flash|v\d[\d.]*-(flash|pro))$",
        price_id="deepseek",
        assistant_fields=_BLANK_REASONING,
        thinking_off=_THINKING_DISABLED,
        ask_usage=False,
        unsupported=("json_schema",),
    ),
    "openrouter": Vendor(
        base_url="https://openrouter.ai/api/v1", key_env=("OPENROUTER_API_KEY",), price_id="openrouter"
    ),
    "xai": Vendor(
        base_url="https://api.x.ai/v1",
        key_env=("XAI_API_KEY",),
        bare_models=r"grok-",
        price_id="x-ai",
        refusals=(
            RejectedSettings(r"^grok-([4-9]|build|latest)", _PENALTIES),
            RejectedSettings(r"^grok-(?!4\.20.*non-reasoning)", ("stop",)),
            RejectedSettings(r"^grok-(4\.20|code|build-0)", ("reasoning_effort",)),
        ),
    ),
    "sambanova": Vendor(
        base_url="https://api.sambanova.ai/v1", key_env=("SAMBANOVA_API_KEY",), unsupported=("strict",)
    ),
    "perplexity": Vendor(
        base_url="https://api.perplexity.ai/v1",
        key_env=("PERPLEXITY_API_KEY",),
        default_api="responses",
        price_id="perplexity",
    ),
    "deepinfra": Vendor(base_url="https://api.deepinfra.com/v1/openai", key_env=("DEEPINFRA_API_KEY",)),
    "nvidia": Vendor(
        base_url="https://integrate.api.nvidia.com/v1", key_env=("NVIDIA_API_KEY",), audio_part="audio_url"
    ),
    "huggingface": Vendor(base_url="https://router.huggingface.co/v1", key_env=("HF_TOKEN",)),
    "databricks": Vendor(
        base_url_env=("DATABRICKS_HOST",),
        base_path="/serving-endpoints",
        hosts=("*.cloud.databricks.com", "*.*.gcp.databricks.com", "*.*.azuredatabricks.net"),
        key_env=("DATABRICKS_TOKEN",),
        price_id="databricks",
        ask_usage=False,
    ),
    "baseten": Vendor(
        base_url="https://inference.baseten.co/v1",
        hosts=("*.api.baseten.co",),
        key_env=("BASETEN_API_KEY",),
        price_id="baseten",
    ),
    "ovh": Vendor(
        base_url="https://oai.endpoints.kepler.ai.cloud.ovh.net/v1",
        hosts=("*.endpoints.kepler.ai.cloud.ovh.net",),
        key_env=("OVHCLOUD_API_KEY", "OVH_AI_ENDPOINTS_API_KEY"),
        aliases=("ovhcloud",),
        price_id="ovhcloud",
    ),
    "moonshot": Vendor(
        base_url="https://api.moonshot.ai/v1",
        hosts=("api.moonshot.cn",),
        key_env=("MOONSHOT_API_KEY",),
        aliases=("kimi",),
        bare_models=r"(moonshot|kimi)-[^:]*$",
        price_id="moonshotai",
        assistant_fields=_BLANK_REASONING,
        thinking_off=_THINKING_DISABLED,
        refusals=(
            RejectedSettings(r"^kimi-k(2\.[5-9]|[3-9])", ("temperature",)),
            RejectedSettings(r"^kimi-k2\.7", ("reasoning_effort",)),
        ),
        tiers={"kimi-k2.6": 262_144, "kimi-k3": 1_048_576},
    ),
    "stepfun": Vendor(
        base_url="https://api.stepfun.com/v1",
        key_env=("STEPFUN_API_KEY",),
        aliases=("step",),
        bare_models=r"step-\d",
        tiers={"step-3.7-flash": 256_000, "step-5-preview": 1_000_000},
    ),
    "zhipu": Vendor(
        base_url="https://open.bigmodel.cn/api/paas/v4",
        hosts=("api.z.ai",),
        key_env=("ZHIPU_API_KEY", "ZAI_API_KEY"),
        aliases=("zhipuai",),
        price_id="zhipuai",
        price_id_by_host={"api.z.ai": "zai"},
        thinking_off=_THINKING_DISABLED,
        unsupported=("json_schema",),
    ),
    "siliconflow": Vendor(
        base_url="https://api.siliconflow.cn/v1",
        hosts=("api.siliconflow.com",),
        key_env=("SILICONFLOW_API_KEY",),
        aliases=("siliconcloud",),
    ),
    "internlm": Vendor(
        base_url="https://chat.intern-ai.org.cn/api/v1", key_env=("INTERNLM_API_KEY",), aliases=("puyu",)
    ),
    # XI_API_KEY would be the natural name, but people keep their ElevenLabs key in it.
    "xi-api": Vendor(base_url="https://api.xi-ai.cn/v1", key_env=("XI_AI_API_KEY",)),
    "dashscope": Vendor(
        base_url="https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
        hosts=("dashscope.aliyuncs.com", "dashscope-us.aliyuncs.com", "*.*.maas.aliyuncs.com"),
        key_env=("DASHSCOPE_API_KEY",),
        audio_part="data_uri",
    ),
    "vllm": _SelfHosted(
        base_url="http://localhost:8000/v1", key_env=("VLLM_API_KEY",), audio_part="audio_url"
    ),
    "sglang": _SelfHosted(
        base_url="http://localhost:30000/v1", key_env=("SGLANG_API_KEY",), audio_part="audio_url"
    ),
    "llamacpp": _SelfHosted(
        base_url="http://localhost:8080/v1", key_env=("LLAMA_API_KEY",), aliases=("llama.cpp", "llama-cpp")
    ),
    "lmstudio": Vendor(
        base_url="http://localhost:1234/v1",
        key_env=("LMSTUDIO_API_KEY",),
        key_required=False,
        aliases=("lm-studio",),
    ),
    "mlc": Vendor(
        base_url="http://localhost:8000/v1",
        key_required=False,
        aliases=("mlc-llm",),
        unsupported=("forced_tool_choice",),
    ),
}
