# Every target makes .venv if there is none. The install is editable, so mim runs this checkout.
PYTHON ?= $(or $(shell command -v python$$(cat .python-version)),python3)
BIN := $(CURDIR)/.venv/bin
INSTALLED := .venv/.installed
export PATH := $(BIN):$(PATH)

.PHONY: test test-classic lint format demo bench ablation install

# Two workers of one thread. Each file stays with one of them, so its fixtures are built once.
PYTEST = OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 python -m pytest -n 2 --dist loadfile $(ARGS)
test: lint
	$(PYTEST)

# The oldest supported stack, with a compiled mmcv, from conda-forge. It needs micromamba.
CLASSIC ?= $(CURDIR)/.venv-classic
test-classic: $(CLASSIC)/.installed
	PATH="$(CLASSIC)/bin:$$PATH" $(PYTEST)

$(CLASSIC)/.installed: pyproject.toml setup.py
	test -x $(CLASSIC)/bin/python || micromamba create --yes --prefix $(CLASSIC) \
		--override-channels --channel conda-forge python=3.10 mmcv=2.1.0 torchvision pip
	$(CLASSIC)/bin/python tools/install --editable '.[dev]'
	$(CLASSIC)/bin/python -c 'import mmcv._ext, numpy, torch; print(torch.__version__, numpy.__version__)'
	touch $@

lint: $(INSTALLED)
	$(BIN)/python -m ruff check .
	$(BIN)/python -m ruff format --check .
	$(BIN)/python -m mypy

format: $(INSTALLED)
	$(BIN)/python -m ruff check --fix .
	$(BIN)/python -m ruff format .

demo: $(INSTALLED)
	$(BIN)/python -m demo $(ARGS)

bench: $(INSTALLED)
	$(BIN)/python -m benchmarks $(ARGS)

# Three seeds for the rows that are compared closely, and one for each of the others.
ABLATION = $(patsubst %,ablation_r18_jhmdb_%.py,$(1))
PAPER_ROWS = align align_refine fuse_concat fuse_avg fuse_weighted align_fuse full
# The shared backbone learns without the actors' own motion, so that it favours no row.
TRUNK = work_dirs/ablation_r18_jhmdb_both/iter_2400.pth
ablation: $(INSTALLED)
	test -f $(TRUNK) || $(BIN)/radnet-mm train $(call ABLATION,both) --seed 0 --resume \
		--cfg-options train_cfg.max_iters=2400
	$(BIN)/radnet-mm experiment $(call ABLATION,act_2 measured both guided) --seeds 0 1 2 \
		--one-seed $(call ABLATION,act act_4 act_7 learned matched $(PAPER_ROWS)) \
		--shakes none strong --trunk $(TRUNK) --cfg-options train_cfg.max_iters=400 \
		--work-dir work_dirs/ablation $(ARGS)

install: $(INSTALLED)

$(INSTALLED): pyproject.toml setup.py
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python tools/install --editable '.[dev]'
	touch $@
