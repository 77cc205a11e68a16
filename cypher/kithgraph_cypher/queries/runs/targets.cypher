// The targets that have runs.
// Columns: target
MATCH (r:KithRun)
RETURN DISTINCT r.target AS target
