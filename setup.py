"""Puts the tools and configs where mim looks. The package is described in pyproject.toml."""

import shutil
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py
from setuptools.command.editable_wheel import editable_wheel

ROOT = Path(__file__).resolve().parent
PACKAGE = 'radnet_mm'
FOR_MIM = [
    ROOT / name for name in ('configs', 'tools', 'model-index.yml') if (ROOT / name).exists()
]


def empty_mim_folder(package: Path) -> Path:
    folder = package / '.mim'
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


class BuildWithMimFiles(build_py):
    def run(self) -> None:
        if self.editable_mode:
            return
        package = Path(self.build_lib, PACKAGE)
        # Modules of an earlier build would ship after their removal.
        shutil.rmtree(package, ignore_errors=True)
        super().run()
        folder = empty_mim_folder(package)
        for source in FOR_MIM:
            if source.is_dir():
                shutil.copytree(source, folder / source.name, ignore=lambda *_: ['__pycache__'])
            else:
                shutil.copy(source, folder)


class EditableWithMimLinks(editable_wheel):
    def _create_wheel_file(self, bdist_wheel):
        folder = empty_mim_folder(ROOT / PACKAGE)
        for source in FOR_MIM:
            (folder / source.name).symlink_to(Path('../..', source.name), source.is_dir())
        # mim joins site-packages with this file's first line, so an absolute path leads it here.
        Path(self.dist_info_dir, 'top_level.txt').write_text(f'{ROOT / PACKAGE}\n{PACKAGE}\n')
        return super()._create_wheel_file(bdist_wheel)


setup(cmdclass={'build_py': BuildWithMimFiles, 'editable_wheel': EditableWithMimLinks})
