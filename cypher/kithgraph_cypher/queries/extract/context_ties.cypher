// The relationships of one type and direction between a page of nodes and context nodes, with a list for each of
// some properties, as in extract/people. Times come as text too.
// Parameters: page (node ids), outgoing, unless (labels), names. Columns: near, far, columns
MATCH (p) WHERE id(p) IN $page
MATCH (p)-[r:`<type>`]-(c)
WITH p, r, c
WHERE c:`<context>` AND (startNode(r) = p) = $outgoing AND none(label IN $unless WHERE label IN labels(c))
WITH collect(id(p)) AS near, collect(id(c)) AS far, collect(r) AS ties
RETURN near, far,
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
