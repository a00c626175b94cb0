"""What a plugin says of itself, read from its source. The Snakefile imports no plugin."""

import ast
import contextlib
import json
import re
from pathlib import Path
from typing import Any

from smoothbench.study import StudyError, plugins


def declarations(root: Path, path: Path, folder: str) -> dict[str, Any]:
    """Its `file`, `summary`, the arguments that it `takes`, their `defaults`, and `constants`."""
    found: dict[str, Any] = {"file": str(path.relative_to(root)), "takes": []}
    found |= {"defaults": {}, "constants": {}}
    if path.suffix != ".py":
        opening = re.match(r"(#.*\n)*", path.read_text("utf-8-sig", "replace"))
        return found | {
            "summary": _summary(re.sub(r"(?m)^#+'? *", "", opening[0] if opening else ""))
        }
    try:
        tree = ast.parse(path.read_bytes(), path)
    except (SyntaxError, ValueError) as error:
        problem = plugins.describe(error, root)
        raise StudyError(f"{found['file']} cannot be imported: {problem}") from None
    for node in tree.body:
        match node:
            case ast.Assign([ast.Name(name)], value) if name.isupper():
                found["constants"] |= _literal(name, value, found["constants"])
            case ast.FunctionDef(name, args) if name in plugins.VERBS[folder]:
                names = [argument.arg for argument in args.args + args.kwonlyargs]
                defaults = [*args.defaults, *args.kw_defaults]
                found["takes"] = list(dict.fromkeys(found["takes"] + names))
                for option, default in zip(reversed(names), reversed(defaults), strict=False):
                    found["defaults"] |= _literal(option, default, found["constants"])
    return found | {"summary": _summary(ast.get_docstring(tree) or "")}


def _summary(text: str) -> str:
    return " ".join(text.split("\n\n")[0].split())


def _literal(name: str, node: ast.expr | None, constants: dict[str, Any]) -> dict[str, Any]:
    """`name` with its value, if that is written out and JSON can hold it."""
    if isinstance(node, ast.Name) and node.id in constants:
        return {name: constants[node.id]}
    with contextlib.suppress(ValueError, TypeError):
        return (
            {name: json.loads(json.dumps(ast.literal_eval(node or ""), allow_nan=False))}
            if node
            else {}
        )
    return {}
