// Deletes some of the states whose person has been deleted.
// Parameters: limit. Columns: deleted
MATCH (s:DatedState) WHERE NOT EXISTS { ()-[:HAD_STATE]->(s) }
WITH s LIMIT $limit
DETACH DELETE s
RETURN count(*) AS deleted
