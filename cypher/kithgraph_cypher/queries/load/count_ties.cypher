// How many ties of one type join two labels; or, with $name, how many of them have that property.
// Names: source, type, target. Parameters: name (or null). Columns: ties.
MATCH (:`<source>`)-[r:`<type>`]->(:`<target>`)
WHERE $name IS NULL OR $name IN keys(r)
RETURN count(r) AS ties
