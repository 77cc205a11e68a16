// Creates or updates a run.
// Parameters: id, properties
MERGE (r:KithRun {id: $id})
SET r += $properties
