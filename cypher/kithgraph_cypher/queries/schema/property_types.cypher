// How many people have each property, by the type of its value.
// Columns: name, type, people
MATCH (p:`<labels>`)
UNWIND keys(p) AS name
RETURN name, valueType(p[name]) AS type, count(*) AS people
ORDER BY people DESC, type
