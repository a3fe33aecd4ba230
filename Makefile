# Short names for the common commands. CMakeLists.txt has the build itself.
BUILD = build
CMAKE_FLAGS =
PREFIX = /usr/local
CONFIGURE = cmake -S . -B $(BUILD) -G Ninja --log-level=WARNING $(CMAKE_FLAGS)

.PHONY: install uninstall package all deps demo test coverage soak fuzz bench clean

all: deps
	$(CONFIGURE) -DBECK_TESTS=OFF
	cmake --build $(BUILD)

deps:
	@tools/deps build

demo: all
	$(BUILD)/examples/digits examples/digits/model examples/digits/*.npy

test:
	@tools/deps build test
	$(CONFIGURE) -DBECK_TESTS=ON
	cmake --build $(BUILD)
	ctest --test-dir $(BUILD) --parallel $$(nproc) --output-on-failure --no-tests=error

# The share of src/'s lines that the tests run, for the instruction sets of this machine.
coverage:
	@tools/deps build test coverage
	cmake -S . -B $(BUILD)/coverage -G Ninja --log-level=WARNING $(CMAKE_FLAGS) -DBECK_TESTS=ON \
	  -DBECK_COVERAGE=ON -DBECK_ISAS="$$(tools/runnable-isas)"
	cmake --build $(BUILD)/coverage
	find $(BUILD)/coverage -name '*.gcda' -delete
	ctest --test-dir $(BUILD)/coverage --parallel $$(nproc) --output-on-failure --no-tests=error
	tools/count-lines $(BUILD)/coverage

# Eight threads run and reload models, and memory must stay flat.
SOAK_SECONDS = 600
soak:
	@tools/deps build test
	$(CONFIGURE) -DBECK_TESTS=ON
	cmake --build $(BUILD) --target soak
	$(BUILD)/tests/soak $(SOAK_SECONDS)

# libFuzzer drives the targets in fuzz/, under AddressSanitizer and UndefinedBehaviorSanitizer.
FUZZ_SECONDS = 600
FUZZ_TARGETS = graphs saved_models keras inputs ops stops
fuzz:
	@tools/deps build fuzz
	cmake -S . -B $(BUILD)/fuzz -G Ninja --log-level=WARNING $(CMAKE_FLAGS) -DBECK_FUZZ=ON \
	  -DCMAKE_C_COMPILER=clang -DBECK_SANITIZE=address,undefined -DBECK_ISAS=portable
	cmake --build $(BUILD)/fuzz --target fuzzer
	fuzz/run $(BUILD)/fuzz $(FUZZ_SECONDS) $(FUZZ_TARGETS)

# Races libtensorflow, OpenVINO and TFLite. For other models: make bench BENCH_FLAGS='wide --only gru'
bench: all
	@tools/deps bench
	python3 bench/race.py --build $(BUILD) $(BENCH_FLAGS)

install: all
	cmake --install $(BUILD) --strip --prefix "$(PREFIX)"

# Removes what the last install from this build put down.
uninstall:
	xargs --delimiter='\n' rm -f <$(BUILD)/install_manifest.txt

# A .deb and a tarball, in build/packages.
package: all
	@tools/deps package
	cd $(BUILD) && cpack

clean:
	rm -rf $(BUILD)
