"""Imports point one way: between the packages as docs/architecture.md says, and with no cycle among modules."""

import ast
import graphlib
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in (ROOT / "sot").rglob("*.py")
}
MAY_IMPORT = {
    "graph": set(),
    "ops": {"graph"},
    "frontend": {"graph", "ops"},
    "passes": {"graph", "ops"},
    "codegen": {"graph", "ops"},
    "runtime": {"graph", "ops", "codegen"},
}

CODE_GENERATOR = ["machine", "routines", "values", "arithmetic", "plans", "nests", "draws", "nodes", "control"]


def imports_in(statements):
    for statement in statements:
        if isinstance(statement, ast.Import):
            yield from (alias.name for alias in statement.names)
        elif isinstance(statement, ast.ImportFrom):
            assert not statement.level, "imports are absolute"
            for alias in statement.names:
                submodule = f"{statement.module}.{alias.name}"
                yield submodule if submodule in MODULES else statement.module


def tree_of(module):
    return ast.parse(MODULES[module].read_text(encoding="utf-8"))


def package_of(module):
    return module.removeprefix("sot.").partition(".")[0]


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_a_package_imports_only_those_below_it(package):
    wrong = [
        f"{module} imports {imported}"
        for module in MODULES
        if package_of(module) == package
        for imported in imports_in(ast.walk(tree_of(module)))
        if imported in MODULES and package_of(imported) not in {package, *MAY_IMPORT[package]}
    ]
    assert wrong == []


@pytest.mark.parametrize("layer", CODE_GENERATOR)
def test_a_layer_of_the_code_generator_imports_only_those_below_it(layer):
    below = tuple(f"sot.codegen.{name}" for name in CODE_GENERATOR[: CODE_GENERATOR.index(layer) + 1])
    own = [module for module in MODULES if module.startswith(f"sot.codegen.{layer}")]
    imported = {name for module in own for name in imports_in(ast.walk(tree_of(module)))}
    assert own and {name for name in imported if name.startswith("sot.codegen") and not name.startswith(below)} == set()


def test_no_module_imports_itself_in_the_end():
    needs = {module: MODULES.keys() & imports_in(tree_of(module).body) for module in MODULES}
    graphlib.TopologicalSorter(needs).prepare()


def test_only_the_code_generator_and_the_kernel_loader_know_llvmlite():
    users = {m for m in MODULES for name in imports_in(ast.walk(tree_of(m))) if name.startswith("llvmlite")}
    assert {module for module in users if package_of(module) != "codegen"} == {"sot.runtime.kernels"}
