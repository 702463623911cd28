import socket
import threading
import time

import pytest
import uvicorn

from actors.dashboard.actor import Dashboard
from actors.dashboard.settings import Settings
from broker.link import Link
from p4proto.base import Message
from p4proto.codec import Envelope
from p4proto.messages.dashboard import Locate


def test_it_says_why_it_cannot_listen_tries_again_and_ends_with_its_server(root, monkeypatch):
    monkeypatch.setattr(uvicorn.Server, "run", lambda _, sockets: sockets[0].close())
    sent, woken = [], threading.Event()
    link = Link("dashboard", 1, sent.append, time.monotonic, woken.set)

    def locate():
        link.receive(Envelope("dashboard", "client", "1", False, Locate().encode()))
        return Message.decode(sent.pop().body)

    with socket.create_server(("127.0.0.1", 0)) as rival:
        port = rival.getsockname()[1]
        settings = Settings(host="127.0.0.1", port=port, token="t", project="/", environments={"/": {}})
        Dashboard(link, root, settings)
        assert f"cannot listen on 127.0.0.1, port {port}" in locate().text
    assert locate().url == f"http://127.0.0.1:{port}/?token=t"
    assert woken.wait(20)
    with pytest.raises(SystemExit):
        link.run_due()
