"""The nodes that are written one at a time, and which nodes a kernel can run at all."""
