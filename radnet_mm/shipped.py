"""The configs that come with the package."""

from pathlib import Path

from radnet_mm.errors import InputError


def shipped_configs() -> Path:
    """The folder of this package's configs, whether it is installed or a checkout."""
    package = Path(__file__).resolve().parent
    installed = package / '.mim' / 'configs'
    return installed.resolve() if installed.is_dir() else package.parent / 'configs'


def config_path(name: str | Path) -> str:
    """The path of the shipped config with this file name.

    MMEngine's `package::file` works only for OpenMMLab's own packages, so inherit like this:

        _base_ = __import__('radnet_mm').config_path('radnet_r18_jhmdb.py')
    """
    files = sorted(shipped_configs().rglob('*.py'))
    whole = {file.name: file for file in files if '_base_' not in file.parts}
    found = whole.get(Path(name).name) or shipped_configs() / name
    if not found.is_file():
        raise InputError(f'{name}: no such config. The shipped ones: {", ".join(whole)}')
    return str(found)
