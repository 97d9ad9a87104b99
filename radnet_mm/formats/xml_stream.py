"""Reads untrusted XML, plain or zipped, one top-level element at a time."""

import lzma
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from radnet_mm.errors import InputError
from radnet_mm.formats.limits import MAX_XML_DEPTH, MAX_XML_ELEMENTS
from radnet_mm.formats.reading import check_size

_ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, ValueError)


def top_elements(path: Path) -> Iterator[Element]:
    """Yield each child of the root, of the file or of each XML file in a zip."""
    check_size(path.stat().st_size)
    if path.suffix.lower() != '.zip':
        with path.open('rb') as file:
            yield from _parse(file)
        return
    try:
        with zipfile.ZipFile(path) as archive:
            members = [
                member
                for member in archive.infolist()
                if member.filename.lower().endswith('.xml') and '__MACOSX' not in member.filename
            ]
            if not members:
                raise InputError('the zip holds no XML; if it holds other labels, unzip it first')
            check_size(sum(member.file_size for member in members))
            for member in members:
                with archive.open(member) as zipped:
                    yield from _parse(zipped)
    except InputError:
        raise
    except _ZIP_FAULTS as error:
        raise InputError(f'the zip cannot be read ({error})') from None


def _parse(file: IO[bytes]) -> Iterator[Element]:
    open_elements: list[Element] = []
    held = 0
    try:
        for event, element in iterparse(file, ('start', 'end')):
            if event == 'start':
                open_elements.append(element)
                held += 1
                if len(open_elements) > MAX_XML_DEPTH or held > MAX_XML_ELEMENTS:
                    raise InputError(
                        f'the XML passes the limit of {MAX_XML_DEPTH} levels, '
                        f'or of {MAX_XML_ELEMENTS:,} elements in one track'
                    )
                continue
            open_elements.pop()
            if len(open_elements) == 1:
                yield element
                open_elements[0].clear()
                held = 0
    except InputError:
        raise
    except DefusedXmlException:
        raise InputError('the XML declares entities, which are not read') from None
    except (ParseError, ValueError, LookupError) as error:
        raise InputError(f'this is not whole XML ({error})') from None
