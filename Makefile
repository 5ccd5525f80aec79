# `make demo` and `make test` set up .venv: on top of your ROS 2 if one is sourced, else with wheels.
PYTHON ?= python3
VENV := .venv
ROS := $(ROS_DISTRO)
READY := $(VENV)/.ready-$(or $(ROS),wheels)

# Traffic stays on this machine, in a domain of its own. Humble knows only the second variable.
export ROS_AUTOMATIC_DISCOVERY_RANGE := LOCALHOST
ifeq ($(ROS),humble)
export ROS_LOCALHOST_ONLY := 1
endif
DEMO_DOMAIN ?= 87

.PHONY: demo test lint linters setup interfaces
demo: $(READY)
	ROS_DOMAIN_ID=$(DEMO_DOMAIN) $(VENV)/bin/look-around run --once --out out

# Most tests wait for a simulated head, so three run at once even on two cores. They start
# many processes, each of which would compile the package under PYTHONDONTWRITEBYTECODE.
test: $(READY) $(if $(ROS),,interfaces)
	$(VENV)/bin/python -m compileall -q look_around_ros
	OMP_NUM_THREADS=1 $(VENV)/bin/python -m pytest -n 3 --dist worksteal

lint: linters
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy look_around_ros
	$(VENV)/bin/lint-imports --no-cache --no-logo

setup: $(READY)
linters: $(VENV)/.linters
interfaces: $(VENV)/.interfaces

# The action's types, for the wheels. On top of your ROS 2, colcon builds them.
$(VENV)/.interfaces: $(READY) $(wildcard interfaces/*.* interfaces/*/*)
ifeq ($(ROS),)
	$(VENV)/bin/pip install --quiet --requirement interfaces/requirements-wheels.txt
	interfaces/build-on-wheels $(VENV)
	touch $@
else
	@echo "ROS 2 $(ROS) is sourced, so run: colcon build --base-paths interfaces" >&2; exit 1
endif

$(VENV)/.linters: $(READY)
	$(VENV)/bin/pip install --quiet --editable '.[lint]'
	touch $@

$(READY): setup.py $(wildcard requirements*.txt)
	@if ls $(VENV)/.ready-* >/dev/null 2>&1 && [ ! -e $@ ]; then \
	  echo "$(VENV) was set up for another ROS: remove it and run make again" >&2; exit 1; fi
	$(PYTHON) -m venv $(if $(ROS),--system-site-packages) $(VENV)
	touch $(VENV)/COLCON_IGNORE
	@echo "Installing into $(VENV). torch is large, so the first time takes minutes."
ifeq ($(ROS),)
	$(VENV)/bin/pip install --quiet --editable '.[ros,all,mujoco,test]'
else
	@# ROS's compiled messages need the NumPy generation that they were built with,
	@# and colcon, which the launch tests run, needs an older setuptools.
	$(VENV)/bin/pip install --quiet --editable '.[all,mujoco,test]' 'setuptools<80' \
	  "numpy==$$($(PYTHON) -c 'import numpy; print(numpy.__version__.split(".")[0])').*"
endif
	touch $@
