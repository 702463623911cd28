import os
import resource
import signal
import subprocess
import sys

from broker import journal


def numbers(log):
    return [(event["seq"], event["n"]) for event, _ in journal.read(log)]


def test_a_batch_torn_at_any_byte_is_never_seen_and_is_written_over(tmp_path):
    log = tmp_path / "log"
    journal.append(log, [{"n": "first"}])
    torn = journal.append(log, [{"n": "a"}, {"n": "潮"}, {"n": "c"}])
    whole = log.read_bytes()
    for cut in range(torn.start, torn.stop):
        log.write_bytes(whole[:cut])
        assert numbers(log) == [(1, "first")] and journal.whole_size(log) == torn.start
        journal.append(log, [{"n": "next"}])
        assert numbers(log) == [(1, "first"), (2, "next")]


def test_any_text_survives_and_the_log_is_private(tmp_path):
    log, text = tmp_path / "session" / "log", "\udc80\u2028\r\n\x00🍵"
    journal.append(log, [{"n": text}], sync=True)
    assert numbers(log) == [(1, text)]
    assert (log.stat().st_mode & 0o777, log.parent.stat().st_mode & 0o777) == (0o600, 0o700)


def test_a_damaged_line_costs_only_itself(tmp_path):
    log = tmp_path / "log"
    log.write_bytes(b'{"seq": 1, "n": 1}\n\0\0\0\n[]\n{"seq": 3, "n": 3}\n')
    assert numbers(log) == [(1, 1), (3, 3)]


def test_a_write_that_runs_out_of_room_leaves_nothing(tmp_path):
    log = tmp_path / "log"
    journal.append(log, [{"n": 1}])
    before = log.read_bytes()

    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    code = f"from broker.journal import *; append(Path({str(log)!r}), [{{'n': 'x' * 500}}])"
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    done = subprocess.run(
        [sys.executable, "-c", code], preexec_fn=limit, env=environment, capture_output=True
    )
    assert b"OSError" in done.stderr and log.read_bytes() == before
