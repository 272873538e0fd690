"""The options as pytest flags."""

from pathlib import Path

import pytest

from icl_bench.runner.options import DECLARED, Options, flag_of, how_to_parse, load_options

PLUGIN = b"icl_bench.plugin"


def add_flags(parser: pytest.Parser) -> None:
    group = parser.getgroup("icl-bench", "few-shot study (also settable in [tool.icl-bench] of pyproject.toml)")
    for name in DECLARED:
        group.addoption(flag_of(name), dest=f"icl_{name}", default=None, **how_to_parse(name))


def _study_folder(config: pytest.Config) -> Path:
    """Where the conftest.py that loads the plugin is. pytest's rootdir moves with any path in the arguments."""
    for _, plugin in config.pluginmanager.list_name_plugin():
        file = Path(getattr(plugin, "__file__", None) or "")
        if file.name == "conftest.py" and PLUGIN in file.read_bytes():
            return file.parent.resolve()
    return config.rootpath


def options_of(config: pytest.Config) -> Options:
    typed = {name: value for name in DECLARED if (value := config.getoption(f"icl_{name}")) is not None}
    return load_options(_study_folder(config), typed, config.invocation_params.dir)
