PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest -n auto --maxprocesses 6 --dist loadfile
# Between them these use every table, so `make test-slow` runs them on PostgreSQL too.
ON_BOTH := services/nodes/test_writes server/test_rest services/queue/test_leases services/auth/test_tokens services/auth/test_tickets \
	server/oauth/test_oauth services/capture/test_capture services/workflows/test_workflows services/history/test_history \
	services/queue/test_queue_activity services/nodes/test_retraction services/boards/test_storage \
	services/boards/chat/test_chats services/boards/test_attachments services/boards/sources/test_secrets \
	client/test_outbox client/test_drift

.PHONY: install run test test-slow test-all test-postgres check wheels docs faults bench lock

install: .venv/.installed

run: .venv/.installed
	@$(BIN)/loreboard demo $(if $(PORT),--port $(PORT))

# By default the files with the fewest tests run last, and those mostly wait on processes while the cores idle.
test: .venv/.dev-installed
	$(PYTEST) -m "not slow" --no-loadscope-reorder

test-slow: .venv/.dev-installed
	$(PYTEST) -m slow
	$(PYTEST) --postgres $(ON_BOTH:%=tests/%.py)

test-all: test test-slow

test-postgres: .venv/.dev-installed
	$(PYTEST) --postgres

check: .venv/.dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheels: .venv/.dev-installed
	tools/wheels.sh $(BIN)

docs: .venv/.dev-installed
	$(BIN)/python -m tools.reference

faults: .venv/.dev-installed
	$(BIN)/python -m benchmarks.faults $(ARGS)

bench: .venv/.dev-installed
	$(BIN)/python -m benchmarks.speed $(ARGS)
	$(BIN)/python -m benchmarks.operations
	$(BIN)/python -m benchmarks.agent_tools
	$(BIN)/python -m benchmarks.boards $(ARGS)
	$(BIN)/python -m benchmarks.board_operations
	$(BIN)/python -m benchmarks.graph_boards
	$(BIN)/python -m benchmarks.load
	$(BIN)/python -m benchmarks.history
	$(BIN)/python -m benchmarks.web
	$(BIN)/python -m benchmarks.hooks
	$(BIN)/python -m benchmarks.commands
	$(BIN)/python -m benchmarks.imports
	$(BIN)/python -m benchmarks.scan
	$(BIN)/python -m benchmarks.databases

lock: .venv/.dev-installed
	$(BIN)/uv pip compile -q --universal --no-header --python-version 3.11 pyproject.toml -o requirements.lock
	$(BIN)/uv pip compile -q --universal --no-header --python-version 3.11 --extra postgres --group dev pyproject.toml -c requirements.lock \
		-o requirements-dev.lock

.venv/.installed: pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Loreboard needs Python 3.11 or later: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install -q -r requirements.lock
	$(BIN)/pip install -q --no-deps -e .
	@touch $@

.venv/.dev-installed: .venv/.installed requirements-dev.lock
	$(BIN)/pip install -q -r requirements-dev.lock
	@touch $@
