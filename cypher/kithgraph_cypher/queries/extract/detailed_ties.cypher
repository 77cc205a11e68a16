// The relationships that leave a page of nodes, a row a type, with a list for each of some properties, as in
// extract/people. Times come as text too.
// Parameters: page (node ids), names. Columns: type, sources, targets, columns
MATCH (a) WHERE id(a) IN $page
MATCH (a)-[r:`<types>`]->(b)
WITH type(r) AS type, collect(id(a)) AS sources, collect(id(b)) AS targets, collect(r) AS ties
RETURN type, sources, targets,
  [column IN [name IN $names | [r IN ties | r[name]]] |
    CASE WHEN all(value IN column WHERE value IS :: DATE)
      THEN {dates: [value IN column | toString(value)]}
      WHEN all(value IN column WHERE value IS :: LOCAL DATETIME)
      THEN {moments: [value IN column | toString(value)]}
      WHEN all(value IN column WHERE value IS :: ZONED DATETIME)
      THEN {zoned: [value IN column | toString(value)]}
      ELSE column
    END
  ] AS columns
