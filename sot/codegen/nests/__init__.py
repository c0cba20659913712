"""Writes a plan: in vectors, on threads, and in an order that suits the caches."""
