import pytest

from abovefold import Encoder


@pytest.fixture(scope="module")
def model_name(request):
    """These tests do not depend on ranking quality, unless they select another model."""
    return getattr(request, "param", "tiny")


@pytest.fixture
def encoder_spy(monkeypatch):
    """Records each ``Encoder.encode`` call, and runs its ``callback`` first."""

    class EncoderSpy:
        def __init__(self):
            self.batches = []
            self.callback = lambda: None

        @property
        def texts(self):
            return [text for batch in self.batches for text in batch]

    spy = EncoderSpy()
    encode = Encoder.encode

    def record_and_encode(encoder, texts, **options):
        spy.batches.append(list(texts))
        spy.callback()
        return encode(encoder, texts, **options)

    monkeypatch.setattr(Encoder, "encode", record_and_encode)
    return spy
