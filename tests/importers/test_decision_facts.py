"""An imported decision record has the status, title and date that its file gives it."""

import pytest

from loreboard.importers import adr

SECTIONS = "\n\n## Context\n\nOrders get lost.\n\n## Decision\n\nWe will queue them.\n"
NEWER = "[ADR 7](0007-queues.md)"


def read(files):
    return adr.read({path: text.encode() for path, text in files.items()})


def with_status(status):
    return f"# Poll\n\n## Status\n\n{status}{SECTIONS}"


def older(text, newer="Accepted"):
    """Return the older record's status, and whether an edge supersedes it."""
    records = read({"0003-poll.md": text, "0007-queues.md": with_status(newer)}).records
    return records[0].status, any(link.type == "supersedes" for record in records for link in record.links)


@pytest.mark.parametrize(
    "status",
    [
        f"Accepted. The interval that the first paragraph below gives for the nightly job is\nsuperseded by {NEWER}.",
        f"Accepted\n\nThe retry table is\n**superseded by {NEWER}**.",
        "Accepted\n\nWe will look at this again when the warehouse's last scanner has been\nretired, in a year or so.",
        "Accepted\n\nThe waiver that the shop in the harbour was given last spring, no longer applies.",
        "Accepted\n\n- ADR 1: deprecated",
        "Accepted\n\nSuperseded by: nothing.",
        "Accepted\n\nSuperseded by:",
        "Accepted [Proposed, Accepted, Deprecated, Superseded]",
        f"superseded-in-part by {NEWER}",
        f"Superseded by {NEWER} (retry clause only)",
        f"Accepted\n\nRelated: [ADR 1](0001-cron.md) (superseded by {NEWER})",
        "| Field | Status |\n|-|-|\n| Authors | Ana |\n| ADR Stage | ACCEPTED |\n| Rollout | Begun |",
        ":accepted:",
    ],
)
def test_words_about_a_part_or_another_record_leave_a_record_in_force(status):
    assert older(with_status(status)) == ("active", False)


@pytest.mark.parametrize("part", ["'s interval", " §2", " retry clause", " (the interval only)", " Part 2"])
def test_superseding_a_part_leaves_the_rest_in_force(part):
    assert older(with_status("Accepted"), f"Accepted\n\nSupersedes ADR-3{part}") == ("active", False)


@pytest.mark.parametrize("remark", [" because it was slow", " (Read-only polling)", ": Poll", " entirely"])
def test_a_remark_does_not_make_a_supersession_partial(remark):
    assert older(with_status("Accepted"), f"Accepted\n\nSupersedes ADR-3{remark}")[1]


def test_the_older_record_may_say_that_only_a_part_is_superseded():
    assert older(with_status(f"Partly superseded by {NEWER}"), "Accepted\n\nSupersedes ADR-3") == ("active", False)
    assert older(with_status(f"Proposed\n\nPartly superseded by {NEWER}")) == ("", False)


@pytest.mark.parametrize(
    "head",
    [
        f"# Poll\n\n- Status: Superseded by\n  {NEWER}",
        f"# Poll\n\nThis decision has been superseded by decision: {NEWER}",
        f"# Poll\n\n## Status\n\nAccepted\n\nSuperseded by:\n\n- {NEWER}",
        f"# Poll\n\n## Status\n\nAmends [the record that brought in the nightly job](0001-a.md)\nSuperseded by {NEWER}",
        f"# Poll\n\n## Status\n\nSuperseded by {NEWER}. Polling was a part of the first design.",
        "---\nstatus: implemented\nsuperseded-by: [7]\n---\n# Poll",
    ],
)
def test_a_supersession_is_read_wherever_the_head_states_it(head):
    assert older(head + SECTIONS) == ("superseded", True)


@pytest.mark.parametrize(
    ("text", "status"),
    [
        (with_status("Accepted, later deprecated"), "superseded"),
        (f"# Poll\n\nPlease note that this ADR was overruled in 2026.{SECTIONS}", "superseded"),
        (with_status(f"Rejected\n\nSuperseded by {NEWER}"), "rejected"),
    ],
)
def test_a_record_has_the_status_in_which_it_ended(text, status):
    assert older(text)[0] == status


@pytest.mark.parametrize(
    ("name", "head", "status"),
    [
        (
            "0003-poll.rst",
            "::\n\n    Status: Withdrawn\n    Created: 2026-03-02\n\nRFC 3: Poll\n===========",
            "rejected",
        ),
        ("0003-poll.md", '+++\ndate = 2026-03-02\nstatus = "accepted"\n+++\n\n# Poll', "active"),
        ("0003-poll.md", "# Status: Accepted\n\nRecorded: 2026-Mar-02", "active"),
        ("0003-poll.md", "# Poll (superseded by RFC 9)\n\nDate: 2026\u201103\u201102", "superseded"),
        ("0003-poll.md", "# Poll\n\nDate proposed: 2026-03-02\n\n> Note: this RFC was withdrawn.", "rejected"),
        ("0003-poll.md", "# Poll\n\nStatus: Replaced on 2026-05-01; accepted on 2026-03-02", "superseded"),
        ("0003-poll.md", "# Poll\n\nDate: 2026-03-02\n\n## Cron\n\nThis decision was rejected.", ""),
    ],
)
def test_status_and_date_are_read_from_any_kind_of_head(name, head, status):
    (record,) = read({name: head + "\n"}).records
    assert (record.title, record.status, record.date) == ("Poll", status, "2026-03-02")


@pytest.mark.parametrize(
    "heading",
    [
        "🔵 ADR 003: Poll hourly",
        "ADR\u20110003: Poll hourly",
        "SHOP-ADR-API-0003: Poll hourly",
        "RFC: Poll hourly",
        "3 Poll hourly",
        "Title\n\nPoll hourly",
        "[short title of the problem]",
        "ADR-003: {title}",
    ],
)
def test_a_title_has_no_label_number_or_placeholder(heading):
    assert read({"0003-poll-hourly.md": f"# {heading}{SECTIONS}"}).records[0].title == "Poll hourly"


def test_a_template_is_known_by_its_name_and_its_unfilled_title():
    templates = {
        "adr-short-template.md": "{short title}",
        "ADRXXX-record-template.md": "ADRxxx: Decision Record Title (the choice, not the problem)",
        "adr-template.pt-BR.md": "ADR-NNNN: {título}",
        "ADR-XXX-name.md": "ADR-XXX: [Name]",
        "0000Example.md": "Title\n\nTitle of the record",
    }
    records = {"0001-mail-template.md": "Use one mail template", "0002-mail-templates.md": "{short title}"}
    reading = read({path: f"# {title}{SECTIONS}" for path, title in (templates | records).items()})
    assert [record.origin for record in reading.records] == list(records)
    assert {problem.origin for problem in reading.problems if problem.cause == "skipped: a template"} == set(templates)


def test_pages_beside_and_below_a_log_are_named_and_skipped():
    records = {f"000{number}-poll.md": with_status("Accepted") for number in range(1, 6)}
    records |= {"old/0009-cron.md": "# Cron\n\nUse it.", "old/fax.md": f"# Fax{SECTIONS}", "old/a.md": f"# A{SECTIONS}"}
    pages = {f"{folder}guide-{letter}.md": "# Guide\n\nRead on." for folder in ("", "notes/") for letter in "abcdef"}
    reading = read(records | pages)
    assert {record.origin for record in reading.records} == set(records)
    assert {problem.origin for problem in reading.problems if problem.cause.startswith("skipped")} == set(pages)


@pytest.mark.parametrize("status", ["Deployed", "Living", "To be implemented"])
def test_a_table_whose_head_is_its_first_fact_gives_that_status(status):
    table = f"| Status | {status} |\n|-|-|\n| Date | 2026-03-02 |\n| Reviewers | - |"
    (record,) = read({"0003-poll.md": f"# Poll\n\n{table}{SECTIONS}"}).records
    assert (record.status, record.date, record.summary) == ("active", "2026-03-02", "We will queue them.")
