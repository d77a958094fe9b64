# Every target installs what it needs, and no more, under .deps/.
# The machine needs only make and one of micromamba, mamba or conda.

DUCKDB_VERSION := 2.0.0
AZURITE_VERSION := 3.37.0
BUILD ?= build
DEPS := $(CURDIR)/.deps
CONDA := $(firstword $(foreach name,micromamba mamba conda,$(shell command -v $(name))))
CPP_FILES = $(shell find src tests bench -name node_modules -prune -o \( -name '*.cc' -o -name '*.h' \) -print)
JAVA_FILES = $(shell find spark tests/java -name '*.java')
# Clang is pointed at the headers that GCC finds by itself.
CLANG_FLAGS = -O2 -pthread --gcc-toolchain=$(DEPS)/build --target=$$(g++ -dumpmachine) \
  --sysroot=$$(g++ -print-sysroot) -isystem$(DEPS)/build/include
# Reading these once, and not for each file, halves the linter's time.
STANDARD_HEADERS := algorithm chrono condition_variable deque expected filesystem format functional \
  future map memory mutex numeric optional ranges set span stop_token unordered_map variant vector
CLANG_TIDY = $(DEPS)/lint/bin/clang-tidy --quiet -p $(BUILD) --config-file=.clang-tidy \
  --extra-arg=-Wno-unknown-warning-option --extra-arg=-fPIC \
  --extra-arg=-include-pch --extra-arg=$(abspath $(BUILD))/standard.pch \
  $$(printf -- '--extra-arg=%s ' $(CLANG_FLAGS))

SHELL := bash
.SHELLFLAGS := -euo pipefail -c
export PATH := $(DEPS)/build/bin:$(PATH):$(DEPS)/sanitizers/bin
export CCACHE_DIR ?= $(DEPS)/ccache
export CCACHE_BASEDIR := $(CURDIR)
export CCACHE_NOHASHDIR := true
export PARALLAX_BINARY := $(abspath $(BUILD))/bin/parallax
# Cloud SDKs otherwise probe the virtual machine's metadata address.
export COSMOS_DISABLE_IMDS_ACCESS := true
export AWS_EC2_METADATA_DISABLED := true

.PHONY: build configure demo test test-full test-slow test-cases lint format bench clean \
  data-folder spark spark-examples package chromium test-asan test-tsan fuzz soak stress

build: configure
	cmake --build $(BUILD) --target $(or $(TARGET),parallax)

configure: studio/dist/index.html $(BUILD)/build.ninja

demo: build $(DEPS)/demo.pip
	$(DEPS)/demo-python/bin/python examples/live_telemetry.py

spark: $(BUILD)/spark/parallax-spark.jar $(BUILD)/spark/parallax_spark.py

package: build spark
	python package/assemble.py $(BUILD) $(BUILD)

spark-examples: build spark
	JAVA_HOME=$(DEPS)/java/lib/jvm PYTHONPATH=$(BUILD)/spark SPARK_CONF_DIR=$(CURDIR)/examples/spark \
	  SPARK_LOCAL_IP=127.0.0.1 SPARK_SCALA_VERSION=2.13 PYSPARK_PYTHON=$(DEPS)/spark-python/bin/python \
	  $(DEPS)/spark-python/bin/python examples/spark_notebooks.py

test: configure $(DEPS)/test.pip tests/node_modules
	cmake --build $(BUILD) --target parallax unit_tests
	ctest --test-dir $(BUILD) --output-on-failure --parallel 2
	$(DEPS)/test-python/bin/pytest tests -m 'not slow' --numprocesses 2 --dist loadfile
	npm --prefix tests test

test-slow: configure $(DEPS)/test.pip tests/node_modules $(DEPS)/java-jars \
  $(DEPS)/objects.conda $(DEPS)/azurite-$(AZURITE_VERSION) spark $(DEPS)/spark-jars \
  $(DEPS)/drivers.pip $(DEPS)/sql-clients.conda $(DEPS)/go-client $(DEPS)/peers.conda chromium
	cmake --build $(BUILD) --target parallax bench_tools faulty_disk
	$(DEPS)/test-python/bin/pytest tests -m slow
	npm --prefix studio test

test-full: test test-slow

# ThreadSanitizer holds back the signal that stops an endless script.
test-tsan: export GTEST_FILTER := -Sandbox.StopsEveryKindOfEndlessWork:Sandbox.StaysSpentAfterAFailure
test-tsan: export PYTEST_ADDOPTS += -k 'not endless_procedure'
test-asan test-tsan: test-%:
	tests/sanitizers/checked.sh build-$*/reports $(MAKE) test BUILD=build-$*

fuzz: $(DEPS)/test.pip
	$(MAKE) build BUILD=build-asan TARGET=fuzz
	PYTHONPATH=tests $(DEPS)/test-python/bin/python -m fuzz build-asan $(ARGS)

# Makes again the data folder that tests/test_data_format.py opens.
data-folder: build $(DEPS)/test.pip
	$(DEPS)/test-python/bin/python tests/test_data_format.py

# CASES names a folder of outside conformance cases.
test-cases: configure $(DEPS)/test.pip tests/node_modules
	cmake --build $(BUILD) --target parallax storage_test
	PARALLAX_CASES=$(CASES) $(BUILD)/bin/storage_test --gtest_filter='PartitionHash.*'
	tests/shared_cases.sh $(CASES)

lint: configure $(DEPS)/lint.conda $(DEPS)/lint.pip tests/node_modules
	@$(DEPS)/lint/bin/clang-format --dry-run --Werror $(CPP_FILES) $(JAVA_FILES)
	$(DEPS)/lint-python/bin/ruff format --check
	$(DEPS)/lint-python/bin/ruff check
	$(DEPS)/lint-python/bin/mypy
	tests/node_modules/.bin/biome ci
	npm --prefix studio run --silent check
	@printf '#include <%s>\n' $(STANDARD_HEADERS) >$(BUILD)/standard.h
	@$(DEPS)/lint/bin/clang $(CLANG_FLAGS) -std=c++23 -fPIC -fpch-instantiate-templates \
	  -c -x c++-header $(BUILD)/standard.h -o $(BUILD)/standard.pch
	@sed -n 's/^ *"file": "\(.*\)",*$$/\1/p' $(BUILD)/compile_commands.json | sort -u | \
	  xargs -d '\n' -P $$(nproc) -n 1 $(CLANG_TIDY)

format: $(DEPS)/lint.conda $(DEPS)/lint.pip tests/node_modules
	@$(DEPS)/lint/bin/clang-format -i $(CPP_FILES) $(JAVA_FILES)
	$(DEPS)/lint-python/bin/ruff check --fix-only
	$(DEPS)/lint-python/bin/ruff format
	tests/node_modules/.bin/biome check --write

bench: configure spark $(DEPS)/peers.conda $(DEPS)/bench.pip
	cmake --build $(BUILD) --target parallax bench_tools
	$(DEPS)/bench-python/bin/python -m bench $(ARGS)

soak: build $(DEPS)/test.pip
	$(DEPS)/test-python/bin/python tests/soak.py $(ARGS)

stress: build $(DEPS)/test.pip
	cmake --build $(BUILD) --target faulty_disk
	PYTHONPATH=tests $(DEPS)/test-python/bin/python -m stress $(ARGS)

clean:
	rm -rf $(BUILD) build-asan build-tsan studio/dist

$(BUILD)/build.ninja: $(DEPS)/build.conda $(DEPS)/duckdb-$(DUCKDB_VERSION) $(DEPS)/snowball
	cmake -S . -B $(BUILD) -G Ninja -DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_COMPILER=g++ \
	  -DCMAKE_CXX_COMPILER_LAUNCHER=ccache -DCMAKE_PREFIX_PATH=$(DEPS)/build \
	  -DDUCKDB_ROOT=$(DEPS)/duckdb-$(DUCKDB_VERSION) -DDUCKDB_VERSION=$(DUCKDB_VERSION) $(CMAKE_FLAGS)
	touch $@

build-asan/build.ninja: SANITIZERS := address,undefined,fuzzer-no-link
build-tsan/build.ninja: SANITIZERS := thread
build-asan/build.ninja build-tsan/build.ninja: $(DEPS)/sanitizers.conda
build-asan/build.ninja build-tsan/build.ninja: CMAKE_FLAGS = -DSANITIZERS=$(SANITIZERS) \
  -DCMAKE_BUILD_TYPE=Sanitized -DSTANDARD_HEADERS='$(STANDARD_HEADERS)' -DCMAKE_CXX_COMPILER_LAUNCHER= \
  -DCMAKE_CXX_COMPILER=$(DEPS)/sanitizers/bin/clang++-22 -DCMAKE_CXX_FLAGS="--no-default-config $(CLANG_FLAGS)" \
  -DCMAKE_EXE_LINKER_FLAGS='-L$(DEPS)/build/lib -Wl,-rpath,$(DEPS)/build/lib'

# Spark's jars name others that they do not ship, which is what `path` and `classfile` warn of.
$(BUILD)/spark/parallax-spark.jar: $(shell find spark/java spark/resources -type f) \
  $(DEPS)/java.conda $(DEPS)/spark.pip
	rm -rf $(@D)/classes
	@$(DEPS)/java/bin/javac --release 17 -encoding UTF-8 -proc:none -Xlint:all,-path,-classfile -Werror \
	  -cp "$$(echo $(DEPS)/spark-python/lib/*/site-packages/pyspark)/jars/*" -d $(@D)/classes \
	  $(filter %.java,$^)
	$(DEPS)/java/bin/jar --create --file $@ -C $(@D)/classes . -C spark/resources .

$(BUILD)/spark/%.py: spark/%.py
	install -D --mode 644 $< $@

.PRECIOUS: $(DEPS)/%.conda
$(DEPS)/%.conda: env/%.yml
	$(if $(CONDA),,$(error Install micromamba, mamba or conda and put it on the PATH))
	rm -rf $(DEPS)/$*
	$(CONDA) env create --yes --quiet --prefix $(DEPS)/$* --file $<
	touch $@

$(DEPS)/%.pip: env/%-python.txt $(DEPS)/build.conda
	python -m venv --clear $(DEPS)/$*-python
	$(DEPS)/$*-python/bin/pip install --quiet --requirement $<
	touch $@

$(DEPS)/duckdb-$(DUCKDB_VERSION): | $(DEPS)/build.conda
	env/duckdb.sh $(DUCKDB_VERSION) $@.partial
	mv $@.partial $@

$(DEPS)/snowball: $(DEPS)/build.conda
	env/snowball.sh $(DEPS)/build
	touch $@

# The JDK's own list of authorities lacks any that the machine's owner has added.
$(DEPS)/%-jars: export MAVEN_OPTS += \
  $(addprefix -Djavax.net.ssl.trustStore=,$(wildcard /etc/ssl/certs/java/cacerts))
$(DEPS)/%-jars: tests/%/pom.xml $(DEPS)/java.conda
	rm -rf $@
	JAVA_HOME=$(DEPS)/java/lib/jvm $(DEPS)/java/bin/mvn --quiet --batch-mode --update-snapshots --file $< \
	  -Dmaven.repo.local=$(DEPS)/maven -DoutputDirectory=$@ \
	  org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies

$(DEPS)/go-client: $(wildcard tests/go/*) $(DEPS)/sql-clients.conda
	GOPATH=$(DEPS)/go GOCACHE=$(DEPS)/go/cache GOTOOLCHAIN=local CGO_ENABLED=0 \
	  $(DEPS)/sql-clients/bin/go build -C tests/go -modcacherw -buildvcs=false -o $@

# The date pins the hundreds of packages that it needs.
$(DEPS)/azurite-$(AZURITE_VERSION): | $(DEPS)/build.conda
	npm install --loglevel error --no-audit --ignore-scripts --before 2026-12-01 \
	  --prefix $(DEPS)/azurite azurite@$(AZURITE_VERSION)
	touch $@

# conda-forge has none, so this alone comes from the system's packages.
chromium:
	@command -v chromium chromium-browser google-chrome >/dev/null || \
	  { apt-get update -qq && apt-get install -qq --no-install-recommends chromium >/dev/null; } || \
	  { echo 'Install Chromium and put it on the PATH'; exit 1; }

tests/node_modules studio/node_modules: %/node_modules: %/package-lock.json | $(DEPS)/build.conda
	npm --prefix $* ci --silent
	touch $@

studio/dist/index.html: studio/node_modules studio/index.html studio/vite.config.js \
  $(shell find studio/src studio/public)
	npm --prefix studio run --silent build
