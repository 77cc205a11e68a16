// The properties that nodes of a label have, with the types of their values.
// Names: label.
// Columns: name, types.
MATCH (n:`<label>`)
UNWIND keys(n) AS name
RETURN name, collect(DISTINCT valueType(n[name])) AS types
