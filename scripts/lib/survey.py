"""What the quickstart needs to know. Run it with a Python that has P4.

survey.py server    exits 0 if Ollama answers where P4 would look for it
survey.py model     exits 0 if that Ollama has a chat model large enough to do a task
survey.py download  prints the library model that suits this machine's memory, and its size in GB
"""

import os
import sys

import psutil

from actors.common.endpoint import locate_server
from actors.lock.apis.ollama import Ollama
from actors.lock.choice import billions_of, choose
from actors.lock.connection import Call, NetworkError, new_client
from p4proto.config import DEFAULT_MODELS, Server
from p4proto.errors import P4Error
from p4proto.messages.lock import Choose, Wanted

# GiB of memory that leave room for a 32,768-token context, the model, and GB to download.
LIBRARY = [(30, DEFAULT_MODELS["coding"], 19), (11, "qwen2.5-coder:7b", 4.7), (0, "qwen2.5-coder:1.5b", 1)]


def main(question: str) -> bool:
    if question == "download":
        memory = psutil.virtual_memory().total / 2**30
        print(*next(offer for least, *offer in LIBRARY if memory >= least))
        return True
    server, key = locate_server(Server(), os.environ)
    call = Call(new_client(), server.url, key)
    if question == "server":
        with call.open("/api/version", None, 5) as response:
            return response.is_success
    wanted = Wanted(name=DEFAULT_MODELS["coding"], named=False)
    chosen = choose(Choose(server=server, wanted=[wanted], context_tokens=1), Ollama(), call)
    return billions_of(chosen.models[0].name) >= 1


if __name__ == "__main__":
    try:
        sys.exit(not main(sys.argv[1]))
    except (P4Error, *NetworkError):
        sys.exit(1)
