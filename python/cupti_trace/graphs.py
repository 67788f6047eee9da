"""What the fixture `cuda_graphs` gives a test."""

from __future__ import annotations

import statistics
from pathlib import Path

from cupti_trace.command import Error, flags, run
from cupti_trace.table import Table, query
from cupti_trace.tracing import Position, Tracing


class CudaGraphs:
    """What this process has done on the GPU since the test asked for the fixture, or since reset()."""

    def __init__(self, tracing: Tracing, folder: Path) -> None:
        self._tracing = tracing
        self._file = folder / "tables.sqlite"
        self._since = 0
        self.reset()

    def reset(self) -> None:
        """Forgets everything that has happened so far, such as the warm-up."""
        self._since = (self._tracing.position() or Position(0, 0)).time

    def sql(self, statement: str, *parameters: object, step: str | None = None) -> Table:
        """Runs a query on the tables of docs/tables.md. GPU work that has not ended is not in them."""
        if self._tracing.position() is None:
            raise Error(
                "this process is not being traced: it has not used CUDA, or did so before pytest began"
            )
        period = flags(output=str(self._file), step=step) + [f"--from={self._since}ns"]
        run("export", *self._tracing.own_files(), *period)
        if query(self._file, "SELECT 1 FROM coverage WHERE missing LIKE '%period that the recording kept%'"):
            raise Error(
                "the recording has not kept all of this test; raise CUPTI_TRACE_MAX_SIZE, "
                "and do not set a delay, duration or capture range"
            )
        return query(self._file, statement, parameters)

    def captures(self) -> Table:
        """The stream captures: `file`, `line`, `nodes`, and whether it `failed`."""
        return self.sql(
            "SELECT file, line, nodes, result != 0 AS failed FROM captures LEFT JOIN origins "
            "USING (globalPid, originId) ORDER BY start"
        )

    def graphs(self) -> Table:
        """The graphs that were instantiated or launched: `label`, `nodes`, `launches`, `file`, `line`."""
        return self.sql(
            "SELECT label, e.nodes, launches, file, line FROM executables e "
            "LEFT JOIN graphs USING (globalPid, graphId) LEFT JOIN origins USING (globalPid, originId) "
            "WHERE launches > 0 OR e.start >= ? ORDER BY e.start",
            self._since,
        )

    def steps(self, nvtx_range: str | None = None) -> Table:
        """The steps: `step`, `kind`, `launches`, `eagerOperations`, `timeNs`. Raises if there are none."""
        steps = self.sql(
            "SELECT step, kind, launches, eagerOperations, timeNs FROM steps WHERE NOT warmUp ORDER BY start",
            step=nvtx_range,
        )
        if not steps:
            raise Error(
                "no steps were found, since no loop repeats GPU work; run more steps, or put an NVTX range "
                "around each and pass its name"
            )
        return steps

    def eager_steps(self, nvtx_range: str | None = None) -> Table:
        """The steps that launched no graph."""
        steps = self.steps(nvtx_range)
        eager = Table((step for step in steps if step["launches"] == 0), steps.columns)
        if not eager and nvtx_range is None:
            self._refuse_hidden_steps(steps)
        return eager

    def _refuse_hidden_steps(self, steps: Table) -> None:
        """In a loop that never waits for the GPU, an eager step can look like part of another step."""
        (totals,) = query(
            self._file,
            "SELECT eagerOperations + untimedOperations AS eager, "
            "(SELECT total(nodes * launches) FROM executables) AS replayed FROM coverage",
        )
        unusual = totals["eager"] - len(steps) * statistics.median(step["eagerOperations"] for step in steps)
        if unusual >= 0.75 * totals["replayed"] / len(steps):
            raise Error(
                f"{unusual:.0f} more eager operations ran than the typical step accounts for, so some "
                "steps may have fallen back to eager execution. Call reset() just before the loop, and "
                "either wait for the GPU in each step or pass the name of an NVTX range around each step"
            )
