"""The thread that reads the source. It touches no disk, so nothing can hold it up."""

import threading
from collections.abc import Callable

from labapp.measure import Measurer
from labapp.records import Records
from labapp_drivers import Source


class Acquisition(threading.Thread):
    """Measures an open source's waveforms and passes each record on."""

    def __init__(
        self, source: Source, measurer: Measurer, wanted: float, deliver: Callable[[Records], None]
    ) -> None:
        super().__init__(name="acquisition", daemon=True)
        self._source, self._measurer, self._deliver = source, measurer, deliver
        self.wanted = wanted  # records still to take
        self.stopping = threading.Event()
        self.error: Exception | None = None

    def run(self) -> None:
        try:
            while self.wanted > 0 and not self.stopping.is_set():
                for record in self._measurer.feed(self._source.read()):
                    if self.wanted > 0:
                        self._deliver(record)
                        self.wanted -= 1
        except Exception as error:  # the recorder pauses the test and reports it
            self.error = error
        finally:
            self._source.close()
