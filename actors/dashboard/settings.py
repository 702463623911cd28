"""What `p4 dashboard` decides. It stays the same across a restart, so an open page can reconnect."""

from typing import Annotated

from pydantic import Field

from p4proto.base import Model

_LOOPBACK_OF_WILDCARD = {"0.0.0.0": "127.0.0.1", "::": "::1", "": "127.0.0.1"}


class Settings(Model):
    host: str
    port: int
    token: Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+$")]  # it goes into paths and the page as it is
    project: str  # of the latest `p4 dashboard` call
    environments: dict[str, dict[str, str]]  # of the latest call in each project

    def environment_for(self, project: str) -> dict[str, str]:
        """A project's own if it has one, since another's may name the wrong virtual environment."""
        return self.environments.get(project, self.environments[self.project])

    @property
    def on_all_addresses(self) -> bool:
        return self.host in _LOOPBACK_OF_WILDCARD

    @property
    def url(self) -> str:
        host = _LOOPBACK_OF_WILDCARD.get(self.host, self.host)
        return f"http://{bracketed(host)}:{self.port}/?token={self.token}"


def bracketed(host: str) -> str:
    """As a URL writes it."""
    return f"[{host}]" if ":" in host else host
