"""Reads, writes and converts `.safetensors` and `.npz` files, one array at a time."""

from sot.checkpoint.conversion import transform
from sot.checkpoint.formats import reader, writer

__all__ = ["reader", "transform", "writer"]
