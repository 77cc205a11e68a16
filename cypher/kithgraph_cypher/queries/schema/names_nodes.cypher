// Whether each node of a label that has a relationship of a type has a text or a whole number of its own in a property.
// Columns: unique
MATCH (n:`<label>`) WHERE EXISTS { (n)-[:`<type>`]-() }
WITH n.`<name>` AS value
RETURN count(*) = count(DISTINCT CASE WHEN value IS :: STRING | INTEGER THEN toLower(trim(toString(value))) END) AS unique
