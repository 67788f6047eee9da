"""Reads the recordings of cupti-trace: findings, advice, reports and tables. See docs/python.md."""

from cupti_trace.command import Error
from cupti_trace.recording import IncompleteWarning, Recording, load
from cupti_trace.table import Row, Table

__all__ = ["Error", "IncompleteWarning", "Recording", "Row", "Table", "load"]
