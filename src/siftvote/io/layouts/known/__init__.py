"""One file for each program, whose name is the `layout` option's value. Each holds one or more `Layout`."""
