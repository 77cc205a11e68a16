"""From properties to numbers: reading and encoding."""
