"""The finisher, on records that no site gave."""

import asyncio
import json
from contextlib import closing
from types import SimpleNamespace

import pytest
from msgspec import structs

from declarative.base.diagnostics import Code, diagnostic
from declarative.base.errors import Failure
from declarative.base.secrets import Secrets
from declarative.engine.log import Doubt, RunLog
from declarative.engine.outcome import Outcome
from declarative.output.counts import RecordCounts
from declarative.output.feeds.targets import feeds_setting
from declarative.output.records.collect import Provenance, Record
from declarative.output.repeats import RepeatedRecords
from declarative.output.sinks import FeedSink, Printout, RecordCounter
from declarative.runs.finisher import Ending, Finisher, Sinks
from declarative.runs.job import Job, last_good_records
from declarative.runs.options import Options
from declarative.runs.round import Round
from declarative.tree.selections import Need, every

SPEC = "curl http://127.0.0.1:1/\nrows: li\n  sku: b\n  price: i\n  sizes: u\n    eu: s\n  >> a\n    name: h1\n"


def record(sku, price=1, *, page=0, flawed=False, **others):
    fields = {"sku": sku, "price": price, "sizes": [], "name": None if flawed else sku.lower(), **others}
    return Record(fields | {"_url": f"/{page}"}, Provenance((page, 0), sku.encode(), flawed))


class Steps(list):
    """Stands in for a round's sinks, and notes what is asked of them."""

    def feed(self, name, *, appends=False, fails=False):
        def commit(*, may_change, may_create):
            if fails:
                raise Failure(f"{name} is full")
            self.append(name if may_change else f"{name} kept" if may_create else f"{name} untouched")
            return None if may_change else "elsewhere"

        target = SimpleNamespace(uri=name, mode="append" if appends else "overwrite")
        return SimpleNamespace(
            commit=commit, appends=appends, replaces=False, is_empty=False, warnings=(), target=target
        )

    def finish(self, feeds, ending=Ending.WHOLE, *, failure=None, new_only=False, printout=None):
        async def tell():
            self.append("news")

        report = RunLog(Secrets({}))
        if failure:
            report.fail(Code.FETCH_FAILED, failure)
        notices = SimpleNamespace(prepare=lambda *_: None, print_changes=lambda: None, commit=tell)
        seen = SimpleNamespace(mark_seen=lambda keys: self.append("seen"))
        sinks = Sinks(
            feeds=FeedSink(feeds),
            printout=printout,
            notices=None if new_only else notices,
            counter=RecordCounter(report, keeps_keys=new_only),
        )
        asyncio.run(Finisher(sinks, report, Outcome(), None, seen=seen if new_only else None).finish(ending))
        return self


def test_feeds_come_before_news_and_state():
    steps = Steps()
    assert steps.finish([steps.feed("s3"), steps.feed("file")]) == ["s3", "file", "news"]
    steps = Steps()
    assert steps.finish([steps.feed("log", appends=True)], new_only=True) == ["log", "seen"]


@pytest.mark.parametrize(
    ("outcome", "expected"),
    [
        ({"failure": "404"}, ["log", "file kept", "news"]),
        ({"ending": Ending.BROKEN}, ["log", "file kept", "news"]),
        ({"ending": Ending.INTERRUPTED}, ["log untouched", "file untouched"]),
        ({"ending": Ending.INTERRUPTED, "new_only": True}, ["log untouched", "file untouched"]),
    ],
)
def test_only_a_good_round_replaces_and_an_interrupted_one_adds_nothing(outcome, expected):
    steps = Steps()
    assert steps.finish([steps.feed("log", appends=True), steps.feed("file")], **outcome) == expected


def test_a_failed_upload_keeps_the_files_and_marks_nothing():
    steps = Steps()
    feeds = [steps.feed("s3", fails=True), steps.feed("file"), steps.feed("log", appends=True)]
    assert steps.finish(feeds, new_only=True) == ["file kept", "log untouched"]


def test_a_template_that_fails_keeps_the_target():
    class Broken(Printout):
        def prepare(self, result):
            raise Failure("no such field")

    steps = Steps()
    assert steps.finish([steps.feed("file")], printout=Broken(prints=False))[0] == "file kept"


@pytest.fixture
def play(tmp_path):
    """Plays a round of SPEC. `counts` are the hits and misses of lines, and `doubt` is one about the paging."""

    def play(records, *, counts=None, doubt=False, failed=0, paged=False, output=(), overwrite=(), **options):
        chosen = Options.from_arguments({"spec_text": SPEC, "lang": "pipet", "state": tmp_path / "state", **options})
        feeds = feeds_setting(*([str(tmp_path / name) for name in names] for names in (output, overwrite)))
        with closing(Job(chosen, {"FEEDS": feeds}, returns=True)) as job, closing(Round(job)) as round:
            report, block = round.log, job.spec.blocks[0]
            for line in every(block.selections):
                if (name := getattr(line, "key", "")) in (counts or {}):
                    tally = round.outcome.count_of(line.where, name, Need.REQUIRED)
                    tally.hits, tally.misses = counts[name]
            report.doubts += [
                Doubt(diagnostic("a next page was not read", Code.PAGING_ENDED_EARLY), block.where)
            ] * doubt
            round.outcome.has_paged, round.outcome.followed_failure_count = paged, failed
            round.outcome.has_flawed_records = bool(failed)
            for _ in range(failed):
                report.fail(Code.FETCH_FAILED, "a product's page: 404")
            round.add_all(records)
            asyncio.run(round.finish(Ending.WHOLE))
        return round

    return play


FULL = [record(sku, sizes=[{"eu": 40}, {"eu": 41}]) for sku in "ABC"]
SPARSE = [record("A"), record("B", None), record("C", None)]
NO_SIZES = [record(sku, sizes=[{"eu": 40 if sku == "A" else None}, {"eu": None}]) for sku in "ABC"]
KEEPERS = [{"overwrite": ["o.csv"]}, {"overwrite": ["o.jsonl"]}, {"changes": True}, {"on_change": "true"}]
LOSSES = {
    "a field": (SPARSE, {"counts": {"price": (1, 2)}}),
    "a nested field": (NO_SIZES, {"counts": {"eu": (1, 5)}}),
    "pages": (FULL[:1], {"doubt": True}),
}


@pytest.mark.parametrize("keeper", KEEPERS, ids=str)
@pytest.mark.parametrize("loss", LOSSES)
def test_a_doubt_that_would_cost_data_fails_until_it_is_accepted(loss, keeper, play):
    records, signs = LOSSES[loss]
    assert play(FULL, **keeper).succeeded
    for _ in range(2):
        failed = play(records, **signs, **keeper)
        assert not failed.succeeded and "--accept" in failed.log.errors[0].note
    accepted = play(records, **signs, **keeper, accept=True, strict=True)
    assert accepted.succeeded and "--accept" in accepted.log.warnings[0].note
    after = play(records, **signs, **keeper)
    assert after.succeeded and len(after.log.warnings) == 1
    assert not play(records, **signs, **keeper, strict=True).succeeded


def test_half_is_no_doubt_and_a_line_that_never_matches_is_not_accepted(play):
    assert play(SPARSE, counts={"price": (2, 2)}, strict=True).succeeded
    assert not play(SPARSE, counts={"price": (0, 3)}, accept=True).succeeded


def test_a_target_that_cannot_be_read_may_have_more(play, tmp_path):
    (tmp_path / "o.json").write_text("[{")
    assert not play(FULL, doubt=True, overwrite=["o.json"]).succeeded
    assert (tmp_path / "o.json").read_text() == "[{"


def test_one_group_growing_does_not_hide_anothers_loss():
    old, new = (RecordCounts.of({"_group": group} for group in groups) for groups in ("aab", "abbbb"))
    assert [old.has_more_than(new, group) for group in (None, "a", "b")] == [True, True, False]


def summary(round):
    return [(change["change"], (change["new"] or change["old"])["sku"]) for change in round.value]


def test_a_record_whose_page_failed_keeps_its_last_values(play):
    watch = {"changes": True, "key": "sku"}
    play([record("A"), record("B"), record("C")], **watch)
    outage = [record("A", 2, flawed=True), record("B", 5), record("D", flawed=True)]
    partly = play(outage, failed=2, **watch)
    assert (partly.succeeded, summary(partly)) == (False, [("changed", "B"), ("removed", "C")])
    assert summary(play(outage, failed=2, **watch)) == []
    assert summary(play([record("A"), record("B", 5), record("D")], **watch)) == [("added", "D")]


def test_a_failed_page_keeps_all_the_records_that_it_gave(play):
    play([record("A", 1), record("A", 2), record("B")], changes=True)
    assert summary(play([record("A", flawed=True), record("B")], failed=1, changes=True)) == []


def test_a_failure_that_no_record_owns_is_no_change(play):
    play(FULL, changes=True)
    assert play(FULL[:1], failed=1, changes=True).value is None
    assert summary(play(FULL, changes=True)) == []


def test_only_a_paged_listing_can_repeat_a_row(play):
    play([record("A"), record("B", page=1)], paged=True, changes=True)
    shifted = [record("A"), record("A", page=1), record("B", page=1)]
    assert summary(play(shifted, paged=True, changes=True)) == []
    assert summary(play(shifted, changes=True)) == [("added", "A")]


def test_equal_rows_of_one_page_are_no_repeats():
    repeats = RepeatedRecords()
    assert [repeats.is_repeat(record("A", page=page)) for page in (0, 0, 1, 1, 1)] == [False, False, True, True, False]


def test_new_only_appends_no_record_whose_page_failed(play, tmp_path):
    play([record("A", flawed=True), record("B")], failed=1, new_only=True, output=["o.jsonl"])
    assert [json.loads(line)["sku"] for line in (tmp_path / "o.jsonl").read_text().splitlines()] == ["B"]


@pytest.mark.parametrize("text", ["red\u00ad mug", "red \u200b mug", "\u200e red mug", "red mug \ufeff"])
def test_characters_that_show_nothing_are_no_change(text, play, tmp_path):
    for watch in ({"changes": True, "key": "sku"}, {"on_change": f"echo >> '{tmp_path}/log'", "jsonl": True}):
        play([record("red mug")], **watch)
        assert not play([record(text)], **watch).sinks.notices.changes
    assert (tmp_path / "log").read_text() == "\n"


def test_the_last_good_records_can_be_read_back(play, tmp_path):
    options = Options(spec_text=SPEC, state=str(tmp_path / "state"))
    assert last_good_records(options, {}) is None
    play(FULL, changes=True, when="new.price < old.price")
    with closing(Job(structs.replace(options, lang="pipet", changes=True), {})):
        assert last_good_records(options, {}) == [each.fields for each in FULL]
