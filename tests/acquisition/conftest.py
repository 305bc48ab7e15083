import itertools

import pytest
from xdf_rig import Feed, record, write_codes, write_foreign

from limen.acquisition.recording import open_recording


@pytest.fixture(params=["live", "another recorder's file"])
def read(request, tmp_path):
    """read(streams, *markers) is the feed of those streams, in which the markers named are trials."""
    numbers = itertools.count()

    def read(streams, *markers):
        path = tmp_path / f"{next(numbers)}.xdf"
        codes = write_codes(tmp_path / "codes.tsv", *markers) if markers else None
        if request.param == "live":
            return record(path, streams, codes=codes)
        return Feed(open_recording(write_foreign(path, streams), codes=codes).items())

    return read
