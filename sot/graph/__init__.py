"""The IR: SSA with regions, types, symbolic sizes and effects."""
