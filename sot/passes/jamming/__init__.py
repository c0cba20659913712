"""The parts of the `expand_loops` pass: a plan for one nest, whether it is legal, and the rewrite."""
