// The ties of one type that start at the nodes given.
// Names: type. Parameters: elements, names.
// Columns: ties, each [position in elements, the other end's element id, the tie's, its values of names].
UNWIND range(0, size($elements) - 1) AS i
MATCH (a)
WHERE elementId(a) = $elements[i]
WITH i, a
MATCH (a)-[r:`<type>`]->(b)
RETURN collect([i, elementId(b), elementId(r), [name IN $names | r[name]]]) AS ties
