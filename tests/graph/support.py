"""Graphs from text, with the names that NumPy programs need."""

import math
import operator

import numpy as np

from sot.graph.parser import parse_graph
from sot.graph.printer import Printer

NAMES = {"np": np, "operator": operator, "math": math}


def parse(text, **names):
    return parse_graph(text, NAMES | names)


def values_of(graph):
    """Each value of a graph, by its printed name."""
    printer = Printer()
    printer.graph(graph)
    params = [param for block in graph.blocks() for param in block.params]
    results = [result for node in graph.walk() for result in node.results]
    return {printer.value(value).removeprefix("%"): value for value in (*params, *results)}
