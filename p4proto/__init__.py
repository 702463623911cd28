"""The language that P4's processes share: messages, events, actions and configuration.

`codec`, `errors` and `paths` import no pydantic, so that the command line starts quickly.
"""

__version__ = "0.1.0"
