// The labels in use.
// Columns: label
CALL db.labels() YIELD label
RETURN label
