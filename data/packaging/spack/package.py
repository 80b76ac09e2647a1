"""Spack's recipe for Papirus. See docs/installing.md."""

from pathlib import Path

from spack.package import (
    EnvironmentModifications,
    LibraryList,
    depends_on,
    find_libraries,
    license,
    version,
)
from spack_repo.builtin.build_systems.makefile import MakefilePackage


class Papirus(MakefilePackage):  # type: ignore[misc]  # Spack is not installed for mypy.
    """A drop-in libpapi whose top-down, FLOP and multiplexed counts are right."""

    # Spack takes the archive that `make dist` writes from the working directory.
    url = f"file://{Path.cwd()}/papirus-0.1.0.tar.gz"
    manual_download = True

    license("MIT OR Apache-2.0")
    version("0.1.0")

    depends_on("c", type="build")
    depends_on("rust@1.94:", type="build")
    depends_on("llvm+clang", type="build")

    # `make test` needs two releases of PAPI to compare with.
    build_time_test_callbacks = ()

    def setup_build_environment(self, env: EnvironmentModifications) -> None:
        """Point bindgen at libclang, and keep Cargo's downloads in the stage."""
        env.set("LIBCLANG_PATH", self.spec["llvm"].prefix.lib)
        env.set("CARGO_HOME", f"{self.stage.path}/cargo")

    @property
    def install_targets(self) -> list[str]:
        """Give the arguments of make in the install phase."""
        return ["install", f"PREFIX={self.prefix}"]

    @property
    def libs(self) -> LibraryList:
        """Name the library, which is not called after the package."""
        return find_libraries("libpapi", root=self.prefix, recursive=True)
