"""Sphinx settings. The manual builds offline, so it links to no other project's inventory."""

from importlib.metadata import version as installed_version

project = "skhpo"
release = installed_version("skhpo")
extensions = [
    "sphinx.ext.autodoc",
    "numpydoc",
    "sphinx_gallery.gen_gallery",
]
exclude_patterns = ["_build"]
default_role = "literal"
autodoc_typehints = "none"
add_module_names = False
numpydoc_show_class_members = False
html_theme_options = {"page_width": "1100px", "description": "Hyperparameter search that fits less"}
sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "auto_examples",
    "ignore_pattern": r"demo\.py",
    "download_all_examples": False,
    "abort_on_example_error": True,
}
