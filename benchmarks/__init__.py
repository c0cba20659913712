"""Programs to time, and the tools that time them."""
