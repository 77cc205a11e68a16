// Which database this is.
// Columns: name, id
CALL db.info() YIELD name, id
RETURN name, id
