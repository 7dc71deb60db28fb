"""The files that uploads point to: where they may lie, how they are read, and who decodes them."""
