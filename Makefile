# make install PREFIX=DIR builds and installs the library, headers and tools. See docs/installing.md.

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
PROFILE ?= release
CARGO ?= cargo
# FORWARD names a libpapi.so of PAPI's, from which the components that we lack will come.
ifdef FORWARD
export PAPIRUS_BUILD_FORWARD := $(abspath $(FORWARD))
endif
CARGO_TARGET_DIR ?= target
# To build for another machine, set TARGET to its Rust triple and CROSS to its toolchain's prefix.
ifdef CROSS
CC := $(CROSS)gcc
export CARGO_TARGET_$(shell echo $(TARGET) | tr a-z- A-Z_)_LINKER := $(CC)
LIBPFM_FLAGS := ARCH=$(firstword $(subst -, ,$(TARGET))) CC=$(CC)
endif

# Cargo cannot use this make's job slots. libpfm4's make reads GNUMAKEFLAGS.
BUILD = MAKEFLAGS= GNUMAKEFLAGS='$(LIBPFM_FLAGS)' $(CARGO) build --profile $(PROFILE) $(TARGET:%=--target %)
OUT := $(CARGO_TARGET_DIR)/$(TARGET:%=%/)$(PROFILE:dev=debug)
STAGE := $(abspath $(CARGO_TARGET_DIR))/$(TARGET:%=%/)stage
VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)

SONAME := libpapi.so.7.2
FORWARDERS := $(addprefix libpapi.so.,5 5.7 6.0 7.0 7.1 7.3)
# The other names that PAPI's prefix has for our files, as LINK:FILE.
LINKS := libpapi.so:$(SONAME) $(SONAME).0.0:$(SONAME) libsde.so:libsde.so.1 libsde.so.1.0:libsde.so.1 \
	pkgconfig/papi-7.2.pc:papi.pc pkgconfig/papi-7.2.0.0.pc:papi.pc
# The libpfm4 that is linked into ours, as pfm-sys has just built it.
LIBPFM = $$(dirname "$$(ls -t $(OUT)/build/pfm-sys-*/out/libpfm4/lib/libpfm.a | head -1)")/..
PFM_HEADERS := perf_event.h pfmlib.h pfmlib_perf_event.h
MARKERS := libpapirus-likwid.so
HEADERS := $(notdir $(wildcard include/*))
LICENCES := $(wildcard LICENSE-* NOTICE)
TOOLS := $(addprefix papi_,avail clockres command_line component_avail cost decode error_codes \
	event_chooser hardware_avail hl_output_writer hl_output_writer.py mem_info multiplex_cost \
	native_avail version xml_event_info)
COMPLETIONS := bash-completion/completions/papirus zsh/site-functions/_papirus \
	fish/vendor_completions.d/papirus.fish
MODULEFILE := share/modulefiles/papirus/$(VERSION)
# Not under LIBDIR, since CMake on Debian does not look in lib64.
CMAKE_PACKAGE := share/cmake/Papirus
DOC := share/doc/papirus
# The pages keep their places, and the sources that they link to go with them, so that every link works.
OPENING := (
LINKED = $(wildcard $(shell grep -rhoE --include='*.md' '[]][$(OPENING)][./]*[[:alnum:]][[:alnum:]_./-]*' \
	README.md CHANGELOG.md docs examples | sed -E 's,^..([.][.]/)*,,'))
MANUAL = $(sort README.md CHANGELOG.md $(LICENCES) docs examples $(filter-out docs/% examples/%,$(LINKED)))
FILL = sed 's|@PREFIX@|$(abspath $(PREFIX))|; s|@LIBDIR@|$(abspath $(LIBDIR))|; s|@VERSION@|$(VERSION)|; \
	s|@LIBDIR_FROM_PREFIX@|$(shell realpath -ms --relative-to="$(PREFIX)" "$(LIBDIR)")|; s|@SONAME@|$(SONAME)|'
TO = $(DESTDIR)$(PREFIX)
TO_LIB = $(DESTDIR)$(LIBDIR)

.PHONY: test-arm test-x86 all cargo install uninstall dist headers cpu-docs check-tables check-metrics stage test conformance test-package bench
.PHONY: wheel wheel-data stage-python test-python test-sde names check-names test-loom test-valgrind test-mutants fuzz
.DELETE_ON_ERROR:

all: cargo $(addprefix $(OUT)/,libpapi.a sde/libsde.a libpfm.so $(FORWARDERS) $(MARKERS) unversioned/libpapi.so share)

cargo:
	$(if $(FORWARD),$(if $(wildcard $(FORWARD)),,$(error FORWARD names $(FORWARD), which does not exist)))
	$(BUILD) -p papirus -p papirus-sde

$(addprefix $(OUT)/,libpapirus.a libpapirus.so libsde.a libsde.so papirus): cargo ;

# The command writes its own man pages and completions. One built for another machine cannot run here.
GENERATE = $(if $(TARGET),env -u CC MAKEFLAGS= $(CARGO) run --bin papirus --,$(OUT)/papirus) generate
$(OUT)/share: $(OUT)/papirus
	rm -rf $@
	$(GENERATE) $@

# One object in which only the shared library's symbols are global, so that it links beside another
# libpfm4 or Rust runtime. ld leaves the weak imports of discarded code behind as strong ones.
define ARCHIVE
	mkdir -p $(@D)
	$(CROSS)nm -D --defined-only $(word 2,$^) | cut -d' ' -f3 >$(@D)/exports
	$(CROSS)ld -r -S --gc-sections --force-group-allocation \
		$$(sed 's/^/-u /' $(@D)/exports) $< -o $(@:.a=.o)
	$(CROSS)objcopy -R .llvmbc -R .llvmcmd $(@:.a=.o)
	$(CROSS)nm -u $(@:.a=.o) | sed 's/.* //' >$(@D)/imports
	$(CROSS)objcopy --keep-global-symbols $(@D)/exports --strip-unneeded-symbols $(@D)/imports $(@:.a=.o)
	rm -f $@ && $(CROSS)ar rcs $@ $(@:.a=.o)
endef

$(OUT)/libpapi.a: $(OUT)/libpapirus.a $(OUT)/libpapirus.so
	$(ARCHIVE)

$(OUT)/sde/libsde.a: $(OUT)/libsde.a $(OUT)/libsde.so
	$(ARCHIVE)

# An empty library that pulls ours in. A symbolic link would be missing from ldconfig's cache.
STAND_IN = mkdir -p $(@D) && $(CC) -shared -nostdlib -xc /dev/null -xnone -o $@ -Wl,-soname,$(@F) \
	-Wl,--no-as-needed $(OUT)/libpapirus.so -Wl,--disable-new-dtags,-rpath,'$$ORIGIN$(1)'

$(OUT)/libpapi.so.%: | $(OUT)/libpapirus.so
	$(call STAND_IN,)

# `papirus exec` preloads this one, which then answers dlopen("libpapi.so").
$(OUT)/unversioned/libpapi.so: | $(OUT)/libpapirus.so
	$(call STAND_IN,/..)

# Its soname is not libpfm.so.4, so that it never displaces the system's newer one in other programs.
$(OUT)/libpfm.so: Cargo.lock | cargo
	$(CC) -shared -s -o $@ -Wl,-soname,$(@F) -Wl,--whole-archive $(LIBPFM)/lib/libpfm.a -Wl,--no-whole-archive

$(OUT)/$(MARKERS): src/likwid/markers.c include/papirus.h | $(OUT)/libpapirus.so
	$(CC) -shared -fPIC -O2 -Wall -Wextra -Iinclude $< -o $@ -Wl,-soname,$(@F) \
		$(OUT)/libpapirus.so -Wl,--disable-new-dtags,-rpath,'$$ORIGIN'

install: all
	$(if $(word 2,$(PREFIX))$(filter ~%,$(PREFIX)),$(error PREFIX must be a path without spaces or ~))
	rm -rf "$(TO)/$(DOC)"
	install -d "$(TO)/bin" "$(TO)/include/perfmon" "$(TO)/$(DOC)" "$(TO_LIB)/pkgconfig" "$(TO_LIB)/papirus"
	install -C $(OUT)/libpapirus.so "$(TO_LIB)/$(SONAME)"
	install -C $(OUT)/libsde.so "$(TO_LIB)/libsde.so.1"
	install -C $(FORWARDERS:%=$(OUT)/%) $(OUT)/$(MARKERS) $(OUT)/libpfm.so "$(TO_LIB)"
	install -C $(OUT)/unversioned/libpapi.so "$(TO_LIB)/papirus"
	install -C -m 644 $(OUT)/libpapi.a $(OUT)/sde/libsde.a $(LIBPFM)/lib/libpfm.a "$(TO_LIB)"
	install -C -m 644 $(PFM_HEADERS:%=$(LIBPFM)/include/perfmon/%) "$(TO)/include/perfmon"
	for pair in $(LINKS); do ln -sf $${pair#*:} "$(TO_LIB)/$${pair%:*}" || exit; done
	$(FILL) data/packaging/papi.pc.in | install -m 644 /dev/stdin "$(TO_LIB)/pkgconfig/papi.pc"
	$(FILL) data/packaging/modulefile.in | install -D -m 644 /dev/stdin "$(TO)/$(MODULEFILE)"
	install -C -m 644 $(HEADERS:%=include/%) "$(TO)/include"
	for file in PapirusConfig.cmake PapirusConfigVersion.cmake; do $(FILL) data/packaging/$$file.in \
		| install -D -m 644 /dev/stdin "$(TO)/$(CMAKE_PACKAGE)/$$file" || exit; done
	cp -R --parents $(MANUAL) "$(TO)/$(DOC)" && chmod -R u=rwX,go=rX "$(TO)/$(DOC)"
	install -C -D -m 644 data/caliper.json "$(TO)/share/papirus/caliper.json"
	install -C $(OUT)/papirus "$(TO)/bin"
	for file in $$(cd $(OUT) && find share -type f); do \
		install -C -D -m 644 $(OUT)/$$file "$(TO)/$$file" || exit; done
	for tool in $(TOOLS); do ln -sf papirus "$(TO)/bin/$$tool" || exit; done

uninstall:
	rm -f $(foreach file,$(SONAME) $(FORWARDERS) $(MARKERS) libpapi.a libsde.so.1 libsde.a libpfm.so libpfm.a pkgconfig/papi.pc \
		papirus/libpapi.so $(foreach pair,$(LINKS),$(firstword $(subst :, ,$(pair)))),"$(TO_LIB)/$(file)")
	rm -f $(PFM_HEADERS:%="$(TO)/include/perfmon/%")
	rm -f $(HEADERS:%="$(TO)/include/%") $(TOOLS:%="$(TO)/bin/%") "$(TO)/bin/papirus"
	rm -f "$(TO)"/share/man/man1/papirus.1 "$(TO)"/share/man/man1/papirus-*.1 $(COMPLETIONS:%="$(TO)/share/%")
	rm -rf "$(TO)/$(DOC)" "$(TO)/$(CMAKE_PACKAGE)" "$(TO)/share/papirus" "$(TO)/$(MODULEFILE)"

dist:
	mkdir -p $(CARGO_TARGET_DIR)
	git archive --prefix papirus-$(VERSION)/ -o $(CARGO_TARGET_DIR)/papirus-$(VERSION).tar.gz HEAD

# What the Python package brings beside its module. The libraries have a folder of their own, since
# the environment may also hold a PAPI.
wheel-data: cargo $(addprefix $(OUT)/,$(FORWARDERS) $(MARKERS) unversioned/libpapi.so share)
	$(if $(WHEEL_DATA),,$(error pip runs this target; to build a wheel, run make wheel))
	install -D $(OUT)/papirus -t $(WHEEL_DATA)/scripts
	install -D $(OUT)/unversioned/libpapi.so -t $(WHEEL_DATA)/data/libexec/papirus/papirus
	install $(FORWARDERS:%=$(OUT)/%) $(OUT)/$(MARKERS) $(WHEEL_DATA)/data/libexec/papirus
	install $(OUT)/libpapirus.so $(WHEEL_DATA)/data/libexec/papirus/$(SONAME)
	install $(OUT)/libsde.so $(WHEEL_DATA)/data/libexec/papirus/libsde.so.1
	install -D -m 644 data/caliper.json -t $(WHEEL_DATA)/data/share/papirus
	cp -R $(OUT)/share $(WHEEL_DATA)/data

# The wheel is tagged with the oldest glibc that it runs on.
PYTHON ?= python3
WHEELS = $(CARGO_TARGET_DIR)/wheels
wheel:
	rm -f $(WHEELS)/papirus-*.whl
	MAKEFLAGS= MATURIN_PEP517_ARGS='--compatibility pypi' $(PYTHON) -m pip wheel -q --no-deps $(PIP_FLAGS) -w $(WHEELS) .

headers:
	$(CARGO) run -p papirus-headers

cpu-docs:
	$(CARGO) run -q -p papirus-tables page >$(CARGO_TARGET_DIR)/cpus.md
	$(CARGO) run -q -p papirus-tables metrics >$(CARGO_TARGET_DIR)/metrics-by-cpu.md
	mv $(CARGO_TARGET_DIR)/cpus.md $(CARGO_TARGET_DIR)/metrics-by-cpu.md docs

# VENDOR_DATA lists directories that hold the vendors' repositories; see docs/adding-a-cpu.md.
check-metrics: cargo
	tools/check_metrics.py $(OUT)/papirus $(VENDOR_DATA)

check-tables:
	$(CARGO) run -q -p papirus-tables check $(VENDOR_DATA)

# Rewrites data/names from the same directories.
names:
	$(CARGO) run -q -p papirus-tables names $(VENDOR_DATA)

# Compares every name of the libpfm4 under LIBPFM_PREFIX with ours. ONLY picks models by name.
LIBPFM_PREFIX ?= $(or $(PAPI72_PREFIX),$(CARGO_TARGET_DIR)/papi72)
check-names:
	$(CARGO) run -q -p papirus-tables compare $(LIBPFM_PREFIX) $(ONLY)

# What the tests use: an install under target/stage, and the PMU model beside it.
stage:
	$(MAKE) -s install PREFIX=$(STAGE) LIBDIR=$(STAGE)/lib DESTDIR=
	$(BUILD) -p papirus-model
	install -C -D $(OUT)/libpapirus_model.so $(STAGE)/model/libpapirus_model.so

# The wheel, in the virtual environment that .ci/install-packages has made.
VENV = $(CARGO_TARGET_DIR)/python
stage-python: stage
	$(MAKE) -s wheel PYTHON=$(VENV)/bin/python PIP_FLAGS=--no-build-isolation
	$(VENV)/bin/python -m pip install -q --force-reinstall --no-index $(WHEELS)/papirus-*.whl

test-python: stage-python
	STAGE=$(STAGE) WHEELS=$(abspath $(WHEELS)) $(VENV)/bin/python -B -m pytest -q $(if $(ONLY),-k '$(ONLY)')

test: test-python
	$(CARGO) test --workspace --no-fail-fast

# Builds the last commit as its users would, several times over. ONLY picks tests by name.
test-package:
	$(CARGO) test -p capi-tests --test package -- --ignored --test-threads 1 $(ONLY)

# Cross-builds with the oldest Rust that we support, and runs in an emulated Arm guest. See docs/testing.md.
# The guest needs no man pages, which would take a second build, for this machine.
ARM := $(abspath $(CARGO_TARGET_DIR))/arm
test-arm:
	capi-tests/arm/prepare $(ARM)
	RUSTC=$(ARM)/rust/bin/rustc $(MAKE) -s install PROFILE=release CARGO_TARGET_DIR=$(ARM)/build GENERATE=mkdir \
		TARGET=aarch64-unknown-linux-gnu CROSS=aarch64-linux-gnu- PREFIX=$(ARM)/stage LIBDIR=$(ARM)/stage/lib DESTDIR=
	$(CARGO) test -p capi-tests --test arm -- --ignored --nocapture --test-threads 1 $(ONLY)

# Real kernels on an emulated PMU. KERNEL picks among 6.1, 6.12 and newest, and ONLY picks tests by name.
# See docs/x86-guest.md.
KERNELS = $(or $(KERNEL),6.1 6.12 newest)
PREPARE_X86 = capi-tests/x86/prepare $(or $(PAPIRUS_X86_CACHE),$(CARGO_TARGET_DIR)/x86)
test-x86: stage-python
	$(BUILD) -p papirus-bench
	$(PREPARE_X86) $(KERNELS)
	status=0; for kernel in $(KERNELS); do echo "Linux $$kernel"; \
		KERNEL=$$kernel $(CARGO) test -p capi-tests --test x86 -- --ignored --nocapture $(ONLY) || status=1; done; exit $$status

# PAPI's own tests of software-defined events, on our libsde and on Debian's.
test-sde: stage
	$(CARGO) test -p capi-tests --test sde -- --include-ignored --nocapture

# PAPI's own tests. ONLY="c/zero f/" picks some by name. See docs/conformance.md.
conformance: stage
	[ "$$(uname -m)" != x86_64 ] || $(PREPARE_X86) $(or $(KERNEL),6.12)
	$(CARGO) test -p capi-tests --test conformance -- --ignored --nocapture

# ONLY="goals model" picks some parts. See docs/performance.md.
bench: stage-python
	$(BUILD) -p papirus-bench
	$(CARGO) test -q -p capi-tests --test bench -- --ignored --nocapture --test-threads 1

# The slower checks of docs/testing.md.
test-loom:
	$(CARGO) test -p papirus-loom

test-valgrind: stage
	$(CARGO) test -p capi-tests --test valgrind -- --ignored

# ONLY picks the planted faults whose name contains it.
test-mutants:
	$(CARGO) test -p capi-tests --test mutants -- --ignored --nocapture

# The flags are those that cargo-fuzz passes, less the sanitizers, which need a nightly compiler.
FUZZ_SECONDS ?= 60
FUZZ_FLAGS := --cfg fuzzing -Copt-level=1 -Cpasses=sancov-module $(addprefix -Cllvm-args=-sanitizer-coverage-,\
	level=4 inline-8bit-counters pc-table trace-compares)
HOST = $(shell rustc --print host-tuple)
fuzz:
	mkdir -p $(CARGO_TARGET_DIR)/fuzz
	MAKEFLAGS= RUSTFLAGS='$(FUZZ_FLAGS)' PAPIRUS_CPU=spr $(CARGO) run -p papirus-fuzz --target $(HOST) -- \
		-max_total_time=$(FUZZ_SECONDS) -timeout=20 -max_len=1200 -entropic_scale_per_exec_time=1 -verbosity=0 -print_final_stats=1 \
		-artifact_prefix=capi-tests/fuzz/inputs/ $(CARGO_TARGET_DIR)/fuzz capi-tests/fuzz/inputs
