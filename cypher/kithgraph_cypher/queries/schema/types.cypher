// The relationship types in use.
// Columns: type
CALL db.relationshipTypes() YIELD relationshipType
RETURN relationshipType AS type
