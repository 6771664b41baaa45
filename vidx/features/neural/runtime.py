"""ONNX Runtime as vidx uses it. Import it only through this module."""

import os
from typing import TypeAlias

# Its releases send usage data to Microsoft, unless this is set before it starts.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

onnxruntime.disable_telemetry_events()  # for a program that started it before vidx did

Session: TypeAlias = onnxruntime.InferenceSession


def open_session(graph: bytes, threads: int) -> Session:
    """With 0 threads, it takes all cores."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    # Threads that wait busily for the next text would hold up the query that follows this one.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return Session(graph, options, providers=["CPUExecutionProvider"])
