"""The summary of an imported record says what its source says."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from loreboard import limits
from loreboard.importers import adr, github, notes

HEAD = "## Status\n\nAccepted\n\n## Context\n\nThe ferry shop needs a rule here.\n\n"
OPTIONS = "## Considered Options\n\n* Option 1: Poll each minute\n* Option 2: Push over a socket\n\n"
PIECES = [
    *("## Decision", "## Context", "## Summary", "## Options", "### Verdict", "### 1. Rows", "## Amendment 1", "#"),
    *("We will keep:", "We chose option 2.", "We act in two ways.", "It is slow.", "TBD", "**Rows.**", "**", "…", ":"),
    *("- Holds", "  - Seats:", "1. ", "> Fares", "| a | b | c |\n|-|-|-|\n| 1 |", "| # |\n|-|\n| 1 |", "```\nx\n```"),
    *("~~We use Mongo.~~", "座席" * 300, "Holds last (for now) " + "very " * 120 + "long, because of rushes."),
]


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
        ("We will:\n\n- hold seats\n  - briefly\n- charge cards", "We will: hold seats: briefly; charge cards."),
        (
            "We move each store:\n\n| Need | Was | Now |\n|-|-|-|\n| Queue | Rabbit | A table |",
            "We move each store: Need | Was | Now; Queue | Rabbit | A table.",
        ),
        ("Codes are:\n\n| Code | Means |\n|-|-|\n| 0 | Held |\n| 1 | Sold |", "Codes are: 0: Held; 1: Sold."),
        ("| # | Rule |\n|-|-|\n| 1 | Holds are rows |\n| 2 | Timers end them |", "Holds are rows; Timers end them."),
        (
            "A hold needs two checks:\n\n1. Is it free?\n2. Is it paid?",
            "A hold needs two checks: Is it free?; Is it paid?",
        ),
        (
            "We make two changes.\n\n**Rows.** One table.\n\n**Timers.** One each.\n\n**Why.** Speed.",
            "Seat holds. We make two changes: Rows: One table; Timers: One each. Why: Speed.",
        ),
        (
            f"One timer service expires every stale hold:\n\n```\n{'expire(hold); ' * 12}\n```",
            "One timer service expires every stale hold.",
        ),
        ("TBD\n\n## Detailed Design\n\nSeats are held in memory.", "Seats are held in memory."),
        ("Build it as the next section describes.\n\n## Design\n\nA table holds seats.", "A table holds seats."),
        ("### 1. Holds are rows\n\nText.\n\n### 2. Use one timer\n\nText.", "Holds are rows; Use one timer."),
        ("In the context of sales, facing rushes, we decided for short holds.", "We decided for short holds."),
        ("**Storage.** Holds live in one table.", "Storage: Holds live in one table."),
        (
            "### Storage\n\nOne table.\n\n### Expiry\n\nA timer.",
            "Seat holds. Storage: One table; Expiry: A timer.",
        ),
        (
            "We adopt two phases.\n\n### Phase 1: Rows\n\nNow.\n\n### Phase 2: Timers\n\nLater.\n\n### Costs\n\nLow.",
            "We adopt two phases: Phase 1: Rows: Now; Phase 2: Timers: Later.",
        ),
        (
            "- **Holds are rows of one table.** It is simple.\n- **One timer ends all of the holds.** It is cheap.",
            "Holds are rows of one table; One timer ends all of the holds.",
        ),
        ("We will check:\n\n- For each seat\n  - One hold at most", "We will check: For each seat: One hold at most."),
        (
            "We act in two ways.\n\n### 1. Rows\n\nA.\n\n### 2. Locks\n\nDELETED - slow.\n\n### 3. Timers\n\nB.",
            "We act in two ways: Rows: A; Timers: B.",
        ),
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
        "- Start Date: 2017-05-01\n\n## Summary\n[summary]: #summary\n\nWe push.\n\n## Motivation\n\nIt lags.",
        "| Field | Value |\n|-|-|\n| Status | Accepted |\n| Author | Ana |\n\nWe push.",
        "Architecture issue: #252\n\nWe push.",
        "- [Seat holds](#holds)\n  - [We will hold seats](#decision)\n\nWe push.",
        "## Status\n\nAccepted\n\nWe push.",
    ],
)
def test_the_choice_is_found_in_any_section(text):
    assert read(text) == ("We push.", [])


@pytest.mark.parametrize(
    ("decision", "summary"),
    [
        ("Chosen option: Option 2, because it is quick.", 'Chosen option: "Push over a socket", because it is quick.'),
        ("We chose (2).", 'We chose "Push over a socket".'),
        ("Option 2: This is quick.", '"Push over a socket": This is quick.'),
        ("Option 2 is preferred.", '"Push over a socket" is preferred.'),
        ("We chose sockets for seats over Option 1.", "We chose sockets for seats over Option 1."),
        ("Chosen option: **B — push**.\n\nOption 1 keeps seat holds simple.", "Chosen option: B — push."),
    ],
)
def test_only_the_chosen_option_is_given_by_its_own_text(decision, summary):
    assert read(f"{HEAD}{OPTIONS}## Decision Outcome\n\n{decision}")[0] == summary


def test_a_number_names_an_item_of_the_numbered_list():
    options = (
        "## Alternatives\n\nThese failed:\n\n- Use cron\n- Use mail\n\nThese remain:\n\n1. Poll often\n1. Push rows"
    )
    assert read(f"{HEAD}{options}\n\n## Decision\n\nWe chose option 2.")[0] == 'We chose "Push rows".'


def test_an_option_that_lost_is_not_told_beside_the_choice():
    options = "1. one queue for each pier\n2. one queue for each boat\n3. a single shared queue"
    text = f"{HEAD}## Decision\n\nWe looked at three options:\n\n{options}\n\nWe chose the third."
    assert read(text, "Queue layout")[0] == 'We chose "a single shared queue".'


def test_a_remark_on_an_option_is_not_given_as_its_name():
    options = "## Options\n\n### Option 1\n\nThis option is breaking."
    assert "breaking" not in read(f"{HEAD}{options}\n\n## Decision\n\nWe chose option 1 for seat rows.")[0]


@pytest.mark.parametrize(
    "decision",
    [
        "TBD",
        "[Describe the option].",
        "See ADR-7.",
        "Chosen option: Option 9",
        "~~We will poll.~~",
        "Chosen option: [x], because [justification].",
    ],
)
def test_a_record_that_states_no_choice_has_its_title_and_a_warning(decision):
    summary, warnings = read(f"{HEAD}{OPTIONS}## Decision\n\n{decision}")
    assert summary == "Seat holds"
    assert "no sentence states the decision, so the title stands for it" in warnings


def test_an_essay_that_states_no_choice_is_led_by_its_title_and_has_a_warning():
    summary, warnings = read("From A Talk On Queues\n\n## Expiry\n\nTimers are cheap.\n\n## Rows\n\nText.")
    assert summary == "Seat holds. Timers are cheap."
    assert "no sentence states the decision, so the title stands for it" in warnings


def test_a_choice_that_only_repeats_the_title_goes_on_to_its_parts():
    summary, _ = read(f"{HEAD}## Decision\n\nWe will hold seats.\n\n1. Each is a table row.\n2. A timer ends it.")
    assert summary == "We will hold seats. Each is a table row; A timer ends it."


def test_long_items_share_the_room_and_each_cut_is_marked():
    items = "".join(f"- {name} are kept for {'very ' * 70}long\n" for name in ("Maps", "Holds", "Fares", "Tolls"))
    summary, _ = read(f"{HEAD}## Decision\n\nWe will keep:\n\n{items}")
    assert re.fullmatch(r"We will keep: Maps [a-z ]+…; Holds [a-z ]+…; Fares [a-z ]+…; …", summary)


def test_a_proposal_that_is_marked_as_favoured_is_told():
    text = "This ADR proposes seat holds of an hour.\n\n## Proposal: Short holds (favored)\n\nTen minutes."
    assert "Favored: Short holds." in read(text)[0]


@pytest.mark.parametrize(
    "later",
    [
        "## Amendment 1 — Holds last an hour (2026-05-02)\n\nBuyers were slow.",
        "## Addendum (2026-05-02)\n\nHolds last an hour.",
        "> **Update (2026-05-02):** Holds last an hour.\n\n> **Update (2026-03-02):** Holds last a day.",
    ],
)
def test_an_amended_record_warns_and_gives_its_latest_amendment(later):
    summary, _ = read(f"{HEAD}## Decision\n\nSeats are held for ten minutes.\n\n## Consequences\n\nFew.\n\n{later}")
    wanted = "May be partly outdated: Seats are held for ten minutes. Later amended: Holds last an hour"
    assert summary.rstrip(".") == wanted


@pytest.mark.parametrize(
    ("status", "warning"),
    [
        ("Accepted; the timer is superseded by ADR-9", "May be partly outdated: "),
        ("amended-in-part by [0009](0009-timers.md)", "May be partly outdated: "),
        ("Accepted\n\n**Amended by** ADR 9", "May be partly outdated: "),
        ("Accepted\n\n> The wizard was later replaced by one page.", "May be partly outdated: "),
        ("Superseded by ADR-9", ""),
        ("Accepted\n\nSuperseded by: none (as of 2026)", ""),
        ("Accepted\n\nRelated: ADR-3 (superseded by ADR-9)", ""),
        ("Accepted, and may be amended by ADR-9", ""),
    ],
)
def test_a_record_of_which_another_changed_a_part_warns(status, warning):
    summary, _ = read(f"## Status\n\n{status}\n\n## Decision\n\nWe push.")
    assert summary == f"{warning}We push."


def test_a_superseded_record_has_ended_although_it_was_once_amended_in_part():
    text = b"---\nstatus: superseded by 0009 (was amended-in-part by 0004)\n---\n# Holds\n\n## Decision\n\nWe push."
    assert adr.read({"0001-holds.md": text}).records[0].status == "superseded"


@pytest.mark.parametrize(
    "later",
    [
        "## Amendment 1 (rejected)\n\nHolds last an hour.",
        "## Amendment (proposed, not accepted): holds last an hour",
        "<del>\n\n## Amendment 1\n\nHolds last an hour.\n\n</del>",
        "Updated: 2024-01-02\nAuthor: Ana Lima",
        "## Amendment process\n\nTwo maintainers approve.",
        "Amendment requests are read each week.",
    ],
)
def test_only_an_amendment_that_was_made_counts(later):
    summary, _ = read(f"{HEAD}## Decision\n\nSeats are held for ten minutes.\n\n## Consequences\n\nFew.\n\n{later}")
    assert summary == "Seats are held for ten minutes."


@pytest.mark.parametrize(
    ("decision", "told", "untold"),
    [
        ("### We will not\n\n- Use Mongo\n- Use Redis\n\n### We will\n\n- Use rows", "We will not: Use Mongo", "^Use"),
        ("We will:\n\n- ~~Use Mongo~~\n  - Shard Mongo\n- Use rows", "We will: Use rows.", "Mongo"),
        ("We will use:\n\n- [ ] Mongo\n- [x] Rows\n- [ ] Redis", "We will use: Rows.", "Mongo"),
        ("Holds are rows.\n\nOption: drop seat holds.", "Holds are rows.", "drop"),
        ("We will use:\n\n- S3: maps\n- EC2: workers", "We will use: S3: maps; EC2: workers.", "^maps"),
        ("| Use | Do not use |\n|-|-|\n| Rows | Mongo |", "Use | Do not use; Rows | Mongo", "Rows: Mongo"),
        ("Two options:\n\n0. Do nothing\n1. Use rows\n\nWe chose option 1.", 'We chose "Use rows".', '"Do nothing"'),
        ("Our goals:\n\n- Speed\n- Thrift\n\nWe chose option 2 for seat holds.", "option 2", '"Thrift"'),
        (f"We use rows. <!-- Mongo {'was ' * 300} -->", "We use rows.", "Mongo"),
        (f"To spare {'very ' * 30}old disks, we keep {'very ' * 60}few rows.", "We keep very", "disks"),
        (f"We drop holds (except those that are paid) when {'very ' * 90}old.", "(except those", "holds when"),
        (f"We let all the shops write to the table of holds, so long as {'very ' * 90}few do.", "so long", r"holds\."),
    ],
)
def test_flattening_and_cutting_keep_the_meaning(decision, told, untold):
    summary, _ = read(f"{HEAD}## Decision\n\n{decision}")
    assert told in summary
    assert not re.search(untold, summary)


def test_a_sentence_with_a_pronoun_is_not_told_after_another_than_its_own():
    text = "The old pattern was narrow. The kernel did not match it.\n\nThe pattern is now wide, for seat holds."
    summary, _ = read(f"{HEAD}## Decision\n\n{text}")
    assert "The pattern is now wide" in summary
    assert "match it" not in summary or "narrow. The kernel did not match it" in summary


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=25))
def test_any_record_has_a_summary_of_one_line_that_fits_a_node_and_has_nothing_struck_out(pieces):
    summary, _ = read("## Status\n\nProposed\n\n" + "\n\n".join(pieces))
    assert 0 < len(summary.removeprefix("Proposed, not decided: ")) <= limits.SUMMARY_CHARS - 23
    assert "\n" not in summary
    assert "Mongo" not in summary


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
        "Thanks all! Refunds fail.",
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
        (
            "We looked at two options:\n\n1. many files\n2. one table\n\nWe chose the second.",
            'Seat holds. We chose "one table".',
        ),
        ("The old data centre stays as it is.\n\nIn the cloud we drop seat holds.", "In the cloud we drop seat holds."),
        ("Redis. Seat holds need a quick store. " + "Others are slower than Redis at this scale. " * 12, "Redis. Seat"),
        ("Polling was rejected.\n\nSeats are pushed.", "Seats are pushed."),
        ("Seat holds expire often. We decided to renew them.", "We decided to renew them."),
        (
            "Two shops were left. A decision by the board was made to use Ace.",
            "A decision by the board was made to use Ace.",
        ),
        (
            "Although polling was considered, sockets will be used.",
            "Although polling was considered, sockets will be used.",
        ),
        ("## New rules\n\nHolds last ten minutes.", "Holds last ten minutes."),
        ("### Speed\n\nSeat holds are slow.\n\n### Verdict\n\nOne table is enough.", "One table is enough."),
        ('Chosen option: "Sockets", because comes out best (see below).', 'Chosen option: "Sockets".'),
    ],
)
def test_the_summary_of_a_discussion_opens_with_its_conclusion(decision, summary):
    assert read(f"{HEAD}## Decision\n\n{decision}")[0].startswith(summary)


@pytest.mark.parametrize(
    ("reasons", "choice"),
    [
        ("Seat holds expire often. Buyers complain.", "We will renew all holds."),
        ("Seat holds: a term of ours.", "We will renew all holds."),
        ("There are three options." + "\n\nOne of them has many features." * 30, "So Ace seems to be the best fit."),
    ],
)
def test_a_choice_that_follows_its_reasons_is_told(reasons, choice):
    assert choice in read(f"{HEAD}## Decision\n\n{reasons}\n\n{choice}")[0]


@pytest.mark.parametrize(
    ("decision", "summary"),
    [
        ("Packages would ease upgrades.", "Publish packages. Packages would ease upgrades."),
        ("We will adopt this flow.", "Publish packages. We will adopt this flow."),
        ("We will publish packages for each tool.", "We will publish packages for each tool."),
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


def test_a_rejected_record_whose_text_refuses_does_not_read_as_rejecting_the_refusal():
    summary, _ = read("## Status\n\nRejected\n\n## Decision\n\nKeep the table. Do not adopt Redis.")
    assert summary == "Rejected proposal; the record says: Keep the table. Do not adopt Redis."


def test_the_status_of_a_part_in_a_table_is_not_the_status_of_the_record():
    text = "| Part | Status |\n|-|-|\n| Polls | Deprecated |\n| Maps | Required |\n\n## Decision\n\nWe push."
    summary, warnings = read(text)
    assert (summary[:8], warnings) == ("We push.", [])


def test_a_later_detail_does_not_displace_the_opening():
    decision = "We would keep seat holds in a table.\n\nOnce that is stable, we will move seat maps too."
    assert read(f"{HEAD}## Decision\n\n{decision}")[0].startswith("We would keep seat holds in a table.")


@pytest.mark.parametrize(
    "aside",
    [
        "## Decision (superseded, kept for the record)\n\nWe decided to poll seat holds.",
        "## Related work\n\nWe decided to poll seat holds in the old shop.",
        "## When to revisit\n\nWe will poll seat holds if sockets fail.",
        "## Options\n\n### Decision 1: Transport\n\nWe will poll seat holds.",
    ],
)
def test_a_choice_that_is_not_in_force_is_not_told(aside):
    assert read(f"{HEAD}{aside}\n\n## Proposal\n\nWe push.")[0] == "We push."


def test_a_label_for_the_alternatives_ends_a_labelled_decision():
    assert read("**Decision:** We push.\n\n**Alternatives:**\n\nWe will poll seat holds.")[0] == "We push."


def test_an_inner_list_is_told_whole():
    shops = ["Ayr", "Bute", "Cowal", "Dunoon", "Eigg", "Foula"]
    decision = "We will keep:\n\n- Shops:\n" + "".join(f"  - {shop}\n" for shop in shops)
    assert read(f"{HEAD}## Decision\n\n{decision}")[0] == f"We will keep: Shops: {', '.join(shops)}."


def test_a_part_is_told_by_what_is_done_and_not_by_how_things_were():
    decision = "### Storage\n\nCurrently holds are files. Holds go in rows.\n\n### Expiry\n\nA timer."
    assert read(f"{HEAD}## Decision\n\n{decision}")[0] == "Storage: Holds go in rows; Expiry: A timer."


@pytest.mark.parametrize(
    ("decision", "told"),
    [
        ("We take option 2.", 'We take "Push over a socket".'),
        ("Option 2 is the winner.", '"Push over a socket" is the winner.'),
        ("Use sockets, see option 2", "Use sockets"),
        ("We change this:\n\na) hold rows\n\nb) end timers", "We change this: hold rows; end timers."),
        ("We will:\n\n- hold rows\n\n> Note: slow.\n\n- end timers", "We will: hold rows; end timers."),
        ("### Rows\n\nSome are wide. All will be narrow.\n\n### Timers\n\nOne.", "Rows: All will be narrow; Timers"),
    ],
)
def test_the_choice_is_told_in_full_however_it_is_laid_out(decision, told):
    assert read(f"{HEAD}{OPTIONS}## Decision\n\n{decision}")[0].startswith(told)


def test_the_terms_of_a_definition_list_are_its_parts():
    text = b"Holds\n=====\n\nDecision\n--------\n\nWe will keep:\n\nRows\n  One table.\n\nTimers\n  One each.\n"
    assert adr.read({"0001-holds.rst": text}).records[0].summary == "We will keep: Rows: One table; Timers: One each."


def test_a_choice_that_the_context_announces_is_told_with_a_decision_of_details():
    context = "Buyers lose seats. This ADR proposes to keep seat holds for ten minutes."
    details = "The table has three columns.\n\nIts key is a number.\n\nA job runs each night.\n\nLogs go to a file."
    assert "keep seat holds for ten minutes" in read(f"## Context\n\n{context}\n\n## Decision\n\n{details}")[0]


def test_a_title_does_not_lead_a_text_that_announces_something_else():
    decision = "We have decided to stay with tarballs and checksums."
    assert read(f"{HEAD}## Decision\n\n{decision}", "Publish packages")[0] == decision


def test_a_title_leads_a_choice_that_is_only_a_label():
    decision = "Chosen alternative: D, because it costs the least."
    assert read(f"{HEAD}## Decision\n\n{decision}", "Use a mail queue")[0] == f"Use a mail queue. {decision}"


def test_a_diagram_outside_a_code_block_is_not_told():
    diagram = "┌──────────┐   ┌──────────────┐\n│ api logs │──▶│ store folder │\n└──────────┘   └──────────────┘"
    assert read(f"{HEAD}## Decision\n\nWe will push logs.\n\n{diagram}")[0] == "We will push logs."


def test_a_date_heading_is_no_title():
    (record,) = adr.read({"0001-push-logs.md": f"# Date: 2025-09-22\n\n{HEAD}".encode()}).records
    assert (record.title, record.date) == ("Push logs", "2025-09-22")
