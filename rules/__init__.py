"""Rule files: data, read by `ms_port.transpiler.rulebook`."""
