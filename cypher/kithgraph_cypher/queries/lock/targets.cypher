// Every target that has been run, with the properties that were written for it.
// Columns: name, properties
MATCH (t:KithTarget)
RETURN t.name AS name, coalesce(t.properties, []) AS properties
