PYTHON ?= python3
BIN := .venv/bin
UV := $(BIN)/uv
SETLE_REFERENCE_DATA ?= $(abspath $(wildcard ../shared/data))
ifneq ($(SETLE_REFERENCE_DATA),)
export SETLE_REFERENCE_DATA
endif

.PHONY: install demo train-encoder test test-slow lint format bench neo4j pins

install: .venv/.installed

$(UV):
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv==0.14.0

.venv/.installed: pyproject.toml constraints.txt | $(UV)
	$(UV) pip install --quiet --compile-bytecode --python $(BIN)/python --constraints constraints.txt \
		--group dev --editable ".[vision,minari,ray,wandb]"
	touch $@

demo: install
	$(BIN)/setle demo

# For SETLE_MEMORY or a --memory in ARGS, else for the compose stack if it is up, else for ./setle-memory.
train-encoder: install
	@if [ -z "$$SETLE_MEMORY$(findstring --memory,$(ARGS))" ] && api=$$(docker compose port api 8000 2>/dev/null) && [ -n "$$api" ]; then \
		SETLE_API_KEY=$$(docker compose exec -T api cat /secrets/api/key) || exit; \
		export SETLE_API_KEY SETLE_MEMORY="http://$$api"; \
	fi; \
	$(BIN)/setle train-encoder --collect minigrid $(ARGS)

test: install
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadgroup

test-slow: install
	$(BIN)/pytest -m slow

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: install
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

bench: install
	$(BIN)/python -m benchmarks

neo4j:
	services/neo4j/run

pins: | $(UV)
	$(UV) pip compile --quiet pyproject.toml --all-extras --group dev --universal --python-version 3.11 \
		--no-header --no-annotate --output-file constraints.txt
