"""Ollama's own API, which alone lets a request set the context and forbid silent truncation."""

from dataclasses import replace

from actors.lock.apis.base import Api, Fetch, Installed, Json, Progress, present
from p4proto.messages.lock import Generate

KEEP_ALIVE = "30m"  # the default of five minutes is shorter than some test suites
REMEMBERED_MODELS = 64


class Ollama(Api):
    chat_path = "/api/chat"
    how_to_start = "Start it with `ollama serve`, or set OLLAMA_HOST or server.url in config.toml."
    how_to_install = "Install it with `ollama pull {name}`"

    def __init__(self) -> None:
        self._described: dict[Installed, Installed] = {}  # /api/show reads the model's file each time

    def list_models(self, fetch: Fetch) -> list[Installed]:
        return [
            Installed(
                name=entry["name"],
                digest=entry.get("digest", ""),
                parameters=(entry.get("details") or {}).get("parameter_size", ""),
                remote=bool(entry.get("remote_host")) or entry["name"].endswith((":cloud", "-cloud")),
            )
            for entry in fetch("/api/tags")["models"] or ()
        ]

    def describe(self, model: Installed, fetch: Fetch) -> Installed:
        if described := self._described.get(model):
            return described
        shown = fetch("/api/show", {"model": model.name})
        facts, capabilities = shown.get("model_info") or {}, shown.get("capabilities") or ["completion"]
        described = replace(
            model,
            chats="completion" in capabilities,
            remote=model.remote or bool(shown.get("remote_host")),
            context_tokens=facts.get(f"{facts.get('general.architecture')}.context_length"),
            can_think="thinking" in capabilities,
        )
        if model.digest and len(self._described) < REMEMBERED_MODELS:
            self._described[model] = described
        return described

    def version(self, fetch: Fetch) -> str:
        return str(fetch("/api/version", optional=True).get("version", ""))

    def chat_body(self, request: Generate) -> Json:
        options = present(
            num_ctx=request.model.context_tokens,
            num_predict=request.max_tokens or None,
            seed=request.seed,
            **request.sampling.model_dump(),
        )
        return present(
            model=request.model.name,
            messages=[{"role": role, "content": text} for role, text in request.messages],
            stream=True,
            format=request.reply_schema,
            think=request.model.think,
            truncate=False,
            shift=False,
            keep_alive=KEEP_ALIVE,
            options=options,
        )

    def read_chunk(self, chunk: Json, progress: Progress) -> tuple[str, str]:
        message = chunk.get("message") or {}
        progress.tool_calls += message.get("tool_calls") or ()
        if chunk.get("done"):
            progress.done_reason = chunk.get("done_reason") or "stop"
            progress.prompt_tokens = chunk.get("prompt_eval_count", 0)
            progress.output_tokens = chunk.get("eval_count", 0)
            progress.load_seconds = chunk.get("load_duration", 0) / 1e9
            if "eval_duration" in chunk:
                progress.prompt_seconds = chunk.get("prompt_eval_duration", 0) / 1e9
                progress.generation_seconds = chunk["eval_duration"] / 1e9
        return message.get("thinking") or "", message.get("content") or ""
