"""For the tests that run one spec many times on a changing list of posts."""

import signal
import time


def links(*numbers):
    return "".join(f"<li><a href=/p{n}>x</a>" for n in numbers)


def titles(done):
    return [record["title"] for record in done.records]


def kill_at_random(cli, site, chance, *args):
    """Kill a run some time after a request of its own, so that kills fall in the crawl and in its finish alike."""
    requests, pause = len(site.seen) + chance.randrange(1, 7), chance.choice([0, 0.002, 0.01, 0.03])

    def after_the_request():
        if len(site.seen) < requests:
            return None
        time.sleep(pause)
        return signal.SIGKILL

    cli(*args, signal_when=after_the_request)
