"""The OpenAI-style API of llama-server, LM Studio and vLLM. Each tells its context length its own way."""

from dataclasses import replace
from itertools import groupby
from pathlib import PurePath

from actors.lock.apis.base import Api, Fetch, Installed, Json, Progress, present
from p4proto.config import THINKING_TOKENS
from p4proto.messages.lock import Generate

LM_STUDIO_DEFAULT_CONTEXT = 4096


class OpenAI(Api):
    chat_path = "/v1/chat/completions"
    how_to_start = "Start the server, or correct server.url in config.toml."
    how_to_install = "Have the server offer {name}"

    def __init__(self) -> None:
        self._schemaless: set[tuple[str, str]] = set()  # servers and models

    def list_models(self, fetch: Fetch) -> list[Installed]:
        entries = fetch("/v1/models")["data"]
        models = [_listed(entry) for entry in entries]
        if any(entry.get("max_model_len") for entry in entries):
            return models
        # Asked even if the list gave the context: it is the first page for which llama-server wants its key.
        if "default_generation_settings" in (props := fetch("/props", optional=True)):
            return [_on_llama_server(model, props) for model in models]
        downloads = fetch("/api/v1/models", optional=True).get("models", ())
        return [_on_lm_studio(model, downloads) for model in models]

    def avoid_schema(self, request: Generate) -> bool:
        """LM Studio applies it from the first token, even where the template has opened a thought."""
        is_news = (request.server.url, request.model.name) not in self._schemaless
        self._schemaless.add((request.server.url, request.model.name))
        return is_news

    def chat_body(self, request: Generate) -> Json:
        schema, think, budget = request.reply_schema, request.model.think, request.max_tokens
        if (request.server.url, request.model.name) in self._schemaless:
            schema = None
            if budget and not think:  # it will think unasked
                budget += THINKING_TOKENS
        # Many chat templates refuse two messages in a row from one speaker.
        messages = [
            {"role": role, "content": "\n\n".join(text for _, text in run)}
            for role, run in groupby(request.messages, key=lambda message: message[0])
        ]
        shape = {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}
        return present(
            model=request.model.name,
            messages=messages,
            stream=True,
            stream_options={"include_usage": True},
            max_tokens=budget or None,
            response_format=None if schema is None else shape,
            chat_template_kwargs=None if think is None else {"enable_thinking": think},
            seed=request.seed,
            **request.sampling.model_dump(),
        )

    def read_chunk(self, chunk: Json, progress: Progress) -> tuple[str, str]:
        if timings := chunk.get("timings"):
            progress.cached_tokens = timings.get("cache_n")
            progress.prompt_tokens = timings.get("cache_n", 0) + timings.get("prompt_n", 0)
            progress.output_tokens = timings.get("predicted_n", 0)
            progress.prompt_seconds = timings.get("prompt_ms", 0) / 1000
            progress.generation_seconds = timings.get("predicted_ms", 0) / 1000
        if usage := chunk.get("usage"):
            progress.prompt_tokens = usage.get("prompt_tokens") or 0
            progress.output_tokens = usage.get("completion_tokens") or 0
            details = usage.get("prompt_tokens_details") or {}
            progress.cached_tokens = details.get("cached_tokens", progress.cached_tokens)
        choice = (chunk.get("choices") or [{}])[0]
        progress.done_reason = choice.get("finish_reason") or progress.done_reason
        delta = choice.get("delta") or {}
        for fragment in delta.get("tool_calls") or ():
            _extend_call(progress.tool_calls, fragment)
        return delta.get("reasoning_content") or delta.get("reasoning") or "", delta.get("content") or ""


def _extend_call(calls: list[Json], fragment: Json) -> None:
    """A call arrives in pieces, its arguments as JSON text."""
    if fragment.get("index", len(calls)) >= len(calls):
        calls.append({"function": {"name": "", "arguments": ""}})
    function = calls[min(fragment.get("index", -1), len(calls) - 1)]["function"]
    for key, piece in (fragment.get("function") or {}).items():
        if key in function and piece:
            function[key] = function[key] + piece if isinstance(piece, str) else piece


def _listed(entry: Json) -> Installed:
    name = entry["id"]
    file_names = [PurePath(name).name, PurePath(name).stem] if name.endswith(".gguf") else []
    is_ollama = entry.get("owned_by") == "library"
    return Installed(
        name=name,
        aliases=(*(entry.get("aliases") or ()), *file_names),
        remote=name.endswith((":cloud", "-cloud")),
        context_tokens=entry.get("max_model_len") or (entry.get("meta") or {}).get("n_ctx"),
        can_think=entry.get("owned_by") == "vllm",  # it drops the switch for a template that has none
        caution='Over this API Ollama cuts long prompts silently: set server.api = "ollama".' * is_ollama,
    )


def _on_llama_server(model: Installed, props: Json) -> Installed:
    return replace(
        model,
        context_tokens=props["default_generation_settings"].get("n_ctx") or model.context_tokens,
        can_think="enable_thinking" in props.get("chat_template", ""),
    )


def _on_lm_studio(model: Installed, downloads: list[Json]) -> Installed:
    for download in downloads:
        chats = download.get("type") != "embedding"
        model_facts = replace(model, chats=chats, parameters=download.get("params_string") or "")
        for instance in download.get("loaded_instances") or ():
            if model.name in (instance["id"], download["key"]):
                return replace(model_facts, loaded=True, context_tokens=instance["config"]["context_length"])
        if model.name == download.get("key"):
            # It will be loaded with a context that no page tells, and a longer prompt may be cut silently.
            context = min(download["max_context_length"], LM_STUDIO_DEFAULT_CONTEXT)
            caution = (
                f"{model.name} is not loaded, so P4 counts on only {context} tokens of context. "
                f"For more, run `lms load {model.name} --context-length 32768`."
            )
            return replace(model_facts, context_tokens=context, caution=caution)
    return model
