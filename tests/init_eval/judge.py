"""Whether records are usable: the right rows, a named title, every date, time, amount and link, and nothing changed."""

import re
from collections import Counter
from contextlib import suppress
from difflib import SequenceMatcher

from shown import CURRENCY, MONTHS, NUMBER, RELATIVE, address, short, tokens

_TITLE_NAME = re.compile(r"(.*_)?(title|name|headline|heading)")
_ISO = re.compile(r"(\d{4})-(\d\d)-(\d\d)(?:[T ](\d\d):(\d\d)(?::[\d.]+)?(Z|[+-][\d:]+)?)?")
_MULTIPLES = {"k": 1e3, "m": 1e6, "b": 1e9, "万": 1e4}


def _leaves(value, name=""):
    """Each single value in a record, with the name of its field."""
    if isinstance(value, dict):
        return [leaf for key, item in value.items() for leaf in _leaves(item, key)]
    if isinstance(value, list | tuple):
        return [leaf for item in value for leaf in _leaves(item, name)]
    return [(name, value)]


def _texts(record):
    return [str(value) for _, value in _leaves(record) if value is not None]


def _letters(text):
    return "".join(tokens(text))


def _holds(text, part):
    return f" {' '.join(tokens(part))} " in f" {' '.join(tokens(text))} "


def _numbers(text):
    """What the numbers in a text may mean, with either decimal mark."""
    found = set()
    for match in re.finditer(rf"({NUMBER}) ?([kmb](?![a-z])|万)?", " ".join(text.lower().split())):
        for decimal, group in (".,", ",."):
            digits = re.sub(r"[ '’]", "", match[1])
            if not re.search(rf"[{group}](?!\d{{3}}(?!\d)|\d\d,)", digits):
                with suppress(ValueError):
                    number = float(digits.replace(group, "").replace(decimal, "."))
                    found |= {number, round(number * _MULTIPLES.get(match[2], 1), 4)}
    return found


def _is_date(text, iso):
    year, month, day = (int(part) for part in iso.groups()[:3])
    parts = [int(token) if token.isdecimal() else MONTHS.get(token) for token in tokens(text)]
    return {part for part in parts if part} <= {year, year % 100, month, day}


def _is_time(text, iso):
    hour, minute = [*map(int, re.findall(r"\d+", text)), 0][:2]
    # A time with a zone may have been converted.
    return bool(iso[4]) and minute == int(iso[5]) and (hour % 12 == int(iso[4]) % 12 or bool(iso[6]))


def _has_link(url, texts, is_page_of_row):
    wanted = address(re.sub(r"^(mailto|tel):", "", url))
    if url.startswith("tel:"):
        return any(re.sub(r"\D", "", wanted)[-7:] in re.sub(r"\D", "", text) for text in texts)
    if is_page_of_row or url.startswith("mailto:"):
        return any(wanted.partition("?")[0].rstrip("/") in address(text) for text in texts)
    return any(address(text).endswith(wanted) or f"({url})" in text for text in texts)


def _has(fact, texts, paths):
    if fact.kind == "link":
        # Where the path alone tells the rows apart, links that differ in their query lead to the same item.
        return _has_link(fact.text, texts, paths[fact.text.partition("?")[0]] == 1)
    texts = [text for text in texts if not text.startswith("http")]
    if any(_holds(text, fact.text) for text in texts):
        return True
    if len(_letters(fact.text)) > 3 and any(_letters(fact.text) in _letters(text) for text in texts):
        return True
    isos = [found for text in texts if (found := _ISO.match(text))]
    if fact.kind == "amount":
        # A calendar's cell shows only the day.
        if any(tokens(fact.text)[:1] == tokens(iso[3]) for iso in isos) and fact.text.isdecimal():
            return True
        return any(_numbers(fact.text) & _numbers(text) for text in texts if len(text) < 40 and not _ISO.match(text))
    if fact.kind == "time":
        return any(_is_time(fact.text, iso) for iso in isos)
    if any(text in fact.stated for text in texts) or any(
        fact.kind == "relative" or _is_date(fact.text, iso) for iso in isos
    ):
        return True
    # The day and the month may have a field each.
    return set(tokens(fact.text)) <= {token for text in texts if len(text) < 14 for token in tokens(text)}


def _is_title(value, title):
    """A little may be cut off or added, such as a date, a badge or the rest of a shortened title."""
    given, wanted = _letters(value), _letters(title)
    if title.endswith(("…", "...")) and given.startswith(wanted[:-3]):
        return True
    common = sum(block.size for block in SequenceMatcher(None, given[:600], wanted[:600], False).get_matching_blocks())
    if given and given in wanted:
        return common >= 0.4 * len(wanted[:600])
    return common >= 0.9 * len(wanted[:600]) and len(given) <= len(wanted) + max(15, len(wanted) // 2)


def _names_with_title(row, record):
    leaves = [(name, str(value)) for name, value in _leaves(record) if value is not None]
    return {
        name for name, text in leaves if not text.startswith("http") and any(_is_title(text, t) for t in row.titles)
    }


def _title_faults(pairs):
    titled = [(row, _names_with_title(row, record), record) for row, record in pairs if row.titles]
    headers = {_letters(header) for row, _, _ in titled for header in row.headers}

    has_title = any("title" in record for _, _, record in titled)

    def says_so(name):
        found = _TITLE_NAME.fullmatch(name)
        # Beside a `title` that holds something else, `job_title` would mislead.
        return (found and not (found[1] and has_title)) or _letters(name) in headers

    counts = Counter(name for _, names, _ in titled for name in names)
    best = max(filter(says_so, counts), key=counts.get, default=None)
    if wrong := [(row, names, record) for row, names, record in titled if best not in names]:
        row, names, record = wrong[0]
        place = f"is under {min(names)}" if names else f"has no field (title={short(record.get(best or 'title'))})"
        yield f"title: {short(row.titles[0])} {place} in {len(wrong)}/{len(titled)}"


def _left_out(pairs):
    paths = Counter(path for row, _ in pairs for path in {fact.text.partition("?")[0] for fact in row.facts})
    missing = {}
    for row, record in pairs:
        texts = _texts(record)
        lost = [fact for fact in row.facts if not _has(fact, texts, paths)]
        for kind, fact in {fact.kind: fact for fact in reversed(lost)}.items():
            missing.setdefault(kind, []).append(fact.text)
    for kind, texts in missing.items():
        yield f"left out: {kind} {short(texts[0])} in {len(texts)}/{len(pairs)}"


def _paired(rows, records):
    """Each row with the record that is most like it, and the rows and records that are left over."""
    shown = [{*tokens(row.text), *(address(fact.text) for fact in row.facts)} for row in rows]
    given = [
        {word for text in _texts(record) for word in ([address(text)] if text.startswith("http") else tokens(text))}
        for record in records
    ]
    counts = Counter(word for words in shown for word in words)

    def likeness(i, j):
        return sum(1 / counts[word] for word in shown[i] & given[j])

    if len(rows) == len(records):
        in_place = sum(likeness(i, i) >= max(likeness(i, i - 1), 1e-9) for i in range(len(rows)))
        if in_place >= 0.7 * len(rows):
            return list(zip(rows, records, strict=True)), [], []
    free_rows, free_records, pairs = dict(enumerate(rows)), dict(enumerate(records)), []
    ranked = sorted((-like, abs(i - j), i, j) for i in free_rows for j in free_records if (like := likeness(i, j)))
    for _, _, i, j in ranked:
        if i in free_rows and j in free_records:
            pairs.append((free_rows.pop(i), free_records.pop(j)))
    return pairs, list(free_rows.values()), list(free_records.values())


def _faults_for(rows, records):
    pairs, missed, extra = _paired(rows, records)
    # A page may show a row twice.
    found = {row.text for row, _ in pairs}
    missed = [row for row in missed if not row.is_optional and row.text not in found]
    if missed or extra:
        sample = f"lacks {short(missed[0].text)}" if missed else f"extra {short(' '.join(_texts(extra[0])))}"
        return [f"rows: {len(records)} for {sum(not row.is_optional for row in rows)}, {sample}"]
    pairs = [(row, record) for row, record in pairs if not row.is_optional]
    return [*_title_faults(pairs), *_left_out(pairs)]


def _unnested(records):
    """The records as they are, and with each group of them spread out into records of its own."""
    yield records
    groups = {name for record in records for name, value in record.items() if isinstance(value, list)}
    for name in sorted(groups):
        items = [(record, item) for record in records for item in record.get(name) or []]
        if items and all(isinstance(item, dict) for _, item in items):
            yield [{**record, name: item} for record, item in items]


def faults(row_sets, records):
    """Why the records are not those of any acceptable set of rows. Empty if they are."""
    verdicts = [_faults_for(rows, some) for rows in row_sets for some in _unnested(records)]
    return min(verdicts, key=lambda found: (any(fault.startswith("rows") for fault in found), len(found)))


def _unit(text):
    """The start of each word beside a number, so that a plural is the same unit."""
    return tuple(word[:3].rstrip("s") for word in tokens(re.sub(rf"{CURRENCY}|\d", " ", text)))


def _keeps_number(text, number):
    text = " ".join(text.split())
    is_code = re.search(r"(?<![\d.,])(?<!\d )0\d|^[^\W\d]+-?\d", re.sub(CURRENCY, "$", text))
    is_date = any(token in MONTHS for token in tokens(text)) or re.search(r"\d\.\d+\.$", text)
    is_alone = len({frozenset(_numbers(found)) for found in re.findall(NUMBER, re.sub(r"(?<=m)[23]\b", "", text))}) == 1
    return is_alone and abs(number) in _numbers(text) and not is_code and not is_date


def _keeps_date(text, iso):
    if _ISO.match(text.strip()) or re.search(RELATIVE, text.strip(), re.IGNORECASE) or re.fullmatch(r"\d{10,13}", text):
        return True
    year, month, day, hour, minute = (int(part or 0) for part in iso.groups()[:5])
    numbers = {int(found) for found in re.findall(r"\d+", re.sub(r"(?<=:\d\d):\d\d|[+-]\d\d:?00\b", "", text))}
    return bool(numbers & {year, year % 100}) and numbers <= {
        year,
        year % 100,
        month,
        day,
        hour,
        hour % 12 or 12,
        minute,
    }


def _is_kept(text, value):
    if isinstance(value, int | float):
        return _keeps_number(text, value)
    if value is None:
        return not tokens(text)
    iso = _ISO.fullmatch(str(value))
    return not iso or _keeps_date(text, iso)


def changes(records, untyped):
    """The values that a type changed, given the records of the same spec without its types."""
    changed, units = {}, {}
    for record, plain in zip(records, untyped, strict=False):
        for (name, value), (_, text) in zip(_leaves(record), _leaves(plain), strict=False):
            if not isinstance(text, str) or text == value:
                continue
            # A text that is no number or date is not lost if another field has it.
            if value is None and any(_holds(other, text) for other in _texts(record)):
                continue
            is_other_unit = False
            if isinstance(value, int | float) and (unit := _unit(re.sub(r"(?i)(?<=\d)[kmb]\b", "", text))):
                is_other_unit = units.setdefault(name, unit) != unit
            if is_other_unit or not _is_kept(text, value):
                changed.setdefault(name, f"changed: {name} {short(text)} → {value}")
    return list(changed.values())
