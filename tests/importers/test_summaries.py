"""The summary of an imported record says what its source says."""

import json

import pytest

from loreboard.importers import adr, github, notes

HEAD = "## Status\n\nAccepted\n\n## Context\n\nThe ferry shop needs a rule here.\n\n"
OPTIONS = "## Considered Options\n\n* Option 1: Poll each minute\n* Option 2: Push over a socket\n\n"


def read(text, title="Seat holds"):
    reading = adr.read({"0001-x.md": f"# 1. {title}\n\n{text}\n".encode()})
    return reading.records[0].summary, [problem.cause for problem in reading.problems]


@pytest.mark.parametrize(
    ("decision", "summary"),
    [
        ("~~Seats are held for one hour.~~\n\nSeats are held for ten minutes.", "Seats are held for ten minutes."),
        ("We store bookings in ~~MongoDB~~ PostgreSQL.", "We store bookings in PostgreSQL."),
        ("We store bookings in <del>MongoDB</del> PostgreSQL.", "We store bookings in PostgreSQL."),
        ("<del>\n\nWe will use MongoDB.\n\n</del>\n\nBookings go in PostgreSQL.", "Bookings go in PostgreSQL."),
        (f"~~We will use {'very ' * 300}old disks.~~\n\nBookings go in PostgreSQL.", "Bookings go in PostgreSQL."),
        ("Lockers are 2*3*4 units, tested with `[[ -f x ]]`.", "Lockers are 2*3*4 units, tested with [[ -f x ]]."),
        ("| Need | Choice |\n|---|---|\n| Queue | One database table |", "Queue: One database table."),
        ("Zones are named like this:\n\n    <service>.internal", "Zones are named like this: <service>.internal."),
        ("We will:\n\n- hold seats\n  - briefly\n- charge cards", "We will: hold seats; charge cards."),
        ("We looked at two options:\n\n1. many files\n2. one table\n\nWe chose the second.", 'We chose "one table".'),
        ("The old data centre stays as it is.\n\nIn the cloud we drop seat holds.", "In the cloud we drop seat holds."),
        ("Polling was rejected. Seats are pushed.", "Seats are pushed."),
        ("TBD\n\n## Detailed Design\n\nSeats are held in memory.", "Seats are held in memory."),
        ("Build it as the next section describes.\n\n## Design\n\nA table holds seats.", "A table holds seats."),
        ("### 1. Holds are rows\n\nText.\n\n### 2. Use one timer\n\nText.", "Holds are rows; Use one timer."),
        ("In the context of sales, facing rushes, we decided for short holds.", "we decided for short holds."),
        ("**Storage.** Holds live in one table.", "Storage: Holds live in one table."),
        (
            "### Storage\n\nOne table.\n\n### Expiry\n\nA timer.",
            "Seat holds: Storage: One table; Expiry: A timer.",
        ),
        (
            "We adopt two phases.\n\n### Phase 1: Rows\n\nA.\n\n### Phase 2: Timers\n\nB.\n\n### Notes\n\nC.",
            "We adopt two phases: Phase 1: Rows; Phase 2: Timers.",
        ),
        (
            "- **Holds are rows of one table.** It is simple.\n- **One timer ends all holds.** It is cheap.",
            "Holds are rows of one table. One timer ends all holds.",
        ),
        ("We will check:\n\n- For each seat\n  - One hold at most", "We will check: For each seat: One hold at most."),
        (f"We will keep:\n\n- Seat maps: {'very ' * 70}long\n- Holds", "We will keep: Seat maps; Holds."),
        (
            "We act in two ways.\n\n### 1. Rows\n\nA.\n\n### 2. Locks\n\nDELETED - slow.\n\n### 3. Timers\n\nB.",
            "We act in two ways: Rows; Timers.",
        ),
        ("Chosen: B + E.", "Seat holds. Chosen: B + E."),
        ("座席は十分間保持する。", "座席は十分間保持する。"),
    ],
)
def test_the_summary_is_the_sentence_that_states_the_choice(decision, summary):
    assert read(f"{HEAD}## Decision\n\n{decision}") == (summary, [])


@pytest.mark.parametrize(
    "text",
    [
        f"## Changelog\n\n- 2021-04-06: First draft\n\n{HEAD}## Proposal\n\nWe push.",
        f"Tracking ticket: [#41](https://example.invalid/41)\n\n{HEAD}## What\n\nWe push.",
        f"{HEAD}## Proposal\n\nThe key words MUST and MAY are as in RFC 2119.\n\nWe push.",
        f"{HEAD}## Alternatives\n\nWe will poll seat holds.\n\n## Decision\n\nWe push.",
        "- Start Date: 2017-05-01\n\n## Summary\n[summary]: #summary\n\nWe push.\n\n## Motivation\n\nPolls lag.",
        "| Field | Value |\n|-|-|\n| Status | Accepted |\n| Author | Ana |\n\nWe push.",
        "Architecture issue: #252\n\nWe push.",
    ],
)
def test_the_choice_is_found_in_any_section(text):
    assert read(text) == ("We push.", [])


@pytest.mark.parametrize(
    ("decision", "summary"),
    [
        ("Chosen option: Option 2, because it is quick.", 'Chosen option: "Push over a socket", because it is quick.'),
        ("We chose (2).", 'We chose "Push over a socket".'),
        ("Option 2 is preferred.", '"Push over a socket" is preferred.'),
        ("We chose sockets for seats over Option 1.", "We chose sockets for seats over Option 1."),
        ("Chosen option: **B — push**.\n\nOption 1 keeps seat holds simple.", "Chosen option: B — push."),
    ],
)
def test_only_the_chosen_option_is_given_by_its_own_text(decision, summary):
    assert read(f"{HEAD}{OPTIONS}## Decision Outcome\n\n{decision}")[0] == summary


@pytest.mark.parametrize("decision", ["TBD", "See ADR-7.", "Chosen option: Option 9", "~~We will poll.~~"])
def test_a_record_that_states_no_choice_has_its_title_and_a_warning(decision):
    summary, warnings = read(f"{HEAD}{OPTIONS}## Decision\n\n{decision}")
    assert summary == "Seat holds"
    assert "no sentence states the decision, so the title stands for it" in warnings


def test_an_essay_that_states_no_choice_has_its_title_its_headings_and_a_warning():
    summary, warnings = read("From A Talk On Queues\n\n## Expiry\n\nTimers are cheap.\n\n## Holds are rows\n\nText.")
    assert summary == "Seat holds: Expiry: Timers are cheap; Holds are rows."
    assert "no sentence states the decision, so the title stands for it" in warnings


def test_a_long_second_sentence_is_cut_rather_than_leave_a_short_first_one_alone():
    summary, _ = read(f"{HEAD}## Decision\n\nWe adopt holds. A timer ends each {'very ' * 80}old one.")
    assert summary.startswith("We adopt holds. A timer ends each very")


def test_a_proposal_that_is_marked_as_favoured_beats_the_opening():
    text = "This ADR proposes seat holds of an hour.\n\n## Proposal: Short holds (favored)\n\nTen minutes."
    assert read(text)[0] == "Favored: Short holds. Ten minutes."


def test_a_summary_ends_at_a_sentence():
    summary, _ = read(f"{HEAD}## Decision\n\n" + "We hold seats for ten minutes, e.g. at the gate. " * 20)
    assert summary.endswith("at the gate.")


@pytest.mark.parametrize("text", ["Use 2**8 or 2**16 in src/*.py and lib/*.js.", "Edit __init__.py for Vec<u8>."])
def test_symbols_that_look_like_markup_survive(text):
    assert notes.read({"a.md": text.encode()}).records[0].summary == text


@pytest.mark.parametrize(
    "body",
    [
        "### Before you file\n\n- [x] I looked for an existing ticket\n\n### What happened?\n\nRefunds fail.\n",
        "### Version\r\n\r\n4.2.1\r\n\r\n### What happened?\r\n\r\nRefunds fail.\r\n",
        "<!-- Describe the problem -->\n**Describe the bug**\nRefunds fail.\n",
        "### Contact\n\n_No response_\n\n### Description\n\nRefunds fail.",
        "### Steps\n\nPay twice.\n\n### Actual behaviour\n\nRefunds fail.",
        "Hi team!\n\n~~Payments~~ Refunds fail.",
    ],
)
def test_an_issue_form_gives_the_problem(body):
    issues = [{"number": 1, "title": "Money", "body": body}, {"number": 2, "title": "Map", "body": "### OS\n\nLinux"}]
    records = github.read("issues.json", json.dumps(issues).encode()).records
    assert [record.summary for record in records] == ["Refunds fail.", "Map"]


@pytest.mark.parametrize(
    ("decision", "summary"),
    [
        ("Seat holds expire often. Buyers complain.\n\n**We will renew all holds.**", "We will renew all holds."),
        ("Seat holds expire often. We decided to renew them.", "We decided to renew them."),
        (
            "Two shops were left. A decision by the board was made to use Ace.",
            "A decision by the board was made to use Ace.",
        ),
        (
            "Although polling was considered, sockets will be used.",
            "Although polling was considered, sockets will be used.",
        ),
        (
            "There are three options.\n\n"
            + "One of them has many features.\n\n" * 12
            + "So Ace seems to be the best fit.",
            "So Ace seems to be the best fit.",
        ),
        ("Seat holds: a term of ours.\n\nWe will renew seat holds.", "We will renew seat holds."),
        ("## New rules\n\nHolds last ten minutes.", "Holds last ten minutes."),
        ("### Speed\n\nSeat holds are slow.\n\n### Verdict\n\nOne table is enough.", "One table is enough."),
        ('Chosen option: "Sockets", because comes out best (see below).', 'Chosen option: "Sockets".'),
    ],
)
def test_a_discussion_is_summarised_by_its_conclusion(decision, summary):
    assert read(f"{HEAD}## Decision\n\n{decision}")[0] == summary


@pytest.mark.parametrize(
    ("decision", "summary"),
    [
        ("Packages would ease upgrades.", "Publish packages. Packages would ease upgrades."),
        ("We will adopt this flow.", "Publish packages. We will adopt this flow."),
        ("We will publish one for each tool.", "We will publish one for each tool."),
        ("That would not be worth the work.", "That would not be worth the work."),
        ("Upgrades are slow. But it is not worth it.", "Upgrades are slow. But it is not worth it."),
    ],
)
def test_a_title_that_states_the_choice_leads_a_text_that_only_gives_reasons(decision, summary):
    assert read(f"{HEAD}## Decision\n\n{decision}", "Publish packages")[0] == summary


@pytest.mark.parametrize(
    ("heading", "title"),
    [
        ("ADR 2022-10-27: Seat holds", "Seat holds"),
        ("2022-10-27 outage rules", "2022-10-27 outage rules"),
        ("Architecture Decision Record: Seat holds", "Seat holds"),
        ("Meta", "Hold all seats"),
        ("hold-all-seats", "Hold all seats"),
    ],
)
def test_a_title_names_the_subject_and_nothing_else(heading, title):
    text = f"# {heading}\n\n{HEAD}## Decision\n\nWe push."
    assert adr.read({"2022-10-27-hold-all-seats.md": text.encode()}).records[0].title == title


def test_an_implementable_record_is_in_force_and_a_lightweight_template_is_skipped():
    text = b"# 1. Holds\n\n## Status\n\nImplementable\n\n## Decision\n\nWe push."
    records = adr.read({"0001-holds.md": text, "0000-ladr-template.md": text}).records
    assert [(record.origin, record.status, record.summary) for record in records] == [
        ("0001-holds.md", "active", "We push.")
    ]


def test_a_status_that_is_written_as_a_subheading_counts():
    text = "## Status\n\n### Rejected April 2022\n\nToo costly.\n\n## Decision\n\nWe push."
    assert read(text)[0] == "Rejected: We push."


def test_the_status_of_a_part_in_a_table_is_not_the_status_of_the_record():
    text = "| Part | Status |\n|-|-|\n| Polls | Deprecated |\n| Maps | Required |\n\n## Decision\n\nWe push."
    assert read(text) == ("We push.", [])


def test_a_later_detail_does_not_displace_the_opening():
    decision = "We would keep seat holds in a table.\n\nOnce that is stable, we will move seat maps too."
    assert read(f"{HEAD}## Decision\n\n{decision}")[0].startswith("We would keep seat holds in a table.")
