// For each relationship type, every label that it leaves paired with every label that it enters, from the count
// store. Where there are several of both, a pair may not exist.
// Columns: nodes (one a label, called `name`), relationships
CALL db.schema.visualization() YIELD nodes, relationships
RETURN nodes, relationships
