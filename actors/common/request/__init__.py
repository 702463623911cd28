"""Reading the user's request, in English, Japanese or Chinese.

What is found here can block a finish, so only plain instructions count: a miss costs less than a mistake.
Each candidate is judged by a bounded stretch of the text around it, which keeps the time linear.
"""

from actors.common.request.commands import commands_to_run, has_run
from actors.common.request.files import files_to_create
from actors.common.request.routing import language_of, role_for

__all__ = ["commands_to_run", "files_to_create", "has_run", "language_of", "role_for"]
