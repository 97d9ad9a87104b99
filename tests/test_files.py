"""The rule for what an output may replace."""

import shutil
from pathlib import Path

import pytest

from radnet_mm.errors import InputError
from radnet_mm.files import atomic_output, check_outputs, protected_outputs, write_whole


def write(path, text, kind='results', overwrite=False):
    with protected_outputs(kind, overwrite):
        write_whole(path, text)


def test_an_unedited_output_is_replaced_even_after_its_folder_was_copied():
    write('a/out.json', 'first')
    shutil.copytree('a', 'b', copy_function=shutil.copy)
    write('b/out.json', 'second')
    assert Path('b/out.json').read_text() == 'second'


@pytest.mark.parametrize(
    ('kind', 'edit', 'cause'),
    [
        (None, True, 'did not write'),
        ('convert', False, 'did not write'),
        ('results', True, 'chang'),
    ],
)
def test_any_other_file_stays_unless_overwriting_is_allowed(kind, edit, cause):
    path = Path('out.json')
    if kind:
        write(path, 'first', kind)
    if edit:
        path.write_text('edits')
    before = path.read_text()
    with protected_outputs('results'), pytest.raises(InputError, match=cause):
        check_outputs([path])
    with pytest.raises(InputError, match='--overwrite'):
        write(path, 'second')
    assert path.read_text() == before
    write(path, 'second', overwrite=True)
    write(path, 'third')
    assert path.read_text() == 'third'


def test_an_edit_during_the_work_stays():
    write('out.json', 'first')
    with protected_outputs('results'), pytest.raises(InputError), atomic_output('out.json') as new:
        new.write_text('second')
        Path('out.json').write_text('edits')
    assert Path('out.json').read_text() == 'edits'


def test_dying_between_the_record_and_the_file_blocks_no_rerun(monkeypatch):
    write('out.json', 'first')
    replace = Path.replace

    def die_on_the_output(source, target):
        if target.name == 'out.json':
            raise KeyboardInterrupt
        return replace(source, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, 'replace', die_on_the_output)
        write('out.json', 'second')
    write('out.json', 'third')
    assert Path('out.json').read_text() == 'third'


def test_nothing_replaces_an_input():
    with protected_outputs('results', overwrite=True), pytest.raises(InputError, match='input'):
        check_outputs(['clip.mp4'], [Path('clip.mp4').absolute()])
