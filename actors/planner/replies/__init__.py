"""From a model's reply to one action, or to the reason why there is none. Pure, and linear in time.

`markup` and `tags` find the calls in a text, `envelope` takes name and arguments out of a JSON object,
`arguments` makes an action of those with the tables in `aliases`, and `parse` chooses the outcome.
"""

from actors.planner.replies.markup import split_thinking
from actors.planner.replies.outcome import Parsed, Unusable
from actors.planner.replies.parse import parse_reply

__all__ = ["Parsed", "Unusable", "parse_reply", "split_thinking"]
