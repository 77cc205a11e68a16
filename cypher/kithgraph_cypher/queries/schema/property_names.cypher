// The names of the properties that people have. It reads no value.
// Columns: name
MATCH (p:`<labels>`)
UNWIND keys(p) AS name
RETURN DISTINCT name
