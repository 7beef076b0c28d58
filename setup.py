"""Packaging. The metadata is in pyproject.toml; this file puts the top-level configs inside the wheel."""

from setuptools import find_packages, setup

setup(
    packages=[*find_packages(include=["cadcon_plugin", "cadcon_plugin.*"]), "cadcon_plugin.training_configs"],
    package_dir={"cadcon_plugin": "cadcon_plugin", "cadcon_plugin.training_configs": "training_configs"},
    package_data={
        "": ["py.typed", "*.pyi", "*.json", "*.html", "*.css", "*.jinja", "samples/*"],
        "cadcon_plugin.training_configs": ["**/*.jsonnet", "**/*.libsonnet"],
    },
    include_package_data=False,
)
