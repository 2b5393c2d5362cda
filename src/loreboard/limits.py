"""Every stated limit of size and time. docs/reference/limits.md lists them for users."""

CONNECTIONS = 10_000
IDLE_SECONDS = 75
# The most that the HTTP parser takes.
URL_BYTES = 65_535
HEAD_BYTES = 128 * 1024
PIPELINED_REQUESTS = 100
# In each such period, a request must finish arriving or send at least this much more of its body.
REQUEST_SECONDS = 30
MIN_BODY_BYTES = 32 * 1024
# A larger body is read only once its sender is known.
ANONYMOUS_BYTES = 16 * 1024
DRAINED_BYTES = 128 * 1024 * 1024
# Parsed, a value takes up to 30 times the room of its text.
JSON_VALUES = 4_000_000

REQUEST_BYTES = 1024 * 1024
BATCH_NODES = 10_000
# A reply lists at most this many problems with one input.
PROBLEMS = 100
LISTED_NODES = 200
TREE_NODES = 30

# Writes. An import keeps files that are past these.
BODY_BYTES = 8192
HEADER_BYTES = 32 * 1024
# A node far past those two is refused without being parsed.
NODE_CHARS = 128 * 1024
TITLE_CHARS = 500
SUMMARY_CHARS = 500
STATUS_CHARS = 64
EDGES = 40
COMMITS = 40
FINGERPRINTS = 40
MENTIONS = 30
ASSUMPTION_CHARS = 200
LABELS = 40
LABEL_CHARS = 255
# "nodes/<id>.md" has to fit the 100-byte name field of a tar header.
ID_CHARS = 91

IMPORT_FILE_BYTES = 1024 * 1024
IMPORT_TOTAL_BYTES = 1024 * 1024 * 1024
REVERT_NOTES = 50
# A revert of more files is a sweep, which says little about any one of them.
REVERT_FILES = 15
IMPORT_FILES = 500_000
TAR_HEADER_BYTES = 64 * 1024

DIGEST_CHARS = 4500
# Agent hosts cut a tool result at about 25,000 tokens.
FULL_CHARS = 60_000
TOOL_DESCRIPTION_BYTES = 2000

TOKEN_DAYS = 36_500
WRITE_LOCK_SECONDS = 60
# How long a redaction waits for readers, before it leaves the database's unused space for a later try.
CLEARING_WAIT_SECONDS = 5
MIRROR_WAIT_SECONDS = 20

# CPU time for one call of a node's JavaScript. Each 512 KiB of input adds as much again.
SCRIPT_SECONDS = 0.1
SCRIPT_MEMORY_BYTES = 128 * 1024 * 1024
# Beyond the size of the call's input.
SCRIPT_RESULT_CHARS = 1024 * 1024

BOARDS = 500
BOARD_CARDS = 5000
BOARD_STREAMS = 500
CARD_BYTES = 8 * 1024 * 1024
# Of each card's earlier definitions, about this many are kept, within this many bytes.
CARD_VERSIONS = 200
CARD_HISTORY_BYTES = 64 * 1024 * 1024
JSON_DEPTH = 64
ATTACHMENT_BYTES = 32 * 1024 * 1024
# Room for an attachment in base64.
TOOL_CALL_BYTES = 48 * 1024 * 1024

# In a minute, from one address.
FAILED_SIGN_INS = 30

# Links to code.
PATH_CHARS = 500
# Of the paths that one node states.
NODE_PATHS = 50
NODE_PATHS_BYTES = 8000
# Of one file or commit. One that cites more nodes is an index, and one that changes more files is a sweep.
CITED_NODES = 40
CITED_PATHS = 60
SUBJECT_CHARS = 200
REPOSITORY_CITATIONS = 100_000
# Of one repository: words that look like ids, and name no node yet.
AWAITED_IDS = 20_000
DIGEST_FILES = 50
# How many versions of a file are remembered as those that a node was confirmed for.
FILE_SKETCHES = 4
# Files in one request of a review, which sends as many requests as its diff needs.
REVIEW_BATCH = 200
