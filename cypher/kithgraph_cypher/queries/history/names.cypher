// The properties that the states of a label's people hold or leave empty, and the types of tie that their rows gave.
// Columns: name, is_link
MATCH (:`<label>`)-[r:HAD_STATE]->(s)
UNWIND keys(s) + coalesce(r.empty, []) AS name
RETURN DISTINCT name, false AS is_link
UNION
MATCH (:`<label>`)-[r:HAD_STATE]->()
UNWIND r.linked AS name
RETURN DISTINCT name, true AS is_link
