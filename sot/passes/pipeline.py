import collections

from sot.graph.verifier import verify

Settings = collections.namedtuple("Settings", "is_native expand")


def run(graph, settings):
    verify(graph, "tracing")
