"""The feed, with the broker's news played by hand."""

import asyncio
import json
from contextlib import aclosing

import pytest

from actors.dashboard import feed
from actors.dashboard import news as news_module
from actors.dashboard.feed import Feed
from actors.dashboard.news import News
from actors.dashboard.transcript import Transcript
from tests.actors.dashboard.made_up import MadeUpTurn


@pytest.fixture
def news(root, monkeypatch):
    monkeypatch.setattr(News, "_relay", lambda *_: None)
    return News(root)


def live(channel, text, number=1):
    return {
        "kind": "Live",
        "turn_id": "a",
        "role": "planner",
        "number": number,
        "channel": channel,
        "text": text,
    }


def watch(root, news, scenario):
    """`scenario` gets a function that waits for the next update with a given key."""

    async def run():
        async with asyncio.timeout(20), aclosing(Feed(root, news, Transcript(root, "a")).stream()) as stream:

            async def next_with(key):
                while True:
                    data = (await anext(stream)).partition(b"data: ")[2]
                    if data and key in (update := json.loads(data)):
                        return update[key]

            await scenario(next_with)

    asyncio.run(run())


def test_a_reply_streams_in_pieces_and_starts_over_when_it_is_sent_again(root, news):
    MadeUpTurn(root, "a").start()

    async def scenario(next_with):
        async def after(*messages):
            for message in messages:
                news.take(message)
            sent = await next_with("live")
            return sent["fresh"], sent["thinking"], sent["content"]

        await next_with("state")
        assert await after(live("thinking", "Hm"), live("content", "潮")) == (True, "Hm", "潮")
        assert await after(live("content", "汐")) == (False, "", "汐")
        assert await after(live("waiting", "trying again"), live("content", "Tide")) == (True, "", "Tide")
        assert await after(live("content", "Next", number=2)) == (True, "", "Next")

    watch(root, news, scenario)


def test_lost_news_only_delays(root, news, monkeypatch):
    monkeypatch.setattr(feed, "RECHECK_SECONDS", 0.01)
    turn = MadeUpTurn(root, "a").start()

    async def scenario(next_with):
        await next_with("state")
        turn.end("blocked", reason="loop")
        assert (await next_with("state"))["turn"]["reason"] == "loop"

    watch(root, news, scenario)


def test_a_turn_that_is_not_there_is_reported(root, news):
    async def scenario(next_with):
        assert "no turn a" in await next_with("missing")

    watch(root, news, scenario)


def test_the_broker_is_not_listened_to_once_no_page_is_open(root, monkeypatch):
    stops = []
    monkeypatch.setattr(news_module, "LINGER_SECONDS", -1)
    monkeypatch.setattr(News, "_relay", lambda _, loop, stop: stops.append(stop))

    async def scenario():
        news = News(root)
        with news.listen("a"), news.listen(None):
            while not stops:
                await asyncio.sleep(0.001)
            news.take(live("content", "x"))
            assert news.drafts and not stops[0].is_set()
        news.take({"kind": "Tick"})
        assert [stop.is_set() for stop in stops] == [True] and not news.drafts

    asyncio.run(scenario())
