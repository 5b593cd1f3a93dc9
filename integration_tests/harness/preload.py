"""What every dbt command would repeat, done once by the process that they are forked from."""

import gc
from importlib import import_module
from pathlib import Path

from dbt.artifacts.resources.v1.config import NodeConfig
from dbt.clients.jinja_static import statically_extract_macro_calls
from dbt.contracts import project
from dbt.contracts.graph import nodes, unparsed
from dbt.contracts.graph.model_config import RESOURCE_TYPES
from dbt.include import global_project
from dbt_common.clients import jinja
from dbt_common.tests import enable_test_caching

from integration_tests.harness.packages import PACKAGES
from integration_tests.harness.paths import REPOSITORY


def macros(*packages: Path) -> list[str]:
    return [
        str(block.full_block)
        for package in packages
        for file in package.glob("macros/**/*.sql")
        for block in jinja.extract_toplevel_blocks(file.read_text(), {"macro", "materialization"}, False)
    ]


gc.disable()  # The commands are short, and a collection would copy every page that they share.
for module in (
    "dbt.cli.main",
    "dbt.task.build",
    "dbt.task.freshness",
    "dbt.adapters.postgres",
    "dbt.parser.schema_yaml_readers",
):
    import_module(module)
for contract in (
    *RESOURCE_TYPES.values(),
    NodeConfig,
    *(project.Project, project.ProjectFlags, project.Configuration, project.PackageConfig),
    *(nodes.ModelNode, nodes.SeedNode, nodes.SnapshotNode, nodes.AnalysisNode, nodes.HookNode),
    *(nodes.GenericTestNode, nodes.SingularTestNode),
    *(unparsed.UnparsedModelUpdate, unparsed.UnparsedNodeUpdate, unparsed.UnparsedSourceDefinition),
):
    contract.json_schema()  # type: ignore[attr-defined]

# dbt's own caches of compiled macros and of syntax trees, both by a macro's text.
ALWAYS = macros(REPOSITORY, Path(global_project.PACKAGE_PATH))
CACHED = macros(PACKAGES / "elementary", PACKAGES / "dbt_utils")
jinja.template_cache.file_cache.update({macro: jinja.get_template(macro, {}) for macro in ALWAYS})
enable_test_caching()
for macro in ALWAYS + CACHED:
    jinja.parse(macro)
    statically_extract_macro_calls(macro, {})
