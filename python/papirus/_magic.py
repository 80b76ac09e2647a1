"""The `%%papirus` cell magic of IPython and Jupyter."""

from __future__ import annotations

import sys

from ._counting import count
from ._errors import error

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_OPTIONS = {"--this-thread", "--kernel"}


def load_ipython_extension(shell: Any) -> None:  # noqa: ANN401
    """Adds `%%papirus` to an IPython shell, as `%load_ext papirus` and `import papirus` do."""
    import ast

    def papirus(line: str, cell: str) -> count:
        """Counts a cell on all threads, and gives the result as the cell's value.

        %%papirus [--this-thread] [--kernel] [EVENT ...]
        """
        from IPython.display import display

        line = line.partition("#")[0]
        options = {word for word in line.split() if word.startswith("-")}
        if unknown := options - _OPTIONS:
            known = " and ".join(sorted(_OPTIONS))
            raise error("invalid", f"%%papirus has no option {min(unknown)}; it has {known}")
        names = " ".join(word for word in line.split() if word not in options)
        result = count(
            *filter(None, [names]),
            whole_process="--this-thread" not in options,
            kernel="--kernel" in options,
        )
        # Parsing and compiling come first, so that only the cell's own work is counted.
        source = shell.transform_cell(cell)
        file = shell.compile.cache(source)
        tree = shell.transform_ast(shell.compile.ast_parse(source, file))
        last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
        statements = shell.compile(tree, file, "exec")
        expression = shell.compile(ast.Expression(last.value), file, "eval") if last else None
        with result:
            exec(statements, shell.user_global_ns, shell.user_ns)
            value = eval(expression, shell.user_global_ns, shell.user_ns) if expression else None
        if value is not None and not source.rstrip().endswith(";"):
            display(value)  # type: ignore[no-untyped-call]
        return result

    shell.register_magic_function(papirus, "cell")


def register_if_in_ipython() -> None:
    get_ipython = getattr(sys.modules.get("IPython"), "get_ipython", None)
    if shell := get_ipython and get_ipython():
        load_ipython_extension(shell)
