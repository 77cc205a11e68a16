"""From properties to numbers: reading, screening and encoding."""
