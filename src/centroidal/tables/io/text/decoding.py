"""From bytes to lines of UTF-8, and the note that says which encoding was assumed."""

import codecs
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import BinaryIO

import chardet

from centroidal.errors import InputError
from centroidal.tables.io.sources import Rewound
from centroidal.wording import listed, option, quoted

# With any other code page on offer, Western tables get taken for it: a few signs among numbers are no language.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
_MAX_LINE_BYTES = 256 << 20
_AHEAD_BYTES, _SAMPLE_LINES = 4096, 2000
_END_OF_FILE = b"\x1a"  # Ctrl-Z, which DOS programs and `copy a+b` append
_ONE_WORD_CELL = re.compile(r'(?<![^,;|\t"])[A-Za-z\x80-\uffff]{1,30}(?![^,;|\t"])')
_MIN_ROWS, _MIN_SHARE = 10, 0.05  # that hold a word before it may be quoted


class TextBlocks:
    """Whole lines as UTF-8 with plain line ends, about `block_bytes` at a time. They can be read once."""

    def __init__(self, stream: BinaryIO, encoding: str | None, block_bytes: int) -> None:
        self._stream, self._encoding, self._block_bytes = stream, encoding, block_bytes
        self._is_assumed, self._sample = encoding is None, ""

    def __iter__(self) -> Iterator[bytes]:
        waiting: list[bytes] = []
        n_waiting, mark = 0, codecs.BOM_UTF8
        for piece in self._pieces():
            if piece:
                piece, mark = piece.removeprefix(mark), b""
            if end := piece.rfind(b"\n") + 1:
                yield self._sampled(b"".join([*waiting, memoryview(piece)[:end]]))
                waiting, n_waiting = [], 0
            waiting.append(piece[end:])
            if (n_waiting := n_waiting + len(piece) - end) > _MAX_LINE_BYTES:
                raise InputError(f"A line is longer than {_MAX_LINE_BYTES >> 20} MiB. Write a line for each row.")
        if last := b"".join(waiting).rstrip(_END_OF_FILE):
            yield self._sampled(last)

    def _pieces(self) -> Iterator[bytes]:
        stream, decoder, is_first = self._stream, None, True
        line_ends, has_returns = io.IncrementalNewlineDecoder(None, translate=True), False
        try:
            while data := stream.read(self._block_bytes):
                # ASCII says nothing about what follows it, so the choice waits for the first other byte.
                if self._encoding is None and (is_first or not data.isascii()):
                    ahead = Rewound(stream, _AHEAD_BYTES)
                    stream, self._encoding = io.BufferedReader(ahead), _encoding_of(data + ahead.start)
                if self._encoding and not decoder:
                    "".encode(self._encoding)  # refuses codecs such as zip, which are not for text
                    decoder = codecs.getincrementaldecoder(self._encoding)()
                if (has_returns := has_returns or b"\r" in data) or decoder:
                    data = line_ends.decode(decoder.decode(data) if decoder else data.decode()).encode()
                yield data
                is_first = False
            yield line_ends.decode(decoder.decode(b"", final=True) if decoder else "", final=True).encode()
        except (UnicodeError, LookupError) as error:
            reason = getattr(error, "reason", error)
            raise InputError(
                f"The file cannot be read as {self._encoding} ({reason}). Name its {option('encoding')}."
            ) from None

    def _sampled(self, text: bytes) -> bytes:
        if self.assumed and self._sample.count("\n") < _SAMPLE_LINES:
            self._sample += text.decode() if self._sample or not text.isascii() else ""
        return text

    @property
    def assumed(self) -> str | None:
        """After the last block: the encoding, if it was guessed and is not UTF-8."""
        return self._encoding if self._is_assumed and not (self._encoding or "").lower().startswith("utf-8") else None

    def notes(self, names: Iterable[str]) -> list[str]:
        """After the last block: which encoding was assumed, unless UTF-8, with an example that identifies nobody."""
        if not self.assumed:
            return []
        example = _example([name for name in names if not name.isascii()], self._sample)
        shown = f", which gives {example}" if example else ""
        return [f"Read the file as {self._encoding}{shown}. If that is wrong, name its {option('encoding')}."]


def _encoding_of(data: bytes) -> str | None:
    data = data.rstrip(_END_OF_FILE)
    found = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data) + 1)["encoding"]
    if found is None:
        raise InputError(
            f"This is not a text, Excel, Parquet or .npy file. If it is text, name its {option('encoding')}."
        )
    return None if found == "ascii" else found


def _example(names: list[str], text: str) -> str:
    """A column's name, or else a word that is a whole cell in many rows, or else single letters."""
    if names:
        return quoted(names[0], 30)
    lines = text.splitlines()
    accented = [line for line in lines if not line.isascii()][:_SAMPLE_LINES]
    words = Counter(word for line in accented for word in dict.fromkeys(_ONE_WORD_CELL.findall(line)))
    for word, count in words.most_common():
        if not word.isascii() and count >= max(_MIN_ROWS, _MIN_SHARE * min(len(lines), _SAMPLE_LINES)):
            return quoted(word)
    letters = Counter(letter for line in accented for letter in line if not letter.isascii())
    return listed([quoted(letter) for letter in sorted(dict(letters.most_common(3)))])
