// The server's clock.
// Columns: now (milliseconds since 1970)
RETURN timestamp() AS now
