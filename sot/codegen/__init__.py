"""Graph regions to machine code: fusion into loop nests, explicit vectors, threads, and LLVM."""
