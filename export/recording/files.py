"""From a file to a table. Its name says which library opens it."""

import bz2
import contextlib
import gzip
import io
import json
import lzma
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

import ftfy.bad_codecs  # noqa: F401 (it registers the codec)
import numpy as np
import pandas as pd
from bs4.dammit import UnicodeDammit

from export.base import limits
from export.errors import UserError
from export.recording import arrays
from export.recording.options import Options
from export.recording.table import FEWEST_ROWS, Table
from export.recording.text import lines

MOST_BYTES = 2**30
NOT_RECORDINGS = {".md", ".rst", ".pdf", ".html", ".png", ".jpg", ".svg", ".py", ".ipynb", ".onnx", ".ftk"}
WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
COMPRESSED: dict[str, Callable[[Path], Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
WINDOWS_1252 = "sloppy-windows-1252"  # ftfy's, which reads any bytes, such as line noise


def inside(folder: Path) -> list[Path]:
    """The recordings in a folder, by name."""
    paths = [
        path
        for path in sorted(folder.iterdir())
        if path.is_file()
        and path.suffix.casefold() not in NOT_RECORDINGS
        and not path.name.casefold().startswith((".", "~$", "readme", "licen", "thumbs.db", "desktop.ini"))
    ]
    if not paths:
        raise UserError("it holds no recording. Folders inside it are not searched.")
    return paths


def load(path: Path, options: Options) -> Table:
    if path.is_char_device():
        raise UserError("it is a device. Save what it sends to a file first.")
    _require_size(path.stat().st_size)
    name, data = _unpacked(path)
    suffix = Path(name).suffix.casefold()
    if suffix in WORKBOOKS:
        return lines.read(lines.split(_sheet(data, options.sheet)))
    if suffix in (".npy", ".wav", ".parquet", ".mat"):
        with _damage(f"a {suffix} file of numbers"):
            return _binary(suffix, io.BytesIO(data), options)
    text, remarks = _decoded(data, options.encoding)
    del data  # as the text is below: each form of a large file takes its size again
    if not (table := _json(text, options.sheet, required=suffix == ".json")):
        rows = lines.split(text)
        del text
        table = lines.read(rows)
    table.remarks += remarks
    return table


def _require_size(size: int) -> None:
    if size > MOST_BYTES:
        raise UserError(f"it is larger than the {MOST_BYTES >> 30} GiB that can be read.")


@contextlib.contextmanager
def _damage(what: str) -> Iterator[None]:
    """A library trusts a file's header, and fails wherever a wrong one leads it."""
    try:
        yield
    except (UserError, MemoryError, PermissionError):
        raise
    except Exception as error:
        raise UserError(f"it is damaged, cut off or not {what} ({error}).") from None


def _unpacked(path: Path) -> tuple[str, bytes]:
    """The name and the bytes of the file, or of the one that it holds."""
    suffix = path.suffix.casefold()
    if suffix not in (*COMPRESSED, ".zip"):
        return path.name, path.read_bytes()
    with _damage(f"a {suffix} file"), contextlib.ExitStack() as stack:
        if suffix == ".zip":
            archive = stack.enter_context(zipfile.ZipFile(path))
            names = [name for name in archive.namelist() if name[-1] != "/" and "__MACOSX/" not in name]
            if len(names) != 1:
                raise UserError(f"it holds {len(names)} files. Unpack it, and give one or their folder.")
            name, stream = names[0], archive.open(names[0])
        else:
            name, stream = path.stem, COMPRESSED[suffix](path)
        data = stack.enter_context(stream).read(MOST_BYTES + 1)
    _require_size(len(data))
    return name, data


def _decoded(data: bytes, encoding: str | None) -> tuple[str, list[str]]:
    """The text, and any remark on its encoding."""
    if encoding:
        try:
            return data.decode(encoding, "replace").removeprefix("\ufeff"), []
        except (LookupError, UnicodeError) as error:
            raise UserError(f"--encoding {encoding} does not read it ({error}).") from None
    found = UnicodeDammit(data, user_encodings=["utf-8", WINDOWS_1252])
    remark = "Bytes that are not UTF-8 were read as Windows-1252. --encoding chooses another."
    return found.unicode_markup or "", [remark] if found.original_encoding == WINDOWS_1252 else []


def _json(text: str, wanted: str | None, required: bool) -> Table | None:
    """None unless the text is one document. With an object on each line, it is a capture with labels."""
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        if required and not re.search(r"(?m)^\s*\{.*\}\s*\n\s*\{", text[: lines.FIRST_CHARACTERS]):
            raise UserError(f"it is not valid JSON ({error}).") from None
        return None
    with _damage("JSON that holds a table"):
        return arrays.from_tree(document, wanted)


def _binary(suffix: str, file: IO[bytes], options: Options) -> Table:
    if suffix == ".npy":
        return arrays.from_npy(np.lib.format.read_array(file, allow_pickle=False))
    if suffix == ".parquet":
        from pyarrow import parquet

        stored = parquet.ParquetFile(file)
        limits.require("the number of rows", stored.metadata.num_rows, limits.ROWS)
        return arrays.from_frame(stored.read().to_pandas())

    from scipy.io import loadmat, wavfile

    if suffix == ".mat":
        try:
            return arrays.from_tree(loadmat(file, simplify_cells=True), options.sheet)
        except NotImplementedError:
            raise UserError("it is a MATLAB file of version 7.3. Save it with -v7.") from None
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", wavfile.WavFileWarning)  # chunks of metadata
        warnings.filterwarnings("error", "Reached EOF")
        rate, samples = wavfile.read(file)
    return Table(arrays.unnamed(samples), dt=1 / rate if rate else None, regular=True)


def _sheet(data: bytes, wanted: str | None) -> str:
    """A sheet as text with tabs, since it has the titles, headers and totals that a text table has."""
    with _damage("a workbook"):
        sheets = pd.read_excel(io.BytesIO(data), None, header=None, dtype=object, engine="calamine")
    tables = [name for name, sheet in sheets.items() if _rows_with_numbers(sheet) >= FEWEST_ROWS] or [*sheets]
    names = [name for name in sheets if name.casefold() == wanted.casefold()] if wanted else tables
    if len(names) != 1:
        raise UserError(f"choose one of its sheets with --sheet: {', '.join(map(repr, tables))}.")
    return sheets[names[0]].to_csv(sep="\t", header=False, index=False, lineterminator="\n")


def _rows_with_numbers(sheet: pd.DataFrame) -> int:
    return int(sheet.head(10_000).apply(pd.to_numeric, errors="coerce").notna().any(axis=1).sum())
