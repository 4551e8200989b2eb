import pytest

from lexicons import Lexicon


@pytest.fixture
def read(tmp_path):
    def read(content, language=None):
        (tmp_path / "words.dict").write_bytes(content if isinstance(content, bytes) else content.encode())
        return Lexicon.read(tmp_path / "words.dict", language)

    return read
