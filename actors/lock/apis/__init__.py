"""The server APIs, by the name that `server.api` gives them."""

from actors.lock.apis.base import Api
from actors.lock.apis.ollama import Ollama
from actors.lock.apis.openai import OpenAI

APIS: dict[str, type[Api]] = {
    "ollama": Ollama,
    "openai": OpenAI,
}
