"""OpenVINO, imported so that neither it nor NNCF can report usage over the network."""

import sys

# Both carry on without their telemetry package when importing it fails.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino as ov  # noqa: E402
import openvino.opset13 as ops  # noqa: E402

__all__ = ["ops", "ov"]
